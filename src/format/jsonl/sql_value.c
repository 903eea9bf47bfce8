#include "format/jsonl/sql_value.h"

#include "duckdb/quoting.h"
#include "duckdb/type_text.h"
#include "format/jsonl/syntax.h"

/* A value as SQL. Its depth names the variables of lambdas. */
struct value {
    const char *sql;
    faro_bytes type;
    size_t depth;
};

bool append_moment_as_text(struct buffer *to, const char *value, faro_bytes type)
{
    if (bytes_equal(type, faro_text("TIMESTAMP WITH TIME ZONE")))
        buffer_printf(to, "CASE WHEN isfinite(%s) THEN make_timestamp(epoch_us(%s))", value, value);
    else if (bytes_equal(type, faro_text("TIMESTAMPTZ_NS")))
        buffer_printf(to,
                      "CASE WHEN %s::VARCHAR NOT LIKE '%%infinity' "
                      "THEN make_timestamp_ns(epoch_ns(%s))",
                      value, value);
    else
        return false;
    buffer_printf(to, "::VARCHAR || '+00' ELSE %s::VARCHAR END", value);
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): DuckDB has parsed the type, so it is not deep */
/* These return whether to_json would have given something else. */
static bool append_value(struct buffer *to, struct value value);

/* Frees the SQL. */
static bool append_part(struct buffer *to, struct buffer *sql, faro_bytes type, size_t depth)
{
    buffer_printf(to, "coalesce(");
    bool differs = append_value(to, (struct value){buffer_text(sql), type, depth + 1});
    buffer_printf(to, ", 'null')");
    to->failed |= sql->failed;
    buffer_free(sql);
    return differs;
}

/* As an SQL text, and before it another. */
static void append_key(struct buffer *to, const char *before, const struct buffer *name)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s", before);
    append_json_string(&key, faro_text(buffer_text(name)));
    buffer_printf(&key, ":");
    append_sql_text(to, buffer_text(&key));
    to->failed |= key.failed || name->failed;
    buffer_free(&key);
}

static bool append_list(struct buffer *to, struct value list)
{
    struct buffer item = {0};
    const char *bracket = memrchr(list.type.data, '[', list.type.size);
    buffer_printf(&item, "faro_part%zu", list.depth);
    buffer_printf(to, "'[' || array_to_string(list_transform(%s, lambda %s: ", list.sql,
                  buffer_text(&item));
    bool differs = append_part(
        to, &item, bytes_of(list.type.data, (size_t)(bracket - list.type.data)), list.depth);
    buffer_printf(to, "), ',') || ']'");
    return differs;
}

static bool append_map(struct buffer *to, struct value map, faro_bytes parts)
{
    struct buffer item = {0}, key = {0};
    faro_bytes key_type = cut_part_of_type(&parts, &item), type = cut_part_of_type(&parts, &item);
    buffer_printf(&key, "struct_extract_at(faro_part%zu, 1)", map.depth);
    buffer_printf(&item, "struct_extract_at(faro_part%zu, 2)", map.depth);
    buffer_printf(
        to, "'{' || array_to_string(list_transform(map_entries(%s), lambda faro_part%zu: to_json(",
        map.sql, map.depth);
    bool differs = append_moment_as_text(to, buffer_text(&key), key_type);
    if (!differs)
        buffer_printf(to, "%s::VARCHAR", buffer_text(&key));
    buffer_printf(to, ")::VARCHAR || ':' || ");
    differs |= append_part(to, &item, type, map.depth);
    buffer_printf(to, "), ',') || '}'");
    to->failed |= key.failed;
    buffer_free(&key);
    return differs;
}

