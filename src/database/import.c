/* The driver of an import. */
#include "database/import.h"

#include "api/job_kind.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "base/system/shell_words.h"
#include "commit/destination.h"
#include "history/event_log.h"
#include "keyed/table.h"
#include "kv/parameters.h"
#include "sql/driver.h"
#include "sql/job.h"
#include "sql/paths.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define MOMENT_VERSION 1
/* Each split costs a connection, and leaves a file. */
#define LEAST_SPLIT (8 * MIB)
#define AMPLE_SPLIT (48 * MIB)
#define MOST_SPLITS 100000

/* ---- The source and its columns ---- */

/* The line break ends a comment. */
static const char *in_parentheses(struct database *db, const char *sql)
{
    size_t size = strlen(sql);
    while (size && (sql[size - 1] == ';' || isspace((unsigned char)sql[size - 1])))
        size--;
    return db_text(db, "(%.*s\n)", (int)size, sql);
}

int survey_add_column(struct survey *survey, size_t place, const char *type, const char *sql,
                      struct error *error)
{
    const char *name = survey->found.list.items[place].name;
    if (column_list_find(&survey->columns, name) >= 0)
        return error_permanent(error,
                               "%s has two columns named '%s', letter case aside, which a file "
                               "cannot have; rename one with AS in a --query",
                               survey->label, name);
    /* In a line of JSON, its null would look like a NULL. */
    const struct output_format *format = job_output_format(survey->db.params, error);
    if (format && format->typed_rows == TYPED_ROWS_AS_JSON && starts_with(type, "JSON"))
        type = db_text(&survey->db, "VARCHAR%s", type + strlen("JSON"));
    buffer_printf(&survey->selection, "%s%s", survey->selection.size ? ", " : "", sql);
    return format ? column_list_add(&survey->columns, name, type, error) : -1;
}

static int describe_source(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    const char *query = database_param(db, IMPORT_QUERY), *where = database_param(db, IMPORT_WHERE);
    survey->where = where ? in_parentheses(db, where) : "1 = 1";
    if (query) {
        survey->from = db_text(db, "%s AS query", in_parentheses(db, query));
        survey->label = "the query";
        survey->why_whole = "it is not a table";
    }
    if (source_of(db)->describe(survey, error))
        return -1;
    if (!survey->found.list.count)
        return error_permanent(error, "%s has no columns", survey->label);
    return choose_columns(db, DATABASE_COLUMNS, true, &survey->found, survey->label,
                          &survey->chosen, error) ||
                   choose_columns(db, IMPORT_AS_TEXT, false, &survey->found, survey->label,
                                  &survey->as_text, error) ||
                   source_of(db)->choose_types(survey, error)
               ? -1
               : 0;
}

/* ---- Only what is new ---- */

/* The one with an OUTPUT's log, which the caller frees. */
static char *find_job_directory(const char *output, struct error *error)
{
    struct vfs_status status;
    char *absolute = vfs_stat(output, &status, error) ? NULL : vfs_absolute(output, error);
    if (!absolute || status.kind != VFS_FILE)
        return absolute;
    char *work = work_directory_of(absolute, error);
    free(absolute);
    return work;
}

/* The caller owns it. */
static json_t *read_moment_of(const char *output, struct error *error)
{
    struct replayed_log log = {0};
    struct vfs_status status;
    struct buffer mark = {0};
    char *directory = find_job_directory(output, error);
    if (!directory)
        return NULL;
    buffer_printf(&mark, "%s/" SUCCESS_MARK, directory);
    bool failed = (mark.failed && error_no_memory(error)) || log_replay(&log, directory, error);
    json_t *moment = failed || !log.state.moment ? NULL : json_loads(log.state.moment, 0, NULL);
    if (!failed &&
        (number_field(moment, "version") != MOMENT_VERSION || !json_object_get(moment, "column")))
        failed = error_set(error, "%s is not the output of an import with --incremental", output);
    else if (!failed && vfs_stat(mark.data, &status, error))
        failed = error_set(error, "the import into %s is not finished", output);
    if (failed)
        json_decref(moment);
    replayed_log_free(&log);
    buffer_free(&mark);
    free(directory);
    return failed ? NULL : moment;
}

/* One keyed table may gather the rows of several sources, so each has a last value of its own. */
static const char *name_of_bookmark(struct survey *survey)
{
    struct database *db = &survey->db;
    const char *rows = db_text(db, "%s FROM %s WHERE %s", survey->incremental,
                               database_param(db, IMPORT_QUERY) ? survey->from : "", survey->where);
    return db_text(db, "import-%016" PRIx64, hash_database_table(db->params, rows));
}

