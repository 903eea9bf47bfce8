/* The files that INPUT arguments stood for when they were first listed. Whatever lists one again,
 * as a chain's next step or a new master does, gets those, and so the whole job reads the same
 * bytes. */
#ifndef FARO_FORMAT_FILES_PLANNED_H
#define FARO_FORMAT_FILES_PLANNED_H

#include "format/input.h"

struct planned_argument {
    ARRAY(struct input_file) files;
};

/* A zeroed one is empty. It owns copies of the paths, and its holder frees it. */
struct planned_files {
    ARRAY(struct planned_argument) arguments;
    bool are_all; /* so an argument without files has none, and is not listed */
};

/* NULL if the argument is yet to be listed, or if `planned` is NULL. */
const struct planned_argument *planned_files_of(const struct planned_files *planned,
                                                size_t argument);
/* Adds the files of those of the plan's arguments that it does not have yet. */
int planned_files_add_plan(struct planned_files *planned, const struct input_plan *plan,
                           struct error *error);
void planned_files_free(struct planned_files *planned);

/* The number of files, from plan->files.items[first] on, that come from the same argument. */
size_t count_files_of_argument(const struct input_plan *plan, size_t first);

/* Lists that travel or are logged have at most this many files, in whole arguments. */
#define MOST_FILES_LISTED 10000

/* Of the file, it takes the argument, the path, the stamp and the start. */
void planned_file_encode(const struct input_file *file, struct buffer *to);
void planned_files_encode(const struct input_plan *plan, struct buffer *to);
int planned_files_decode(struct planned_files *planned, faro_bytes encoded, struct error *error);

#endif
