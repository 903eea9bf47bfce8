/* A sweep's command, with its placeholders. No shell reads it, or what is put into it. */
#ifndef FARO_SWEEP_TEMPLATE_H
#define FARO_SWEEP_TEMPLATE_H

#include "base/system/word_list.h"
#include "sweep/config.h"

struct sweep_case {
    uint32_t number;   /* from 1, in the order of the file */
    uint64_t key;      /* by which its records are known, wherever its line has moved to */
    faro_bytes fields; /* its whole line, and then each word or cell; each ends in a NUL */
};

/* The line for 0, or else a word or a cell. It ends in a NUL; its data is NULL if there is none. */
faro_bytes case_field(const struct sweep_case *which, size_t index);

struct piece {
    enum { PIECE_TEXT, PIECE_FIELD, PIECE_NUMBER, PIECE_END_OF_WORD } kind;
    faro_bytes text; /* as in the command */
    size_t field;
    bool is_repeated; /* an earlier placeholder has the same text */
};

/* It borrows the configuration's words. Its holder frees it, also after an error. */
struct command_template {
    ARRAY(struct piece) pieces;
    size_t last_field; /* the highest that it uses */
    bool uses_names;
    bool program_varies; /* from case to case */
};

/* `names` are the fields of a table's header, and are empty for a file of lines. */
int template_parse(struct command_template *command, const struct sweep_config *config,
                   faro_bytes names, struct error *error);
void template_free(struct command_template *command);

bool template_uses(const struct command_template *command, size_t field);
bool template_uses_number(const struct command_template *command);
/* Of the value of each placeholder, by its name, wherever and however often the command has it. */
uint64_t template_hash(const struct command_template *command, const struct sweep_case *which);
/* Adds the case's command. */
void template_fill(const struct command_template *command, const struct sweep_case *which,
                   struct word_list *words);
/* Adds the command as all cases have it, with ANY_VALUE for each placeholder. */
#define ANY_VALUE "\1"
void template_outline(const struct command_template *command, struct word_list *words);

#endif
