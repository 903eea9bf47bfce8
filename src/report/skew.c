#include "report/skew.h"

#include "base/units.h"

#define LEAST_RATIO 3
#define LEAST_BYTES (64 * KIB)

void skew_add(struct skew *skew, uint32_t reducer, uint64_t bytes, uint64_t keys)
{
    skew->partitions++;
    skew->total_bytes += bytes;
    if (bytes <= skew->largest_bytes)
        return;
    skew->largest = reducer;
    skew->largest_bytes = bytes;
    skew->largest_keys = keys;
}

static uint64_t mean_of_others(const struct skew *skew)
{
    return (skew->total_bytes - skew->largest_bytes) / (skew->partitions - 1);
}

bool skew_is_marked(const struct skew *skew)
{
    return skew->partitions > 1 && skew->largest_bytes >= LEAST_BYTES &&
           skew->largest_bytes >= LEAST_RATIO * mean_of_others(skew);
}

void skew_describe(const struct skew *skew, struct buffer *to)
{
    buffer_printf(to, "reducer %u got %.0f%% of the data (%s under %s key%s); the %s got %s",
                  skew->largest, 100.0 * (double)skew->largest_bytes / (double)skew->total_bytes,
                  format_size(skew->largest_bytes).text,
                  format_count((int64_t)skew->largest_keys).text, plural(skew->largest_keys),
                  skew->partitions > 2 ? "average other" : "other",
                  format_size(mean_of_others(skew)).text);
}

const char *skew_remedy(const struct skew *skew)
{
    return skew->largest_keys == 1
               ? "One key cannot be divided among reducers: add a combiner, or split the key."
               : "A combiner shrinks a hot key; another partitioner spreads many keys.";
}
