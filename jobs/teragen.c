/* The Sort Benchmark's records, as gensort and Hadoop's teragen make them. */
#include <faro.h>

#include <string.h>

__extension__ typedef unsigned __int128 uint128;

#define WIDE(high, low) ((uint128)(high) << 64 | (low))
#define MULTIPLIER WIDE(0x2360ed051fc65da4, 0x4385df649fccf645)
#define INCREMENT WIDE(0x4a696d4772617952, 0x4950202020202001)

enum { RECORD_SIZE = 100, KEY_SIZE = 10 };

static const char hex_digits[] = "0123456789ABCDEF";

/* The generator's state after `steps` steps. Doubling the stride lets a map start at any row. */
static uint128 skip_ahead(uint64_t steps)
{
    uint128 state = 0;
    for (uint128 multiplier = MULTIPLIER, increment = INCREMENT; steps; steps /= 2) {
        if (steps % 2)
            state = state * multiplier + increment;
        increment *= multiplier + 1;
        multiplier *= multiplier;
    }
    return state;
}

static void put_row_number(char *record, uint64_t row)
{
    memset(record + 12, '0', 32);
    for (char *digit = record + 43; row; row /= 16)
        *digit-- = hex_digits[row % 16];
}

/* The last hexadecimal digits of the number, each four times. */
static void put_filler(char *filler, uint64_t number, size_t digits)
{
    for (; digits > 0; number /= 16)
        memset(filler + 4 * --digits, hex_digits[number % 16], 4);
}

static void put_base95(char *digits, uint64_t number, int count)
{
    for (int i = 0; i < count; i++, number /= 95)
        digits[i] = (char)(' ' + number % 95);
}

static void make_binary(char *record, uint128 random)
{
    static const unsigned char after_key[] = {0x00, 0x11}, after_row[] = {0x88, 0x99, 0xaa, 0xbb},
                               end[] = {0xcc, 0xdd, 0xee, 0xff};
    for (int i = 0; i < KEY_SIZE; i++)
        record[i] = (char)(random >> (120 - 8 * i));
    memcpy(record + 10, after_key, sizeof after_key);
    memcpy(record + 44, after_row, sizeof after_row);
    put_filler(record + 48, (uint64_t)random, 12);
    memcpy(record + 96, end, sizeof end);
}

static void make_ascii(char *record, uint128 random)
{
    put_base95(record, (uint64_t)(random >> 64), 8);
    put_base95(record + 8, (uint64_t)random, 2);
    record[10] = record[11] = record[44] = record[45] = ' ';
    put_filler(record + 46, (uint64_t)random, 13);
    record[98] = '\r';
    record[99] = '\n';
}

static int map(faro_task *task, faro_bytes first_row, faro_bytes row_count)
{
    bool ascii = !strcmp(faro_get(task, "records"), "ascii");
    uint64_t row = (uint64_t)faro_as_long(first_row);
    uint128 random = skip_ahead(row);
    char record[RECORD_SIZE];
    for (int64_t left = faro_as_long(row_count); left > 0; left--) {
        random = random * MULTIPLIER + INCREMENT;
        (ascii ? make_ascii : make_binary)(record, random);
        put_row_number(record, row++);
        faro_emit(task, (faro_bytes){record, KEY_SIZE},
                  (faro_bytes){record + KEY_SIZE, RECORD_SIZE - KEY_SIZE});
    }
    return 0;
}

FARO_JOB(teragen, .map_batch = map, .reducers = FARO_MAP_ONLY, .input_format = "rows",
         .record_size = RECORD_SIZE, .output_format = "raw",
         .help = "make ROWS records of 100 bytes for terasort\n"
                 "ROWS stands in place of INPUT, and may end in k, m, b or t.\n"
                 "  faro run teragen 10m rows",
         .parameters = FARO_PARAMETERS({"records", "binary|ascii", "binary",
                                        "ascii ones are those of gensort -a"}));
