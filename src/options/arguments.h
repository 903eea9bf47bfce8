/* The one scanner of command lines: it sorts words into declared options and operands.
 *
 * A value follows its option as the next word or after '='. Hadoop's long names, such as -input,
 * may have two dashes too. "--" ends the options, and "-" is an operand. */
#ifndef FARO_OPTIONS_ARGUMENTS_H
#define FARO_OPTIONS_ARGUMENTS_H

#include "options/option.h"

/* A list of tables, for a syntax. */
#define OPTION_TABLES(...) ((const struct option *const[]){__VA_ARGS__, NULL})

struct syntax {
    const char *usage; /* in --help, before the options */
    const struct option *const *tables;
    const char *notes;  /* after them, or NULL */
    const char *advice; /* on an unknown option, or NULL */
    bool options_lead;  /* the first operand ends them */
    /* Optional: whether this first operand does so, as a script does that has options of its own.
     */
    bool (*ends_options)(const char *operand);
    bool passes_unknown; /* those options, and "--", are operands: another will read them */
};

struct given_option {
    const struct option *option, *table;
    const char *value; /* "" if it has none */
};

/* It borrows the words and the syntax. Its holder frees it, also after an error. */
struct arguments {
    const struct syntax *syntax;
    ARRAY(struct given_option) given; /* in order; one for each of several values */
    ARRAY(char *) operands;           /* followed by a NULL, which is not counted */
};

/* The words end with NULL. Values are checked. An error is one of usage. */
int arguments_scan(struct arguments *arguments, const struct syntax *syntax, char *const *words,
                   struct error *error);
void arguments_free(struct arguments *arguments);

/* An option that the syntax lacks was not given. */
bool argument_is_given(const struct arguments *arguments, const char *name);
/* These give the last value, or else the default, or else NULL or 0. */
const char *argument_text(const struct arguments *arguments, const char *name);
uint64_t argument_number(const struct arguments *arguments, const char *name);

/* Append to --help: the options alone, or all of it. */
void syntax_describe_options(const struct syntax *syntax, struct buffer *to);
void syntax_describe(const struct syntax *syntax, struct buffer *to);

#endif
