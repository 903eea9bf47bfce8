/* Files besides the input's records, and formats of a job's own. */
#ifndef FARO_FILES_H
#define FARO_FILES_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Input files, and other files ---- */

/* In place of an INPUT argument's number. */
#define FARO_ALL_INPUTS (-1)

/* The file that map is reading, or NULL outside map. */
FARO_API const char *faro_input_file(const faro_task *task);
/* Which INPUT argument that file comes from, counted from 0. */
FARO_API int faro_input_number(const faro_task *task);

/* Some bytes of any file, such as faro:///PATH in the store. They are valid until the next call for
 * that path. There are fewer only where the file ends, and none once the attempt has failed. */
FARO_API faro_bytes faro_read_file(faro_task *task, const char *path, int64_t offset, size_t size);

/* Finds a key in a MapFile, or in a job's output of MapFiles. The value is valid until the next
 * look-up. False if the key is not there, or if the attempt has failed. */
FARO_API bool faro_lookup(faro_task *task, const char *path, faro_bytes key, faro_bytes *value);

/* ---- A job's own reader and writer ---- */

/* For .read: the input file's bytes, valid until the next call. There are fewer only where the file
 * ends, and none once the attempt has failed. */
FARO_API faro_bytes faro_read(faro_task *task, int64_t offset, size_t size);
/* For .read: passes a record to .map or, without one, emits it. */
FARO_API int faro_map(faro_task *task, faro_bytes key, faro_bytes value);
/* For .write, and for a header or a trailer from setup or cleanup: appends to the file. */
FARO_API int faro_write(faro_task *task, faro_bytes bytes);

/* For Hadoop's ArrayWritable and MapWritable and for your own classes, which come and go
 * serialized. These read and write the simple Writables that those are made of, such as
 * "IntWritable" or "Text". The first cuts one off the front of *from, or returns false. The second
 * returns the end of what it wrote, and needs FARO_NUMBER_SIZE bytes more than the value has. */
FARO_API bool faro_next_writable(faro_bytes *from, const char *class_name,
                                 char room[FARO_NUMBER_SIZE], faro_bytes *value);
FARO_API char *faro_encode_writable(char *to, const char *class_name, faro_bytes value);

#ifdef __cplusplus
}
#endif

#endif
