/* A result as a table for a terminal. */
#ifndef FARO_CLI_SQL_GRID_H
#define FARO_CLI_SQL_GRID_H

#include "cli/sql/rows.h"

/* Reads all rows, with their names and types, and appends lines that fit the width. With
 * `may_cut`, a long result shows only its first and last rows. */
int draw_grid(struct result_reader *reader, size_t width, bool may_cut, struct buffer *to,
              struct error *error);

/* Appends the text, with an escape for each character that would steer a terminal, or hide. */
void append_harmless(struct buffer *to, faro_bytes text);
/* In columns, of such a text. */
size_t width_on_terminal(const struct buffer *text);

#endif