static bool is_own_keyed_table(const struct survey *survey, const char *output)
{
    const char *own = params_get(survey->db.params, PARAM_VERSIONED_OUTPUT);
    struct vfs_status named, written;
    struct error ignored;
    char *absolute = vfs_absolute(output, &ignored);
    bool is = own && absolute &&
              (!strcmp(absolute, own) ||
               (vfs_scheme_of(own) == VFS_LOCAL && !vfs_stat(absolute, &named, &ignored) &&
                !vfs_stat(own, &written, &ignored) && vfs_same_file(&named, &written)));
    free(absolute);
    return is;
}

/* Rows that come again go over themselves, so the first import can be the same command. */
static int recall_bookmark(struct survey *survey, const char *output, struct error *error)
{
    struct kv_table table = {0};
    int status = kv_table_open_to_change(&table, output, error);
    const char *last = json_string_value(json_object_get(
        json_object_get(table.versions.manifest, KV_BOOKMARKS), name_of_bookmark(survey)));
    const char *lack = db_text(
        &survey->db, "%s records no last value of %s from %s%s", output, survey->incremental,
        survey->label, database_param(&survey->db, IMPORT_WHERE) ? " with this --where" : "");
    if (last)
        survey->after = db_text(&survey->db, "%s", last);
    else if (!status && is_own_keyed_table(survey, output))
        driver_remark(survey->driver, db_text(&survey->db, "%s, so all rows were read", lack));
    else if (!status)
        status = error_permanent(error, "%s", lack);
    kv_table_close(&table);
    return status ? error_prefix(error, "--after-import") : 0;
}

static int recall_last_value(struct survey *survey, const char *output, struct error *error)
{
    /* The logs of its jobs are not kept for long. */
    if (is_keyed_table(output) || is_own_keyed_table(survey, output))
        return recall_bookmark(survey, output, error);
    json_t *moment = read_moment_of(output, error);
    const char *column = text_field(moment, "column"), *source = text_field(moment, "source");
    bool is_same = !strcmp(column, survey->incremental) && !strcmp(source, survey->label);
    if (moment && !is_same)
        error_set(error, "%s went by column %s of %s, and this import goes by %s of %s", output,
                  column, source, survey->incremental, survey->label);
    if (json_object_get(moment, "last"))
        survey->after = db_text(&survey->db, "%s", text_field(moment, "last"));
    json_decref(moment);
    if (is_same)
        return 0;
    error->permanent = true;
    return error_prefix(error, "--after-import");
}

static int find_start(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    const char *typed = database_param(db, IMPORT_INCREMENTAL);
    const char *earlier = database_param(db, IMPORT_AFTER_IMPORT);
    if (!typed)
        return 0;
    struct name_list names = split_names(db, typed, '\0');
    ptrdiff_t place =
        require_column(&survey->found, names.count ? *names.items : typed, survey->label, error);
    if (place < 0)
        return -1;
    survey->incremental = db_name(db, survey->found.list.items[place].name);
    survey->after = database_param(db, IMPORT_AFTER);
    return earlier ? recall_last_value(survey, earlier, error) : 0;
}

static const char *value_sql(struct survey *survey, const char *value)
{
    return survey->compares_numbers ? value : db_literal(&survey->db, value);
}

const char *survey_new_rows(struct survey *survey)
{
    return survey->after ? db_text(&survey->db, "%s AND %s > %s", survey->where,
                                   survey->incremental, value_sql(survey, survey->after))
                         : survey->where;
}

/* A condition on the time of day could let a task see rows past the last value. */
static const char *up_to_last_value(struct survey *survey)
{
    const char *column = survey->incremental;
    return !column        ? ""
           : survey->last ? db_text(&survey->db, " AND (%s <= %s OR %s IS NULL)", column,
                                    value_sql(survey, survey->last), column)
                          : db_text(&survey->db, " AND %s IS NULL", column);
}

static const char *last_so_far(const struct survey *survey)
{
    return survey->last ? survey->last : survey->after;
}

static void tell_last_value(struct survey *survey)
{
    struct buffer note = {0};
    if (last_so_far(survey)) {
        buffer_printf(&note, "the last value of %s is %s%s; to go on from there, say --after ",
                      survey->incremental, survey->last ? "" : "still ", last_so_far(survey));
        append_shell_word(&note, last_so_far(survey));
        buffer_printf(&note, ", or --after-import and this OUTPUT");
    } else {
        buffer_printf(&note, "no row has a value of %s yet", survey->incremental);
    }
    driver_remark(survey->driver, db_take(&survey->db, &note));
}

/* ---- Splits ---- */

struct cutting_of_rows {
    uint64_t splits, bytes_each;
};

