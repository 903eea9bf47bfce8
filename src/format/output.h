/* Output formats: records into one part file. */
#ifndef FARO_FORMAT_OUTPUT_H
#define FARO_FORMAT_OUTPUT_H

#include "base/params.h"
#include "codec/codec.h"
#include "format/schema.h"

#define PARAM_SEPARATOR "mapreduce.output.textoutputformat.separator"
#define PARAM_OUTPUT_NAMES "table.names" /* a table's header */
#define PARAM_OUTPUT_TYPES "table.types" /* of some of its columns */
/* Set by a front end whose rows have types: the JSON of a column_list. A record then has no key,
 * and its value is what the format's `typed_rows` says. */
#define PARAM_OUTPUT_COLUMNS "faro.output.columns"
/* Set by a front end that is done with its own memory when its files are closed, and lends it. */
#define PARAM_OUTPUT_BORROWS_MEMORY "faro.output.borrows.memory"
#define PARAM_PARQUET_INTERVALS "parquet.intervals" /* "text", or else "native" */
/* Set by the command for a format that adds_version: the user's OUTPUT, and --overwrite. */
#define PARAM_VERSIONED_OUTPUT "faro.output.versioned"
#define PARAM_REPLACES_VERSION "faro.output.replaces"
/* Of SequenceFiles. */
#define PARAM_KEY_CLASS "mapreduce.job.output.key.class"
#define PARAM_VALUE_CLASS "mapreduce.job.output.value.class"
#define PARAM_COMPRESS_TYPE "mapreduce.output.fileoutputformat.compress.type"
#define PARAM_BLOCK_SIZE "io.seqfile.compress.blocksize"
/* Set by planning. A sync mark must differ from job to job, since one job's file may be another's
 * value, but not from attempt to attempt. */
#define PARAM_SYNC_SEED "faro.output.sync.seed"

/* All borrowed. The parameters must outlive a writer. */
struct output_request {
    const char *path;
    faro_type key_type, value_type;
    const struct params *params;
    const char *scratch; /* a local directory, for a file that is not written from start to end */
    volatile uint64_t
        *activity;    /* rises during long work, so that it is not taken for a hang; or NULL */
    uint64_t records; /* for a format's .join: of all parts */
    /* For the .join of one that writes elsewhere to fill: how many of those were not taken there,
     * and notes for the summary, each ending in a NUL. */
    uint64_t *records_untaken;
    struct buffer *notes;
    /* Likewise: the job's name, its master's epoch, and --sync off. */
    const char *job;
    uint32_t epoch;
    bool skips_sync;
};

static inline void output_note_activity(const struct output_request *request)
{
    if (request->activity)
        ++*request->activity;
}

/* How a format takes rows under PARAM_OUTPUT_COLUMNS. */
enum typed_rows {
    TYPED_ROWS_AS_FIELDS,  /* each as text, after a header, as from any job that writes a table */
    TYPED_ROWS_AS_JSON,    /* each as an object */
    TYPED_ROWS_AS_BATCHES, /* many at once, as in duckdb/batch.h */
};

/* Among typed rows as fields. No UTF-8 has this byte. */
#define EMPTY_TEXT_FIELD "\xff"

/* All are fields. A type is as DuckDB prints it; one that is empty or absent is text. */
struct table_header {
    faro_bytes names, types;
    faro_bytes key; /* those of the names that tell the rows apart, if the job has said */
};

/* Of FARO_LONG or FARO_DOUBLE. */
static inline const char *number_column_type(faro_type type)
{
    return type == FARO_LONG ? "BIGINT" : "DOUBLE";
}

struct record_writer;

