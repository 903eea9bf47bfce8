/* Importing from SQLite. The driver's transaction keeps the file as it is: with a rollback journal
 * no writer can commit, and with an empty write-ahead log no checkpoint can write. So tasks on any
 * host read ranges of the bare file. If the log holds changes, one task reads in a transaction of
 * its own. */
#include "base/clock.h"
#include "base/escape.h"
#include "base/numbers/decimal.h"
#include "database/import.h"
#include "database/sqlite/connection.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

#define FROZEN "frozen"
#define BYTES_PER_VALUE 16
#define MOST_VALUE_SHOWN 60
#define CLASS(name) (1U << LITE_##name)

struct findings {
    struct lite_table table;
    int64_t lowest, highest; /* rowid */
};

/* ---- The columns ---- */

static int find_source(struct survey *survey, struct lite_table *table, struct error *error)
{
    struct database *db = &survey->db;
    if (lite_find_table(db, table, error))
        return -1;
    if (!table->exists)
        return error_permanent(error, "%s has no table or view named %s", lite_path(db),
                               table->name);
    survey->from = table->sql;
    survey->label = table->name;
    return 0;
}

static int describe(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct findings *findings = survey->own = database_own(db, calloc(1, sizeof *findings));
    struct stat file;
    if (!findings)
        return error_no_memory(error);
    if (stat(lite_path(db), &file)) {
        error_system(error, "cannot read the database %s", lite_path(db));
        error->permanent = true;
        return -1;
    }
    if (lite_open(db, LITE_READ, false, error) ||
        lite_run(db, "BEGIN; SELECT count(*) FROM sqlite_master", error) ||
        (!survey->from && find_source(survey, &findings->table, error)))
        return -1;
    lite_statement statement = lite_prepare(
        db, db_text(db, "SELECT * FROM %s WHERE %s", survey->from, survey->where), error);
    int status = statement ? 0 : -1;
    for (int i = 0; !status && i < sqlite.column_count(statement); i++) {
        const char *name = sqlite.column_name(statement, i);
        const char *declared = sqlite.column_decltype(statement, i);
        status = name ? column_list_add(&survey->found, name, declared ? declared : "", error)
                      : error_no_memory(error);
    }
    sqlite.finalize(statement);
    return status;
}

/* NULL where only the values can tell. */
static const char *declared_type(const char *declared)
{
    static const char *const types[LITE_NULL + 1] = {
        [LITE_INTEGER] = "BIGINT", [LITE_REAL] = "DOUBLE", [LITE_TEXT] = "VARCHAR"};
    return types[lite_affinity(declared)];
}

/* Of those that have both, an integer that a DOUBLE would round is refused when it comes. */
static const char *type_of_values(const char *declared, unsigned classes, bool are_truths)
{
    if (classes & CLASS(BLOB) || (!classes && strcasestr(declared, "BLOB")))
        return "BLOB";
    if (classes & CLASS(TEXT))
        return "VARCHAR";
    if (!strncasecmp(declared, "BOOL", strlen("BOOL")) && are_truths)
        return "BOOLEAN";
    /* SQLite stores the 2.00 of a DECIMAL(9,2) as an integer. */
    if (classes & CLASS(REAL) || (strchr(declared, ',') && !strstr(declared, ",0)")))
        return "DOUBLE";
    return classes ? "BIGINT" : "VARCHAR";
}

struct values_seen {
    unsigned classes;
    bool has_other_than_truths;
};

static bool goes_by_values(const struct survey *survey, size_t place)
{
    return !has_place(survey->as_text, place) &&
           !declared_type(survey->found.list.items[place].type);
}

/* Fills one for each chosen column that goes by its values, in order. The old rows count too, so
 * that each incremental import finds the same types. */
static int look_at_values(struct survey *survey, struct values_seen *seen, struct error *error)
{
    struct database *db = &survey->db;
    struct buffer names = {0};
    for (size_t i = 0; i < survey->chosen.count; i++)
        if (goes_by_values(survey, survey->chosen.items[i]))
            buffer_printf(&names, "%s%s", names.size ? ", " : "",
                          db_name(db, survey->found.list.items[survey->chosen.items[i]].name));
    const char *list = db_take(db, &names);
    if (!*list)
        return 0;
    lite_statement statement = lite_prepare(
        db, db_text(db, "SELECT %s FROM %s WHERE %s", list, survey->from, survey->where), error);
    int status = statement ? 1 : -1, count = sqlite.column_count(statement);
    while (status > 0 && (status = lite_step(db, statement, error)) > 0) {
        for (int i = 0; i < count; i++) {
            enum lite_class class = sqlite.column_type(statement, i);
            seen[i].classes |= 1U << class & ~CLASS(NULL);
            seen[i].has_other_than_truths |= class == LITE_INTEGER
                                                 ? (uint64_t)sqlite.column_int64(statement, i) > 1
                                                 : class != LITE_NULL;
        }
    }
    sqlite.finalize(statement);
    return status;
}

