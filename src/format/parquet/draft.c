#include "format/parquet/draft.h"

#include "base/system/descriptor.h"
#include "codec/allowance.h"
#include "duckdb/quoting.h"
#include "format/parquet/stored_types.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define BATCH_WEIGHT MIB
#define MOST_WAITING MIB
#define COPIED_AT_ONCE MIB
/* DuckDB holds a whole row group, and all of its pages. */
#define ROW_GROUP_WEIGHT (8 * MIB)
#define MOST_DICTIONARY_SIZE MIB
/* A column of distinct values fills its dictionary in vain, in each row group. */
#define MOST_DICTIONARY_ENTRIES 6000
/* What it takes for a column, however few the rows. */
#define COLUMN_MEMORY (128 * KIB)

/* ---- Beginning ---- */

static int read_parameters(struct parquet_draft *draft, const struct params *params,
                           struct error *error)
{
    const char *intervals = params_get(params, PARAM_PARQUET_INTERVALS);
    const struct codec *codec;
    if (codec_for_output(params, &codec, error))
        return -1;
    draft->intervals_as_text = intervals && !strcmp(intervals, "text");
    if (intervals && !draft->intervals_as_text && strcmp(intervals, "native") != 0)
        return error_permanent(error, "%s must be native or text, not '%s'",
                               PARAM_PARQUET_INTERVALS, intervals);
    draft->borrows_memory = params_is_on(params, PARAM_OUTPUT_BORROWS_MEMORY);
    /* Hadoop's switch for compression alone gives deflate, which is what gzip holds. */
    bool is_default = codec && !params_get(params, PARAM_COMPRESS_CODEC);
    draft->compression = !codec || codec->id == CODEC_SNAPPY     ? "snappy"
                         : codec->id == CODEC_GZIP || is_default ? "gzip"
                         : codec->id == CODEC_ZSTD               ? "zstd"
                         : codec->id == CODEC_LZ4                ? "lz4_raw"
                                                                 : NULL;
    return draft->compression ? 0
                              : error_permanent(error,
                                                "Parquet output can be compressed with snappy, "
                                                "gzip, zstd or lz4, but not with %s",
                                                codec->name);
}

int parquet_draft_check(const struct params *params, struct error *error)
{
    struct parquet_draft draft = {0};
    bool failed = read_parameters(&draft, params, error) || duck_open(&draft.duck, error);
    parquet_draft_free(&draft);
    return failed ? -1 : 0;
}

int parquet_draft_open(struct parquet_draft *draft, const struct output_request *request,
                       struct error *error)
{
    if (read_parameters(draft, request->params, error) || duck_open(&draft->duck, error))
        return -1;
    draft->duck.activity = request->activity;
    draft->scratch = request->scratch ? request->scratch : P_tmpdir;
    draft->file = vfs_open(request->path, VFS_CREATE, error);
    return draft->file ? 0 : -1;
}

/* ---- The rows that wait ---- */

static int spill(struct parquet_draft *draft, struct error *error)
{
    if (!draft->spool_size && (draft->spool = open_nameless_file(draft->scratch, error)) < 0)
        return -1;
    draft->spool_size += draft->waiting.size;
    int status = write_all(draft->spool, draft->waiting.data, draft->waiting.size);
    draft->waiting.size = 0;
    return status ? error_system(error, "cannot write to scratch in %s", draft->scratch) : 0;
}

static bool has_negative_zero(const struct column_builder *columns, const struct layout *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct layout *layout = &parent->children[i];
        const struct buffer *values = &columns[i].values;
        bool is_real = layout->id == DUCK_DOUBLE || layout->id == DUCK_FLOAT;
        for (size_t at = 0; is_real && at < values->size; at += layout->size)
            if (layout->id == DUCK_DOUBLE
                    ? load64(values->data + at) == UINT64_C(1) << 63
                    : !memcmp(values->data + at, &(uint32_t){UINT32_C(1) << 31}, sizeof(uint32_t)))
                return true;
        if (has_negative_zero(columns[i].children, layout))
            return true;
    }
    return false;
}

static int end_batch(struct parquet_draft *draft, struct error *error)
{
    struct buffer *waiting = &draft->waiting;
    size_t start = waiting->size;
    draft->source.rows += draft->builder.rows;
    draft->heaviest = MAX(draft->heaviest, draft->weight);
    draft->weight = 0;
    draft->has_negative_zero |= has_negative_zero(draft->builder.columns, &draft->source.layout);
    buffer_extend(waiting, sizeof(uint64_t));
    if (batch_take(&draft->builder, waiting, error))
        return -1;
    store64(waiting->data + start, waiting->size - start - sizeof(uint64_t));
    return waiting->size < MOST_WAITING ? 0 : spill(draft, error);
}

static void *begin_pass(struct duck_source *source, struct error *error)
{
    (void)error;
    return source;
}

