/* The files that keep what cases gave. Each belongs to one executor, which appends a record as soon
 * as a case has ended: its entries, which are its stdout, its stderr and its files, and then its
 * outcome. A record counts once it is whole. docs/formats.md has the bytes. */
#ifndef FARO_SWEEP_RECORDS_H
#define FARO_SWEEP_RECORDS_H

#include "format/file_view.h"

#define NO_EXIT_STATUS (-1)

/* Its texts are borrowed. */
struct outcome {
    uint64_t key, run;
    uint32_t number; /* that the case had then */
    int exit_status;
    uint64_t tries, files;
    int64_t started, duration; /* of the last try; the first is since 1970 */
    const char *host;
    const char *failure; /* as in "exited with 3"; "" if it succeeded */
    const char *last_line, *last_errors;
};

void outcome_encode(const struct outcome *outcome, struct buffer *to);
bool outcome_decode(struct outcome *outcome, faro_bytes encoded);

enum entry_kind { ENTRY_STDOUT, ENTRY_STDERR, ENTRY_FILE, ENTRY_DIRECTORY, ENTRY_LINK };

struct entry {
    enum entry_kind kind;
    uint32_t mode;
    const char *name; /* within the case's directory */
    uint64_t size;    /* of its data; a link's is its target */
};

/* ---- Writing ---- */

/* Starts zeroed. Its holder closes it. After an error it takes no more. */
struct record_file {
    struct vfs_file *file;
    struct buffer pending;
    uint64_t entries_size;
    uint32_t crc; /* of the open entry */
};

int record_file_create(struct record_file *to, const char *path, struct error *error);
void record_file_close(struct record_file *to);

/* What it takes in a record. */
uint64_t entry_measure(const struct entry *entry);
/* A record is begun with the sum of those. Each entry is begun, given all its data, and ended. */
void record_begin(struct record_file *to, uint64_t entries_size, faro_bytes outcome);
void record_begin_entry(struct record_file *to, const struct entry *entry);
int record_add_data(struct record_file *to, faro_bytes data, struct error *error);
/* The data is the first `size` bytes of a file, whose name is for errors. */
int record_copy_data(struct record_file *to, int fd, uint64_t size, const char *name,
                     struct error *error);
void record_end_entry(struct record_file *to);
/* Afterwards any host can read it. */
int record_finish(struct record_file *to, faro_bytes outcome, bool syncs, struct error *error);

/* ---- Reading ---- */

/* Where a record's entries lie, and where the next record does. */
struct record_extent {
    uint64_t entries, entries_end, end;
};

/* Opens a file, and moves an offset of 0 to its first record. The caller closes it, also after an
 * error. */
int record_view_open(struct file_view *view, const char *path, uint64_t *offset,
                     struct error *error);

enum record_state { RECORD_WHOLE, RECORD_DAMAGED, RECORD_ABSENT };

/* Returns a record_state, or -1. Unless it is absent, this gives its extent; if it is whole, also
 * its encoded outcome, which is valid until the view is used again. */
int record_read(struct file_view *view, uint64_t offset, struct record_extent *extent,
                faro_bytes *outcome, struct error *error);

struct entry_visitor {
    /* 1 to get the entry's data, 0 to pass over it, or -1. */
    int (*begin)(struct entry_visitor *visitor, const struct entry *entry, struct error *error);
    /* The second follows all the data, if that was sound. */
    int (*take)(struct entry_visitor *visitor, faro_bytes data, struct error *error);
    int (*end)(struct entry_visitor *visitor, const struct entry *entry, struct error *error);
};

/* Returns RECORD_WHOLE, RECORD_DAMAGED or -1. Without a visitor it only checks all entries. */
int record_visit(struct file_view *view, struct record_extent extent, struct entry_visitor *visitor,
                 struct error *error);

#endif
