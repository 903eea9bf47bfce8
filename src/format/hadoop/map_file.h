/* Look-up by key in a MapFile, or in a directory of them such as a job's output. */
#ifndef FARO_FORMAT_HADOOP_MAP_FILE_H
#define FARO_FORMAT_HADOOP_MAP_FILE_H

#include "format/writable.h"

#define MAP_FILE_DATA "data"
#define MAP_FILE_INDEX "index"

/* It belongs to its opener, and holds all the indexes in memory. */
struct map_files;

struct map_files *map_files_open(const char *path, uint64_t record_limit, struct error *error);
/* NULL is fine. */
void map_files_close(struct map_files *files);

const struct writable *map_files_key_class(const struct map_files *files);
const struct writable *map_files_value_class(const struct map_files *files);

/* 1 with the key's first value, which is valid until the next call; 0 if no part has the key; or
 * -1. The key is of the key class's type. The part to which `hash` partitions it is asked first. */
int map_files_get(struct map_files *files, faro_bytes key, uint32_t hash, faro_bytes *value,
                  struct error *error);

#endif
