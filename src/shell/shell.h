/* Hadoop's file shell, on any path that vfs knows. It uses nothing of its process but what it is
 * given here, and the umask and time zone. */
#ifndef FARO_SHELL_SHELL_H
#define FARO_SHELL_SHELL_H

#include "options/arguments.h"
#include "shell/file_copy.h"

#include <stdio.h>

/* Where a bare path is: the store, unless this is file:/// */
#define PARAM_DEFAULT_FS "fs.defaultFS"

enum { SHELL_FAILED = 1, SHELL_USAGE = 255 };

/* Everything is borrowed. */
struct shell {
    FILE *in, *out, *err;
    const char *directory; /* absolute; relative local paths start there */
    const char *home;      /* holds the local trash; may be NULL */
    const char *user;      /* relative store paths start at /user/USER */
    const struct params *params;
    const struct syntax *syntax; /* of the command line around it, for -help; may be NULL */
    file_copier *copy_files;     /* NULL copies one after another, in this thread */
    /* Optional: may refuse an operand, as vfs would take it. */
    int (*check_path)(const char *path, struct error *error);
};

/* `arguments` start with the command, such as "-ls". Returns Hadoop's exit status. */
int shell_run(const struct shell *shell, char *const *arguments);

/* Whether the command makes paths, and reads none from the store. Any other needs it to exist. */
bool shell_may_make_store(char *const *arguments, const struct params *params);

#endif
