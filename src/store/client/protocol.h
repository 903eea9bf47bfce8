/* What a client and the store say to each other, over a channel.
 *
 * A message has a header, fields and, as its attachment, data. A request's fields start with its
 * operation. A reply's start with an errno, which is 0 or is followed by a cause in words, perhaps
 * empty. Replies come in any order. The rank at the other end passes each request on to the rank
 * that it names. */
#ifndef FARO_STORE_CLIENT_PROTOCOL_H
#define FARO_STORE_CLIENT_PROTOCOL_H

#include "net/channel.h"
#include "vfs/vfs.h"

#define STORE_DEFAULT_REPLICATION 3
#define STORE_MAX_REPLICATION 512
#define STORE_DEFAULT_BLOCK_SIZE (128 * MIB)
#define STORE_MIN_BLOCK_SIZE 512
#define STORE_MAX_BLOCK_SIZE (2 * GIB)
/* Blocks travel in pieces of this size. */
#define STORE_CHUNK MIB
/* The most blocks that one STORE_LOCATE gives. */
#define STORE_LOCATE_BATCH 256

/* In place of a rank. */
enum { STORE_NAMENODE = -1, STORE_GATEWAY = -2 };

/* Paths lack the scheme. A volume is named by its directory, such as "volume-3". */
enum store_operation {
    /* To the namenode. The first three start with whether the store may be stale, and their
     * replies with a warning that it is, or an empty string. */
    STORE_STAT,         /* path -> status */
    STORE_LIST,         /* path -> as data: name and status of each entry */
    STORE_LOCATE,       /* path, offset -> status, store_blocks from that offset on */
    STORE_RESERVE,      /* path, writer, flags -> whether the file exists, its status */
    STORE_ALLOCATE,     /* path, writer, replication, size -> since, one store_block */
    STORE_UNRESERVE,    /* writer: its blocks that no file has are deleted */
    STORE_EDIT,         /* a store_edit, its writer or 0, whether that is done, receipts */
    STORE_REPORT_BAD,   /* block, rank, volume, cause */
    STORE_OVERVIEW,     /* -> a store_overview */
    STORE_OPEN,         /* claims the volumes now, and not at the first write */
    STORE_SETTLE,       /* path; fails if the file lacks replicas when nothing is left to repair */
    STORE_BALANCE,      /* answered when nothing is left to repair */
    STORE_DECOMMISSION, /* volume; likewise */
    STORE_CHECKPOINT,
    /* whether by force -> if that is needed: why, lines on what it gives up, and where all is set
     * aside if it was used */
    STORE_RECOVER,
    STORE_CLOSE,       /* whether to repair first */
    STORE_CLIENT_GONE, /* from the client's gateway */
    STORE_RANK_LOST,   /* rank; from the namenode's own */

    /* To the rank that serves a volume. Each starts with the volume. */
    STORE_READ,   /* block, block size, offset, size -> a check of the data, data */
    STORE_VERIFY, /* block, block size */
    STORE_WRITE,  /* see pipeline.h */
    /* The same, from the namenode. See store/datanode/volume.h. */
    STORE_SURVEY,
    STORE_CREATE_VOLUME,
    STORE_CLAIM,
    STORE_UNCLAIM,
    STORE_HEARTBEAT,
    STORE_BLOCK_REPORT,
    STORE_DELETE,
    STORE_JOURNAL_LIST,
    STORE_JOURNAL_READ,
    STORE_JOURNAL_INSTALL,
    STORE_JOURNAL_APPEND,
    STORE_SET_ASIDE,

    /* To any rank. */
    STORE_COPY_BLOCK,  /* since, the store_block as it is, the same with its new places */
    STORE_REMOTE_CALL, /* whatever the store_setup's serve_remote_call takes and gives */
    STORE_NOTICE,      /* a store_notice, text for the user */
};

enum store_notice {
    STORE_TOLD_OF_EVENT,
    STORE_TOLD_WARNING,       /* which even a quiet command shows */
    STORE_TOLD_OF_STALE_READ, /* a warning that comes again for each read */
};

/* Two errnos have a meaning of their own. Either way the request may have been carried out. */
#define STORE_RANK_IS_LOST EHOSTUNREACH
#define STORE_CONNECTION_BROKE ECONNRESET
/* Two more refuse a read, and say nothing of its path. */
#define STORE_IS_ABSENT ENOMEDIUM
#define STORE_IS_STALE EHOSTDOWN

/* Takes the directory, and the overview's `read_only`. */
#define STORE_STALE_FORMAT "the store in %s may be out of date, because %s"
/* With a number, names a directory in the store's that holds what a recovery set aside. */
#define STORE_SET_ASIDE_PREFIX "set-aside-"

