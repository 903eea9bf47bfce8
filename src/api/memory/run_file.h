/* Sorted runs of records in a nameless scratch file, and merging them into one. Unlike the
 * shuffle's runs, these belong to the executor and not to an attempt. */
#ifndef FARO_API_MEMORY_RUN_FILE_H
#define FARO_API_MEMORY_RUN_FILE_H

#include "sort/runs/record.h"

/* Starts zeroed but for the directory, which is borrowed. Its holder frees it. */
struct run_file {
    const char *directory;
    bool is_open;
    int fd;
    uint64_t size;
    size_t longest_record;
    struct buffer unwritten;
    ARRAY(uint64_t) run_ends;
};

int run_file_put(struct run_file *file, struct record record, struct error *error);
int run_file_end_run(struct run_file *file, struct error *error);
/* Leaves one run. Equal keys keep the order of their runs. It counts its steps in *activity. */
int run_file_merge(struct run_file *file, size_t memory, volatile uint64_t *activity,
                   struct error *error);
/* Leaves it as it started. */
void run_file_free(struct run_file *file);

/* Starts zeroed. Its holder frees `window`. */
struct run_cursor {
    const struct run_file *file;
    uint64_t position, end; /* of the next record, and of the last one's end */
    size_t read_size;
    struct buffer window;
    faro_bytes unread; /* in the window, from the position on */
    struct record record;
};

/* The first read is small, since a look-up needs no more. */
void run_cursor_start(struct run_cursor *cursor, const struct run_file *file, uint64_t start,
                      uint64_t end);
/* Returns 1 with the record, which is valid until the next call, 0 at the end, or -1. */
int run_cursor_next(struct run_cursor *cursor, struct error *error);

#endif
