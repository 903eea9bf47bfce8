#include "format/typed_bytes.h"

#define MAX_DEPTH 64

enum {
    CODE_BYTES = 0,
    CODE_STRING = 7,
    CODE_VECTOR = 8,
    CODE_LIST = 9,
    CODE_MAP = 10,
    CODE_WRITABLE = 50, /* the first of the applications' codes, which are all like CODE_BYTES */
    CODE_LAST_APPLICATION = 200,
    CODE_LIST_END = 255
};

/* Those of the codes between CODE_BYTES and CODE_STRING. */
static const enum writable_kind number_kinds[CODE_STRING] = {[1] = WRITABLE_BYTE, WRITABLE_BOOLEAN,
                                                             WRITABLE_INT,        WRITABLE_LONG,
                                                             WRITABLE_FLOAT,      WRITABLE_DOUBLE};

static void print(struct buffer *text, const char *piece)
{
    if (text)
        buffer_append(text, piece, strlen(piece));
}

static enum typed_bytes_state pass_number(int code, faro_bytes *from, struct buffer *text)
{
    const struct writable *writable = writable_of_kind(number_kinds[code]);
    char room[FARO_NUMBER_SIZE];
    faro_bytes value;
    struct error noted_in_the_buffer;
    if (!writable_take(writable, from, room, &value))
        return TYPED_UNFINISHED;
    if (text)
        writable_print(writable, value, text, &noted_in_the_buffer);
    return TYPED_WHOLE;
}

static enum typed_bytes_state pass_bytes(int code, int64_t size, faro_bytes *from,
                                         struct buffer *text)
{
    faro_bytes bytes;
    if (!take_bytes(from, (uint64_t)size, &bytes))
        return TYPED_UNFINISHED;
    if (text && code == CODE_STRING)
        buffer_append(text, bytes.data, bytes.size);
    else if (text)
        print_hex(bytes, false, text);
    return TYPED_WHOLE;
}

static enum typed_bytes_state pass_value(faro_bytes *from, int depth, struct buffer *text);

static enum typed_bytes_state pass_items(int code, int64_t count, faro_bytes *from, int depth,
                                         struct buffer *text)
{
    print(text, code == CODE_MAP ? "{" : "[");
    for (int64_t i = 0; i < (code == CODE_MAP ? 2 * count : count); i++) {
        if (code == CODE_LIST && from->size && (unsigned char)*from->data == CODE_LIST_END) {
            *from = bytes_after(*from, 1);
            break;
        }
        print(text, !i ? "" : code == CODE_MAP && i % 2 ? "=" : ", ");
        enum typed_bytes_state state = pass_value(from, depth + 1, text);
        if (state != TYPED_WHOLE)
            return state;
    }
    print(text, code == CODE_MAP ? "}" : "]");
    return TYPED_WHOLE;
}

static enum typed_bytes_state pass_value(faro_bytes *from, int depth, struct buffer *text)
{
    if (!from->size)
        return TYPED_UNFINISHED;
    int code = (unsigned char)*from->data;
    *from = bytes_after(*from, 1);
    if (depth == MAX_DEPTH || code > CODE_LAST_APPLICATION ||
        (code > CODE_MAP && code < CODE_WRITABLE))
        return TYPED_MALFORMED;
    if (code > CODE_BYTES && code < CODE_STRING)
        return pass_number(code, from, text);
    int64_t count = INT64_MAX;
    if (code != CODE_LIST && !take_integer(from, 4, &count))
        return TYPED_UNFINISHED;
    if (count < 0)
        return TYPED_MALFORMED;
    return code >= CODE_VECTOR && code <= CODE_MAP ? pass_items(code, count, from, depth, text)
                                                   : pass_bytes(code, count, from, text);
}

enum typed_bytes_state typed_bytes_pass(faro_bytes *from, struct buffer *text)
{
    faro_bytes rest = *from;
    enum typed_bytes_state state = pass_value(&rest, 0, text);
    if (state == TYPED_WHOLE)
        *from = rest;
    return state;
}

static void append_code(struct buffer *to, int code)
{
    buffer_append(to, &(char){(char)code}, 1);
}

/* A class without a code goes as its name and its serialized value. */
static void append_with_class(const struct writable *writable, faro_bytes value, struct buffer *to)
{
    size_t name_size = strlen(WRITABLE_PACKAGE) + strlen(writable->name);
    append_code(to, CODE_WRITABLE);
    append_int32(to, 4 + name_size + writable->width);
    append_int32(to, name_size);
    buffer_printf(to, WRITABLE_PACKAGE "%s", writable->name);
    writable_append(writable, value, to);
}

bool typed_bytes_append(const struct writable *writable, faro_bytes value, struct buffer *to)
{
    enum writable_kind kind = writable->kind == WRITABLE_VINT    ? WRITABLE_INT
                              : writable->kind == WRITABLE_VLONG ? WRITABLE_LONG
                                                                 : writable->kind;
    int code = CODE_BYTES + 1;
    while (code < CODE_STRING && number_kinds[code] != kind)
        code++;
    if (writable_is_opaque(writable))
        return false;
    if (kind == WRITABLE_TYPED_BYTES) {
        buffer_append(to, value.data, value.size);
    } else if (writable->type == FARO_TEXT) {
        append_code(to, kind == WRITABLE_TEXT ? CODE_STRING : CODE_BYTES);
        writable_append(writable_of_kind(WRITABLE_BYTES), value, to);
    } else if (code < CODE_STRING) {
        append_code(to, code);
        writable_append(writable_of_kind(kind), value, to);
    } else {
        append_with_class(writable, value, to);
    }
    return true;
}
