/* Zstandard, whose standard frames are also Hadoop's. */
#include "codec/method.h"

#include <config.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

struct decoding {
    ZSTD_DCtx *context;
    bool in_frame;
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
    if (packed_want(in, 1, error))
        return -1;
    ZSTD_inBuffer from = {in->bytes.data, in->bytes.size, 0};
    ZSTD_outBuffer room = {buffer_extend(to, PIECE_SIZE), PIECE_SIZE, 0};
    if (!room.dst)
        return error_no_memory(error);
    size_t status = ZSTD_decompressStream(state->context, &room, &from);
    buffer_truncate(to, to->size - room.size + room.pos);
    packed_skip(in, from.pos);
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
