/* Uses each macro of the API from C++. It counts lines by their length. */
#include <faro.h>

static int map(faro_task *task, faro_bytes, faro_bytes line)
{
    auto length = faro_long(static_cast<int64_t>(line.size));
    const auto half = faro_double(0.5);
    faro_bytes key = length;
    for (int64_t i = 0; i < 3; i++)
        if (faro_as_long(faro_long(i)) != i || faro_compare(faro_double(1), half) <= 0)
            return faro_fail(task, "a number is wrong");
    if (!faro_compare(line, FARO_EMPTY))
        faro_count(task, FARO_PASSED_OVER, "blank", 1);
    return faro_emit(task, {key.data, key.size}, faro_long(faro_get_long(task, "weight")));
}

FARO_JOB(
    everything, .reduce = faro_sum, .value_type = FARO_LONG,
    .parameters = FARO_PARAMETERS({"weight", "INTEGER", "1", "what a line counts for"},
                                  {.name = "unused", .type = "TEXT"}),
    .combine = faro_sum, .key_type = FARO_LONG, .map = map, .help = "lines by length",
    .partition = [](faro_task *, faro_bytes, int reducers) { return reducers - 1; },
    .compare = ([](faro_bytes a, faro_bytes b) {
        int64_t first = faro_as_long(a), second = faro_as_long(b);
        return (first < second) - (first > second);
    }), );

FARO_JOB(bare);

namespace inner
{
FARO_JOB(copy, .reducers = FARO_MAP_ONLY, .parameters = FARO_NO_PARAMETERS, .compare = faro_compare,
         .map = faro_emit);
}

/* Only compiled. */
void pass_numbers(faro_task *task, faro_index *index, faro_bytes bytes)
{
    char room[FARO_EXACT_SIZE + FARO_NUMBER_SIZE];
    faro_emit(task, faro_long(1), bytes);
    faro_emit(task, {room, 1}, {room, 2});
    faro_emit_long(task, bytes.size ? faro_long(1) : faro_double(2), 3);
    faro_emit_double(task, faro_long(1), faro_as_double(faro_double(2)));
    faro_emit_to(task, faro_text("name"), faro_long(1), FARO_EMPTY);
    faro_hold(task, faro_long(1));
    faro_lookup(task, "path", faro_long(1), &bytes);
    faro_map(task, faro_pair(task, faro_long(1), faro_double(2)), faro_long(3));
    faro_write(task, faro_long(1));
    faro_encode_writable(room, "IntWritable", faro_long(1));
    faro_put(task, faro_long(1));
    faro_share(task, faro_long(1));
    faro_index_add(task, index, faro_long(1), bytes);
    faro_index_find(task, index, faro_long(1));
    faro_input(task, FARO_ALL_INPUTS);
}
