/* Starting a user's program from an executor, with the signals as a shell would leave them. */
#ifndef FARO_STREAMING_PROCESS_SPAWN_H
#define FARO_STREAMING_PROCESS_SPAWN_H

#include "streaming/process/children.h"

struct spawning {
    /* "sh", the program's path, and its arguments. The first is left out, unless the program is a
     * script without #!. */
    char *const *words;
    char *const *environment;
    const char *directory;
    int streams[3];         /* its stdin, stdout and stderr, which stay the caller's */
    bool lacks_interpreter; /* afterwards: it is such a script */
};

/* Returns an errno, or 0 once the child is watched. */
int spawn_child(struct spawning *spawning, struct children *children, struct child *child);

#endif