static int read_spooled(struct parquet_draft *draft, faro_bytes *batch, struct error *error)
{
    uint64_t size, at = draft->spool_read;
    draft->batch.size = 0;
    if (read_all_at(draft->spool, &size, sizeof size, at) || !buffer_extend(&draft->batch, size) ||
        read_all_at(draft->spool, draft->batch.data, size, at + sizeof size))
        return error_system(error, "cannot read scratch in %s", draft->scratch);
    draft->spool_read += sizeof size + size;
    /* The file that DuckDB writes gets the room, where the file system can give it back. */
    uint64_t from = at / ROW_GROUP_WEIGHT * ROW_GROUP_WEIGHT;
    uint64_t to = draft->spool_read / ROW_GROUP_WEIGHT * ROW_GROUP_WEIGHT;
    if (from < to)
        fallocate(draft->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
                  (off_t)(to - from));
    *batch = buffer_bytes(&draft->batch);
    return 1;
}

static int next_batch(void *pass, faro_bytes *batch, struct error *error)
{
    struct parquet_draft *draft = pass;
    if (draft->duck.activity)
        ++*draft->duck.activity;
    if (draft->spool_read < draft->spool_size)
        return read_spooled(draft, batch, error);
    if (draft->waiting_read == draft->waiting.size)
        return 0;
    const char *start = draft->waiting.data + draft->waiting_read;
    *batch = bytes_of(start + sizeof(uint64_t), load64(start));
    draft->waiting_read += sizeof(uint64_t) + batch->size;
    return 1;
}

static void end_pass(void *pass)
{
    (void)pass;
}

/* ---- Columns ---- */

struct short_text given_column_name(size_t number)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "given.c%zu", number);
    return name;
}

int parquet_draft_add_column(struct parquet_draft *draft, const char *name, const char *type,
                             const char *conversion, struct error *error)
{
    struct buffer *sql = &draft->selection, given_type = {0};
    struct short_text given = given_column_name(draft->given.list.count);
    append_given_type(&given_type, type);
    buffer_printf(sql, "%s", sql->size ? ", " : "");
    if (conversion) {
        buffer_printf(sql, "%s AS ", conversion);
    } else {
        buffer_printf(sql, "CAST(%s AS ", given.text);
        append_stored_type(sql, buffer_text(&given_type), draft->intervals_as_text);
        buffer_printf(sql, ") AS ");
    }
    append_sql_name(sql, name);
    bool failed =
        (given_type.failed && error_no_memory(error)) ||
        column_list_add(&draft->given, strchr(given.text, '.') + 1, given_type.data, error) ||
        column_list_add(&draft->columns, name, type, error);
    buffer_free(&given_type);
    return failed ? -1 : 0;
}

int parquet_draft_begin_rows(struct parquet_draft *draft, struct error *error)
{
    if (!draft->given.list.count)
        return error_permanent(error, "a Parquet file needs at least one column");
    draft->source = (struct duck_source){
        .columns = &draft->given, .begin = begin_pass, .next = next_batch, .end = end_pass};
    return duck_source_offer(&draft->source, &draft->duck, error) ||
                   batch_builder_init(&draft->builder, &draft->source.layout, error) ||
                   batch_cursor_init(&draft->cursor, &draft->source.layout, error)
               ? -1
               : 0;
}

/* ---- Rows ---- */

static int add_weight(struct parquet_draft *draft, uint64_t weight, struct error *error)
{
    draft->weight += weight;
    return draft->builder.rows < CHUNK_ROWS && draft->weight < BATCH_WEIGHT
               ? 0
               : end_batch(draft, error);
}

int parquet_draft_end_row(struct parquet_draft *draft, size_t size, struct error *error)
{
    draft->builder.rows++;
    return add_weight(draft, size + draft->given.list.count * sizeof(struct duck_string), error);
}

/* As many as the builder has room for, or else the fewest that make it heavy enough. */
static size_t count_fitting_rows(const struct parquet_draft *draft, uint64_t *weight)
{
    size_t too_few = 0, rows = MIN(draft->cursor.rows, CHUNK_ROWS - draft->builder.rows);
    uint64_t room = BATCH_WEIGHT - draft->weight;
    *weight = batch_cursor_weigh(&draft->cursor, rows);
    while (*weight >= room && too_few + 1 < rows) {
        size_t half = (too_few + rows) / 2;
        uint64_t less = batch_cursor_weigh(&draft->cursor, half);
        if (less < room) {
            too_few = half;
        } else {
            rows = half;
            *weight = less;
        }
    }
    return rows;
}

int parquet_draft_add_batch(struct parquet_draft *draft, faro_bytes batch, struct error *error)
{
    if (batch_cursor_start(&draft->cursor, batch, error))
        return -1;
    for (size_t i = 0; i < draft->given.list.count; i++)
        if (check_storable(&draft->cursor.columns[i], &draft->source.layout.children[i],
                           draft->intervals_as_text, error))
            return error_prefix(error, "column '%.100s'", draft->columns.list.items[i].name);
    while (draft->cursor.rows) {
        uint64_t weight;
        batch_cursor_move(&draft->cursor, count_fitting_rows(draft, &weight), &draft->builder);
        if (add_weight(draft, weight, error))
            return -1;
    }
    return 0;
}

