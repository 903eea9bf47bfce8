/* A process's name among all hosts, for the things that it leaves in a shared directory. */
#ifndef FARO_COMMIT_OWNER_H
#define FARO_COMMIT_OWNER_H

#include <stdbool.h>

struct owner {
    char text[64]; /* digits, letters and dashes */
};

struct owner owner_of_this_process(void);
/* True only if it ran beside this process, and has certainly ended. */
bool owner_has_ended(const char *owner);
/* Likewise, and is certainly there. */
bool owner_is_alive(const char *owner);

#endif
