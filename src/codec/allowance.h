/* What decoding takes depends on the file, so whoever decodes or encodes one asks before it touches
 * much memory. An executor then makes room in its slot, or refuses. Elsewhere all is allowed. */
#ifndef FARO_CODEC_ALLOWANCE_H
#define FARO_CODEC_ALLOWANCE_H

#include "base/error.h"

#include <stdint.h>

enum codec_use { FOR_DECODING, FOR_ENCODING, CODEC_USES };

/* In all, for the one file that is being read, or for the files that are being written. */
struct codec_need {
    enum codec_use use;
    uint64_t now;
    uint64_t at_most; /* as far as is known; a refusal goes by this */
};

struct allowance {
    int (*ask)(struct allowance *allowance, struct codec_need need, struct error *error);
    const char *scratch; /* a local directory of the slot, or NULL */
};

/* It is borrowed, for this thread, until another is set. NULL allows all again. */
void allowance_set(struct allowance *allowance);
/* A refusal is a permanent error, to which the caller adds the file. Nothing is given back: what
 * was allowed stays so for the attempt. */
int allowance_ask(struct codec_need need, struct error *error);
/* For a decoder that needs a file of its own; or NULL. */
const char *allowance_scratch(void);

#endif
