#include "sql/tables/json/shape.h"

#include "base/ascii.h"
#include "duckdb/quoting.h"
#include "duckdb/type_text.h"

/* NOLINTBEGIN(misc-no-recursion): DuckDB has parsed the type, so it is not deep */
static bool take_type(struct shape *shape, faro_bytes type, const struct notation *notation);

static bool add_part(struct shape *shape, faro_bytes type, const struct notation *notation)
{
    return ARRAY_PUSH(&shape->parts, (struct shape){0}) &&
           take_type(&shape->parts.items[shape->parts.count - 1], type, notation);
}

/* Of a struct or a map. */
static bool add_parts(struct shape *shape, const struct notation *notation)
{
    const char *first = strchr(shape->type.data, '(') + 1;
    faro_bytes parts = bytes_of(first, (size_t)(shape->type.data + shape->type.size - 1 - first));
    struct buffer name = {0};
    bool fits = true;
    while (fits && parts.size) {
        faro_bytes type = cut_part_of_type(&parts, &name);
        fits = !name.failed &&
               (shape->form != SHAPE_STRUCT ||
                !name_table_add(&shape->keys, buffer_bytes(&name), &(struct error){0})) &&
               add_part(shape, type, notation);
    }
    buffer_free(&name);
    return fits;
}

static bool take_type(struct shape *shape, faro_bytes type, const struct notation *notation)
{
    shape->type = type;
    if (type.size && type.data[type.size - 1] == ']') {
        const char *bracket = memrchr(type.data, '[', type.size);
        shape->form = SHAPE_LIST;
        return add_part(shape, bytes_of(type.data, (size_t)(bracket - type.data)), notation);
    }
    shape->value = value_type_named(type, notation);
    shape->form = bytes_start_with(type, "STRUCT(")      ? SHAPE_STRUCT
                  : bytes_start_with(type, "MAP(")       ? SHAPE_MAP
                  : shape->value.id != DUCK_VARCHAR      ? SHAPE_VALUE
                  : bytes_equal(type, faro_text("JSON")) ? SHAPE_JSON
                                                         : SHAPE_TEXT;
    return (shape->form != SHAPE_STRUCT && shape->form != SHAPE_MAP) || add_parts(shape, notation);
}

bool shape_of_type(struct shape *shape, const char *type, const struct notation *notation)
{
    *shape = (struct shape){0};
    return take_type(shape, faro_text(type), notation);
}

void shape_free(struct shape *shape)
{
    for (size_t i = 0; i < shape->parts.count; i++)
        shape_free(&shape->parts.items[i]);
    ARRAY_FREE(&shape->parts);
    name_table_free(&shape->keys);
}

static bool needs_cast(const struct shape *shape)
{
    bool needs = shape->form == SHAPE_TEXT
                     ? !bytes_equal(shape->type, faro_text("VARCHAR"))
                     : shape->form == SHAPE_LIST && shape->type.data[shape->type.size - 2] != '[';
    for (size_t i = 0; i < shape->parts.count; i++)
        needs |= needs_cast(&shape->parts.items[i]);
    return needs;
}

void append_type_as_read(struct buffer *to, const struct shape *shape)
{
    if (!needs_cast(shape)) {
        buffer_append(to, shape->type.data, shape->type.size);
        return;
    }
    static const char *const starts[] = {[SHAPE_TEXT] = "VARCHAR",
                                         [SHAPE_LIST] = "",
                                         [SHAPE_MAP] = "MAP(",
                                         [SHAPE_STRUCT] = "STRUCT("};
    buffer_printf(to, "%s", starts[shape->form]);
    for (size_t i = 0; i < shape->parts.count; i++) {
        buffer_printf(to, "%s", i ? ", " : "");
        if (shape->form == SHAPE_STRUCT)
            append_sql_name(to, name_table_get(&shape->keys, i).data);
        buffer_printf(to, " ");
        append_type_as_read(to, &shape->parts.items[i]);
    }
    buffer_printf(to, "%s",
                  shape->form == SHAPE_TEXT   ? ""
                  : shape->form == SHAPE_LIST ? "[]"
                                              : ")");
}
/* NOLINTEND(misc-no-recursion) */
