/* Zstandard, whose standard frames are also Hadoop's. */
#include "codec/method.h"

#include <config.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

#define LONGEST_FRAME_HEADER 18
#define MAX_WINDOW (128 * MIB)
/* The context, and the blocks that come in and go out. */
#define BESIDE_WINDOW (512 * KIB)

struct decoding {
    ZSTD_DCtx *context;
    bool in_frame;
    uint64_t window, made; /* of the frame */
};

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    ZSTD_CCtx **context = encoder->state;
    if (!*context) {
        if (!(*context = ZSTD_createCCtx()))
            return error_no_memory(error);
        ZSTD_CCtx_setParameter(*context, ZSTD_c_checksumFlag, 1);
    }
    ZSTD_inBuffer from = {plain.data, plain.size, 0};
    size_t unwritten;
    do {
        ZSTD_outBuffer room = {buffer_extend(to, PIECE_SIZE), PIECE_SIZE, 0};
        if (!room.dst)
            return error_no_memory(error);
        unwritten =
            ZSTD_compressStream2(*context, &room, &from, last ? ZSTD_e_end : ZSTD_e_continue);
        buffer_truncate(to, to->size - room.size + room.pos);
        if (ZSTD_isError(unwritten))
            return error_set(error, "cannot compress with zstd: %s", ZSTD_getErrorName(unwritten));
    } while (last ? unwritten > 0 : from.pos < from.size);
    return 0;
}

/* By section 3.1.1.1 of RFC 8878; the library's function for this is not in its stable interface.
 * What is no frame is left to the library. */
static uint64_t window_of_frame(faro_bytes header)
{
    enum { DESCRIPTOR_AT = 4, WINDOW_AT, SINGLE_SEGMENT = 0x20 };
    uint64_t content = ZSTD_getFrameContentSize(header.data, header.size);
    if (content == ZSTD_CONTENTSIZE_ERROR || !content)
        return 0;
    if (header.data[DESCRIPTOR_AT] & SINGLE_SEGMENT)
        return MIN(content, MAX_WINDOW);
    unsigned char window = (unsigned char)header.data[WINDOW_AT];
    return MIN(MIN((uint64_t)(8 + window % 8) << (7 + window / 8), content), MAX_WINDOW);
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    if (!state->context && !(state->context = ZSTD_createDCtx()))
        return error_no_memory(error);
    if (!decoder->started)
        ZSTD_DCtx_reset(state->context, ZSTD_reset_session_only);
    else if (!state->in_frame && packed_at_end(in))
        return 0;
    bool starts_frame = !decoder->started || !state->in_frame;
    if (packed_want(in, starts_frame ? LONGEST_FRAME_HEADER : 1, error))
        return -1;
    if (starts_frame) {
        state->window = window_of_frame(in->bytes);
        state->made = 0;
    }
    /* A window costs memory only as it fills, and a stream from a pipe may never fill it. */
    if (decoder_ask(decoder, MIN(state->made, state->window) + BESIDE_WINDOW,
                    state->window + BESIDE_WINDOW, error))
        return -1;
    ZSTD_inBuffer from = {in->bytes.data, in->bytes.size, 0};
    ZSTD_outBuffer room = {buffer_extend(to, PIECE_SIZE), PIECE_SIZE, 0};
    if (!room.dst)
        return error_no_memory(error);
    size_t status = ZSTD_decompressStream(state->context, &room, &from);
    buffer_truncate(to, to->size - room.size + room.pos);
    packed_skip(in, from.pos);
    state->made += room.pos;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return error_no_memory(error);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return packed_unsupported(in, "a window over the limit of 128 MiB (--long=27)", error);
    if (ZSTD_isError(status))
        return packed_damaged(in, error, "%s", ZSTD_getErrorName(status));
    state->in_frame = status > 0;
    return state->in_frame && !from.pos && !room.pos ? packed_cut_short(in, error) : 1;
}

static void free_encoder(void *state)
{
    ZSTD_freeCCtx(*(ZSTD_CCtx **)state);
}

static void free_decoder(void *state)
{
    ZSTD_freeDCtx(((struct decoding *)state)->context);
}

const struct codec_method zstd_method = {
    sizeof(ZSTD_CCtx *), sizeof(struct decoding), encode, decode, free_encoder, free_decoder};
#endif
