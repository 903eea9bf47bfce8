/* A directory of data that never changes, and of manifests that say which of it counts. Each change
 * publishes the next manifest in one exclusive step, so it appears whole, and no lock is needed.
 * docs/formats.md has the layout.
 *
 * A *piece* is a file or a directory in data/. A writer *claims* its name in one version, writes
 * it, and ends the claim in another, which also puts the piece to use. A piece that is of no more
 * use is *retired*, and so is a dead writer's. Only retired pieces are ever removed, once no reader
 * holds an earlier version. So a writer that is wrongly taken for dead fails, and harms nothing. */
#ifndef FARO_COMMIT_VERSIONS_H
#define FARO_COMMIT_VERSIONS_H

#include "base/buffer.h"

#include <jansson.h>

/* Its holder sets the first four, which are borrowed, zeroes the rest, and closes it. */
struct versions {
    const char *directory; /* absolute; it is made by the first change */
    const char *format;    /* the holder's name for what its manifests hold */
    int format_version;    /* a later one is refused */
    bool skips_sync;

    /* As of the latest read or change. Version 0 is an empty object. */
    uint64_t number;
    json_t *manifest;
    struct buffer hold; /* the path of this reader's, or empty */
};

int versions_read(struct versions *versions, struct error *error);
/* After a read: reads again, and keeps that version's pieces until the release. Where it may not
 * write, it keeps nothing. */
int versions_hold(struct versions *versions, struct error *error);
void versions_release(struct versions *versions);
void versions_close(struct versions *versions);

/* Changes the latest manifest in place. It gives 1 to have that published, 0 to leave things as
 * they are, or -1. If a rival publishes first, it is called again with that one's. */
typedef int manifest_edit(json_t *manifest, void *context, struct error *error);
/* Gives what the edit last gave, or -1. It also clears away what has become garbage. */
int versions_change(struct versions *versions, manifest_edit *edit, void *context,
                    struct error *error);

/* Appends a piece's path. A name that is not plain is an error. */
int versions_append_path(const struct versions *versions, const char *piece, struct buffer *to,
                         struct error *error);
/* Appends a name that no piece has had, which starts with what is plain of the label. */
void append_new_piece_name(struct buffer *to, const char *label);

/* ---- For an edit. Those that give a bool give false if memory ran out. ---- */

/* An object of the manifest, which is added if it is missing; or NULL. */
json_t *manifest_part(json_t *manifest, const char *name);
/* For this process, also from another. With `awaits_resume`, it outlasts the process by days. */
bool manifest_claim(json_t *manifest, const char *piece, const char *purpose, bool awaits_resume);
/* The piece that is claimed for that, or NULL. */
const char *manifest_find_claim(json_t *manifest, const char *purpose);
/* False if this process has no such claim any more. */
bool manifest_end_claim(json_t *manifest, const char *piece);
bool manifest_retire(json_t *manifest, const char *piece);

#endif
