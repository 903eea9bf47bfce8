/* One thread's connection to the store. Its calls block. */
#ifndef FARO_STORE_CLIENT_CLIENT_H
#define FARO_STORE_CLIENT_CLIENT_H

#include "base/params.h"
#include "store/client/protocol.h"

/* Its holder frees it. */
struct store_frame {
    struct store_header header;
    struct buffer fields, data;
    struct wire rest; /* the fields that have not been read */
};

void store_frame_free(struct store_frame *frame);

/* What a new file gets where its creator has no wish. Zero stands for the store's own. */
struct store_defaults {
    uint64_t replication, block_size;
};

#define PARAM_REPLICATION "dfs.replication"
#define PARAM_STORE_BLOCK_SIZE "dfs.blocksize"
#define PARAM_OLD_STORE_BLOCK_SIZE "dfs.block.size"
#define PARAM_RESERVED "dfs.datanode.du.reserved"

/* Reads dfs.replication and dfs.blocksize. */
int store_defaults_read(struct store_defaults *defaults, const struct params *params,
                        struct error *error);

struct store_client {
    /* The maker sets these, of the channel only `fd`, and zeroes the rest. */
    struct channel channel;
    struct store_defaults defaults;
    void *context;
    /* Optional: called in place of blocking, with the events to poll for. False if there is no use
     * in waiting. */
    bool (*wait)(void *context, short events);
    /* Optional: another connection to the same store, or -1. */
    int (*reconnect)(void *context);
    bool allows_stale; /* even if the ranks do not */
    /* Optional: called at the first read of a stale store. */
    void (*warn)(const char *text);

    bool has_read_stale;
    uint64_t last_ticket, last_broken_ticket;
    struct buffer arriving_data;
    ARRAY(struct store_frame) arrived;
};

void store_client_close(struct store_client *client);

/* Makes this thread's store paths go through the client, or with NULL stops them. */
void store_client_use(struct store_client *client);
struct store_client *store_client_in_use(void);

/* Never 0. */
uint64_t store_random(void);

/* Sends a request and returns its ticket, which must be awaited. */
uint64_t store_send(struct store_client *client, int rank, const struct buffer *request,
                    faro_bytes data);
/* A failure sets errno, and its message is the bare cause. `reply` may be NULL. */
int store_await(struct store_client *client, uint64_t ticket, struct store_frame *reply,
                struct error *error);
/* Of several that are in flight, a ticket that can be awaited at once. */
uint64_t store_await_any(struct store_client *client, uint64_t oldest_ticket);
/* Sends, frees the request, and awaits. It asks again through another gateway, or another namenode,
 * if the first is lost. */
int store_call(struct store_client *client, int rank, struct buffer *request,
               struct store_frame *reply, struct error *error);

/* ---- For a client that also serves ---- */

/* Takes the oldest frame that nobody has awaited: 1, or 0 after `patience`, or -1 at the end. */
int store_receive(struct store_client *client, int64_t patience, struct store_frame *frame);
/* Reads the start of a reply, as store_await does. */
int store_check_reply(struct store_frame *reply, struct error *error);
void store_answer(struct store_client *client, const struct store_frame *request,
                  const struct buffer *reply, faro_bytes data);

/* ---- Questions about the store ---- */

/* Asks for a STORE_STAT, STORE_LIST or STORE_LOCATE. The path may have its scheme. */
int store_read_namespace(struct store_client *client, enum store_operation operation,
                         const char *path, uint64_t offset, struct store_frame *reply,
                         struct error *error);

struct store_layout {
    struct store_frame frame; /* holds the strings */
    struct vfs_status status;
    ARRAY(struct store_block) blocks;
};

/* Replaces the layout, which starts zeroed, with a batch of the file's blocks from the one that
 * holds `offset`. The path may have its scheme. The caller frees the layout, also after an error.
 */
int store_locate(struct store_client *client, const char *path, uint64_t offset,
                 struct store_layout *layout, struct error *error);
void store_layout_free(struct store_layout *layout);

/* The caller frees the frame and the overview's volumes, unless this fails. */
int store_ask_overview(struct store_client *client, struct store_overview *overview,
                       struct store_frame *frame, struct error *error);
const char *store_user(void);
/* Fills in the token, the time and, for what it makes, the owner. */
void store_stamp_edit(struct store_edit *edit);
int store_submit_edit(struct store_client *client, struct store_edit edit, struct error *error);
void store_report_bad(struct store_client *client, uint64_t block,
                      const struct store_replica *replica, const char *cause);

/* The path without its scheme. */
const char *store_bare_path(const char *path);
/* Turns a bare cause into "cannot VERB PATH: cause", and keeps errno. Returns -1. */
int store_fail(struct error *error, const char *verb, const char *path);

#endif
