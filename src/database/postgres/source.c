/* Importing from PostgreSQL. The driver locks the source against changes of its layout, and exports
 * a snapshot. Each task takes that up, and copies a range of the table's pages. */
#include "base/clock.h"
#include "database/import.h"
#include "database/postgres/connection.h"
#include "database/postgres/values.h"

#include <inttypes.h>
#include <poll.h>

#define SCANS_PAGE_RANGES 140000 /* from this version on */
#define MOST_DECIMAL_DIGITS 38
#define MOST_DIMENSIONS 6
#define COPY_HEADING_SIZE 19
#define GATHERING_MICROS 250
#define END_OF_ROWS 0xffff

enum { OID_INET = 869, OID_NUMERIC = 1700, OID_JSONB = 3802 };

/* Those whose binary form values.c reads. */
static const struct {
    uint32_t oid;
    const char *type;
} plain_types[] = {
    {16, "BOOLEAN"},
    {17, "BLOB"},
    {19, "VARCHAR"},
    {20, "BIGINT"},
    {21, "SMALLINT"},
    {23, "INTEGER"},
    {25, "VARCHAR"},
    {26, "UINTEGER"},
    {114, "JSON"},
    {700, "FLOAT"},
    {701, "DOUBLE"},
    {1042, "VARCHAR"},
    {1043, "VARCHAR"},
    {1082, "DATE"},
    {1083, "TIME"},
    {1114, "TIMESTAMP"},
    {1184, "TIMESTAMP WITH TIME ZONE"},
    {1186, "INTERVAL"},
    {2950, "UUID"},
};

struct pg_type {
    uint32_t oid; /* never a domain's */
    int modifier;
    uint32_t table;
    int number; /* in that */
};

/* The connection owns all of it. */
struct findings {
    struct pg_table table;
    struct pg_type *types; /* of the columns that were found */
    uint64_t *pages;       /* of the table and all its descendants */
    size_t count;
};

/* ---- The columns ---- */

static int find_source(struct survey *survey, struct pg_table *table, struct error *error)
{
    struct database *db = &survey->db;
    if (pg_find_table(db, table, error))
        return -1;
    if (!table->oid)
        return error_permanent(error, "the database has no table or view named %s",
                               database_param(db, DATABASE_TABLE));
    survey->from = table->sql;
    survey->label = db_text(db, "%s.%s", table->schema, table->name);
    return 0;
}

/* This query takes the locks. The snapshot must come after them, or a TRUNCATE that they have
 * waited for would hide the rows from it. So each statement of the driver has a snapshot of its
 * own.
 */
static int describe(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct findings *findings = survey->own = database_own(db, calloc(1, sizeof *findings));
    if (!findings)
        return error_no_memory(error);
    if (pg_connect(db, *driver_earlier_moment(survey->driver) ? PG_LATER_CONTACT : PG_FIRST_CONTACT,
                   error) ||
        pg_begin(db, "ISOLATION LEVEL READ COMMITTED READ ONLY", "", error) ||
        (!survey->from && find_source(survey, &findings->table, error)))
        return -1;
    pg_result result = pg_query(
        db, db_text(db, "SELECT * FROM %s WHERE %s LIMIT 0", survey->from, survey->where), error);
    if (!result)
        return -1;
    int count = pq.nfields(result);
    findings->types = database_own(db, calloc((size_t)count + 1, sizeof *findings->types));
    int status = findings->types ? 0 : error_no_memory(error);
    for (int i = 0; !status && i < count; i++) {
        findings->types[i] = (struct pg_type){pq.ftype(result, i), pq.fmod(result, i),
                                              pq.ftable(result, i), pq.ftablecol(result, i)};
        status = column_list_add(&survey->found, pq.fname(result, i), "", error);
    }
    pq.clear(result);
    return status;
}

