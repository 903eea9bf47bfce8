/* Exporting to SQLite. It has one writer at a time, so the tasks leave their batches in their
 * parts, and the finishing task inserts them. */
#include "database/export_text.h"
#include "database/sqlite/connection.h"
#include "database/sqlite/numbers.h"
#include "sql/job.h"
#include "sql/tokens.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* ---- The table ---- */

static enum written_form form_for(const char *declared)
{
    static const struct {
        const char *sign;
        enum written_form form;
    } forms[] = {{"DEC", WRITTEN_NUMBER},         {"NUM", WRITTEN_NUMBER},
                 {"BOOL", WRITTEN_NUMBER},        {"DATE", WRITTEN_DATETIME},
                 {"TIMESTAMP", WRITTEN_DATETIME}, {"JSON", WRITTEN_JSON}};
    enum lite_class affinity = lite_affinity(declared);
    if (affinity == LITE_BLOB)
        return *declared ? WRITTEN_BYTES : NOT_WRITTEN;
    if (affinity != LITE_NULL)
        return affinity == LITE_TEXT ? WRITTEN_TEXT : WRITTEN_NUMBER;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strcasestr(declared, forms[i].sign))
            return forms[i].form;
    return WRITTEN_OTHER;
}

/* In a strict table, ANY is as no type. */
static int list_columns(struct target *target, const char *table, struct error *error)
{
    struct database *db = &target->db;
    struct answer found;
    if (lite_ask(db,
                 db_text(db,
                         "SELECT c.name, CASE WHEN c.type LIKE 'ANY' AND sql LIKE '%%)%%STRICT%%' "
                         "THEN '' ELSE c.type END, hidden > 1 "
                         "FROM pragma_table_xinfo(%s) c LEFT JOIN sqlite_master t ON t.type = "
                         "'table' AND t.name = %s ORDER BY cid",
                         db_literal(db, table), db_literal(db, table)),
                 &found, error))
        return -1;
    struct places *generated = &target->generated;
    generated->items = database_own(db, calloc(found.count + 1, sizeof(size_t)));
    target->writings = database_own(db, calloc(found.count + 1, sizeof *target->writings));
    int status = generated->items && target->writings ? 0 : error_no_memory(error);
    for (size_t i = 0; !status && i < found.count; i++) {
        status = column_list_add(&target->found, answer_cell(found, i, 0), answer_cell(found, i, 1),
                                 error);
        target->writings[i].form = form_for(answer_cell(found, i, 1));
        if (answer_number(found, i, 2))
            generated->items[generated->count++] = i;
    }
    return status;
}

