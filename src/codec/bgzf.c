/* A block's data may hold any bytes, also those of a header or of whole blocks. But the true block
 * around them then claims them, so a range starts only at a header that no earlier one claims. That
 * is exact in a file of nothing but blocks.
 *
 * An ordinary gzip member, as cat may add, claims nothing. It holds at most 64 KiB unchanged in one
 * stretch, so the header must also lead from block to block for longer than that. */
#include "codec/bgzf.h"

#define MAX_BGZF_BLOCK (64 * KIB)
#define MAGIC "\x1f\x8b\x08\x04"
#define MAGIC_SIZE 4
#define EXTRA_AT 12 /* after its length */
#define SUBFIELD_HEADER_SIZE 4
#define SIZE_SUBFIELD "BC\2\0"
#define END_MARKER MAGIC "\0\0\0\0\0\xff\6\0" SIZE_SUBFIELD "\x1b\0\3\0\0\0\0\0\0\0\0\0"

static size_t two_bytes_at(const char *from)
{
    return __builtin_bswap16((uint16_t)big_endian_at(from, 2));
}

int bgzf_block_size(struct packed *in, size_t ahead, size_t *size, struct error *error)
{
    *size = 0;
    if (packed_want(in, ahead + EXTRA_AT, error))
        return -1;
    if (in->bytes.size < ahead + EXTRA_AT || memcmp(in->bytes.data + ahead, MAGIC, MAGIC_SIZE) != 0)
        return 0;
    size_t header_size = EXTRA_AT + two_bytes_at(in->bytes.data + ahead + EXTRA_AT - 2);
    if (packed_want(in, ahead + header_size, error))
        return -1;
    const char *header = in->bytes.data + ahead;
    size_t end = MIN(header_size, in->bytes.size - ahead);
    for (size_t at = EXTRA_AT; at + SUBFIELD_HEADER_SIZE + 2 <= end;
         at += SUBFIELD_HEADER_SIZE + two_bytes_at(header + at + 2)) {
        if (!memcmp(header + at, SIZE_SUBFIELD, SUBFIELD_HEADER_SIZE)) {
            *size = two_bytes_at(header + at + SUBFIELD_HEADER_SIZE) + 1;
            break;
        }
    }
    return 0;
}

int bgzf_is_at_end_marker(struct packed *in, struct error *error)
{
    return packed_want(in, sizeof END_MARKER - 1, error)
               ? -1
               : has_magic(in->bytes, END_MARKER, sizeof END_MARKER - 1);
}

/* 1 if blocks follow each other from here for longer than one can be, or to the input's end. */
static int starts_chain(struct packed *in, struct error *error)
{
    for (size_t ahead = 0, size; in->offset + ahead != in->size; ahead += size) {
        if (bgzf_block_size(in, ahead, &size, error))
            return -1;
        if (!size || ahead >= MAX_BGZF_BLOCK)
            return size > 0;
    }
    return 1;
}

int bgzf_find_block(struct packed *in, uint64_t from, uint64_t to, uint64_t *found,
                    struct error *error)
{
    *found = BGZF_NO_BLOCK;
    packed_seek(in, from - MIN(from, MAX_BGZF_BLOCK));
    for (uint64_t claimed_to = 0; in->offset < MIN(to, in->size);) {
        size_t size;
        if (bgzf_block_size(in, 0, &size, error))
            return -1;
        int starts = size && in->offset >= MAX(from, claimed_to) ? starts_chain(in, error) : 0;
        if (starts > 0)
            *found = in->offset;
        if (starts)
            return starts < 0 ? -1 : 0;
        claimed_to = MAX(claimed_to, in->offset + size);
        const char *next = memchr(in->bytes.data + 1, *MAGIC, in->bytes.size - 1);
        packed_skip(in, next ? (size_t)(next - in->bytes.data) : in->bytes.size);
    }
    return 0;
}
