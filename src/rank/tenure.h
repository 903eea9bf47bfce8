/* A master's hold on the output directory: claiming it, checking that it is this job's, shutting
 * earlier masters out, and undoing the claim if the job never begins. */
#ifndef FARO_RANK_TENURE_H
#define FARO_RANK_TENURE_H

#include "history/event_log.h"
#include "net/world.h"
#include "plan/sources.h"
#include "rank/assignment.h"

/* Its holder sets the first two, which are borrowed, and closes it. */
struct tenure {
    const struct assignment *job;
    const struct world *world;

    uint32_t epoch;
    struct event_log log;
    enum succession succession; /* to the sources in the log */
    bool claimed, begun;
    bool finished; /* by an earlier master, so nothing is left to do or to change */
    bool made_log_directory;
    struct buffer first_made; /* the outermost directory made for the output, if any */
};

/* For a standby: whether the job's master has given this rank up.
 * It also gives the latest epoch. */
bool tenure_is_barred(const char *output, const struct world *world, uint32_t *claimed);

/* `epoch` is the one to claim, or 0 for the next. If that fails with errno EEXIST, another master
 * was quicker. */
int tenure_claim(struct tenure *tenure, uint32_t epoch, struct error *error);
/* Refuses a job other than the log's. It changes nothing, so it comes first: a mistaken --resume
 * must leave a running job alone. */
int tenure_match_job(const struct tenure *tenure, const struct job_spec *spec,
                     const struct job_plan *plan, struct error *error);
/* These two are for each job of a chain too. The second is for an open tenure. */
int tenure_match_sources(const struct tenure *tenure, const struct job_plan *plan,
                         struct error *error);
int tenure_log_sources(struct tenure *tenure, const struct job_plan *plan, struct error *error);
/* Shuts earlier masters out. Afterwards the log's state is complete, and it takes events. A chain
 * does this before its last job is known. */
int tenure_open(struct tenure *tenure, struct error *error);
/* Opens the tenure, unless it is open, and logs the job. */
int tenure_begin(struct tenure *tenure, const struct job_spec *spec, const struct job_plan *plan,
                 struct error *error);

enum tenure_loss { TENURE_HELD, TENURE_LOST_TO_STANDBY, TENURE_LOST_TO_STRANGER };
enum tenure_loss tenure_check(const struct tenure *tenure);

/* Clears the staging directory or, if the job never began, removes all that the claim made. */
void tenure_tidy(struct tenure *tenure);
void tenure_close(struct tenure *tenure);

#endif
