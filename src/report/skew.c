#include "report/skew.h"

#include "base/units.h"

#define LEAST_RATIO 3
/* Among many partitions, one holds nobody up until it is more than a slot's share. With fewer slots
 * than these, the user still hears of what would hold up a small cluster. */
#define LEAST_SLOTS 8

static const uint64_t least_sizes[] = {[SKEW_BYTES] = 64 * KIB, [SKEW_RECORDS] = 10000};

void skew_add(struct skew *skew, struct partition partition)
{
    skew->count++;
    for (enum skew_measure by = 0; by < SKEW_MEASURES; by++) {
        skew->totals[by] += partition.sizes[by];
        if (partition.sizes[by] > skew->largest[by].sizes[by])
            skew->largest[by] = partition;
    }
}

static uint64_t mean_of_others(const struct skew *skew, enum skew_measure by)
{
    return (skew->totals[by] - skew->largest[by].sizes[by]) / (skew->count - 1);
}

const struct partition *skew_find(const struct skew *skew)
{
    for (enum skew_measure by = 0; skew->count > 1 && by < SKEW_MEASURES; by++)
        if (skew->largest[by].sizes[by] >=
                MAX(least_sizes[by], LEAST_RATIO * mean_of_others(skew, by)) &&
            skew->largest[by].sizes[by] >= skew->totals[by] / MAX(skew->slots, LEAST_SLOTS))
            return &skew->largest[by];
    return NULL;
}

static struct short_text format_amount(enum skew_measure by, uint64_t amount)
{
    return by == SKEW_BYTES ? format_size(amount) : format_count((int64_t)amount);
}

void skew_describe(const struct skew *skew, struct buffer *to)
{
    const struct partition *largest = skew_find(skew);
    enum skew_measure by = (enum skew_measure)(largest - skew->largest);
    buffer_printf(to, "reducer %u got %.0f%% of the %s (%s", largest->reducer,
                  100.0 * (double)largest->sizes[by] / (double)skew->totals[by],
                  by == SKEW_BYTES ? "data" : "records",
                  format_amount(by, largest->sizes[by]).text);
    if (largest->keys)
        buffer_printf(to, " under %s key%s", format_count((int64_t)largest->keys).text,
                      plural(largest->keys));
    buffer_printf(to, "); the %s got %s", skew->count > 2 ? "average other" : "other",
                  format_amount(by, mean_of_others(skew, by)).text);
}

const char *skew_remedy(const struct skew *skew)
{
    if (!skew_find(skew)->keys)
        return "Another partitioner, or other keys, would spread the records.";
    return skew_find(skew)->keys == 1
               ? "One key cannot be divided among reducers. In a job of your own, add a combiner "
                 "or split the key."
               : "A combiner shrinks a hot key; another partitioner spreads many keys.";
}
