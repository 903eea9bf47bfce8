#include "streaming/aggregate.h"

#include "base/decimal.h"

#include <errno.h>
#include <math.h>

/* `add` returns NULL, or what is wrong with the value. */
struct aggregate_function {
    const char *name;
    const char *(*add)(struct aggregate *aggregate, faro_bytes value, int64_t times);
    void (*report)(struct aggregate *aggregate);
};

#define NOT_WHOLE "is not a whole number that fits in 64 bits"

/* Copies a short value and ends it with a NUL. */
static bool as_string(faro_bytes value, char *string, size_t room)
{
    if (!value.size || value.size >= room || memchr(value.data, 0, value.size))
        return false;
    memcpy(string, value.data, value.size);
    string[value.size] = '\0';
    return true;
}

static bool parse_long(faro_bytes value, int64_t *number)
{
    char text[64], *end;
    if (!as_string(value, text, sizeof text))
        return false;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return !errno && end != text && !*end;
}

static const char *add_long(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    int64_t number;
    if (!parse_long(value, &number))
        return NOT_WHOLE;
    aggregate->whole += (wide_sum)number * times;
    return NULL;
}

static const char *keep_extreme_long(struct aggregate *aggregate, faro_bytes value, bool largest)
{
    int64_t number;
    if (!parse_long(value, &number))
        return NOT_WHOLE;
    if (!aggregate->distinct || (number > aggregate->whole) == largest)
        aggregate->whole = number;
    return NULL;
}

static const char *keep_largest_long(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    (void)times;
    return keep_extreme_long(aggregate, value, true);
}

static const char *keep_smallest_long(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    (void)times;
    return keep_extreme_long(aggregate, value, false);
}

static const char *add_double(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    char text[512], *end = text;
    double number = as_string(value, text, sizeof text) ? strtod(text, &end) : 0;
    if (end == text || end[strspn(end, " ")])
        return "is not a number";
    /* One at a time, which rounds as Hadoop does. */
    while (times-- > 0)
        aggregate->real += number;
    return NULL;
}

static const char *keep_last(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    (void)times;
    buffer_truncate(&aggregate->text, 0);
    buffer_append(&aggregate->text, value.data, value.size);
    return NULL;
}

static const char *keep_first(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    return aggregate->distinct ? NULL : keep_last(aggregate, value, times);
}

static const char *count_distinct(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    (void)value, (void)times;
    aggregate->whole++;
    return NULL;
}

/* A value is a name, or a name, a tab and a count. */
static const char *add_bar(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    const char *tab = memrchr(value.data, '\t', value.size);
    struct histogram_bar bar = {aggregate->text.size, tab ? (size_t)(tab - value.data) : value.size,
                                0};
    int64_t count = 1;
    if (tab && !parse_long(bytes_after(value, bar.size + 1), &count))
        return "does not end in a whole number that fits in 64 bits";
    bar.count = (wide_sum)count * times;
    buffer_append(&aggregate->text, value.data, bar.size);
    aggregate->text.failed |= !ARRAY_PUSH(&aggregate->bars, bar);
    return NULL;
}

static void report_text(struct aggregate *aggregate)
{
    (void)aggregate;
}

static void append_whole(struct buffer *to, wide_sum number)
{
    char room[48], *end = room + sizeof room, *start = end;
    for (wide_sum rest = number; rest || start == end; rest /= 10)
        *--start = (char)('0' + abs((int)(rest % 10)));
    if (number < 0)
        *--start = '-';
    buffer_append(to, start, (size_t)(end - start));
}

static void report_long(struct aggregate *aggregate)
{
    append_whole(&aggregate->text, aggregate->whole);
}

static void append_double(struct buffer *to, double number)
{
    char room[DECIMAL_ROOM];
    buffer_append(to, room, (size_t)(print_double(room, number) - room));
}

static void report_double(struct aggregate *aggregate)
{
    append_double(&aggregate->text, aggregate->real);
}

static int compare_names(const void *left, const void *right, void *names)
{
    const struct histogram_bar *a = left, *b = right;
    return bytes_compare(bytes_of((char *)names + a->start, a->size),
                         bytes_of((char *)names + b->start, b->size));
}

