/* From a job's INPUT arguments to its files, by Hadoop's rules. */
#ifndef FARO_FORMAT_FILES_LISTING_H
#define FARO_FORMAT_FILES_LISTING_H

#include "format/input.h"
#include "vfs/vfs.h"

/* A format's own look at a file, which the listing has opened and will close. */
typedef int file_check(const char *path, struct vfs_file *file, const struct params *params,
                       struct error *error);

/* Fills the plan's files and total_bytes: arguments in their order, and what each one matches in
 * byte order. Each file is opened once, to see that it is readable. `check` may be NULL. The
 * index of an lzop file is not input, and a MapFile stands for its data.
 * What is passed over goes into the plan's notes. Every error is permanent. */
int list_input_files(const struct input_request *request, file_check *check,
                     struct input_plan *plan, struct error *error);

struct input_watcher {
    /* The path is absolute, and the rest is as from vfs_stat_afresh. */
    int (*see)(void *context, const char *path, uint32_t argument, const struct vfs_status *status,
               int64_t born_ns, struct error *error);
    void *context;
};

/* Shows the same files to a follower, and opens none. Input that is missing, or that a job has not
 * finished, is no error. */
int watch_input_files(const struct input_request *request, const struct input_watcher *watcher,
                      struct error *error);

/* As /dev/stdin does. Even where it leads to a regular file, it leads a task to another one. */
bool names_a_descriptor(const char *path);

#endif
