/* The program's commands, and what they share. Each lives in NAME_command.c. */
#ifndef FARO_CLI_COMMANDS_H
#define FARO_CLI_COMMANDS_H

#include "launch/mpirun.h"
#include "launch/relay.h"

#include <stdio.h>

/* In the order of --help: the name, whether a user's own program has it too, and what it does. */
#define COMMANDS(X)                                                                                \
    X(run, true, "run a job: a built-in one, or a file ending in .c or .so")                       \
    X(streaming, false, "run scripts as a job, with Hadoop Streaming's options")                   \
    X(fs, false, "list, copy and change files, as hdfs dfs does")                                  \
    X(fsck, false, "check the store's files")                                                      \
    X(admin, false, "report on the store, balance it, or recover it")                              \
    X(archive, false, "pack files into a Hadoop archive")                                          \
    X(lookup, false, "print the values of keys in a MapFile")                                      \
    X(bench, false, "time the shuffle's exchanges beside a bare MPI_Alltoallv")                    \
    X(report, false, "say what limited a job, and draw its timeline as a web page")                \
    X(sbatch, false, "submit a command to Slurm, to be resumed if its time runs out")              \
    X(serve, false, "keep the ranks up, and run the jobs that are submitted")                      \
    X(submit, false, "run a job on a server")                                                      \
    X(job, false, "list, watch or kill a server's jobs")

struct invocation {
    struct placement placement; /* from -np and --hosts */
    char **command;             /* what a rank is to be given */
    bool is_users_program;
    bool relayed; /* a launcher started this rank, and `launch` is set */
    struct launch launch;
    const struct submit_options *submission; /* if the job is for a server */
};

/* NAME_command takes the arguments after its name, and returns the exit status. */
#define DECLARE_COMMAND(name, in_users_program, summary)                                           \
    int name##_command(const struct invocation *invocation, char **arguments);
COMMANDS(DECLARE_COMMAND)

/* Every rank reads the same command line, and the first speaks for all. These return the status
 * that this rank is to exit with. The first frees the text. */
int say_once(FILE *stream, struct buffer *text, int status);
int refuse_usage(const struct error *error);

#endif
