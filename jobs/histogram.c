/* A map counts its whole split in an array, and emits each bin once. If the range is not given, a
 * first job finds it. The bins are those of NumPy's histogram, to the last bit; but past 2^53,
 * where NumPy rounds integers, the edges are integers too, and the counts are exact. */
#include <faro.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BINS 1000000
#define SPLIT_SIZE "mapreduce.input.fileinputformat.split."

__extension__ typedef __int128 int128;

/* What the driver shares. */
struct axis {
    faro_exact low, high;
    int64_t bins;
    bool is_of_integers;
};

/* Its sign is always right. */
static double difference(faro_exact a, faro_exact b)
{
    return (a.rounded - b.rounded) + (a.rest - b.rest);
}

static int128 as_integer(faro_exact number)
{
    return (int128)number.rounded + (int128)number.rest;
}

/* The least integer in the bin. */
static int128 integer_edge(const struct axis *axis, int64_t bin)
{
    int128 low = as_integer(axis->low), span = as_integer(axis->high) - low;
    return low + (bin * span + axis->bins - 1) / axis->bins;
}

static double bin_width(const struct axis *axis)
{
    return (axis->high.rounded - axis->low.rounded) / (double)axis->bins;
}

static faro_exact lower_edge(const struct axis *axis, int64_t bin)
{
    if (!axis->is_of_integers)
        return (faro_exact){.rounded = (double)bin * bin_width(axis) + axis->low.rounded};
    int128 edge = integer_edge(axis, bin);
    return (faro_exact){.rounded = (double)edge, .rest = (double)(edge - (int128)(double)edge)};
}

/* ---- The range ---- */

static faro_exact negated(faro_exact number)
{
    return (faro_exact){-number.rounded, -number.rest, number.is_written_out};
}

/* Of two that are equal, an integer wins, whichever came first. */
static void keep_lower(faro_exact *lowest, faro_exact number)
{
    double excess = difference(number, *lowest);
    if (isfinite(number.rounded) && (excess < 0 || (excess == 0 && number.is_written_out)))
        *lowest = number;
}

static int emit_exact(faro_task *task, faro_bytes key, faro_exact number)
{
    double parts[] = {number.rounded, number.rest, number.is_written_out};
    return faro_emit(task, key, (faro_bytes){(const char *)parts, sizeof parts});
}

static bool next_exact(faro_values *values, faro_exact *number)
{
    double parts[3];
    faro_bytes value;
    if (!faro_next_value(values, &value))
        return false;
    memcpy(parts, value.data, sizeof parts);
    *number = (faro_exact){parts[0], parts[1], parts[2] != 0};
    return true;
}

static int find_extremes(faro_task *task, const faro_slab *slab)
{
    size_t count;
    const double *values = faro_slab_doubles(slab, NULL, &count);
    const faro_exact *numbers = faro_slab_exact(slab, NULL);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; !numbers && i < count; i++) {
        /* This turns an infinity into NaN, which is neither less nor greater than anything. */
        double value = values[i] + 0 * values[i];
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    /* Negated, the highest is a minimum too. */
    faro_exact lowest = {.rounded = low + 0.0}, minus_highest = {.rounded = 0 - high};
    for (size_t i = 0; numbers && i < count; i++) {
        keep_lower(&lowest, numbers[i]);
        keep_lower(&minus_highest, negated(numbers[i]));
    }
    emit_exact(task, faro_text("high"), minus_highest);
    return emit_exact(task, faro_text("low"), lowest);
}

static int keep_lowest(faro_task *task, faro_bytes key, faro_values *values)
{
    faro_exact lowest = {.rounded = INFINITY};
    for (faro_exact number; next_exact(values, &number);)
        keep_lower(&lowest, number);
    return emit_exact(task, key, lowest);
}

/* It reserves as much as the steps after it, so that a --memory which does for it does for all. */
FARO_JOB(histogram_range, .memory_percent = 50, .map_slab = find_extremes, .combine = keep_lowest,
         .reduce = keep_lowest, .reducers = 1);

