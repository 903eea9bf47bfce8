/* Finished maps' output, kept for --resume. Each executor appends entries to one file of its own.
 * docs/formats.md gives the layout. */
#ifndef FARO_COMMIT_CHECKPOINT_H
#define FARO_COMMIT_CHECKPOINT_H

#include "history/job_state.h"
#include "sort/runs/run_writer.h"

struct checkpoint_entry {
    const char *directory;
    struct checkpoint_place place;
    uint64_t layout;
    uint32_t map;
    uint64_t digest;
    uint32_t splits; /* from `map` on. 0 counts as 1 when saving, and as any when restoring */
};

/* Appends the job's own directory under --checkpoint DIR to a path. */
void checkpoint_directory(struct buffer *path, const char *parent, const char *output);

/* Saves all that the writer has written, and sets the place's offset. Errors go to the writer. */
int checkpoint_save(struct checkpoint_entry *entry, const struct run_writer *writer, bool syncs);
/* Sets the digest and the splits. Fails if the entry is damaged, or of another span or layout. */
int checkpoint_restore(struct checkpoint_entry *entry, struct run_writer *writer);

/* It is the owner's alone, since it may lie where others can read and the output does not. */
int checkpoint_directory_make(const char *path, struct error *error);

#endif