/* A cast would round a real to 15 digits. */
static const char *as_exact_text(struct database *db, const char *sql, const char *for_reals)
{
    return db_text(db,
                   "CASE typeof(%s) WHEN 'real' THEN %s(%s) WHEN 'text' THEN %s WHEN 'null' THEN "
                   "NULL ELSE quote(%s) END",
                   sql, for_reals, sql, sql, sql);
}

static int choose_types(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct values_seen *seen = database_own(db, calloc(survey->chosen.count, sizeof *seen));
    if (!seen)
        return error_no_memory(error);
    int status = look_at_values(survey, seen, error);
    for (size_t i = 0; !status && i < survey->chosen.count; i++) {
        size_t place = survey->chosen.items[i];
        const struct typed_column *column = &survey->found.list.items[place];
        const char *sql = db_name(db, column->name), *type = declared_type(column->type);
        if (goes_by_values(survey, place)) {
            type = type_of_values(column->type, seen->classes, !seen->has_other_than_truths);
            seen++;
        } else if (has_place(survey->as_text, place)) {
            type = "VARCHAR";
            sql = as_exact_text(db, sql, LITE_SPELL_REAL);
        }
        status = survey_add_column(survey, place, type, sql, error);
    }
    return status;
}

/* ---- The state and the splits ---- */

/* SQLite reads numbers inexactly, so it must spell a real that it is to read again. */
static int ask_for_highest(struct survey *survey, const char *where, struct answer *highest,
                           struct error *error)
{
    struct database *db = &survey->db;
    return lite_ask(db,
                    db_text(db, "SELECT typeof(v), %s FROM (SELECT max(%s) AS v FROM %s WHERE %s)",
                            as_exact_text(db, "v", "quote"), survey->incremental, survey->from,
                            where),
                    highest, error);
}

/* To SQLite any text is more than any number, so a value must be spelled as the column's are. */
static int find_last_value(struct survey *survey, struct error *error)
{
    struct answer highest;
    if (ask_for_highest(survey, survey->where, &highest, error))
        return -1;
    const char *class = answer_cell(highest, 0, 0);
    survey->compares_numbers = !strcmp(class, "integer") || !strcmp(class, "real");
    if (!strcmp(class, "blob"))
        return error_permanent(error, "--incremental cannot go by %s, which holds blobs",
                               survey->incremental);
    if (survey->after && survey->compares_numbers &&
        !parse_decimal(faro_text(survey->after), '.', &(double){0}))
        return error_permanent(error, "%s holds numbers, and '%s' is none", survey->incremental,
                               survey->after);
    if (survey->after && ask_for_highest(survey, survey_new_rows(survey), &highest, error))
        return -1;
    survey->last = answer_has(highest, 0, 1) ? answer_cell(highest, 0, 1) : NULL;
    return 0;
}

/* A column may have taken any of its names. */
static const char *name_of_rowid(const struct survey *survey)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (column_list_find(&survey->found, names[i]) < 0)
            return names[i];
    return NULL;
}

static int measure_table(struct survey *survey, struct findings *findings, struct error *error)
{
    struct database *db = &survey->db;
    const char *key = name_of_rowid(survey);
    struct answer ends, size;
    survey->why_whole =
        findings->table.is_stored ? "it has no rowid" : "it is a view or a virtual table";
    if (!findings->table.is_stored || !key ||
        lite_ask(db,
                 db_text(db, "SELECT (SELECT min(%s) FROM %s), (SELECT max(%s) FROM %s)", key,
                         survey->from, key, survey->from),
                 &ends, &(struct error){0}))
        return 0;
    if (lite_ask(db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                 &size, error))
        return -1;
    findings->lowest = answer_number(ends, 0, 0);
    findings->highest = answer_number(ends, 0, 1);
    double rows = (double)findings->highest - (double)findings->lowest + 1;
    survey->bytes = (uint64_t)MIN(rows * BYTES_PER_VALUE * (double)survey->found.list.count,
                                  (double)answer_number(size, 0, 0));
    survey->key = key;
    return 0;
}

static int take_state(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct findings *findings = survey->own;
    struct answer file;
    struct stat log;
    if ((survey->incremental && find_last_value(survey, error)) ||
        (findings->table.exists && measure_table(survey, findings, error)) ||
        lite_ask(db, "SELECT file FROM pragma_database_list WHERE name = 'main'", &file, error))
        return -1;
    /* The log lies beside the file that a link leads to. */
    bool is_frozen = stat(db_text(db, "%s-wal", answer_cell(file, 0, 0)), &log) || !log.st_size;
    survey->state = is_frozen ? FROZEN : "";
    if (survey->key && !is_frozen) {
        survey->key = NULL;
        survey->why_whole = "the database's write-ahead log is in use";
    }
    return 0;
}