/* One without names is an array. */
static bool append_struct(struct buffer *to, struct value whole, faro_bytes parts)
{
    struct buffer name = {0}, field = {0};
    bool differs = false;
    buffer_printf(to, "CASE WHEN %s IS NOT NULL THEN concat(", whole.sql);
    for (size_t i = 1; parts.size; i++) {
        faro_bytes type = cut_part_of_type(&parts, &name);
        if (name.size)
            append_key(to, i == 1 ? "{" : ",", &name);
        else
            buffer_printf(to, i == 1 ? "'['" : "','");
        buffer_printf(to, ", ");
        buffer_printf(&field, "struct_extract_at(%s, %zu)", whole.sql, i);
        differs |= append_part(to, &field, type, whole.depth) || !name.size;
        buffer_printf(to, ", ");
    }
    buffer_printf(to, "'%c') END", name.size ? '}' : ']');
    to->failed |= name.failed;
    buffer_free(&name);
    return differs;
}

static bool append_union(struct buffer *to, struct value whole, faro_bytes parts)
{
    struct buffer name = {0}, member = {0};
    bool differs = false;
    buffer_printf(to, "CASE union_tag(%s)::VARCHAR", whole.sql);
    while (parts.size) {
        faro_bytes type = cut_part_of_type(&parts, &name);
        buffer_printf(to, " WHEN ");
        append_sql_text(to, buffer_text(&name));
        buffer_printf(to, " THEN ");
        append_key(to, "{", &name);
        buffer_printf(to, " || ");
        buffer_printf(&member, "union_extract(%s, ", whole.sql);
        append_sql_text(&member, buffer_text(&name));
        buffer_printf(&member, ")");
        differs |= append_part(to, &member, type, whole.depth);
        buffer_printf(to, " || '}'");
    }
    buffer_printf(to, " END");
    buffer_free(&name);
    return differs;
}

/* For a type that is NAME(PARTS). */
static bool has_parts(faro_bytes type, const char *name, faro_bytes *parts)
{
    size_t size = strlen(name);
    if (type.size < size + 2 || !starts_with(type.data, name) || type.data[size] != '(')
        return false;
    *parts = bytes_of(type.data + size + 1, type.size - size - 2);
    return true;
}

/* What this appends counts only if it returns true. */
static bool append_own_spelling(struct buffer *to, struct value value)
{
    faro_bytes type = value.type, parts;
    if (type.data[type.size - 1] == ']')
        return append_list(to, value);
    if (has_parts(type, "MAP", &parts))
        return append_map(to, value, parts);
    if (has_parts(type, "STRUCT", &parts) || has_parts(type, "TUPLE", &parts))
        return append_struct(to, value, parts);
    if (has_parts(type, "UNION", &parts))
        return append_union(to, value, parts);
    if (bytes_equal(type, faro_text("FLOAT")))
        buffer_printf(to, "to_json(%s::VARCHAR::DOUBLE)::VARCHAR", value.sql);
    else if (bytes_equal(type, faro_text("VARIANT")))
        buffer_printf(to, "%s::JSON::VARCHAR", value.sql);
    else if (bytes_equal(type, faro_text("JSON")) || has_parts(type, "DECIMAL", &parts))
        buffer_printf(to, "%s::VARCHAR", value.sql);
    else
        return false;
    return true;
}

static bool append_value(struct buffer *to, struct value value)
{
    size_t start = to->size;
    if (append_own_spelling(to, value))
        return true;
    buffer_truncate(to, start);
    buffer_printf(to, "to_json(");
    bool is_moment = append_moment_as_text(to, value.sql, value.type);
    buffer_printf(to, "%s)::VARCHAR", is_moment ? "" : value.sql);
    return is_moment;
}
/* NOLINTEND(misc-no-recursion) */

void append_as_json(struct buffer *to, const char *value, const char *type)
{
    buffer_printf(to, "(");
    append_value(to, (struct value){value, faro_text(type), 0});
    buffer_printf(to, ")");
}

enum cell_kind json_cell_kind(const char *type)
{
    enum cell_kind kind = cell_type_of(type).kind;
    return kind == CELL_OTHER ? CELL_NESTED : kind;
}
