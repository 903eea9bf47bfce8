#include "base/json_text.h"

#include "base/ascii.h"
#include "base/escape.h"

#include <inttypes.h>

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buffer escaped = {0};
    append_as_utf8(&escaped, faro_text(text));
    string = escaped.failed ? NULL : json_string(buffer_text(&escaped));
    buffer_free(&escaped);
    return string;
}

json_t *json_bytes(faro_bytes bytes)
{
    static const char hexadecimal[] = "0123456789abcdef";
    struct buffer digits = {0};
    char *to = buffer_extend(&digits, 2 * bytes.size);
    for (size_t i = 0; to && i < bytes.size; i++) {
        *to++ = hexadecimal[(unsigned char)bytes.data[i] / 16];
        *to++ = hexadecimal[(unsigned char)bytes.data[i] % 16];
    }
    json_t *text = to ? json_string(digits.data) : NULL;
    buffer_free(&digits);
    return text;
}

void json_bytes_value(const json_t *bytes, struct buffer *to)
{
    const char *digits = json_string_value(bytes);
    for (size_t at = 0; at + 1 < json_string_length(bytes); at += 2)
        buffer_append(to, &(char){(char)hex_byte(bytes_of(digits + at, 2))}, 1);
}

json_t *json_hash(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

uint64_t json_hash_value(const json_t *hash)
{
    return json_is_string(hash) ? strtoull(json_string_value(hash), NULL, 16) : 0;
}

static int append_to_buffer(const char *text, size_t size, void *buffer)
{
    buffer_append(buffer, text, size);
    return ((struct buffer *)buffer)->failed ? -1 : 0;
}

void json_append(struct buffer *to, const json_t *value)
{
    to->failed |= json_dump_callback(value, append_to_buffer, to, JSON_COMPACT) != 0;
}

json_t *params_get_json(const struct params *params, const char *name)
{
    const char *text = params_get(params, name);
    return text ? json_loads(text, 0, NULL) : NULL;
}

int params_set_json(struct params *params, const char *name, json_t *value, struct error *error)
{
    char *text = json_dumps(value, JSON_COMPACT);
    int status = text ? params_set(params, name, text, error) : error_no_memory(error);
    free(text);
    json_decref(value);
    return status;
}

const char *text_field(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

int64_t number_field(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

double real_field(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

uint64_t hash_field(const json_t *object, const char *name)
{
    return json_hash_value(json_object_get(object, name));
}

enum task_kind kind_field(const json_t *event)
{
    return strcmp(text_field(event, "kind"), task_kind_name(TASK_MAP)) ? TASK_REDUCE : TASK_MAP;
}

uint32_t splits_field(const json_t *event)
{
    int64_t splits = kind_field(event) == TASK_MAP ? number_field(event, "splits") : 1;
    return (uint32_t)MIN(MAX(splits, 1), MAX_SPAN);
}

json_t *json_with(json_t *object, const char *field, json_t *value)
{
    if (!json_object_set_new(object, field, value))
        return object;
    json_decref(object);
    return NULL;
}

int json_add_fields(json_t *object, json_t *fields)
{
    int status = json_object_update(object, fields);
    json_decref(fields);
    return status;
}
