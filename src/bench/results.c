#include "bench/results.h"

#include "base/json_text.h"
#include "base/units.h"
#include "config.h"
#include "net/library.h"
#include "net/transport.h"

static const char *const phase_names[PHASES] = {"write_seconds", "list_seconds", "move_seconds",
                                                "wait_seconds", "verify_seconds"};
static const char *const distance_names[DISTANCES] = {"bytes_within_node", "bytes_within_rack",
                                                      "bytes_across_racks"};

/* The samples of some of the ranks, and room for a figure from each run. */
struct view {
    const struct sample *samples;
    size_t runs;
    int ranks, first, past;
    double *figures;
    bool failed;
};

bool run_is_valid(const struct sample *samples, int ranks)
{
    struct tally lacking = {0};
    for (const struct sample *sample = samples; sample < samples + ranks; sample++) {
        if (sample->damaged)
            return false;
        lacking.records += sample->written.records - sample->read.records;
        lacking.checksum += sample->written.checksum - sample->read.checksum;
    }
    return !lacking.records && !lacking.checksum;
}

static int64_t time_of(const struct sample *sample)
{
    /* The clock counts microseconds, and rates must stay finite. */
    return MAX(sample->micros[PHASE_LIST] + sample->micros[PHASE_MOVE], 1);
}

static void fill_in_waits(struct sample *run, int ranks)
{
    int64_t slowest = 0;
    for (int rank = 0; rank < ranks; rank++)
        slowest = MAX(slowest, time_of(&run[rank]));
    for (int rank = 0; rank < ranks; rank++)
        run[rank].micros[PHASE_WAIT] = slowest - time_of(&run[rank]);
}

