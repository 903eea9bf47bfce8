#include "sort/runs/packed_block.h"

/* A varint that is longer than it needs to be. Another format would take another. */
#define MARK "\x80\0"
#define MARK_SIZE 2

bool starts_packed_block(faro_bytes bytes)
{
    return bytes.size >= MARK_SIZE && !memcmp(bytes.data, MARK, MARK_SIZE);
}

bool packed_header_read(const char *from, struct packed_header *header)
{
    const unsigned char *field = (const unsigned char *)from + MARK_SIZE;
    *header = (struct packed_header){codec_by_id(field[0]), field[1] | (size_t)field[2] << 8,
                                     field[3] | (size_t)field[4] << 8};
    return starts_packed_block(bytes_of(from, MARK_SIZE)) && header->stored_size &&
           header->plain_size <= PACKED_BLOCK_SIZE &&
           (header->codec ? header->stored_size < header->plain_size
                          : !field[0] && header->stored_size == header->plain_size);
}

int pack_block(const struct codec *codec, struct encoder *encoder, faro_bytes plain,
               struct buffer *block, struct error *error)
{
    buffer_truncate(block, 0);
    if (!buffer_extend(block, PACKED_HEADER_SIZE))
        return error_no_memory(error);
    if (encoder_finish(encoder, plain, block, error))
        return -1;
    size_t stored = MIN(block->size - PACKED_HEADER_SIZE, plain.size);
    if (stored == plain.size)
        memcpy(block->data + PACKED_HEADER_SIZE, plain.data, plain.size);
    buffer_truncate(block, PACKED_HEADER_SIZE + stored);
    const char fields[] = {(char)(stored < plain.size ? codec->id : 0), (char)plain.size,
                           (char)(plain.size >> 8), (char)stored, (char)(stored >> 8)};
    memcpy(mempcpy(block->data, MARK, MARK_SIZE), fields, sizeof fields);
    return 0;
}

int unpack_block(struct unpacker *unpacker, const struct packed_header *header, const char *stored,
                 faro_bytes *plain, struct error *error)
{
    *plain = bytes_of(stored, header->stored_size);
    if (!header->codec)
        return 0;
    if (header->codec != unpacker->codec) {
        decoder_close(unpacker->decoder);
        unpacker->decoder = decoder_open(header->codec, error);
        unpacker->codec = unpacker->decoder ? header->codec : NULL;
        if (!unpacker->decoder)
            return -1;
    }
    buffer_truncate(&unpacker->plain, 0);
    if (decode_whole(unpacker->decoder, *plain, header->plain_size, &unpacker->plain, error))
        return -1;
    *plain = buffer_bytes(&unpacker->plain);
    return plain->size == header->plain_size ? 0 : error_permanent(error, "a block is short");
}

void unpacker_free(struct unpacker *unpacker)
{
    decoder_close(unpacker->decoder);
    buffer_free(&unpacker->stored);
    buffer_free(&unpacker->plain);
    *unpacker = (struct unpacker){0};
}
