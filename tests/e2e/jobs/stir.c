/* A chain in which each round depends on all that a driver can learn from the one before: its
 * records, a counter, side data and a parameter. chain_model.py computes the same.
 *
 * -D padding=N makes each record that much longer. With -D noise=FILE the output of a round differs
 * each time that it runs, for as long as the file exists. -D trouble=...
 * makes the driver go wrong. */
#include <faro.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CELLS 200
#define MODULUS 1000003
#define MOST_PADDING 8192

static int emit_cell(faro_task *task, int64_t cell, int64_t amount)
{
    static char value[sizeof amount + MOST_PADDING];
    memcpy(value, &amount, sizeof amount);
    size_t size = sizeof amount + (size_t)faro_param_long(task, "padding", 0);
    return faro_emit(task, faro_long(cell), (faro_bytes){value, size});
}

static int64_t amount_of(faro_bytes value)
{
    int64_t amount;
    memcpy(&amount, value.data, sizeof amount);
    return amount;
}

static int load(faro_task *task, faro_bytes offset, faro_bytes line)
{
    return emit_cell(task, faro_as_long(offset) % CELLS, (int64_t)line.size);
}

static int scatter(faro_task *task, faro_bytes key, faro_bytes value)
{
    int64_t salt = *(const int64_t *)faro_shared(task).data, cell = faro_as_long(key);
    emit_cell(task, cell, amount_of(value));
    return emit_cell(task, (cell * 7 + faro_param_long(task, "round", -1)) % CELLS,
                     amount_of(value) + salt);
}

/* The order of the values matters. */
static int fold(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t folded = 0;
    for (faro_bytes value; faro_next_value(values, &value);)
        folded = (folded * 31 + amount_of(value)) % MODULUS;
    struct timespec now;
    if (!access(faro_param(task, "noise", ""), F_OK) && timespec_get(&now, TIME_UTC))
        folded = (folded + now.tv_nsec) % MODULUS;
    faro_count(task, "Cells", "sum", folded);
    return emit_cell(task, faro_as_long(key), folded);
}

static int by_cell(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(faro_as_long(key) * reducers / CELLS);
}

FARO_JOB(load, .map = load, .key_type = FARO_LONG, .partition = by_cell, .reduce = fold,
         .reducers = 5);
FARO_JOB(mix, .map = scatter, .key_type = FARO_LONG, .partition = by_cell, .reduce = fold,
         .reducers = 5);
FARO_JOB(pass, .key_type = FARO_LONG, .reducers = FARO_MAP_ONLY);

static int print(faro_task *task, faro_bytes key, faro_bytes value)
{
    faro_count(task, "Cells", "printed sum", amount_of(value));
    return faro_emit_long(task, key, amount_of(value));
}

static int make_trouble(faro_task *driver, const char *trouble, faro_data *cells)
{
    if (!strcmp(trouble, "crash once") && rename("crash", "crashed") == 0) {
        signal(SIGABRT, SIG_DFL); /* past a sanitizer */
        abort();
    }
    if (!strcmp(trouble, "no such job"))
        faro_run(driver, "mixx", cells);
    if (!strcmp(trouble, "run after finish") && !faro_finish(driver, "stir", cells))
        faro_run(driver, "mix", cells);
    if (!strcmp(trouble, "reject"))
        return faro_reject(driver, "the cells are sour");
    return 0;
}

static int drive(faro_task *driver)
{
    const char *trouble = faro_param(driver, "trouble", "");
    faro_data *cells = faro_run(driver, "load", faro_input(driver, FARO_ALL_INPUTS));
    for (int64_t round = 0; round < faro_param_long(driver, "rounds", 6); round++) {
        int64_t salt = faro_data_counter(cells, "Cells", "sum");
        faro_values *records = faro_data_records(cells);
        for (faro_bytes value; faro_next_value(records, &value);)
            salt = (salt * 3 + faro_as_long(faro_value_key(records)) + amount_of(value)) % MODULUS;
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)round);
        faro_set_param(driver, "round", number);
        faro_share(driver, (faro_bytes){(const char *)&salt, sizeof salt});
        faro_data *next = faro_run(driver, "mix", cells);
        faro_release(cells);
        cells = next;
        if (round == 2 && make_trouble(driver, trouble, cells))
            return 1;
    }
    faro_count(driver, "Cells", "last sum", faro_data_counter(cells, "Cells", "sum"));
    if (!strcmp(trouble, "no finish"))
        return 0;
    return faro_finish(driver, "stir", faro_run(driver, "pass", cells));
}

FARO_JOB(stir, .drive = drive, .map = print, .key_type = FARO_LONG, .value_type = FARO_LONG,
         .total_order = true, .reducers = 3);
