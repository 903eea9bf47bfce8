/* The commands of 'faro kv', and what those share that work on a table without a job. */
#ifndef FARO_CLI_KV_COMMANDS_H
#define FARO_CLI_KV_COMMANDS_H

#include "cli/invocation.h"
#include "cli/options/file_options.h"

extern const struct command kv_load_command, kv_put_command, kv_get_command, kv_delete_command,
    kv_scan_command, kv_history_command, kv_restore_command, kv_compact_command;

/* Their own options, for the help on all. */
extern const struct option kv_load_options[], kv_upkeep_options[], kv_reading_options[],
    kv_scan_options[], kv_key_options[], kv_put_options[];

#define DASHED_KEY_ADVICE "a key that starts with a dash goes after --"

/* Its first operand is the table. It returns the exit status, or -1 with an error. */
typedef int table_command(const struct arguments *arguments, struct error *error);

/* Runs it once, with the store if the table lies there. Returns the exit status. */
int run_on_table(const struct invocation *invocation, const struct arguments *arguments,
                 table_command *command, bool may_make_table);

#endif
