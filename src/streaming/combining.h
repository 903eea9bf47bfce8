/* What a combiner may write. Its lines pass through the partitioner and the sort like a mapper's,
 * so they need only stay in the groups that it was given. */
#ifndef FARO_STREAMING_COMBINING_H
#define FARO_STREAMING_COMBINING_H

#include "streaming/stream.h"

/* One run of the combiner, on the stream's sorted `to_combine`. Its holder frees `groups`. */
struct combining {
    struct stream *stream;
    uint64_t *groups; /* sorted digests of the partitioner's fields, once a key has changed */
    bool needs_whole_keys;
};

/* As stream_make_sort_key, for a line that the combiner wrote. */
faro_bytes combining_make_sort_key(struct combining *run, faro_bytes text);
/* Whether a command's line has the whole of a key in `to_combine`. It then leaves the line's sort
 * key in the stream. */
bool combining_keeps_key(struct stream *stream, faro_bytes text);

#endif
