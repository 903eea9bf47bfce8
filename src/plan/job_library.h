/* Jobs that come as files: compiling them, and loading them into an executor. */
#ifndef FARO_PLAN_JOB_LIBRARY_H
#define FARO_PLAN_JOB_LIBRARY_H

#include "graph/job_spec.h"

/* How much of faro_job a source sees: all, or what the first release had, with no messages. */
enum job_fields { ALL_FIELDS, FIRST_FIELDS };

bool is_job_file(const char *job);

/* Appends the shared object of a .so file, or of a source after compiling it: C with $CC or cc and
 * $CFLAGS, C++ with $CXX or c++ and $CXXFLAGS, both with $LDLIBS. The compiler's messages go to
 * this process's stderr. */
int job_library_build(const char *path, enum job_fields fields, struct buffer *library,
                      struct error *error);

/* From now on, sources get all their debugging information, and libraries are loaded from copies in
 * this directory, which is borrowed. NULL ends that. */
void job_library_suit_debuggers(const char *directory);

/* Of what a built library loads. Its debugging information, which a comment or another working
 * directory changes, does not count. */
uint64_t job_library_hash_code(faro_bytes library);

/* Builds and loads a job as the user names it: one that is linked in, or one in a file, where the
 * only job, or the only driver, will do whatever its name. A library that is not empty is taken as
 * built; for a linked job it stays empty. Libraries stay loaded. */
int job_library_open(const char *as_named, const struct params *params, struct buffer *library,
                     faro_job *job, struct error *error);

int job_of_spec(const struct job_spec *spec, faro_job *job, struct error *error);

#endif
