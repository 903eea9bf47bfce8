/* What a sweep was asked to do, as the parameters of its job carry it. docs/sweeps.md is the guide.
 */
#ifndef FARO_SWEEP_CONFIG_H
#define FARO_SWEEP_CONFIG_H

#include "format/files/output_names.h"
#include "graph/job_spec.h"

#define SWEEP_JOB "sweep"

#define SWEEP_DIRECTORY "faro.sweep.directory" /* where the command was given */
#define SWEEP_OUTPUT "faro.sweep.output"       /* where its results lie until it has succeeded */
#define SWEEP_WORD "faro.sweep.word."          /* these two are followed by a number from 0 */
#define SWEEP_LINK "faro.sweep.link."
#define SWEEP_HERE "faro.sweep.here"
#define SWEEP_RETRIES "faro.sweep.retries"
#define SWEEP_TIMEOUT "faro.sweep.timeout" /* in milliseconds */
#define SWEEP_RUN_ID "faro.sweep.run"

/* The finishing task's counters. */
#define CASES_GROUP "Cases"
#define CASES_SUCCEEDED "Succeeded"
#define CASES_FAILED "Failed"
#define CASES_KEPT "Succeeded in earlier runs"
/* And the maps'. */
#define CASES_LEFT_PROCESSES "With background processes that were killed"

/* It borrows the parameters. Its holder frees it, also after an error. */
struct sweep_config {
    const char *directory, *output_name;
    ARRAY(const char *) words, links;
    bool runs_here; /* in `directory`, and not each case in one of its own */
    uint64_t retries;
    int64_t timeout; /* 0 for none */
};

int sweep_config_read(struct sweep_config *config, const struct params *params,
                      struct error *error);
void sweep_config_free(struct sweep_config *config);

/* Sets one of a numbered list of parameters. */
int sweep_set_item(struct params *params, const char *list, size_t index, const char *value,
                   struct error *error);

/* Appends the path of the program that a command's first word names. */
int sweep_find_program(const struct sweep_config *config, const char *word, struct buffer *path,
                       struct error *error);

#endif
