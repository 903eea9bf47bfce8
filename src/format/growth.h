/* How far a file that is still being written has whole records, for a follower. */
#ifndef FARO_FORMAT_GROWTH_H
#define FARO_FORMAT_GROWTH_H

#include "base/params.h"

/* While it is measured, the file is pinned at `size`. */
struct growing_file {
    const char *path;
    const struct params *params;
    uint64_t consumed, size;
    bool ends_open;   /* as the growth had it that ended at `consumed` */
    bool is_finished; /* so its last record needs no end */
};

/* What is malformed for good counts as whole, so that the job meets it and names its line. */
struct growth {
    /* A range from here to there, of a file that ends there, has just the new records. There are
     * none unless the end is past what is consumed. */
    uint64_t start, end;
    bool ends_open;        /* only the file's end has ended the last record */
    bool extends_consumed; /* the new bytes add to such a record */
    /* A hash of what the top of the file says of how to read the rest; 0 if that is not known. */
    uint64_t layout;
    /* Static: why the bytes past the end wait; or NULL if they hold no record. */
    const char *waits_since;
};

#endif