/* ---- The counts ---- */

/* What an executor keeps from split to split. */
struct counting {
    int64_t *counts;
    faro_exact *edges; /* those that are slow to compute, if there is memory for them; or NULL */
};

static void free_bins(void *made)
{
    struct counting *counting = made;
    free(counting->counts);
    free(counting->edges);
    free(counting);
}

static void *make_bins(faro_task *task)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    size_t bins = (size_t)axis->bins;
    struct counting *counting = calloc(1, sizeof *counting);
    if (!counting || !(counting->counts = calloc(bins, sizeof(int64_t)))) {
        faro_fail(task, "out of memory");
        return counting;
    }
    if (axis->is_of_integers && bins * (sizeof(int64_t) + sizeof(faro_exact)) <= faro_memory(task))
        counting->edges = calloc(bins, sizeof(faro_exact));
    for (int64_t bin = 0; counting->edges && bin < axis->bins; bin++)
        counting->edges[bin] = lower_edge(axis, bin);
    return counting;
}

static int clear_bins(faro_task *task)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    struct counting *cached = faro_cached(task, make_bins, free_bins);
    if (!cached)
        return 1;
    memset(cached->counts, 0, (size_t)axis->bins * sizeof(int64_t));
    *(struct counting *)faro_state(task) = *cached;
    return 0;
}

struct left_out {
    int64_t below, above, not_numbers;
};

static struct left_out count_doubles(const struct axis *axis, struct counting counting,
                                     const double *values, size_t count)
{
    const double low = axis->low.rounded, high = axis->high.rounded;
    const double bins_per_unit = (double)axis->bins / (high - low), width = bin_width(axis);
    const int64_t last = axis->bins - 1; /* which takes its upper edge too */
    struct left_out out = {0};
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (value >= low && value <= high) {
            /* Rounding can put this guess a bin off. */
            int64_t bin = (int64_t)((value - low) * bins_per_unit);
            bin += (value >= (double)(bin + 1) * width + low) - (value < (double)bin * width + low);
            counting.counts[bin < last ? bin : last]++;
        } else {
            out.below += value < low;
            out.above += value > high;
            out.not_numbers += isnan(value) != 0;
        }
    }
    return out;
}

static bool reaches(const struct axis *axis, struct counting counting, faro_exact number,
                    int64_t bin)
{
    return bin < axis->bins &&
           difference(number, counting.edges ? counting.edges[bin] : lower_edge(axis, bin)) >= 0;
}

/* Without `numbers`, the values are exact as they are. */
static struct left_out count_exactly(const struct axis *axis, struct counting counting,
                                     const double *values, const faro_exact *numbers, size_t count)
{
    const double span = difference(axis->high, axis->low);
    const double bins_per_unit = span > 0 ? (double)axis->bins / span : 0;
    struct left_out out = {0};
    for (size_t i = 0; i < count; i++) {
        faro_exact number = numbers ? numbers[i] : (faro_exact){.rounded = values[i]};
        double from_low = difference(number, axis->low), from_high = difference(number, axis->high);
        if (from_low >= 0 && from_high <= 0) {
            int64_t bin = (int64_t)(from_low * bins_per_unit);
            while (!reaches(axis, counting, number, bin))
                bin--;
            while (reaches(axis, counting, number, bin + 1))
                bin++;
            counting.counts[bin]++;
        } else {
            out.below += from_low < 0;
            out.above += from_high > 0;
            out.not_numbers += isnan(from_low) != 0;
        }
    }
    return out;
}

static int count_values(faro_task *task, const faro_slab *slab)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    const struct counting *counting = faro_state(task);
    size_t count;
    const double *values = faro_slab_doubles(slab, NULL, &count);
    const faro_exact *numbers = faro_slab_exact(slab, NULL);
    struct left_out out = numbers || axis->is_of_integers
                              ? count_exactly(axis, *counting, values, numbers, count)
                              : count_doubles(axis, *counting, values, count);
    faro_count(task, "Histogram", "values below the range", out.below);
    faro_count(task, "Histogram", "values above the range", out.above);
    faro_count(task, "Histogram", "NaNs", out.not_numbers);
    return 0;
}

