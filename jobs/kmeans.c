/* Lloyd's k-means. In each round, maps add up the points nearest to each centre, and the driver
 * moves the centres to the means. Sums are added in input order, with no combiner, so that their
 * rounding is the same on any cluster. */
#include <faro.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_COORDINATES (1 << 20) /* of all the centres together */
#define SAMPLED_POINTS 4096
#define SAMPLED_COORDINATES (1 << 21)

/* What the driver shares. */
struct model {
    size_t k, dimensions;
    double centres[];
};

static size_t model_size(const struct model *model)
{
    return sizeof *model + model->k * model->dimensions * sizeof(double);
}

static double squared_distance(const double *a, const double *b, size_t dimensions)
{
    double sum = 0;
    for (size_t i = 0; i < dimensions; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

static bool is_finite(const double *point, size_t dimensions)
{
    for (size_t i = 0; i < dimensions; i++)
        if (!isfinite(point[i]))
            return false;
    return true;
}

/* ---- A sample: the points that draw the lowest lots ---- */

static uint64_t scramble(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static double fraction(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

static double sample_size(faro_task *task, size_t dimensions)
{
    return fmax(4 * (double)faro_get_long(task, "k"),
                fmin(SAMPLED_POINTS, SAMPLED_COORDINATES / (double)dimensions));
}

/* A split takes the rows before it for points too, or else each would send a whole sample. Where
 * many of those are not finite, that gives too few, and the driver shares a byte to forbid it. */
static int draw_lots(faro_task *task, const faro_slab *slab)
{
    bool counts_rows = !faro_shared(task).size;
    double *seen = faro_state(task), wanted = sample_size(task, slab->columns);
    uint64_t seed = scramble((uint64_t)faro_get_long(task, "seed")), bits;
    const double *point = faro_slab_doubles(slab, NULL, NULL);
    for (size_t row = 0; point && row < slab->rows; row++, point += slab->columns) {
        if (!is_finite(point, slab->columns))
            continue;
        memcpy(&bits, point, sizeof bits);
        double lot = fraction(scramble(scramble(seed + (uint64_t)slab->first_row + row) ^ bits));
        /* Of n points, those with the lowest lots have lots below about wanted / n. */
        double earlier_rows = counts_rows ? (double)slab->first_row + (double)row : 0;
        if (lot < 2 * wanted / fmax(++*seen, earlier_rows))
            faro_emit(task, faro_double(lot),
                      (faro_bytes){(const char *)point, slab->columns * sizeof *point});
    }
    return 0;
}

static int keep_lowest_lots(faro_task *task, faro_bytes lot, faro_values *points)
{
    double *kept = faro_state(task);
    for (faro_bytes point; faro_next_value(points, &point);)
        if (++*kept <= sample_size(task, point.size / sizeof(double)))
            faro_emit(task, lot, point);
    return 0;
}

FARO_JOB(kmeans_sample, .map_slab = draw_lots, .key_type = FARO_DOUBLE, .reduce = keep_lowest_lots,
         .reducers = 1, .state_size = sizeof(double));

/* ---- A round. A cluster's tally is its count of points, then the sum of each coordinate. ---- */

static int make_tallies(faro_task *task)
{
    const struct model *model = (const void *)faro_shared(task).data;
    double **tallies = faro_state(task);
    *tallies = calloc(model->k * (1 + model->dimensions), sizeof(double));
    return *tallies ? 0 : faro_fail(task, "out of memory");
}

static int assign_points(faro_task *task, const faro_slab *slab)
{
    const struct model *model = (const void *)faro_shared(task).data;
    double *tallies = *(double **)faro_state(task);
    size_t dimensions = model->dimensions;
    if (slab->columns != dimensions)
        return faro_reject(task, "%s has points of %zu coordinates, but the centres have %zu",
                           faro_input_file(task), slab->columns, dimensions);
    const double *point = faro_slab_doubles(slab, NULL, NULL);
    for (size_t row = 0; point && row < slab->rows; row++, point += dimensions) {
        size_t nearest = 0;
        double least = INFINITY;
        for (size_t i = 0; i < model->k; i++) {
            double distance = squared_distance(point, model->centres + i * dimensions, dimensions);
            if (distance < least)
                least = distance, nearest = i;
        }
        if (isinf(least) && is_finite(point, dimensions))
            return faro_reject(task,
                               "%s, row %lld: the point is so far out that distances overflow",
                               faro_input_file(task), (long long)slab->first_row + (long long)row);
        if (isinf(least))
            continue;
        double *tally = tallies + nearest * (1 + dimensions);
        tally[0]++;
        for (size_t i = 0; i < dimensions; i++)
            tally[1 + i] += point[i];
    }
    return 0;
}

static int add_tallies(faro_task *task, faro_bytes cluster, faro_values *values)
{
    const struct model *model = (const void *)faro_shared(task).data;
    size_t width = 1 + model->dimensions;
    double *tally = *(double **)faro_state(task) + (size_t)faro_as_long(cluster) * width, term;
    for (faro_bytes value; faro_next_value(values, &value);) {
        for (size_t i = 0; i < width; i++) {
            memcpy(&term, value.data + i * sizeof term, sizeof term);
            tally[i] += term;
        }
    }
    return 0;
}

static int emit_tallies(faro_task *task, double least_points)
{
    const struct model *model = (const void *)faro_shared(task).data;
    double *tallies = *(double **)faro_state(task);
    size_t width = 1 + model->dimensions;
    for (size_t i = 0; i < model->k; i++)
        if (tallies[i * width] >= least_points)
            faro_emit(task, faro_long((int64_t)i),
                      (faro_bytes){(const char *)(tallies + i * width), width * sizeof(double)});
    free(tallies);
    return 0;
}

/* So a split sends hardly more than it has read, however many clusters there are. */
static int emit_used_tallies(faro_task *task)
{
    return emit_tallies(task, 1);
}

static int emit_all_tallies(faro_task *task)
{
    return emit_tallies(task, 0);
}

FARO_JOB(kmeans_round, .map_setup = make_tallies, .map_slab = assign_points,
         .map_cleanup = emit_used_tallies, .key_type = FARO_LONG, .reduce_setup = make_tallies,
         .reduce = add_tallies, .reduce_cleanup = emit_all_tallies, .memory_percent = 25,
         .reducers = 1, .state_size = sizeof(double *));

/* ---- The answer, from the last round's tallies ---- */

static int write_cluster(faro_task *task, faro_bytes cluster, faro_bytes tally)
{
    const struct model *model = (const void *)faro_shared(task).data;
    const double *centre = model->centres + (size_t)faro_as_long(cluster) * model->dimensions;
    char *line = malloc(32 * (1 + model->dimensions));
    double points;
    if (!line)
        return faro_fail(task, "out of memory");
    memcpy(&points, tally.data, sizeof points);
    int size = sprintf(line, "%.0f", points);
    for (size_t i = 0; i < model->dimensions; i++)
        size += sprintf(line + size, "\t%.17g", centre[i]);
    faro_emit(task, cluster, (faro_bytes){line, (size_t)size});
    free(line);
    return 0;
}

/* ---- The driver ---- */

/* Takes "x,y;x,y". */
static int parse_centres(faro_task *driver, const char *text, struct model *model)
{
    for (size_t count = 0;; text++) {
        char *end;
        if (count == MOST_COORDINATES || !isfinite(model->centres[count++] = strtod(text, &end)) ||
            end == text)
            break;
        text = end + strspn(end, " ");
        if (*text == ',')
            continue;
        if (!model->k++)
            model->dimensions = count;
        if (count != model->k * model->dimensions || (*text && *text != ';'))
            break;
        if (!*text)
            return 0;
    }
    return faro_reject(driver, "start must be points of equal length, such as '0,0;1,2.5'");
}

static void copy_point(faro_data *sample, size_t number, double *to)
{
    faro_bytes point;
    for (faro_values *points = faro_data_records(sample); faro_next_value(points, &point);)
        if (!number--)
            memcpy(to, point.data, point.size);
}

/* k-means++: each centre is a point, drawn with odds by its squared distance from those before. */
static int spread_centres(faro_task *driver, faro_data *sample, double *distances, size_t count,
                          struct model *model)
{
    size_t dimensions = model->dimensions, chosen = 0;
    uint64_t bits = (uint64_t)faro_get_long(driver, "seed");
    for (size_t made = 0;;) {
        double *centre = model->centres + made * dimensions;
        copy_point(sample, chosen, centre);
        if (++made == model->k)
            return 0;
        double total = 0, draw = fraction(bits = scramble(bits));
        double *point = centre + dimensions; /* the next centre's room, which is aligned */
        faro_values *points = faro_data_records(sample);
        faro_bytes bytes;
        for (size_t i = 0; i < count && faro_next_value(points, &bytes); i++) {
            double distance =
                squared_distance(memcpy(point, bytes.data, bytes.size), centre, dimensions);
            total += distances[i] = made == 1 ? distance : fmin(distances[i], distance);
        }
        if (!(total > 0))
            return faro_reject(driver,
                               "k is %zu, but a sample of %zu points has only %zu that differ; "
                               "lower k, or give -D start",
                               model->k, count, made);
        double left = draw * total;
        for (size_t i = 0; i < count && left >= 0; i++) {
            chosen = distances[i] > 0 ? i : chosen;
            left -= distances[i];
        }
        faro_progress(driver);
    }
}

/* Whether no point can have been held back that belongs in it. */
static bool is_whole_sample(faro_task *driver, faro_data *sample)
{
    double rows = (double)faro_data_counter(sample, "Map-Reduce Framework", "MAP_INPUT_RECORDS");
    double wanted = SAMPLED_POINTS, highest_lot = 0;
    int count = 0;
    faro_values *records = faro_data_records(sample);
    for (faro_bytes point; faro_next_value(records, &point); count++) {
        wanted = sample_size(driver, point.size / sizeof(double));
        highest_lot = faro_as_double(faro_value_key(records));
    }
    return count == rows || (count && rows <= 2 * wanted) ||
           (count + 1 > wanted && highest_lot < 2 * wanted / rows);
}

static faro_data *draw_sample(faro_task *driver, faro_data *input)
{
    faro_data *sample = faro_run(driver, "kmeans_sample", input);
    if (is_whole_sample(driver, sample))
        return sample;
    faro_release(sample);
    faro_share(driver, faro_text("!"));
    return faro_run(driver, "kmeans_sample", input);
}

static int choose_centres(faro_task *driver, faro_data *input, struct model *model)
{
    faro_data *sample = draw_sample(driver, input);
    faro_values *records = faro_data_records(sample);
    size_t count = 0;
    for (faro_bytes point; faro_next_value(records, &point); count++) {
        if (count && point.size != model->dimensions * sizeof(double))
            return faro_reject(driver, "some points have %zu coordinates, and others %zu",
                               model->dimensions, point.size / sizeof(double));
        model->dimensions = point.size / sizeof(double);
    }
    if (!count)
        return faro_reject(driver, "the input has no points");
    if (model->k * model->dimensions > MOST_COORDINATES)
        return faro_reject(driver, "k times the coordinates must be at most %d", MOST_COORDINATES);
    double *distances = calloc(count, sizeof *distances);
    int status = distances ? spread_centres(driver, sample, distances, count, model)
                           : faro_fail(driver, "out of memory");
    free(distances);
    faro_release(sample);
    return status;
}

/* Returns the farthest that one moved. A centre without points stays. */
static double move_centres(struct model *model, faro_values *tallies, int64_t *assigned)
{
    double farthest = 0, *centre = model->centres, points, sum;
    *assigned = 0;
    for (faro_bytes tally; faro_next_value(tallies, &tally); centre += model->dimensions) {
        double moved = 0;
        memcpy(&points, tally.data, sizeof points);
        for (size_t i = 0; points && i < model->dimensions; i++) {
            memcpy(&sum, tally.data + (1 + i) * sizeof sum, sizeof sum);
            moved += (sum / points - centre[i]) * (sum / points - centre[i]);
            centre[i] = sum / points;
        }
        farthest = fmax(farthest, sqrt(moved));
        *assigned += (int64_t)points;
    }
    return farthest;
}

static int iterate(faro_task *driver, faro_data *input, struct model *model)
{
    double tolerance = faro_get_double(driver, "tolerance"), moved = INFINITY;
    int64_t most_rounds = faro_get_long(driver, "rounds"), rounds = 0, assigned = 0;
    faro_data *tallies = NULL;
    if (most_rounds < 1 || !(tolerance >= 0 && isfinite(tolerance)))
        return faro_reject(driver, "rounds must be at least 1, and tolerance at least 0");
    for (; moved > tolerance && rounds < most_rounds; rounds++) {
        faro_release(tallies);
        faro_share(driver, (faro_bytes){(const char *)model, model_size(model)});
        tallies = faro_run(driver, "kmeans_round", input);
        moved = move_centres(model, faro_data_records(tallies), &assigned);
    }
    int64_t rows = faro_data_counter(tallies, "Map-Reduce Framework", "MAP_INPUT_RECORDS");
    faro_count(driver, "K-means", "rounds", rounds);
    faro_count(driver, "K-means", "converged", moved <= tolerance);
    faro_count(driver, "K-means", "rows with NaN or infinity", rows - assigned);
    faro_share(driver, (faro_bytes){(const char *)model, model_size(model)});
    return faro_finish(driver, "kmeans", tallies);
}

static int drive(faro_task *driver)
{
    const char *start = faro_get(driver, "start");
    int64_t k = faro_get_long(driver, "k");
    if (!start && (k < 1 || k > MOST_COORDINATES))
        return faro_reject(driver, "kmeans needs the number of clusters, as in -D k=8");
    struct model *model = calloc(1, sizeof *model + MOST_COORDINATES * sizeof(double));
    if (!model)
        return faro_fail(driver, "out of memory");
    faro_data *input = faro_input(driver, FARO_ALL_INPUTS);
    model->k = start ? 0 : (size_t)k;
    int status = start ? parse_centres(driver, start, model) : choose_centres(driver, input, model);
    if (!status && k && (size_t)k != model->k)
        status = faro_reject(driver, "k is %lld, but start has %zu points", (long long)k, model->k);
    if (!status)
        status = iterate(driver, input, model);
    free(model);
    return status;
}

FARO_JOB(kmeans, .drive = drive, .map = write_cluster, .key_type = FARO_LONG, .reducers = 1,
         .help = "find clusters among the rows of an HDF5 dataset\n"
                 "Each line is a cluster's number, its count of points, and its centre.\n"
                 "Rows with a NaN or an infinity are left out, and counted.\n"
                 "  faro run kmeans -D hdf5.dataset=/points -D k=8 survey.h5 clusters",
         .parameters = FARO_PARAMETERS(
             {"hdf5.dataset", "PATH", NULL, "needed if a file has several"},
             {"hdf5.fields", "X,Y", NULL, "of a compound dataset"},
             {"k", "INTEGER", NULL, "the number of clusters"},
             {"seed", "INTEGER", "0", "for choosing the first centres, by k-means++ on a sample"},
             {"start", "POINTS", NULL, "or the first centres themselves, as in '0,0;1,2.5'"},
             {"tolerance", "NUMBER", "0", "stop when no centre moves farther than this"},
             {"rounds", "INTEGER", "100", "or after so many rounds"}));
