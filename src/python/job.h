/* A job that the Python package has planned. Its driver, and the maps that only pass records on to
 * a shuffle, are C. All else is left to the interpreter, in the executors of the job's runtime.
 * python/faro/_plan.py writes the parameters. */
#ifndef FARO_PYTHON_JOB_H
#define FARO_PYTHON_JOB_H

#include "api/front_end.h"
#include "api/job_kind.h"

#define PYTHON_JOB "python"
#define PYTHON_PROGRAM "python.program" /* the hexadecimal hash that names the pickled code */
#define PYTHON_PLAN "python.plan"       /* JSON: the steps, each with its inputs and parameters */
#define PYTHON_LOOKUPS PARAM_PRIVATE "python.lookups" /* see python/faro/_kv_versions.py */
/* Of a follower's job, which is one step without a plan. This hash stands for the program, and
 * unlike its name it is the same from run to run. */
#define PYTHON_FINGERPRINT PARAM_PRIVATE "python.fingerprint"
/* Of a step. */
#define PYTHON_STEP "python.step"             /* its place in the plan */
#define PYTHON_SHUFFLE "python.shuffle"       /* none, pairs, counts or sorted */
#define PYTHON_KEY_TYPE "python.key.type"     /* of what it leaves: text, long, double or none */
#define PYTHON_VALUE_TYPE "python.value.type" /* the same */
#define PYTHON_INPUTS "python.inputs"         /* a letter for each */

enum python_input { PYTHON_PASSES_ON = 'p', PYTHON_READS_RECORDS = 'r', PYTHON_READS_SLABS = 's' };

/* By a name that PYTHON_KEY_TYPE may have. */
faro_type python_type_named(const char *name);

/* Errors fail the task. */
struct python_interpreter {
    int (*map)(faro_task *task, struct batch_feed *batches);
    int (*reduce)(faro_task *task, struct group_feed *groups);
    /* Of a follower's reducer, within .reduce: as struct own_reducer has it. */
    int (*combine)(faro_task *task, faro_bytes key, faro_values *pairs, struct buffer *total);
    bool (*name_key)(faro_bytes key, struct buffer *name);
    void (*end_attempt)(faro_task *task);
    const char *(*describe_hot_key)(faro_task *task, faro_bytes key, struct buffer *name);
};

/* For the process that has one. It is borrowed for good, and the task's state is a pointer that it
 * may use. */
void python_use_interpreter(const struct python_interpreter *interpreter);

/* A key that is counted has no value to carry its spelling, such as True for 1. So that follows the
 * canonical bytes, and then come their number and this mark, in which no canonical key ends. */
#define SPELLED_KEY_MARK '\xff'
#define SPELLED_KEY_TAIL (sizeof(uint32_t) + 1)

static inline faro_bytes canonical_part(faro_bytes key)
{
    uint32_t size = (uint32_t)key.size;
    if (key.size > SPELLED_KEY_TAIL && key.data[key.size - 1] == SPELLED_KEY_MARK)
        memcpy(&size, key.data + key.size - SPELLED_KEY_TAIL, sizeof size);
    return bytes_of(key.data, MIN(size, key.size));
}

#endif
