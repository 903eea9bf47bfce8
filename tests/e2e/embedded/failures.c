/* Scenes that fail, mostly on the last rank alone. */
#include "program.h"

#include <signal.h>
#include <sys/resource.h>

#define LONGS .key_type = FARO_LONG, .value_type = FARO_LONG

static faro_task *programs_driver;
static faro_data *programs_data;

static bool is_last(void)
{
    return rank == ranks - 1;
}

static int misbehave(faro_task *task, const char *callback)
{
    const char *how = getenv("HOW"), *where = getenv("IN");
    if (!is_last() || !how || !where || strcmp(where, callback) != 0)
        return 0;
    if (!strcmp(how, "dying"))
        raise(SIGKILL);
    if (!strcmp(how, "running"))
        return faro_run(programs_driver, "total", programs_data) ? 0 : 1;
    if (!strcmp(how, "emitting"))
        return faro_emit_long(programs_driver, faro_long(1), 1), 0;
    if (!strcmp(how, "closing"))
        return faro_close(programs_driver);
    if (!strcmp(how, "releasing"))
        return faro_release(programs_data), 0;
    return faro_fail(task, "%s does not like it", callback);
}

static int map(faro_task *task, faro_bytes key, faro_bytes value)
{
    return misbehave(task, "map") || faro_emit(task, key, value);
}

static int combine(faro_task *task, faro_bytes key, faro_values *values)
{
    return misbehave(task, "combine") || faro_sum(task, key, values);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    return misbehave(task, "reduce") || faro_sum(task, key, values);
}

FARO_JOB(picky, LONGS, .map = map, .combine = combine, .reduce = reduce);

SCENE(callback)
{
    programs_driver = driver;
    programs_data = emit_numbers(driver, rank, ranks);
    faro_data *result = faro_run(driver, "picky", programs_data);
    fprintf(out, "%s\n", !result && faro_error(driver) ? "NULL" : "data");
    print_records(faro_run(driver, "total", result));

    /* The program goes on, and so can Faro. */
    faro_task *next = faro_open(MPI_COMM_WORLD);
    faro_data *totals = faro_run(next, "total", emit_numbers(next, rank, ranks));
    fprintf(out, "%lld\n",
            (long long)faro_data_counter(totals, "Map-Reduce Framework", "REDUCE_OUTPUT_RECORDS"));
    faro_close(next);
}

SCENE(saving)
{
    faro_save(driver, "picky", emit_numbers(driver, rank, ranks), "totals");
}

SCENE(own_cause)
{
    if (is_last())
        faro_fail(driver, "the energy is not conserved");
    print_records(faro_run(driver, "total", emit_numbers(driver, rank, ranks)));
}

SCENE(full_scratch)
{
    signal(SIGXFSZ, SIG_IGN);
    if (is_last())
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
    print_records(faro_run(driver, "group", emit_numbers(driver, rank, ranks)));
}

SCENE(other_job)
{
    faro_run(driver, is_last() ? "group" : "total", emit_numbers(driver, rank, ranks));
}

SCENE(other_parameter)
{
    faro_set_param(driver, "factor", is_last() ? "2" : "3");
    faro_run(driver, "total", emit_numbers(driver, rank, ranks));
}

SCENE(other_shuffle)
{
    faro_set_option(driver, "--shuffle", is_last() ? "alltoall" : "pull");
    faro_run(driver, "total", emit_numbers(driver, rank, ranks));
}

SCENE(leaving_early)
{
    if (!is_last())
        faro_run(driver, "total", emit_numbers(driver, rank, ranks));
}

SCENE(unknown_job)
{
    faro_run(driver, "totl", emit_numbers(driver, rank, ranks));
}

SCENE(wrong_types)
{
    faro_run(driver, "add_doubles", emit_numbers(driver, rank, ranks));
}

SCENE(no_types)
{
    faro_save(driver, NULL, emit_numbers(driver, rank, ranks), "totals");
}

SCENE(misread)
{
    double wrong;
    faro_data *totals = faro_run(driver, "total", emit_numbers(driver, rank, ranks));
    if (is_last())
        faro_next_double(faro_data_records(totals), &wrong);
}

SCENE(released)
{
    faro_data *first = emit_numbers(driver, rank, ranks);
    faro_run(driver, "total", first);
    emit_numbers(driver, rank, ranks);
    faro_run(driver, "total", first);
}

SCENE(released_half_way)
{
    int64_t value;
    faro_data *numbers = emit_numbers(driver, rank, ranks);
    faro_data *totals = faro_run(driver, "total", numbers);
    faro_values *records = faro_data_records(faro_union(driver, totals, numbers));
    faro_next_long(records, &value);
    faro_release(numbers);
    faro_next_long(records, &value);
}

SCENE(foreign_data)
{
    faro_task *other = faro_open(MPI_COMM_WORLD);
    faro_run(driver, "total", emit_numbers(other, rank, ranks));
    faro_close(other);
}

SCENE(foreign_member)
{
    faro_task *other = faro_open(MPI_COMM_WORLD);
    faro_data *own = emit_numbers(driver, rank, ranks);
    faro_run(driver, "total", faro_union(driver, own, emit_numbers(other, rank, ranks)));
    faro_close(other);
}

SCENE(late_memory)
{
    emit_numbers(driver, rank, ranks);
    faro_set_option(driver, "--memory", "1G");
}

SCENE(finishing)
{
    faro_finish(driver, "total", emit_numbers(driver, rank, ranks));
}

SCENE(from_store)
{
    faro_run(driver, "words", faro_files(driver, "faro:///in"));
}

SCENE(null_communicator)
{
    faro_task *other = faro_open(MPI_COMM_NULL);
    print_records(faro_run(other, "total", emit_numbers(other, rank, ranks)));
    faro_fail(driver, "%s", faro_error(other));
    faro_close(other);
}

FARO_JOB(choosy, LONGS, .parameters = FARO_PARAMETERS({"keep", "long|short", "long", "which"}));
FARO_JOB(deep, LONGS, .parameters = FARO_PARAMETERS({"deep", "INTEGER", "1", "how"}));

/* Only the last parameter is at fault. */
SCENE(parameter)
{
    faro_set_param(driver, "deep", "2");
    faro_set_param(driver, "undeclared", "2");
    faro_set_param(driver, "keeps", "2");
    faro_set_param(driver, "keeps", NULL);
    faro_set_param(driver, getenv("NAME"), "medium");
    faro_run(driver, "choosy", emit_numbers(driver, rank, ranks));
}
