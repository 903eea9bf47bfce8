/* bzip2: written by libbz2, and decoded a block at a time so that a file can be read in ranges.
 *
 * A block's marker can also appear by chance inside another block. So a range starts at its first
 * marker from which a block can be read. The range before it knows the true boundaries, and fails
 * if that choice is wrong: it reads the next true block too, and tries every false marker that it
 * passes beyond its end. */
#include "base/system/pages.h"
#include "codec/bzip2/bzip2_bits.h"
#include "codec/bzip2/bzip2_block.h"
#include "codec/method.h"

#include <bzlib.h>
#include <inttypes.h>
#include <sys/mman.h>

#define MAX_LEVEL 9
#define BYTES_PER_LEVEL 100000
#define STREAM_HEADER_SIZE 4
#define CRC_BITS 32
#define USUAL_PACKED_BLOCK MIB
/* 900,001 codes of 20 bits, and their tables. */
#define MAX_PACKED_BLOCK (3 * MIB)
#define SEARCH_STEP (64 * KIB)
#define BLOCK_MEMORY roundup(sizeof(struct bzip2_block), HUGE_PAGE)
/* Past its range a reader wants only the rest of a line. */
#define HAND_OVER_PIECE (4 * KIB)

struct decoding {
    enum { AT_STREAM_HEADER, AT_MARKER, IN_BLOCK } place;
    unsigned bit; /* of the marker, in the input's next byte; it stays there during a block */
    bool saw_stream_header; /* and so every block that the stream's CRC covers */
    uint32_t stream_crc;
    struct bzip2_block *block;
    /* The marker's bit in the input, while `block` has its text; otherwise 0. A range ends in the
     * block with which the next one starts. */
    uint64_t unsorted_at;
    struct marker_filter filter;
};

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    bz_stream *stream = encoder->state;
    if (!encoder->started) {
        /* Memory goes by the level, so a short stream takes the lowest that holds it. */
        int level = last ? (int)MIN(plain.size / BYTES_PER_LEVEL + 1, MAX_LEVEL) : MAX_LEVEL;
        BZ2_bzCompressEnd(stream);
        if (BZ2_bzCompressInit(stream, level, 0, 0) != BZ_OK)
            return error_no_memory(error);
    }
    stream->next_in = (char *)plain.data;
    stream->avail_in = (unsigned)plain.size;
    int status;
    do {
        stream->avail_out = PIECE_SIZE;
        if (!(stream->next_out = buffer_extend(to, PIECE_SIZE)))
            return error_no_memory(error);
        status = BZ2_bzCompress(stream, last ? BZ_FINISH : BZ_RUN);
        buffer_truncate(to, to->size - stream->avail_out);
    } while (status == BZ_FINISH_OK || (status == BZ_RUN_OK && stream->avail_in));
    return status < 0 ? error_set(error, "cannot compress with bzip2: status %d", status) : 0;
}

static int refuse_block(const struct packed *in, struct error *error)
{
    return packed_damaged(in, error, "the block there does not decode, or fails its checksum");
}

static uint64_t bit_position(const struct decoding *state, const struct packed *in)
{
    return 8 * in->offset + state->bit;
}

/* Does the first stage of the block at the input's marker, unless it is there already. */
static int read_block(struct decoding *state, struct packed *in, struct error *error)
{
    if (state->unsorted_at && state->unsorted_at == bit_position(state, in))
        return 0;
    state->unsorted_at = 0;
    for (size_t size = USUAL_PACKED_BLOCK;; size = MAX_PACKED_BLOCK) {
        if (packed_want(in, size, error))
            return -1;
        faro_bytes bytes = bytes_of(in->bytes.data, MIN(in->bytes.size, size));
        enum bzip2_status status = bzip2_read_block(state->block, bytes, state->bit);
        if (status == BZIP2_READ)
            return 0;
        if (status == BZIP2_NEEDS_MORE && in->offset + bytes.size >= in->size)
            return packed_cut_short(in, error);
        if (status == BZIP2_DAMAGED || size == MAX_PACKED_BLOCK)
            return refuse_block(in, error);
    }
}

