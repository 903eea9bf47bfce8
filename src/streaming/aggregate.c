#include "streaming/aggregate.h"

#include "api/front_end.h"
#include "base/numbers/decimal.h"

#include <errno.h>
#include <math.h>

/* `add` returns NULL, or what is wrong with the value. */
struct aggregate_function {
    const char *name;
    const char *(*add)(struct aggregate *aggregate, faro_bytes value, int64_t times);
    void (*report)(struct aggregate *aggregate);
    void (*summarize)(const struct aggregate *aggregate, value_keeper *keep, void *context);
};

#define NOT_WHOLE "is not a whole number that fits in 64 bits"
#define WIDE_ROOM (1 + sizeof(wide_sum))
#define WIDE_ZERO 64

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
    while (times-- > 0)
        double_sum_add(&aggregate->real, number);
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

/* A byte for the sign and the length, then the digits, so that byte order is numeric order. */
static faro_bytes encode_wide(char room[WIDE_ROOM], wide_sum number)
{
    int size = 0;
    for (wide_sum rest = number < 0 ? ~number : number; rest; rest >>= 8)
        size++;
    room[0] = (char)(number < 0 ? WIDE_ZERO - 1 - size : WIDE_ZERO + size);
    for (int i = size; i > 0; i--, number >>= 8)
        room[i] = (char)number;
    return bytes_of(room, 1 + (size_t)size);
}

static wide_sum decode_wide(faro_bytes encoded)
{
    wide_sum number = *encoded.data < WIDE_ZERO ? -1 : 0;
    for (size_t i = 1; i < encoded.size; i++)
        number = number * 256 + (unsigned char)encoded.data[i];
    return number;
}

/* A value is a name, or a name, a tab and a count. */
static const char *add_bar(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    const char *tab = memrchr(value.data, '\t', value.size);
    faro_bytes name = {value.data, tab ? (size_t)(tab - value.data) : value.size};
    int64_t count = 1;
    if (tab && !parse_long(bytes_after(value, name.size + 1), &count))
        return "does not end in a whole number that fits in 64 bits";
    faro_task *task = aggregate->task;
    if (!aggregate->names) {
        aggregate->names = faro_index_new(task, faro_memory(task) / 2);
        aggregate->counts = faro_index_new(task, faro_memory(task) / 2);
    }
    char room[WIDE_ROOM];
    faro_index_add(task, aggregate->names, name, encode_wide(room, (wide_sum)count * times));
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
    /* Hadoop's sum starts at 0, and so is never -0. */
    append_double(&aggregate->text, double_sum_round(&aggregate->real) + 0.0);
}

struct histogram {
    int64_t names;
    wide_sum total, least, median, greatest;
};

static void add_total(struct aggregate *aggregate, struct histogram *histogram, wide_sum count)
{
    char room[WIDE_ROOM];
    faro_index_add(aggregate->task, aggregate->counts, encode_wide(room, count), FARO_EMPTY);
    histogram->names++;
    histogram->total += count;
}

/* Moves on from the names to each one's total. */
static void add_up_names(struct aggregate *aggregate, struct histogram *histogram)
{
    struct buffer *name = &aggregate->text;
    faro_values *bars = faro_index_records(aggregate->task, aggregate->names);
    faro_bytes count;
    for (bool has_bar = faro_next_value(bars, &count); has_bar && !name->failed;) {
        buffer_append_quickly(name, faro_value_key(bars));
        wide_sum total = 0;
        do
            total += decode_wide(count);
        while ((has_bar = faro_next_value(bars, &count)) &&
               bytes_equal(faro_value_key(bars), buffer_bytes(name)));
        add_total(aggregate, histogram, total);
        name->size = 0;
    }
}

static bool next_count(faro_values *counts, wide_sum *count)
{
    faro_bytes none;
    if (!faro_next_value(counts, &none))
        return false;
    *count = decode_wide(faro_value_key(counts));
    return true;
}

static void find_quantiles(struct aggregate *aggregate, struct histogram *histogram)
{
    faro_values *counts = faro_index_records(aggregate->task, aggregate->counts);
    for (int64_t place = 0; next_count(counts, &histogram->greatest); place++) {
        if (!place)
            histogram->least = histogram->greatest;
        if (place == histogram->names / 2)
            histogram->median = histogram->greatest;
    }
}

/* Counts that doubles would round are measured from their median. The others round as in Hadoop. */
static double deviation_of(struct aggregate *aggregate, const struct histogram *histogram)
{
    wide_sum origin = fabs((double)histogram->total) < 0x1p53 ? 0 : histogram->median;
    double names = (double)histogram->names, squares = 0;
    double mean = (double)(histogram->total - origin * histogram->names) / names;
    faro_values *counts = faro_index_records(aggregate->task, aggregate->counts);
    for (wide_sum count; next_count(counts, &count);) {
        double distance = (double)(count - origin) - mean;
        squares += distance * distance;
    }
    return sqrt(squares / names);
}

