#include "doctor/test_directory.h"

#include "base/clock.h"
#include "vfs/vfs.h"

#include <stdio.h>

#define REMOVALS 20

int test_directory_make(struct test_directory *directory, const char *parent, struct error *error)
{
    snprintf(directory->path, sizeof directory->path, "%s/" TEST_DIRECTORY_PREFIX "XXXXXX", parent);
    if (mkdtemp(directory->path))
        return 0;
    *directory->path = '\0';
    return error_system(error, "cannot write in %s", parent);
}

/* Processes on other hosts may still be ending, and NFS keeps the files that they hold open. */
void test_directory_remove(struct test_directory *directory)
{
    struct error error;
    for (int tries = 1; *directory->path && vfs_remove_tree(directory->path, &error); tries++) {
        if (tries == REMOVALS) {
            fprintf(stderr, "faro: warning: %s\n", error.message);
            break;
        }
        clock_sleep(100 * MILLISECOND);
    }
    *directory->path = '\0';
}
