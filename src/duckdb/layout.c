#include "duckdb/layout.h"

/* 0 for a type whose values differ in size. */
static size_t fixed_size(enum duck_type_id id)
{
    switch (id) {
    case DUCK_BOOLEAN:
    case DUCK_TINYINT:
    case DUCK_UTINYINT:
        return 1;
    case DUCK_SMALLINT:
    case DUCK_USMALLINT:
        return 2;
    case DUCK_INTEGER:
    case DUCK_UINTEGER:
    case DUCK_FLOAT:
    case DUCK_DATE:
    case DUCK_NULL:
        return 4;
    case DUCK_BIGINT:
    case DUCK_UBIGINT:
    case DUCK_DOUBLE:
    case DUCK_TIME:
    case DUCK_TIME_NS:
    case DUCK_TIME_TZ:
    case DUCK_TIMESTAMP:
    case DUCK_TIMESTAMP_S:
    case DUCK_TIMESTAMP_MS:
    case DUCK_TIMESTAMP_NS:
    case DUCK_TIMESTAMP_TZ:
    case DUCK_TIMESTAMP_TZ_NS:
        return 8;
    case DUCK_HUGEINT:
    case DUCK_UHUGEINT:
    case DUCK_UUID:
    case DUCK_INTERVAL:
        return 16;
    default:
        return 0;
    }
}

static int add_children(struct layout *layout, size_t count, struct error *error)
{
    if (!(layout->children = allocate_zeroed((count + 1) * sizeof *layout->children, error)))
        return -1;
    layout->child_count = count;
    return 0;
}

static int lay_out(struct layout *layout, duck_type type, struct error *error);

static int lay_out_nested(struct layout *layout, struct error *error)
{
    duck_type type = layout->type;
    bool is_struct = layout->form == LAYOUT_STRUCT, is_list = layout->form == LAYOUT_LIST;
    if (add_children(layout, is_struct ? duckdb.struct_type_child_count(type) : 1, error))
        return -1;
    for (size_t i = 0; i < layout->child_count; i++)
        if (lay_out(&layout->children[i],
                    is_struct ? duckdb.struct_type_child_type(type, i)
                    : is_list ? duckdb.list_type_child_type(type)
                              : duckdb.array_type_child_type(type),
                    error))
            return -1;
    return 0;
}

/* Takes the type over. */
static int lay_out(struct layout *layout, duck_type type, struct error *error)
{
    enum duck_type_id id = duckdb.get_type_id(type);
    *layout = (struct layout){LAYOUT_FIXED, type, id, .size = fixed_size(id)};
    switch (id) {
    case DUCK_DECIMAL:
        layout->size = fixed_size(duckdb.decimal_internal_type(type));
        return 0;
    case DUCK_ENUM:
        layout->size = fixed_size(duckdb.enum_internal_type(type));
        return 0;
    case DUCK_VARCHAR:
    case DUCK_BLOB:
    case DUCK_BIT:
    case DUCK_BIGNUM:
    case DUCK_GEOMETRY:
        layout->form = LAYOUT_STRING;
        return 0;
    case DUCK_LIST:
    case DUCK_MAP:
        layout->form = LAYOUT_LIST;
        return lay_out_nested(layout, error);
    case DUCK_ARRAY:
        layout->form = LAYOUT_ARRAY;
        layout->size = duckdb.array_type_array_size(type);
        return lay_out_nested(layout, error);
    case DUCK_STRUCT:
    case DUCK_UNION:
        layout->form = LAYOUT_STRUCT;
        return lay_out_nested(layout, error);
    default:
        return layout->size ? 0
                            : error_permanent(error, "Faro cannot move values of its type; cast "
                                                     "them to another, such as JSON or VARCHAR");
    }
}

int layout_of_query(struct layout *row, struct duck_query *query, struct error *error)
{
    *row = (struct layout){.form = LAYOUT_STRUCT};
    if (add_children(row, duckdb.column_count(&query->result), error))
        return -1;
    for (size_t i = 0; i < row->child_count; i++)
        if (lay_out(&row->children[i], duckdb.column_logical_type(&query->result, i), error))
            return error_prefix(error, "column %s", duckdb.column_name(&query->result, i));
    return 0;
}

int layout_of_columns(struct layout *row, struct duck *duck, const struct column_list *columns,
                      struct error *error)
{
    struct buffer sql = {0};
    struct duck_query query = {0};
    *row = (struct layout){.form = LAYOUT_STRUCT};
    column_list_append_nulls(columns, &sql);
    bool failed = (sql.failed && error_no_memory(error)) ||
                  duck_start(duck, buffer_text(&sql), &query, error) ||
                  layout_of_query(row, &query, error);
    duck_end(&query);
    buffer_free(&sql);
    return failed ? -1 : 0;
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->child_count; i++)
        layout_free(&layout->children[i]);
    free(layout->children);
    if (layout->type)
        duckdb.destroy_logical_type(&layout->type);
    *layout = (struct layout){0};
}
