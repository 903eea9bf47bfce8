/* What the name of a rotated file says of the file that it was. */
#ifndef FARO_FOLLOW_MATCHING_NAMES_H
#define FARO_FOLLOW_MATCHING_NAMES_H

#include "base/bytes.h"

#include <limits.h>

/* Without the extension of a codec. */
faro_bytes plain_name(const char *path);
/* Without a last number as in app.log.1; or empty if it has none. */
faro_bytes unnumbered_name(const char *path);

/* Whether it ends as programs name a file until it is written, such as in .tmp or .part. */
bool has_draft_name(const char *path);

/* Goes through the paths that a file may have had before it was rotated. It borrows the path. */
struct earlier_names {
    faro_bytes plain;
    size_t place;

    faro_bytes name;    /* the latest, which lies in `room` */
    bool had_insertion; /* as app-2024-05-01.log has, unlike app.log.1 */
    bool lay_above;     /* in the parent directory, as with logrotate's olddir */
    char room[PATH_MAX];
};

void earlier_names_begin(struct earlier_names *names, const char *path);
bool earlier_names_next(struct earlier_names *names);
/* Whether rotation would give the earlier file such a name, and in which way. */
bool is_rotated_name(const char *path, const char *earlier, bool *has_insertion);

#endif
