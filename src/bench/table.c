#include "bench/show.h"

#include "base/json_text.h"
#include "base/units.h"

static struct short_text size(const json_t *object, const char *name)
{
    return format_size((uint64_t)real_field(object, name));
}

static void show_amount(const json_t *object, const char *name, const char *after,
                        struct buffer *to)
{
    double amount = real_field(object, name);
    buffer_printf(to, "%.0f %.*s%s", amount, (int)strlen(name) - (amount == 1), name, after);
}

static void show_conditions(const json_t *document, struct buffer *to)
{
    const json_t *machine = json_object_get(document, "machine");
    const json_t *options = json_object_get(document, "options");
    buffer_printf(to, "Shuffle on ");
    show_amount(machine, "ranks", ", ", to);
    show_amount(machine, "nodes", " and ", to);
    show_amount(machine, "racks", "; ", to);
    buffer_printf(to, "Faro %s; %s; transport: %s\n", text_field(machine, "faro"),
                  text_field(machine, "mpi"), text_field(machine, "transport"));
    buffer_printf(to, "Medians; repeat %.0f, warm-up %.0f, memory %s a rank; times in ms\n",
                  real_field(options, "repeat"), real_field(options, "warmup"),
                  size(options, "memory").text);
    if (real_field(machine, "ranks") == 1)
        buffer_printf(to, "With one rank no byte moves. Try: faro -np 2 bench shuffle\n");
}

static void show_case(const json_t *result, struct buffer *to)
{
    buffer_printf(to, "\n%s a rank, records of %s, ", size(result, "bytes").text,
                  size(result, "record_size").text);
    show_amount(result, "partitions", ", ", to);
    buffer_printf(to, "keys %s, codec %s, chunks of %s\n", text_field(result, "keys"),
                  text_field(result, "codec"), size(result, "chunk_size").text);
    buffer_printf(to, "%s records written in %.1f ms; %s of runs, of which %s move; skew %.2f\n",
                  format_count((int64_t)real_field(result, "records")).text,
                  real_field(result, "write_seconds") * 1000, size(result, "run_bytes").text,
                  size(result, "moved_bytes").text, real_field(result, "skew"));
    buffer_printf(to, "%-12s %12s %6s %8s %8s %8s %7s %8s %7s %7s %9s %10s %10s %10s %s\n",
                  "shuffle", "rate", "of mpi", "time", "min", "max", "list", "move", "wait",
                  "verify", "messages", "in node", "in rack", "across", "valid");
}

static void show_measurements(const json_t *row, struct buffer *to)
{
    static const struct {
        const char *name;
        int width;
    } times[] = {{"seconds", 8},       {"seconds_min", 8},  {"seconds_max", 8},
                 {"list_seconds", 7},  {"move_seconds", 8}, {"wait_seconds", 7},
                 {"verify_seconds", 7}};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        double milliseconds = real_field(row, times[i].name) * 1000;
        buffer_printf(to, " %*.*f", times[i].width, milliseconds < 1000 ? 2 : 0, milliseconds);
    }
    buffer_printf(to, " %9s %10s %10s %10s",
                  format_count((int64_t)real_field(row, "messages")).text,
                  size(row, "bytes_within_node").text, size(row, "bytes_within_rack").text,
                  size(row, "bytes_across_racks").text);
}

static void show_result(const json_t *result, bool per_rank, struct buffer *to)
{
    buffer_printf(to, "%-12s %10s/s", text_field(result, "shuffle"),
                  size(result, "bytes_per_second").text);
    if (json_is_null(json_object_get(result, "of_mpi")))
        buffer_printf(to, " %6s", "-");
    else
        buffer_printf(to, " %5.0f%%", 100 * real_field(result, "of_mpi"));
    show_measurements(result, to);
    buffer_printf(to, " %s\n", json_is_true(json_object_get(result, "valid")) ? "yes" : "NO");
    const json_t *ranks = json_object_get(result, "per_rank");
    for (size_t rank = 0; per_rank && rank < json_array_size(ranks); rank++) {
        const json_t *row = json_array_get(ranks, rank);
        buffer_printf(to, "  rank %-5zu %10s in%6s", rank, size(row, "received_bytes").text, "");
        show_measurements(row, to);
        buffer_printf(to, "\n");
    }
}

void show_as_table(const json_t *document, bool per_rank, struct buffer *to)
{
    const json_t *results = json_object_get(document, "results");
    size_t exchanges =
        json_array_size(json_object_get(json_object_get(document, "options"), "shuffle"));
    show_conditions(document, to);
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (i % exchanges == 0)
            show_case(json_array_get(results, i), to);
        show_result(json_array_get(results, i), per_rank, to);
    }
}
