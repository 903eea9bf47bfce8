/* A map counts its whole split in an array, and emits each bin once. If the range is not given, a
 * first job finds it. The bins are those of NumPy's histogram, to the last bit. */
#include <faro.h>

#include <math.h>
#include <stdlib.h>

#define MOST_BINS 1000000

/* What the driver shares. */
struct axis {
    double low, high;
    int64_t bins;
};

static double lower_edge(const struct axis *axis, int64_t bin)
{
    return (double)bin * ((axis->high - axis->low) / (double)axis->bins) + axis->low;
}

/* ---- The range ---- */

static int find_extremes(faro_task *task, const faro_slab *slab)
{
    size_t count;
    const double *values = faro_slab_doubles(slab, NULL, &count);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        /* This turns an infinity into NaN, which is neither less nor greater than anything. */
        double value = values[i] + 0 * values[i];
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    /* Negated, the highest is a minimum too. */
    faro_emit_double(task, faro_text("high"), -high);
    return faro_emit_double(task, faro_text("low"), low);
}

FARO_JOB(histogram_range, .map_slab = find_extremes, .value_type = FARO_DOUBLE, .combine = faro_min,
         .reduce = faro_min, .reducers = 1);

/* ---- The counts ---- */

struct counting {
    double *edges; /* each bin's lower one, and then infinity: the last bin takes its upper edge */
    int64_t *counts;
};

static int make_bins(faro_task *task)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    struct counting *counting = faro_state(task);
    counting->edges = calloc((size_t)axis->bins + 1, sizeof(double));
    counting->counts = calloc((size_t)axis->bins, sizeof(int64_t));
    if (!counting->edges || !counting->counts)
        return faro_fail(task, "out of memory");
    for (int64_t bin = 0; bin < axis->bins; bin++)
        counting->edges[bin] = lower_edge(axis, bin);
    counting->edges[axis->bins] = INFINITY;
    return 0;
}

static int count_values(faro_task *task, const faro_slab *slab)
{
    const struct axis axis = *(const struct axis *)(const void *)faro_shared(task).data;
    const struct counting counting = *(struct counting *)faro_state(task);
    const double bins_per_unit = (double)axis.bins / (axis.high - axis.low);
    int64_t below = 0, above = 0, not_numbers = 0;
    size_t count;
    const double *values = faro_slab_doubles(slab, NULL, &count);
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (value >= axis.low && value <= axis.high) {
            /* Rounding can put this guess a bin off. */
            int64_t bin = (int64_t)((value - axis.low) * bins_per_unit); /* at most `bins` */
            bin -= value < counting.edges[bin];
            bin += value >= counting.edges[bin + 1];
            counting.counts[bin]++;
        } else {
            below += value < axis.low;
            above += value > axis.high;
            not_numbers += isnan(value) != 0;
        }
    }
    faro_count(task, "Histogram", "values below the range", below);
    faro_count(task, "Histogram", "values above the range", above);
    faro_count(task, "Histogram", "NaNs", not_numbers);
    return 0;
}

static int emit_bins(faro_task *task)
{
    const struct axis *axis = (const void *)faro_shared(task).data;
    struct counting *counting = faro_state(task);
    for (int64_t bin = 0; bin < axis->bins; bin++)
        faro_emit_long(task, faro_double(counting->edges[bin]), counting->counts[bin]);
    free(counting->edges);
    free(counting->counts);
    return 0;
}

/* ---- The driver ---- */

/* Fills in the ends that are NaN. */
static void find_range(faro_task *driver, struct axis *axis)
{
    faro_values *found =
        faro_data_records(faro_run(driver, "histogram_range", faro_input(driver, FARO_ALL_INPUTS)));
    double minus_high, low;
    if (!faro_next_double(found, &minus_high) || !faro_next_double(found, &low) || isinf(low))
        low = 0, minus_high = -1;
    double high = -minus_high;
    if (isnan(axis->low) && isnan(axis->high))
        axis->low = low - 0.5 * (low == high), axis->high = high + 0.5 * (low == high);
    else if (isnan(axis->low))
        axis->low = low < axis->high ? low : axis->high - 1;
    else
        axis->high = high > axis->low ? high : axis->low + 1;
}

static int drive(faro_task *driver)
{
    struct axis axis = {faro_param_double(driver, "min", NAN),
                        faro_param_double(driver, "max", NAN), faro_param_long(driver, "bins", 10)};
    if (axis.bins < 1 || axis.bins > MOST_BINS)
        return faro_reject(driver, "bins must be from 1 to %d", MOST_BINS);
    if (axis.low >= axis.high || isinf(axis.low) || isinf(axis.high))
        return faro_reject(driver, "min must be less than max, and both must be finite");
    if (isnan(axis.low) || isnan(axis.high))
        find_range(driver, &axis);

    bool can_be_cut = isnormal((axis.high - axis.low) / (double)axis.bins);
    for (int64_t bin = 1; can_be_cut && bin < axis.bins; bin++)
        can_be_cut = lower_edge(&axis, bin - 1) < lower_edge(&axis, bin);
    if (!can_be_cut)
        return faro_reject(driver,
                           "doubles cannot cut %.17g to %.17g into %lld bins; set min and max",
                           axis.low, axis.high, (long long)axis.bins);
    faro_share(driver, (faro_bytes){(const char *)&axis, sizeof axis});
    return faro_finish(driver, "histogram", faro_input(driver, FARO_ALL_INPUTS));
}

FARO_JOB(
    histogram, .drive = drive, .map_setup = make_bins, .map_slab = count_values,
    .map_cleanup = emit_bins, .state_size = sizeof(struct counting), .key_type = FARO_DOUBLE,
    .value_type = FARO_LONG, .reduce = faro_sum, .reducers = 1,
    .help =
        "count the numbers of an HDF5 dataset in bins of equal width\n"
        "Each line is a bin's lower edge and its count. The last bin takes its upper edge too.\n"
        "NaNs and values outside the range go to counters.\n"
        "  -D hdf5.dataset=PATH  needed if a file has several\n"
        "  -D hdf5.fields=NAME   of a compound dataset\n"
        "  -D bins=10\n"
        "  -D min=X -D max=Y     default: the least and the greatest, found in a first pass\n"
        "  faro run histogram -D hdf5.dataset=/energy -D bins=100 'run-*.h5' spectrum");
