/* Times look-ups and changes in a keyed table, or in SQLite, through each one's library. Row N has
 * a key and values that follow from N, so every answer is checked. kv.py runs this.
 *
 *   keyed_calls rows ROWS                          prints the rows as CSV
 *   keyed_calls get faro|sqlite PATH ROWS COUNT    prints the seconds for one look-up
 *   keyed_calls change faro|sqlite PATH ROWS COUNT prints the seconds of each change, a line each
 */
#include "base/clock.h"
#include "keyed/cells.h"
#include "keyed/change.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define ROWS_IN_CHANGE 1000

static struct error error;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "keyed_calls: %s: %s\n", what, error.message);
    exit(1);
}

/* A bijection of 48 bits, so that keys come in no order. */
static struct short_text key_of(uint64_t row)
{
    uint64_t mask = ((uint64_t)1 << 48) - 1, mixed = row * 0x9e3779b97f4b & mask;
    struct short_text key;
    snprintf(key.text, sizeof key.text, "u%012" PRIx64,
             (mixed ^ mixed >> 24) * 0xd6e8feb86659 & mask);
    return key;
}

static struct short_text town_of(uint64_t row)
{
    struct short_text town;
    snprintf(town.text, sizeof town.text, "town-%" PRIu64, row % 9973);
    return town;
}

static uint64_t random_row(uint64_t rows)
{
    return (uint64_t)random() % rows;
}

/* ---- The two stores ---- */

struct store {
    const char *path;
    struct kv_table table;
    struct buffer key;
    struct kv_cells cells;
    sqlite3 *database; /* NULL for Faro's */
    sqlite3_stmt *statement;
};

static void execute(const struct store *store, const char *sql)
{
    require(!sqlite3_exec(store->database, sql, NULL, NULL, NULL), sql);
}

static void prepare(struct store *store, const char *sql)
{
    require(!sqlite3_prepare_v2(store->database, sql, -1, &store->statement, NULL), sql);
}

static faro_bytes get_town(struct store *store, const char *key)
{
    if (store->database) {
        sqlite3_reset(store->statement);
        sqlite3_bind_text(store->statement, 1, key, -1, SQLITE_STATIC);
        require(sqlite3_step(store->statement) == SQLITE_ROW, key);
        return faro_text((const char *)sqlite3_column_text(store->statement, 1));
    }
    require(!kv_key_parse(&store->table.schema, faro_text(key), &store->key, &error), key);
    struct kv_record record = {.key = buffer_bytes(&store->key)};
    require(kv_table_get(&store->table, record.key, &record.row, &error) > 0 &&
                !kv_cells_read(&store->cells, &store->table.schema, record, &error),
            key);
    return kv_cells_value(&store->cells, 2);
}

static void change_in_sqlite(struct store *store, uint64_t rows)
{
    execute(store, "BEGIN");
    for (size_t i = 0; i < ROWS_IN_CHANGE; i++) {
        sqlite3_reset(store->statement);
        sqlite3_bind_text(store->statement, 1, key_of(random_row(rows)).text, -1, SQLITE_TRANSIENT);
        require(sqlite3_step(store->statement) == SQLITE_DONE, "an update");
    }
    execute(store, "COMMIT");
}

static void change_in_faro(struct store *store, uint64_t rows)
{
    struct kv_change change = {.what = "put"};
    struct buffer row = {0};
    require(!kv_change_begin(&change, store->path, &error), store->path);
    ptrdiff_t column = kv_change_column(&change, faro_text("visits"), "", &error);
    for (size_t i = 0; i < ROWS_IN_CHANGE; i++) {
        kv_row_begin(&row, KV_ROW_UPDATES);
        kv_row_add(&row,
                   (struct kv_cell){(size_t)column, faro_text(town_of(i).text + strlen("town-"))});
        require(column >= 0 &&
                    !kv_key_parse(&change.schema, faro_text(key_of(random_row(rows)).text),
                                  &store->key, &error) &&
                    !kv_change_add(
                        &change, (struct kv_record){buffer_bytes(&store->key), buffer_bytes(&row)},
                        &error),
                "a put");
    }
    require(!kv_change_publish(&change, &error), store->path);
    kv_change_free(&change);
    buffer_free(&row);
}

/* ---- Timing ---- */

/* SQLite's quickest way: its file is mapped, and one transaction spares each look-up a lock. The
 * first pass warms both up, with other keys than the second has. */
static void time_gets(struct store *store, uint64_t rows, uint64_t count)
{
    if (store->database) {
        execute(store, "PRAGMA mmap_size = 100000000000; BEGIN");
        prepare(store, "SELECT visits, town FROM t WHERE id = ?");
    } else {
        require(!kv_table_open(&store->table, store->path, 0, &error), store->path);
    }
    int64_t start = 0;
    for (uint64_t i = 0; i < 2 * count; i++) {
        start = i == count ? clock_now() : start;
        uint64_t row = random_row(rows);
        require(bytes_equal(get_town(store, key_of(row).text), faro_text(town_of(row).text)),
                "a wrong value");
    }
    printf("%.9f\n", (double)(clock_now() - start) / SECOND / (double)count);
}

static void time_changes(struct store *store, uint64_t rows, uint64_t count)
{
    if (store->database)
        prepare(store, "UPDATE t SET visits = visits + 1 WHERE id = ?");
    while (count--) {
        int64_t start = clock_now();
        (store->database ? change_in_sqlite : change_in_faro)(store, rows);
        printf("%.6f\n", (double)(clock_now() - start) / SECOND);
    }
}

int main(int argc, char **argv)
{
    uint64_t rows, count;
    if (argc == 3 && !strcmp(argv[1], "rows") && parse_count(argv[2], &rows)) {
        puts("id,visits,town");
        for (uint64_t row = 0; row < rows; row++)
            printf("%s,%" PRIu64 ",%s\n", key_of(row).text, row % 100000, town_of(row).text);
        return fflush(stdout) != 0;
    }
    require(argc == 6 && parse_count(argv[4], &rows) && rows && parse_count(argv[5], &count) &&
                count,
            "see the top of keyed_calls.c for its arguments");
    struct store store = {.path = argv[3]};
    require(strcmp(argv[2], "sqlite") != 0 || !sqlite3_open(store.path, &store.database),
            store.path);
    srandom((unsigned)getpid());
    (strcmp(argv[1], "get") ? time_changes : time_gets)(&store, rows, count);
    sqlite3_finalize(store.statement);
    sqlite3_close(store.database);
    kv_table_close(&store.table);
    buffer_free(&store.key);
    ARRAY_FREE(&store.cells.list);
    return 0;
}
