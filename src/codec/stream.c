/* The part of encoders and decoders that all codecs share. */
#include "base/units.h"
#include "codec/method.h"

#include <inttypes.h>

static void *allocate_with_state(const struct codec *codec, size_t size, size_t state_size,
                                 void **state, struct error *error)
{
    if (codec_check_built(codec, error))
        return NULL;
    void *coder = calloc(1, size);
    *state = calloc(1, state_size + 1);
    if (coder && *state)
        return coder;
    free(coder);
    free(*state);
    error_no_memory(error);
    return NULL;
}

struct encoder *encoder_open(const struct codec *codec, struct error *error)
{
    void *state;
    struct encoder *encoder = allocate_with_state(
        codec, sizeof *encoder, codec->method ? codec->method->encoder_size : 0, &state, error);
    if (encoder)
        *encoder = (struct encoder){.codec = codec, .state = state};
    return encoder;
}

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    if (!encoder->started) {
        encoder->plain_size = encoder->packed_size = 0;
        buffer_truncate(&encoder->block_index, 0);
    }
    do {
        faro_bytes piece = bytes_of(plain.data, MIN(plain.size, MAX_BLOCK_SIZE));
        bool ends = last && piece.size == plain.size;
        size_t before = to->size;
        if (encoder->codec->method->encode(encoder, piece, ends, to, error))
            return -1;
        if (to->failed || encoder->block_index.failed)
            return error_no_memory(error);
        encoder->plain_size += piece.size;
        encoder->packed_size += to->size - before;
        encoder->started = !ends;
        plain = piece.size < plain.size ? bytes_after(plain, piece.size) : FARO_EMPTY;
    } while (plain.size);
    return 0;
}

int encoder_write(struct encoder *encoder, faro_bytes plain, struct buffer *to, struct error *error)
{
    return plain.size ? encode(encoder, plain, false, to, error) : 0;
}

int encoder_finish(struct encoder *encoder, faro_bytes plain, struct buffer *to,
                   struct error *error)
{
    return encode(encoder, plain, true, to, error);
}

faro_bytes encoder_block_index(const struct encoder *encoder)
{
    return buffer_bytes(&encoder->block_index);
}

void encoder_close(struct encoder *encoder)
{
    if (!encoder)
        return;
    if (encoder->codec->method->free_encoder)
        encoder->codec->method->free_encoder(encoder->state);
    buffer_free(&encoder->block_index);
    free(encoder->state);
    free(encoder);
}

struct decoder *decoder_open(const struct codec *codec, struct error *error)
{
    void *state;
    struct decoder *decoder = allocate_with_state(
        codec, sizeof *decoder, codec->method ? codec->method->decoder_size : 0, &state, error);
    if (decoder)
        *decoder = (struct decoder){.codec = codec, .state = state, .ended = true};
    return decoder;
}

static void start(struct decoder *decoder, struct packed in)
{
    in.codec_name = decoder->codec->name;
    in.memory = decoder->in.memory;
    *decoder = (struct decoder){.codec = decoder->codec,
                                .state = decoder->state,
                                .in = in,
                                .ended = packed_at_end(&in),
                                .range_end = UINT64_MAX,
                                .asks_for_memory = in.path != NULL};
}

void decoder_start(struct decoder *decoder, const char *path, struct vfs_file *file)
{
    start(decoder,
          (struct packed){.bytes = FARO_EMPTY, .size = vfs_size(file), .path = path, .file = file});
}

void decoder_start_on_stretch(struct decoder *decoder, struct vfs_file *file, uint64_t offset,
                              uint64_t size)
{
    start(decoder, (struct packed){
                       .bytes = FARO_EMPTY, .offset = offset, .size = offset + size, .file = file});
}

void decoder_start_on_bytes(struct decoder *decoder, faro_bytes packed)
{
    start(decoder, (struct packed){.bytes = packed, .size = packed.size});
}

void decoder_rewind(struct decoder *decoder)
{
    bool has_same_input = decoder->has_same_input;
    decoder_start(decoder, decoder->in.path, decoder->in.file);
    decoder->has_same_input = has_same_input;
}

void decoder_set_range(struct decoder *decoder, uint64_t start, uint64_t end)
{
    decoder->range_start = start;
    decoder->range_end = end < decoder->in.size ? end : UINT64_MAX;
}

int decoder_next(struct decoder *decoder, struct buffer *to, struct error *error)
{
    for (size_t before = to->size; to->size == before;) {
        if (decoder->ended)
            return 0;
        int status = decoder->codec->method->decode(decoder, to, error);
        decoder->started = decoder->has_same_input = true;
        decoder->ended = status <= 0;
        if (status < 0) {
            buffer_truncate(to, before);
            return -1;
        }
    }
    return 1;
}

int decode_whole(struct decoder *decoder, faro_bytes packed, uint64_t limit, struct buffer *to,
                 struct error *error)
{
    decoder_start_on_bytes(decoder, packed);
    size_t before = to->size;
    int status;
    while ((status = decoder_next(decoder, to, error)) > 0)
        if (to->size - before > limit)
            return error_permanent(error, "the %s data unpacks to more than the limit of %s",
                                   decoder->codec->name, format_size(limit).text);
    return status;
}

int decoder_ask(struct decoder *decoder, uint64_t now, uint64_t at_most, struct error *error)
{
    decoder->memory = MAX(decoder->memory, now);
    return decoder->asks_for_memory &&
                   allowance_ask((struct codec_need){FOR_DECODING, now, at_most}, error)
               ? error_prefix(error, "%s, in %s at byte %" PRIu64, decoder->in.path,
                              decoder->codec->name, decoder->in.offset)
               : 0;
}

uint64_t decoder_memory(const struct decoder *decoder)
{
    return decoder->memory;
}

uint64_t decoder_position(const struct decoder *decoder)
{
    return MAX(decoder->in.offset, decoder->opened_to);
}

bool decoder_past_range(const struct decoder *decoder)
{
    return decoder->past_range;
}

void decoder_close(struct decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->codec->method->free_decoder)
        decoder->codec->method->free_decoder(decoder->state);
    buffer_free(&decoder->in.memory);
    free(decoder->state);
    free(decoder);
}
