#include "shell/display.h"

#include <inttypes.h>
#include <time.h>

struct short_text display_size(uint64_t size, bool for_humans)
{
    struct short_text shown;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64, size);
    for (int power = 1; for_humans && size >= KIB; power++) {
        uint64_t unit = (uint64_t)1 << 10 * power;
        unsigned tenths = (unsigned)MIN(size / unit, 1024) * 10 +
                          (unsigned)((size % unit * 10 + unit / 2) / unit);
        if (tenths >= 10240)
            continue;
        char prefix = " KMGTPE"[power];
        if (size % unit)
            snprintf(shown.text, sizeof shown.text, "%u.%u %c", tenths / 10, tenths % 10, prefix);
        else
            snprintf(shown.text, sizeof shown.text, "%u %c", tenths / 10, prefix);
        break;
    }
    return shown;
}

struct short_text display_mode(uint32_t mode)
{
    struct short_text shown = {"rwxrwxrwx"};
    for (int i = 0; i < 9; i++)
        if (!(mode & 0400u >> i))
            shown.text[i] = '-';
    if (mode & 01000)
        shown.text[8] = mode & 1 ? 't' : 'T';
    return shown;
}

struct short_text display_minute(int64_t nanoseconds)
{
    struct short_text shown = {""};
    struct tm parts;
    if (localtime_r(&(time_t){nanoseconds / 1000 / SECOND}, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M", &parts);
    return shown;
}

struct short_text display_second(int64_t nanoseconds)
{
    struct short_text shown = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){nanoseconds / 1000 / SECOND}, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S", &parts);
    return shown;
}

void text_table_add(struct text_table *table, const char *const *row)
{
    for (size_t i = 0; i < table->columns; i++) {
        table->widths[i] = MAX(table->widths[i], strlen(row[i]));
        buffer_append(&table->cells, row[i], strlen(row[i]) + 1);
    }
}

bool text_table_print(struct text_table *table, FILE *out)
{
    bool is_whole = !table->cells.failed;
    size_t column = 0;
    for (size_t at = 0; is_whole && at < table->cells.size;
         at += strlen(table->cells.data + at) + 1) {
        bool is_last = ++column == table->columns;
        int width = (int)table->widths[column - 1];
        if (!table->aligns_right || column == 1)
            width = is_last ? 0 : -width;
        fprintf(out, "%*s%s", width, table->cells.data + at, is_last ? "\n" : "  ");
        column = is_last ? 0 : column;
    }
    buffer_free(&table->cells);
    return is_whole;
}
