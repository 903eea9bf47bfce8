/* The file in which an output says what its columns are, where that may not show without rows.
 * docs/formats.md has its form. */
#ifndef FARO_SQL_TABLES_DESCRIPTION_H
#define FARO_SQL_TABLES_DESCRIPTION_H

#include "api/front_end.h"
#include "duckdb/connection.h"
#include "format/files/output_names.h"

#define DESCRIPTION_NAME LOG_DIRECTORY "-columns"
/* The file's text, which the driver sets for the last stage. */
#define PARAM_OUTPUT_DESCRIPTION "faro.output.description"

/* Its holder frees it, also after an error. */
struct description {
    char *path; /* or NULL if none was found */
    struct column_list own, partitions;
};

/* Both are [[NAME, TYPE], ...]. The caller frees it; NULL if memory ran out. */
char *description_text(json_t *own, json_t *partitions);
/* For the first task of the last stage, if it has no rows. It cannot know if others have some. */
int publish_description(faro_task *task, struct error *error);

/* Fills a zeroed one from a directory's own, if it has one. */
int read_description(struct description *description, const char *directory, struct duck *duck,
                     struct error *error);
/* The same from the first that is in a directory, in one that a pattern matches, or below
 * those. One that is filled already stays as it is. */
int find_description(struct description *description, const char *path, struct duck *duck,
                     struct error *error);
void description_free(struct description *description);

#endif