/* A job keeps the number of its tasks for life. */
static int choose_splits(struct survey *survey, struct cutting_of_rows *cutting,
                         struct error *error)
{
    json_t *earlier = json_loads(driver_earlier_moment(survey->driver), 0, NULL);
    *cutting = (struct cutting_of_rows){(uint64_t)number_field(earlier, "splits"),
                                        (uint64_t)number_field(earlier, "bytes")};
    json_decref(earlier);
    if (cutting->splits && cutting->bytes_each)
        return 0;
    uint64_t size = MAX(default_split_size(SIZING_BY_ROOT, survey->bytes),
                        MIN(MAX(survey->bytes / FEWEST_SPLITS, LEAST_SPLIT), AMPLE_SPLIT));
    if (params_get_size(survey->db.params, PARAM_SPLIT_MAX, &size, error))
        return -1;
    cutting->splits = survey->key ? MIN(MAX(divide_up(survey->bytes, size), 1), MOST_SPLITS) : 1;
    cutting->bytes_each = MAX(survey->bytes / cutting->splits, 1);
    return 0;
}

/* ---- The whole ---- */

/* Takes the JSON. */
static int set_json(struct survey *survey, const char *parameter, json_t *json, struct error *error)
{
    char *text = json ? json_dumps(json, JSON_COMPACT) : NULL;
    json_decref(json);
    if (text)
        faro_set_param(survey->driver, parameter, text);
    free(text);
    return text ? 0 : error_permanent(error, "a name or a value is not UTF-8, or memory ran out");
}

static int set_plan(struct survey *survey, struct cutting_of_rows cutting, struct error *error)
{
    struct database *db = &survey->db;
    json_t *bounds = json_array();
    for (uint64_t i = 1; survey->key && i < cutting.splits; i++) {
        const char *bound = source_of(db)->find_bound(survey, (double)i / (double)cutting.splits);
        db->lacks_memory |= json_array_append_new(bounds, json_string(bound)) != 0;
    }
    const char *select =
        db_text(db, "SELECT %s FROM %s WHERE %s%s%s%s", db_take(db, &survey->selection),
                survey->from, survey_new_rows(survey), up_to_last_value(survey),
                survey->pin ? " AND " : "", survey->pin ? survey->pin : "");
    json_int_t splits = (json_int_t)cutting.splits, bytes = (json_int_t)cutting.bytes_each;
    return set_json(survey, DATABASE_PLAN,
                    json_pack("{ss ss ss* so so ss sI sI}", "select", select, "state",
                              survey->state, "key", survey->key, "bounds", bounds, "columns",
                              column_list_to_json(&survey->columns), "label", survey->label,
                              "splits", splits, "bytes", bytes),
                    error) ||
                   set_json(survey, PARAM_MOMENT,
                            json_pack("{si sI sI sI ss ss* ss*}", "version", MOMENT_VERSION,
                                      "taken", (json_int_t)clock_read(CLOCK_REALTIME), "splits",
                                      splits, "bytes", bytes, "source", survey->label, "column",
                                      survey->incremental, "last", last_so_far(survey)),
                            error) ||
                   (db->lacks_memory && error_no_memory(error))
               ? -1
               : 0;
}

static int prepare(struct survey *survey, struct error *error)
{
    struct database *db = &survey->db;
    struct cutting_of_rows cutting;
    if (describe_source(survey, error) || find_start(survey, error) ||
        source_of(db)->take_state(survey, error) || choose_splits(survey, &cutting, error))
        return -1;
    if (!survey->key)
        driver_remark(survey->driver, db_text(db, "one task read all of %s, since %s",
                                              survey->label, survey->why_whole));
    if (survey->incremental)
        tell_last_value(survey);
    if (last_so_far(survey) && job_adds_version(db->params)) {
        faro_set_param(survey->driver, PARAM_KV_BOOKMARK, name_of_bookmark(survey));
        faro_set_param(survey->driver, PARAM_KV_BOOKMARK_TEXT, last_so_far(survey));
    }
    faro_set_param(survey->driver, SQL_QUERY,
                   db_text(db, "FROM " IMPORT_FUNCTION "(%s)", db_literal(db, survey->label)));
    return set_plan(survey, cutting, error);
}

static int drive(faro_task *driver)
{
    struct survey survey = {{&task_job_spec(driver)->params, .activity = task_activity(driver)},
                            .driver = driver};
    struct error error = {0};
    bool failed = prepare(&survey, &error);
    if (!failed && !sql_drive(driver) && !task_has_failed(driver) && !driver_start_last_job(driver))
        failed = source_of(&survey.db)->hold(&survey.db, &error);
    if (failed && !task_has_failed(driver)) {
        *task_error(driver) = error;
        task_failed(driver);
    }
    column_list_free(&survey.found);
    column_list_free(&survey.columns);
    buffer_free(&survey.selection);
    database_close(&survey.db);
    return 0;
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)params, (void)error;
    *job = (faro_job){.name = IMPORT_JOB, .drive = drive};
    return 0;
}

JOB_KIND(.name = IMPORT_JOB, .mark = DATABASE_URL, .define = define, .keeps_executors = true)
