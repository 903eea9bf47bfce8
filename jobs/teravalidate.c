/* Each map checks its own stretch of records. One reducer then checks the joints between the
 * stretches, which reach it in the order of the input because they share a key. */
#include <faro.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

__extension__ typedef unsigned __int128 uint128;

enum { KEY_SIZE = 10 };

struct stretch {
    uint128 checksum; /* the sum of the records' CRC-32s, as valsort has it */
    int64_t records, duplicates;
    char first_key[KEY_SIZE], last_key[KEY_SIZE];
    char start[512]; /* in words */
};

/* Counts a key that is equal to the last, and returns false for one that is before it. */
static bool follows(struct stretch *stretch, const char *key)
{
    int order = stretch->records ? memcmp(stretch->last_key, key, KEY_SIZE) : -1;
    stretch->duplicates += order == 0;
    return order <= 0;
}

static int map(faro_task *task, faro_bytes offset, faro_bytes record)
{
    struct stretch *stretch = faro_state(task);
    if (record.size < KEY_SIZE)
        return faro_reject(task, "a record is shorter than its key of %d bytes", KEY_SIZE);
    if (!follows(stretch, record.data))
        return faro_reject(task, "not sorted: this record is out of order");
    if (!stretch->records++) {
        memcpy(stretch->first_key, record.data, KEY_SIZE);
        snprintf(stretch->start, sizeof stretch->start, "byte %" PRId64 " of %s",
                 faro_as_long(offset), faro_input_file(task));
    }
    memcpy(stretch->last_key, record.data, KEY_SIZE);
    stretch->checksum += crc32(0, (const Bytef *)record.data, (uInt)record.size);
    return 0;
}

static int emit_stretch(faro_task *task)
{
    const struct stretch *stretch = faro_state(task);
    faro_bytes value = {(const char *)stretch, sizeof *stretch};
    return stretch->records ? faro_emit(task, FARO_EMPTY, value) : 0;
}

static int join_stretches(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)key;
    struct stretch *whole = faro_state(task), next;
    for (faro_bytes value; faro_next_value(values, &value);) {
        memcpy(&next, value.data, sizeof next);
        if (!follows(whole, next.first_key))
            return faro_reject(task, "not sorted: the record at %s is out of order", next.start);
        memcpy(whole->last_key, next.last_key, KEY_SIZE);
        whole->checksum += next.checksum;
        whole->records += next.records;
        whole->duplicates += next.duplicates;
    }
    return 0;
}

static int emit_verdict(faro_task *task)
{
    const struct stretch *whole = faro_state(task);
    char checksum[40], duplicates[24], records[24];
    uint64_t high = (uint64_t)(whole->checksum >> 64), low = (uint64_t)whole->checksum;
    snprintf(checksum, sizeof checksum, "%.0" PRIx64 "%0*" PRIx64, high, high ? 16 : 1, low);
    snprintf(duplicates, sizeof duplicates, "%" PRId64, whole->duplicates);
    snprintf(records, sizeof records, "%" PRId64, whole->records);
    faro_emit(task, faro_text("checksum"), faro_text(checksum));
    faro_emit(task, faro_text("duplicates"), faro_text(duplicates));
    faro_emit(task, faro_text("records"), faro_text(records));
    printf("sorted: %s records, checksum %s, %s duplicate keys\n", records, checksum, duplicates);
    return 0;
}

static int check(faro_task *task)
{
    bool one_reducer = faro_param_long(task, "mapreduce.job.reduces", 1) == 1;
    return one_reducer ? 0 : faro_reject(task, "teravalidate needs exactly one reducer");
}

FARO_JOB(teravalidate, .map = map, .map_cleanup = emit_stretch, .reduce = join_stretches,
         .reduce_cleanup = emit_verdict, .check = check, .state_size = sizeof(struct stretch),
         .reducers = 1, .input_format = "fixed", .record_size = 100,
         .help = "check that terasort's output is in order\n"
                 "It writes valsort's checksum and the counts of records and duplicate keys, or\n"
                 "fails at the first record that is out of order.\n"
                 "  faro run teravalidate sorted report",
         .parameters = FARO_NO_PARAMETERS);
