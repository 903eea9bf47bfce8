#include "format/parquet/range.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/system/descriptor.h"
#include "duckdb/quoting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MAGIC_SIZE 4
#define TRAILER_SIZE 8 /* the footer's size, and the magic again */
#define COPIED_AT_ONCE MIB
#define ROW_NUMBER "file_row_number"
#define REMEMBERED_FILES 8
#define SETTLING_TIME (2 * SECOND)

struct row_group {
    uint64_t rows, start, end;
};

struct row_groups {
    uint64_t file; /* a hash of its name and status */
    ARRAY(struct row_group) list;
};

struct opening {
    struct parquet_range *opened;
    struct duck *duck;
    const struct input_range *range;
    struct vfs_file *file;
    uint64_t size;
    struct buffer local; /* the path that DuckDB gets, as SQL */
    struct error *error;
};

/* ---- Copying ---- */

static int copy_bytes(struct opening *opening, uint64_t start, uint64_t end)
{
    char *bytes = allocate_zeroed(COPIED_AT_ONCE, opening->error);
    int status = bytes ? 0 : -1;
    for (uint64_t at = start; !status && at < end; at += COPIED_AT_ONCE) {
        size_t size = MIN(end - at, COPIED_AT_ONCE);
        status = vfs_read(opening->file, bytes, size, at, opening->error);
        if (!status && write_all_at(opening->opened->copy, bytes, size, at))
            status = error_system(opening->error, "cannot copy it to scratch");
        if (opening->duck->activity)
            ++*opening->duck->activity;
    }
    free(bytes);
    return status;
}

/* The copy is as long as the file, with holes where nothing is copied. */
static int begin_copy(struct opening *opening, uint64_t footer_size)
{
    const char *scratch = opening->duck->scratch ? opening->duck->scratch : P_tmpdir;
    int copy = opening->opened->copy = open_nameless_file(scratch, opening->error);
    buffer_printf(&opening->local, "'/proc/self/fd/%d'", copy);
    return copy < 0 || copy_bytes(opening, 0, MAGIC_SIZE) ||
                   copy_bytes(opening, opening->size - TRAILER_SIZE - footer_size, opening->size)
               ? -1
               : 0;
}

