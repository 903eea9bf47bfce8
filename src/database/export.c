/* The driver of an export. */
#include "database/export.h"

#include "api/job_kind.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "database/export_text.h"
#include "sql/driver.h"
#include "sql/job.h"
#include "sql/tables/table.h"

#define MOMENT_VERSION 1

struct export
{
    struct target target;
    struct duck duck;
    struct table input;
    json_t *earlier; /* the moment, or NULL */
    json_t *numbers, *writings;
    const char *query;
};

size_t strip_list_type(struct database *db, const char **type)
{
    size_t depth = 0;
    for (; ends_with(*type, "]"); depth++)
        *type = db_text(db, "%.*s", (int)(strrchr(*type, '[') - *type), *type);
    return depth;
}

bool type_has_fields(const char *type)
{
    return starts_with(type, "STRUCT(") || starts_with(type, "MAP(") || starts_with(type, "UNION(");
}

int export_find_outcome(struct database *db, struct export_plan *plan, bool writes,
                        struct error *error)
{
    return sink_of(db)->begin(db, plan, writes, &plan->is_committed, error) ||
                   (!plan->is_committed &&
                    export_is_on_record(db, plan->id, &plan->is_committed, error))
               ? -1
               : 0;
}

/* ---- Columns ---- */

struct matches {
    struct buffer selection, names, definitions;
};

/* Fills in the match, and gives the name in the table; "" if the column is left out, or NULL. */
static const char *find_counterpart(struct target *target, struct typed_column column,
                                    bool is_inferred, struct match *match, struct error *error)
{
    if (!target->exists) {
        column.type =
            is_inferred ? (char *)type_without_loss(&target->db, column.type) : column.type;
        match->target_type = sink_of(&target->db)->type_for(target, &column, error);
        match->target_is_array = match->target_type && ends_with(match->target_type, "[]");
        return match->target_type ? column.name : NULL;
    }
    ptrdiff_t place = require_column(&target->found, column.name, target->label, error);
    if (place < 0) {
        error_permanent(error, "%s\n--columns chooses among the input's",
                        db_text(&target->db, "%s", error->message));
        return NULL;
    }
    match->target_type = target->found.list.items[place].type;
    match->writing = target->writings[place];
    match->target_is_array = match->writing.depth;
    if (!has_place(target->generated, (size_t)place))
        return target->found.list.items[place].name;
    driver_note(target->driver,
                db_text(&target->db, "column '%s' was left out, since %s computes it", column.name,
                        target->label));
    return "";
}

static void set_writing(struct export *export, const char *column, struct writing writing)
{
    if (!writing.form)
        json_object_del(export->writings, column);
    else if (json_object_set_new(export->writings, column, writing_to_json(writing)))
        export->target.db.lacks_memory = true;
}

static void choose_reading(struct export *export, size_t place, struct match *match)
{
    const struct table *input = &export->input;
    /* A directory's name has bytes as DuckDB prints them. */
    if (place >= input->own_columns && match->writing.form == WRITTEN_BYTES &&
        !match->target_is_array) {
        match->sql = db_text(&export->target.db, "%s::VARCHAR::BLOB", match->sql);
        match->type = "BLOB";
    }
    match->writing = has_inferred_type(input, place)
                         ? choose_writing(&export->target, input, place, match)
                         : (struct writing){0};
    match->type = match->writing.form ? "VARCHAR" : match->type;
    set_writing(export, input->columns.list.items[place].name, match->writing);
}

static int match_column(struct export *export, size_t place, struct matches *all,
                        struct error *error)
{
    struct database *db = &export->target.db;
    const struct typed_column *column = &export->input.columns.list.items[place];
    struct match match = {db_name(db, column->name), .type = column->type};
    const char *name = find_counterpart(&export->target, *column,
                                        has_inferred_type(&export->input, place), &match, error);
    if (!name || !*name)
        return name ? 0 : -1;
    choose_reading(export, place, &match);
    const char *comma = all->names.size ? ", " : "";
    buffer_printf(&all->selection, "%s%s AS %s", comma, sink_of(db)->convert(db, &match),
                  db_name(db, column->name));
    buffer_printf(&all->names, "%s%s", comma, db_name(db, name));
    buffer_printf(&all->definitions, "%s%s %s", comma, db_name(db, name), match.target_type);
    return json_array_append_new(export->numbers, json_integer(match.numbers))
               ? error_no_memory(error)
               : 0;
}

static int match_columns(struct export *export, const char *path, struct error *error)
{
    struct target *target = &export->target;
    struct database *db = &target->db;
    const struct column_list *columns = &export->input.columns;
    struct matches all = {0};
    struct places chosen = {0};
    /* No row is to be skipped for a column that is left out. */
    for (size_t i = 0; i < columns->list.count; i++)
        if (has_inferred_type(&export->input, i))
            set_writing(export, columns->list.items[i].name,
                        (struct writing){.form = WRITTEN_TEXT});
    int status = choose_columns(db, DATABASE_COLUMNS, true, columns, path, &chosen, error);
    for (size_t i = 0; !status && i < chosen.count; i++)
        status = match_column(export, chosen.items[i], &all, error);
    export->query =
        db_text(db, "SELECT %s FROM %s", db_take(db, &all.selection), db_literal(db, path));
    target->plan.names = db_take(db, &all.names);
    target->definitions = db_take(db, &all.definitions);
    target->plan.create = target->exists ? ""
                                         : db_text(db, "CREATE TABLE IF NOT EXISTS %s (%s)",
                                                   target->plan.table, target->definitions);
    if (!status && !*target->plan.names)
        return error_permanent(error, "%s has no column that %s takes", path, target->label);
    return status;
}