/* NULL unless it has a precision, and that fits. */
static const char *decimal_type(struct database *db, int modifier)
{
    int precision = (modifier - 4) >> 16, scale = (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400;
    int width = scale < 0 ? precision - scale : MAX(precision, scale);
    return modifier < 4 || width > MOST_DECIMAL_DIGITS
               ? NULL
               : db_text(db, "DECIMAL(%d,%d)", width, MAX(scale, 0));
}

static const char *plain_type(struct database *db, struct pg_type type)
{
    for (size_t i = 0; i < COUNT_OF(plain_types); i++)
        if (plain_types[i].oid == type.oid)
            return plain_types[i].type;
    return type.oid == OID_NUMERIC ? decimal_type(db, type.modifier) : NULL;
}

/* If it is an array's type, this makes it that of the elements, and gives the dimensions. */
static int unwrap_array(struct database *db, struct pg_type *type, int64_t *dimensions,
                        struct error *error)
{
    struct answer found;
    if (pg_ask(
            db,
            db_text(db,
                    "WITH RECURSIVE element(type, modifier, depth) AS (SELECT typelem, %d, 0 FROM "
                    "pg_type WHERE oid = %u AND typinput = 'array_in'::regproc UNION ALL SELECT "
                    "typbasetype, greatest(modifier, typtypmod), depth + 1 FROM element JOIN "
                    "pg_type ON oid = type WHERE typtype = 'd') SELECT type, modifier, (SELECT "
                    "greatest(attndims, typndims) FROM pg_attribute JOIN pg_type t ON t.oid = "
                    "atttypid WHERE "
                    "attrelid = %u AND attnum = %d) FROM element ORDER BY depth DESC",
                    type->modifier, type->oid, type->table, type->number),
            &found, error))
        return -1;
    if (found.count) {
        type->oid = (uint32_t)answer_number(found, 0, 0);
        type->modifier = (int)answer_number(found, 0, 1);
        *dimensions = MIN(MAX(answer_number(found, 0, 2), 1), MOST_DIMENSIONS);
    }
    return 0;
}

static int choose_type(struct survey *survey, size_t place, struct buffer *numerics,
                       struct error *error)
{
    struct database *db = &survey->db;
    struct pg_type own = ((struct findings *)survey->own)->types[place];
    const char *name = survey->found.list.items[place].name, *sql = db_name(db, name);
    if (has_place(survey->as_text, place))
        return survey_add_column(survey, place, "VARCHAR", db_text(db, "%s::text", sql), error);
    int64_t dimensions = 0;
    if (!plain_type(db, own) && unwrap_array(db, &own, &dimensions, error))
        return -1;
    const char *type = plain_type(db, own);
    if (!type && own.oid == OID_NUMERIC)
        buffer_printf(numerics, "%s'%s'", numerics->size ? ", " : "", name);
    /* The cast would add /32 to each address. */
    if (own.oid == OID_INET && !dimensions)
        sql = db_text(db, "abbrev(%s)", sql);
    else if (!type)
        sql = db_text(db, "%s::text%s", sql, dimensions ? "[]" : "");
    type = type ? type : own.oid == OID_JSONB ? "JSON" : "VARCHAR";
    for (; dimensions; dimensions--)
        type = db_text(db, "%s[]", type);
    return survey_add_column(survey, place, type, sql, error);
}

static int choose_types(struct survey *survey, struct error *error)
{
    struct buffer numerics = {0};
    int status = 0;
    for (size_t i = 0; !status && i < survey->chosen.count; i++)
        status = choose_type(survey, survey->chosen.items[i], &numerics, error);
    if (numerics.size)
        driver_note(
            survey->driver,
            db_text(&survey->db,
                    "a numeric is imported as text unless it has a precision of at most %d, "
                    "so that no digit is lost: %s. A --query can cast it, as in "
                    "x::numeric(18,2)",
                    MOST_DECIMAL_DIGITS, numerics.data));
    buffer_free(&numerics);
    return status;
}

/* ---- The snapshot and the splits ---- */

/* The ranges of pages are the same in a table and in all its partitions and heirs. */
static int measure_table(struct survey *survey, struct findings *findings, struct error *error)
{
    struct database *db = &survey->db;
    struct answer family;
    if (pg_ask(
            db,
            db_text(
                db,
                "WITH RECURSIVE family(member) AS (SELECT %u::oid UNION SELECT inhrelid FROM "
                "pg_inherits JOIN family ON inhparent = member) SELECT member, relkind, "
                "pg_relation_size(member), current_setting('block_size'), "
                "has_table_privilege(%u::oid, 'SELECT') FROM family JOIN pg_class ON oid = member",
                findings->table.oid, findings->table.oid),
            &family, error))
        return -1;
    if (!(findings->pages = database_own(db, calloc(family.count + 1, sizeof *findings->pages))))
        return error_no_memory(error);
    struct buffer members = {0};
    for (size_t i = 0; i < family.count; i++) {
        char kind = *answer_cell(family, i, 1);
        survey->why_whole = kind == 'v'   ? "it is a view"
                            : kind == 'f' ? "it has rows on another server"
                                          : survey->why_whole;
        survey->bytes += (uint64_t)answer_number(family, i, 2);
        findings->pages[findings->count++] =
            (uint64_t)(answer_number(family, i, 2) / MAX(answer_number(family, i, 3), 1));
        buffer_printf(&members, "%s%s", i ? "," : "", answer_cell(family, i, 0));
    }
    const char *listed = db_take(db, &members);
    if (*answer_cell(family, 0, 4) != 't')
        survey->why_whole = "the user may read only some of its columns";
    else if (pq.serverVersion(db->handle) < SCANS_PAGE_RANGES)
        survey->why_whole = "PostgreSQL can read a range of pages only from version 14 on";
    survey->key = survey->why_whole ? NULL : "ctid";
    /* The locks do not keep a partition from being attached, which only later tasks would see. */
    if (survey->key && (family.count > 1 || findings->table.kind == 'p'))
        survey->pin = db_text(db, "tableoid = ANY('{%s}')", listed);
    return 0;
}

static int take_state(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct findings *findings = survey->own;
    const char *column = survey->incremental;
    const char *last =
        column
            ? db_text(db,
                      "(SELECT highest::text FROM (SELECT %s FROM %s WHERE %s AND %s IS NOT NULL "
                      "ORDER BY 1 DESC LIMIT 1) AS last(highest))",
                      column, survey->from, survey_new_rows(survey), column)
            : "NULL";
    struct answer taken;
    if (pg_ask(db, db_text(db, "SELECT pg_export_snapshot(), %s", last), &taken, error))
        return -1;
    survey->state = answer_cell(taken, 0, 0);
    survey->last = answer_has(taken, 0, 1) ? answer_cell(taken, 0, 1) : NULL;
    return findings->table.oid ? measure_table(survey, findings, error) : 0;
}

static double pages_before(const struct findings *findings, uint64_t page)
{
    uint64_t pages = 0;
    for (size_t i = 0; i < findings->count; i++)
        pages += MIN(findings->pages[i], page);
    return (double)pages;
}

static const char *find_bound(struct survey *survey, double share)
{
    const struct findings *findings = survey->own;
    double wanted = share * pages_before(findings, UINT32_MAX);
    uint64_t low = 0;
    for (uint64_t high = UINT32_MAX; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (pages_before(findings, middle) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return db_text(&survey->db, "'(%" PRIu64 ",0)'::tid", low);
}

static int hold(struct database *db, struct error *error)
{
    pg_hold(db, error);
    return error_prefix(error, "the import's snapshot has ended");
}

/* ---- A task ---- */

struct copy {
    bool has_begun;
    struct pg_decoder decoders[];
};

/* A task that waits for a lock stands behind a session that waits for the driver, for ever. The
 * other settings keep the rows in their order, and the server to one process for each connection.
 */
static int start(struct fetch *fetch, const char *state, const char *select, struct error *error)
{
    struct database *db = &fetch->db;
    const struct layout *row = fetch->builder.layout;
    struct copy *copy = fetch->own =
        database_own(db, calloc(1, sizeof *copy + row->child_count * sizeof *copy->decoders));
    if (!copy)
        return error_no_memory(error);
    for (size_t i = 0; i < row->child_count; i++)
        copy->decoders[i] = pg_decoder_for(&row->children[i]);
    if (pg_connect(db, PG_LATER_CONTACT, error))
        return -1;
    const char *first = db_text(db,
                                "SET TRANSACTION SNAPSHOT %s; SET LOCAL lock_timeout = '2s'; SET "
                                "LOCAL synchronize_seqscans = off; "
                                "SET LOCAL max_parallel_workers_per_gather = 0",
                                db_literal(db, state));
    if (pg_begin(db, "ISOLATION LEVEL REPEATABLE READ READ ONLY", first, error)) {
        /* Meanwhile the driver finds out too, and has the job start again. */
        clock_sleep(SECOND);
        error->permanent = false;
        return error_prefix(error, "cannot take up the import's snapshot");
    }
    pg_result result =
        pg_query(db, db_text(db, "COPY (%s) TO STDOUT (FORMAT binary)", select), error);
    pq.clear(result);
    if (!result && pg_error_is(error, "55P03"))
        return error_permanent(error,
                               "another session waits to lock %s for itself, as ALTER TABLE and "
                               "TRUNCATE do, so the import gives way; run it again",
                               fetch->label);
    return result ? 0 : -1;
}

/* The server sends each row as a message, and the heading along with the first. */
static int take_message(struct fetch *fetch, faro_bytes message, struct error *error)
{
    struct copy *copy = fetch->own;
    size_t heading = copy->has_begun ? 0 : COPY_HEADING_SIZE, column;
    uint16_t count = 0;
    copy->has_begun = true;
    if (message.size >= heading + sizeof count)
        memcpy(&count, message.data + heading, sizeof count);
    if (count == END_OF_ROWS)
        return 0;
    if (be16toh(count) != fetch->columns->list.count)
        return error_permanent(error,
                               "the server's COPY gives rows in a form that Faro does not know");
    const char *obstacle = pg_decode_row(bytes_after(message, heading + sizeof count),
                                         copy->decoders, &fetch->builder, &column);
    return obstacle ? refuse_value(fetch, column, obstacle, error) : 0;
}

/* The server sends 8 KiB at a time, and to be woken for each would cost both sides more than its
 * rows do. In this time it fills about half of a local socket's buffer. */
static int await_rows(struct database *db, struct error *error)
{
    if (!poll(&(struct pollfd){pq.socket(db->handle), POLLIN, 0}, 1, 0))
        clock_sleep(GATHERING_MICROS);
    return pg_await(db, error);
}

static int fill(struct fetch *fetch, struct error *error)
{
    struct database *db = &fetch->db;
    for (size_t bytes = 0; fetch->builder.rows < CHUNK_ROWS && bytes < FETCHED_BYTES;) {
        char *message = NULL;
        int size = pq.getCopyData(db->handle, &message, true);
        if (size < 0)
            return size == -1 ? pg_end_copy(db, error) : pg_lost(db, error);
        int status = size ? take_message(fetch, bytes_of(message, (size_t)size), error)
                          : await_rows(db, error);
        pq.freemem(message);
        if (status)
            return -1;
        bytes += (size_t)size;
    }
    return 1;
}

const struct row_source postgres_source = {describe, choose_types, take_state,  find_bound,
                                           hold,     start,        .fill = fill};
