/* bzip2, decoded a block at a time so that a file can be read in ranges.
 *
 * libbz2 gets each block as the start of a stream of its own, up to the next marker. If it then has
 * nothing to give, that marker was a chance pattern inside the block, and it gets more.
 *
 * A range starts at its first marker from which a block unpacks. The range before it knows the true
 * boundaries, and fails if that choice is wrong: it unpacks the next true block too, and tries
 * every false marker that it passes beyond its end. */
#include "base/pages.h"
#include "codec/bzip2_bits.h"
#include "codec/method.h"

#include <bzlib.h>
#include <inttypes.h>
#include <sys/mman.h>

#define MAX_LEVEL 9
#define BYTES_PER_LEVEL 100000
#define STREAM_HEADER_SIZE 4
#define CRC_BITS 32
/* 900,001 codes of 20 bits, and their tables. */
#define MAX_PACKED_BLOCK (3 * MIB)
#define SEARCH_STEP (64 * KIB)
/* libbz2's table and state. It jumps about in them, which is faster in huge pages. */
#define ARENA_SIZE (4 * MIB)
/* Past its range a reader wants only the rest of a line. */
#define HAND_OVER_PIECE (4 * KIB)

struct decoding {
    enum { AT_STREAM_HEADER, AT_MARKER, IN_BLOCK } place;
    unsigned bit;     /* of the marker, in the input's next byte; it stays there during a block */
    size_t block_end; /* in bits from that byte */
    bool passed_false_marker;
    bool saw_stream_header; /* and so every block that the stream's CRC covers */
    uint32_t stream_crc;
    bz_stream stream;
    struct buffer shifted;
    char *arena;
    size_t arena_used;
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

static void *allocate_in_arena(void *opaque, int count, int item_size)
{
    struct decoding *state = opaque;
    size_t size = roundup((size_t)count * (size_t)item_size, 64);
    if (size > ARENA_SIZE - state->arena_used)
        return NULL;
    state->arena_used += size;
    return state->arena + state->arena_used - size;
}

static void leave_in_arena(void *opaque, void *memory)
{
    (void)opaque, (void)memory;
}

static int restart_library(struct decoding *state, struct error *error)
{
    static char header[] = "BZh9";
    state->arena_used = 0;
    state->stream = (bz_stream){.next_in = header,
                                .avail_in = STREAM_HEADER_SIZE,
                                .bzalloc = allocate_in_arena,
                                .bzfree = leave_in_arena,
                                .opaque = state};
    if (BZ2_bzDecompressInit(&state->stream, 0, 0) != BZ_OK ||
        BZ2_bzDecompress(&state->stream) != BZ_OK)
        return error_no_memory(error);
    return 0;
}

/* Loads input until a marker at or after `from_bit` is in sight, or `most` bytes are. */
static int load_to_marker(struct decoding *state, struct packed *in, size_t from_bit, size_t most,
                          size_t *found, struct error *error)
{
    while ((*found = find_marker(&state->filter, in->bytes, from_bit)) == NO_MARKER &&
           in->bytes.size < most && !packed_all_loaded(in)) {
        from_bit = MAX(from_bit + MARKER_BITS, 8 * in->bytes.size) - MARKER_BITS;
        if (packed_want(in, in->bytes.size + SEARCH_STEP, error))
            return -1;
    }
    return 0;
}

/* Appends up to `size` bytes of the block, and says whether libbz2 is content. */
static bool pull(struct decoding *state, size_t size, struct buffer *to)
{
    state->stream.avail_out = (unsigned)size;
    if (!(state->stream.next_out = buffer_extend(to, size)))
        return false;
    int status = BZ2_bzDecompress(&state->stream);
    buffer_truncate(to, to->size - state->stream.avail_out);
    return status == BZ_OK;
}

static int refuse_block(const struct packed *in, const struct buffer *to, struct error *error)
{
    if (to->failed)
        return error_no_memory(error);
    return packed_damaged(in, error, "the block there does not decode, or fails its checksum");
}

/* Finds the end of the block at the input's marker, and appends the block's first byte. Most of the
 * work, but not the checksum, is then done. */
static int open_block(struct decoding *state, struct packed *in, struct buffer *to,
                      struct error *error)
{
    if (restart_library(state, error))
        return -1;
    state->passed_false_marker = false;
    size_t before = to->size, from_bit = state->bit + MARKER_BITS;
    for (size_t fed = 0;; state->passed_false_marker = true) {
        if (load_to_marker(state, in, from_bit, MAX_PACKED_BLOCK, &state->block_end, error))
            return -1;
        if (state->block_end == NO_MARKER && in->bytes.size < MAX_PACKED_BLOCK)
            return packed_cut_short(in, error);
        if (state->block_end > 8 * MAX_PACKED_BLOCK)
            return packed_damaged(in, error, "the block there has no end");
        size_t size = divide_up(state->block_end - state->bit, 8) - fed;
        buffer_truncate(&state->shifted, 0);
        if (!(state->stream.next_in = buffer_extend(&state->shifted, size)))
            return error_no_memory(error);
        state->stream.avail_in = (unsigned)size;
        copy_shifted(state->stream.next_in, in->bytes.data + fed, size, state->bit);
        if (!pull(state, 1, to))
            return refuse_block(in, to, error);
        if (to->size > before)
            return 0;
        fed += size;
        from_bit = state->block_end + 1;
    }
}

static void skip_bits(struct decoding *state, struct packed *in, size_t bits_from_byte)
{
    packed_skip(in, bits_from_byte / 8);
    state->bit = bits_from_byte % 8;
}

static uint64_t bit_position(const struct decoding *state, const struct packed *in)
{
    return 8 * in->offset + state->bit;
}

/* Opens the first block that unpacks from a marker between the input's bit and `end_bit`: 1 if
 * there is one, 0 if not, or -1. */
static int open_first_block(struct decoding *state, struct packed *in, uint64_t end_bit,
                            struct buffer *to, struct error *error)
{
    while (bit_position(state, in) < end_bit) {
        size_t found, before = to->size;
        if (load_to_marker(state, in, state->bit, SEARCH_STEP, &found, error))
            return -1;
        if (found == NO_MARKER && packed_all_loaded(in))
            return 0;
        skip_bits(state, in, found == NO_MARKER ? 8 * in->bytes.size - MARKER_BITS : found);
        if (found == NO_MARKER || bit_position(state, in) >= end_bit)
            continue;
        if (bits_at(in->bytes, state->bit, MARKER_BITS) == BLOCK_MARKER) {
            if (!open_block(state, in, to, error))
                return 1;
            if (!error->permanent || to->size > before)
                return -1;
        }
        skip_bits(state, in, state->bit + 1);
    }
    return 0;
}

/* Leaves the input at the marker after the block. */
static int close_block(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    uint64_t end_bit = 8 * in->offset + state->block_end;
    if (state->passed_false_marker && !decoder->past_range && end_bit / 8 >= decoder->range_end) {
        packed_seek(in, decoder->range_end);
        state->bit = 0;
        int found = open_first_block(state, in, end_bit, to, error);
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

static int read_marker(struct decoder *decoder, struct buffer *to, struct error *error)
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
        state->place = IN_BLOCK;
        decoder->past_range = in->offset >= decoder->range_end;
        return open_block(state, in, to, error);
    }
    if (marker != END_MARKER)
        return packed_damaged(in, error, "no block starts there");
    if (state->saw_stream_header && crc != state->stream_crc)
        return packed_damaged(in, error, "the stream's checksum is wrong");
    skip_bits(state, in, 8 * size);
    state->place = AT_STREAM_HEADER;
    return 0;
}

static int start(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    if (!state->arena) {
        if (!(state->arena = pages_allocate(ARENA_SIZE)))
            return error_no_memory(error);
        marker_filter_fill(&state->filter);
        /* A record or a block of map output would use little of a huge page. */
        if (!decoder->in.file)
            madvise(state->arena, ARENA_SIZE, MADV_NOHUGEPAGE);
    }
    state->place = decoder->range_start ? IN_BLOCK : AT_STREAM_HEADER;
    if (!decoder->range_start)
        return 1;
    state->saw_stream_header = false;
    state->bit = 0;
    packed_seek(&decoder->in, decoder->range_start);
    uint64_t end = MIN(decoder->range_end, decoder->in.size);
    return open_first_block(state, &decoder->in, 8 * end, to, error);
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    if (!decoder->started)
        return start(decoder, to, error);
    if (state->place == AT_STREAM_HEADER) {
        if (packed_at_end(in))
            return 0;
        return read_stream_header(state, in, error) ? -1 : 1;
    }
    if (state->place == AT_MARKER)
        return read_marker(decoder, to, error) ? -1 : 1;
    decoder->opened_to = in->offset + state->block_end / 8;
    if (!pull(state, decoder->past_range ? HAND_OVER_PIECE : PIECE_SIZE, to))
        return refuse_block(in, to, error);
    return state->stream.avail_out && close_block(decoder, to, error) ? -1 : 1;
}

static void free_encoder(void *state)
{
    BZ2_bzCompressEnd(state);
}

static void free_decoder(void *state)
{
    struct decoding *decoding = state;
    pages_free(decoding->arena, ARENA_SIZE);
    buffer_free(&decoding->shifted);
}

const struct codec_method bzip2_method = {
    sizeof(bz_stream), sizeof(struct decoding), encode, decode, free_encoder, free_decoder};
