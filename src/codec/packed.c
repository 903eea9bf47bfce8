#include "codec/packed.h"

#include <inttypes.h>

#define READ_SIZE (128 * KIB)

int packed_want(struct packed *in, size_t size, struct error *error)
{
    size_t kept = in->bytes.size;
    if (size <= kept || packed_all_loaded(in))
        return 0;
    size_t added = MIN(MAX(size - kept, READ_SIZE), in->size - in->offset - kept);
    if (kept)
        memmove(in->memory.data, in->bytes.data, kept);
    buffer_truncate(&in->memory, kept);
    char *room = buffer_extend(&in->memory, added);
    in->bytes = bytes_of(buffer_text(&in->memory), kept);
    if (!room)
        return error_no_memory(error);
    if (vfs_read(in->file, room, added, in->offset + kept, error))
        return -1;
    in->bytes.size += added;
    return 0;
}

int packed_need(struct packed *in, size_t size, struct error *error)
{
    if (packed_at_end(in) ? size > 0 : size > in->size - in->offset)
        return packed_cut_short(in, error);
    return packed_want(in, size, error);
}

void packed_seek(struct packed *in, uint64_t offset)
{
    bool loaded = offset >= in->offset && offset - in->offset <= in->bytes.size;
    in->bytes = loaded ? bytes_after(in->bytes, offset - in->offset) : FARO_EMPTY;
    in->offset = offset;
}

int packed_number(struct packed *in, size_t size, uint32_t *number, struct error *error)
{
    *number = 0;
    if (packed_need(in, size, error))
        return -1;
    *number = (uint32_t)big_endian_at(in->bytes.data, size);
    packed_skip(in, size);
    return 0;
}

static int name_file(const struct packed *in, struct error *error)
{
    return in->path ? error_prefix(error, "%s", in->path) : -1;
}

int packed_damaged(const struct packed *in, struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_format(error, true, format, arguments);
    va_end(arguments);
    error_prefix(error, "the %s data is damaged at byte %" PRIu64, in->codec_name, in->offset);
    return name_file(in, error);
}

int packed_unsupported(const struct packed *in, const char *need, struct error *error)
{
    error_permanent(error, "the %s data is damaged at byte %" PRIu64 ", or needs %s",
                    in->codec_name, in->offset, need);
    return name_file(in, error);
}

int packed_cut_short(const struct packed *in, struct error *error)
{
    error_permanent(error, "the %s data is cut short at byte %" PRIu64, in->codec_name, in->size);
    if (!packed_at_end(in))
        error_permanent(error,
                        "the %s data is cut short at byte %" PRIu64 ", or damaged at byte %" PRIu64,
                        in->codec_name, in->size, in->offset);
    return name_file(in, error);
}
