/* All that plain MapReduce needs. A job includes <faro.h>, which includes this.
 *
 * Bytes passed to a callback are borrowed until it returns; bytes passed to Faro are copied.
 * Callbacks return 0, or nonzero to fail the attempt. A task is used from one thread at a time. */
#ifndef FARO_CORE_H
#define FARO_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FARO_ABI_VERSION 1
#define FARO_API __attribute__((visibility("default")))

typedef struct faro_task faro_task;
typedef struct faro_values faro_values;
typedef struct faro_slab faro_slab;

/* A key or a value. It does not end in a NUL: print it with "%.*s". */
typedef struct faro_bytes {
    const char *data;
    size_t size;
} faro_bytes;

/* How keys or values are ordered, hashed and printed. */
typedef enum faro_type {
    FARO_DEFAULT, /* text for a map's output; for a job's output, the type of the map's */
    FARO_TEXT,    /* any bytes, in unsigned order, printed as they are */
    FARO_LONG,    /* made by faro_long */
    FARO_DOUBLE,  /* made by faro_double */
    FARO_NONE     /* empty, and left out of text output along with the tab */
} faro_type;

/* ---- Making and reading keys and values ---- */

#define FARO_EMPTY ((faro_bytes){"", 0})
#define FARO_NUMBER_SIZE 9

/* Numbers are encoded so that byte order is numeric order. The result lives as long as the
 * enclosing block. */
#define faro_long(number) faro_encode_long((char[FARO_NUMBER_SIZE]){0}, (number))
#define faro_double(number) faro_encode_double((char[FARO_NUMBER_SIZE]){0}, (number))
FARO_API faro_bytes faro_encode_long(char room[FARO_NUMBER_SIZE], int64_t number);
FARO_API faro_bytes faro_encode_double(char room[FARO_NUMBER_SIZE], double number);
FARO_API faro_bytes faro_text(const char *string);

/* These decode what faro_long and faro_double made; they do not parse digits. Other bytes fail the
 * attempt. */
FARO_API int64_t faro_as_long(faro_bytes encoded);
FARO_API double faro_as_double(faro_bytes encoded);

/* Negative, zero or positive, as a is before, equal to or after b in unsigned byte order. */
FARO_API int faro_compare(faro_bytes a, faro_bytes b);

/* These cut the next word or line off the front of *text, and return false when there is none.
 * Words are split at space, tab, CR, LF and form feed; lines end at LF, CR or CRLF. */
FARO_API bool faro_next_word(faro_bytes *text, faro_bytes *word);
FARO_API bool faro_next_line(faro_bytes *text, faro_bytes *line);
/* Cuts up to `room` words at once, which is faster. Returns how many: 0 only if there is none. */
FARO_API size_t faro_next_words(faro_bytes *text, faro_bytes *words, size_t room);

/* ---- Output ---- */

/* These return nonzero once the attempt has failed. Faro remembers, so checking is optional. */
FARO_API int faro_emit(faro_task *task, faro_bytes key, faro_bytes value);
FARO_API int faro_emit_long(faro_task *task, faro_bytes key, int64_t value);
FARO_API int faro_emit_double(faro_task *task, faro_bytes key, double value);
/* faro_emit_long for each of the keys. */
FARO_API int faro_emit_each(faro_task *task, const faro_bytes *keys, size_t count, int64_t value);
/* Into OUTPUT/name/part-r-00000 in place of the part. For reduce, or a map-only job's map. */
FARO_API int faro_emit_to(faro_task *task, faro_bytes name, faro_bytes key, faro_bytes value);

/* ---- A key's values ---- */

/* They are streamed in input order. Each is valid until the next is asked for. */
FARO_API bool faro_next_value(faro_values *values, faro_bytes *value);
FARO_API bool faro_next_long(faro_values *values, int64_t *value);
FARO_API bool faro_next_double(faro_values *values, double *value);
/* The key of the value last returned; under .group or .unsorted it can differ from the first. */
FARO_API faro_bytes faro_value_key(const faro_values *values);

/* Ready-made combiners and reducers for FARO_LONG and FARO_DOUBLE values. A sum is exact: one of
 * doubles is rounded once, and one of longs that does not fit fails the job. */
FARO_API int faro_sum(faro_task *task, faro_bytes key, faro_values *values);
FARO_API int faro_min(faro_task *task, faro_bytes key, faro_values *values);
FARO_API int faro_max(faro_task *task, faro_bytes key, faro_values *values);

/* ---- The running task ---- */

/* The value of -D name=value, or else its default in .parameters, or else NULL or 0. */
FARO_API const char *faro_get(faro_task *task, const char *name);
FARO_API int64_t faro_get_long(faro_task *task, const char *name);
FARO_API double faro_get_double(faro_task *task, const char *name);
/* For a name that the job does not declare. A malformed number fails the job. */
FARO_API const char *faro_param(faro_task *task, const char *name, const char *fallback);
FARO_API int64_t faro_param_long(faro_task *task, const char *name, int64_t fallback);
FARO_API double faro_param_double(faro_task *task, const char *name, double fallback);

/* Adds to a counter. Only one attempt of each task counts. */
FARO_API void faro_count(faro_task *task, const char *group, const char *name, int64_t amount);
/* The group for counting input that a job leaves out. A chain's summary always shows it, and jobs
 * that read the same input again do not add to it. */
#define FARO_PASSED_OVER "Passed over"

/* The .state_size bytes of this split or reducer, zero at its start. */
FARO_API void *faro_state(faro_task *task);

/* Tells --task-timeout that a long computation is alive. Reading and emitting do so too. */
FARO_API void faro_progress(faro_task *task);

