/* deflate and gzip, which differ only in their wrappers, and the gzip that is in BGZF's blocks. */
#define ZLIB_CONST
#include "codec/bgzf.h"
#include "codec/method.h"

#include <inttypes.h>
#include <zlib.h>

#define MEMORY_LEVEL 8 /* zlib's default */
#define GZIP_WRAPPER 16

struct state {
    z_stream stream;
    bool ready;
    bool in_member;
};

static int window_bits(const struct codec *codec)
{
    return MAX_WBITS + (codec->id == CODEC_GZIP ? GZIP_WRAPPER : 0);
}

/* Runs deflate or inflate once, with room for a piece. */
static int step(z_stream *stream, int (*run)(z_stream *, int), int flush, struct buffer *to)
{
    stream->next_out = (Bytef *)buffer_extend(to, PIECE_SIZE);
    if (!stream->next_out)
        return Z_MEM_ERROR;
    stream->avail_out = PIECE_SIZE;
    int status = run(stream, flush);
    buffer_truncate(to, to->size - stream->avail_out);
    return status;
}

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    struct state *state = encoder->state;
    z_stream *stream = &state->stream;
    if (!state->ready && deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                      window_bits(encoder->codec), MEMORY_LEVEL, 0) != Z_OK)
        return error_no_memory(error);
    state->ready = true;
    if (!encoder->started)
        deflateReset(stream);
    stream->next_in = (const Bytef *)plain.data;
    stream->avail_in = (uInt)plain.size;
    int status;
    do
        status = step(stream, deflate, last ? Z_FINISH : Z_NO_FLUSH, to);
    while (status == Z_OK && (last || stream->avail_in));
    return status == Z_OK || status == Z_STREAM_END ? 0 : error_no_memory(error);
}

/* Tape drives and some uploaders pad a file with zeros, which gzip itself accepts. */
static int skip_padding(struct packed *in, struct error *error)
{
    for (; !packed_at_end(in); packed_skip(in, 1)) {
        if (packed_need(in, 1, error))
            return -1;
        if (in->bytes.data[0])
            return packed_damaged(in, error, "more data follows the padding at its end");
    }
    return 0;
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct state *state = decoder->state;
    struct packed *in = &decoder->in;
    z_stream *stream = &state->stream;
    if (!state->ready && inflateInit2(stream, window_bits(decoder->codec)) != Z_OK)
        return error_no_memory(error);
    state->ready = true;
    if (packed_want(in, 1, error))
        return -1;
    if (!decoder->started || !state->in_member) {
        if (decoder->started && (packed_at_end(in) || !in->bytes.data[0]))
            return skip_padding(in, error);
        inflateReset(stream);
    }
    size_t offered = MIN(in->bytes.size, MAX_BLOCK_SIZE);
    stream->next_in = (const Bytef *)in->bytes.data;
    stream->avail_in = (uInt)offered;
    int status = step(stream, inflate, Z_NO_FLUSH, to);
    packed_skip(in, offered - stream->avail_in);
    state->in_member = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END)
        return 1;
    if (status == Z_MEM_ERROR)
        return error_no_memory(error);
    if (status == Z_BUF_ERROR)
        return packed_cut_short(in, error);
    return packed_damaged(in, error, "%s", stream->msg ? stream->msg : "it needs a dictionary");
}

static void free_encoder(void *state)
{
    deflateEnd(&((struct state *)state)->stream);
}

static void free_decoder(void *state)
{
    inflateEnd(&((struct state *)state)->stream);
}

const struct codec_method deflate_method = {
    sizeof(struct state), sizeof(struct state), encode, decode, free_encoder, free_decoder};

/* ---- BGZF. A range has the members from the first block that bgzf_find_block finds in it, up to
 * the first that it finds after it. ---- */

struct bgzf_state {
    struct state gzip;
    bool needs_end_marker;     /* the latest member is a block, and not that one */
    uint64_t block_end;        /* as the latest member's header gives it, or 0 */
    uint64_t next_range_block; /* 0 until the range's end is reached */
};

/* This range knows where members truly start, and so it checks the next one's choice. */
static int hand_over(struct decoder *decoder, struct error *error)
{
    struct bgzf_state *state = decoder->state;
    struct packed *in = &decoder->in;
    uint64_t member = in->offset;
    if (!state->next_range_block &&
        bgzf_find_block(in, decoder->range_end, in->size, &state->next_range_block, error))
        return -1;
    packed_seek(in, member);
    decoder->past_range = member == state->next_range_block;
    if (member <= state->next_range_block)
        return 0;
    return error_permanent(error,
                           "%s cannot be read in splits: a gzip member holds the likeness of BGZF "
                           "blocks at byte %" PRIu64 "; -D %s=gzip reads the file whole",
                           in->path, state->next_range_block, PARAM_INPUT_CODEC);
}

/* The input is where a member starts, or else at its end or its padding. */
static int pass_between_members(struct decoder *decoder, struct error *error)
{
    struct bgzf_state *state = decoder->state;
    struct packed *in = &decoder->in;
    size_t size;
    /* No checksum covers a header, and a damaged one can swallow whole blocks. */
    if (state->block_end && state->block_end != in->offset)
        return packed_damaged(in, error,
                              "the block before does not have the size that its header gives");
    if ((!decoder->past_range && in->offset >= decoder->range_end && hand_over(decoder, error)) ||
        bgzf_block_size(in, 0, &size, error))
        return -1;
    if (state->needs_end_marker && (packed_at_end(in) || !in->bytes.data[0]))
        return error_permanent(error,
                               "%s: the BGZF data is cut short at byte %" PRIu64 ", where it lacks "
                               "its end-of-file marker. If the file is whole all the same, say -D "
                               "%s=gzip",
                               in->path, in->offset, PARAM_INPUT_CODEC);
    int is_marker = bgzf_is_at_end_marker(in, error);
    state->needs_end_marker = size && !is_marker;
    state->block_end = size ? in->offset + size : 0;
    return is_marker < 0 ? -1 : 0;
}

/* 0 if the range has no block. */
static int start_range(struct decoder *decoder, struct error *error)
{
    struct bgzf_state *state = decoder->state;
    state->gzip.in_member = state->needs_end_marker = false;
    state->block_end = state->next_range_block = 0;
    uint64_t first = 0;
    if (decoder->range_start &&
        bgzf_find_block(&decoder->in, decoder->range_start, decoder->range_end, &first, error))
        return -1;
    if (first == BGZF_NO_BLOCK)
        return 0;
    packed_seek(&decoder->in, first);
    return 1;
}

static int decode_bgzf(struct decoder *decoder, struct buffer *to, struct error *error)
{
    const struct bgzf_state *state = decoder->state;
    if (!decoder->started)
        return start_range(decoder, error);
    if (!state->gzip.in_member && pass_between_members(decoder, error))
        return -1;
    return decode(decoder, to, error);
}

const struct codec_method bgzf_method = {
    .decoder_size = sizeof(struct bgzf_state), .decode = decode_bgzf, .free_decoder = free_decoder};