/* ---- Finishing ---- */

static size_t count_leaves(const struct layout *layout)
{
    size_t count = !layout->child_count;
    for (size_t i = 0; i < layout->child_count; i++)
        count += count_leaves(&layout->children[i]);
    return count;
}

/* FINISHING_MEMORY is for rows of a usual width and length. */
static int find_memory(struct parquet_draft *draft, size_t leaves, struct error *error)
{
    uint64_t for_width = leaves * COLUMN_MEMORY, for_length = 6 * draft->heaviest;
    uint64_t usual = DRAFT_MEMORY + FINISHING_MEMORY;
    uint64_t needed = usual + MAX(for_width + for_length, ROW_GROUP_WEIGHT) - ROW_GROUP_WEIGHT;
    struct codec_need need = {FOR_ENCODING,
                              .now = needed - (draft->borrows_memory ? FINISHING_MEMORY : 0)};
    if (needed > usual && allowance_ask(need, error))
        return error_prefix(error, "cannot write Parquet of %s",
                            for_width > for_length ? "so many columns" : "such long rows");
    /* DuckDB also counts what it never touches. */
    return duck_reserve(&draft->duck, 4 * needed, error);
}

/* Those of DuckDB 1 have one entry for 0.0 and -0.0, and no column can go without on its own. */
static int dictionary_entries(const struct parquet_draft *draft)
{
    return draft->has_negative_zero && starts_with(duckdb.library_version(), "v1.")
               ? 0
               : MOST_DICTIONARY_ENTRIES;
}

static int run_copy(struct parquet_draft *draft, int written, struct error *error)
{
    size_t leaves = count_leaves(&draft->source.layout);
    struct buffer sql = {0};
    /* Only with that setting does it size row groups by bytes. One thread keeps the order anyway.
     */
    buffer_printf(
        &sql,
        "SET SESSION preserve_insertion_order = false; SET TimeZone = 'UTC'; COPY (SELECT %s FROM ",
        buffer_text(&draft->selection));
    duck_source_append_name(&draft->source, &sql);
    buffer_printf(
        &sql,
        " AS given) TO '/proc/self/fd/%d' (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER "
        "true, COMPRESSION %s, ROW_GROUP_SIZE_BYTES %" PRIu64
        ", DICTIONARY_SIZE_LIMIT %d, STRING_DICTIONARY_PAGE_SIZE_LIMIT %" PRIu64 ")",
        written, draft->compression, (uint64_t)ROW_GROUP_WEIGHT, dictionary_entries(draft),
        (uint64_t)MIN(MOST_DICTIONARY_SIZE, ROW_GROUP_WEIGHT / leaves + 1));
    int status = sql.failed || draft->selection.failed ? error_no_memory(error)
                                                       : find_memory(draft, leaves, error);
    if (!status && (status = duck_run(&draft->duck, sql.data, error))) {
        if (draft->source.has_failed)
            *error = draft->source.failure;
        else if (!error->permanent)
            error_prefix(error, "cannot write to scratch in %s", draft->scratch);
    }
    buffer_free(&sql);
    return status;
}

/* DuckDB writes only local files, and knows nothing of how Faro makes them durable. */
static int copy_into_file(struct parquet_draft *draft, int written, struct error *error)
{
    uint64_t size = (uint64_t)MAX(lseek(written, 0, SEEK_END), 0);
    draft->batch.size = 0;
    char *bytes = buffer_extend(&draft->batch, MIN(size, COPIED_AT_ONCE));
    if (!bytes)
        return error_no_memory(error);
    for (uint64_t at = 0; at < size; at += COPIED_AT_ONCE) {
        size_t piece = MIN(size - at, COPIED_AT_ONCE);
        if (read_all_at(written, bytes, piece, at))
            return error_system(error, "cannot read scratch in %s", draft->scratch);
        if (vfs_write(draft->file, bytes, piece, error))
            return -1;
        if (draft->duck.activity)
            ++*draft->duck.activity;
    }
    return 0;
}

int parquet_draft_finish(struct parquet_draft *draft, uint64_t *size, struct error *error)
{
    int written = -1;
    bool failed = (draft->builder.rows && end_batch(draft, error)) ||
                  (written = open_nameless_file(draft->scratch, error)) < 0 ||
                  run_copy(draft, written, error) || copy_into_file(draft, written, error);
    if (written >= 0)
        close(written);
    if (failed)
        return -1;
    struct vfs_file *file = draft->file;
    draft->file = NULL;
    *size = vfs_size(file);
    return vfs_close(file, error);
}

void parquet_draft_free(struct parquet_draft *draft)
{
    batch_cursor_free(&draft->cursor);
    batch_builder_free(&draft->builder);
    duck_source_withdraw(&draft->source);
    duck_close(&draft->duck);
    vfs_abandon(draft->file);
    if (draft->spool_size)
        close(draft->spool);
    column_list_free(&draft->columns);
    column_list_free(&draft->given);
    buffer_free(&draft->selection);
    buffer_free(&draft->waiting);
    buffer_free(&draft->batch);
}
