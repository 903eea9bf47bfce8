/* The reader of the text format, which has two ways to find records: line ends, and a delimiter.
 *
 * A range owns the records whose preceding delimiter starts inside it, or the last byte of whose
 * preceding line end lies inside it. The range at offset 0 also owns the first record. A record of
 * several lines goes with its first. */
#ifndef FARO_FORMAT_TEXT_READER_H
#define FARO_FORMAT_TEXT_READER_H

#include "format/text/bom.h"
#include "format/text/shape.h"
#include "format/window.h"

struct text_reader {
    struct reader base;
    struct window window;
    struct file_piece uncut; /* lines for the next batches of records */
    const struct input_range *range;
    faro_bytes delimiter; /* empty for lines */
    uint64_t limit;
    bool takes_any_bytes, finished;

    struct text_shape shape;
    bool is_shape_inferred;
    struct buffer completed;         /* FASTQ: a last record, with the line end that it lacked */
    bool owns_record, is_past_range; /* FASTA: of the window's first line */
};

/* The format's `open`, with a choice of how much is read at a time. */
struct text_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                     size_t read_size, struct error *error);
/* The same for formats that know the shape, whatever the file's name. */
struct reader *open_text_as(const struct input_range *range, struct text_shape shape,
                            const struct params *params, struct error *error);

/* A file_check, which refuses wide encodings and files of other formats. */
int check_is_text(const char *path, struct vfs_file *file, const struct params *params,
                  struct error *error);
/* The same for what a compressed file holds, given a window at its start. It is left to the maps,
 * because the planner would decode a block of every file, one after another. */
int check_decoded_text(struct window *window, const char *path, const struct params *params,
                       struct error *error);

/* Whether the user has said that input is plain text, whatever it looks like. */
bool takes_any_bytes(const struct params *params);
/* Refuses lines among which a gzip file starts, as after cat of logs and their rotated ones. */
int check_joined_text(const char *path, struct file_piece lines, struct error *error);

/* As "+++" can, but not "+-". */
bool can_overlap_itself(faro_bytes delimiter);

/* These move the window from a range's start, which is not 0, to its first record, or finish. */
int seek_first_line(struct text_reader *reader, struct error *error);
int seek_first_delimited(struct text_reader *reader, struct error *error);
/* For a reader at a file's start: whether its first lines can hardly be anything but FASTQ. */
bool starts_as_fastq(struct text_reader *reader);
/* The same for a file, if that may show its shape so. 1, 0 or -1. */
int file_starts_as_fastq(const char *path, const struct params *params, struct error *error);
bool may_show_shape(const char *path, const struct params *params);
/* From the range's first line. */
int seek_first_fastq_record(struct text_reader *reader, struct error *error);

/* For a reader that is at a record which it owns. They give some lines, or one record, and return
 * as a reader's `next` does. */
int read_lines(struct text_reader *reader, struct file_piece *piece, struct error *error);
int read_delimited(struct text_reader *reader, struct file_piece *piece, struct error *error);
/* These find out for themselves where the range's records end. */
int read_counted_lines(struct text_reader *reader, struct file_piece *piece, struct error *error);
int read_fastq_lines(struct text_reader *reader, struct file_piece *piece, struct error *error);
int read_fasta_lines(struct text_reader *reader, struct file_piece *piece, struct error *error);

enum line_role role_of_fasta_line(faro_bytes line);

/* The loaded bytes, short of a last CR that may turn out to be half of a CRLF. */
static inline faro_bytes settled_bytes(const struct window *window)
{
    faro_bytes bytes = window->bytes;
    if (bytes.size && bytes.data[bytes.size - 1] == '\r' && !window_at_file_end(window))
        bytes.size--;
    return bytes;
}

/* These return -1. The second quotes the title, since offsets in compressed files are rough. */
int refuse_long_record(const struct text_reader *reader, uint64_t offset, struct error *error);
int refuse_titled_record(const char *path, const char *format, uint64_t offset, faro_bytes title,
                         const char *fault, struct error *error);

#endif
