/* The files that a job's code is made of, so that a change to one can be told. */
#ifndef FARO_GRAPH_CODE_FILES_H
#define FARO_GRAPH_CODE_FILES_H

#include "base/buffer.h"

#define EMPTY_CODE_HASH 1

struct code_file {
    char *path;
    uint64_t hash; /* 0 if there is no such file */
    int64_t modified_ns;
    bool runs;       /* the job surely uses it; the others it only may */
    bool is_named;   /* by a command, whose words stay out of the log */
    bool is_copied;  /* into the plan, so tasks do not see it change */
    bool is_data;    /* given to the job, which is taken to read it */
    bool is_shipped; /* to the tasks, at the user's word */
    int64_t changed_ns;
};

/* A zeroed one is empty, and its holder frees it. */
struct code_files {
    ARRAY(struct code_file) list;
    const char *data_advice; /* static: what to do if it is the job that changes its data */
};

static inline void code_files_free(struct code_files *files)
{
    for (size_t i = 0; i < files->list.count; i++)
        free(files->list.items[i].path);
    ARRAY_FREE(&files->list);
}

#endif