struct output_format {
    const char *name;
    enum data_kind kind;
    uint32_t revision;      /* as an input format's */
    bool is_unlisted;       /* among the choices, since only a command of its own can use it */
    bool compresses_inside; /* so that its files' names take no codec's extension */
    bool makes_directory;   /* in place of a file */
    bool needs_sorted_keys;
    bool writes_elsewhere; /* its .join takes the records out of Faro, and its files are only a
                              means */
    /* One that does so to OUTPUT, which is a directory of versions. The job works in a directory
     * within that, and a run without --resume takes the place of any earlier one there. */
    bool adds_version;
    const struct continuable_output *continuable; /* or NULL */
    enum typed_rows typed_rows;
    bool takes_empty_text; /* as EMPTY_TEXT_FIELD, so that an empty field is a NULL */
    /* Whether these parameters ask for what cannot be cut into parts. May be NULL. */
    bool (*needs_single_file)(const struct params *params);
    /* Refuses types and parameters that it cannot honour, before there is a path. May be NULL. */
    int (*check)(const struct output_request *request, struct error *error);
    /* The same for the header of a job that sets one, where it writes no file. May be NULL. */
    int (*check_header)(const struct params *params, struct table_header header,
                        struct error *error);
    /* What it holds for each file, beside its codec and small buffers. May be NULL. */
    uint64_t (*memory)(const struct params *params);
    uint64_t closing_memory; /* beside that, for one file at a time */
    /* Creates the file. NULL for a format that writes nothing. */
    struct record_writer *(*open)(const struct output_request *request, struct error *error);
    /* For tables: writes the names, if any, and takes text as fields from then on. May be NULL. */
    int (*write_header)(struct record_writer *writer, struct table_header header,
                        struct error *error);
    /* Whether the file starts with a line of names. May be NULL. */
    bool (*has_header)(const struct record_writer *writer);
    /* The caller has checked that key and value are of their types. */
    int (*write)(struct record_writer *writer, faro_bytes key, faro_bytes value,
                 struct error *error);
    /* Completes the file and gives its size. Frees the writer, also on an error. */
    int (*close)(struct record_writer *writer, uint64_t *size, struct error *error);
    /* In place of that, after a failure, where completing a file is much work. May be NULL. */
    void (*abandon)(struct record_writer *writer);

    const char *extension;       /* of its parts, before any codec's; or NULL */
    const char *const *known_by; /* the extensions of a single file that ask for it; or NULL */
    /* For a format with one more file, which is made once all parts are in the output. */
    const char *joined_name;
    /* With `may_merge`, the order of the parts means nothing, so records may go in key order. */
    int (*join)(const char *output, const struct output_request *request, bool may_merge,
                struct error *error);
};

/* Before main: a format that a folder above this one defines. */
void output_format_add(const struct output_format *format);
/* For an unknown name, a permanent error that lists the known ones. */
const struct output_format *output_format_find(const char *name, struct error *error);
/* The one for that kind of data if the user names none. */
const struct output_format *output_format_default(enum data_kind kind);

/* The one that a file's name asks for by its extension, under any codec's; or NULL. */
const struct output_format *output_format_of_file(const char *name);

static inline bool output_needs_single_file(const struct output_format *format,
                                            const struct params *params)
{
    return format->needs_single_file && format->needs_single_file(params);
}

/* The one that the parameters ask for, by what it can make only as a single file; or NULL. */
const struct output_format *output_format_needing_file(const struct params *params);

/* Takes and gives the status of the writing so far. The error is left alone if that is a failure.
 */
static inline int output_close(const struct output_format *format, struct record_writer *writer,
                               int status, uint64_t *size, struct error *error)
{
    if (!status)
        return format->close(writer, size, error);
    if (format->abandon)
        format->abandon(writer);
    else
        format->close(writer, size, &(struct error){0});
    return status;
}

/* Whether some format names a part so, or the file that joins them. */
bool is_part_name(const char *name, uint32_t *task);
bool is_joined_name(const char *name);

/* About the most that so many of its files take while they are written. */
static inline uint64_t output_memory(const struct output_format *format,
                                     const struct params *params, size_t files)
{
    const struct codec *codec;
    if (!format->open || codec_for_output(params, &codec, &(struct error){0}))
        return 0;
    uint64_t each = codec_file_memory(codec) + (format->memory ? format->memory(params) : 0);
    return files * each +
           (params_is_on(params, PARAM_OUTPUT_BORROWS_MEMORY) ? 0 : format->closing_memory);
}

#endif
