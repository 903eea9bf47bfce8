/* Snappy in Hadoop's framing. */
#include "codec/framing.h"

#include <config.h>

#ifdef HAVE_SNAPPY
#include <snappy-c.h>

static bool pack(void *state, faro_bytes plain, char *to, size_t *size)
{
    (void)state;
    return snappy_compress(plain.data, plain.size, to, size) == SNAPPY_OK;
}

static bool unpack(faro_bytes packed, char *to, size_t *size)
{
    return snappy_uncompress(packed.data, packed.size, to, size) == SNAPPY_OK;
}

static const struct block_compressor snappy = {pack, unpack};

static int encode(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error)
{
    (void)last;
    return framing_encode(&snappy, encoder, plain, to, error);
}

static int decode(struct decoder *decoder, struct buffer *to, struct error *error)
{
    return framing_decode(&snappy, decoder->state, decoder, to, error);
}

const struct codec_method snappy_method = {
    .decoder_size = sizeof(struct framing), .encode = encode, .decode = decode};
#endif
