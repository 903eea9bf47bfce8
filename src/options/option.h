/* An option is declared once, in a table beside the code that heeds it. Scanning a command line,
 * checking values, suggesting a spelling and --help all read that table, and the man page and the
 * completion read --help. A parameter, which is given with -D, is declared in the same way. */
#ifndef FARO_OPTIONS_OPTION_H
#define FARO_OPTIONS_OPTION_H

#include "base/params.h"

enum option_type {
    OPTION_FLAG,   /* takes no value */
    OPTION_TEXT,   /* any, which its owner checks */
    OPTION_CHOICE, /* one of the words in .value; as a number, its index */
    OPTION_SWITCH, /* on, off, true or false */
    OPTION_COUNT,
    OPTION_SIZE, /* as a number, bytes */
    OPTION_TIME, /* as a number, milliseconds */
};

/* A table of these ends with {0}, and a list of tables with NULL. */
struct option {
    const char *name;
    const char *value; /* as --help shows it: a word such as SIZE, or choices such as on|off */
    const char *help;  /* NULL keeps it out of --help */
    enum option_type type;
    uint64_t least, most; /* of a number; 0 for no most */
    const char *preset;   /* the default, as it would be typed */
    const char *alias;
    const char *refusal; /* why it cannot be given, to follow its name */

    bool ignores_case;      /* of a choice */
    bool joins_value;       /* as in -Dname=value */
    bool value_is_optional; /* and so is never the next word */
    bool takes_several;     /* all words up to the next option */
    bool only_leads;        /* after the first operand, it is no option */

    const void *meaning; /* its owner's */
};

/* NULL if the table, which may be NULL, has no such name. One that ends in a dot stands for all
 * that start with it. */
const struct option *option_find(const struct option *table, const char *name);

/* Checks a value, and gives its number if it has one. `name` is the option's in the message. */
int option_parse(const struct option *option, const char *name, const char *text, uint64_t *number,
                 struct error *error);

/* The search for what a misspelt name was meant to be. It starts zeroed but for `typed`. */
struct spelling {
    const char *typed, *nearest; /* the second stays NULL while none is near */
    size_t edits;
};

void spelling_consider(struct spelling *spelling, const char *name);
/* Each that --help shows. */
void spelling_consider_table(struct spelling *spelling, const struct option *table);
/* Adds "; did you mean ...?" to the error, if a name is near. Returns -1. */
int spelling_suggest(const struct spelling *spelling, struct error *error);

/* Fills the error for a parameter that nobody declares. */
int refuse_parameter(const struct spelling *spelling, struct error *error);
/* Refuses a parameter that has the prefix, and is not in the table. */
int options_check_names(const struct option *table, const char *prefix, const struct params *params,
                        struct error *error);

/* Append lines of --help. */
void option_describe(const struct option *option, struct buffer *to);
void options_describe(const struct option *table, struct buffer *to);

#endif
