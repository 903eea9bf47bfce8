#include "streaming/process/reporter.h"

#include <errno.h>
#include <stdio.h>

#define STATUS_MAX 200

static bool take_prefix(faro_bytes *line, const char *prefix)
{
    faro_bytes wanted = faro_text(prefix);
    if (line->size < wanted.size || memcmp(line->data, prefix, wanted.size) != 0)
        return false;
    *line = bytes_after(*line, wanted.size);
    return true;
}

/* GROUP,NAME,AMOUNT */
static bool count(faro_task *task, faro_bytes fields)
{
    char *copy = strndup(fields.data, fields.size), *amount = copy, *end = NULL;
    const char *group = strsep(&amount, ",");
    const char *name = strsep(&amount, ",");
    errno = 0;
    long long number = amount ? strtoll(amount, &end, 10) : 0;
    bool valid = amount && !errno && end != amount && !end[strspn(end, " \t")];
    if (valid)
        faro_count(task, group, name, number);
    free(copy);
    return valid;
}

void reporter_take_line(faro_task *task, faro_bytes line, struct buffer *status)
{
    faro_bytes rest = line;
    if (take_prefix(&rest, "reporter:")) {
        if (take_prefix(&rest, "status:")) {
            buffer_truncate(status, 0);
            buffer_append(status, rest.data, MIN(rest.size, STATUS_MAX));
            return;
        }
        if (take_prefix(&rest, "counter:") && count(task, rest))
            return;
        fputs("warning: cannot read this line: ", stdout);
    }
    fwrite(line.data, 1, line.size, stdout);
    putchar('\n');
}
