/* The search for the files that a Streaming job depends on. It is given those that the job names,
 * and finds the sources that scripts among them may load. */
#ifndef FARO_STREAMING_FILES_CODE_SEARCH_H
#define FARO_STREAMING_FILES_CODE_SEARCH_H

#include "base/params.h"
#include "base/system/word_list.h"
#include "graph/code_files.h"

#include <jansson.h>

/* A larger file is known by its size and time. */
#define MOST_HASHED (4 * MIB)

/* It borrows the parameters, and fills `found` for the caller. */
struct search {
    const struct params *params;
    const char *directory; /* where the job was submitted */
    struct code_files *found;
    json_t *places;           /* in `found`, by path */
    json_t *used;             /* the names that scripts load, as keys */
    json_t *directories;      /* whose sources all count, as keys */
    json_t *search_path;      /* directories whose sources count if they are used, as keys */
    json_t *mentioned;        /* the paths of sources that scripts name, as keys */
    struct word_list written; /* files and directories that the commands are said to write */
    bool has_new_scripts;     /* whose names are not yet sought */
    bool failed;              /* for a lack of memory */
};

void search_begin(struct search *search, const struct params *params, struct code_files *found);
/* Finds what the scripts load, and frees the search. */
int search_finish(struct search *search, struct error *error);

/* The caller frees it. NULL for a lack of memory. */
char *search_path_of(const struct search *search, faro_bytes name);
/* Takes the path, which may be NULL for a lack of memory. A file may be added in several roles. */
void search_add_file(struct search *search, struct code_file file);
/* Every file below a directory that is shipped. */
void search_add_tree(struct search *search, const char *directory);
/* A directory that scripts are run from or loaded from. One that comes from the environment, and
 * not from the job's own words, is passed over if it holds installed libraries. */
void search_add_directory(struct search *search, faro_bytes name, bool is_inherited);
/* A command may be a small script itself, or name a module, as in python3 -m tools.count. */
void search_add_command(struct search *search, const char *command);

const char *extension_of(const char *path);
bool has_source_extension(const char *path);
bool names_a_directory(const char *path);

#endif
