/* A directory that belongs to one executor. The spawner removes it when the executor ends, however
 * that happens; the two share the memory that holds its path. */
#ifndef FARO_VFS_PRIVATE_DIRECTORY_H
#define FARO_VFS_PRIVATE_DIRECTORY_H

#include "base/error.h"

#include <stdint.h>

/* In the spawner. */
bool private_directories_init(uint32_t slots);
void private_directory_remove(uint32_t slot);

/* In an executor. Getting it makes it under `parent`, with mode 0700,
 * unless it is there already. */
void private_directory_choose(uint32_t slot);
const char *private_directory_get(const char *parent, struct error *error);
void private_directory_discard(void);
/* A second one, for where the first does not let programs run. */
const char *private_programs_get(const char *parent, struct error *error);
void private_programs_discard(void);

#endif
