/* The reader of the text format, which has two ways to find records: line ends, and a delimiter.
 *
 * A range owns the records whose preceding delimiter starts inside it, or the last byte of whose
 * preceding line end lies inside it. The range at offset 0 also owns the first record. */
#ifndef FARO_FORMAT_TEXT_READER_H
#define FARO_FORMAT_TEXT_READER_H

#include "format/window.h"

#define UTF8_BOM_SIZE 3

struct record_reader {
    struct window window;
    const struct input_range *range;
    faro_bytes delimiter; /* empty for lines */
    uint64_t limit;
    bool finished;
};

/* The format's `open`, with a choice of how much is read at a time. */
struct record_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                       size_t read_size, struct error *error);

/* A file_check, which refuses wide encodings and files of other formats. */
int check_is_text(const char *path, struct vfs_file *file, const struct params *params,
                  struct error *error);

/* As "+++" can, but not "+-". */
bool can_overlap_itself(faro_bytes delimiter);

/* These move the window from a range's start, which is not 0, to its first record, or finish. */
int seek_first_line(struct record_reader *reader, struct error *error);
int seek_first_delimited(struct record_reader *reader, struct error *error);

/* The format's `next_batch`, for a reader that is at a record which it owns. */
int read_lines(struct record_reader *reader, struct record_batch *batch, struct error *error);
int read_delimited(struct record_reader *reader, struct record_batch *batch, struct error *error);

/* Returns -1. */
int refuse_long_record(const struct record_reader *reader, uint64_t offset, struct error *error);

/* Whether the bytes are a file's first, and start with a UTF-8 byte order mark. */
static inline bool starts_with_bom(uint64_t offset, faro_bytes bytes)
{
    return offset == 0 && bytes.size >= UTF8_BOM_SIZE &&
           !memcmp(bytes.data, "\xef\xbb\xbf", UTF8_BOM_SIZE);
}

#endif
