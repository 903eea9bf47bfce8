/* The options of the store, and Hadoop's generic ones, which jobs and the commands on
 * files share. */
#ifndef FARO_CLI_OPTIONS_FILE_OPTIONS_H
#define FARO_CLI_OPTIONS_FILE_OPTIONS_H

#include "graph/settings.h"
#include "launch/launcher_view.h"
#include "options/arguments.h"

/* For whatever starts ranks. */
extern const struct option store_options[];
/* For the commands on files, which have the former too. */
extern const struct option file_options[];

/* Rows that a job's tables have as well. */
/* clang-format off */
#define DEFINE_OPTION(help) {"-D", "name=value", help, .type = OPTION_TEXT, .joins_value = true}
#define SYNC_OPTION(help) {"--sync", "on|off", help, .type = OPTION_SWITCH, .preset = "on"}
/* clang-format on */
#define YEAR_MS ((uint64_t)365 * 24 * 3600 * 1000)

/* Sets what -D name=value says, through `define`. */
int split_definition(const char *definition,
                     int (*define)(void *context, const char *name, const char *value,
                                   struct error *error),
                     void *context, struct error *error);
/* Sets the parameter that such a name=value gives. */
int take_definition(struct params *params, const char *definition, struct error *error);

/* Reads store_options, the variables that stand in for them, and the store's parameters. The caller
 * frees the store's directory. An error is one of usage. */
int store_settings_read(struct settings *settings, const struct arguments *arguments,
                        const struct params *params, struct error *error);

/* NULL if the variable is not set, or empty. */
const char *from_environment(const char *name);
/* Appends `size` bytes of a path. A bare one is in the store, and a relative one in /user/NAME. */
void append_in_store(struct buffer *to, const char *path, size_t size);

/* Starts zeroed. It borrows the arguments; its holder frees it, also after an error. */
struct file_request {
    const struct arguments *arguments;
    struct params params; /* from -D, -conf, -fs and --sync */
    launcher_view launcher_sees;
    /* The command sets these. */
    int usage_status; /* if its own is not the usual one */
    bool may_make_store, allows_stale;
};

/* An error is one of usage. */
int file_request_read(struct file_request *request, const struct arguments *arguments,
                      struct error *error);
void file_request_free(struct file_request *request);

#endif
