#include "sql/tables/json/shape.h"

#include "duckdb/quoting.h"

static bool take_word(const char **at, const char *word)
{
    bool is_there = starts_with(*at, word);
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static void take_name(const char **at, struct buffer *name)
{
    bool is_quoted = take_word(at, "\"");
    for (; **at && (is_quoted ? !take_word(at, "\"") || **at == '"' : **at != ' '); ++*at)
        buffer_append(name, *at, 1);
    take_word(at, " ");
}

/* Such as DECIMAL(9,2) or ENUM('a,b'). */
static void take_plain_type(const char **at)
{
    char quote = '\0';
    for (size_t depth = 0; **at && (quote || depth || !strchr(",)[", **at)); ++*at) {
        if (quote ? **at == quote : **at == '"' || **at == '\'')
            quote = (char)(quote ? '\0' : **at);
        else if (!quote)
            depth += (size_t)((**at == '(') - (**at == ')'));
    }
}

/* NOLINTBEGIN(misc-no-recursion): DuckDB has parsed the type, so it is not deep */
static bool take_type(const char **at, struct shape *shape, const struct notation *notation);

static bool take_parts(const char **at, struct shape *shape, const struct notation *notation)
{
    struct buffer name = {0};
    bool fits;
    do {
        buffer_truncate(&name, 0);
        if (shape->form == SHAPE_STRUCT)
            take_name(at, &name);
        fits = !name.failed &&
               (shape->form != SHAPE_STRUCT ||
                !name_table_add(&shape->keys, buffer_bytes(&name), &(struct error){0})) &&
               ARRAY_PUSH(&shape->parts, (struct shape){0}) &&
               take_type(at, &shape->parts.items[shape->parts.count - 1], notation);
    } while (fits && take_word(at, ", "));
    buffer_free(&name);
    take_word(at, ")");
    return fits;
}

static bool take_type(const char **at, struct shape *shape, const struct notation *notation)
{
    const char *start = *at;
    shape->form = take_word(at, "STRUCT(") ? SHAPE_STRUCT
                  : take_word(at, "MAP(")  ? SHAPE_MAP
                                           : SHAPE_VALUE;
    if (shape->form == SHAPE_VALUE)
        take_plain_type(at);
    else if (!take_parts(at, shape, notation))
        return false;
    shape->type = bytes_of(start, (size_t)(*at - start));
    shape->value = value_type_named(shape->type, notation);
    if (shape->form == SHAPE_VALUE && shape->value.id == DUCK_VARCHAR)
        shape->form = bytes_equal(shape->type, faro_text("JSON")) ? SHAPE_JSON : SHAPE_TEXT;
    while (**at == '[') {
        *at += strcspn(*at, "]") + 1;
        struct shape list = {SHAPE_LIST, .type = bytes_of(start, (size_t)(*at - start))};
        if (!ARRAY_PUSH(&list.parts, *shape))
            return false;
        *shape = list;
    }
    return true;
}

bool shape_of_type(struct shape *shape, const char *type, const struct notation *notation)
{
    *shape = (struct shape){0};
    return take_type(&type, shape, notation);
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