static int compare_counts(const void *left, const void *right)
{
    const struct histogram_bar *a = left, *b = right;
    return (a->count > b->count) - (a->count < b->count);
}

/* Counts that doubles would round are measured from their median. The others round as in Hadoop. */
static double deviation_of(const struct histogram_bar *sorted, size_t count, wide_sum total)
{
    wide_sum median = sorted[count / 2].count, origin = fabs((double)total) < 0x1p53 ? 0 : median;
    double mean = (double)(total - origin * (wide_sum)count) / (double)count, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double distance = (double)(sorted[i].count - origin) - mean;
        squares += distance * distance;
    }
    return sqrt(squares / (double)count);
}

/* How many names there are, then the least, median, greatest,
 * mean and deviation of their counts. */
static void report_histogram(struct aggregate *aggregate)
{
    struct histogram_bar *bars = aggregate->bars.items;
    if (aggregate->text.failed)
        return;
    qsort_r(bars, aggregate->bars.count, sizeof *bars, compare_names, aggregate->text.data);
    size_t count = 1;
    for (size_t i = 1; i < aggregate->bars.count; i++) {
        if (compare_names(&bars[count - 1], &bars[i], aggregate->text.data))
            bars[count++] = bars[i];
        else
            bars[count - 1].count += bars[i].count;
    }
    qsort(bars, count, sizeof *bars, compare_counts);
    wide_sum total = 0;
    for (size_t i = 0; i < count; i++)
        total += bars[i].count;

    buffer_truncate(&aggregate->text, 0);
    wide_sum wholes[] = {count, bars[0].count, bars[count / 2].count, bars[count - 1].count};
    for (size_t i = 0; i < COUNT_OF(wholes); i++) {
        append_whole(&aggregate->text, wholes[i]);
        buffer_printf(&aggregate->text, "\t");
    }
    append_double(&aggregate->text, (double)total / (double)count);
    buffer_printf(&aggregate->text, "\t");
    append_double(&aggregate->text, deviation_of(bars, count, total));
}

static const struct aggregate_function functions[] = {
    {"LongValueSum", add_long, report_long},
    {"LongValueMax", keep_largest_long, report_long},
    {"LongValueMin", keep_smallest_long, report_long},
    {"DoubleValueSum", add_double, report_double},
    {"StringValueMax", keep_last, report_text},
    {"StringValueMin", keep_first, report_text},
    {"UniqValueCount", count_distinct, report_long},
    {"ValueHistogram", add_bar, report_histogram},
};

int aggregate_begin(struct aggregate *aggregate, faro_bytes key, struct error *error)
{
    const char *colon = memchr(key.data, ':', key.size);
    faro_bytes name = {key.data, colon ? (size_t)(colon - key.data) : 0};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!bytes_equal(name, faro_text(functions[i].name)))
            continue;
        aggregate->function = &functions[i];
        aggregate->whole = aggregate->distinct = 0;
        aggregate->real = 0;
        aggregate->bars.count = 0;
        buffer_truncate(&aggregate->text, 0);
        buffer_truncate(&aggregate->id, 0);
        buffer_append(&aggregate->id, colon + 1, key.size - name.size - 1);
        return 0;
    }
    return error_permanent(error,
                           "the aggregate reducer needs keys such as LongValueSum:name, not '%.*s'",
                           (int)MIN(key.size, 100), key.data);
}

int aggregate_add(struct aggregate *aggregate, faro_bytes value, int64_t times, struct error *error)
{
    const char *fault = aggregate->function->add(aggregate, value, times);
    aggregate->distinct++;
    return fault ? error_permanent(error, "the value '%.*s' of '%s:%.100s' %s",
                                   (int)MIN(value.size, 100), value.data, aggregate->function->name,
                                   buffer_text(&aggregate->id), fault)
                 : 0;
}

int aggregate_end(struct aggregate *aggregate, struct error *error)
{
    aggregate->function->report(aggregate);
    aggregate->function = NULL;
    return aggregate->text.failed || aggregate->id.failed ? error_no_memory(error) : 0;
}

void aggregate_free(struct aggregate *aggregate)
{
    buffer_free(&aggregate->id);
    buffer_free(&aggregate->text);
    ARRAY_FREE(&aggregate->bars);
}