static const char *find_bound(struct survey *survey, double share)
{
    const struct findings *findings = survey->own;
    uint64_t span = (uint64_t)findings->highest - (uint64_t)findings->lowest;
    return db_text(
        &survey->db, "%" PRId64,
        (int64_t)((uint64_t)findings->lowest + MIN((uint64_t)((double)span * share), span)));
}

static int hold(struct database *db, struct error *error)
{
    while (db->handle) {
        clock_sleep(SECOND);
        database_note_activity(db);
    }
    return error_set(error, "the import's transaction has ended");
}

/* ---- A task ---- */

static int start(struct fetch *fetch, const char *state, const char *select, struct error *error)
{
    return lite_open(&fetch->db, LITE_READ, !strcmp(state, FROZEN), error) ||
                   !(fetch->own = lite_prepare(&fetch->db, select, error))
               ? -1
               : 0;
}

static faro_bytes bytes_at(lite_statement row, int place, enum lite_class class)
{
    const void *data =
        class == LITE_BLOB ? sqlite.column_blob(row, place) : sqlite.column_text(row, place);
    return data ? bytes_of(data, (size_t)sqlite.column_bytes(row, place)) : FARO_EMPTY;
}

static bool add_integer(struct column_builder *column, enum duck_type_id id, int64_t number)
{
    double real = (double)number;
    if (id == DUCK_BIGINT)
        column_add_fixed(column, &number, sizeof number);
    else if (id == DUCK_DOUBLE && real < 0x1p63 && (int64_t)real == number)
        column_add_fixed(column, &real, sizeof real);
    else if (id == DUCK_BOOLEAN && (uint64_t)number <= 1)
        column_add_fixed(column, &(bool){number}, sizeof(bool));
    else
        return false;
    return true;
}

/* False if it would not stay what it is. */
static bool add_value(struct fetch *fetch, int place, enum lite_class class)
{
    struct column_builder *column = &fetch->builder.columns[place];
    enum duck_type_id id = fetch->builder.layout->children[place].id;
    if (class == LITE_NULL) {
        column_add_null(column);
        return true;
    }
    if (class == LITE_INTEGER)
        return add_integer(column, id, sqlite.column_int64(fetch->own, place));
    if (class == LITE_REAL) {
        column_add_fixed(column, &(double){sqlite.column_double(fetch->own, place)},
                         sizeof(double));
        return id == DUCK_DOUBLE;
    }
    faro_bytes bytes = bytes_at(fetch->own, place, class);
    column_add_string(column, bytes);
    return class == LITE_BLOB ? id == DUCK_BLOB : id == DUCK_VARCHAR && is_utf8(bytes);
}

static int refuse(struct fetch *fetch, int place, enum lite_class class, struct error *error)
{
    static const char *const nouns[] = {[LITE_INTEGER] = "integer",
                                        [LITE_REAL] = "real",
                                        [LITE_TEXT] = "text",
                                        [LITE_BLOB] = "blob"};
    faro_bytes value = bytes_at(fetch->own, place, class);
    struct buffer what = {0};
    buffer_printf(&what, "the %s ", nouns[class]);
    append_quoted(&what, value, MOST_VALUE_SHOWN);
    if (class != LITE_TEXT || is_utf8(value))
        return refuse_value(fetch, (size_t)place, db_take(&fetch->db, &what), error);
    return error_permanent(error,
                           "column '%s' of %s has %s, which is not UTF-8\nA --query can give its "
                           "bytes, with CAST(... AS BLOB)",
                           fetch->columns->list.items[place].name, fetch->label,
                           db_take(&fetch->db, &what));
}

static int fill(struct fetch *fetch, struct error *error)
{
    struct batch_builder *builder = &fetch->builder;
    for (; builder->rows < CHUNK_ROWS && batch_builder_size(builder) < FETCHED_BYTES;
         builder->rows++) {
        int status = lite_step(&fetch->db, fetch->own, error);
        if (status <= 0)
            return status;
        for (int i = 0; i < (int)builder->layout->child_count; i++) {
            enum lite_class class = sqlite.column_type(fetch->own, i);
            if (!add_value(fetch, i, class))
                return refuse(fetch, i, class, error);
        }
    }
    return 1;
}

static void stop(struct fetch *fetch)
{
    if (fetch->own)
        sqlite.finalize(fetch->own);
}

const struct row_source sqlite_source = {describe, choose_types, take_state, find_bound,
                                         hold,     start,        fill,       stop};
