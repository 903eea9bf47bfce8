#include "report/findings/skew.h"

#include "base/json_text.h"
#include "base/units.h"
#include "sql/job.h"

#define LEAST_RATIO 3
/* Among many partitions, one holds nobody up until it is more than a slot's share. With fewer slots
 * than these, the user still hears of what would hold up a small cluster. */
#define LEAST_SLOTS 8
/* One key in so many records is too hot for any number of reducers. */
#define HOT_KEY_DIVISOR 3

static const uint64_t least_sizes[] = {
    [BY_BYTES] = 64 * KIB, [BY_RECORDS] = 10000, [BY_TIME] = 500 * MILLISECOND};

static uint64_t mean_of_others(uint64_t total, uint64_t own, uint64_t count)
{
    return count > 1 ? (total - own) / (count - 1) : 0;
}

static uint64_t usual_size(const struct partition_sizes *sizes,
                           const struct partition_size *partition, enum measure by)
{
    return mean_of_others(sizes->total.sizes[by], partition->sizes[by], sizes->count);
}

static double share(const struct partition_sizes *sizes, const struct partition_size *partition,
                    enum measure by)
{
    return (double)partition->sizes[by] / (double)MAX(sizes->total.sizes[by], 1);
}

/* Otherwise a long time says more of its rank than of the partition. */
static bool had_more_to_do(const struct partition_sizes *sizes,
                           const struct partition_size *partition)
{
    uint64_t usually_written =
        mean_of_others(sizes->total.written, partition->written, sizes->count);
    return 2 * partition->sizes[BY_RECORDS] > 3 * usual_size(sizes, partition, BY_RECORDS) ||
           partition->written >= MAX(least_sizes[BY_BYTES], LEAST_RATIO * usually_written);
}

static bool stands_out(const struct partition_sizes *sizes, enum measure by, uint32_t slots)
{
    const struct partition_size *largest = &sizes->largest[by];
    return sizes->count > 1 &&
           largest->sizes[by] >=
               MAX(least_sizes[by], LEAST_RATIO * usual_size(sizes, largest, by)) &&
           largest->sizes[by] >= sizes->total.sizes[by] / MAX(slots, LEAST_SLOTS) &&
           (by != BY_TIME || had_more_to_do(sizes, largest));
}

static bool is_hot_anywhere(const struct partition_sizes *sizes, struct hot_key key)
{
    uint64_t all = sizes->total.sizes[BY_RECORDS];
    return key.records <= all &&
           key.records >= MAX(least_sizes[BY_RECORDS], all / HOT_KEY_DIVISOR) &&
           key.records >= LEAST_RATIO * mean_of_others(all, key.records, sizes->total.keys);
}

/* Its hot key must be half of what it has too many, or half of all if it has none too many. */
static struct hot_key key_to_blame(const struct partition_sizes *sizes,
                                   const struct partition_size *partition)
{
    struct hot_key key = hot_key_from_field(partition->hot_key);
    uint64_t records = partition->sizes[BY_RECORDS];
    uint64_t usual = usual_size(sizes, partition, BY_RECORDS);
    uint64_t excess = 2 * records > 3 * usual ? records - usual : records;
    return 2 * key.records >= excess ? key : (struct hot_key){0};
}

struct skew skew_find(const struct partition_sizes *sizes, uint32_t slots, const json_t *outline)
{
    struct skew skew = {sizes, &sizes->hottest, BY_RECORDS,
                        hot_key_from_field(sizes->hottest.hot_key), outline};
    if (is_hot_anywhere(sizes, skew.key))
        return skew;
    skew = (struct skew){.sizes = sizes, .outline = outline};
    for (enum measure by = 0; by < MEASURES; by++) {
        const struct partition_size *largest = &sizes->largest[by];
        /* Time varies from run to run, so it speaks only where the others have nothing to say. */
        bool is_clearer =
            !skew.partition ||
            (by != BY_TIME && share(sizes, largest, by) > share(sizes, skew.partition, skew.by));
        if (is_clearer && stands_out(sizes, by, slots))
            skew = (struct skew){sizes, largest, by, key_to_blame(sizes, largest), outline};
    }
    return skew;
}

