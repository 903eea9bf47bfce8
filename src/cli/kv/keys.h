/* The keys that 'faro kv get' and 'delete' are given. */
#ifndef FARO_CLI_KV_KEYS_H
#define FARO_CLI_KV_KEYS_H

#include "keyed/table.h"
#include "options/arguments.h"

#include <stdio.h>

/* The operands after the table, and then the lines of the file that --keys names, which are as
 * 'scan' prints them. Its holder sets the first two, zeroes the rest, and frees it. */
struct key_source {
    const struct arguments *arguments;
    struct kv_table *table;
    size_t operands_taken;
    FILE *file;
    char *line;
    size_t room, lines;
    struct buffer unmarked, stored, literal;
};

/* An error of usage unless there is a table, and some way to get keys. */
int check_key_operands(const struct arguments *arguments, struct error *error);
/* 1 with a stored key that is valid until the next, 0 at the end, or -1. */
int key_source_next(struct key_source *source, faro_bytes *key, struct error *error);
void key_source_free(struct key_source *source);

/* Whether a job of keys and values has written it. Other tables' keys are printed exactly. */
bool prints_as_jobs_text(const struct kv_table *table);

#endif