/* It follows the fields as it is: both ends are on one machine, so byte order is no concern. */
struct store_header {
    uint64_t ticket; /* the asker's choice, repeated in the reply */
    int32_t rank;    /* whom a request is for or, when the store sends it, from */
    uint32_t port;   /* with that rank, names the client that a request is from */
    uint64_t is_reply, version;
};

#define STORE_PROTOCOL_VERSION 3
#define STORE_MAX_FRAME_PART GIB

/* These return as channel_send and channel_receive do. The caller frees the received fields. */
int store_message_send(struct channel *channel, struct store_header header, faro_bytes fields);
int store_message_receive(struct channel *channel, struct store_header *header,
                          struct buffer *fields);

/* Lets a socket hold a few chunks, where the system allows it. */
void store_widen_socket(int fd);

/* A begun request. The caller frees it. */
struct buffer store_request(enum store_operation operation);
/* A whole reply that tells of a failure. The caller frees it. */
struct buffer store_failure(int code, const char *cause);

/* A checksum for data in transit. */
uint32_t store_data_check(faro_bytes data);

void store_status_encode(const struct vfs_status *status, struct buffer *to);
void store_status_decode(struct vfs_status *status, struct wire *from);

/* ---- Changes to the namespace. The edit log stores them, so the numbers must not change. ---- */

enum store_edit_type {
    EDIT_MAKE_DIRECTORY = 1, /* path, owner, mode */
    EDIT_CREATE = 2,         /* path, owner, mode, replication, block_size, items: blocks */
    EDIT_EXTEND = 3,         /* path, file, size, kept, items: blocks that follow the kept bytes */
    EDIT_TRUNCATE = 4,       /* path, kept */
    EDIT_RENAME = 5,         /* path, target */
    EDIT_REMOVE = 6,         /* path */
    EDIT_CHANGE = 7,         /* path, and what is set or not empty */
    EDIT_VOLUMES = 8,        /* items: the whole table */
    EDIT_SAFE_MODE = 9,      /* mode: 1 to enter, 0 to leave */
};

enum store_edit_flag {
    EDIT_WHOLE_PATH = 1, /* make the parents too, or remove all that is below */
    EDIT_REPLACES = 2,
    EDIT_SETS_MODE = 4,
    EDIT_SETS_MODIFIED = 8,
    EDIT_SETS_ACCESSED = 16,
    EDIT_APPENDS = 32, /* only for STORE_RESERVE */
};

/* Strings may be NULL for encoding; decoded, they point into the message. A block in `items` is its
 * id and its size. */
struct store_edit {
    enum store_edit_type type;
    uint32_t flags;
    uint64_t token; /* random: tells a repeated request from a new one, and names what it makes */
    int64_t time_ns;
    const char *path, *target, *owner, *group;
    uint64_t mode, replication, block_size;
    int64_t modified_ns, accessed_ns;
    uint64_t file, size; /* the file's id and size, as the writer found them */
    uint64_t kept;
    faro_bytes items;
};

void store_edit_encode(const struct store_edit *edit, struct buffer *to);
void store_edit_decode(struct store_edit *edit, struct wire *from);

/* ---- Where blocks are ---- */

struct store_replica {
    int rank;
    const char *volume;
    const char *directory; /* the volume's, if the asker can read it directly; else empty */
    bool damaged;
};

struct store_block {
    uint64_t id, offset, size;
    ARRAY(struct store_replica) replicas; /* the nearest first, and damaged ones last */
};

void store_block_encode(const struct store_block *block, struct buffer *to);
/* Strings point into the message. The caller frees the replicas, also if the wire has failed. */
void store_block_decode(struct store_block *block, struct wire *from);

/* ---- The store as a whole ---- */

struct store_volume {
    const char *name, *host, *rack;
    int rank; /* -1 if it is missing */
    bool keeps_log, retired;
    uint64_t capacity, used, room, replicas;
};

struct store_overview {
    const char *directory;
    bool safe_mode, is_stale;
    const char *read_only; /* why it cannot be written, or empty */
    uint64_t ranks, files, directories, blocks;
    uint64_t edits, logged_edits;     /* ever, and since the last checkpoint */
    uint64_t damaged, copied, erased; /* replicas, since the store was opened */
    ARRAY(struct store_volume) volumes;
};

void store_overview_encode(const struct store_overview *overview, struct buffer *to);
/* As store_block_decode. */
void store_overview_decode(struct store_overview *overview, struct wire *from);

#endif
