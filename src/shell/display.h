/* Sizes, modes, times and tables, as Hadoop prints them. Private to this folder. */
#ifndef FARO_SHELL_DISPLAY_H
#define FARO_SHELL_DISPLAY_H

#include "base/units.h"
#include "vfs/vfs.h"

#include <stdio.h>

struct short_text display_size(uint64_t size, bool for_humans); /* "12345" or "12.1 K" */
struct short_text display_mode(uint32_t mode);                  /* "rwxr-xr-x" */
struct short_text display_minute(int64_t nanoseconds);          /* in the local time zone */
struct short_text display_second(int64_t nanoseconds);          /* in UTC */

#define MAX_COLUMNS 5

/* Starts zeroed but for its first two fields. */
struct text_table {
    size_t columns;
    bool aligns_right; /* all columns but the first */
    size_t widths[MAX_COLUMNS];
    struct buffer cells;
};

void text_table_add(struct text_table *table, const char *const *row);
/* Frees the table too. False if memory ran out. */
bool text_table_print(struct text_table *table, FILE *out);

#endif