/* Both fail the attempt with a printf-style cause, and return nonzero. After faro_fail the task is
 * tried again; faro_reject is for bad input or parameters, where that cannot help. */
FARO_API int faro_fail(faro_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
FARO_API int faro_reject(faro_task *task, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- Defining a job ---- */

#define FARO_MAP_ONLY (-1)

/* What -D can set. Values of the types "INTEGER" and "NUMBER" are checked, and so are choices such
 * as "left|right". Any other word, such as "COLUMNS", stands for text. */
typedef struct faro_parameter {
    const char *name, *type, *default_value /* or NULL */, *help;
} faro_parameter;

#define FARO_PARAMETERS(...) ((const faro_parameter[]){__VA_ARGS__, {0}})
#define FARO_NO_PARAMETERS FARO_PARAMETERS({0})

/* Every field is optional. Fields are only ever added at the end. */
typedef struct faro_job {
    uint32_t abi_version; /* these three are set by FARO_JOB */
    uint32_t size;
    const char *name;
    const char *help; /* a one-line summary, then any details, for --help */

    /* Called for each record: for text, the line's offset (a FARO_LONG) and the line without its
     * end. Default: the key is the record up to its first tab, and the value is the rest. */
    int (*map)(faro_task *task, faro_bytes key, faro_bytes value);
    /* In place of map: many whole records at once, as they lie in the file, with line ends. */
    int (*map_batch)(faro_task *task, faro_bytes offset, faro_bytes records);
    /* In place of map, for the "hdf5" input format, which is then the default. */
    int (*map_slab)(faro_task *task, const faro_slab *slab);
    /* Runs any number of times on some of a key's values. It must emit under the same key. */
    int (*combine)(faro_task *task, faro_bytes key, faro_values *values);
    /* Called for each key, in order. Default: write every record. */
    int (*reduce)(faro_task *task, faro_bytes key, faro_values *values);

    /* Runs once before any task, to check parameters. It cannot emit. */
    int (*check)(faro_task *task);
    /* Run for each split or reducer, before its first record and after its last. They may emit. */
    int (*map_setup)(faro_task *task);
    int (*map_cleanup)(faro_task *task);
    int (*reduce_setup)(faro_task *task);
    int (*reduce_cleanup)(faro_task *task);
    size_t state_size;

    /* The reducer of a key, from 0 to reducers - 1. Default: Hadoop's HashPartitioner. */
    int (*partition)(faro_task *task, faro_bytes key, int reducers);
    /* The order of keys. Default: faro_compare. */
    int (*compare)(faro_bytes a, faro_bytes b);
    /* Zero if two neighbouring keys belong to one call of reduce. Default: compare. */
    int (*group)(faro_bytes a, faro_bytes b);
    /* Partition by sampled key ranges, so that the part files in name order are sorted. */
    bool total_order;

    faro_type key_type, value_type;               /* what map and combine emit */
    faro_type output_key_type, output_value_type; /* what reduce emits */

    /* Defaults, which the command line overrides. */
    int reducers;              /* a count, FARO_MAP_ONLY, or 0 to go by the input's size */
    const char *input_format;  /* as --input-format takes it, such as "sequence" */
    const char *output_format; /* as --output-format takes it */
    size_t record_size;        /* of a fixed record; for rows, the bytes that one stands for */
    /* The Writables of SequenceFile output, such as "IntWritable". Default: by the types. */
    const char *output_key_class, *output_value_class;

    /* In place of an input format: reads the records that belong to these bytes of a file. */
    int (*read)(faro_task *task, int64_t start, int64_t end);
    bool splittable; /* .read can find its way from any offset; otherwise it gets whole files */
    /* In place of an output format: writes a record. */
    int (*write)(faro_task *task, faro_bytes key, faro_bytes value);

    /* Makes the job a chain: this runs other jobs, and ends with faro_finish. After a fault it may
     * start again, and must then make the same calls; jobs that have finished are not run again. */
    int (*drive)(faro_task *driver);

    /* Partition without sorting. .reduce is then called once for each partition that is not empty,
     * with its first key and all its records in input order; faro_value_key gives each
     * one's key. */
    bool unsorted;

    /* Made by FARO_PARAMETERS. Misspelt names are then refused. A driver's cover its steps. */
    const faro_parameter *parameters;

    /* How much of each slot's memory sorting leaves to the job's own code, up to 50. faro_memory
     * gives it in bytes. */
    int memory_percent;

    /* Says from the parameters that one reducer is enough, which then is the default. */
    bool (*needs_one_reducer)(faro_task *task);

    /* What the job's user can do when one key has most of the records, for the summary and the
     * report. Default: advice to the job's author. */
    const char *hot_key_advice;

    /* .map reads a table's rows only by their columns. A row of Parquet then comes without its
     * text, and the columns that the job does not use are not read. */
    bool reads_columns_only;
} faro_job;

FARO_API void faro_register(const faro_job *job);

#define FARO_JOB(job_name, ...)                                                                    \
    static const faro_job faro_job_##job_name;                                                     \
    __attribute__((constructor)) static void faro_register_##job_name(void)                        \
    {                                                                                              \
        faro_register(&faro_job_##job_name);                                                       \
    }                                                                                              \
    static const faro_job faro_job_##job_name = {                                                  \
        .abi_version = FARO_ABI_VERSION, .size = sizeof(faro_job), .name = #job_name, __VA_ARGS__}

/* Makes a program of the jobs linked into it: return this from main, before starting any thread.
 * It takes the faro command's arguments; with one job, "run JOB" may be left out. A program
 * that calls MPI_Init itself uses faro/mpi.h instead. */
FARO_API int faro_main(int argc, char **argv);

#ifdef __cplusplus
}
#include "cxx.h"
#endif

#endif
