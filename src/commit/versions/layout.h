/* The names in a directory of versions, and what this folder's files share. */
#ifndef FARO_COMMIT_VERSIONS_LAYOUT_H
#define FARO_COMMIT_VERSIONS_LAYOUT_H

#include "base/clock.h"
#include "commit/versions/versions.h"
#include "vfs/vfs.h"

#include <inttypes.h>

#define MANIFESTS "versions"
#define PIECES "data"
#define HOLDS "readers"
#define WITNESSES "latest"
#define NUMBER "%012" PRIu64
#define NUMBER_DIGITS 12
#define MANIFEST_ENDING ".json"
#define DRAFT_ENDING ".draft"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

/* For a process on another host, and for a job that awaits --resume. */
#define PATIENCE_SECONDS ((int64_t)7 * 24 * 3600)

/* Replaces the buffer's text by a path within the directory. It is empty if memory ran out. */
const char *versions_path(const struct versions *versions, struct buffer *path, const char *format,
                          ...) PRINTF_LIKE(3, 4);
/* One that is missing is empty. */
int versions_list(const struct versions *versions, const char *part, struct vfs_names *names,
                  struct error *error);

static inline bool is_piece_name(const char *name)
{
    return name && *name && !name[strspn(name, PLAIN_CHARACTERS)];
}

/* Of a manifest, a draft, a witness or a hold; 0 for any other name. */
static inline uint64_t number_in(const char *name, const char *ending)
{
    return strspn(name, "0123456789") == NUMBER_DIGITS && ends_with(name, ending)
               ? strtoull(name, NULL, 10)
               : 0;
}

/* As versions_read. With `passes_damage`, as if the holder had set that. */
int read_latest(struct versions *versions, bool passes_damage, struct error *error);

/* ---- latest.c ---- */

/* The highest number below that one which has a manifest, or 0. */
int find_manifest_before(const struct versions *versions, uint64_t later, uint64_t *number,
                         struct error *error);
/* For a version whose manifest lasts. A change does not fail for the sake of this. */
void witness_version(const struct versions *versions, uint64_t number);

/* ---- holds.c ---- */

typedef ARRAY(uint64_t) version_list;

/* Appends the versions that are held, in order, and removes the holds of the dead. */
int list_held_versions(const struct versions *versions, version_list *held, struct error *error);

/* ---- garbage.c ---- */

/* For the next manifest, before and after its edit. `present` is what data/ held at some time after
 * the latest was read. */
void retire_abandoned_claims(const struct versions *versions, json_t *next);
int review_pieces(const struct versions *versions, json_t *next, const struct vfs_names *present,
                  struct error *error);

#endif
