/* An attempt's output, written in the staging directory for the master to publish: its part, and
 * any named outputs and side files. Errors go to the task. */
#ifndef FARO_API_OUTPUT_PART_WRITER_H
#define FARO_API_OUTPUT_PART_WRITER_H

#include "api/context.h"
#include "api/output/spool.h"
#include "commit/commit.h"
#include "format/piece.h"

struct named_output;

/* One file in the job's format. */
struct output_file {
    struct record_writer *writer; /* NULL unless it is open */
    struct buffer name, path;     /* in the output, and in the staging directory */
};

struct part_writer {
    struct record_sink sink;
    const struct output_format *format;
    faro_task *task;
    faro_type key_type, value_type; /* that the format gets */
    bool has_block_index, by_key;

    bool has_header; /* since faro_header */
    struct buffer header, header_types;
    bool wrote_header; /* that or the user's, in the files that are closed */

    /* For a single file, whose pieces are merged by the places of their records. */
    enum { PLACED_NOWHERE, PLACED_AS_TOLD, PLACED_AT_OWN_KEY } placing;
    struct place place;
    struct buffer place_key;

    struct {
        struct record_sink sink; /* in place of the part's own */
        bool has_open_key, is_digested_by_job;
        uint32_t digest;
    } continuing; /* as api/output/continuing.h tells */

    struct output_file main;
    struct output_file *written; /* where faro_write goes */
    struct staged_set set;
    uint64_t size;

    const faro_bytes *next_name; /* during faro_emit_to */
    void *names;                 /* a search tree of the named outputs */
    ARRAY(struct named_output *) named;
    struct spool spool;
};

/* Makes the task emit into it. The caller closes it, also after an error. */
int part_writer_open(struct part_writer *part, faro_task *task, const struct task_spec *spec);
/* `status` is the attempt's so far, and comes back unless closing fails. */
int part_writer_close(struct part_writer *part, int status, struct task_result *result);

/* For the records that follow. The key is copied. */
void part_writer_place(struct part_writer *part, struct place place);

/* Publishes a copy of a file along with the part. */
int part_writer_add_copy(struct part_writer *part, const char *name, const char *path);

/* For named_outputs.c. `directory` is empty for the part itself. */
int output_file_open(struct part_writer *part, struct output_file *file, faro_bytes directory);
int output_file_put(struct part_writer *part, struct output_file *file, faro_bytes key,
                    faro_bytes value);
/* Takes and gives the attempt's status, as part_writer_close does. It need not be open. */
int output_file_close(struct part_writer *part, struct output_file *file, int status);

/* In named_outputs.c. */
int named_outputs_put(struct part_writer *part, faro_bytes name, faro_bytes key, faro_bytes value);
int named_outputs_close(struct part_writer *part, int status);

#endif
