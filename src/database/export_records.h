/* What an export keeps in its directory, beside the job's log. By these, a run that follows an
 * interrupted one knows whether the rows are in the table already. docs/formats.md has the files.
 *
 * The last transaction leaves a *mark* in the database: an empty table that is named after the
 * export's id. Only once the id is on record here is the mark dropped. So whoever looks first for
 * the mark and then for the record finds one of them. */
#ifndef FARO_DATABASE_EXPORT_RECORDS_H
#define FARO_DATABASE_EXPORT_RECORDS_H

#include "database/connection.h"

#define MARK_FORMAT "faro_exported_%016" PRIx64

/* A random number for the directory's life, which names what its exports stage. 0 if there is none
 * and it is not to be made. */
int export_read_key(struct database *db, bool makes_it, uint64_t *key, struct error *error);
/* It changes whenever an export of this directory has succeeded. */
uint64_t export_generation(struct database *db);

int export_is_on_record(struct database *db, uint64_t id, bool *is_there, struct error *error);
int export_put_on_record(struct database *db, uint64_t id, struct error *error);

/* How many rows the table did not take. It is noted before the commit, so that whoever finds the
 * rows in the table finds this too. */
int export_read_untaken(struct database *db, uint64_t *rows, struct error *error);
int export_note_untaken(struct database *db, uint64_t rows, struct error *error);

#endif
