/* The columns of a job whose records are text, in an output that has types. They follow from the
 * job and its parameters alone, so all parts have the same. docs/parquet.md has the rules. */
#ifndef FARO_FORMAT_TYPED_OUTPUT_COLUMNS_H
#define FARO_FORMAT_TYPED_OUTPUT_COLUMNS_H

#include "base/numbers/decimal.h"
#include "format/output.h"
#include "format/typed/cell_type.h"
#include "format/typed/name_table.h"

struct output_column {
    char *type; /* as DuckDB prints it */
    struct cell_type holds;
    bool is_declared; /* by the user, who then wants text to be converted */

    faro_bytes cell; /* of the latest record; without data if the value is missing */
    struct buffer respelled;
};

/* Its holder frees it. */
struct output_columns {
    faro_type key_type, value_type;
    const struct params *params;
    bool takes_fields; /* otherwise a key or a value is one cell */
    struct buffer header, header_types, header_key;

    /* Once they are settled. */
    struct name_table names;
    ARRAY(struct output_column) list;
    bool are_named; /* by a header or by the user */
    faro_bytes missing;
    bool has_decimal_commas;
    char digits[2][DECIMAL_ROOM];
};

struct output_columns output_columns_of(const struct output_request *request);
void output_columns_free(struct output_columns *columns);

/* An output format's `check`, as far as columns go, and its `check_header`. */
int output_columns_check(const struct output_request *request, struct error *error);
int output_columns_check_header(const struct params *params, struct table_header header,
                                struct error *error);

int output_columns_take_header(struct output_columns *columns, struct table_header header,
                               struct error *error);
/* At the first record, or at the end. There is then at least one. */
int output_columns_settle(struct output_columns *columns, struct error *error);
/* Sets each column's cell. Where the user has declared numbers, they get JSON's form. */
int output_columns_cut(struct output_columns *columns, faro_bytes key, faro_bytes value,
                       struct error *error);
/* For a cell that does not fit its column. Returns -1. */
int output_columns_refuse(const struct output_columns *columns, size_t number, struct error *error);
/* What follows the cell in such a message. */
void output_columns_explain(const struct output_columns *columns, size_t number, struct buffer *to);

#endif
