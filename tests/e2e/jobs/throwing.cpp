/* Jobs that between them have every kind of callback. The one that $THROWER names throws. */
#include <faro.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

struct oddity {
};

static int pass(const std::string &callback)
{
    const std::string thrown = getenv("THROWN") ? getenv("THROWN") : "";
    if (callback != getenv("THROWER"))
        return 0;
    if (thrown == "string")
        throw std::string("100%s wrong");
    if (thrown == "literal")
        throw "no luck";
    if (thrown == "oddity")
        throw oddity{};
    throw std::out_of_range("no luck");
}

static void *make(faro_task *)
{
    pass("faro_cached's function");
    return new int;
}

static void release(void *made)
{
    delete static_cast<int *>(made);
    pass("release");
}

static int set_up(faro_task *task)
{
    return !faro_cached(task, make, release) || pass("map_setup");
}

static int copy(faro_task *task, faro_bytes key, faro_values *values)
{
    for (faro_bytes value; faro_next_value(values, &value);)
        faro_emit(task, key, value);
    return 0;
}

static int map(faro_task *task, faro_bytes, faro_bytes line)
{
    return pass("map") || faro_emit(task, line, FARO_EMPTY);
}

#define HOOK(name) .name = [](auto...) { return pass(#name); }

FARO_JOB(
    plain, .map = map, .map_setup = set_up, HOOK(map_cleanup), HOOK(check), HOOK(partition),
    HOOK(reduce_setup), HOOK(reduce_cleanup), HOOK(reduce), HOOK(group),
    .needs_one_reducer = [](faro_task *) { return !pass("needs_one_reducer"); },
    .combine = [](auto... all) { return pass("combine") || copy(all...) ? 1 : 0; });
FARO_JOB(
    sorted, .map = map, HOOK(write),
    .compare = [](faro_bytes a, faro_bytes b) { return pass("compare") + faro_compare(a, b); });
FARO_JOB(batches, HOOK(map_batch));
FARO_JOB(slabs, HOOK(map_slab));
FARO_JOB(reader, HOOK(read));
FARO_JOB(
    table, .input_format = "csv", .map_setup = [](faro_task *task) {
        return faro_read_table(task, 0,
                               [](faro_task *) { return pass("faro_read_table's function"); });
    });
FARO_JOB(caching, .check = set_up);
FARO_JOB(driver, .help = "a chain", HOOK(drive));
