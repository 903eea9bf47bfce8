/* What a case writes to one of its streams: the end of it in memory, and the rest in scratch. It
 * comes through a pipe, since a command that opens /dev/stderr would empty a file. */
#ifndef FARO_SWEEP_CAPTURE_H
#define FARO_SWEEP_CAPTURE_H

#include "sweep/records.h"

/* Starts zeroed but for `scratch`. Its holder frees it. */
struct capture {
    const char *scratch;
    struct buffer end;
    uint64_t spilled;
    int spill; /* while there is any */
};

/* Takes some of what the pipe holds. Returns how much, which is 0 at its end, or -1. */
ssize_t capture_read(struct capture *capture, int pipe, struct error *error);
void capture_clear(struct capture *capture);
void capture_free(struct capture *capture);

struct entry capture_entry(const struct capture *capture, enum entry_kind kind);
int capture_record(const struct capture *capture, enum entry_kind kind, struct record_file *to,
                   struct error *error);
/* Appends up to so many lines that are not blank, as printable UTF-8, with an LF between them. One
 * that had to be cut starts with "...". */
void capture_last_lines(const struct capture *capture, size_t count, struct buffer *to);

#endif
