/* What the unit tests share. Everything here fails the running test in
 * place of returning errors. */
#ifndef FARO_TESTS_SUPPORT_H
#define FARO_TESTS_SUPPORT_H

#include "base/params.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A string literal's bytes, NULs included. */
#define LITERAL(text) bytes_of(text, sizeof(text) - 1)

/* These call a function that takes `&error`, a variable of the test's. */
#define assert_succeeds(call)                                                                      \
    do {                                                                                           \
        if (call)                                                                                  \
            fail_msg("%s: %s", #call, error.message);                                              \
    } while (0)
#define assert_refused(call, words)                                                                \
    do {                                                                                           \
        assert_int_equal(call, -1);                                                                \
        assert_contains(error.message, words);                                                     \
        assert_true(error.permanent);                                                              \
    } while (0)

#define assert_contains(text, words)                                                               \
    do {                                                                                           \
        if (!strstr(text, words))                                                                  \
            fail_msg("'%s' lacks '%s'", text, words);                                              \
    } while (0)

#define assert_bytes_equal(actual, expected)                                                       \
    do {                                                                                           \
        faro_bytes actual_bytes = (actual), expected_bytes = (expected);                           \
        assert_int_equal(actual_bytes.size, expected_bytes.size);                                  \
        assert_memory_equal(actual_bytes.data, expected_bytes.data, actual_bytes.size);            \
    } while (0)

/* A test that runs in an empty directory of its own, which is removed afterwards. */
#define test_in_temp_directory(test)                                                               \
    cmocka_unit_test_setup_teardown(test, enter_temp_directory, leave_temp_directory)
int enter_temp_directory(void **state);
int leave_temp_directory(void **state);

/* These make the parent directories, and replace a file that is there. */
void write_file(const char *path, faro_bytes content);
void write_sparse_file(const char *path, uint64_t size);
/* The caller frees the buffer. */
struct buffer read_file(const char *path);

void set_param(struct params *params, const char *name, const char *value);
void set_number_param(struct params *params, const char *name, uint64_t value);

/* The first call prints the seed. FARO_TEST_SEED sets it, to repeat a run. */
uint64_t random_bits(void);
uint64_t random_below(uint64_t bound);
/* For what holds of most inputs, but not of all. Returns the seed with which the draws go on. */
uint64_t random_reseed(uint64_t seed);
/* Appends `size` bytes drawn from the alphabet. */
void append_random(struct buffer *to, size_t size, faro_bytes alphabet);

/* A path below FARO_TEST_DATA, valid until the next call. */
const char *data_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* A .tsv file, read a row at a time. Fields are unescaped and end in a NUL. */
struct table {
    faro_bytes fields[16];
    size_t field_count;
    struct buffer text;
    char *rest;
};

void table_open(struct table *table, const char *path);
/* Skips header lines. */
bool table_next(struct table *table);
uint64_t table_number(const struct table *table, size_t field);
void table_close(struct table *table);

#endif
