/* LZ4: written in Hadoop's framing, and read in that or in the frames of the lz4 program. */
#include "codec/framing.h"

#include <config.h>

#ifdef HAVE_LZ4
#include <lz4.h>
#include <lz4frame.h>

#define FRAME_MAGIC 0x184d2204
#define SKIPPABLE_MAGIC 0x184d2a50 /* with any last digit */
#define LEGACY_MAGIC 0x184c2102
#define LEGACY_BLOCK_SIZE (8 * MIB)

struct decoding {
    enum { IN_HADOOP_FRAMING, IN_FRAME, IN_LEGACY_FRAME } place;
    struct framing framing;
    LZ4F_dctx *context;
    size_t largest_block; /* that the frame may have */
};

static bool pack(void *state, faro_bytes plain, char *to, size_t *size)
{
    *size =
        (size_t)LZ4_compress_fast_extState(state, plain.data, to, (int)plain.size, (int)*size, 1);
    return *size > 0;
}

static bool unpack(faro_bytes packed, char *to, size_t *size)
{
    int made = LZ4_decompress_safe(packed.data, to, (int)packed.size, (int)*size);
    *size = (size_t)made;
    return made >= 0;
}

static const struct block_compressor lz4 = {pack, unpack};

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    (void)last;
    return framing_encode(&lz4, encoder, plain, to, error);
}

static uint32_t word_at(const struct packed *in)
{
    return __builtin_bswap32((uint32_t)big_endian_at(in->bytes.data, 4));
}

static int decode_frame(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    if (packed_want(in, 1, error))
        return -1;
    size_t taken = in->bytes.size, made = PIECE_SIZE;
    char *room = buffer_extend(to, made);
    if (!room)
        return error_no_memory(error);
    size_t status = LZ4F_decompress(state->context, room, &made, in->bytes.data, &taken, NULL);
    if (LZ4F_isError(status))
        return packed_damaged(in, error, "%s", LZ4F_getErrorName(status));
    buffer_truncate(to, to->size - PIECE_SIZE + made);
    packed_skip(in, taken);
    if (!status)
        state->place = IN_HADOOP_FRAMING;
    /* The status is how many more bytes the library will gather before it decodes them. */
    size_t plain = MIN(state->largest_block, plain_bound(in->size));
    if (decoder_ask(decoder, plain + MIN(status, plain), 2 * plain, error))
        return -1;
    return status && !taken && !made ? packed_cut_short(in, error) : 1;
}

static int start_frame(struct decoding *state, struct packed *in, struct error *error)
{
    enum { BLOCK_SIZE_AT = 5 };
    if (packed_need(in, BLOCK_SIZE_AT + 1, error))
        return -1;
    bool has_blocks = word_at(in) == FRAME_MAGIC;
    state->largest_block = has_blocks ? 256U << 2 * (in->bytes.data[BLOCK_SIZE_AT] >> 4 & 7) : 0;
    if (!state->context &&
        LZ4F_isError(LZ4F_createDecompressionContext(&state->context, LZ4F_VERSION)))
        return error_no_memory(error);
    state->place = IN_FRAME;
    return 1;
}

static void free_decoder(void *state)
{
    LZ4F_freeDecompressionContext(((struct decoding *)state)->context);
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    if (!decoder->started) {
        /* A reset leaves some of a failed frame behind. */
        if (state->place == IN_FRAME) {
            free_decoder(state);
            state->context = NULL;
        }
        *state = (struct decoding){.context = state->context};
    }
    if (state->place == IN_FRAME)
        return decode_frame(decoder, to, error);
    if (state->framing.left_in_block || packed_at_end(in))
        return framing_decode(&lz4, &state->framing, decoder, to, error);

    /* As Hadoop's size, a magic number would be one write of an odd 35 MB or more. */
    if (packed_need(in, 4, error))
        return -1;
    uint32_t word = word_at(in);
    if (word == FRAME_MAGIC || (word & ~15U) == SKIPPABLE_MAGIC)
        return start_frame(state, in, error);
    if (word != LEGACY_MAGIC && state->place != IN_LEGACY_FRAME)
        return framing_decode(&lz4, &state->framing, decoder, to, error);
    state->place = IN_LEGACY_FRAME;
    packed_skip(in, 4);
    if (word == LEGACY_MAGIC)
        return 1;
    return unpack_chunk(&lz4, decoder, word, LEGACY_BLOCK_SIZE, to, error) ? -1 : 1;
}

const struct codec_method lz4_method = {
    sizeof(LZ4_stream_t), sizeof(struct decoding), encode, decode, NULL, free_decoder};
#endif
