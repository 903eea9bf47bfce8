/* Compressed bytes on their way into a decoder, from memory or from a file. */
#ifndef FARO_CODEC_PACKED_H
#define FARO_CODEC_PACKED_H

#include "vfs/vfs.h"

struct packed {
    faro_bytes bytes; /* loaded and not yet taken */
    uint64_t offset;  /* of those bytes */
    uint64_t size;    /* of the whole input */
    const char *codec_name;
    const char *path; /* NULL, like the file, if all is in memory */
    struct vfs_file *file;
    struct buffer memory; /* its holder frees it */
};

/* These may move the bytes. The first loads until `size` are there or the input ends; to the second
 * that end is an error. Neither allocates for more bytes than the input has. */
int packed_want(struct packed *in, size_t size, struct error *error);
int packed_need(struct packed *in, size_t size, struct error *error);
/* Only a file can go back. */
void packed_seek(struct packed *in, uint64_t offset);
/* Takes a big-endian number of up to 4 bytes. */
int packed_number(struct packed *in, size_t size, uint32_t *number, struct error *error);

/* These return -1. The first two blame the current offset. */
int packed_damaged(const struct packed *in, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* For a field that is either damaged or beyond us. `need` follows "or needs". */
int packed_unsupported(const struct packed *in, const char *need, struct error *error);
int packed_cut_short(const struct packed *in, struct error *error);

static inline bool packed_at_end(const struct packed *in)
{
    return in->offset >= in->size;
}

static inline bool packed_all_loaded(const struct packed *in)
{
    return in->offset + in->bytes.size >= in->size;
}

static inline void packed_skip(struct packed *in, size_t size)
{
    in->bytes = bytes_after(in->bytes, size);
    in->offset += size;
}

static inline uint64_t big_endian_at(const char *from, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)from[i];
    return number;
}

static inline void put_big_endian(char *to, size_t size, uint64_t number)
{
    for (; size--; number >>= 8)
        to[size] = (char)number;
}

static inline void append_big_endian(struct buffer *to, size_t size, uint64_t number)
{
    char *room = buffer_extend(to, size);
    if (room)
        put_big_endian(room, size, number);
}

static inline bool has_magic(faro_bytes head, const char *magic, size_t size)
{
    return head.size >= size && !memcmp(head.data, magic, size);
}

#endif
