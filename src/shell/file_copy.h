/* Copying files' content: the step of a copy that can be spread over processes. */
#ifndef FARO_SHELL_FILE_COPY_H
#define FARO_SHELL_FILE_COPY_H

#include "base/params.h"
#include "vfs/vfs.h"

#include <stdio.h>

/* Plain data. */
struct copy_rules {
    struct vfs_creation creation;
    bool keeps_times, keeps_owner, keeps_mode;
};

struct file_copy {
    char *from, *to; /* as vfs_absolute gives them; the target's directory exists */
    uint64_t size;   /* when it was listed */
    bool done;
    char *failure; /* why it is not done, from malloc; the shell prints and frees it */
};

/* Sets `done` or `failure` in each copy. No two have the same target. */
typedef void file_copier(const struct copy_rules *rules, struct file_copy *copies, size_t count);
file_copier copy_files_in_turn;

/* The target appears whole or not at all. Any thread or process may call this. */
int copy_file(const char *from, const char *to, const struct copy_rules *rules,
              struct error *error);
/* Gives `to` those attributes of the source that the rules keep. */
int copy_attributes(struct vfs_status source, const char *to, const struct copy_rules *rules,
                    struct error *error);

#define PARAM_SYNC "--sync"

/* From dfs.replication, dfs.blocksize and PARAM_SYNC. */
int creation_from_params(const struct params *params, struct vfs_creation *creation,
                         struct error *error);
#define MAX_REPLICATION 512

/* Where bytes are poured: one of the two is set. */
struct sink {
    FILE *stream;
    struct vfs_file *file;
};

int pour_bytes(faro_bytes bytes, struct sink sink, struct error *error);
int pour_range(struct vfs_file *file, uint64_t start, uint64_t end, struct sink sink,
               struct error *error);
int pour_file(const char *path, struct sink sink, struct error *error);
int pour_stream(FILE *stream, struct sink sink, struct error *error);

/* Closes the file, or abandons it if `failed`. Returns -1 in either case of failure. */
int finish_file(struct vfs_file *file, bool failed, struct error *error);

#endif
