/* Small parts of reading a command's arguments and answering them. */
#ifndef FARO_CLI_ARGUMENTS_H
#define FARO_CLI_ARGUMENTS_H

#include "base/error.h"

#include <jansson.h>

struct text_option {
    const char *flag;
    const char **value;
};

/* If **next is one of the options, as FLAG VALUE or FLAG=VALUE, this takes it, moves on to its last
 * argument, and returns 1. Otherwise 0, or -1. The list ends with a zeroed option. */
int take_text_option(const struct text_option *options, char *const **next, struct error *error);

bool asks_for_help(const char *argument);
/* Hadoop's commands take -help as well. The argument may be NULL. */
bool asks_for_hadoop_help(const char *argument);
/* Returns the exit status. */
int say_help(const char *text);
/* Prints an object on stdout, with the "version" that all of Faro's JSON has. */
void print_versioned(json_t *fields);

#endif
