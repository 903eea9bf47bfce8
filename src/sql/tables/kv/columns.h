/* The columns of a keyed table as SQL has them: with the type that the table keeps, or the one that
 * a sample gives, as in CSV. */
#ifndef FARO_SQL_TABLES_KV_COLUMNS_H
#define FARO_SQL_TABLES_KV_COLUMNS_H

#include "keyed/table.h"
#include "sql/tables/table.h"

/* For a table that has its spans. */
int add_keyed_columns(struct table *table, const struct kv_table *keyed, struct duck *duck,
                      struct error *error);

/* How a part of the key must be written to count as a value of its type. So no two keys are taken
 * for one, and the rows of some values are known to lie within some keys. */
enum key_form {
    KEY_IN_ANY_FORM, /* also for a column that is no part of the key */
    KEY_AS_TEXT,
    KEY_AS_NUMBER, /* in a table whose keys are numbers */
    KEY_AS_DIGITS, /* an integer as it is printed, but in the order of text */
    KEY_AS_DATE,
    KEY_AS_TIMESTAMP, /* to the second, as it is printed */
    KEY_STARTING_WITH_DATE,
};

bool is_integer_type(const char *type);
bool key_has_form(faro_bytes text, enum key_form form);

struct keyed_column {
    bool has_kept_type; /* and not one that the user or a sample has given it */
    bool is_json;       /* for a list, a struct or a map */
    enum key_form form;
};

/* Of one of the table's own. */
struct keyed_column keyed_column_named(const struct table *table, const char *name);

#endif
