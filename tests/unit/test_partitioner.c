#include "sort/partitioner.h"

#include "base/numbers/number.h"
#include "support.h"

static void hashes_and_partitions_are_hadoops(void **state)
{
    (void)state;
    enum { TYPE, KEY, SERIALIZED, HASH, FIRST_PARTITION };
    static const uint32_t reducers[] = {1, 2, 3, 4, 7, 10, 16, 100};
    struct table table;
    size_t checked = 0;
    table_open(&table, data_path("hadoop/partition/hash.tsv"));
    while (table_next(&table)) {
        char room[COPY_SLACK];
        faro_bytes key = table.fields[KEY];
        faro_type type = FARO_TEXT;
        if (!strcmp(table.fields[TYPE].data, "LongWritable")) {
            key = long_encode(room, strtoll(key.data, NULL, 10));
            type = FARO_LONG;
        } else if (strcmp(table.fields[TYPE].data, "Text") != 0) {
            continue;
        }
        assert_int_equal(hadoop_hash(key, type),
                         (uint32_t)strtol(table.fields[HASH].data, NULL, 10));
        for (size_t i = 0; i < COUNT_OF(reducers); i++) {
            struct hash_partitioner by_hash;
            hash_partitioner_init(&by_hash, reducers[i], type);
            assert_int_equal(by_hash.base.choose(&by_hash.base, key),
                             table_number(&table, FIRST_PARTITION + i));
        }
        checked++;
    }
    table_close(&table);
    assert_int_equal(checked, 86);
}

static int compare_keys(const void *a, const void *b)
{
    return bytes_compare(*(const faro_bytes *)a, *(const faro_bytes *)b);
}

static void a_range_starts_at_its_boundary(void **state)
{
    (void)state;
    enum { MOST = 40, KEYS = 200, KEY_ROOM = 20 };
    struct error error;
    for (size_t count = 0; count <= MOST; count++) {
        struct buffer bytes = {0};
        append_random(&bytes, (size_t)KEYS * KEY_ROOM,
                      count % 4 < 2 ? LITERAL("\0\0\0\0\0\0\0\0\xff") : LITERAL("almnz"));
        faro_bytes keys[KEYS];
        /* All boundaries start alike, and most other keys too. */
        size_t shared = count % 2 ? random_below(KEY_ROOM - 2) : 0;
        for (size_t i = 0; i < KEYS; i++) {
            size_t alike = i < count || random_below(4) ? shared : random_below(shared + 1);
            memset(bytes.data + i * KEY_ROOM, 'm', alike);
            keys[i] = bytes_of(bytes.data + i * KEY_ROOM, alike + random_below(KEY_ROOM - alike));
        }
        qsort(keys, count, sizeof *keys, compare_keys);

        struct range_partitioner by_range;
        assert_succeeds(range_partitioner_init(&by_range, MOST + 1, keys, count,
                                               count % 3 ? NULL : bytes_compare, NULL, &error));
        for (size_t i = 0; i < KEYS; i++) {
            size_t passed = 0;
            while (passed < count && bytes_compare(keys[passed], keys[i]) <= 0)
                passed++;
            assert_int_equal(by_range.base.choose(&by_range.base, keys[i]), passed);
        }
        range_partitioner_free(&by_range);
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_and_partitions_are_hadoops),
        cmocka_unit_test(a_range_starts_at_its_boundary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
