/* Keyed tables against a model, with ranges so small that every change compacts something. */
#include "support.h"

#include "base/json_text.h"
#include "keyed/cells.h"
#include "keyed/change.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TABLE "table"
#define KEYS 3000
#define COLUMNS 4
#define RANGE_SIZE (8 * KIB)

static struct error error;

/* A value of 0 is absent. */
struct model {
    bool has_row[KEYS];
    uint32_t values[KEYS][COLUMNS];
};

struct text {
    char bytes[32];
};

static faro_bytes key_of(size_t key, struct text *room)
{
    return bytes_of(room->bytes, (size_t)snprintf(room->bytes, sizeof room->bytes, "%ckey-%05zu",
                                                  KV_SPACE_OF_ROWS, key));
}

static const char *const column_names[COLUMNS] = {"a", "b", "c", "d"};

/* ---- Changes that follow from a seed, so that another process can make the same ---- */

static uint64_t draw(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % bound;
}

static int change_row(uint64_t *state, size_t key, struct model *model, struct kv_change *change)
{
    enum kv_row_kind kind = draw(state, 5)   ? KV_ROW_UPDATES
                            : draw(state, 4) ? KV_ROW_DELETES
                                             : KV_ROW_REPLACES;
    struct buffer row = {0};
    struct text room;
    kv_row_begin(&row, kind);
    model->has_row[key] = kind != KV_ROW_DELETES;
    if (kind != KV_ROW_UPDATES)
        memset(model->values[key], 0, sizeof model->values[key]);
    for (size_t i = 0, first = draw(state, COLUMNS); kind != KV_ROW_DELETES && i < COLUMNS; i++) {
        size_t column = (first + i) % COLUMNS;
        if (draw(state, 2))
            continue;
        uint32_t value = model->values[key][column] =
            draw(state, 5) ? 1 + (uint32_t)draw(state, 1000000) : 0;
        snprintf(room.bytes, sizeof room.bytes, "%u", value);
        if (change)
            kv_row_add(&row,
                       (struct kv_cell){(size_t)kv_change_column(
                                            change, faro_text(column_names[column]), "", &error),
                                        value ? faro_text(room.bytes) : (faro_bytes){0}});
    }
    int status =
        change ? kv_change_add(change, (struct kv_record){key_of(key, &room), buffer_bytes(&row)},
                               &error)
               : 0;
    buffer_free(&row);
    return status;
}

/* Without a change, only the model is changed. */
static int change_rows(uint64_t seed, struct model *model, struct kv_change *change)
{
    size_t rows = 1 + draw(&seed, draw(&seed, 12) ? 12 : 900);
    size_t first = draw(&seed, 2) ? 0 : draw(&seed, KEYS),
           width = first ? 1 + draw(&seed, KEYS - first) : KEYS;
    while (rows--)
        if (change_row(&seed, first + draw(&seed, width), model, change))
            return -1;
    return 0;
}

static int begin(struct kv_change *change)
{
    *change = (struct kv_change){.what = "test", .range_size = RANGE_SIZE, .skips_sync = true};
    if (kv_change_begin(change, TABLE, &error))
        return -1;
    change->sorter.memory = 4 * KIB;
    return change->schema.key_columns
               ? 0
               : kv_schema_set_key(&change->schema, LITERAL("id"), KV_TEXT_KEYS, &error);
}

static int make_change(uint64_t seed, struct model *model)
{
    struct kv_change change;
    bool failed = begin(&change) || change_rows(seed, model, &change) ||
                  kv_change_publish(&change, &error) ||
                  (change.notes.size && !strstr(change.notes.data, "has large changes") &&
                   error_set(&error, "%s", change.notes.data));
    kv_change_free(&change);
    return failed ? -1 : 0;
}

/* ---- Comparing ---- */

static void assert_row(const struct kv_table *table, struct kv_record record,
                       const struct model *model, size_t key)
{
    struct kv_cells cells = {0};
    struct text room;
    assert_bytes_equal(record.key, key_of(key, &room));
    assert_succeeds(kv_cells_read(&cells, &table->schema, record, &error));
    for (size_t i = 0; i < COLUMNS; i++) {
        ptrdiff_t column = kv_schema_find(&table->schema, faro_text(column_names[i]));
        faro_bytes value = column < 0 ? (faro_bytes){0} : kv_cells_value(&cells, (size_t)column);
        snprintf(room.bytes, sizeof room.bytes, "%u", model->values[key][i]);
        assert_bytes_equal(value.data ? value : LITERAL("0"), faro_text(room.bytes));
    }
    ARRAY_FREE(&cells.list);
}

