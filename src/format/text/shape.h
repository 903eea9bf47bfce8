/* How the lines of a text file make up records. Splits fall only between records, though a map is
 * still given lines. */
#ifndef FARO_FORMAT_TEXT_SHAPE_H
#define FARO_FORMAT_TEXT_SHAPE_H

#include "format/input.h"

#define FASTQ_LINES 4
#define FASTQ_MARK '@'
#define FASTA_MARK '>'
#define FASTA_COMMENT_MARK ';'

struct text_shape {
    enum {
        SHAPE_SINGLE,  /* a line, or all up to the user's delimiter */
        SHAPE_COUNTED, /* so many lines. Only a count from the file's start finds where they begin
                        */
        SHAPE_FASTQ,
        SHAPE_FASTA
    } kind;
    uint64_t lines; /* in a record, if all have the same number; otherwise 0 */
};

#define SINGLE_SHAPE ((struct text_shape){SHAPE_SINGLE, 1})
#define FASTQ_SHAPE ((struct text_shape){SHAPE_FASTQ, FASTQ_LINES})
#define FASTA_SHAPE ((struct text_shape){SHAPE_FASTA, 0})

/* Whether a line has only what the sequence of a FASTQ record may have. */
bool could_be_bases(faro_bytes line);

/* What the parameters declare, or else what the file's name says. */
int text_shape_of(const char *path, const struct params *params, struct text_shape *shape,
                  struct error *error);

/* Plans text. Without a shape, each file has its own. */
int plan_text(const struct input_request *request, const struct text_shape *shape,
              struct input_plan *plan, struct error *error);
/* Moves the cuts in a plan's files, none of which is both cut and compressed, to the starts of
 * their records of so many lines. That reads the files. */
int align_splits_to_lines(struct input_plan *plan, uint64_t lines, const struct params *params,
                          struct error *error);

/* These are formats' .measure. For the first, each file has its own shape. */
int measure_text(const struct growing_file *file, struct growth *growth, struct error *error);
int measure_single_records(const struct growing_file *file, struct growth *growth,
                           struct error *error);
int measure_fastq(const struct growing_file *file, struct growth *growth, struct error *error);
int measure_fasta(const struct growing_file *file, struct growth *growth, struct error *error);

#endif
