/* A task's or a job's counters, under Hadoop's names. A zeroed set is empty;
 * its holder frees it. */
#ifndef FARO_HISTORY_COUNTERS_H
#define FARO_HISTORY_COUNTERS_H

#include "base/wire.h"

#include <jansson.h>

#define MAX_USER_COUNTERS 1000
#define MAX_COUNTER_NAME 256
/* Of the output's records, those that a database did not take. */
#define UNTAKEN_GROUP "Output"
#define UNTAKEN_ROWS "Rows not taken"

/* Where there is one for maps and one for reduces, adding the task's kind picks it. */
enum counter {
    MAP_INPUT_RECORDS,
    MAP_OUTPUT_RECORDS,
    MAP_OUTPUT_BYTES,
    MAP_OUTPUT_MATERIALIZED_BYTES,
    COMBINE_INPUT_RECORDS,
    COMBINE_OUTPUT_RECORDS,
    REDUCE_INPUT_GROUPS,
    REDUCE_INPUT_RECORDS,
    REDUCE_OUTPUT_RECORDS,
    REDUCE_SHUFFLE_BYTES,
    SPILLED_RECORDS,
    SHUFFLED_MAPS,
    BYTES_READ,
    BYTES_WRITTEN,
    TOTAL_LAUNCHED_MAPS,
    TOTAL_LAUNCHED_REDUCES,
    NUM_FAILED_MAPS,
    NUM_FAILED_REDUCES,
    NUM_KILLED_MAPS,
    NUM_KILLED_REDUCES,
    DATA_LOCAL_MAPS,
    RACK_LOCAL_MAPS,
    OTHER_LOCAL_MAPS,
    BUILT_IN_COUNTERS
};

struct user_counter {
    char *group, *name;
    int64_t value;
};

struct counters {
    int64_t values[BUILT_IN_COUNTERS];
    ARRAY(struct user_counter) user; /* by group, then name */
};

void counters_free(struct counters *counters);
int counters_add_user(struct counters *counters, const char *group, const char *name,
                      int64_t amount, struct error *error);
int counters_add_all(struct counters *total, const struct counters *added, struct error *error);

void counters_encode(const struct counters *counters, struct buffer *to);
int counters_decode(struct counters *counters, struct wire *from, struct error *error);

/* An object by group, then name. The caller owns it; NULL if memory ran out. */
json_t *counters_to_json(const struct counters *counters, bool with_zeros);
int counters_from_json(struct counters *counters, json_t *groups, struct error *error);

bool counter_group_is_built_in(const char *group);
/* Whether a job has counted under that name. */
bool counters_have(const struct counters *counters, const char *group, const char *name);

#endif
