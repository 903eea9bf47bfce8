/* One spelling for the keys of a table that the user wants taken as the same. */
#ifndef FARO_FORMAT_CSV_KEY_SPELLING_H
#define FARO_FORMAT_CSV_KEY_SPELLING_H

#include "base/params.h"

#define PARAM_TABLE_CASE "table.case"
#define PARAM_TABLE_TRIM "table.trim"
#define PARAM_TABLE_ZEROS "table.zeros"

/* Sets of these say which differences are to go. */
enum { SPELL_LOWER = 1, SPELL_UPPER = 2, SPELL_TRIMMED = 4, SPELL_WITHOUT_ZEROS = 8 };

struct key_spelling {
    unsigned changes;
    unsigned undecided; /* the changes that the user has neither asked for nor ruled out */
    char point;
};

int key_spelling_read(struct key_spelling *spelling, const struct params *params,
                      struct error *error);
/* Replaces the buffer's content by the fields as they are then spelled. Letters are those of UTF-8;
 * other bytes stay. */
int respell_fields(struct key_spelling spelling, faro_bytes fields, struct buffer *to,
                   struct error *error);

#endif