static int emit_bins(faro_task *task)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    const struct counting *counting = faro_state(task);
    for (int64_t bin = 0; bin < axis->bins; bin++)
        faro_emit_long(task,
                       axis->is_of_integers ? faro_long(bin)
                                            : faro_double(lower_edge(axis, bin).rounded),
                       counting->counts[bin]);
    return 0;
}

/* The edge is text, since an unsigned one may not fit a long. */
static int write_integer_bin(faro_task *task, faro_bytes bin, faro_values *counts)
{
    int128 edge = integer_edge((const void *)faro_shared(task).data, faro_as_long(bin));
    char text[48] = "", *start = text + sizeof text - 1;
    for (int128 rest = edge < 0 ? -edge : edge; rest || !*start; rest /= 10)
        *--start = (char)('0' + rest % 10);
    if (edge < 0)
        *--start = '-';
    return faro_sum(task, faro_text(start), counts);
}

FARO_JOB(histogram_of_integers, .map_setup = clear_bins, .memory_percent = 50,
         .map_slab = count_values, .map_cleanup = emit_bins, .state_size = sizeof(struct counting),
         .key_type = FARO_LONG, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = write_integer_bin, .output_key_type = FARO_TEXT, .reducers = 1);

/* ---- The driver ---- */

static faro_exact read_end(faro_task *driver, const char *name)
{
    faro_exact end;
    return faro_parse_exact(faro_param(driver, name, ""), &end)
               ? end
               : (faro_exact){.rounded = faro_param_double(driver, name, NAN)};
}

static faro_exact moved(faro_exact number, double by)
{
    *(number.is_written_out ? &number.rest : &number.rounded) += by;
    return number;
}

/* Fills in the ends that are NaN. */
static void find_range(faro_task *driver, struct axis *axis)
{
    faro_values *found =
        faro_data_records(faro_run(driver, "histogram_range", faro_input(driver, FARO_ALL_INPUTS)));
    faro_exact minus_high, low;
    if (!next_exact(found, &minus_high) || !next_exact(found, &low) || isinf(low.rounded))
        low = (faro_exact){0}, minus_high = (faro_exact){.rounded = -1};
    faro_exact high = negated(minus_high);
    double margin = difference(low, high) == 0 && !low.is_written_out ? 0.5 : 0;
    if (isnan(axis->low.rounded) && isnan(axis->high.rounded))
        axis->low = moved(low, -margin), axis->high = moved(high, margin);
    else if (isnan(axis->low.rounded))
        axis->low = difference(low, axis->high) < 0 ? low : moved(axis->high, -1);
    else
        axis->high = difference(high, axis->low) > 0 ? high : moved(axis->low, 1);
}

static bool is_integer(faro_exact number)
{
    return fabs(number.rounded) <= 1e31 && number.rounded == trunc(number.rounded) &&
           number.rest == trunc(number.rest);
}

static const char *cut_into_integers(faro_task *driver, struct axis *axis)
{
    int128 low = as_integer(axis->low), high = as_integer(axis->high);
    axis->is_of_integers = true;
    if (axis->bins > high - low)
        axis->bins = (int64_t)(high - low) + 1;
    if (low >= INT64_MIN && high <= INT64_MAX && !faro_param(driver, "hdf5.keys", NULL))
        faro_set_param(driver, "hdf5.keys", "long");
    return "histogram_of_integers";
}

/* An integer that rounding would leave outside the range widens it. */
static faro_exact as_double(faro_exact end, double outward)
{
    bool is_left_out = end.is_written_out && end.rest * outward > 0;
    return (faro_exact){.rounded = is_left_out ? nextafter(end.rounded, outward) : end.rounded};
}

