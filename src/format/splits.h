/* Cutting a plan's input into one split for each map. */
#ifndef FARO_FORMAT_SPLITS_H
#define FARO_FORMAT_SPLITS_H

#include "format/input.h"

#define MAX_FILES_IN_SPLIT 1000

bool split_size_is_asked(const struct params *params);
int choose_split_size(const struct params *params, const struct input_plan *plan,
                      uint64_t *split_size, struct error *error);

/* Cuts `size` units into splits of one range each; the last may be 10% over. The path must outlive
 * the plan. */
int cut_into_splits(struct input_plan *plan, const char *path, uint64_t size, uint64_t split_size,
                    struct error *error);

/* Drops the ranges whose path has been set to NULL, and the splits that this leaves empty. */
void drop_pathless_ranges(struct input_plan *plan);

/* Puts neighbouring small files into one split. */
struct packer {
    uint64_t split_size, most_files;
    bool may_overflow;
    uint64_t bytes, files; /* in the latest split */
};

struct packer packer_for(const struct input_plan *plan, const struct params *params,
                         uint64_t split_size, bool combines_files);
/* Takes the next file. False if it starts a split. */
bool packer_add(struct packer *packer, uint64_t size);

enum cutting {
    CUT_ANYWHERE,
    CUT_BY_CODEC,   /* a compressed file only if its codec can split it */
    CUT_PLAIN_ONLY, /* no compressed file */
    CUT_NEVER       /* and an empty file always gets a range */
};

/* Fills the ranges and splits of a plan whose files are listed. Neighbouring small files share a
 * split, and empty files get no range, unless PARAM_COMBINE_INPUT gives each file a map. */
int split_files(struct input_plan *plan, const struct params *params, enum cutting cutting,
                struct error *error);

#endif