/* How many names there are, then the least, median, greatest,
 * mean and deviation of their counts. */
static void report_histogram(struct aggregate *aggregate)
{
    struct histogram histogram = {0};
    add_up_names(aggregate, &histogram);
    find_quantiles(aggregate, &histogram);
    wide_sum wholes[] = {histogram.names, histogram.least, histogram.median, histogram.greatest};
    for (size_t i = 0; i < COUNT_OF(wholes); i++) {
        append_whole(&aggregate->text, wholes[i]);
        buffer_printf(&aggregate->text, "\t");
    }
    append_double(&aggregate->text, (double)histogram.total / (double)histogram.names);
    buffer_printf(&aggregate->text, "\t");
    append_double(&aggregate->text, deviation_of(aggregate, &histogram));
    faro_index_clear(aggregate->names);
    faro_index_clear(aggregate->counts);
}

static void keep_long(int64_t number, int64_t times, value_keeper *keep, void *context)
{
    char room[DECIMAL_ROOM];
    keep(context, bytes_of(room, (size_t)(print_long(room, number) - room)), times);
}

static void summarize_long(const struct aggregate *aggregate, value_keeper *keep, void *context)
{
    wide_sum rest = aggregate->whole;
    if (rest != (int64_t)rest) {
        int64_t part = rest < 0 ? -INT64_MAX : INT64_MAX;
        keep_long(part, (int64_t)(rest / part), keep, context);
        rest %= part;
    }
    keep_long((int64_t)rest, 1, keep, context);
}

static void summarize_double(const struct aggregate *aggregate, value_keeper *keep, void *context)
{
    struct double_sum rest = aggregate->real;
    char room[DECIMAL_ROOM];
    for (bool has_more = true; has_more;) {
        double piece;
        has_more = double_sum_take(&rest, &piece);
        keep(context, bytes_of(room, (size_t)(print_double(room, piece) - room)), 1);
    }
}

static void summarize_text(const struct aggregate *aggregate, value_keeper *keep, void *context)
{
    keep(context, buffer_bytes(&aggregate->text), 1);
}

static const struct aggregate_function functions[] = {
    {"LongValueSum", add_long, report_long, summarize_long},
    {"LongValueMax", keep_largest_long, report_long, summarize_long},
    {"LongValueMin", keep_smallest_long, report_long, summarize_long},
    {"DoubleValueSum", add_double, report_double, summarize_double},
    {"StringValueMax", keep_last, report_text, summarize_text},
    {"StringValueMin", keep_first, report_text, summarize_text},
    {"UniqValueCount", count_distinct, report_long, NULL},
    {"ValueHistogram", add_bar, report_histogram, NULL},
};

int aggregate_begin(struct aggregate *aggregate, faro_task *task, faro_bytes key)
{
    const char *colon = memchr(key.data, ':', key.size);
    faro_bytes name = {key.data, colon ? (size_t)(colon - key.data) : 0};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!bytes_equal(name, faro_text(functions[i].name)))
            continue;
        aggregate->task = task;
        aggregate->function = &functions[i];
        aggregate->whole = aggregate->distinct = 0;
        double_sum_init(&aggregate->real);
        buffer_truncate(&aggregate->text, 0);
        buffer_truncate(&aggregate->id, 0);
        buffer_append(&aggregate->id, colon + 1, key.size - name.size - 1);
        return 0;
    }
    return faro_reject(task,
                       "the aggregate reducer needs keys such as LongValueSum:name, not '%.*s'",
                       (int)MIN(key.size, 100), key.data);
}

int aggregate_add(struct aggregate *aggregate, faro_bytes value, int64_t times)
{
    const char *fault = aggregate->function->add(aggregate, value, times);
    aggregate->distinct++;
    return fault ? faro_reject(aggregate->task, "the value '%.*s' of '%s:%.100s' %s",
                               (int)MIN(value.size, 100), value.data, aggregate->function->name,
                               buffer_text(&aggregate->id), fault)
                 : 0;
}

bool aggregate_needs_all_values(const struct aggregate *aggregate)
{
    return !aggregate->function->summarize;
}

void aggregate_summarize(const struct aggregate *aggregate, value_keeper *keep, void *context)
{
    if (aggregate->function->summarize)
        aggregate->function->summarize(aggregate, keep, context);
}

int aggregate_end(struct aggregate *aggregate)
{
    aggregate->function->report(aggregate);
    aggregate->function = NULL;
    if (aggregate->text.failed || aggregate->id.failed)
        faro_fail(aggregate->task, "out of memory");
    return task_has_failed(aggregate->task) ? -1 : 0;
}

void aggregate_free(struct aggregate *aggregate)
{
    buffer_free(&aggregate->id);
    buffer_free(&aggregate->text);
    faro_index_free(aggregate->names);
    faro_index_free(aggregate->counts);
}
