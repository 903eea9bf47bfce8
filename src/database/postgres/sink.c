/* Exporting to PostgreSQL. All attempts copy text into one unlogged table that has the target's
 * types, so the server parses it in parallel. Each row has its attempt's number, and an attempt's
 * part has that number too.
 *
 * The driver holds a shared advisory lock on the key, by which other exports know that the staging
 * is in use. Whoever decides the outcome holds one on the key's complement. */
#include "base/hash.h"
#include "database/export_text.h"
#include "database/postgres/connection.h"
#include "database/postgres/copy_text.h"

#include <inttypes.h>
#include <sys/random.h>

#define STAGING_PREFIX "faro_staging_"
#define ATTEMPT_COLUMN "\"faro attempt\""
#define LONGEST_NAME 63
#define MOST_SENT_AT_ONCE MIB
#define READ_COMMITTED "ISOLATION LEVEL READ COMMITTED"

/* ---- The table ---- */

static enum written_form form_for(const char *type, char category)
{
    static const struct {
        const char *type;
        enum written_form form;
    } forms[] = {{"int2", WRITTEN_INTEGER},       {"int4", WRITTEN_INTEGER},
                 {"int8", WRITTEN_INTEGER},       {"numeric", WRITTEN_NUMBER},
                 {"float4", WRITTEN_NUMBER},      {"float8", WRITTEN_NUMBER},
                 {"money", WRITTEN_NUMBER},       {"date", WRITTEN_DATETIME},
                 {"timestamp", WRITTEN_DATETIME}, {"timestamptz", WRITTEN_DATETIME},
                 {"bytea", WRITTEN_BYTES},        {"json", WRITTEN_JSON},
                 {"jsonb", WRITTEN_JSON},         {"char", WRITTEN_TEXT},
                 {"varbit", WRITTEN_TEXT},        {"xml", WRITTEN_TEXT},
                 {"tsvector", WRITTEN_TEXT},      {"tsquery", WRITTEN_TEXT},
                 {"hstore", WRITTEN_TEXT},        {"ltree", WRITTEN_TEXT}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (!strcmp(type, forms[i].type))
            return forms[i].form;
    return category == 'S' ? WRITTEN_TEXT : WRITTEN_OTHER;
}

/* Each type is followed through its domains and its array, to a plain one. */
static int list_columns(struct target *target, uint32_t table, struct error *error)
{
    struct database *db = &target->db;
    struct answer found;
    if (pg_ask(
            db,
            db_text(
                db,
                "WITH RECURSIVE c(place, type, declared, depth) AS (SELECT attnum, atttypid, "
                "attndims::int, 0 "
                "FROM pg_attribute WHERE attrelid = %u AND attnum > 0 AND NOT attisdropped UNION "
                "ALL "
                "SELECT place, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, "
                "greatest(declared, typndims), "
                "CASE typtype WHEN 'd' THEN depth ELSE greatest(declared, 1) END "
                "FROM c JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A') "
                "SELECT attname, format_type(atttypid, atttypmod), to_jsonb(a) ->> 'attgenerated', "
                "typname, typcategory, depth "
                "FROM c JOIN pg_type t ON t.oid = type JOIN pg_attribute a ON attrelid = %u AND "
                "attnum = place "
                "WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attnum",
                table, table),
            &found, error))
        return -1;
    struct places *generated = &target->generated;
    generated->items = database_own(db, calloc(found.count + 1, sizeof(size_t)));
    target->writings = database_own(db, calloc(found.count + 1, sizeof *target->writings));
    int status = db->lacks_memory ? error_no_memory(error) : 0;
    for (size_t i = 0; !status && i < found.count; i++) {
        status = column_list_add(&target->found, answer_cell(found, i, 0), answer_cell(found, i, 1),
                                 error);
        target->writings[i].form = form_for(answer_cell(found, i, 3), *answer_cell(found, i, 4));
        target->writings[i].depth = (unsigned)answer_number(found, i, 5);
        if (*answer_cell(found, i, 2))
            generated->items[generated->count++] = i;
    }
    return status;
}

static int check_table(struct target *target, const struct pg_table *table, struct error *error)
{
    struct database *db = &target->db;
    struct answer allowed;
    if (!*table->schema)
        return error_permanent(error, "the database has no schema for a table %s",
                               database_param(db, DATABASE_TABLE));
    if (!table->oid && strlen(table->name) > LONGEST_NAME)
        return error_permanent(error, "a table's name can have at most %d bytes", LONGEST_NAME);
    if (table->kind == 'm')
        return error_permanent(error, "%s is a materialized view, which takes no rows",
                               target->label);
    if (pg_ask(db,
               table->oid
                   ? db_text(db, "SELECT has_any_column_privilege(%u::oid, 'INSERT')", table->oid)
                   : db_text(db, "SELECT has_schema_privilege(%s, 'CREATE')",
                             db_literal(db, table->schema)),
               &allowed, error))
        return -1;
    return *answer_cell(allowed, 0, 0) == 't'
               ? 0
               : error_permanent(error, "the user has no permission to %s %s",
                                 table->oid ? "insert into" : "create", target->label);
}

static int choose_schema(struct target *target, const char *preferred, struct error *error)
{
    struct database *db = &target->db;
    const char *first = db_literal(db, preferred);
    struct answer found;
    if (pg_ask(db,
               db_text(db,
                       "SELECT nspname FROM pg_namespace WHERE (nspname = %s OR nspname = "
                       "ANY(current_schemas(false))) AND has_schema_privilege(oid, 'CREATE') ORDER "
                       "BY nspname <> %s, nspname",
                       first, first),
               &found, error))
        return -1;
    target->plan.schema = db_name(db, answer_cell(found, 0, 0));
    return found.count ? 0
                       : error_permanent(error,
                                         "an export stages its rows in a table of its own, so the "
                                         "user needs permission to create one in the schema %s, or "
                                         "in one of the search_path",
                                         preferred);
}

static int describe(struct target *target, struct error *error)
{
    struct database *db = &target->db;
    struct pg_table table;
    if (pg_connect(db, *driver_earlier_moment(target->driver) ? PG_LATER_CONTACT : PG_FIRST_CONTACT,
                   error) ||
        pg_begin(db, READ_COMMITTED, "", error) || pg_find_table(db, &table, error))
        return -1;
    target->label = db_text(db, "%s.%s", table.schema, table.name);
    target->exists = table.oid;
    target->plan.table = table.sql;
    return check_table(target, &table, error) || choose_schema(target, table.schema, error) ||
                   list_columns(target, table.oid, error) || pg_run(db, "COMMIT", error)
               ? -1
               : 0;
}

static const char *plain_type_for(const char *type)
{
    static const char *const types[][2] = {{"BOOLEAN", "boolean"},
                                           {"TINYINT", "smallint"},
                                           {"UTINYINT", "smallint"},
                                           {"SMALLINT", "smallint"},
                                           {"USMALLINT", "integer"},
                                           {"INTEGER", "integer"},
                                           {"UINTEGER", "bigint"},
                                           {"BIGINT", "bigint"},
                                           {"UBIGINT", "numeric(20)"},
                                           {"HUGEINT", "numeric(39)"},
                                           {"UHUGEINT", "numeric(39)"},
                                           {"BIGNUM", "numeric"},
                                           {ANY_NUMBERS, "numeric"},
                                           {"FLOAT", "real"},
                                           {"DOUBLE", "double precision"},
                                           {"BLOB", "bytea"},
                                           {"DATE", "date"},
                                           {"TIME", "time"},
                                           {"TIME_NS", "time"},
                                           {"TIME WITH TIME ZONE", "timetz"},
                                           {"TIMESTAMP", "timestamp"},
                                           {"TIMESTAMP_S", "timestamp"},
                                           {"TIMESTAMP_MS", "timestamp"},
                                           {"TIMESTAMP_NS", "timestamp"},
                                           {"TIMESTAMP WITH TIME ZONE", "timestamptz"},
                                           {"TIMESTAMPTZ_NS", "timestamptz"},
                                           {"INTERVAL", "interval"},
                                           {"UUID", "uuid"},
                                           {"JSON", "json"},
                                           {"BIT", "varbit"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!strcmp(type, types[i][0]))
            return types[i][1];
    return starts_with(type, "DECIMAL(") ? type : "text";
}

/* An array cannot hold lists of several lengths. */
static const char *type_for(struct target *target, const struct typed_column *column,
                            struct error *error)
{
    struct database *db = &target->db;
    const char *type = column->type;
    size_t depth = strip_list_type(db, &type);
    if (strlen(column->name) > LONGEST_NAME) {
        error_permanent(error, "a column's name can have at most %d bytes, and '%s' has more",
                        LONGEST_NAME, column->name);
        return NULL;
    }
    if (ends_with(type, "_NS"))
        driver_note(target->driver,
                    db_text(db, "PostgreSQL rounds any nanoseconds of column '%s' to microseconds",
                            column->name));
    return depth > 1 || type_has_fields(type)
               ? "jsonb"
               : db_text(db, "%s%s", plain_type_for(type), depth ? "[]" : "");
}

static const char *convert(struct database *db, struct match *match)
{
    const char *type = match->type, *target = match->target_type;
    size_t depth = strip_list_type(db, &type);
    if (depth ? !match->target_is_array : type_has_fields(type))
        return db_text(db, "CAST(to_json(%s) AS VARCHAR)", match->sql);
    const char *as = !strcmp(type, "BLOB") ? "BLOB" : type_has_fields(type) ? "JSON" : "VARCHAR";
    for (size_t i = 0; i < depth; i++)
        as = db_text(db, "%s[]", as);
    const char *text = db_text(db, "CAST(%s AS %s)", match->sql, as);
    /* pandas makes doubles of integers that have a NULL among them, and the server refuses 3.0. */
    bool has_point =
        !strcmp(type, "DOUBLE") || !strcmp(type, "FLOAT") || starts_with(type, "DECIMAL(");
    bool wants_whole =
        !strcmp(target, "smallint") || !strcmp(target, "integer") || !strcmp(target, "bigint");
    return !depth && has_point && wants_whole
               ? db_text(db, "regexp_replace(%s, '[.]0+$', '')", text)
               : text;
}

/* ---- The staging ---- */

static const char *staging_of(struct database *db, const struct export_plan *plan)
{
    return db_text(db, "%s." STAGING_PREFIX "%016" PRIx64, plan->schema, plan->key);
}

/* The attempts of an export go by this name, so that they can be found. */
static const char *session_name(struct database *db, uint64_t key)
{
    return db_text(db, "'faro export %016" PRIx64 "'", key);
}

static int begin_as_attempt(struct database *db, uint64_t key, struct error *error)
{
    return (!db->handle && pg_connect(db, PG_LATER_CONTACT, error)) ||
                   pg_begin(db, READ_COMMITTED,
                            db_text(db, "SET LOCAL application_name = %s", session_name(db, key)),
                            error)
               ? -1
               : 0;
}

/* One on a rank that has stopped would keep its locks for ever. */
static const char *ending_other_attempts(struct database *db, uint64_t key)
{
    return db_text(
        db,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
        "%s AND usename = session_user AND datname = current_database() AND pid <> "
        "pg_backend_pid()",
        session_name(db, key));
}

/* Unless a driver holds it. One that is just being killed is waited for. */
static void drop_if_unused(struct database *db, const char *table, uint64_t key, bool waits)
{
    struct error ignored;
    struct answer locked;
    bool failed =
        pg_begin(db, READ_COMMITTED, "SET LOCAL lock_timeout = '2s'", &ignored) ||
        pg_ask(db,
               db_text(db, "SELECT pg_%sadvisory_xact_lock(%" PRId64 ")", waits ? "" : "try_",
                       (int64_t)key),
               &locked, &ignored) ||
        *answer_cell(locked, 0, 0) == 'f' ||
        pg_run(db, db_text(db, "%s; DROP TABLE %s", ending_other_attempts(db, key), table),
               &ignored);
    pg_run(db, failed ? "ROLLBACK" : "COMMIT", &ignored);
}

/* Of this user's staging tables, only the key's or else all the others. */
static void sweep(struct database *db, uint64_t key, bool is_for_own)
{
    struct answer tables;
    pg_ask(
        db,
        "SELECT oid::regclass, right(relname, 16) FROM pg_class WHERE relname ~ '^" STAGING_PREFIX
        "[0-9a-f]{16}$' AND relpersistence = 'u' AND pg_get_userbyid(relowner) = current_user",
        &tables, &(struct error){0});
    for (size_t i = 0; i < tables.count; i++) {
        uint64_t its_key = strtoull(answer_cell(tables, i, 1), NULL, 16);
        if ((its_key == key) == is_for_own)
            drop_if_unused(db, answer_cell(tables, i, 0), its_key, is_for_own);
    }
}

static void drop_staging(struct database *db, uint64_t key)
{
    if (!pg_connect(db, PG_FIRST_CONTACT, &(struct error){0}))
        sweep(db, key, true);
}

/* Its oid, and whether it has rows, which a crash of the server takes from it. */
static int find_staging(struct target *target, struct answer *found, struct error *error)
{
    struct database *db = &target->db;
    return pg_ask(db,
                  db_text(db, "SELECT t::oid, pg_relation_size(t) FROM to_regclass(%s) t",
                          db_literal(db, staging_of(db, &target->plan))),
                  found, error);
}

static int make_staging(struct target *target, struct error *error)
{
    struct database *db = &target->db;
    const char *staging = staging_of(db, &target->plan);
    struct answer found;
    if (find_staging(target, &found, error))
        return -1;
    bool is_kept =
        answer_number(found, 0, 1) && (uint64_t)answer_number(found, 0, 0) == target->staging;
    if (pg_run(db,
               is_kept
                   ? "COMMIT"
                   : db_text(db,
                             "DROP TABLE IF EXISTS %s; CREATE UNLOGGED TABLE %s (" ATTEMPT_COLUMN
                             " bigint, %s) WITH (autovacuum_enabled = off); COMMIT",
                             staging, staging, target->definitions),
               error))
        return -1;
    sweep(db, target->plan.key, false);
    if (pg_begin(db, READ_COMMITTED, "", error) ||
        pg_run(db,
               db_text(db, "SELECT pg_advisory_xact_lock_shared(%" PRId64 ")",
                       (int64_t)target->plan.key),
               error) ||
        find_staging(target, &found, error))
        return -1;
    target->staging = (uint64_t)answer_number(found, 0, 0);
    return target->staging
               ? 0
               : error_set(error, "another export took the new staging table for an old one");
}

static int stage(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    if (!db->handle) {
        if (getrandom(&shipment->attempt, sizeof shipment->attempt, 0) < 0)
            return error_system(error, "cannot get a random number");
        shipment->attempt >>= 1;
        if (begin_as_attempt(db, shipment->plan.key, error) ||
            pg_run(db, db_text(db, "COPY %s FROM STDIN", staging_of(db, &shipment->plan)), error))
            return -1;
    }
    struct short_text attempt;
    snprintf(attempt.text, sizeof attempt.text, "%" PRIu64, shipment->attempt);
    shipment->text.size = 0;
    pg_append_rows(&shipment->reader.cursor, faro_text(attempt.text), &shipment->text);
    if (shipment->text.failed)
        return error_no_memory(error);
    for (size_t at = 0; at < shipment->text.size; at += MOST_SENT_AT_ONCE) {
        database_note_activity(db);
        if (pq.putCopyData(db->handle, shipment->text.data + at,
                           (int)MIN(shipment->text.size - at, MOST_SENT_AT_ONCE)) < 0)
            return pg_lost(db, error);
    }
    return 0;
}

static int end_staging(struct shipment *shipment, faro_bytes *item, struct error *error)
{
    struct database *db = &shipment->db;
    *item = faro_text(db_text(db, "%" PRIu64, shipment->attempt));
    if (pq.putCopyEnd(db->handle, NULL) < 0)
        return pg_lost(db, error);
    return pg_end_copy(db, error) ? -1 : pg_run(db, "COMMIT", error);
}

/* ---- The last transaction ---- */

static int find_mark(struct database *db, uint64_t id, struct answer *mark, struct error *error)
{
    return pg_ask(
        db, db_text(db, "SELECT oid::regclass FROM pg_class WHERE relname = '" MARK_FORMAT "'", id),
        mark, error);
}

static int begin(struct database *db, const struct export_plan *plan, bool writes, bool *has_mark,
                 struct error *error)
{
    (void)writes;
    struct answer mark = {0};
    bool failed = begin_as_attempt(db, plan->key, error) ||
                  pg_run(db,
                         db_text(db, "%s; SELECT pg_advisory_xact_lock(%" PRId64 ")",
                                 ending_other_attempts(db, plan->key), (int64_t)~plan->key),
                         error) ||
                  find_mark(db, plan->id, &mark, error);
    *has_mark = mark.count;
    return failed ? -1 : 0;
}

/* SQL for those of the accepted attempts; NULL after an error. */
static const char *staged_rows(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    struct buffer attempts = {0};
    int status;
    for (faro_bytes item; (status = shipment_next_item(shipment, &item, error)) > 0;)
        buffer_printf(&attempts, "%s%.*s", attempts.size ? "," : "", (int)item.size, item.data);
    const char *list = db_literal(db, db_text(db, "{%s}", db_take(db, &attempts)));
    return status ? NULL
                  : db_text(db, "%s WHERE " ATTEMPT_COLUMN " = ANY(%s::bigint[])",
                            staging_of(db, &shipment->plan), list);
}

/* Two exports that make the same table take turns. */
static int insert(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    const struct export_plan *plan = &shipment->plan;
    const char *rows = staged_rows(shipment, error);
    struct answer count;
    if (!rows || pg_ask(db, db_text(db, "SELECT count(*) FROM %s", rows), &count, error) ||
        shipment_check_count(shipment, (uint64_t)answer_number(count, 0, 0), error))
        return -1;
    if (*plan->create && pg_run(db,
                                db_text(db, "SELECT pg_advisory_xact_lock(%" PRId64 "); %s",
                                        (int64_t)hash_bytes(faro_text(plan->table)), plan->create),
                                error))
        return -1;
    if (params_is_on(db->params, EXPORT_REPLACES) &&
        pg_run(db, db_text(db, "TRUNCATE %s", plan->table), error))
        return -1;
    pg_result inserted =
        pg_query(db,
                 db_text(db, "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
                         plan->table, plan->names, plan->names, rows),
                 error);
    if (!inserted)
        return -1;
    shipment->rows_taken = strtoull(pq.cmdTuples(inserted), NULL, 10);
    pq.clear(inserted);
    return pg_run(db,
                  db_text(db,
                          "DROP TABLE %s; CREATE TABLE %s." MARK_FORMAT
                          " (); SELECT set_config('synchronous_commit', "
                          "'local', true) WHERE current_setting('synchronous_commit') = 'off'",
                          staging_of(db, plan), plan->schema, plan->id),
                  error);
}

static int commit(struct database *db, struct error *error)
{
    return pg_run(db, "COMMIT", error);
}

static int drop_mark(struct database *db, const struct export_plan *plan, struct error *error)
{
    struct answer mark;
    return find_mark(db, plan->id, &mark, error) ||
                   (mark.count &&
                    pg_run(db, db_text(db, "DROP TABLE %s; COMMIT", answer_cell(mark, 0, 0)),
                           error))
               ? -1
               : 0;
}

const struct row_sink postgres_sink = {describe,     type_for, convert,     begin,
                                       make_staging, insert,   drop_mark,   commit,
                                       pg_hold,      stage,    end_staging, drop_staging};
