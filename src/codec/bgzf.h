/* BGZF, which bgzip writes, is gzip whose members are blocks of at most 64 KiB that give their own
 * size in their header. Section 4.1 of the SAM specification defines it. These functions find the
 * blocks, and deflate.c decodes them. */
#ifndef FARO_CODEC_BGZF_H
#define FARO_CODEC_BGZF_H

#include "codec/packed.h"

#define BGZF_NO_BLOCK UINT64_MAX

/* These two may move the input's bytes, but leave its offset. The first gives the size that the
 * header `ahead` of it claims for its block, or 0 if no block's header is there. */
int bgzf_block_size(struct packed *in, size_t ahead, size_t *size, struct error *error);
/* 1 if the input is at the empty block with which a whole file ends, 0 if not, or -1. */
int bgzf_is_at_end_marker(struct packed *in, struct error *error);

/* The first offset in [from, to) at which a range can start, or BGZF_NO_BLOCK. Whether it can
 * depends on that offset alone. The input is left anywhere. */
int bgzf_find_block(struct packed *in, uint64_t from, uint64_t to, uint64_t *found,
                    struct error *error);

#endif