/* Only a connection that may write can undo what a killed one has left. */
static int describe(struct target *target, struct error *error)
{
    struct database *db = &target->db;
    const char *path = lite_path(db);
    const char *directory = db_text(db, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    struct lite_table table;
    if (access(directory, W_OK) || (access(path, W_OK) && errno != ENOENT)) {
        error_system(error, "cannot write the database %s", path);
        error->permanent = true;
        return -1;
    }
    if (sqlite_load_library(error) ||
        (!access(path, F_OK) && lite_open(db, LITE_WRITE, false, error)) ||
        lite_find_table(db, &table, error))
        return -1;
    target->label = table.name;
    target->exists = table.exists;
    target->plan.table = table.sql;
    target->plan.schema = "main";
    return table.exists ? list_columns(target, table.name, error) : 0;
}

static bool is_small_integer(const char *type)
{
    return is_among(type, WORDS("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT",
                                "USMALLINT", "UINTEGER"));
}

static bool is_long_number(const char *type)
{
    return is_among(type, WORDS("UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM")) ||
           (starts_with(type, "DECIMAL(") && !ends_with(type, "]"));
}

static bool is_real(const char *type)
{
    return is_among(type, WORDS("FLOAT", "DOUBLE", ANY_NUMBERS));
}

static const char *type_for(struct target *target, const struct typed_column *column,
                            struct error *error)
{
    (void)target, (void)error;
    const char *type = column->type;
    if (ends_with(type, "]"))
        return "TEXT";
    if (is_among(type, WORDS("BOOLEAN", "BLOB", "DATE")) || starts_with(type, "DECIMAL("))
        return type;
    return is_small_integer(type) || is_long_number(type) ? "INTEGER"
           : is_real(type)                                ? "REAL"
           : starts_with(type, "TIMESTAMP")               ? "TIMESTAMP"
                                                          : "TEXT";
}

static const char *convert(struct database *db, struct match *match)
{
    const char *type = match->type, *sql = match->sql;
    enum lite_class affinity = lite_affinity(match->target_type);
    bool keeps_text = affinity == LITE_TEXT,
         is_written_number = match->writing.form == WRITTEN_NUMBER;
    if (match->writing.form == WRITTEN_BYTES)
        return db_text(db, "unhex(substr(%s, 3))", sql);
    if (ends_with(type, "]") || type_has_fields(type))
        return db_text(db, "CAST(to_json(%s) AS VARCHAR)", sql);
    /* SQLite's functions know only an offset that has minutes. */
    if (!strcmp(type, "TIMESTAMP WITH TIME ZONE"))
        return db_text(db, "regexp_replace(CAST(%s AS VARCHAR), '([+-][0-9][0-9])$', '\\1:00')",
                       sql);
    bool may_be_rounded = is_written_number || is_long_number(type) ||
                          (affinity != LITE_BLOB && !strcmp(type, "VARCHAR")) ||
                          (affinity == LITE_REAL && !strcmp(type, "BIGINT"));
    if (may_be_rounded && !keeps_text) {
        match->numbers = NUMBERS_IN_TEXT | (is_written_number ? NUMBERS_IN_WORDS : 0) |
                         (affinity == LITE_REAL ? NUMBERS_ALL_REAL : 0);
        return is_written_number && strcasestr(match->target_type, "BOOL")
                   ? db_text(db, "coalesce(TRY_CAST(%s AS BOOLEAN)::VARCHAR, %s)", sql, sql)
                   : db_text(db, "CAST(%s AS VARCHAR)", sql);
    }
    /* SQLite would make text of a real with only 15 digits. */
    return db_text(db, "CAST(%s AS %s)", sql,
                   is_small_integer(type)         ? "BIGINT"
                   : is_real(type) && !keeps_text ? "DOUBLE"
                   : !strcmp(type, "BLOB")        ? "BLOB"
                                                  : "VARCHAR");
}

/* ---- The last transaction ---- */

static int begin(struct database *db, const struct export_plan *plan, bool writes, bool *has_mark,
                 struct error *error)
{
    struct answer mark = {0};
    bool failed =
        (writes &&
         (lite_open(db, LITE_CREATE, false, error) || lite_run(db, "BEGIN IMMEDIATE", error))) ||
        (db->handle &&
         lite_ask(
             db,
             db_text(db, "SELECT 1 FROM sqlite_master WHERE name = '" MARK_FORMAT "'", plan->id),
             &mark, error));
    *has_mark = mark.count;
    return failed ? -1 : 0;
}

static int bind_value(struct shipment *shipment, lite_statement insertion, size_t column,
                      unsigned numbers, struct error *error)
{
    struct value_reader *reader = &shipment->reader;
    const struct layout *layout = &reader->layout.children[column];
    const char *name = reader->columns.list.items[column].name;
    int place = (int)column + 1, status;
    faro_bytes value;
    struct lite_number number = {.kind = NO_NUMBER};
    if (!cursor_take(&reader->cursor.columns[column], layout, &value))
        return sqlite.bind_null(insertion, place) ? lite_refuse(&shipment->db, error) : 0;
    if (layout->id == DUCK_BIGINT || layout->id == DUCK_DOUBLE) {
        number.kind = layout->id == DUCK_BIGINT ? WHOLE_NUMBER : REAL_NUMBER;
        memcpy(&number.whole, value.data, sizeof number.whole);
    } else if (numbers) {
        number = lite_read_number(value, numbers);
    }
    if (number.kind == ROUNDED_NUMBER)
        return error_permanent(error,
                               "column '%s' has %.*s, which SQLite would round; make the table "
                               "first, with TEXT for it. For the nearest value to one in CSV or "
                               "JSON, say -D " SQL_TYPES "='%s DOUBLE'",
                               name, (int)MIN(value.size, 100), value.data,
                               db_name(&shipment->db, name));
    if (number.kind == REAL_NUMBER && isnan(number.real))
        return error_permanent(error,
                               "column '%s' has a NaN, which SQLite would turn into NULL; make "
                               "the table first, with TEXT for it",
                               name);
    if (number.kind == WHOLE_NUMBER)
        status = sqlite.bind_int64(insertion, place, number.whole);
    else if (number.kind == REAL_NUMBER)
        status = sqlite.bind_double(insertion, place, number.real);
    else if (layout->id == DUCK_BLOB)
        status = sqlite.bind_blob(insertion, place, value.data, (int)value.size, NULL);
    else
        status = sqlite.bind_text(insertion, place, value.data, (int)value.size, NULL);
    return status ? lite_refuse(&shipment->db, error) : 0;
}

/* A view has taken a row if its trigger has changed anything. */
static int insert_batch(struct shipment *shipment, lite_statement insertion, bool is_view,
                        faro_bytes batch, struct error *error)
{
    struct batch_cursor *cursor = &shipment->reader.cursor;
    const json_t *numbers = json_object_get(shipment->described, "numbers");
    if (batch_cursor_start(cursor, batch, error))
        return -1;
    for (; cursor->rows; cursor->rows--) {
        shipment->rows++;
        for (size_t i = 0; i < cursor->layout->child_count; i++)
            if (bind_value(shipment, insertion, i,
                           (unsigned)json_integer_value(json_array_get(numbers, i)), error))
                return -1;
        int before = sqlite.total_changes(shipment->db.handle);
        if (lite_step(&shipment->db, insertion, error) < 0)
            return -1;
        shipment->rows_taken += is_view ? sqlite.total_changes(shipment->db.handle) != before
                                        : sqlite.changes(shipment->db.handle) > 0;
        sqlite.reset(insertion);
    }
    return 0;
}

static int insert_rows(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    struct buffer sql = {0};
    struct answer view;
    if (lite_ask(db,
                 db_text(db,
                         "SELECT 1 FROM sqlite_master WHERE type = 'view' AND '\"' || "
                         "replace(name, '\"', '\"\"') || '\"' = %s",
                         db_literal(db, shipment->plan.table)),
                 &view, error))
        return -1;
    buffer_printf(&sql, "INSERT INTO %s (%s) VALUES (?", shipment->plan.table,
                  shipment->plan.names);
    for (size_t i = 1; i < shipment->reader.columns.list.count; i++)
        buffer_printf(&sql, ", ?");
    buffer_printf(&sql, ")");
    lite_statement insertion = lite_prepare(db, db_take(db, &sql), error);
    int status = insertion ? 1 : -1;
    for (faro_bytes batch;
         status > 0 && (status = shipment_next_item(shipment, &batch, error)) > 0;)
        if (insert_batch(shipment, insertion, view.count, batch, error))
            status = error_prefix(error, "row %s", format_count((int64_t)shipment->rows).text);
    sqlite.finalize(insertion);
    return status;
}

static int insert(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    const struct export_plan *plan = &shipment->plan;
    bool replaces = params_is_on(db->params, EXPORT_REPLACES);
    return value_reader_init(&shipment->reader, db->params, error) ||
                   lite_run(db, plan->create, error) ||
                   (replaces && lite_run(db, db_text(db, "DELETE FROM %s", plan->table), error)) ||
                   insert_rows(shipment, error) ||
                   shipment_check_count(shipment, shipment->rows, error) ||
                   lite_run(db, db_text(db, "CREATE TABLE " MARK_FORMAT " (unused)", plan->id),
                            error)
               ? -1
               : 0;
}

static int commit(struct database *db, struct error *error)
{
    return lite_run(db, "COMMIT", error);
}

/* If the rows were in already, the transaction is still open. */
static int drop_mark(struct database *db, const struct export_plan *plan, struct error *error)
{
    return lite_run(db,
                    db_text(db, "DROP TABLE IF EXISTS " MARK_FORMAT "%s", plan->id,
                            plan->is_committed ? "; COMMIT" : ""),
                    error);
}

const struct row_sink sqlite_sink = {
    describe, type_for, convert, begin, .insert = insert, .drop_mark = drop_mark, .commit = commit};
