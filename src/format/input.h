/* Input formats: from a job's INPUT arguments to splits, and from a split to records. */
#ifndef FARO_FORMAT_INPUT_H
#define FARO_FORMAT_INPUT_H

#include "base/params.h"
#include "format/stamp.h"

#define PARAM_RECURSIVE "mapreduce.input.fileinputformat.input.dir.recursive"
#define PARAM_SKIP_DIRECTORIES                                                                     \
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
#define PARAM_SPLIT_MAX "mapreduce.input.fileinputformat.split.maxsize"
#define PARAM_SPLIT_MIN "mapreduce.input.fileinputformat.split.minsize"
#define PARAM_MAPS "mapreduce.job.maps"
#define PARAM_COMBINE_INPUT "faro.input.combine" /* small files share a map, unless this is false  \
                                                  */
#define PARAM_DELIMITER "textinputformat.record.delimiter"
#define PARAM_KEY_VALUE_SEPARATOR "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
#define PARAM_LINES_PER_MAP "mapreduce.input.lineinputformat.linespermap"
#define PARAM_RECORD_SIZE "fixedlengthinputformat.record.length"
#define PARAM_RECORD_LIMIT "faro.record.maxsize"

/* The longest record, in or out, unless PARAM_RECORD_LIMIT says otherwise,
 * and the most it may say. */
#define DEFAULT_RECORD_LIMIT (256 * MIB)
#define MAX_RECORD_LIMIT GIB
#define MAX_SPLITS 10000000

struct input_file {
    char *path; /* absolute */
    uint64_t size;
    int64_t modified_ns;
    uint32_t argument;   /* the job's INPUT argument that named it */
    uint64_t block_size; /* in the store; otherwise 0 */
    struct file_stamp stamp;
};

/* Some bytes of a file. The reader decides which records they own: any set of ranges that tiles a
 * file yields each of its records once. */
struct input_range {
    const char *path;
    uint64_t start, length;
};

/* One map's input: `count` ranges of the plan from `first` on. */
struct input_split {
    size_t first, count;
};

/* Splits are in input order, and depend only on the input and the parameters. */
struct input_plan {
    ARRAY(struct input_file) files;
    ARRAY(struct input_range) ranges; /* their paths point into `files` */
    ARRAY(struct input_split) splits;
    uint64_t total_bytes;
    ARRAY(struct input_file) referred; /* what the files take data from, as by HDF5's links */
    struct buffer notes;               /* for the job's summary; each ends in a NUL */
};

struct input_request {
    const char *const *arguments; /* files, directories, globs, and lists of them with commas */
    size_t argument_count;
    const char *output; /* the job's absolute output directory, which is never input */
    const struct params *params;
    uint32_t first_argument;             /* the number of arguments[0] among the job's */
    const struct planned_files *planned; /* of arguments that were listed before; or NULL */
};

/* Whole records as they lie in the file. The bytes are the reader's until its next batch. */
struct record_batch {
    uint64_t offset;
    faro_bytes data;
};

struct input_field {
    faro_bytes bytes;
    const struct writable *writable; /* what Hadoop would hold it in, which gives its type */
};

/* A record with a key of its own. The bytes are the reader's until its next pair. */
struct input_pair {
    uint64_t offset; /* about where it lies, for progress and messages */
    struct input_field key, value;
};

struct record_reader;

struct input_format {
    const char *name;
    /* Fills a zeroed plan, which the caller frees, also after an error. */
    int (*plan)(const struct input_request *request, struct input_plan *plan, struct error *error);

    /* The range and the parameters must outlive the reader. */
    struct record_reader *(*open)(const struct input_range *range, const struct params *params,
                                  struct error *error);
    /* 1 with a batch of at least one record, 0 at the end, or -1. */
    int (*next_batch)(struct record_reader *reader, struct record_batch *batch,
                      struct error *error);
    uint64_t (*count_records)(const struct record_reader *reader, const struct record_batch *batch);
    /* Cuts the first record off a batch, and returns false once the batch is empty. The key is the
     * record's offset, or its row number. */
    bool (*next_record)(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value);
    void (*close)(struct record_reader *reader);

    /* In place of next_batch, count_records and next_record. 1 with a pair, 0 at the end, or -1. */
    int (*next_pair)(struct record_reader *reader, struct input_pair *pair, struct error *error);
    /* For a compressed file, decoded bytes so far for each byte read; otherwise 1. May be NULL. */
    double (*expansion)(const struct record_reader *reader);

    /* For a job with .map_slab, in place of next_batch. The slab is the reader's until its next. */
    int (*next_slab)(struct record_reader *reader, const faro_slab **slab, struct error *error);
    /* Where offsets are row numbers but ranges count bytes: the bytes of a row. May be NULL. */
    uint64_t (*row_size)(const struct record_reader *reader);
};

/* For an unknown name, a permanent error that lists the known ones. */
const struct input_format *input_format_find(const char *name, struct error *error);

void input_plan_free(struct input_plan *plan);
/* Tells the user of something that does not stop the job, such as input that is passed over. */
void input_plan_note(struct input_plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
/* The file that a range is of, or a zeroed one. Ranges are asked about in order, and *place, which
 * starts at 0, keeps the place. */
const struct input_file *input_plan_file(const struct input_plan *plan,
                                         const struct input_range *range, size_t *place);

/* Calls `read`, to which the file seems to end where it did at planning. Afterwards, whether that
 * failed or not, it is an error if the planned bytes have changed. */
int read_as_planned(const char *path, const struct file_stamp *stamp, int (*read)(void *context),
                    void *context, struct error *error);

/* Reads and checks PARAM_RECORD_LIMIT. */
int record_limit(const struct params *params, uint64_t *limit, struct error *error);

#endif
