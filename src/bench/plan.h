/* What the shuffle benchmark is to measure: every combination of the values on its axes. */
#ifndef FARO_BENCH_PLAN_H
#define FARO_BENCH_PLAN_H

#include "net/topology.h"
#include "options/option.h"

#include <jansson.h>

/* From the one that changes most seldom. Those before AXIS_CHUNK_SIZE decide the records. */
enum axis {
    AXIS_BYTES,
    AXIS_RECORD_SIZE,
    AXIS_PARTITIONS,
    AXIS_KEYS,
    AXIS_CODEC,
    AXIS_CHUNK_SIZE,
    AXIS_SHUFFLE,
    AXES
};

enum keys { KEYS_UNIFORM, KEYS_ZIPF, KEYS_ONE };
enum shuffle { SHUFFLE_PULL, SHUFFLE_ALLTOALL, SHUFFLE_HIERARCHICAL, SHUFFLE_MPI, SHUFFLES };

#define KEY_SIZE 8
#define MAX_AXIS_VALUES 64

/* A codec is its number, or 0 for none. */
struct point {
    uint64_t on[AXES];
};

/* It starts zeroed, and borrows its strings. */
struct plan {
    struct {
        uint64_t values[MAX_AXIS_VALUES];
        size_t count;
    } axes[AXES];
    uint64_t warmup, repeat;
    uint64_t memory;     /* 0 for the rank's share */
    const char *scratch; /* or NULL */
    int64_t timeout;
    struct topology_options topology;
};

/* The option of each axis, in their order. */
extern const struct option axis_options[AXES + 1];

/* Such as record_size. */
const char *axis_name(enum axis axis);
/* The word for a value, or NULL on an axis of numbers. */
const char *axis_word(enum axis axis, uint64_t value);
/* The caller owns it. */
json_t *axis_value_as_json(enum axis axis, uint64_t value);

/* Takes values with commas between them. */
int plan_add_values(struct plan *plan, enum axis axis, const char *list, struct error *error);
/* Gives the axes that have no values their defaults. */
void plan_complete(struct plan *plan, int ranks);

/* How many combinations there are of the axes from `first` on. */
uint64_t plan_count(const struct plan *plan, enum axis first);
struct point plan_point(const struct plan *plan, uint64_t index);

#endif
