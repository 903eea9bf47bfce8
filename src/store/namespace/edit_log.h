/* The edits that follow an image, and which of several copies of them counts. Pure.
 *
 * Each writer starts a file of its own, with all the edits that it inherits, and adds a record for
 * each batch. It waits for a record to be on disk before it writes the next, so only the last can
 * be torn by a crash. */
#ifndef FARO_STORE_NAMESPACE_EDIT_LOG_H
#define FARO_STORE_NAMESPACE_EDIT_LOG_H

#include "store/namespace/namespace.h"

/* A recovery moves the epoch on by at least this much, which the volumes that it gives up will not
 * make up for by counting. */
#define RECOVERY_LEAP 65536

struct log_name {
    uint64_t epoch;                    /* of the writer */
    uint64_t image_epoch, image_edits; /* who wrote the image, and after how many edits */
};

struct log_file_name {
    char text[80];
};

struct log_file_name edits_file_name(struct log_name name);
struct log_file_name image_file_name(struct log_name name);
/* An image gives the name that its first edit log would have. */
bool parse_edits_file_name(const char *text, struct log_name *name);
bool parse_image_file_name(const char *text, struct log_name *name);

/* `inherited` is the edit count after the batches that the file is made with. */
void edit_log_put_header(struct buffer *to, struct log_name name, uint64_t inherited);
/* `edits` are encoded, and bring the namespace to `edit_count`. There may be none. */
void edit_log_put_batch(struct buffer *to, faro_bytes edits, uint64_t edit_count);

struct log_copy {
    struct log_name name;
    faro_bytes batches; /* the whole ones before any damage */
    uint64_t reached;   /* the edit count after those */
    bool is_whole;      /* it has at least what it was made with */
    uint64_t seen;      /* the highest in any whole batch; more than `reached` if some are lost */
};

/* Takes the name that is in the copy. It fails only for a file of a newer version. */
int edit_log_examine(struct log_copy *copy, faro_bytes file, struct error *error);
/* The later epoch wins, then the longer log. Among a majority of the journal nodes, the winner has
 * every edit that was acknowledged. But one that is not whole yields to one that is, and reaches as
 * far, unless a recovery lies between them. */
bool log_copy_is_better(const struct log_copy *a, const struct log_copy *b);
/* Whether `other` shows that there were edits which `chosen` lacks. */
bool log_copy_proves_loss(const struct log_copy *other, const struct log_copy *chosen);

/* Applies a copy's batches to its image. A failure gives the bare cause. */
int edit_log_replay(struct namespace *tree, faro_bytes batches, struct error *error);

#endif
