/* What faro_open makes: a driver whose engine is the program's own ranks, each with one slot in the
 * calling thread. Planning, attempts, exchanges and publishing are those of any job. There is no
 * scheduler, since a task runs where its partition lies and nothing is tried again. */
#ifndef FARO_EMBED_EMBEDDING_H
#define FARO_EMBED_EMBEDDING_H

#include "embed/lockstep.h"
#include "executor/runner.h"
#include "plan/driver.h"
#include "shuffle/output_maker.h"
#include "worker/budget.h"

#include <locale.h>

/* What this rank emits to the driver, until faro_emitted takes it. */
struct emitted_records {
    struct record_sink sink;
    struct output_maker maker;
    struct run_writer writer;
    uint64_t size;
};

/* It never moves. */
struct embedding {
    struct driver driver; /* first, so that the API finds the rest */
    struct job_to_plan chain;
    struct earlier_plan nothing_earlier;
    struct code_files no_code;
    ARRAY(char *) paths; /* of faro_files, which are the chain's arguments */
    struct params options;
    struct lockstep ranks;

    /* These come with the first record or job, when the options for them are known. */
    bool has_room;
    struct budget budget;
    struct rank_site *sites;
    struct run_store store;
    struct run_space space;

    struct emitted_records emitted;
    size_t oldest_emitted; /* in the driver's data: all before it is released, or a job's */
    ARRAY(faro_data *) unions_read; /* whose passes end when a member is released */
    struct output_maker maker;
    struct attempt_runner runner;
    struct task_status status, drivers_status;

    locale_t c_locale;
    bool is_busy;      /* in a collective call, which a callback must not enter again */
    bool all_know;     /* of the failure, so the ranks meet no more */
    bool was_reported; /* the program has asked for its cause, or that was printed */
};

static inline struct embedding *embedding_of(struct driver *driver)
{
    return (struct embedding *)driver;
}

static inline bool embedding_leads(const struct embedding *embedding)
{
    return embedding->ranks.world.rank == 0;
}

#endif
