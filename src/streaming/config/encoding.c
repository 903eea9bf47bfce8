#include "streaming/config/encoding.h"

#include <strings.h>

static const struct {
    const char *name;
    enum writable_kind kind;
} encodings[] = {
    [ENCODING_TEXT] = {"text", WRITABLE_TEXT},
    [ENCODING_RAW_BYTES] = {"rawbytes", WRITABLE_BYTES},
    [ENCODING_TYPED_BYTES] = {"typedbytes", WRITABLE_TYPED_BYTES},
};

int encoding_read(const struct params *params, const char *property, enum encoding *encoding,
                  struct error *error)
{
    const char *name = params_get(params, property);
    for (*encoding = ENCODING_TYPED_BYTES; *encoding > ENCODING_TEXT; --*encoding)
        if (name && !strcasecmp(name, encodings[*encoding].name))
            return 0;
    return !name || !strcasecmp(name, encodings[ENCODING_TEXT].name)
               ? 0
               : error_permanent(error, "-io (%s) takes text, rawbytes or typedbytes, not '%s'",
                                 property, name);
}

const struct writable *encoding_class(enum encoding encoding)
{
    return writable_of_kind(encodings[encoding].kind);
}

int encoding_append(enum encoding encoding, struct input_field field, struct buffer *to,
                    struct error *error)
{
    const struct writable *writable = field.writable;
    char number[COPY_SLACK];
    if (encoding == ENCODING_TYPED_BYTES) {
        if (!typed_bytes_append(writable, field.bytes, to))
            return error_permanent(error,
                                   "Faro cannot turn arrays, maps or your own Writables into "
                                   "typed bytes; -io rawbytes passes them serialized");
    } else if (encoding == ENCODING_RAW_BYTES) {
        if (writable->type != FARO_TEXT)
            field.bytes =
                bytes_of(number, (size_t)(writable_put(writable, number, field.bytes) - number));
        writable_append(writable_of_kind(WRITABLE_BYTES), field.bytes, to);
    } else if (writable->type == FARO_TEXT && !writable_is_opaque(writable)) {
        buffer_append_quickly(to, field.bytes);
    } else {
        return writable_print(writable, field.bytes, to, error);
    }
    return to->failed ? error_no_memory(error) : 0;
}

static enum typed_bytes_state take_field(enum encoding encoding, faro_bytes *from,
                                         faro_bytes *field)
{
    int64_t size;
    if (encoding == ENCODING_TYPED_BYTES) {
        *field = *from;
        enum typed_bytes_state state = typed_bytes_pass(from, NULL);
        field->size -= from->size;
        return state;
    }
    if (!take_integer(from, 4, &size))
        return TYPED_UNFINISHED;
    return size < 0                                  ? TYPED_MALFORMED
           : take_bytes(from, (uint64_t)size, field) ? TYPED_WHOLE
                                                     : TYPED_UNFINISHED;
}

enum typed_bytes_state encoding_take_record(enum encoding encoding, faro_bytes *from,
                                            struct line *record)
{
    faro_bytes rest = *from;
    record->separated = true;
    enum typed_bytes_state state = take_field(encoding, &rest, &record->key);
    if (state == TYPED_WHOLE &&
        (state = take_field(encoding, &rest, &record->value)) == TYPED_WHOLE)
        *from = rest;
    return state;
}
