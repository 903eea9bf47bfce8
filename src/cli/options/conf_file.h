/* Hadoop's XML configuration files. */
#ifndef FARO_CLI_OPTIONS_CONF_FILE_H
#define FARO_CLI_OPTIONS_CONF_FILE_H

#include "base/params.h"

/* Sets each of the file's properties. */
int read_conf_file(const char *path, struct params *properties, struct error *error);

#endif
