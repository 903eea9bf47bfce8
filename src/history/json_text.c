#include "history/json_text.h"

#include "base/buffer.h"

#include <inttypes.h>

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buffer escaped = {0};
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        buffer_printf(&escaped, *byte < 128 ? "%c" : "\\x%02x", *byte);
    string = escaped.failed ? NULL : json_string(buffer_text(&escaped));
    buffer_free(&escaped);
    return string;
}

json_t *json_hash(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

uint64_t json_hash_value(const json_t *hash)
{
    return json_is_string(hash) ? strtoull(json_string_value(hash), NULL, 16) : 0;
}
