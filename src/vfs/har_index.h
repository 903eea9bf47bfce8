/* The two indexes of a Hadoop archive, as text. docs/formats.md has the format.
 *
 * _index has a line for each member, in the order of their paths' hashes. _masterindex cuts it into
 * buckets, so that finding a member takes the reading of one bucket, however large the archive. */
#ifndef FARO_VFS_HAR_INDEX_H
#define FARO_VFS_HAR_INDEX_H

#include "base/buffer.h"

#define HAR_SUFFIX ".har"
#define HAR_INDEX "_index"
#define HAR_MASTER_INDEX "_masterindex"

struct har_member {
    const char *path; /* from "/" */
    uint32_t hash;
    uint32_t mode;
    int64_t modified_ms;
    const char *owner, *group;
    const char *part; /* the file that holds its bytes, or NULL for a directory */
    uint64_t offset, size;
    const char *children; /* a directory's names, each followed by a NUL */
    size_t child_count;
    uint64_t line_start; /* in _index; set by parsing */
};

struct har_bucket {
    uint32_t first_hash, last_hash; /* both included, so neighbours may share one */
    uint64_t start, end;            /* in _index */
    struct buffer text;             /* those bytes, into which the members point once parsed */
    ARRAY(struct har_member) members;
};

struct har_buckets {
    ARRAY(struct har_bucket) list;
};

uint32_t har_hash(const char *path);

/* Both parsers change their text. Damage is a permanent error, to which the caller adds the file,
 * and the place: `*at` is the offset of the line in its file. The caller frees the buckets. */
int har_parse_master(struct buffer *text, uint64_t index_size, struct har_buckets *buckets,
                     uint64_t *at, struct error *error);
int har_parse_bucket(struct har_bucket *bucket, uint64_t *at, struct error *error);
/* Back to the state before its text was read. */
void har_bucket_clear(struct har_bucket *bucket);
void har_buckets_free(struct har_buckets *buckets);

/* Hashes and sorts the members, and appends the text of both indexes. */
void har_format(struct har_member *members, size_t count, struct buffer *index,
                struct buffer *master);

#endif