static size_t next_row(const struct model *model, size_t key)
{
    while (key < KEYS && !model->has_row[key])
        key++;
    return key;
}

/* In parts, as a job's tasks would read it. */
static void assert_scan(const struct kv_table *table, const struct model *model, size_t from,
                        size_t to)
{
    struct text first, past;
    struct kv_span whole = {0};
    uint64_t size, parts = 1 + random_below(5);
    const char *bounds[] = {key_of(from, &first).data + 1, key_of(to, &past).data + 1};
    assert_succeeds(kv_span_of_rows(&whole, &table->schema, bounds[0], bounds[1], NULL, &error));
    assert_succeeds(kv_span_size(table, &whole, &size, &error));
    size_t key = next_row(model, from);
    for (uint64_t part = 0; part < parts; part++) {
        struct kv_span span = {0};
        struct kv_merge merge;
        struct kv_record record;
        assert_succeeds(kv_span_of_rows(&span, &table->schema, bounds[0], bounds[1], NULL, &error));
        assert_succeeds(
            kv_span_cut(table, &span, size * part / parts, size * (part + 1) / parts, &error));
        assert_succeeds(kv_table_scan(table, &span, &merge, &error));
        int status;
        for (; (status = kv_merge_next(&merge, &record, &error)) > 0;
             key = next_row(model, key + 1)) {
            assert_true(key < to);
            assert_row(table, record, model, key);
        }
        assert_succeeds(status);
        kv_merge_free(&merge);
        kv_span_free(&span);
    }
    assert_true(key >= to);
    kv_span_free(&whole);
}

static void assert_table(struct kv_table *table, const struct model *model)
{
    size_t from = random_below(KEYS);
    assert_scan(table, model, 0, KEYS);
    assert_scan(table, model, from, from + random_below(KEYS - from));
    for (size_t i = 0; i < 200; i++) {
        size_t key = random_below(KEYS);
        struct text room;
        struct kv_record record = {.key = key_of(key, &room)};
        assert_int_equal(kv_table_get(table, record.key, &record.row, &error), model->has_row[key]);
        if (model->has_row[key])
            assert_row(table, record, model, key);
    }
}

static void assert_version(uint64_t version, const struct model *model)
{
    struct kv_table table = {0};
    assert_succeeds(kv_table_open(&table, TABLE, version, &error));
    assert_table(&table, model);
    kv_table_close(&table);
}

static size_t count_files(const char *directory)
{
    struct vfs_names names = {0};
    assert_succeeds(vfs_list(directory, &names, &error));
    size_t count = names.list.count;
    vfs_names_free(&names);
    return count;
}

/* The files that the kept versions name, and no others. */
static void assert_no_garbage(void)
{
    struct kv_table table = {0};
    json_t *named = json_object();
    assert_succeeds(kv_table_open_to_change(&table, TABLE, &error));
    for (uint64_t number = versions_oldest(&table.versions); number <= table.versions.number;
         number++) {
        json_t *manifest = versions_load(&table.versions, number, &error);
        assert_int_equal(json_object_update(named, json_object_get(manifest, "pieces")), 0);
        json_decref(manifest);
    }
    assert_int_equal(count_files(TABLE "/data"), json_object_size(named));
    assert_int_equal(count_files(TABLE "/versions"), KV_DEFAULT_KEEP);
    json_decref(named);
    kv_table_close(&table);
}

/* ---- Tests ---- */

