#include "duckdb/quoting.h"

static void append_between(struct buffer *to, const char *text, char quote, const char *bracketed)
{
    buffer_append(to, &quote, 1);
    for (; *text; text++) {
        if (strchr(bracketed, *text))
            buffer_printf(to, "[%c]", *text);
        else if (*text == quote)
            buffer_printf(to, "%c%c", quote, quote);
        else
            buffer_append(to, text, 1);
    }
    buffer_append(to, &quote, 1);
}

void append_sql_name(struct buffer *to, const char *name)
{
    append_between(to, name, '"', "");
}

void append_sql_text(struct buffer *to, const char *text)
{
    append_between(to, text, '\'', "");
}

void append_sql_path(struct buffer *to, const char *path)
{
    append_between(to, path, '\'', "*?[");
}

void append_blob_as_text(struct buffer *to, const char *blob)
{
    buffer_printf(
        to,
        "CASE WHEN regexp_full_match((%s)::VARCHAR, '\\\\x[0-9A-F]{2}[0-9a-fA-F ]+') THEN "
        "regexp_replace(hex(%s), '..', '\\\\x\\0', 'g') ELSE (%s)::VARCHAR END",
        blob, blob, blob);
}
