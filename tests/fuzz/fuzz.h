/* What the fuzz targets share. tests/fuzz/run builds and runs them. */
#ifndef FARO_TESTS_FUZZ_H
#define FARO_TESTS_FUZZ_H

#include "base/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);               \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Writes a file of this process, whose name ends in `suffix`, into the current directory. The path
 * is valid until the next call, and the caller unlinks it. */
static inline const char *fuzz_file(const char *suffix, faro_bytes content)
{
    static char path[128];
    snprintf(path, sizeof path, "input-%d%s", (int)getpid(), suffix);
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    REQUIRE(!content.size || fwrite(content.data, content.size, 1, file) == 1);
    REQUIRE(!fclose(file));
    return path;
}

#endif
