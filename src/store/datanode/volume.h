/* A volume's directory, and the requests that a rank serves on it. All of it blocks, so it runs in
 * a helper thread, always the same for one volume. docs/formats.md has the layout. */
#ifndef FARO_STORE_DATANODE_VOLUME_H
#define FARO_STORE_DATANODE_VOLUME_H

#include "store/client/protocol.h"
#include "store/datanode/claim.h"
#include "store/namespace/volume_table.h"

#include <limits.h>

#define VOLUME_PREFIX "volume-"
#define IDENTITY_FILE "VOLUME"
#define JOURNAL_DIRECTORY "journal"
#define INCOMING_DIRECTORY "incoming"

struct volume {
    const char *store; /* the directory that holds it; borrowed */
    char name[32];
    uint64_t pid_space; /* this process's */
    uint64_t reserved;  /* bytes that replicas leave free */
    struct claim claim; /* this process's, or zero */
};

/* False unless it is the prefix and a number. */
bool volume_parse_name(const char *name, uint64_t *number);

/* A request, after its volume, and its reply, after its errno. All is borrowed. */
struct volume_task {
    struct volume *volume;
    struct wire request;
    faro_bytes data;
    struct buffer *reply, *reply_data;
    struct error *error;
};

/* These return -1 with errno set, which is ESTALE where another writer has the volume. The comments
 * give the request's fields, then the reply's. Those that write begin with the claim's epoch. */

/* (of no volume) -> a volume_status for each volume in the store's directory */
int volume_survey(struct volume_task *task);
/* the store's id, a label, and for the store's first volume an image and an edit log -> its
 * directory and device */
int volume_create(struct volume_task *task);
/* the claim that was seen, the new one */
int volume_claim(struct volume_task *task);
int volume_unclaim(struct volume_task *task);
/* whether to renew the lease -> capacity, room for replicas */
int volume_heartbeat(struct volume_task *task);

/* as volume_heartbeat; the reply has as data the blocks' ids */
int volume_report_blocks(struct volume_task *task);
/* epoch, blocks */
int volume_delete_blocks(struct volume_task *task);
/* See client/protocol.h and client/pipeline.h. A write gives only the claim's epoch. */
int volume_read_block(struct volume_task *task);
int volume_verify_block(struct volume_task *task);
int volume_write_block(struct volume_task *task);

/* whether to leave out damaged images -> names */
int volume_list_journal(struct volume_task *task);
/* name, offset -> as data, a chunk, which is short at the end */
int volume_read_journal(struct volume_task *task);
/* epoch, name, offset, whether this is the end; data. The file then appears, and an edit log
 * displaces all but its image. */
int volume_install_journal(struct volume_task *task);
/* the same; the data ends the file */
int volume_append_journal(struct volume_task *task);

/* epoch, a store's directory, whether to empty the journal afterwards -> whether it holds anything.
 * If so, that store gets a copy of the volume. */
int volume_set_aside(struct volume_task *task);

enum holder { HOLDER_GONE, HOLDER_UNSEEN, HOLDER_ALIVE, HOLDER_IS_OBSERVER };

/* Decoded, its strings point into the message. */
struct volume_status {
    const char *directory;
    int code; /* an errno, if it cannot be used */
    const char *cause;
    uint64_t store_id, device;
    struct volume_label label;
    struct claim claim;
    enum holder holder;
    int64_t renewed_at, lease_age;
};

void volume_status_decode(struct volume_status *seen, struct wire *from);

/* ---- For the volume's own files ---- */

/* One byte over what the kernel takes, so that a path cut short here is refused there. */
struct volume_path {
    char text[PATH_MAX + 1];
};

struct volume_path volume_path(const struct volume *volume, const char *directory,
                               const char *name);
struct volume_path volume_path_in_claim(const struct volume *volume, const char *name);
/* Fills in the store's id and the label. */
int volume_read_identity(const struct volume *volume, struct volume_status *seen,
                         struct error *error);
/* Fails unless this process has the volume. An epoch of 0 stands for any. */
int volume_check_claim(const struct volume *volume, uint64_t epoch, struct error *error);
/* Turns a failure into ESTALE if it came of losing the volume. Returns -1. */
int volume_fail(const struct volume *volume, const char *verb, const char *path,
                struct error *error);
/* Writes at an offset. `ends` cuts the file there, and waits for the disk. */
int volume_write_file(const char *path, int flags, faro_bytes bytes, uint64_t offset, bool ends);
int volume_sync_directory(const char *path);
/* The bytes that replicas may still take. */
int volume_measure(const struct volume *volume, uint64_t *capacity, uint64_t *room,
                   struct error *error);
/* A missing file is no error. */
int volume_remove_file(const struct volume *volume, const char *directory, const char *name,
                       struct error *error);
/* A missing directory is empty. It stops at the first visit that fails. */
int volume_visit(const char *directory, int (*visit)(struct volume_task *task, const char *name),
                 struct volume_task *task);

#endif
