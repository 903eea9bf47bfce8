/* All that a run was asked to do. Every rank parses the same command line
 * into the same settings. */
#ifndef FARO_GRAPH_SETTINGS_H
#define FARO_GRAPH_SETTINGS_H

#include "graph/faults.h"
#include "graph/job_spec.h"
#include "net/topology.h"
#include "net/transport.h"
#include "store/client/client.h"

#define DEFAULT_RANK_TIMEOUT (10 * SECOND)

enum exit_status {
    STATUS_SUCCEEDED = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_STREAMING_PATHS = 5,
    STATUS_STOPPED = 75
};

struct store_settings {
    char *directory; /* absolute, or NULL if there is no store */
    struct store_defaults defaults;
    uint64_t reserved;
    const char *socket_path; /* where the leader listens for external clients, or NULL */
    bool allows_stale;       /* it may be read without a majority of its journal nodes */
    bool may_be_made;        /* by a command or a server; a job's paths decide for it */
    bool stays_open;         /* for writing, from the start */
    bool is_followed;        /* live pages keep visiting it, to read the job's log */
};

/* Only the request can change the answer, so all the rest may differ when a job is resumed. */
struct settings {
    struct job_request request;
    const char *output_as_typed;
    enum exit_status status_for_bad_paths; /* missing input or existing output; 0 to just fail */

    uint64_t slots, memory; /* 0 for the rank's share */
    const char *scratch;    /* or NULL */
    const char *shuffle;
    uint64_t fan_in;
    struct topology_options topology;
    struct store_settings store;

    bool speculate[STAGE_KINDS];
    uint64_t max_attempts[STAGE_KINDS];
    uint64_t max_skipped_percent;
    uint64_t most_slots;  /* that a step takes on all ranks together; 0 for any number */
    int64_t span_time;    /* 0 for one split a task */
    int64_t task_timeout; /* 0 for none */
    int64_t rank_timeout;

    uint64_t series; /* on a server, jobs with the same one may share executors; 0 for none */

    bool resume, resumes_by_force, overwrites;
    bool launch_once;       /* ranks that were up and are lost are not started again */
    const char *checkpoint; /* absolute, or NULL */
    ARRAY(struct fault) faults;

    /* From the launcher, if there is one. */
    uint64_t launch_id;
    int64_t launch_time; /* microseconds since 1970 */
    bool restarted;
    enum recovery offered_recovery;
};

#endif
