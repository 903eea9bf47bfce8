#include "bench/show.h"

static void put_field(const json_t *value, struct buffer *to)
{
    const char *text = json_string_value(value);
    if (json_is_integer(value)) {
        buffer_printf(to, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        buffer_printf(to, "%.9g", json_real_value(value));
    } else if (json_is_boolean(value)) {
        buffer_printf(to, "%s", json_is_true(value) ? "true" : "false");
    } else if (text && strpbrk(text, ",\"\r\n")) {
        buffer_printf(to, "\"");
        for (; *text; text++)
            buffer_printf(to, "%s%c", *text == '"' ? "\"" : "", *text);
        buffer_printf(to, "\"");
    } else if (text) {
        buffer_printf(to, "%s", text);
    }
}

static void copy_scalars(json_t *row, json_t *from, struct buffer *to)
{
    for (void *at = json_object_iter(from); at; at = json_object_iter_next(from, at))
        if (is_scalar(json_object_iter_value(at)))
            to->failed |=
                json_object_set(row, json_object_iter_key(at), json_object_iter_value(at)) != 0;
}

/* A rank's row is its result's, with the rank's own measurements put in. The header is the names
 * of the first row. */
static void put_row(const json_t *document, json_t *result, json_t *rank, bool as_header,
                    struct buffer *to)
{
    json_t *row = json_object();
    copy_scalars(row, result, to);
    to->failed |= json_object_set_new(row, "rank", json_string("all")) ||
                  json_object_set(row, "received_bytes", json_object_get(result, "run_bytes"));
    copy_scalars(row, rank, to);
    copy_scalars(row, json_object_get(document, "options"), to);
    copy_scalars(row, json_object_get(document, "machine"), to);
    to->failed |= json_object_set(row, "version", json_object_get(document, "version")) != 0;
    for (void *at = json_object_iter(row); at;) {
        if (as_header)
            buffer_printf(to, "%s", json_object_iter_key(at));
        else
            put_field(json_object_iter_value(at), to);
        at = json_object_iter_next(row, at);
        buffer_printf(to, at ? "," : "\n");
    }
    json_decref(row);
}

void show_as_csv(const json_t *document, bool per_rank, struct buffer *to)
{
    const json_t *results = json_object_get(document, "results");
    put_row(document, json_array_get(results, 0), NULL, true, to);
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const json_t *ranks = json_object_get(result, "per_rank");
        put_row(document, result, NULL, false, to);
        for (size_t rank = 0; per_rank && rank < json_array_size(ranks); rank++)
            put_row(document, result, json_array_get(ranks, rank), false, to);
    }
}
