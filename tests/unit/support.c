#include "support.h"

#include "base/clock.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static char *temp_directory, *former_directory;

int enter_temp_directory(void **state)
{
    (void)state;
    struct error error;
    const char *parent = getenv("TMPDIR");
    former_directory = getcwd(NULL, 0);
    char *made = vfs_join(parent && *parent ? parent : "/tmp", "faro-test-XXXXXX", &error);
    if (made && mkdtemp(made) && !chdir(made))
        temp_directory = getcwd(NULL, 0);
    free(made);
    return former_directory && temp_directory ? 0 : -1;
}

int leave_temp_directory(void **state)
{
    (void)state;
    struct error error;
    int result = chdir(former_directory) || vfs_remove_tree(temp_directory, &error) ? -1 : 0;
    free(former_directory);
    free(temp_directory);
    former_directory = temp_directory = NULL;
    return result;
}

void write_file(const char *path, faro_bytes content)
{
    struct error error;
    const char *slash = strrchr(path, '/');
    if (slash) {
        char *parent = strndup(path, (size_t)(slash - path));
        assert_succeeds(vfs_make_directories(parent, &error));
        free(parent);
    }
    /* Some file systems flush a file that is replaced by truncation, which is slow. */
    unlink(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

void write_sparse_file(const char *path, uint64_t size)
{
    write_file(path, FARO_EMPTY);
    assert_int_equal(truncate(path, (off_t)size), 0);
}

struct buffer read_file(const char *path)
{
    struct error error;
    struct buffer content = {0};
    assert_succeeds(vfs_read_file(path, &content, &error));
    return content;
}

void set_param(struct params *params, const char *name, const char *value)
{
    struct error error;
    assert_succeeds(params_set(params, name, value, &error));
}

void set_number_param(struct params *params, const char *name, uint64_t value)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, value);
    set_param(params, name, text);
}

static uint64_t *random_state(void)
{
    static uint64_t state;
    static bool seeded;
    if (!seeded) {
        const char *seed = getenv("FARO_TEST_SEED");
        state = seed ? strtoull(seed, NULL, 10) : (uint64_t)clock_read(CLOCK_REALTIME);
        seeded = true;
        printf("FARO_TEST_SEED=%" PRIu64 "\n", state);
        fflush(stdout);
    }
    return &state;
}

uint64_t random_reseed(uint64_t seed)
{
    uint64_t before = *random_state();
    *random_state() = seed;
    return before;
}

/* SplitMix64. */
uint64_t random_bits(void)
{
    uint64_t bits = *random_state() += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint64_t random_below(uint64_t bound)
{
    return random_bits() % bound;
}

void append_random(struct buffer *to, size_t size, faro_bytes alphabet)
{
    char *added = buffer_extend(to, size);
    assert_non_null(added);
    for (size_t i = 0; i < size; i++)
        added[i] = alphabet.data[random_below(alphabet.size)];
}

const char *data_path(const char *format, ...)
{
    static char path[PATH_MAX];
    const char *root = getenv("FARO_TEST_DATA");
    if (!root)
        fail_msg("set FARO_TEST_DATA to the absolute path of %s", "tests/data");
    int used = snprintf(path, sizeof path, "%s/", root);
    assert_in_range(used, 0, sizeof path - 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + used, sizeof path - (size_t)used, format, arguments);
    va_end(arguments);
    return path;
}

void table_open(struct table *table, const char *path)
{
    *table = (struct table){.text = read_file(path)};
    table->rest = table->text.data;
}

static faro_bytes unescape(char *field)
{
    char *to = field;
    for (const char *from = field; *from; from++) {
        if (*from != '\\') {
            *to++ = *from;
        } else if (*++from == 'x') {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = (char)(*from == 't' ? '\t' : *from == 'n' ? '\n' : *from == 'r' ? '\r' : *from);
        }
    }
    *to = '\0';
    return bytes_of(field, (size_t)(to - field));
}

bool table_next(struct table *table)
{
    char *line;
    do
        line = strsep(&table->rest, "\n");
    while (line && (!*line || *line == '#'));
    for (table->field_count = 0; line; table->field_count++) {
        assert_true(table->field_count < COUNT_OF(table->fields));
        table->fields[table->field_count] = unescape(strsep(&line, "\t"));
    }
    return table->field_count > 0;
}

uint64_t table_number(const struct table *table, size_t field)
{
    uint64_t number = 0;
    assert_true(field < table->field_count && parse_count(table->fields[field].data, &number));
    return number;
}

void table_close(struct table *table)
{
    buffer_free(&table->text);
}