bool skew_defeats_reducers(const struct skew *skew)
{
    /* A query spreads its keys evenly, so only a common one makes a partition large. */
    if (skew->outline)
        return skew->partition;
    return skew->key.records &&
           3 * skew->key.records >= 2 * skew->sizes->largest[BY_RECORDS].sizes[BY_RECORDS];
}

static struct short_text format_amount(enum measure by, uint64_t amount)
{
    return by == BY_BYTES     ? format_size(amount)
           : by == BY_RECORDS ? format_count((int64_t)amount)
                              : format_duration((int64_t)amount);
}

void skew_describe(const struct skew *skew, struct buffer *to)
{
    static const char *const nouns[] = {
        [BY_BYTES] = "data", [BY_RECORDS] = "records", [BY_TIME] = "reducers' time"};
    const struct partition_sizes *sizes = skew->sizes;
    const struct partition_size *partition = skew->partition;
    enum measure by = skew->by;
    const char *verb = by == BY_TIME ? "took" : "got";
    uint64_t records = skew->key.records;
    if (records)
        buffer_printf(to, "the key %s has %.0f%% of the records (%s)%s", skew->key.name,
                      100.0 * (double)records / (double)MAX(sizes->total.sizes[BY_RECORDS], 1),
                      format_amount(BY_RECORDS, records).text, sizes->count > 1 ? ", so " : "");
    if (sizes->count > 1)
        buffer_printf(to, "reducer %u %s %.0f%% of %s%s", partition->reducer, verb,
                      100 * share(sizes, partition, by), records && by == BY_RECORDS ? "" : "the ",
                      records && by == BY_RECORDS         ? "them"
                      : skew->outline && by == BY_RECORDS ? "rows"
                                                          : nouns[by]);
    if (records)
        return;
    buffer_printf(to, " (%s", format_amount(by, partition->sizes[by]).text);
    if (partition->keys)
        buffer_printf(to, " %s %s key%s", by == BY_TIME ? "for" : "under",
                      format_count((int64_t)partition->keys).text, plural(partition->keys));
    buffer_printf(to, "); the %s %s %s", sizes->count > 2 ? "average other" : "other", verb,
                  format_amount(by, usual_size(sizes, partition, by)).text);
}

static const char *remedy_without_key(const struct skew *skew)
{
    const struct partition_size *partition = skew->partition;
    uint64_t usual = usual_size(skew->sizes, partition, BY_RECORDS);
    if (!partition->keys)
        return "Another partitioner, or other keys, would spread the records.";
    if (partition->keys == 1)
        return "More reducers cannot divide one key. Split it, or make its values smaller.";
    if (2 * partition->sizes[BY_RECORDS] > 3 * usual)
        return "If the partitioner goes by a part of the key, one value of that part is too "
               "common: make it go by more. Otherwise try another number of `--reducers`.";
    return "It has about as many records as the others, so look for a key whose values, or whose "
           "results, are very large.";
}

/* No task of a query looks for its most common key, so this names the exchange instead. */
static void advise_query(const struct skew *skew, struct buffer *to)
{
    const json_t *maps = json_object_get(skew->outline, "maps"), *largest = NULL;
    for (size_t i = 0; i < json_array_size(maps); i++) {
        const json_t *group = json_array_get(maps, i);
        if (strcmp(text_field(group, "route"), "broadcast") != 0 &&
            (!largest || number_field(group, "rows_out") > number_field(largest, "rows_out")))
            largest = group;
    }
    if (!strcmp(text_field(largest, "route"), "range")) {
        buffer_printf(to, "Rows that are equal in the order go to one reducer. A further column in "
                          "`ORDER BY` would spread them.");
        return;
    }
    buffer_printf(to,
                  "The exchange \"%s\" sends rows with equal keys to one reducer, so more reducers "
                  "cannot divide a common key. If that stands for a missing value, filter it out.",
                  text_field(largest, "exchange"));
    if (strstr(text_field(json_object_get(skew->outline, "reduce"), "work"), "join"))
        buffer_printf(to,
                      " A join needs no shuffle if one side fits in `-D " SQL_BROADCAST_SIZE "`.");
}

void skew_advise(const struct skew *skew, struct buffer *to)
{
    if (skew->outline)
        advise_query(skew, to);
    else if (skew->key.records)
        buffer_printf(to, "More reducers cannot divide one key. %s", skew->key.advice);
    else
        buffer_printf(to, "%s", remedy_without_key(skew));
}
