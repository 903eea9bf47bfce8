/* Names that start with '_' or '.' are no input, as in Hadoop, where they mark what is unfinished
 * or only describes the data. */
#ifndef FARO_FORMAT_FILES_HIDDEN_H
#define FARO_FORMAT_FILES_HIDDEN_H

#include "vfs/vfs.h"

#define HIDDEN_RULE "names that start with '_' or '.' are skipped, as in Hadoop"

bool has_hidden_name(const char *path);
/* Whether it is what a job leaves beside its parts, such as _SUCCESS, or a script's directory for
 * its jobs. That is never meant as input. */
bool is_job_marker(const char *path);
/* Whether only a wildcard of the pattern leads the match into a job's own directory. */
bool strays_into_job_log(const char *pattern, const char *match);
/* By a directory's names: whether a job has begun to write it, and has not succeeded. */
bool is_unfinished_output(const struct vfs_names *names);
/* Whether it is a directory that a job made for a named output, whose records are input like any
 * others whatever their key. */
bool is_named_output(const char *path);

#endif
