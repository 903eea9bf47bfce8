/* A job is a graph of stages over datasets.
 *
 * A stage is one function, run as many tasks. A dataset is a list of partitions, in files or in the
 * ranks' memory. An edge says which partitions each task of a stage reads.
 *
 * The graph grows a step at a time. A step is a map stage over any number of datasets and, unless
 * it is map-only, a shuffle into a reduce stage; it makes one dataset, which has the step's number.
 * The two stages go together because the scheduler gives their tasks the same slots in turn. Step 0
 * writes the output, and plain MapReduce is that step alone:
 *
 *   input files --one-to-one--> map --sorted shuffle--> reduce --> output files
 *
 * A driver adds the steps from 1 on before it, each reading files or steps with lower numbers. */
#ifndef FARO_GRAPH_GRAPH_H
#define FARO_GRAPH_GRAPH_H

#include "base/wire.h"

#include <jansson.h>

#define OUTPUT_STEP 0

enum edge_kind {
    EDGE_ONE_TO_ONE,      /* each partition goes to a task of its own */
    EDGE_BROADCAST,       /* every task gets every partition */
    EDGE_SORTED_SHUFFLE,  /* each task gets some keys of every partition, merged in order */
    EDGE_UNSORTED_SHUFFLE /* the same records, one partition's after another's */
};

const char *edge_kind_name(enum edge_kind kind);

/* What planning knows of a dataset. */
struct dataset {
    uint32_t step; /* that made it; 0 for input files */
    int argument;  /* of input files: one of the command's, or FARO_ALL_INPUTS */
    faro_type key_type, value_type;
    uint64_t digest;
    ARRAY(uint64_t) sizes;           /* of its partitions */
    const struct input_plan *splits; /* of files that a driver has cut itself; otherwise NULL */
};

uint64_t dataset_size(const struct dataset *dataset);

/* An edge from a dataset into a map stage. */
struct edge {
    enum edge_kind kind;
    uint32_t step; /* these four are the dataset's */
    int argument;
    faro_type key_type, value_type;
    uint32_t partitions; /* of files, their splits */
    uint32_t first_map;  /* a one-to-one edge's maps follow each other */
};

typedef ARRAY(struct edge) edge_list;

void edges_encode(const edge_list *edges, struct buffer *to);
/* False if memory ran out. */
bool edges_decode(edge_list *edges, struct wire *from);
/* For the log. The caller owns it; NULL if memory ran out. */
json_t *edges_to_json(const edge_list *edges);

/* The one-to-one edge that feeds a map. */
const struct edge *edge_of_map(const edge_list *edges, uint32_t map);

/* The partitions from `first` up to, and without, `past`. */
struct partition_range {
    uint32_t first, past;
};

/* Those that a map reads over the edge from the ranks' memory. */
struct partition_range edge_partitions_of_map(const struct edge *edge, uint32_t map);

/* Takes the step and the partition. */
#define PARTITION_NAME "the output of step %u, part %u"

/* Where a partition lies. */
struct partition_place {
    uint32_t step, partition;
    int holder;
};

void partition_place_encode(struct partition_place place, struct buffer *to);
struct partition_place partition_place_decode(struct wire *from);

/* What a driver asks of its master. Each request has a number first. */
enum driver_request {
    /* Whether to wait, and a job_plan. The answer is empty, or that of DRIVER_WAIT. */
    DRIVER_START,
    /* A step. The answer is its digest, its counters, and each partition's size. */
    DRIVER_WAIT,
    /* A step and a partition. The answer is whether to ask again, why not or "", and
     * its segments. */
    DRIVER_FETCH,
    /* A step. There is no answer. */
    DRIVER_RELEASE
};

#endif
