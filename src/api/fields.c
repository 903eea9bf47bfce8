/* The job API's compound keys and values: fields, and pairs. */
#include "api/context.h"
#include "base/numbers/decimal.h"
#include "sort/partitioner.h"

#include <math.h>

static struct workspace *workspace_of(faro_task *task)
{
    return &task->tables.workspaces[task->out.target == EMIT_COMBINED];
}

void workspace_free(struct workspace *workspace)
{
    buffer_free(&workspace->fields);
    buffer_free(&workspace->pair);
    buffer_free(&workspace->first);
}

void task_free_workspaces(faro_task *task)
{
    for (size_t i = 0; i < COUNT_OF(task->tables.workspaces); i++)
        workspace_free(&task->tables.workspaces[i]);
}

/* Empties the buffer, whose bytes stay where they are until it is next used. */
static faro_bytes take(faro_task *task, struct buffer *buffer)
{
    faro_bytes bytes = buffer_bytes(buffer);
    if (UNLIKELY(buffer->failed))
        faro_fail(task, "out of memory");
    buffer->size = 0;
    return bytes;
}

/* ---- Fields ---- */

void faro_put(faro_task *task, faro_bytes fields)
{
    buffer_append_quickly(&workspace_of(task)->fields, fields);
}

void faro_put_text(faro_task *task, const char *text)
{
    faro_put(task, bytes_of(text, strlen(text) + 1));
}

void faro_put_number(faro_task *task, double number)
{
    char text[DECIMAL_ROOM + 1], *end = text;
    if (fabs(number) <= 0x1p53 && number == trunc(number))
        end = print_long(text, (int64_t)number);
    else if (!isnan(number))
        end = print_double(text, number);
    *end++ = '\0';
    faro_put(task, bytes_of(text, (size_t)(end - text)));
}

void faro_put_long(faro_task *task, int64_t number)
{
    char text[DECIMAL_ROOM + 1], *end = print_long(text, number);
    *end++ = '\0';
    faro_put(task, bytes_of(text, (size_t)(end - text)));
}

faro_bytes faro_take(faro_task *task)
{
    return take(task, &workspace_of(task)->fields);
}

/* ---- Pairs ----
 *
 * A NUL ends the first part. In that part, the bytes 0 and 1 become 1 1 and 1 2, which keeps its
 * order. */

#define ESCAPE 1

faro_bytes faro_pair(faro_task *task, faro_bytes first, faro_bytes second)
{
    struct buffer *pair = &workspace_of(task)->pair;
    char *to = buffer_extend(pair, 2 * first.size + 1 + second.size + COPY_SLACK);
    if (to) {
        for (size_t i = 0; i < first.size; i++) {
            bool is_escaped = (unsigned char)first.data[i] <= ESCAPE;
            *to = ESCAPE;
            to += is_escaped;
            *to++ = (char)(first.data[i] + is_escaped);
        }
        *to++ = '\0';
        pair->size = (size_t)(copy_with_slack(to, second) - pair->data);
    }
    return take(task, pair);
}

static faro_bytes escaped_first(faro_bytes pair)
{
    return bytes_of(pair.data, pair.size ? strnlen(pair.data, pair.size) : 0);
}

faro_bytes faro_first(faro_task *task, faro_bytes pair)
{
    faro_bytes escaped = escaped_first(pair);
    struct buffer *first = &workspace_of(task)->first;
    char *to = buffer_extend(first, escaped.size);
    if (to) {
        for (size_t i = 0; i < escaped.size; i++) {
            bool is_escaped = escaped.data[i] == ESCAPE && i + 1 < escaped.size;
            i += is_escaped;
            *to++ = (char)(escaped.data[i] - is_escaped);
        }
        first->size = (size_t)(to - first->data);
    }
    return take(task, first);
}

faro_bytes faro_second(faro_bytes pair)
{
    return bytes_after(pair, MIN(escaped_first(pair).size + 1, pair.size));
}

int faro_group_by_first(faro_bytes a, faro_bytes b)
{
    return bytes_compare(escaped_first(a), escaped_first(b));
}

int faro_partition_by_first(faro_task *task, faro_bytes pair, int reducers)
{
    (void)task;
    return (int)(hadoop_hash(escaped_first(pair), FARO_TEXT) & INT32_MAX) % reducers;
}
