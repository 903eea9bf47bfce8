#include <faro.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_NAME 255
#define HASH_DIGITS 16

struct bin {
    const faro_columns *by, *all;
};

static int setup(faro_task *task)
{
    struct bin *bin = faro_state(task);
    bin->by = faro_find_keys(task, FARO_ALL_INPUTS, faro_get(task, "by"));
    bin->all = faro_find_columns(task, FARO_ALL_INPUTS, NULL);
    if (bin->by->count != 1)
        return faro_reject(task, "name the one column of categories with -D by=COLUMN");
    return faro_header(task, bin->all->names);
}

static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct bin *bin = faro_state(task);
    return faro_emit(task, faro_fields(task, bin->by), faro_fields(task, bin->all));
}

/* Appends text to a directory's name. As in a URL, %2F stands for a byte that cannot be there, or
 * that would hide the directory from later jobs. */
static size_t append_escaped(char *name, size_t size, const char *text)
{
    for (; *text && size <= MAX_NAME; text++) {
        unsigned char byte = (unsigned char)*text;
        bool is_plain = byte >= ' ' && !strchr("/\\%=:,*?[]{}", byte) &&
                        (size || !(strchr("._", byte) || !strncmp(text, "part-", 5)));
        size += (size_t)sprintf(name + size, is_plain ? "%c" : "%%%02X", byte);
    }
    return size;
}

/* A name that is too long is cut between letters, and ends in the category's FNV-1a hash. */
static size_t shorten(char *name, const char *category)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *category; category++)
        hash = (hash ^ (unsigned char)*category) * 0x100000001b3;
    size_t size = MAX_NAME - 1 - HASH_DIGITS;
    while (size && (name[size] & 0xc0) == 0x80)
        size--;
    return size + (size_t)sprintf(name + size, "~%0*" PRIx64, HASH_DIGITS, hash);
}

static int reduce(faro_task *task, faro_bytes category, faro_values *rows)
{
    const struct bin *bin = faro_state(task);
    char name[MAX_NAME + 8];
    size_t size = append_escaped(name, 0, bin->by->names.data);
    name[size++] = '=';
    size = append_escaped(name, size, category.data);
    if (size > MAX_NAME)
        size = shorten(name, category.data);
    for (faro_bytes row; faro_next_value(rows, &row);)
        if (faro_emit_to(task, (faro_bytes){name, size}, row, FARO_EMPTY))
            return 1;
    return 0;
}

FARO_JOB(bin, .input_format = "csv", .output_format = "csv", .reads_columns_only = true,
         .state_size = sizeof(struct bin), .check = setup, .map_setup = setup,
         .reduce_setup = setup, .map = map, .reduce = reduce,
         .hot_key_advice = "That category's file is written by one reducer. To get it in parallel, "
                           "take its rows with `filter`.",
         .help =
             "deal a table's rows into a file for each category\n"
             "Rows keep their order. Each file lies in a directory such as OUTPUT/region=north.\n"
             "  faro run bin -D by=region sales.csv regions",
         .parameters = FARO_PARAMETERS({"by", "COLUMN", "", "the categories"}));
