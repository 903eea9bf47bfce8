#include "python/kept_counts.h"

#include "api/output/continued_groups.h"
#include "python/job.h"

struct counted_keys {
    struct group_feed base;
    faro_task *task;
    struct group_feed *spellings;
    faro_bytes next_key;
    faro_values *next_counts; /* NULL after the last */

    struct buffer key, count;
    faro_values values;
    bool has_value;
};

static bool next_value(faro_values *values)
{
    struct counted_keys *keys =
        (struct counted_keys *)((char *)values - offsetof(struct counted_keys, values));
    bool has_value = keys->has_value;
    keys->has_value = false;
    return has_value;
}

static faro_bytes spelling_of(faro_bytes key)
{
    faro_bytes rest = bytes_after(key, canonical_part(key).size);
    return bytes_of(rest.data, rest.size ? rest.size - SPELLED_KEY_TAIL : 0);
}

static uint64_t count_spellings(struct counted_keys *keys, faro_bytes canonical)
{
    uint64_t total = 0;
    do {
        for (int64_t count; faro_next_long(keys->next_counts, &count);)
            total += (uint64_t)count;
        keys->next_counts = keys->spellings->next(keys->spellings, &keys->next_key);
    } while (keys->next_counts && bytes_equal(canonical_part(keys->next_key), canonical));
    return total;
}

static faro_values *next_counted_key(struct group_feed *base, faro_bytes *key)
{
    struct counted_keys *keys = (struct counted_keys *)base;
    if (!keys->next_counts)
        return NULL;
    keys->key.size = keys->count.size = 0;
    buffer_append_quickly(&keys->key, keys->next_key);
    *key = canonical_part(buffer_bytes(&keys->key));
    buffer_append_byte(&keys->count, KEPT_COUNT_MARK);
    wire_put(&keys->count, count_spellings(keys, *key));
    buffer_append_quickly(&keys->count, spelling_of(buffer_bytes(&keys->key)));
    if (keys->key.failed || keys->count.failed)
        faro_fail(keys->task, "out of memory");
    keys->values = (faro_values){next_value, {*key, buffer_bytes(&keys->count)}};
    keys->has_value = true;
    return task_has_failed(keys->task) ? NULL : &keys->values;
}

/* The values are the kept count, if there is one, and the new one, which both stay valid. The
 * spelling that stands is the one that a shuffle of all the input would have put first. */
static int add_counts(faro_task *task, faro_bytes key, faro_values *values, struct buffer *total)
{
    (void)key;
    uint64_t sum = 0;
    faro_bytes spelling = FARO_EMPTY;
    for (bool is_first = true; values->next(values); is_first = false) {
        faro_bytes value = values->current.value;
        if (!value.size || *value.data != KEPT_COUNT_MARK)
            return faro_reject(task, OTHER_SHUFFLE);
        struct wire count = {bytes_after(value, 1), false};
        sum += wire_get(&count);
        if (count.failed)
            return faro_reject(task, "the table has a malformed count");
        if (is_first || bytes_compare(count.rest, spelling) < 0)
            spelling = count.rest;
    }
    buffer_append_byte(total, KEPT_COUNT_MARK);
    wire_put(total, sum);
    buffer_append_quickly(total, spelling);
    return 0;
}

int reduce_kept_counts(faro_task *task, struct group_feed *new_groups,
                       int (*reduce)(faro_task *task, struct group_feed *groups))
{
    struct counted_keys keys = {{next_counted_key}, task, .spellings = new_groups};
    keys.next_counts = new_groups->next(new_groups, &keys.next_key);
    int status =
        reduce_continued_groups(task, &keys.base, &(struct own_reducer){add_counts, reduce});
    buffer_free(&keys.key);
    buffer_free(&keys.count);
    return status;
}
