#include "base/wire.h"

void wire_put(struct buffer *to, uint64_t number)
{
    char room[VARINT_MAX_SIZE];
    buffer_append(to, room, (size_t)(varint_put(room, number) - room));
}

void wire_put_bytes(struct buffer *to, faro_bytes bytes)
{
    wire_put(to, bytes.size);
    buffer_append(to, bytes.data, bytes.size);
}

void wire_put_string(struct buffer *to, const char *string)
{
    wire_put_bytes(to, bytes_of(string, strlen(string) + 1));
}

static uint64_t fail(struct wire *from)
{
    *from = (struct wire){FARO_EMPTY, true};
    return 0;
}

uint64_t wire_get(struct wire *from)
{
    uint64_t number;
    const char *next = varint_get(from->rest.data, from->rest.data + from->rest.size, &number);
    if (!next)
        return fail(from);
    from->rest = bytes_after(from->rest, (size_t)(next - from->rest.data));
    return number;
}

size_t wire_get_count(struct wire *from)
{
    uint64_t count = wire_get(from);
    return count <= from->rest.size ? count : fail(from);
}

faro_bytes wire_get_bytes(struct wire *from)
{
    size_t size = wire_get_count(from);
    faro_bytes bytes = {from->rest.data, size};
    from->rest = bytes_after(from->rest, size);
    return bytes;
}

const char *wire_get_string(struct wire *from)
{
    faro_bytes bytes = wire_get_bytes(from);
    if (bytes.size && !bytes.data[bytes.size - 1])
        return bytes.data;
    fail(from);
    return "";
}