/* A small file, a record or a block of map output would use little of a huge page. */
static bool is_small(const struct packed *in)
{
    return in->size <= SEARCH_STEP;
}

static int enter_block(struct decoder *decoder, struct error *error)
{
    struct decoding *state = decoder->state;
    uint64_t memory = is_small(&decoder->in)
                          ? state->block->size * (sizeof *state->block / BZIP2_MAX_SYMBOLS)
                          : BLOCK_MEMORY;
    if (decoder_ask(decoder, memory, BLOCK_MEMORY, error))
        return -1;
    state->place = IN_BLOCK;
    decoder->past_range = decoder->in.offset >= decoder->range_end;
    decoder->opened_to = decoder->in.offset + state->block->end_bit / 8;
    if (state->block->randomised)
        return 0;
    if (state->unsorted_at)
        bzip2_rewind(state->block);
    else
        bzip2_unsort(state->block);
    state->unsorted_at = bit_position(state, &decoder->in);
    return 0;
}

static void skip_bits(struct decoding *state, struct packed *in, size_t bits_from_byte)
{
    packed_skip(in, bits_from_byte / 8);
    state->bit = bits_from_byte % 8;
}

/* Reads the first block that can be, from a marker between an offset and `end_bit`: 1 if there is
 * one, 0 if not, or -1. */
static int read_first_block(struct decoding *state, struct packed *in, uint64_t offset,
                            uint64_t end_bit, struct error *error)
{
    packed_seek(in, offset);
    state->bit = 0;
    while (bit_position(state, in) < end_bit) {
        if (packed_want(in, SEARCH_STEP, error))
            return -1;
        faro_bytes bytes = bytes_of(in->bytes.data, MIN(in->bytes.size, SEARCH_STEP));
        size_t found = find_marker(&state->filter, bytes, state->bit);
        if (found == NO_MARKER && bytes.size < SEARCH_STEP)
            return 0;
        skip_bits(state, in, found == NO_MARKER ? 8 * bytes.size - MARKER_BITS : found);
        if (found == NO_MARKER || bit_position(state, in) >= end_bit)
            continue;
        if (!read_block(state, in, error))
            return 1;
        if (!error->permanent)
            return -1;
        skip_bits(state, in, state->bit + 1);
    }
    return 0;
}

/* Leaves the input at the marker after the block. */
static int leave_block(struct decoder *decoder, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    uint64_t end_bit = 8 * in->offset + state->block->end_bit;
    if (!decoder->past_range && end_bit / 8 >= decoder->range_end) {
        int found = read_first_block(state, in, decoder->range_end, end_bit, error);
        if (found < 0)
            return -1;
        if (found)
            return error_permanent(error,
                                   "%s cannot be read in splits: a bzip2 block holds the likeness "
                                   "of another at byte %" PRIu64
                                   "; raise --split-size past its size",
                                   in->path, in->offset);
    }
    packed_seek(in, end_bit / 8);
    state->bit = end_bit % 8;
    state->place = AT_MARKER;
    return 0;
}

/* Only Hadoop still writes these, for very repetitive data. libbz2 has their table of random
 * numbers, and gets the block as the start of a stream. */
static int decode_randomised(struct decoding *state, struct packed *in, struct buffer *to,
                             struct error *error)
{
    size_t size = divide_up(state->block->end_bit - state->bit, 8), before = to->size;
    if (packed_need(in, size + 1, error))
        return -1;
    char *alone = malloc(STREAM_HEADER_SIZE + size);
    bz_stream stream = {.next_in = alone, .avail_in = (unsigned)(STREAM_HEADER_SIZE + size)};
    int status = alone ? BZ2_bzDecompressInit(&stream, 0, 0) : BZ_MEM_ERROR;
    if (alone)
        copy_shifted(mempcpy(alone, "BZh9", STREAM_HEADER_SIZE), in->bytes.data, size, state->bit);
    while (status == BZ_OK && !stream.avail_out) {
        stream.next_out = buffer_extend(to, PIECE_SIZE);
        stream.avail_out = stream.next_out ? PIECE_SIZE : 0;
        status = stream.next_out ? BZ2_bzDecompress(&stream) : BZ_MEM_ERROR;
        buffer_truncate(to, to->size - stream.avail_out);
    }
    BZ2_bzDecompressEnd(&stream);
    free(alone);
    if (status == BZ_MEM_ERROR)
        return error_no_memory(error);
    return status == BZ_OK && to->size > before ? 0 : refuse_block(in, error);
}

