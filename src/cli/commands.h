/* The program's commands. Each lives in commands/NAME.c, with the declarations of its options. */
#ifndef FARO_CLI_COMMANDS_H
#define FARO_CLI_COMMANDS_H

#include "cli/invocation.h"

/* In the order of --help. A user's own program has only the first. */
/* clang-format off */
#define COMMANDS(X) \
    X(run) X(streaming) X(sql) X(kv) X(import) X(export) X(sweep) X(case) X(fs) X(fsck) X(admin) \
    X(archive) X(lookup) X(bench) X(report) X(doctor) X(sbatch) X(serve) X(submit) X(job)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
COMMANDS(DECLARE_COMMAND)

#endif
