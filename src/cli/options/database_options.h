/* The options of import and export. */
#ifndef FARO_CLI_OPTIONS_DATABASE_OPTIONS_H
#define FARO_CLI_OPTIONS_DATABASE_OPTIONS_H

#include "cli/options/run_options.h"

extern const struct syntax import_syntax, export_syntax;

/* Of either, by the arguments' syntax. A password leaves the command line, in place, for a variable
 * that ranks and batch jobs inherit. A --password-file is read only if this process `reads_files`.
 * An error is one of usage. */
int database_options_read(struct run_options *options, const struct arguments *arguments,
                          bool reads_files, struct error *error);

#endif
