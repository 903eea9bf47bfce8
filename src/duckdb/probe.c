/* A program for configure and quickstart.sh, and no part of Faro. Of the libraries that its
 * arguments name, it prints the file of the first that loads and is a DuckDB that will do. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "version.h"

#include <link.h>
#include <stdio.h>

int main(int count, char **names)
{
    for (int i = 1; i < count; i++) {
        void *library = *names[i] ? dlopen(names[i], RTLD_NOW | RTLD_LOCAL) : NULL;
        struct link_map *loaded;
        if (library && duck_version_will_do(duck_version_of(library)) &&
            !dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded))
            return puts(loaded->l_name) < 0;
    }
    return 1;
}
