/* Input formats: from a job's INPUT arguments to splits, and from a split to a reader. */
#ifndef FARO_FORMAT_INPUT_H
#define FARO_FORMAT_INPUT_H

#include "base/params.h"
#include "format/batch.h"
#include "format/files/stamp.h"
#include "format/growth.h"
#include "format/sizing.h"

#define PARAM_RECURSIVE "mapreduce.input.fileinputformat.input.dir.recursive"
#define PARAM_SKIP_DIRECTORIES                                                                     \
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
#define PARAM_READS_NAMED_HIDDEN "faro.input.named.hidden" /* if it is named exactly */
#define PARAM_DEEP_PATTERNS "faro.input.deep.patterns"     /* as glob_expand_deep takes them */
#define PARAM_SPLIT_MAX "mapreduce.input.fileinputformat.split.maxsize"
#define PARAM_SPLIT_MIN "mapreduce.input.fileinputformat.split.minsize"
#define PARAM_MAPS "mapreduce.job.maps"
#define PARAM_COMBINE_INPUT "faro.input.combine" /* if false, each small file gets a map */
#define PARAM_SLOW_CODE "faro.input.slow.code"   /* so even a small input is worth several tasks */
#define PARAM_DELIMITER "textinputformat.record.delimiter"
#define PARAM_KEY_VALUE_SEPARATOR "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
#define PARAM_LINES_PER_MAP "mapreduce.input.lineinputformat.linespermap"
#define PARAM_RECORD_LINES "faro.input.record.lines"
#define PARAM_SAMPLE "faro.input.sample" /* how many records are read; 0 for all */
#define PARAM_RECORD_SIZE "fixedlengthinputformat.record.length"
#define PARAM_RECORD_LIMIT "faro.record.maxsize"
#define PARAM_TABLE_HEADER "table.header"
#define PARAM_TABLE_COLUMNS "table.columns" /* for Streaming */

/* The longest record, in or out, unless PARAM_RECORD_LIMIT says otherwise,
 * and the most it may say. */
#define DEFAULT_RECORD_LIMIT (256 * MIB)
#define MAX_RECORD_LIMIT GIB
#define MAX_SPLITS 10000000
#define ALL_RECORDS UINT64_MAX
#define SAMPLE_NOTE "this is a sample (--sample)" /* starts a plan's note */

/* Where --sample stops in a file: after so many records, or lines, of the range with this start. */
struct sample_end {
    uint64_t start, records; /* no records if it does not stop there */
};

struct input_file {
    char *path; /* absolute */
    uint64_t size;
    int64_t modified_ns;
    uint32_t argument;   /* the job's INPUT argument that named it */
    uint64_t block_size; /* in the store; otherwise 0 */
    struct file_stamp stamp;
    uint64_t start; /* of its first range; not 0 if a follower has consumed some of it */

    /* Known once it is split. */
    bool is_compressed;  /* as a whole or inside */
    bool has_fixed_cuts; /* a range of it may start only where a planned one does */
    enum { CUT_AS_WANTED, UNCUT_FOR_CODEC, UNCUT_FOR_FORMAT } cut;
    struct sample_end sample_end;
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
    uint64_t assumed_growth; /* what decoding is taken to add to that */
    enum sizing sizing;
    uint32_t revision;          /* as a format's, where that has changed only for some files */
    bool samples_each_argument; /* --sample counts anew for each INPUT, as for a join */
    uint64_t setup_bytes;       /* what the job reads anew for each split */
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
    const char *destination; /* what the job will replace, which must not be input; or NULL */
};

/* Both are fields. Types are as DuckDB prints them, and a table of text has none. Its holder frees
 * both. */
struct table_columns {
    struct buffer names, types;
};

int table_columns_add(struct table_columns *columns, const char *name, const char *type,
                      struct error *error);

/* Whether it has a say in the columns of an INPUT argument, or of FARO_ALL_INPUTS. */
static inline bool file_has_columns_of(const struct input_file *file, int input)
{
    return file->size && (input == FARO_ALL_INPUTS || file->argument == (uint32_t)input);
}

struct input_format {
    const char *name;
    const char *const *known_by; /* the extensions by which a table job knows it; or NULL */
    const char *marker; /* a file by which a directory is known to be one such input; or NULL */
    /* With a marker: the parameters that choose what it reads, up to a NULL. */
    const char *const *chosen_by;
    enum data_kind kind;
    /* Goes up when a release changes what it makes of the same file; see job_revision. */
    uint32_t revision;
    /* Fills a plan that is zeroed but for its sizing. The caller frees it, also after an error. */
    int (*plan)(const struct input_request *request, struct input_plan *plan, struct error *error);
    /* The same for the plan's files alone, if list_input_files would not find them; or NULL. */
    int (*list)(const struct input_request *request, struct input_plan *plan, struct error *error);
    /* The range and the parameters must outlive the reader, which the caller closes. */
    struct reader *(*open)(const struct input_range *range, const struct params *params,
                           struct error *error);
    /* For tables: appends the columns of one INPUT argument or of FARO_ALL_INPUTS. */
    int (*name_columns)(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error);

    /* For followers. With the first, a file that is not compressed is consumed as it grows. Any
     * other is consumed whole, and the second may refuse one that is not complete yet. */
    int (*measure)(const struct growing_file *file, struct growth *growth, struct error *error);
    int (*check_is_complete)(const char *path, struct vfs_file *file, const struct params *params,
                             struct error *error);
    bool has_zeros; /* in its records, so they are no sign of bytes that are yet to come */
    /* In place of those, if it leaves each file to another format. */
    const struct input_format *(*format_of)(const char *path);
};

/* Before main: the one format that a folder above this one defines. It has a marker. */
void input_format_add(const struct input_format *format);
/* The one whose marker lies in the directory; or NULL. */
const struct input_format *input_format_of_directory(const char *path);
/* Refuses that one's `chosen_by` for any other format, which would read all and say nothing. */
int input_format_check_choice(const struct input_format *format, const struct params *params,
                              struct error *error);
/* For an unknown name, a permanent error that lists the known ones. */
const struct input_format *input_format_find(const char *name, struct error *error);
/* The one for that kind of data if the user names none. */
const struct input_format *input_format_default(enum data_kind kind);
/* The one that a file's name asks for by its extension, under any codec's; or NULL. */
const struct input_format *input_format_of_file(const char *name);

void input_plan_free(struct input_plan *plan);
/* Fills a zeroed plan, which the caller frees, also after an error. */
int input_plan_copy(struct input_plan *plan, const struct input_plan *from, struct error *error);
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

/* Reads PARAM_SAMPLE, and gives ALL_RECORDS without one. */
int records_wanted(const struct params *params, uint64_t *wanted, struct error *error);
/* Reads and checks PARAM_RECORD_LIMIT. */
int record_limit(const struct params *params, uint64_t *limit, struct error *error);

#endif
