/* A directory of the doctor's own, inside the one that it checks. Its name is new, so a host that
 * finds it shares the directory around it. */
#ifndef FARO_DOCTOR_TEST_DIRECTORY_H
#define FARO_DOCTOR_TEST_DIRECTORY_H

#include "base/error.h"

#include <limits.h>

#define TEST_DIRECTORY_PREFIX "faro-doctor-"

/* Empty unless it exists. */
struct test_directory {
    char path[PATH_MAX];
};

int test_directory_make(struct test_directory *directory, const char *parent, struct error *error);
void test_directory_remove(struct test_directory *directory);

#endif
