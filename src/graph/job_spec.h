/* A job as plain data: what the user asked for, and what planning made of it. */
#ifndef FARO_GRAPH_JOB_SPEC_H
#define FARO_GRAPH_JOB_SPEC_H

#include "format/input.h"
#include "format/output.h"
#include "graph/graph.h"
#include "history/job_state.h"

#define PARAM_REDUCERS "mapreduce.job.reduces"
#define PARAM_INPUT_FORMAT "faro.input.format"
#define PARAM_OUTPUT_FORMAT "faro.output.format"
#define PARAM_PLAIN_PART_NAMES "faro.output.plain.names"  /* part-00000, as in Hadoop's old API */
#define PARAM_LAZY_OUTPUT "faro.output.lazy"              /* no part file without a record */
#define PARAM_OUTPUT_BY_KEY "faro.output.by.key"          /* each key is a named output */
#define PARAM_PART_EXTENSION "faro.output.extension"      /* set by planning */
#define PARAM_SINGLE_FILE "faro.output.file"              /* its name, in place of parts */
#define PARAM_FORMAT_BY_NAME "faro.output.format.by.name" /* set by planning */
#define PARAM_SPLITS_SKIPPED "faro.input.splits.skipped"  /* of each argument, at its start */
#define PARAM_SPLITS_READ "faro.input.splits.read"        /* the most after those */
#define PARAM_EXPLAIN "faro.explain"
#define PARAM_STEP_LABEL "faro.step.label"     /* what a stage of a query does, in a few words */
#define PARAM_STEP_OUTLINE "faro.step.outline" /* and as history/outline.h tells */
/* Set by a driver whose tasks rest on a state outside Faro that may not last, such as a database's
 * snapshot: text that names this state. The log keeps it. If a driver that starts again gives other
 * text, all work is done again, in as many tasks as before. */
#define PARAM_MOMENT "faro.moment"
/* Set by a follower, to the paths of two files. The first has all of the job's input, as
 * planned_files. The second is the job's library, which is built already. */
#define PARAM_GIVEN_INPUT "faro.given.input"
#define PARAM_GIVEN_LIBRARY "faro.given.library"
#define PARAM_GIVEN_FORMAT "faro.given.format" /* by which it has found the ends of records */
/* Starts the names of those that only grant access, such as a password. No hash has them. */
#define PARAM_PRIVATE "faro.private."
#define MAX_REDUCERS 100000

/* Strings and bytes are borrowed: after decoding, from the message. The lists and the parameters
 * belong to the struct, whose holder frees it, also after an error. */

struct job_request {
    const char *job;  /* a registered name, or a file ending in .c or .so */
    uint64_t program; /* a hash of the user's program that the job is linked into, or 0 */
    ARRAY(const char *) inputs;
    const char *output;      /* absolute: the directory in which it works */
    const char *destination; /* absolute: where the result goes from there; or NULL if it stays */
    struct params params;    /* all that can change the answer */
    faro_bytes earlier;      /* an earlier_plan, from the master */
    uint64_t launch;         /* its id, from the master */
    bool starts_afresh;      /* from the master: what is in the output is about to go */
    faro_bytes runtime;      /* as in runtime.h, or empty */
    bool skips_sync;         /* --sync off */
};

/* The user's OUTPUT. */
static inline const char *job_request_result(const struct job_request *request)
{
    return request->destination ? request->destination : request->output;
}

void job_request_encode(const struct job_request *request, struct buffer *to);
int job_request_decode(struct job_request *request, faro_bytes message, struct error *error);
void job_request_free(struct job_request *request);

/* The name of the map-only job that passes a step's records on. */
#define COPYING_JOB "(copy)"

/* The columns of an input that is a table, so that a task knows them before any row, or without. */
struct table_schema {
    int input;               /* the number of an INPUT argument, or FARO_ALL_INPUTS */
    const char *argument;    /* as the user gave it; for all inputs, the first */
    faro_bytes names, types; /* as table_columns has them */
};