static int compare_figures(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* It leaves the figures in order. */
static double median(const struct view *view)
{
    qsort(view->figures, view->runs, sizeof *view->figures, compare_figures);
    return (view->figures[(view->runs - 1) / 2] + view->figures[view->runs / 2]) / 2;
}

static const struct sample *sample_at(const struct view *view, size_t run, int rank)
{
    return &view->samples[run * (size_t)view->ranks + (size_t)rank];
}

static void find_slowest(const struct view *view)
{
    for (size_t run = 0; run < view->runs; run++) {
        int64_t slowest = 0;
        for (int rank = view->first; rank < view->past; rank++)
            slowest = MAX(slowest, time_of(sample_at(view, run, rank)));
        view->figures[run] = (double)slowest / SECOND;
    }
}

/* The median over the runs, of the sum over the ranks. */
static double median_sum(const struct view *view, uint64_t (*figure)(const struct sample *, int),
                         int which)
{
    for (size_t run = 0; run < view->runs; run++) {
        view->figures[run] = 0;
        for (int rank = view->first; rank < view->past; rank++)
            view->figures[run] += (double)figure(sample_at(view, run, rank), which);
    }
    return median(view);
}

static uint64_t micros_in(const struct sample *sample, int phase)
{
    return (uint64_t)sample->micros[phase];
}

static uint64_t bytes_at(const struct sample *sample, int distance)
{
    return sample->sent[distance].bytes;
}

static uint64_t messages_at_least(const struct sample *sample, int distance)
{
    uint64_t messages = 0;
    for (; distance < DISTANCES; distance++)
        messages += sample->sent[distance].messages;
    return messages;
}

static void put(struct view *view, json_t *object, const char *name, json_t *value)
{
    view->failed |= json_object_set_new(object, name, value) != 0;
}

static void put_count(struct view *view, json_t *object, const char *name, uint64_t count)
{
    put(view, object, name, json_integer((json_int_t)count));
}

/* What a result has in common with the entry of each of its ranks. */
static void put_measurements(struct view *view, json_t *object)
{
    static const char *const message_names[DISTANCES] = {"messages", "messages_between_nodes",
                                                         "messages_across_racks"};
    find_slowest(view);
    put(view, object, "seconds", json_real(median(view)));
    put(view, object, "seconds_min", json_real(view->figures[0]));
    put(view, object, "seconds_max", json_real(view->figures[view->runs - 1]));
    for (int phase = 0; phase < PHASES; phase++)
        put(view, object, phase_names[phase],
            json_real(median_sum(view, micros_in, phase) / (view->past - view->first) / SECOND));
    for (int distance = 0; distance < DISTANCES; distance++)
        put_count(view, object, message_names[distance],
                  (uint64_t)median_sum(view, messages_at_least, distance));
    for (int distance = 0; distance < DISTANCES; distance++)
        put_count(view, object, distance_names[distance],
                  (uint64_t)median_sum(view, bytes_at, distance));
}

static void put_totals(struct view *view, json_t *result)
{
    struct tally total = {0};
    uint64_t kept = 0, fullest = 0;
    for (const struct sample *sample = view->samples; sample < view->samples + view->ranks;
         sample++) {
        total.records += sample->written.records;
        total.checksum += sample->written.checksum;
        total.run_bytes += sample->written.run_bytes;
        kept += sample->kept_bytes;
        fullest = MAX(fullest, sample->read.run_bytes);
    }
    put_count(view, result, "records", total.records);
    put(view, result, "checksum", json_hash(total.checksum));
    put_count(view, result, "run_bytes", total.run_bytes);
    put_count(view, result, "moved_bytes", total.run_bytes - kept);
    put(view, result, "skew", json_real((double)fullest * view->ranks / (double)total.run_bytes));
}

static void put_lists(struct view *view, json_t *result)
{
    json_t *runs = json_array(), *per_rank = json_array();
    find_slowest(view);
    for (size_t run = 0; run < view->runs; run++)
        view->failed |= json_array_append_new(runs, json_real(view->figures[run])) != 0;
    for (view->first = 0; view->first < view->ranks; view->first++) {
        view->past = view->first + 1;
        json_t *entry = json_pack("{si}", "rank", view->first);
        put_count(view, entry, "received_bytes", view->samples[view->first].read.run_bytes);
        put_measurements(view, entry);
        view->failed |= json_array_append_new(per_rank, entry) != 0;
    }
    put(view, result, "runs", runs);
    put(view, result, "per_rank", per_rank);
}

json_t *result_as_json(struct point point, struct sample *samples, size_t runs, int ranks,
                       bool valid)
{
    struct view view = {samples, runs, ranks, 0, ranks, calloc(runs, sizeof(double)), false};
    if (!view.figures)
        return NULL;
    for (size_t run = 0; run < runs; run++)
        fill_in_waits(samples + run * (size_t)ranks, ranks);
    json_t *result = json_object();
    for (int i = 0; i < AXES; i++) {
        enum axis axis = (AXIS_SHUFFLE + i) % AXES;
        put(&view, result, axis_name(axis), axis_value_as_json(axis, point.on[axis]));
    }
    put(&view, result, "valid", json_boolean(valid));
    put_totals(&view, result);
    find_slowest(&view);
    double bytes = (double)samples->written.records * (double)point.on[AXIS_RECORD_SIZE] * ranks;
    put(&view, result, "bytes_per_second", json_real(bytes / median(&view)));
    put(&view, result, "of_mpi", json_null());
    put_measurements(&view, result);
    put_lists(&view, result);
    free(view.figures);
    if (!view.failed)
        return result;
    json_decref(result);
    return NULL;
}

void result_compare(json_t *result, const json_t *limit)
{
    json_object_set_new(result, "of_mpi",
                        json_real(json_real_value(json_object_get(limit, "seconds")) /
                                  json_real_value(json_object_get(result, "seconds"))));
}

json_t *machine_as_json(const struct world *world, const struct rank_site *sites)
{
    json_t *topology = json_array();
    int nodes = 0, racks = 0;
    for (int rank = 0; rank < world->size; rank++) {
        nodes += sites[rank].node == rank;
        racks += sites[rank].rack == rank;
        json_array_append_new(topology, json_pack("{si so si si so}", "rank", rank, "host",
                                                  json_text(world->peers[rank].host), "node",
                                                  sites[rank].node, "rack", sites[rank].rack,
                                                  "rack_name", json_text(sites[rank].rack_name)));
    }
    struct buffer version = {0};
    library_describe_version(&version);
    struct transport transport = transport_in_use(world, RECOVERY_BY_HAND);
    json_t *machine =
        json_pack("{ss so so si si si so}", "faro", PACKAGE_VERSION, "mpi",
                  json_text(buffer_text(&version)), "transport", json_text(transport.components),
                  "ranks", world->size, "nodes", nodes, "racks", racks, "topology", topology);
    buffer_free(&version);
    return machine;
}

json_t *options_as_json(const struct plan *plan, uint64_t memory)
{
    json_t *options = json_pack("{sI sI sI}", "warmup", (json_int_t)plan->warmup, "repeat",
                                (json_int_t)plan->repeat, "memory", (json_int_t)memory);
    for (enum axis axis = 0; axis < AXES; axis++) {
        json_t *values = json_array();
        for (size_t i = 0; i < plan->axes[axis].count; i++)
            json_array_append_new(values, axis_value_as_json(axis, plan->axes[axis].values[i]));
        json_object_set_new(options, axis_name(axis), values);
    }
    return options;
}
