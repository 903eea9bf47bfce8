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

/* Room that is not touched costs nothing, but to grow by a few bytes later may copy the block. */
char *extend_for_block(struct buffer *to, size_t size)
{
    if (size >= to->capacity - to->size && buffer_extend(to, 2 * size))
        buffer_truncate(to, to->size - 2 * size);
    return buffer_extend(to, size);
}

int unpack_chunk(const struct block_compressor *compressor, struct decoder *decoder, size_t stored,
                 size_t most, struct buffer *to, struct error *error)
{
    struct packed *in = &decoder->in;
    if (!stored || stored > MIN(packed_bound(most), MAX_BLOCK_SIZE))
        return packed_damaged(in, error, "a chunk claims to have %zu bytes", stored);
    if (stored > in->size - in->offset)
        return packed_cut_short(in, error);
    /* A chunk does not say its plain size, and its block may be far larger. So room is tried. */
    size_t bound = MIN(most, plain_bound(stored)), before = to->size;
    for (size_t room = MAX(MAX(decoder->chunk_room, 2 * PIECE_SIZE), stored);; room *= 2) {
        size_t made = room = MIN(room, bound);
        if (decoder_ask(decoder, stored + room, stored + bound, error) ||
            packed_need(in, stored, error))
            return -1;
        char *plain = extend_for_block(to, room);
        if (!plain)
            return error_no_memory(error);
        bool fits = compressor->unpack(bytes_of(in->bytes.data, stored), plain, &made);
        buffer_truncate(to, before + (fits ? made : 0));
        if (fits) {
            decoder->chunk_room = MAX(decoder->chunk_room, room);
            packed_skip(in, stored);
            return 0;
        }
        if (room == bound)
            return packed_damaged(in, error, "a chunk does not decode");
    }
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
        unpack_chunk(compressor, decoder, stored, framing->left_in_block, to, error))
        return -1;
    framing->left_in_block -= (uint32_t)(to->size - before);
    return 1;
}