static const char *cut_into_doubles(faro_task *driver, struct axis *axis)
{
    axis->low = as_double(axis->low, -INFINITY);
    axis->high = as_double(axis->high, INFINITY);
    bool can_be_cut = isnormal(difference(axis->high, axis->low) / (double)axis->bins);
    for (int64_t bin = 1; can_be_cut && bin < axis->bins; bin++)
        can_be_cut = lower_edge(axis, bin - 1).rounded < lower_edge(axis, bin).rounded;
    if (!can_be_cut)
        faro_reject(driver, "doubles cannot cut %.17g to %.17g into %lld bins; set min and max",
                    axis->low.rounded, axis->high.rounded, (long long)axis->bins);
    return "histogram";
}

/* Each split emits every bin, which should be little beside counting its values. */
static void lengthen_splits(faro_task *driver, int64_t bins)
{
    char size[24];
    snprintf(size, sizeof size, "%lld", (long long)bins * 64);
    if (bins * 64 > 1 << 20 && !faro_param(driver, SPLIT_SIZE "maxsize", NULL) &&
        !faro_param(driver, SPLIT_SIZE "minsize", NULL) &&
        !faro_param(driver, "mapreduce.job.maps", NULL))
        faro_set_param(driver, SPLIT_SIZE "minsize", size);
}

static int drive(faro_task *driver)
{
    struct axis axis = {.low = read_end(driver, "min"),
                        .high = read_end(driver, "max"),
                        .bins = faro_get_long(driver, "bins")};
    if (axis.bins < 1 || axis.bins > MOST_BINS)
        return faro_reject(driver, "bins must be from 1 to %d", MOST_BINS);
    if (difference(axis.low, axis.high) >= 0 || isinf(axis.low.rounded) || isinf(axis.high.rounded))
        return faro_reject(driver, "min must be less than max, and both must be finite");
    bool lacks_end = isnan(axis.low.rounded) || isnan(axis.high.rounded);
    if (lacks_end && faro_continues(driver))
        return faro_reject(driver,
                           "histogram cannot be followed without -D min and -D max, because "
                           "the bins would move as data arrives");
    if (lacks_end)
        find_range(driver, &axis);

    bool needs_integers = (axis.low.is_written_out || axis.high.is_written_out) &&
                          is_integer(axis.low) && is_integer(axis.high);
    const char *job = (needs_integers ? cut_into_integers : cut_into_doubles)(driver, &axis);
    /* Shared bytes are part of a job's fingerprint, so padding must not be left to chance. */
    struct axis shared;
    memset(&shared, 0, sizeof shared);
    shared.low.rounded = axis.low.rounded, shared.low.rest = axis.low.rest;
    shared.high.rounded = axis.high.rounded, shared.high.rest = axis.high.rest;
    shared.bins = axis.bins, shared.is_of_integers = axis.is_of_integers;
    lengthen_splits(driver, axis.bins);
    faro_share(driver, (faro_bytes){(const char *)&shared, sizeof shared});
    return faro_finish(driver, job, faro_input(driver, FARO_ALL_INPUTS));
}

FARO_JOB(
    histogram, .drive = drive, .map_setup = clear_bins, .memory_percent = 50,
    .map_slab = count_values, .map_cleanup = emit_bins, .state_size = sizeof(struct counting),
    .key_type = FARO_DOUBLE, .value_type = FARO_LONG, .combine = faro_sum, .reduce = faro_sum,
    .reducers = 1,
    .help =
        "count the numbers of an HDF5 dataset in bins of equal width\n"
        "Each line is a bin's lower edge and its count. The last bin takes its upper edge too.\n"
        "Past 2^53, the edges for integers are integers too.\n"
        "NaNs and values outside the range go to counters.\n"
        "  faro run histogram -D hdf5.dataset=/energy -D bins=100 'run-*.h5' spectrum",
    .parameters = FARO_PARAMETERS({"hdf5.dataset", "PATH", NULL, "needed if a file has several"},
                                  {"hdf5.fields", "NAME", NULL, "of a compound dataset"},
                                  {"bins", "INTEGER", "10", "how many"},
                                  {"min", "NUMBER", NULL,
                                   "default: the least, found in a first pass"},
                                  {"max", "NUMBER", NULL, "default: the greatest"}));
