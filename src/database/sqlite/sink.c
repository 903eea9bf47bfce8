/* Exporting to SQLite. It has one writer at a time, so the tasks leave their batches in their
 * parts, and the finishing task inserts them. */
#include "base/decimal.h"
#include "database/export.h"
#include "database/sqlite/connection.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* ---- The table ---- */

static int list_columns(struct target *target, const char *table, struct error *error)
{
    struct database *db = &target->db;
    struct answer found;
    if (lite_ask(db,
                 db_text(db, "SELECT name, type, hidden > 1 FROM pragma_table_xinfo(%s)",
                         db_literal(db, table)),
                 &found, error))
        return -1;
    struct places *generated = &target->generated;
    generated->items = database_own(db, calloc(found.count + 1, sizeof(size_t)));
    target->texts.items = database_own(db, calloc(found.count + 1, sizeof(size_t)));
    int status = generated->items && target->texts.items ? 0 : error_no_memory(error);
    for (size_t i = 0; !status && i < found.count; i++) {
        status = column_list_add(&target->found, answer_cell(found, i, 0), answer_cell(found, i, 1),
                                 error);
        if (lite_affinity(answer_cell(found, i, 1)) == LITE_TEXT)
            target->texts.items[target->texts.count++] = i;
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

static bool is_among(const char *type, const char *types)
{
    const char *found = strstr(types, type);
    while (found && !(found > types && found[-1] == ' ' && found[strlen(type)] == ' '))
        found = strstr(found + 1, type);
    return found;
}

static bool is_small_integer(const char *type)
{
    return is_among(type, " BOOLEAN TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT UINTEGER ");
}

static bool is_long_number(const char *type)
{
    return is_among(type, " UBIGINT HUGEINT UHUGEINT BIGNUM ") ||
           (starts_with(type, "DECIMAL(") && !ends_with(type, "]"));
}

static bool is_real(const char *type)
{
    return is_among(type, " FLOAT DOUBLE ");
}

static const char *type_for(struct target *target, const struct typed_column *column,
                            struct error *error)
{
    (void)target, (void)error;
    const char *type = column->type;
    if (ends_with(type, "]"))
        return "TEXT";
    if (is_among(type, " BOOLEAN BLOB DATE ") || starts_with(type, "DECIMAL("))
        return type;
    return is_small_integer(type) || is_long_number(type) ? "INTEGER"
           : is_real(type)                                ? "REAL"
           : starts_with(type, "TIMESTAMP")               ? "TIMESTAMP"
                                                          : "TEXT";
}

static const char *convert(struct database *db, struct match *match)
{
    const char *type = match->type, *sql = match->sql;
    bool keeps_text = lite_affinity(match->target_type) == LITE_TEXT;
    if (ends_with(type, "]") || type_has_fields(type))
        return db_text(db, "CAST(to_json(%s) AS VARCHAR)", sql);
    /* SQLite's functions know only an offset that has minutes. */
    if (!strcmp(type, "TIMESTAMP WITH TIME ZONE"))
        return db_text(db, "regexp_replace(CAST(%s AS VARCHAR), '([+-][0-9][0-9])$', '\\1:00')",
                       sql);
    match->is_number = is_long_number(type) && !keeps_text;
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

/* False if neither an integer nor a real would give its digits back. */
static bool bind_number(lite_statement insertion, int place, faro_bytes digits)
{
    char text[64], *end;
    size_t first = digits.size, last = 0;
    double real;
    if (digits.size >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)digits.size, digits.data);
    errno = 0;
    int64_t whole = strtoll(text, &end, 10);
    if (!errno && !end[strspn(end, ".0")])
        return !sqlite.bind_int64(insertion, place, whole);
    for (size_t i = 0, counted = 0; i < digits.size; counted += text[i++] != '.') {
        first = text[i] > '0' ? MIN(first, counted) : first;
        last = text[i] > '0' ? counted : last;
    }
    return last - first < DBL_DIG && parse_decimal(digits, '.', &real) &&
           !sqlite.bind_double(insertion, place, real);
}

static int bind_value(struct shipment *shipment, lite_statement insertion, size_t column,
                      bool is_number, struct error *error)
{
    struct row_reader *reader = &shipment->reader;
    const struct layout *layout = &reader->layout.children[column];
    const char *name = reader->columns.list.items[column].name;
    int place = (int)column + 1, status;
    faro_bytes value;
    double real;
    if (!cursor_take(&reader->cursor.columns[column], layout, &value)) {
        status = sqlite.bind_null(insertion, place);
    } else if (layout->id == DUCK_BIGINT) {
        status = sqlite.bind_int64(insertion, place, (int64_t)load64(value.data));
    } else if (layout->id == DUCK_DOUBLE) {
        memcpy(&real, value.data, sizeof real);
        if (isnan(real))
            return error_permanent(error,
                                   "column '%s' has a NaN, which SQLite would turn into NULL; make "
                                   "the table first, with TEXT for it",
                                   name);
        status = sqlite.bind_double(insertion, place, real);
    } else if (is_number) {
        return bind_number(insertion, place, value)
                   ? 0
                   : error_permanent(error,
                                     "column '%s' has %.*s, which SQLite would round; make the "
                                     "table first, with TEXT for it",
                                     name, (int)MIN(value.size, 100), value.data);
    } else if (layout->id == DUCK_BLOB) {
        status = sqlite.bind_blob(insertion, place, value.data, (int)value.size, NULL);
    } else {
        status = sqlite.bind_text(insertion, place, value.data, (int)value.size, NULL);
    }
    return status ? lite_refuse(&shipment->db, error) : 0;
}

static int insert_batch(struct shipment *shipment, lite_statement insertion, faro_bytes batch,
                        struct error *error)
{
    struct batch_cursor *cursor = &shipment->reader.cursor;
    const json_t *numbers = json_object_get(shipment->described, "numbers");
    if (batch_cursor_start(cursor, batch, error))
        return -1;
    for (; cursor->rows; cursor->rows--) {
        shipment->rows++;
        for (size_t i = 0; i < cursor->layout->child_count; i++)
            if (bind_value(shipment, insertion, i, json_is_true(json_array_get(numbers, i)), error))
                return -1;
        if (lite_step(&shipment->db, insertion, error) < 0)
            return -1;
        sqlite.reset(insertion);
    }
    return 0;
}

static int insert_rows(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    struct buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO %s (%s) VALUES (?", shipment->plan.table,
                  shipment->plan.names);
    for (size_t i = 1; i < shipment->reader.columns.list.count; i++)
        buffer_printf(&sql, ", ?");
    buffer_printf(&sql, ")");
    lite_statement insertion = lite_prepare(db, db_take(db, &sql), error);
    int status = insertion ? 1 : -1;
    for (faro_bytes batch;
         status > 0 && (status = shipment_next_item(shipment, &batch, error)) > 0;)
        if (insert_batch(shipment, insertion, batch, error))
            status = error_prefix(error, "row %s", format_count((int64_t)shipment->rows).text);
    sqlite.finalize(insertion);
    return status;
}

static int insert(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    const struct export_plan *plan = &shipment->plan;
    bool replaces = params_is_on(db->params, EXPORT_REPLACES);
    return row_reader_init(&shipment->reader, db->params, error) ||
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