static int decode_piece(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    if (state->block->randomised)
        return decode_randomised(state, &decoder->in, to, error) ? -1 : leave_block(decoder, error);
    size_t size = decoder->past_range ? HAND_OVER_PIECE : PIECE_SIZE, before = to->size;
    char *room = buffer_extend(to, size + BZIP2_EXPAND_EXTRA);
    if (!room)
        return error_no_memory(error);
    buffer_truncate(to, before + bzip2_expand(state->block, room, size));
    if (!bzip2_is_expanded(state->block))
        return 0;
    return bzip2_crc_is_right(state->block) ? leave_block(decoder, error)
                                            : refuse_block(&decoder->in, error);
}

static int read_stream_header(struct decoding *state, struct packed *in, struct error *error)
{
    if (packed_need(in, STREAM_HEADER_SIZE, error))
        return -1;
    if (!has_magic(in->bytes, "BZh", 3) || in->bytes.data[3] < '1' || in->bytes.data[3] > '9')
        return packed_damaged(in, error, "bzip2's header is not there");
    skip_bits(state, in, (size_t)8 * STREAM_HEADER_SIZE);
    state->place = AT_MARKER;
    state->saw_stream_header = true;
    state->stream_crc = 0;
    return 0;
}

static int read_marker(struct decoder *decoder, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    size_t size = divide_up(state->bit + MARKER_BITS + CRC_BITS, 8);
    if (packed_need(in, size, error))
        return -1;
    uint64_t marker = bits_at(in->bytes, state->bit, MARKER_BITS);
    uint32_t crc = (uint32_t)bits_at(in->bytes, state->bit + MARKER_BITS, CRC_BITS);
    if (marker == BLOCK_MARKER) {
        state->stream_crc = (state->stream_crc << 1 | state->stream_crc >> 31) ^ crc;
        return read_block(state, in, error) ? -1 : enter_block(decoder, error);
    }
    if (marker != END_MARKER)
        return packed_damaged(in, error, "no block starts there");
    if (state->saw_stream_header && crc != state->stream_crc)
        return packed_damaged(in, error, "the stream's checksum is wrong");
    skip_bits(state, in, 8 * size);
    state->place = AT_STREAM_HEADER;
    return 0;
}

static int start(struct decoder *decoder, struct error *error)
{
    struct decoding *state = decoder->state;
    if (!state->block) {
        if (!(state->block = pages_allocate(BLOCK_MEMORY)))
            return error_no_memory(error);
        marker_filter_fill(&state->filter);
        if (is_small(&decoder->in))
            madvise(state->block, BLOCK_MEMORY, MADV_NOHUGEPAGE);
    }
    state->place = AT_STREAM_HEADER;
    state->saw_stream_header = false;
    if (!decoder->has_same_input)
        state->unsorted_at = 0;
    if (!decoder->range_start)
        return 1;
    uint64_t end = MIN(decoder->range_end, decoder->in.size);
    int found = read_first_block(state, &decoder->in, decoder->range_start, 8 * end, error);
    return found > 0 && enter_block(decoder, error) ? -1 : found;
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    if (!decoder->started)
        return start(decoder, error);
    if (state->place == IN_BLOCK)
        return decode_piece(decoder, to, error) ? -1 : 1;
    if (state->place == AT_MARKER)
        return read_marker(decoder, error) ? -1 : 1;
    if (packed_at_end(&decoder->in))
        return 0;
    return read_stream_header(state, &decoder->in, error) ? -1 : 1;
}

static void free_encoder(void *state)
{
    BZ2_bzCompressEnd(state);
}

static void free_decoder(void *state)
{
    pages_free(((struct decoding *)state)->block, BLOCK_MEMORY);
}

const struct codec_method bzip2_method = {
    sizeof(bz_stream), sizeof(struct decoding), encode, decode, free_encoder, free_decoder};
