/* The options of a job, and the Hadoop properties that stand for them.
 *
 * A flag that has a property only sets it, so that every spelling of a request has
 * one fingerprint. */
#ifndef FARO_CLI_OPTIONS_RUN_OPTIONS_H
#define FARO_CLI_OPTIONS_RUN_OPTIONS_H

#include "cli/options/file_options.h"

#define SKIPPED_PERCENT "mapreduce.map.failures.maxpercent"

/* Those of the ranks, which a server takes too, and those that only a job takes. */
extern const struct option rank_options[], request_options[], tuning_options[], console_options[];
#define JOB_OPTIONS request_options, rank_options, store_options, tuning_options, console_options
/* For the jobs that can follow their input. */
extern const struct option follow_options[];
extern const struct syntax run_syntax;

/* It takes no INPUT and OUTPUT, and the words after it are its own. */
bool is_python_script(const char *job);

/* Starts zeroed. It borrows the arguments; its holder frees it, also after an error. */
struct run_options {
    const struct arguments *arguments;
    struct settings settings;
    bool json, quiet, tells_events;
    bool spares_followed;  /* as struct follow_request has it */
    int columns_of_events; /* of the terminal on which their reader shows them */
    bool is_streaming, has_web, follows;
    bool is_single_file;  /* even without --single-file */
    uint64_t identity;    /* a hash of what tells the job from others, if its words do not */
    uint64_t work_number; /* names its directory within a keyed table; 0 to go by the command */
    uint16_t web_port;
    char web_socket[64];          /* the store's, if only the pages need one */
    struct buffer warnings;       /* whole lines */
    struct buffer replay_command; /* as in console.h */

    struct params flags, defines; /* both by the properties' names */
    char *output, *destination, *checkpoint;
};

void run_options_free(struct run_options *options);

/* Taking the options one by one. The caller has set .arguments. */
int run_options_take(struct run_options *options, const struct given_option *given,
                     struct error *error);
/* One of request_options. `as_typed` is its name in messages. */
int run_options_set_flag(struct run_options *options, const char *flag, const char *as_typed,
                         const char *value, struct error *error);
int run_options_define(struct run_options *options, const char *name, const char *value,
                       struct error *error);
/* Does nothing if the property is set already, by -D or by its flag. */
int run_options_define_default(struct run_options *options, const char *name, const char *value,
                               struct error *error);

/* Once all are taken. This refuses misspelt names of Faro's own, and warns of those that do
 * nothing. */
int run_options_check_names(struct run_options *options, struct error *error);
/* Afterwards the defines hold every value, and the request those that can change the answer. */
int run_options_merge_flags(struct run_options *options, struct error *error);
/* These two fill in the settings. A server needs only the first: rank_options and store_options. */
int run_options_read_ranks(struct run_options *options, struct error *error);
int run_options_read_tuning(struct run_options *options, struct error *error);

/* Appends the lines of --help on Faro's own parameters. */
void describe_engine_parameters(struct buffer *to);

#endif
