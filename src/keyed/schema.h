/* The columns of a keyed table, or of one of its files, and how keys are spelt. */
#ifndef FARO_KEYED_SCHEMA_H
#define FARO_KEYED_SCHEMA_H

#include "format/typed/cell_type.h"
#include "format/typed/name_table.h"
#include "keyed/row.h"

#include <jansson.h>

#define KV_DEFAULT_KEY_NAME "key"
/* Of a column that has had no value yet, and so takes the type of its first. */
#define KV_OPEN_TYPE "\"NULL\""

/* It decides the order. A key of several columns is text: their fields, with a NUL between. */
enum kv_key_type { KV_TEXT_KEYS, KV_INTEGER_KEYS, KV_DOUBLE_KEYS };
#define KV_KEY_TYPES "text|integer|double"

/* Every value is text. A type is as DuckDB prints it; an empty one says nothing of the text. */
struct kv_column {
    char *type;
    enum cell_kind holds;
};

/* Starts zeroed. Its holder frees it. */
struct kv_schema {
    enum kv_key_type key_type;
    size_t key_columns; /* the first ones; rows have no cells for them */
    struct name_table names;
    ARRAY(struct kv_column) columns;
    bool insists_on_types; /* of new rows: they refuse a column that would give them another type */
};

void kv_schema_free(struct kv_schema *schema);
/* Fills a zeroed one. */
int kv_schema_copy(struct kv_schema *schema, const struct kv_schema *from, struct error *error);
/* Refuses a name that is there already, or that is unfit. */
int kv_schema_add(struct kv_schema *schema, faro_bytes name, const char *type, struct error *error);

/* For one without columns. */
int kv_schema_set_key(struct kv_schema *schema, faro_bytes name, enum kv_key_type type,
                      struct error *error);

static inline const char *kv_column_name(const struct kv_schema *schema, size_t column)
{
    return name_table_get(&schema->names, column).data;
}

/* Ignores the case of ASCII letters, unless the name is there exactly. -1 if it is not there. */
ptrdiff_t kv_schema_find(const struct kv_schema *schema, faro_bytes name);
/* The same, but that is an error which lists the columns. */
ptrdiff_t kv_schema_require(const struct kv_schema *schema, faro_bytes name, struct error *error);

/* Adds the columns of a change to a table's, and widens the table's types where that loses nothing.
 * Keys that do not agree are an error. */
int kv_schema_absorb(struct kv_schema *table, const struct kv_schema *change, struct error *error);
/* The type that a column has once it has taken values of another. The caller frees it. */
char *kv_widen_type(const char *held, const char *given);
/* Whether values of one type need a look before they go into a column of the other. */
bool kv_type_needs_check(const char *of_values, const char *of_column);
/* Refuses a value that is not of its column's type. */
int kv_check_value(const struct kv_schema *schema, faro_bytes stored_key, struct kv_cell cell,
                   struct error *error);

/* The caller owns the first. The second fills a zeroed one. */
json_t *kv_schema_to_json(const struct kv_schema *schema);
int kv_schema_from_json(struct kv_schema *schema, const json_t *json, struct error *error);

/* ---- Keys ---- */

const char *kv_key_type_name(enum kv_key_type type);
bool kv_key_type_parse(const char *name, enum kv_key_type *type);
/* The one that suits a column of that type. */
enum kv_key_type kv_key_type_for(const char *column_type);
/* The other way round. */
const char *kv_key_column_type(enum kv_key_type type);

/* Replaces `stored` by the stored key of a row. The text has a NUL between the fields of a key of
 * several columns. */
int kv_key_parse(const struct kv_schema *schema, faro_bytes text, struct buffer *stored,
                 struct error *error);
/* The same for a key as a user types it: those fields have commas between them, and CSV's quotes
 * where they need them. With `is_bound`, some of the first fields will do. */
int kv_key_parse_typed(const struct kv_schema *schema, faro_bytes typed, bool is_bound,
                       struct buffer *stored, struct error *error);

/* The text of a stored key, as the first of those takes it. */
#define KV_KEY_ROOM 32
faro_bytes kv_key_text(const struct kv_schema *schema, faro_bytes stored, char room[KV_KEY_ROOM]);
/* For a message. */
void kv_key_quote(const struct kv_schema *schema, faro_bytes stored, struct buffer *to);

/* Whether a part of a key starts as 2026-03-25 does, in a year from 1 to 9999. Only such dates are
 * in order as text. */
bool kv_starts_with_date(faro_bytes text);

/* For a new row whose key is not known to be of the table's types. Among keys of text, 9 and 09
 * would be two rows, so each field must be spelt as its type prints. */
int kv_check_key_spelling(const struct kv_schema *table, faro_bytes stored, struct error *error);

/* The stored keys from one on, up to and without another. Its holder frees it. */
struct kv_span {
    struct buffer from, to;
};

/* Fills a zeroed one with the rows that meet all three, which are as typed, or NULL. */
int kv_span_of_rows(struct kv_span *span, const struct kv_schema *schema, const char *from,
                    const char *to, const char *prefix, struct error *error);
/* With all keys of one space. */
int kv_span_of_space(struct kv_span *span, char space, struct error *error);
/* With the keys of all spaces. */
int kv_span_of_all(struct kv_span *span, struct error *error);
void kv_span_free(struct kv_span *span);

#endif
