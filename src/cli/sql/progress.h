/* How far a run has come, for --resume. Each change to a warehouse carries the run's record in the
 * same version, so no crash can have one without the other. A run that is stopped also leaves its
 * record in its workspace. */
#ifndef FARO_CLI_SQL_PROGRESS_H
#define FARO_CLI_SQL_PROGRESS_H

#include "cli/sql/client.h"

/* Under --resume, it takes up the latest run of this command. */
int progress_begin(struct sql_client *client, struct error *error);
/* Once the statements have passed their checks. From now on --resume goes by this run, even if it
 * fails before its first change. */
int progress_start(struct sql_client *client, struct error *error);
/* For an edit. `last` is the statement at hand if that is done with this change, or else NULL. */
int progress_record(const struct sql_client *client, json_t *manifest, const struct statement *last,
                    bool changes_warehouse, struct error *error);
/* A statement that adds a version to a keyed table has no change of the warehouse to carry the
 * record. So this comes before it, with NULL, for its job to be found again; and after it. */
int progress_note_keyed_change(struct sql_client *client, const struct statement *done,
                               struct error *error);
/* After each statement that is done or passed over. */
void progress_advance(struct sql_client *client, const struct statement *statement);
/* Removes the workspace, unless --resume needs it. */
void progress_end(struct sql_client *client, bool has_succeeded);

#endif
