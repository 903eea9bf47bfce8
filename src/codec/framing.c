#include "codec/framing.h"

/* Packed or plain, it fits the 256 KiB buffers of Hadoop's readers. */
#define CHUNK_SIZE (128 * KIB)
#define SIZE_FIELD ((size_t)4)

int framing_encode(const struct block_compressor *compressor, struct encoder *encoder,
                   faro_bytes plain, struct buffer *to, struct error *error)
{
    if (!plain.size && !encoder->started)
        append_big_endian(to, SIZE_FIELD, 0);
    while (plain.size) {
        faro_bytes chunk = bytes_of(plain.data, MIN(plain.size, CHUNK_SIZE));
        size_t room = packed_bound(chunk.size), stored = room;
        char *block = buffer_extend(to, 2 * SIZE_FIELD + room);
        if (!block)
            return error_no_memory(error);
        if (!compressor->pack(encoder->state, chunk, block + 2 * SIZE_FIELD, &stored))
            return error_set(error, "cannot compress with %s", encoder->codec->name);
        put_big_endian(block, SIZE_FIELD, chunk.size);
        put_big_endian(block + SIZE_FIELD, SIZE_FIELD, stored);
        buffer_truncate(to, to->size - room + stored);
        plain = bytes_after(plain, chunk.size);
    }
    return 0;
}

int unpack_chunk(const struct block_compressor *compressor, struct packed *in, size_t stored,
                 size_t most, struct buffer *to, struct error *error)
{
    if (!stored || stored > MIN(packed_bound(most), MAX_BLOCK_SIZE))
        return packed_damaged(in, error, "a chunk claims to have %zu bytes", stored);
    if (packed_need(in, stored, error))
        return -1;
    size_t room = MIN(most, plain_bound(stored)), made = room;
    char *plain = buffer_extend(to, room);
    if (!plain)
        return error_no_memory(error);
    if (!compressor->unpack(bytes_of(in->bytes.data, stored), plain, &made))
        return packed_damaged(in, error, "a chunk does not decode");
    buffer_truncate(to, to->size - room + made);
    packed_skip(in, stored);
    return 0;
}

int framing_decode(const struct block_compressor *compressor, struct framing *framing,
                   struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct packed *in = &decoder->in;
    if (!decoder->started || !framing->left_in_block) {
        if (packed_at_end(in))
            return 0;
        /* Hadoop stops at an empty block, and so loses the files joined on after one. */
        return packed_number(in, SIZE_FIELD, &framing->left_in_block, error) ? -1 : 1;
    }
    uint32_t stored;
    size_t before = to->size;
    if (packed_number(in, SIZE_FIELD, &stored, error) ||
        unpack_chunk(compressor, in, stored, framing->left_in_block, to, error))
        return -1;
    framing->left_in_block -= (uint32_t)(to->size - before);
    return 1;
}
