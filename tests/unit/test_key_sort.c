#include "sort/key_sort.h"

#include "support.h"

static int by_size(faro_bytes a, faro_bytes b)
{
    return (a.size > b.size) - (a.size < b.size);
}

static struct sort_item add_random_record(struct buffer *records, size_t shared,
                                          faro_bytes alphabet)
{
    struct buffer key = {0};
    append_random(&key, random_below(8) ? shared : random_below(shared + 1), LITERAL("s"));
    append_random(&key, random_below(10), alphabet);
    faro_bytes bytes = buffer_bytes(&key);
    struct sort_item item = {{key_prefix(bytes)}, (ptrdiff_t)records->size};
    char *room = buffer_extend(records, record_size_bound(bytes, FARO_EMPTY) + COPY_SLACK);
    buffer_truncate(records, (size_t)(record_put(room, bytes, FARO_EMPTY) - records->data));
    buffer_free(&key);
    return item;
}

/* Offsets grow with the input, so ties in order of offset mean a stable sort,
 * with no item twice. */
static void check_sort(size_t count, size_t shared, faro_bytes alphabet, key_comparator *compare)
{
    struct buffer records = {0};
    struct sort_item *items = calloc(count + 1, sizeof *items);
    struct sort_item *spare = calloc(count + 1, sizeof *spare);
    uint64_t offset_sum = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = add_random_record(&records, shared, alphabet);
        offset_sum += items[i].offset;
    }
    key_sort(items, spare, count, records.data, compare);
    for (size_t i = 0; i < count; i++)
        offset_sum -= items[i].offset;
    assert_int_equal(offset_sum, 0);
    for (size_t i = 1; i < count; i++) {
        faro_bytes before = record_at(records.data + items[i - 1].offset).key;
        faro_bytes after = record_at(records.data + items[i].offset).key;
        int order = compare ? compare(before, after) : bytes_compare(before, after);
        assert_true(order < 0 || (order == 0 && items[i - 1].offset < items[i].offset));
        assert_true(compare || !items[i].repeats_key == (order != 0));
    }
    assert_true(compare || !count || !items[0].repeats_key);
    free(items);
    free(spare);
    buffer_free(&records);
}

static void keys_sort_stably_in_unsigned_order(void **state)
{
    (void)state;
    static const size_t shared_starts[] = {0, 6, 7, 8, 14, 200};
    const faro_bytes alphabets[] = {LITERAL("\0"), LITERAL("\0\xff"),
                                    LITERAL("\0\n\x7f\x80\xffqz")};
    for (size_t count = 0; count < 30000; count = count * 3 + 1)
        for (size_t i = 0; i < COUNT_OF(shared_starts); i++)
            check_sort(count, shared_starts[i], alphabets[random_below(COUNT_OF(alphabets))], NULL);
    check_sort(300000, 0, LITERAL("0123456789abcdefghijklmnopqrstuvwxyz\x80\xff"), NULL);
}

static void a_very_long_shared_start_does_not_exhaust_the_stack(void **state)
{
    (void)state;
    check_sort(100, 300000, LITERAL("rst"), NULL);
    /* Keys leave it one by one, so it cannot be passed in a step. */
    check_sort(20000, 3000, LITERAL("rst"), NULL);
}

static void a_comparator_sorts_stably(void **state)
{
    (void)state;
    for (size_t count = 0; count < 30000; count = count * 2 + 1)
        check_sort(count, 3, LITERAL("ab"), by_size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_sort_stably_in_unsigned_order),
        cmocka_unit_test(a_very_long_shared_start_does_not_exhaust_the_stack),
        cmocka_unit_test(a_comparator_sorts_stably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