static void every_version_equals_the_model(void **state)
{
    (void)state;
    static struct model model, earlier;
    size_t most_layers = 0, most_ranges = 0, partial_folds = 0;
    for (uint64_t version = 1; version <= 400; version++) {
        assert_succeeds(make_change(random_bits(), &model));
        struct kv_table table = {0};
        assert_succeeds(kv_table_open(&table, TABLE, 0, &error));
        assert_int_equal(table.versions.number, version);
        assert_table(&table, &model);
        most_layers = MAX(most_layers, table.layers.count);
        most_ranges = MAX(most_ranges, table.layers.items[0].files.count);
        partial_folds += json_object_get(table.versions.manifest, "fold") != NULL;
        kv_table_close(&table);
        if (version % KV_DEFAULT_KEEP == 1)
            earlier = model;
        if (version % KV_DEFAULT_KEEP == 0)
            assert_version(version - KV_DEFAULT_KEEP + 1, &earlier);
    }
    assert_in_range(most_layers, 4, 24);
    assert_in_range(most_ranges, 6, 40);
    assert_true(partial_folds);
    assert_no_garbage();
    struct kv_table table = {0};
    assert_refused(kv_table_open(&table, TABLE, 390, &error), "no longer keeps version 390");
    kv_table_close(&table);
}

static void a_reader_keeps_its_version_and_only_that(void **state)
{
    (void)state;
    static struct model model, held;
    struct kv_table table = {0};
    for (size_t i = 0; i < 30; i++)
        assert_succeeds(make_change(random_bits(), &model));
    held = model;
    assert_succeeds(kv_table_open(&table, TABLE, 0, &error));
    for (size_t i = 0; i < 200; i++)
        assert_succeeds(make_change(random_bits(), &model));
    assert_table(&table, &held);
    assert_int_equal(count_files(TABLE "/versions"), KV_DEFAULT_KEEP + 1);
    kv_table_close(&table);
    assert_no_garbage();
}

static struct kv_change *begin_compaction(struct kv_change *change)
{
    struct kv_table table = {0};
    struct kv_span span = {0};
    struct kv_merge merge;
    struct kv_record record;
    assert_succeeds(begin(change));
    assert_succeeds(kv_table_open(&table, TABLE, 0, &error));
    kv_schema_free(&change->schema);
    assert_succeeds(kv_schema_copy(&change->schema, &table.schema, &error));
    change->compacts = table.versions.number;
    assert_succeeds(kv_span_of_all(&span, &error));
    assert_succeeds(kv_table_scan(&table, &span, &merge, &error));
    while (kv_merge_next(&merge, &record, &error) > 0)
        assert_succeeds(kv_change_add(change, record, &error));
    kv_merge_free(&merge);
    kv_span_free(&span);
    kv_table_close(&table);
    return change;
}

static void changes_during_a_compaction_are_kept(void **state)
{
    (void)state;
    static struct model model;
    assert_succeeds(make_change(random_bits(), &model));
    for (size_t round = 0; round < 40; round++) {
        struct kv_change compaction;
        for (size_t i = random_below(10); i > 0; i--)
            assert_succeeds(make_change(random_bits(), &model));
        begin_compaction(&compaction);
        for (size_t i = random_below(round % 4 ? 4 : 30); i > 0; i--)
            assert_succeeds(make_change(random_bits(), &model));
        assert_succeeds(kv_change_publish(&compaction, &error));
        kv_change_free(&compaction);
        assert_version(0, &model);
    }
}

static void a_restored_version_outlasts_compactions_and_its_own_expiry(void **state)
{
    (void)state;
    static struct model model, undone;
    uint64_t version = 0;
    for (size_t round = 0; round < 30; round++) {
        struct kv_change compaction, restoring;
        for (size_t i = 1 + random_below(14); i > 0; i--, version++)
            assert_succeeds(make_change(random_bits(), &model));
        assert_version(0, &model);
        assert_succeeds(begin(&restoring));
        restoring.restores = version;
        for (size_t i = random_below(KV_DEFAULT_KEEP); i > 0; i--, version++)
            assert_succeeds(make_change(random_bits(), &undone));
        begin_compaction(&compaction);
        assert_succeeds(kv_change_publish(&restoring, &error));
        for (size_t i = random_below(4); i > 0; i--, version++)
            assert_succeeds(make_change(random_bits(), &model));
        assert_succeeds(kv_change_publish(&compaction, &error));
        version += 2;
        kv_change_free(&restoring);
        kv_change_free(&compaction);
        assert_version(0, &model);
    }
}

/* The slow writer has compacted a little, by the layers of the version that is then lost. */
struct loss {
    uint64_t version;
    bool has_happened;
};

