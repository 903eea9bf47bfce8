#include "attempt/hot_key.h"

#include "api/job_kind.h"
#include "base/escape.h"
#include "base/numbers/number.h"
#include "format/writable.h"

/* Keys are users' data, so the log gets only those that may explain a slow reducer. */
#define LEAST_RECORDS 1000
#define LEAST_RECORDS_FROM_EACH_MAP 2
#define LEAST_SHARE_OF_REDUCER 8 /* as a divisor */

/* NULs do not count, since they end a table's cells and the first part of a pair. */
static bool is_text(faro_bytes key)
{
    for (size_t at = 0, size; at < key.size; at += size)
        if (!(size = key.data[at] ? printable_size(bytes_after(key, at)) : 1))
            return false;
    return true;
}

static void name_cells(faro_bytes key, struct buffer *to)
{
    key.size -= key.size && !key.data[key.size - 1];
    bool has_many = memchr(key.data, 0, key.size);
    buffer_printf(to, "%s", has_many ? "(" : "");
    for (size_t at = 0, size; at <= key.size; at += size + 1) {
        size = strnlen(key.data + at, key.size - at);
        buffer_printf(to, "%s", at ? ", " : "");
        if (at >= MAX_KEY_NAME) {
            buffer_printf(to, "...");
            break;
        }
        append_quoted(to, bytes_of(key.data + at, size), MAX_KEY_NAME - at);
    }
    buffer_printf(to, "%s", has_many ? ")" : "");
}

/* The first part of a pair has no declared type, nor has a front end's key. */
static faro_type type_by_looks(faro_bytes part)
{
    int64_t whole;
    double real;
    return is_text(part)                ? FARO_TEXT
           : long_decode(part, &whole)  ? FARO_LONG
           : double_decode(part, &real) ? FARO_DOUBLE
                                        : FARO_TEXT;
}

static void name_key(faro_task *task, faro_bytes key, struct buffer *to)
{
    faro_type type = task->kind ? type_by_looks(key) : task->job->key_type;
    if (task->job->group == faro_group_by_first) {
        key = faro_first(task, key);
        type = type_by_looks(key);
    }
    struct error ignored;
    if ((type == FARO_LONG || type == FARO_DOUBLE) &&
        !writable_print(writable_for_type(type), key, to, &ignored))
        return;
    if (is_text(key))
        name_cells(key, to);
    else
        append_quoted(to, key, MAX_KEY_NAME);
}

static const char *advice_for(const faro_job *job)
{
    if (job->hot_key_advice)
        return job->hot_key_advice;
    if (!job->reduce)
        return "The job only sorts, so add something to the key that tells its records apart.";
    if (job->group)
        return "Put more of the key into the part that `.group` and `.partition` go by, and merge "
               "those groups in a second job.";
    if (job->combine)
        return "The job's `.combine` left that many. Make it keep fewer, or add a number to the "
               "key and merge the results in a second job.";
    return "Give the job a `.combine`, which shrinks the key in each map. A reduce that adds up "
           "can be its own combiner.";
}

struct hot_key find_hot_key(faro_task *task, const struct largest_group *largest,
                            struct buffer *words)
{
    const struct job_kind *kind = task->kind;
    if (kind && kind->largest_group)
        largest = kind->largest_group(task);
    uint64_t least = MAX(LEAST_RECORDS_FROM_EACH_MAP * (uint64_t)task->attempt->inputs,
                         MAX(LEAST_RECORDS, largest->total / LEAST_SHARE_OF_REDUCER));
    if (largest->records < least || largest->key.failed ||
        (task->job->needs_one_reducer && task->job->needs_one_reducer(task)))
        return (struct hot_key){0};

    faro_bytes key = bytes_of(buffer_text(&largest->key), largest->key.size);
    const char *advice = advice_for(task->job);
    buffer_truncate(words, 0);
    if (kind && kind->describe_hot_key)
        advice = kind->describe_hot_key(task, key, words);
    else
        name_key(task, key, words);
    return advice && !words->failed ? (struct hot_key){largest->records, buffer_text(words), advice}
                                    : (struct hot_key){0};
}
