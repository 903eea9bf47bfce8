/* The options of functions such as read_csv. Each sets one of its table's parameters. */
#ifndef FARO_SQL_TABLES_OPTIONS_H
#define FARO_SQL_TABLES_OPTIONS_H

#include "base/params.h"
#include "duckdb/connection.h"
#include "sql/job.h"

/* These are for options alone. */
#define PARAM_HAS_FILENAME "faro.table.filename"
#define PARAM_IGNORES_DIRECTORIES "faro.table.ignores.directories"
#define PARAM_DIRECTORY_TYPES "faro.table.directory.types" /* JSON: {NAME: TYPE} */

/* A list of them ends with a zeroed one. */
struct table_option {
    const char *name;      /* empty for an argument without one */
    const char *parameter; /* NULL if it changes nothing */
    /* Appends the parameter's value, or nothing to leave that alone. False for a value that Faro
     * has no way to honour. */
    bool (*spell)(json_t *value, struct buffer *to);
};

bool spell_switch(json_t *value, struct buffer *to);
bool spell_opposite(json_t *value, struct buffer *to);
bool spell_text(json_t *value, struct buffer *to);
bool spell_integer(json_t *value, struct buffer *to);
/* As JSON: a list or an object of texts, or only one of the two. A text is a list of one. */
bool spell_texts(json_t *value, struct buffer *to);
bool spell_list(json_t *value, struct buffer *to);
bool spell_object(json_t *value, struct buffer *to);
/* For an option that Faro has only as true. */
bool spell_true(json_t *value, struct buffer *to);

/* Beside those that are `known`, it takes the options that all formats have. */
int take_options(const struct table_option *known, json_t *options, struct params *params,
                 struct error *error);

/* Adds a column with a type as users may spell it, such as "text". */
int add_given_type(struct column_list *given, const char *name, const char *type, struct duck *duck,
                   struct error *error);
/* Adds the columns of a parameter that is an object of types, if it is, and then those of
 * SQL_TYPES.
 */
int read_given_types(const struct params *params, const char *parameter, struct duck *duck,
                     struct column_list *given, struct error *error);
/* Refuses a column in such an object that the table lacks. */
struct table;
int check_typed_names(const struct table *table, const char *parameter, const char *option,
                      struct error *error);

#endif