static int lose_latest_and_restore(json_t *manifest, void *context, struct error *own)
{
    (void)manifest, (void)own;
    struct loss *loss = context;
    struct kv_table table = {0};
    struct kv_change restoring = {.what = "restore", .restores = loss->version - 1};
    char path[64];
    if (loss->has_happened)
        return 1;
    loss->has_happened = true;
    snprintf(path, sizeof path, TABLE "/versions/%012" PRIu64 ".json", loss->version);
    assert_int_equal(random_below(2) ? unlink(path) : truncate(path, 50), 0);
    assert_refused(kv_table_open(&table, TABLE, 0, &error), "cannot be read");
    kv_table_close(&table);
    restoring.skips_sync = true;
    assert_succeeds(kv_change_begin(&restoring, TABLE, &error));
    assert_succeeds(kv_change_publish(&restoring, &error));
    assert_int_equal(restoring.version, loss->version + 1);
    kv_change_free(&restoring);
    return 1;
}

static void a_lost_version_is_undone_under_a_slow_writer(void **state)
{
    (void)state;
    static struct model model, undone;
    uint64_t version = 0;
    for (size_t round = 0; round < 60; round++, version += 2) {
        struct kv_change slow;
        uint64_t seed = random_bits();
        for (size_t i = 1 + random_below(6); i > 0; i--, version++)
            assert_succeeds(make_change(random_bits(), &model));
        assert_succeeds(make_change(random_bits(), &undone));
        assert_succeeds(begin(&slow));
        slow.edit = lose_latest_and_restore;
        slow.context = &(struct loss){.version = ++version};
        assert_succeeds(change_rows(seed, &model, &slow));
        assert_succeeds(kv_change_publish(&slow, &error));
        kv_change_free(&slow);
        assert_version(0, &model);
        assert_int_equal(count_files(TABLE "/latest"), 1);
    }
}

struct rivalry {
    struct model *model;
    size_t left;
};

/* It runs between the reading of a manifest and the publishing of the next. */
static int let_a_rival_in(json_t *manifest, void *context, struct error *own)
{
    (void)manifest, (void)own;
    struct rivalry *rivalry = context;
    if (rivalry->left && rivalry->left--)
        assert_succeeds(make_change(random_bits(), rivalry->model));
    return 1;
}

static void a_writer_that_loses_the_race_comes_after_its_rivals(void **state)
{
    (void)state;
    static struct model model, unused;
    for (size_t round = 0; round < 80; round++) {
        struct rivalry rivalry = {&model, random_below(4)};
        struct kv_change change;
        uint64_t seed = random_bits();
        assert_succeeds(begin(&change));
        change.edit = let_a_rival_in;
        change.context = &rivalry;
        assert_succeeds(change_rows(seed, &unused, &change));
        assert_succeeds(kv_change_publish(&change, &error));
        kv_change_free(&change);
        change_rows(seed, &model, NULL);
        assert_version(0, &model);
    }
}