/* ---- Which export this is ---- */

/* Runs have one id for as long as none has succeeded, and their command and their files are the
 * same. */
static uint64_t choose_id(struct export *export)
{
    struct database *db = &export->target.db;
    if (export->earlier)
        return hash_field(export->earlier, "id");
    uint64_t id = hash_chain_text(hash_chain(export->target.plan.key, export_generation(db)),
                                  database_param(db, EXPORT_IDENTITY));
    for (size_t i = 0; i < export->input.files.files.count; i++) {
        const struct input_file *file = &export->input.files.files.items[i];
        id = hash_chain(hash_chain(hash_chain_text(id, file->path), file->size),
                        (uint64_t)file->modified_ns);
    }
    return id | 1;
}

/* Takes the JSON. */
static void set_json(struct target *target, const char *parameter, json_t *json)
{
    char *text = database_own(&target->db, json ? json_dumps(json, JSON_COMPACT) : NULL);
    json_decref(json);
    if (text)
        faro_set_param(target->driver, parameter, text);
}

/* Once the rows are in the table, nothing that was staged matters, so nothing is done again. */
static int settle_moment(struct export *export, struct error *error)
{
    struct target *target = &export->target;
    struct database *db = &target->db;
    const struct row_sink *sink = sink_of(db);
    uint64_t form = hash_chain_text(hash_chain_text(0, export->query), target->definitions);
    if (form == hash_field(export->earlier, "form"))
        target->staging = hash_field(export->earlier, "staging");
    if (!target->plan.is_committed && sink->make_staging && sink->make_staging(target, error))
        return -1;
    if (target->plan.is_committed && export->earlier) {
        faro_set_param(target->driver, PARAM_MOMENT, driver_earlier_moment(target->driver));
        return 0;
    }
    /* A keyed INPUT has put its version there. */
    json_t *moment = json_loads(faro_param(target->driver, PARAM_MOMENT, "{}"), 0, NULL);
    db->lacks_memory |=
        json_add_fields(moment, json_pack("{si so so so}", "version", MOMENT_VERSION, "id",
                                          json_hash(target->plan.id), "form", json_hash(form),
                                          "staging", json_hash(target->staging))) != 0;
    set_json(target, PARAM_MOMENT, moment);
    return 0;
}

/* ---- The whole ---- */

static int prepare(struct export *export, struct error *error)
{
    struct target *target = &export->target;
    struct database *db = &target->db;
    struct export_plan *plan = &target->plan;
    const char *path = driver_argument(target->driver, 0);
    faro_set_param(target->driver, PARAM_ONLY_INPUT, "true");
    if (duck_open(&export->duck, error) || sink_of(db)->describe(target, error))
        return -1;
    if (target->exists)
        set_json(target, PARAM_EXPECTED_COLUMNS, column_list_to_json(&target->found));
    if (table_open(&export->input, &(struct table_request){&path, .path_count = 1}, target->driver,
                   &export->duck, error) ||
        match_columns(export, path, error) || export_read_key(db, true, &plan->key, error))
        return -1;
    plan->id = choose_id(export);
    if (export_find_outcome(db, plan, false, error) || settle_moment(export, error))
        return -1;
    if (plan->is_committed)
        driver_note(target->driver,
                    "an earlier try had put these rows into the table, so none was added twice");
    else if (!target->exists)
        driver_remark(target->driver, db_text(db, "%s is new, with the columns %.1000s",
                                              target->label, target->definitions));
    driver_remark(target->driver, db_text(db, "the job's log is in %s/" EXPORT_LOG,
                                          database_param(db, EXPORT_DIRECTORY)));
    set_json(target, DATABASE_PLAN,
             json_pack("{so so sb ss ss ss ss sO}", "id", json_hash(plan->id), "key",
                       json_hash(plan->key), "committed", plan->is_committed, "table", plan->table,
                       "create", plan->create, "names", plan->names, "schema", plan->schema,
                       "numbers", export->numbers));
    set_json(target, PARAM_WRITTEN_COLUMNS, json_incref(export->writings));
    faro_set_param(target->driver, SQL_QUERY, export->query);
    return db->lacks_memory ? error_permanent(error, "a name is not UTF-8, or memory ran out") : 0;
}

static int drive(faro_task *driver)
{
    struct export export = {
        {{&task_job_spec(driver)->params, .activity = task_activity(driver)}, .driver = driver},
        .earlier = json_loads(driver_earlier_moment(driver), 0, NULL),
        .numbers = json_array(),
        .writings = json_object()};
    struct database *db = &export.target.db;
    struct error error = {0};
    bool failed = prepare(&export, &error);
    table_free(&export.input);
    duck_close(&export.duck);
    if (!failed && !sql_drive(driver) && !task_has_failed(driver) && sink_of(db)->hold &&
        !export.target.plan.is_committed && !driver_start_last_job(driver))
        failed = sink_of(db)->hold(db, &error);
    if (failed && !task_has_failed(driver)) {
        *task_error(driver) = error;
        task_failed(driver);
    }
    json_decref(export.earlier);
    json_decref(export.numbers);
    json_decref(export.writings);
    column_list_free(&export.target.found);
    database_close(db);
    return 0;
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)params, (void)error;
    *job = (faro_job){.name = EXPORT_JOB, .drive = drive};
    return 0;
}

JOB_KIND(.name = EXPORT_JOB, .mark = DATABASE_URL, .define = define, .keeps_executors = true)
