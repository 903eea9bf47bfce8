/* Running a statement's jobs, and showing how they go. */
#ifndef FARO_CLI_SQL_JOBS_H
#define FARO_CLI_SQL_JOBS_H

#include "cli/sql/client.h"
#include "cli/sql/rows.h"
#include "format/output.h"

/* Parquet's own have neither microseconds nor a sign. */
#define EXACT_INTERVALS "-D" PARAM_PARQUET_INTERVALS "=text"

/* All borrowed. */
struct job_order {
    enum job_role role;
    faro_bytes query; /* whose names the catalogue has at hand */
    const char *output;
    const char *const *words;               /* further options, up to a NULL; or NULL */
    const char *format;                     /* for COPY, or NULL */
    const struct column_list *partitioning; /* or NULL */
    const struct column_list *described;    /* by client_describe, for the same query; or NULL */
    bool is_aside;                          /* it only asks about the statement */
};

/* Waits for it. `rows` may be NULL. */
int client_run_job(struct sql_client *client, struct job_order order, int64_t *rows,
                   struct error *error);
/* Removes its output, and lets go of what it has read. */
void client_discard_failed_job(const char *output);
/* Fails as the job would at its start, if its options are wrong or its output is in the way. */
int client_check_output(struct sql_client *client, struct job_order order, struct error *error);
/* Runs a query for the client's own use, and lets `read` go through its result. */
int client_ask(struct sql_client *client, faro_bytes query, const char *const *words,
               int (*read)(struct result_reader *reader, void *context, struct error *error),
               void *context, struct error *error);
/* Appends the columns of a query's result, with names that all differ. */
int client_describe(struct sql_client *client, faro_bytes query, struct column_list *columns,
                    struct error *error);
/* A line for the user, on stderr. */
void client_say(const struct sql_client *client, const char *text);

/* The words of a job under SQL_PRINTS. */
extern const char *const printing_words[];

#endif
