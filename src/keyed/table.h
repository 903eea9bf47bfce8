/* A keyed table: a directory of versions, whose manifests list files of rows in key order.
 *
 * The oldest layer of files is the *ranges*. Each change adds a layer above it, and compaction
 * merges those layers, and folds them into the ranges. A key's row is what all layers together say
 * of it. docs/kv.md tells what users see, and docs/formats.md the bytes. */
#ifndef FARO_KEYED_TABLE_H
#define FARO_KEYED_TABLE_H

#include "commit/versions/versions.h"
#include "keyed/merge.h"

/* An empty file in the directory, by which a keyed table is known at a glance. */
#define KV_MARKER "_KEYED_TABLE"
/* The manifest's field that tells of a following job's states. */
#define KV_STATES "states"
#define KV_DEFAULT_KEEP 10
#define KV_OPEN_FILES 200
/* The manifest's object that tells of a follower's latest batch. */
#define KV_FOLLOWING "following"
/* That object's field which says that a restore may have undone later batches. */
#define KV_SET_BACK "set_back"
/* The manifest's field that says that a job other than a load has written rows. */
#define KV_OF_JOB "of_job"
/* The manifest's object in which writers note, each under its own name, how far they have come. */
#define KV_BOOKMARKS "bookmarks"

/* One version. It starts zeroed. Its holder frees it, also after an error, and does not move it. */
struct kv_table {
    bool passes_damage; /* for its holder to set before it is opened; as in struct versions */
    char *directory;    /* absolute */
    struct versions versions;
    struct kv_schema schema;       /* without columns if there is no table yet */
    ARRAY(struct kv_layer) layers; /* the ranges, and then the changes from the oldest on */

    /* For look-ups. */
    struct kv_index_cache cache;
    struct kv_file *open_files[KV_OPEN_FILES];
    size_t files_opened;
    struct kv_row_merger merger;
};

/* For reading: that version, or with 0 the latest. It stays on disk until the table is closed. */
int kv_table_open(struct kv_table *table, const char *path, uint64_t version, struct error *error);
/* The same for one that something else holds already, such as a job. */
int kv_table_open_held_version(struct kv_table *table, const char *path, uint64_t version,
                               struct error *error);
/* The same by the path of its manifest. */
int kv_table_open_held(struct kv_table *table, const char *manifest, struct error *error);
/* For a job's look-ups: the version that the first of the job's tasks has found. It stays on disk
 * until the job has succeeded. */
int kv_table_open_for_job(struct kv_table *table, const char *path, const char *job_output,
                          struct error *error);
/* For a writer: the latest version, which is not held. There need be no table yet, but the path
 * must not lead to anything else. */
int kv_table_open_to_change(struct kv_table *table, const char *path, struct error *error);
/* Fails if that has found no table at the path. */
int kv_table_require(const struct kv_table *table, const char *path, struct error *error);
/* For a reader that will try again if its files vanish: the latest version, which is not held. */
int kv_table_open_unheld(struct kv_table *table, const char *path, struct error *error);
void kv_table_close(struct kv_table *table);
/* Once a job has ended: removes what only that has held, if there is such a table. */
void kv_collect_garbage(const char *path);

/* Whether a version has nothing but the names of a key. The next change then chooses the key. */
bool kv_is_blank(const json_t *manifest, const struct kv_schema *schema);
/* Or their deletions, and not just a follower's states and ledger. */
bool kv_has_rows(const json_t *manifest);
/* Appends an object for each version that is kept, as 'faro kv history --json' prints them. One
 * that cannot be read has only its "number" and its "damage". */
int kv_list_versions(const char *path, json_t *list, struct error *error);
/* For a writer other than its follower: refuses a table that has a following job's totals. */
int kv_refuse_followed(const json_t *manifest, const char *directory, struct error *error);

/* The size past which a range is split. */
uint64_t kv_table_range_size(const struct kv_table *table);

/* 1 with the row of a stored key, which is valid until the next call; 0 if there is none; or -1. */
int kv_table_get(struct kv_table *table, faro_bytes key, faro_bytes *row, struct error *error);
/* Fills a zeroed merge with the rows of a span. The caller frees it, also after an error. */
int kv_table_scan(const struct kv_table *table, const struct kv_span *span, struct kv_merge *merge,
                  struct error *error);

/* About how many of the files' bytes lie in the span. `before`, which may be NULL, gets those of
 * the first such file that come before it. */
int kv_size_within(const struct kv_table *table, struct kv_files files, faro_bytes from,
                   faro_bytes to, uint64_t *size, uint64_t *before, struct error *error);
/* About how many bytes all layers have in the span. It is at least 1. */
int kv_span_size(const struct kv_table *table, const struct kv_span *span, uint64_t *size,
                 struct error *error);
/* Narrows a span to its part from one offset to another, within that size. Parts that tile the size
 * tile the span. */
int kv_span_cut(const struct kv_table *table, struct kv_span *span, uint64_t start, uint64_t end,
                struct error *error);

#endif
