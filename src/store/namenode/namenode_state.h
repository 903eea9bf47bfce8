/* What the parts of the namenode share. Functions that fail set errno, and give the bare cause.
 *
 * Whatever goes wrong with a rank or a volume has one cure: `must_reopen` is set, and the store is
 * opened again from what is on disk, as after a crash. */
#ifndef FARO_STORE_NAMENODE_NAMENODE_STATE_H
#define FARO_STORE_NAMENODE_NAMENODE_STATE_H

#include "store/datanode/volume.h"
#include "store/namenode/placement.h"
#include "store/namespace/edit_log.h"
#include "store/rpc/setup.h"

#include <pthread.h>

struct namenode;

/* A volume that is there, and the rank that serves it. Its index is its site's. */
struct mount {
    struct volume_status seen; /* its label is kept up to date */
    int rank;
    bool is_claimed, has_image, gets_log, awaits_heartbeat;
    bool has_shown_log; /* it has one, and none that is later than the namespace but unreadable */
    bool is_taken_back; /* it had been given up, and is set aside now */
    uint64_t ticket;    /* of the request that is about to be awaited, or 0 */
    uint64_t disk, volumes_on_disk;
    uint64_t replicas;
    struct buffer to_delete; /* blocks to delete */
};

/* A file that is being written. */
struct reservation {
    uint64_t writer;
    int rank;
    uint32_t port;
    char *path;
    ARRAY(uint64_t) blocks;
};

/* A client's request, and the reply after its errno. */
struct client_request {
    struct store_frame frame;
    enum store_operation operation;
    struct buffer reply, data;
    /* If it is set, this ends the request once nothing is left to repair. */
    int (*when_settled)(struct namenode *namenode, struct client_request *request,
                        struct error *error);
};

/* A request to a volume that nobody waits for. */
struct order {
    uint64_t ticket;
    enum store_operation operation;
    int site, left_site;
    uint64_t block;
    bool overwrites;
    struct buffer blocks;
};

struct journal {
    struct log_name name;
    uint64_t size, image_size;
    struct buffer inherited; /* batches, from loading until this writer's log has begun */
    struct buffer batch;     /* edits that are applied, but not on disk */
    bool lacks_edits;
};

struct namenode {
    const struct store_setup *setup;
    struct store_client client;
    pthread_t thread;

    enum { NAMENODE_UNOPENED, NAMENODE_READING, NAMENODE_WRITING, NAMENODE_CLOSED } state;
    bool must_reopen, out_of_memory, has_touched_data, has_met_lost_block;
    int64_t opened_at, opening_took, false_alarm_at, beat_at;
    struct buffer read_only; /* why it cannot be written */
    bool is_stale;           /* for the same reason, it may lack edits */
    bool has_existed;
    uint32_t recovery;    /* the number of the last that this namenode began */
    ARRAY(uint64_t) told; /* hashes of the notices so far */

    uint64_t store_id, epoch, since, last_block;
    ARRAY(struct store_frame) surveys; /* hold the mounts' strings */
    ARRAY(struct mount) mounts;
    uint64_t next_volume_number;
    struct site_map map;
    ARRAY(struct failed_volume {
        uint64_t id;
        bool is_only_full;
    })
    failed;

    struct namespace tree;
    struct journal journal;

    ARRAY(struct reservation) reservations;
    ARRAY(struct client_request) unlogged, waiting;

    ARRAY(uint64_t) unsettled; /* blocks to look at */
    ARRAY(struct order) orders;
    size_t copies;
    bool is_balancing, has_moved;
    double mean_fill;
    uint64_t damaged, copied, erased;
};

/* ---- namenode.c ---- */

