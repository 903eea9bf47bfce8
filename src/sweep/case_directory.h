/* The directory in which one case runs. It starts empty, but for links to what the command names in
 * the user's directory, so that relative paths work. All else that is in it afterwards is kept. */
#ifndef FARO_SWEEP_CASE_DIRECTORY_H
#define FARO_SWEEP_CASE_DIRECTORY_H

#include "base/system/word_list.h"
#include "sweep/config.h"
#include "sweep/records.h"
#include "sweep/template.h"

#include <sys/stat.h>

struct case_link {
    char *name, *target;
};

/* A file in the user's directory, or a place for one, that the case must not write to. */
struct watched_file {
    char *name;
    struct stat before; /* zeroed if there was none */
};

/* It serves case after case. Its holder closes it, also after an error. */
struct case_directory {
    const struct sweep_config *config;
    struct buffer path;
    bool is_empty;
    struct word_list outline; /* of the command */
    ARRAY(struct case_link) links;
    ARRAY(struct watched_file) watched;
    ARRAY(struct entry) entries; /* that the case has left; they own their names */
    uint64_t files;              /* how many of those are no directories */
};

int case_directory_open(struct case_directory *directory, const struct sweep_config *config,
                        const struct command_template *command, const char *scratch,
                        struct error *error);
void case_directory_close(struct case_directory *directory);

/* Empties it, and makes the links. Adds the arguments to `words`, with any ../ made absolute. */
int case_directory_prepare(struct case_directory *directory, char *const *arguments,
                           struct word_list *words, struct error *error);
/* The name of a file in the user's directory that has changed since, or NULL. */
const char *case_directory_find_change(const struct case_directory *directory);
/* Once the case has ended: fills the entries. */
int case_directory_list(struct case_directory *directory, struct error *error);
int case_directory_record(const struct case_directory *directory, struct record_file *to,
                          struct error *error);

#endif