static void a_killed_writer_leaves_all_that_it_has_acknowledged(void **state)
{
    (void)state;
    static struct model model;
    volatile uint64_t *acknowledged =
        mmap(NULL, sizeof *acknowledged, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t first_seed = random_bits(), version = 1;
    assert_succeeds(make_change(first_seed + 1, &model));
    for (size_t round = 0; round < 100; round++) {
        *acknowledged = version;
        pid_t writer = fork();
        assert_true(writer >= 0);
        while (!writer && !make_change(first_seed + *acknowledged + 1, &model))
            ++*acknowledged;
        if (!writer)
            _exit(1);
        usleep((useconds_t)random_below(8000));
        int ending;
        assert_int_equal(kill(writer, SIGKILL), 0);
        assert_int_equal(waitpid(writer, &ending, 0), writer);
        assert_true(WIFSIGNALED(ending));
        struct kv_table table = {0};
        assert_succeeds(kv_table_open(&table, TABLE, 0, &error));
        assert_in_range(table.versions.number, *acknowledged, *acknowledged + 1);
        while (version < table.versions.number)
            change_rows(first_seed + ++version, &model, NULL);
        assert_table(&table, &model);
        kv_table_close(&table);
    }
    for (size_t i = 0; i < KV_DEFAULT_KEEP; i++)
        assert_succeeds(make_change(random_bits(), &model));
    assert_no_garbage();
    munmap((void *)acknowledged, sizeof *acknowledged);
}

/* 1 if every row can be scanned and looked up, or -1. */
static int read_all(void)
{
    struct kv_table table = {0};
    struct kv_span span = {0};
    struct kv_merge merge = {0};
    struct kv_record record;
    int status = kv_table_open(&table, TABLE, 0, &error) || kv_span_of_all(&span, &error) ||
                         kv_table_scan(&table, &span, &merge, &error)
                     ? -1
                     : 1;
    while (status > 0 && (status = kv_merge_next(&merge, &record, &error)) > 0)
        status = kv_table_get(&table, record.key, &record.row, &error) < 0 ? -1 : 1;
    kv_merge_free(&merge);
    kv_span_free(&span);
    kv_table_close(&table);
    return status;
}

static void assert_any_damage_shows(const char *path)
{
    struct buffer whole = read_file(path);
    int fd = open(path, O_WRONLY);
    for (size_t at = 0; at < whole.size; at += at + 600 < whole.size ? 1 + random_below(16) : 1) {
        assert_int_equal(
            pwrite(fd, &(char){(char)(whole.data[at] ^ 1 << random_below(8))}, 1, (off_t)at), 1);
        assert_int_equal(read_all(), -1);
        assert_true(error.permanent);
        /* A later version of the format is refused for the whole table. */
        assert_contains(error.message,
                        strstr(error.message, "a later Faro") ? TABLE : strrchr(path, '/'));
        assert_int_equal(pwrite(fd, whole.data + at, 1, (off_t)at), 1);
    }
    assert_int_equal(ftruncate(fd, (off_t)random_below(whole.size)), 0);
    assert_refused(read_all(), "is damaged");
    assert_int_equal(pwrite(fd, whole.data, whole.size, 0), whole.size);
    assert_succeeds(read_all());
    close(fd);
    buffer_free(&whole);
}

static void a_flipped_bit_anywhere_is_found(void **state)
{
    (void)state;
    static struct model model;
    struct kv_change change;
    uint64_t seed = random_bits();
    /* The next is then a layer above the ranges, whose filter is read too. */
    assert_succeeds(begin(&change));
    assert_succeeds(change_row(&seed, 100, &model, &change));
    assert_succeeds(kv_change_publish(&change, &error));
    kv_change_free(&change);
    assert_succeeds(begin(&change));
    change.sorter.memory = MIB;
    for (size_t key = 0; key < 260; key++)
        assert_succeeds(change_row(&seed, key, &model, &change));
    assert_succeeds(kv_change_publish(&change, &error));
    assert_any_damage_shows(change.layer.files.items[0].path);
    assert_any_damage_shows(TABLE "/versions/000000000002.json");
    kv_change_free(&change);
}

static void more_files_than_are_merged_at_once(void **state)
{
    (void)state;
    static struct model model;
    struct kv_change change;
    uint64_t seed = random_bits();
    assert_succeeds(begin(&change));
    change.sorter.memory = 256;
    for (size_t i = 0; i < KEYS; i++)
        assert_succeeds(change_row(&seed, random_below(KEYS), &model, &change));
    assert_true(change.destination.files_made > 400);
    assert_succeeds(kv_change_publish(&change, &error));
    assert_int_equal(count_files(TABLE "/data"), change.layer.files.count);
    kv_change_free(&change);
    assert_version(0, &model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(every_version_equals_the_model),
        test_in_temp_directory(a_reader_keeps_its_version_and_only_that),
        test_in_temp_directory(changes_during_a_compaction_are_kept),
        test_in_temp_directory(a_restored_version_outlasts_compactions_and_its_own_expiry),
        test_in_temp_directory(a_lost_version_is_undone_under_a_slow_writer),
        test_in_temp_directory(a_writer_that_loses_the_race_comes_after_its_rivals),
        test_in_temp_directory(a_killed_writer_leaves_all_that_it_has_acknowledged),
        test_in_temp_directory(a_flipped_bit_anywhere_is_found),
        test_in_temp_directory(more_files_than_are_merged_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