/* How many INPUT arguments have one of their own. */
#define MAX_TABLE_INPUTS 8

/* A step, as every executor needs it. */
struct job_spec {
    const char *name;
    faro_bytes library;    /* the shared object that defines the job; empty if it is linked in */
    faro_bytes attachment; /* of a job_kind, or a driver's side data */
    const char *output;
    struct params params; /* the request's, and the job's defaults */
    uint32_t maps, reducers;
    bool unsorted;                /* the shuffle; false if there is none */
    ARRAY(faro_bytes) boundaries; /* of a total order */
    uint64_t layout; /* map outputs are interchangeable only among specs that agree in this */

    ARRAY(struct table_schema) schemas;
    faro_bytes tables;  /* planned_files, for faro_read_table */
    faro_bytes watched; /* for watched_files_check */

    const char *driver; /* the chain's name, or "" */
    uint32_t step;      /* in the chain, or 0 if the job writes the output */
    edge_list inputs;

    bool records_itself;     /* as api/self_recording.h tells */
    bool needs_finishing;    /* by a TASK_FINISH, once all parts are published */
    const char *joined_name; /* of the file that this makes of them, or "" */
};

void job_spec_encode(const struct job_spec *spec, struct buffer *to);
int job_spec_decode(struct job_spec *spec, faro_bytes message, struct error *error);
void job_spec_free(struct job_spec *spec);

/* Those that a job's parameters name, or else those for lines of text. */
const struct input_format *job_input_format(const struct params *params, struct error *error);
const struct output_format *job_output_format(const struct params *params, struct error *error);

/* As its output format does. */
bool job_writes_elsewhere(const struct params *params);
/* Whether it adds to the output of earlier jobs, as format/continuable.h tells. */
bool job_continues(const struct params *params);
static inline bool job_adds_version(const struct params *params)
{
    return params_get(params, PARAM_VERSIONED_OUTPUT);
}

/* The one that a single file's name or contents ask for, or NULL. */
const char *job_format_of_file(const struct params *params);
/* The types and the parameters with which the job's records reach its format. */
struct output_request job_output_request(const faro_job *job, const struct job_spec *spec);
/* Then its parts are pieces, which the finisher makes into that file. */
bool job_makes_single_file(const struct job_spec *spec);

struct part_name {
    char text[48];
};

/* The name under which the part file of a reducer, or of a map-only job's map, is published. */
struct part_name job_part_name(const struct job_spec *spec, uint32_t task);
bool job_has_part_named(const struct job_spec *spec, const char *name);
/* False if the job wants no empty parts, and the task wrote no byte. */
bool job_keeps_part(const struct job_spec *spec, const struct counters *counters);

/* What the master needs. */
struct job_plan {
    faro_bytes spec;
    struct fingerprint fingerprint;
    uint64_t input_bytes;
    faro_bytes notes;   /* as in an input_plan */
    faro_bytes sources; /* as sources_describe gives them */
    faro_bytes widths;  /* that event, as text */
    ARRAY(faro_bytes) splits;
};

void job_plan_encode(faro_bytes spec, struct fingerprint fingerprint, faro_bytes sources,
                     faro_bytes widths, const struct input_plan *input, struct buffer *to);
int job_plan_decode(struct job_plan *plan, faro_bytes message, struct error *error);
void job_plan_free(struct job_plan *plan);

/* A split is its ranges, one after another. This cuts off the first, or returns false. */
bool split_next_range(faro_bytes *split, struct input_range *range);
/* The same, with the argument, the stamp and the sample's end of the range's file. */
bool split_next_input(faro_bytes *split, struct input_range *range, struct input_file *file);
/* Appends words such as "/data/a.txt:0+4096". Past `most` ranges, the rest are only counted. */
void split_describe(faro_bytes split, size_t most, struct buffer *to);

#endif
