/* A directory of data that never changes, and of manifests that say which of it counts. Each change
 * publishes the next manifest in one exclusive step, so it appears whole, and no lock is needed.
 * docs/formats.md has the layout.
 *
 * A *piece* is a file or a directory in data/. One that is of no more use is *retired*, and so is a
 * dead writer's. Only retired pieces are ever removed, once no version that needs them is kept or
 * held by a reader. So a writer that is wrongly taken for dead fails, and harms nothing.
 *
 * A piece's writer is known in one of two ways. It may *claim* the name in one version, and end the
 * claim in another, which also puts the piece to use; a job that resumes can take such a claim
 * over. Or the manifests list all their "pieces", whose names tell their writers. Then a change
 * takes one version, and a piece is retired by leaving it out. */
#ifndef FARO_COMMIT_VERSIONS_VERSIONS_H
#define FARO_COMMIT_VERSIONS_VERSIONS_H

#include "base/buffer.h"

#include <jansson.h>

/* Its holder sets the first part, whose texts are borrowed, zeroes the rest, and closes it. */
struct versions {
    const char *directory; /* absolute; it is made by the first change */
    const char *format;    /* the holder's name for what its manifests hold */
    int format_version;    /* a later one is refused */
    const char *remedy;    /* what a user can do if the latest manifest is missing or damaged */
    bool skips_sync, needs_checksums;
    /* A read then gives the newest sound manifest, under the number of the latest. A change builds
     * on that one, and so undoes the others. */
    bool passes_damage;

    /* As of the latest read or change. Version 0 is an empty object. */
    uint64_t number;
    json_t *manifest;
    struct buffer hold; /* the path of this reader's, or empty */
};

int versions_read(struct versions *versions, struct error *error);
/* Whether that read has passed damage. */
bool versions_lack_latest(const struct versions *versions);
/* Whether a read would find the version at hand. */
bool versions_is_current(const struct versions *versions);
/* After a read: reads again, and keeps that version's pieces until the release. Where it may not
 * write, it keeps nothing. */
int versions_hold(struct versions *versions, struct error *error);
/* For manifests that list their pieces: reads and holds one version alone, or with 0 the latest. */
int versions_hold_one(struct versions *versions, uint64_t number, struct error *error);
/* While this process holds the version: holds it too for as long as that job is unfinished. */
void versions_hold_for_job(const struct versions *versions, const char *output);
/* The same for as long as there is a file at that path. Other hosts do not take it for gone if it
 * lies on this host's own disk. */
void versions_hold_while(const struct versions *versions, const char *mark);
void versions_release(struct versions *versions);
void versions_close(struct versions *versions);

/* The number of the latest version, or 0. Its manifest may have been lost. */
int versions_find_latest(const struct versions *versions, uint64_t *number, struct error *error);
/* After a read. Earlier versions are kept from the manifest's "oldest" on. */
uint64_t versions_oldest(const struct versions *versions);
int versions_check_kept(const struct versions *versions, uint64_t number, struct error *error);
/* Where a read has found no version: refuses a directory with pieces whose manifests are all lost.
 */
int versions_check_none_lost(const struct versions *versions, struct error *error);
/* Neither asks whether that version is kept. The caller owns the manifest. errno is ENOENT if that
 * is missing, and EBADMSG if it is damaged. */
json_t *versions_load(const struct versions *versions, uint64_t number, struct error *error);
int versions_turn_to(struct versions *versions, uint64_t number, struct error *error);

/* After a read: removes the manifests and the pieces that nobody can need any more. */
void versions_collect_garbage(const struct versions *versions);
/* After a read: makes that version last, whoever published it. */
int versions_sync(const struct versions *versions, struct error *error);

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
/* The same for the start of names of pieces that this process writes without a claim. */
void append_own_piece_stem(struct buffer *to);
int versions_make_directories(const struct versions *versions, struct error *error);
void versions_append_pieces_directory(const struct versions *versions, struct buffer *to);
/* Of the version at hand. The second takes such a path apart, or gives false. */
void versions_append_manifest_path(const struct versions *versions, struct buffer *to);
bool parse_manifest_path(const char *path, size_t *directory_size, uint64_t *number);

/* Random, also on a system that is short of randomness. */
uint64_t unique_number(void);
/* Whether anything below a directory was modified after so many seconds since 1970. */
bool has_changed_since(const char *path, int64_t seconds);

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