void namenode_tell(struct namenode *namenode, enum store_notice kind, const char *text);
/* These two tell each text once. */
void namenode_notice(struct namenode *namenode, const char *format, ...) PRINTF_LIKE(2, 3);
void namenode_warn(struct namenode *namenode, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets errno and the cause. Returns -1. */
int namenode_refuse(int code, struct error *error, const char *format, ...) PRINTF_LIKE(3, 4);

/* ---- opening.c ---- */

enum opening {
    OPEN_TO_READ,
    OPEN_TO_REPAIR, /* as to write, but it does not wait for another writer's lease */
    OPEN_TO_WRITE,
    OPEN_BY_FORCE, /* with whatever volumes and edits there are */
};

/* After a failure to open it for writing, the next request opens it for reading. */
int namenode_open(struct namenode *namenode, enum opening opening, struct error *error);
/* Gives up the claims, and leaves the namespace as it is. */
void namenode_let_go(struct namenode *namenode);

/* ---- recovery.c ---- */

/* Sets `read_only` and `is_stale`, once the journal is loaded. */
void recovery_judge(struct namenode *namenode);
/* Returns -1. */
int recovery_refuse_writing(const struct namenode *namenode, struct error *error);
/* Takes the start of a request that reads the namespace, and begins its reply. */
int recovery_admit_reader(struct namenode *namenode, struct client_request *request,
                          struct error *error);
/* Appends a line for each thing that an opening by force would give up. */
void recovery_describe_loss(struct namenode *namenode, struct buffer *to);
struct volume_path recovery_directory(const struct namenode *namenode, uint32_t recovery);
/* Before an opening by force changes anything. */
void recovery_set_all_aside(struct namenode *namenode);
/* Before any writer does: sets aside the volumes that were given up, and are back. */
void recovery_take_back(struct namenode *namenode);
bool recovery_has_volumes_to_take_back(const struct namenode *namenode);
/* Notes in the table that is to be recorded which volumes are given up. */
void recovery_mark_volumes(struct namenode *namenode, bool by_force, volume_table *planned);

/* ---- mounts.c ---- */

#define EACH_MOUNT(each, namenode)                                                                 \
    for (struct mount * (each) = (namenode)->mounts.items;                                         \
         (each) && (each) < (namenode)->mounts.items + (namenode)->mounts.count; (each)++)

static inline int site_of(const struct namenode *namenode, const struct mount *mount)
{
    return (int)(mount - namenode->mounts.items);
}

/* The first begins a request. The second frees it. The third fails if none was sent. */
struct buffer mount_request(const struct mount *mount, enum store_operation operation);
void mount_send(struct namenode *namenode, struct mount *mount, struct buffer *request,
                faro_bytes data);
int mount_await(struct namenode *namenode, struct mount *mount, struct store_frame *reply);
/* Takes a failure with its errno. */
void mount_has_failed(struct namenode *namenode, struct mount *mount, const struct error *cause);
const struct failed_volume *mount_failure(const struct namenode *namenode,
                                          const struct mount *mount);
/* NULL if there is none. */
struct mount *mount_named(const struct namenode *namenode, int rank, const char *name);
struct mount *mount_with_id(const struct namenode *namenode, uint64_t id);

/* Replaces the mounts with the volumes that the ranks see. */
int mounts_survey(struct namenode *namenode, struct error *error);
void mounts_free(struct namenode *namenode);
/* The label of a volume yet to be made. */
struct volume_label mounts_new_label(struct namenode *namenode, int rank);
bool mounts_include_rank(const struct namenode *namenode, int rank);
bool mounts_leave_a_rank_out(const struct namenode *namenode);
/* Makes a volume for each rank that has none. */
void mounts_complete(struct namenode *namenode);
/* Takes the labels from the namespace, and makes the sites. */
void mounts_make_map(struct namenode *namenode);
/* Reads the reply to a heartbeat. */
void mount_note_space(struct namenode *namenode, struct mount *mount, struct wire *reply);

/* ---- journal.c ---- */

/* Makes the namespace that of the best log. 1 if it was so already, 0, or -1. */
int journal_load(struct namenode *namenode, bool checks_images, struct error *error);
bool journal_has_changed(struct namenode *namenode);
/* Starts this writer's log on the journal nodes, and brings the table of volumes up to date. */
int journal_begin(struct namenode *namenode, bool by_force, struct error *error);
/* Applies an edit, and adds it to the batch. Returns 0 or an errno. */
int journal_add(struct namenode *namenode, const struct store_edit *edit);
/* These fail unless a majority of the journal nodes has it on disk. */
int journal_flush(struct namenode *namenode, struct error *error);
int journal_checkpoint(struct namenode *namenode, struct error *error);
int journal_set_volumes(struct namenode *namenode, const volume_table *table, struct error *error);
bool journal_is_long(const struct journal *journal);

/* ---- replicas.c ---- */

/* These three keep the sites' use up to date. */
void replica_enter(struct namenode *namenode, struct block *block, int site,
                   enum replica_state state);
void replica_forget(struct namenode *namenode, struct block *block, struct replica *replica);
void replicas_resize(struct namenode *namenode, struct block *block, uint32_t size);
void replicas_recount(struct namenode *namenode);
void replica_delete(struct namenode *namenode, struct block *block, struct replica *replica);
/* Deletes a block that no file has. NULL is fine. */
void replicas_discard(struct namenode *namenode, struct block *block);
/* Chooses the volumes of a new block. */
void replicas_place(struct namenode *namenode, struct block *block, struct holding wish);
/* Encodes a store_block with the readable or, if `arriving`, the future replicas. */
void replicas_describe(struct namenode *namenode, struct block *block, int reader, bool arriving,
                       struct buffer *to);

/* ---- repair.c ---- */

void repair_consider(struct namenode *namenode, struct block *block);
/* Also deletes the blocks that no file has, if they are older than this epoch. */
void repair_consider_all(struct namenode *namenode, uint64_t orphans_before);
bool repair_is_needed(struct namenode *namenode);
/* Sends the orders that are due. The batch must be empty. */
void repair_advance(struct namenode *namenode);
void repair_take_reply(struct namenode *namenode, struct store_frame *reply);
bool repair_is_settled(const struct namenode *namenode);
void repair_forget(struct namenode *namenode);

/* ---- file_requests.c and admin_requests.c ---- */

typedef int request_server(struct namenode *namenode, struct client_request *request,
                           struct error *error);
request_server serve_stat, serve_list, serve_locate, serve_reserve, serve_allocate, serve_unreserve,
    serve_edit, serve_report_bad, serve_client_gone, serve_rank_lost;
request_server serve_overview, serve_nothing, serve_settle, serve_balance, serve_decommission,
    serve_checkpoint, serve_recover, serve_close;

int namenode_refuse_in_safe_mode(const struct namenode *namenode, struct error *error);
void reservations_free(struct namenode *namenode);

#endif