static int check_ends(struct opening *opening, uint64_t *footer_size)
{
    char head[MAGIC_SIZE], trailer[TRAILER_SIZE];
    if (opening->size < MAGIC_SIZE + TRAILER_SIZE)
        return error_permanent(opening->error, "it is %s",
                               opening->size ? "too short to be a Parquet file"
                                             : "empty, which no whole Parquet file is");
    if (vfs_read(opening->file, head, sizeof head, 0, opening->error) ||
        vfs_read(opening->file, trailer, sizeof trailer, opening->size - sizeof trailer,
                 opening->error))
        return -1;
    *footer_size = (uint32_t)load64(trailer);
    if (memcmp(head, PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return error_permanent(opening->error, "it is not a Parquet file");
    if (memcmp(trailer + TRAILER_SIZE - MAGIC_SIZE, PARQUET_MAGIC, MAGIC_SIZE) != 0 ||
        *footer_size > opening->size - MAGIC_SIZE - TRAILER_SIZE)
        return error_permanent(
            opening->error, "it lacks Parquet's footer, so it is cut short or still being written");
    return 0;
}

int check_is_parquet(const char *path, struct vfs_file *file, const struct params *params,
                     struct error *error)
{
    (void)params;
    uint64_t footer_size;
    struct opening opening = {.file = file, .size = vfs_size(file), .error = error};
    return check_ends(&opening, &footer_size) ? error_prefix(error, "input %s", path) : 0;
}

static int find_local_file(struct opening *opening)
{
    uint64_t footer_size = 0;
    if (check_ends(opening, &footer_size))
        return -1;
    /* In a pattern, DuckDB takes a backslash for a slash. */
    const char *path = opening->range->path;
    if (vfs_scheme_of(path) != VFS_LOCAL || (strchr(path, '\\') && strpbrk(path, "*?[")))
        return begin_copy(opening, footer_size);
    append_sql_path(&opening->local, opening->range->path);
    return 0;
}

/* ---- Row groups ---- */

static int list_row_groups(struct opening *opening, struct row_groups *groups)
{
    struct buffer sql = {0};
    struct text_rows rows = {0};
    /* Some writers give 0 for a dictionary that is not there. */
    buffer_printf(
        &sql,
        "SELECT any_value(rows)::VARCHAR, min(start)::VARCHAR, max(start + size)::VARCHAR "
        "FROM (SELECT row_group_id, row_group_num_rows AS rows, total_compressed_size AS "
        "size, coalesce(least(nullif(dictionary_page_offset, 0), "
        "nullif(data_page_offset, 0)), 0) AS start FROM parquet_metadata(%s)) "
        "GROUP BY row_group_id ORDER BY row_group_id",
        buffer_text(&opening->local));
    int status = sql.failed ? error_no_memory(opening->error)
                            : duck_ask(opening->duck, sql.data, &rows, opening->error);
    for (size_t i = 0, start = 0; !status && i < rows.count; i++) {
        /* Ranges then own every group once and in order, whatever the footer claims. */
        start = MIN(MAX(start, strtoull(text_cell(&rows, i, 1), NULL, 10)), opening->size - 1);
        struct row_group group = {strtoull(text_cell(&rows, i, 0), NULL, 10), start,
                                  MIN(strtoull(text_cell(&rows, i, 2), NULL, 10), opening->size)};
        if (!ARRAY_PUSH(&groups->list, group))
            status = error_no_memory(opening->error);
    }
    text_rows_free(&rows);
    buffer_free(&sql);
    return status;
}

/* Listing them takes as long as reading several, and a task's next split is mostly of its file. */
static const struct row_groups *find_row_groups(struct opening *opening)
{
    static _Thread_local struct row_groups remembered[REMEMBERED_FILES];
    static _Thread_local size_t listed;
    struct vfs_status status;
    if (vfs_stat(opening->range->path, &status, opening->error))
        return NULL;
    uint64_t file = hash_chain(hash_chain_text(status.inode, opening->range->path), opening->size);
    file = hash_chain(hash_chain(file, (uint64_t)status.modified_ns), (uint64_t)status.changed_ns);
    for (size_t i = 0; i < REMEMBERED_FILES; i++)
        if (remembered[i].file == file)
            return &remembered[i];
    struct row_groups *groups = &remembered[listed++ % REMEMBERED_FILES];
    groups->file = groups->list.count = 0;
    if (list_row_groups(opening, groups))
        return NULL;
    groups->file = file;
    return groups;
}

/* Bloom filters lie after their row group, or after the last one. A hole would pass for a filter
 * that has seen no value. */
static int copy_row_groups(struct opening *opening, const struct row_groups *groups, size_t first,
                           size_t past)
{
    const struct row_group *all = groups->list.items;
    uint64_t start = all[first].start, end = past < groups->list.count ? all[past].start : 0;
    for (size_t i = first; i < past; i++)
        end = MAX(end, all[i].end);
    return copy_bytes(opening, start, end) ||
                   copy_bytes(opening, all[groups->list.count - 1].end, opening->size)
               ? -1
               : 0;
}

/* For a range that is a whole local file, this takes a fifth of the time of listing the groups. */
static int count_all_rows(struct opening *opening)
{
    struct buffer sql = {0};
    struct text_rows rows = {0};
    buffer_printf(&sql, "SELECT num_rows::VARCHAR FROM parquet_file_metadata(%s)",
                  buffer_text(&opening->local));
    int status = sql.failed ? error_no_memory(opening->error)
                            : duck_ask(opening->duck, sql.data, &rows, opening->error);
    if (!status && rows.count)
        opening->opened->rows = opening->opened->rows_in_file =
            strtoull(text_cell(&rows, 0, 0), NULL, 10);
    text_rows_free(&rows);
    buffer_free(&sql);
    return status;
}

static int choose_rows(struct opening *opening)
{
    struct parquet_range *opened = opening->opened;
    uint64_t start = opening->range->start, end = start + opening->range->length;
    /* Some writers leave the file's own count at 0. */
    if (!start && end >= opening->size && opened->copy < 0) {
        if (count_all_rows(opening))
            return -1;
        if (opened->rows)
            return 0;
    }
    const struct row_groups *groups = opened->groups = find_row_groups(opening);
    if (!groups)
        return -1;
    /* A column of that name hides the rows' numbers, so the first range gets them all. */
    if (column_list_find(&opened->columns, ROW_NUMBER) >= 0)
        end = start || !end ? start : UINT64_MAX;
    size_t first = 0, past = 0;
    for (size_t i = 0; i < groups->list.count; i++) {
        const struct row_group *group = &groups->list.items[i];
        opened->rows_in_file += group->rows;
        if (group->start < start)
            opened->first_row += group->rows;
        else if (group->start < end)
            opened->rows += group->rows;
        first += group->start < start;
        past += group->start < end;
    }
    if (!opened->rows)
        buffer_printf(&opened->rows_sql, " WHERE false");
    else if (opened->rows < opened->rows_in_file)
        buffer_printf(&opened->rows_sql, " WHERE " ROW_NUMBER " BETWEEN %" PRIu64 " AND %" PRIu64,
                      opened->first_row, opened->first_row + opened->rows - 1);
    return opened->rows && opened->copy >= 0 ? copy_row_groups(opening, groups, first, past) : 0;
}

/* ---- The whole ---- */

/* DuckDB knows a footer that it has cached by the file's inode, size and second of change. Another
 * file may get the same ones within that second, as each copy does. */
static int avoid_stale_footer(struct opening *opening)
{
    struct vfs_status status;
    bool is_settled = opening->opened->copy < 0 &&
                      !vfs_stat(opening->range->path, &status, opening->error) &&
                      status.modified_ns / 1000 + SETTLING_TIME < clock_read(CLOCK_REALTIME);
    return is_settled ? 0
                      : duck_run(opening->duck, "SET SESSION parquet_metadata_cache = false",
                                 opening->error);
}

static int describe(struct opening *opening)
{
    struct buffer *rows = &opening->opened->rows_sql, query = {0};
    buffer_printf(rows, "read_parquet(%s, hive_partitioning = false)",
                  buffer_text(&opening->local));
    buffer_printf(&query, "FROM %s", buffer_text(rows));
    int status =
        query.failed || rows->failed || opening->local.failed
            ? error_no_memory(opening->error)
            : duck_describe(opening->duck, query.data, &opening->opened->columns, opening->error);
    buffer_free(&query);
    return status;
}

int parquet_range_open(struct parquet_range *opened, struct duck *duck,
                       const struct input_range *range, struct error *error)
{
    *opened = (struct parquet_range){.copy = -1};
    struct opening opening = {opened, duck, range, vfs_open(range->path, VFS_READ, error),
                              .error = error};
    if (!opening.file)
        return -1;
    opening.size = opened->file_size = vfs_size(opening.file);
    bool failed = find_local_file(&opening) || avoid_stale_footer(&opening) || describe(&opening) ||
                  choose_rows(&opening) || (opened->rows_sql.failed && error_no_memory(error));
    vfs_close(opening.file, NULL);
    buffer_free(&opening.local);
    return failed ? error_prefix(error, "%s", range->path) : 0;
}

void parquet_range_close(struct parquet_range *opened)
{
    if (opened->copy >= 0)
        close(opened->copy);
    column_list_free(&opened->columns);
    buffer_free(&opened->rows_sql);
    opened->copy = -1;
}

int parquet_join_idle_ranges(struct duck *duck, struct input_range *ranges, size_t count,
                             struct error *error)
{
    struct parquet_range top;
    int status = parquet_range_open(&top, duck, &(struct input_range){ranges->path, 0, 0}, error);
    struct input_range *kept = ranges;
    for (size_t i = 0, owned = 0; !status && i < count; i++) {
        size_t before = owned;
        while (owned < top.groups->list.count &&
               top.groups->list.items[owned].start < ranges[i].start + ranges[i].length)
            owned++;
        if (before && owned > before) {
            kept = &ranges[i];
        } else if (i) {
            kept->length += ranges[i].length;
            ranges[i].path = NULL;
        }
    }
    parquet_range_close(&top);
    return status;
}
