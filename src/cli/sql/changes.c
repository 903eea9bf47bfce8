#include "cli/sql/changes.h"

#include "base/json_text.h"
#include "cli/sql/jobs.h"
#include "cli/sql/progress.h"
#include "duckdb/quoting.h"
#include "sql/catalogue/insertion.h"
#include "sql/catalogue/references.h"
#include "vfs/vfs.h"

#include <inttypes.h>

struct change {
    struct sql_client *client;
    const struct statement *statement;
    const char *name;
    char *key;
    struct versions *home;
    json_t *found; /* the entry of that name when the statement began, or NULL */
    json_t *made;  /* the new one, without its data; NULL for DROP */

    /* Of a table. */
    struct column_list columns, partitioning;
    struct buffer query, piece;
    int64_t rows;
};

static const char *kind_of(bool is_view)
{
    return is_view ? "view" : "table";
}

/* ---- Publishing ---- */

/* 1 if the statement has something to do with the entry as it is, 0 if not, or -1. */
static int check_entry(const struct change *change, const json_t *entry, struct error *error)
{
    const struct statement *statement = change->statement;
    const char *kind = kind_of(statement->is_view);
    if (statement->kind == STATEMENT_CREATE && (!entry || statement->is_optional))
        return !entry;
    if (!entry && statement->is_optional)
        return 0;
    if (!entry && statement->kind == STATEMENT_INSERT && may_be_keyed_table(change->name))
        return refuse_change_of_keyed_table("INSERT", change->name, error);
    if (!entry)
        return error_permanent(error, "there is no %s named '%s' in %s", kind, change->name,
                               change->client->request->warehouse);
    if (entry_is_view(entry) != statement->is_view)
        return error_permanent(error, "'%s' is a %s, and not a %s", change->name,
                               kind_of(entry_is_view(entry)), kind);
    if (statement->kind == STATEMENT_CREATE && !statement->replaces)
        return error_permanent(error, "the %s '%s' exists already; CREATE OR REPLACE replaces it",
                               kind, change->name);
    return 1;
}

/* The result must be as if the statements had run one after the other. */
static int check_rivals(const struct change *change, const json_t *entry, struct error *error)
{
    const struct statement *statement = change->statement;
    bool has_read_it = json_object_get(change->client->catalogue.names, change->key);
    if ((statement->kind == STATEMENT_INSERT && !entries_are_alike(entry, change->found)) ||
        (statement->replaces && !statement->is_view && has_read_it && change->found &&
         !json_equal(entry, change->found)))
        return error_set(error,
                         "another statement has changed the table '%s' meanwhile, so this one has "
                         "done nothing; run it again",
                         change->name);
    return 0;
}

static json_t *next_entry(const struct change *change, json_t *entry)
{
    bool adds = change->statement->kind == STATEMENT_INSERT && !change->statement->replaces;
    json_t *next = json_deep_copy(adds ? entry : change->made);
    if (change->piece.size &&
        json_array_append_new(json_object_get(next, "data"), json_string(change->piece.data))) {
        json_decref(next);
        return NULL;
    }
    return next;
}

static int apply(json_t *manifest, void *context, struct error *error)
{
    const struct change *change = context;
    json_t *entry = entry_in(manifest, change->name);
    int status = check_entry(change, entry, error);
    if (status <= 0)
        return status;
    if (check_rivals(change, entry, error))
        return -1;
    if (change->piece.size && !manifest_end_claim(manifest, change->piece.data))
        return error_set(error,
                         "the rows for '%s' were given up as abandoned, or a --resume has taken "
                         "them over, so this statement has done nothing",
                         change->name);
    json_t *next = change->made ? next_entry(change, entry) : NULL;
    if (change->made && !next)
        return error_no_memory(error);
    return entry_put(manifest, change->name, next, error) ||
                   progress_record(change->client, manifest, change->statement,
                                   change->home == &change->client->catalogue.lasting, error)
               ? -1
               : 1;
}

/* ---- Writing rows ---- */

static int claim(json_t *manifest, void *context, struct error *error)
{
    struct change *change = context;
    const struct sql_client *client = change->client;
    char purpose[64];
    snprintf(purpose, sizeof purpose, "%016" PRIx64 "-%zu", client->run.id, client->run.done + 1);
    const char *earlier = client->run.is_resumed ? manifest_find_claim(manifest, purpose) : NULL;
    buffer_truncate(&change->piece, 0);
    if (earlier)
        buffer_printf(&change->piece, "%s", earlier);
    else
        append_new_piece_name(&change->piece, change->key);
    if (change->piece.failed ||
        !manifest_claim(manifest, change->piece.data, purpose, client_expects_resume(client)))
        return error_no_memory(error);
    return progress_record(client, manifest, NULL, false, error) ? -1 : 1;
}

static int give_up_claim(json_t *manifest, void *piece, struct error *error)
{
    if (!manifest_end_claim(manifest, piece))
        return 0;
    return manifest_retire(manifest, piece) ? 1 : error_no_memory(error);
}

static int write_rows(struct change *change, struct error *error)
{
    const char *const words[] = {"--output-format=parquet", EXACT_INTERVALS,
                                 change->home->skips_sync ? "--sync=off" : NULL, NULL};
    struct buffer output = {0};
    bool failed =
        (change->query.failed && error_no_memory(error)) ||
        versions_change(change->home, claim, change, error) < 0 ||
        versions_append_path(change->home, change->piece.data, &output, error) ||
        client_run_job(change->client,
                       (struct job_order){JOB_FOR_TABLE, buffer_bytes(&change->query), output.data,
                                          words, .partitioning = &change->partitioning,
                                          .described = change->statement->kind == STATEMENT_CREATE
                                                           ? &change->columns
                                                           : NULL},
                       &change->rows, error);
    buffer_free(&output);
    return failed ? -1 : 0;
}

/* ---- What each kind makes ---- */

/* With the names that the statement gives its columns. */
static void append_renamed(const struct change *change, faro_bytes query, struct buffer *to)
{
    const struct column_list *names = &change->statement->columns;
    buffer_printf(to, "%s%.*s", names->list.count ? "FROM (" : "", (int)query.size, query.data);
    for (size_t i = 0; i < names->list.count; i++) {
        buffer_printf(to, "%s", i ? ", " : ") AS ");
        if (!i) {
            append_sql_name(to, change->name);
            buffer_printf(to, "(");
        }
        append_sql_name(to, names->list.items[i].name);
    }
    buffer_printf(to, "%s", names->list.count ? ")" : "");
}

static json_t *make_view_entry(const struct change *change, const char *query, json_t *bases)
{
    const struct sql_client *client = change->client;
    struct params params = {0};
    struct error ignored;
    bool failed =
        params_copy(&params, &client->request->job.options.settings.request.params, &ignored) ||
        params_copy(&params, &client->settings, &ignored);
    json_t *entry = failed ? NULL : entry_of_view(change->name, query, &params, bases);
    params_free(&params);
    return entry;
}

/* Faro's readers know a path's base, but DuckDB's would make columns of the directories in that. */
static int check_same_columns(struct change *change, struct error *error)
{
    struct column_list written = {0};
    char *directory = vfs_absolute(".", error);
    bool may_differ = directory && strchr(directory, '=');
    bool failed =
        !directory ||
        (may_differ && client_describe(change->client, change->statement->query, &written, error));
    if (!failed && may_differ && written.list.count != change->columns.list.count)
        failed = error_permanent(error,
                                 "the view would gain a column from the NAME=VALUE in %s; give its "
                                 "read_ functions hive_partitioning = false",
                                 directory);
    column_list_free(&written);
    free(directory);
    return failed ? -1 : 0;
}

/* It is checked under its own name, so that one which would read itself is found out. */
static int prepare_view(struct change *change, struct error *error)
{
    json_t *names = change->client->catalogue.names;
    struct buffer anchored = {0}, query = {0}, reading = {0};
    json_t *bases = json_object();
    int status = append_anchored_query(change->statement->query, names, bases, &anchored, error);
    append_renamed(change, buffer_bytes(&anchored), &query);
    buffer_printf(&reading, "FROM ");
    append_sql_name(&reading, change->name);
    change->made = make_view_entry(change, buffer_text(&query), bases);
    if (!status &&
        (query.failed || reading.failed || json_object_set(names, change->key, change->made)))
        status = error_no_memory(error);
    if (!status)
        status = client_describe(change->client, buffer_bytes(&reading), &change->columns, error);
    if (!status && json_object_size(bases))
        status = check_same_columns(change, error);
    json_decref(bases);
    buffer_free(&anchored);
    buffer_free(&query);
    buffer_free(&reading);
    return status;
}

static int find_partitioning(struct change *change, struct error *error)
{
    const struct column_list *asked = &change->statement->partitioning;
    for (size_t i = 0; i < asked->list.count; i++) {
        const char *name = asked->list.items[i].name;
        ptrdiff_t place = column_list_find(&change->columns, name);
        if (place < 0)
            return error_permanent(error, "cannot partition by '%s': there is no such column",
                                   name);
        const struct typed_column *column = &change->columns.list.items[place];
        if (ends_with(column->type, "]") || starts_with(column->type, "STRUCT") ||
            starts_with(column->type, "MAP") || starts_with(column->type, "UNION"))
            return error_permanent(error, "cannot partition by '%s': its type, %s, has parts", name,
                                   column->type);
        if (column_list_add(&change->partitioning, column->name, column->type, error))
            return -1;
    }
    return asked->list.count < change->columns.list.count
               ? 0
               : error_permanent(error, "cannot partition by all columns, since the files would "
                                        "have none");
}

static int make_table_entry(struct change *change, const char *name, struct error *error)
{
    change->made = entry_of_table(name, &change->columns, &change->partitioning);
    return change->made ? 0 : error_no_memory(error);
}

static int prepare_table(struct change *change, struct error *error)
{
    const struct statement *statement = change->statement;
    if (statement->query.size)
        append_renamed(change, statement->query, &change->query);
    else
        append_row_of_nulls(statement, &change->query);
    bool failed =
        (change->query.failed && error_no_memory(error)) ||
        client_describe(change->client, buffer_bytes(&change->query), &change->columns, error) ||
        find_partitioning(change, error) || make_table_entry(change, change->name, error) ||
        (statement->query.size && write_rows(change, error));
    return failed ? -1 : 0;
}

static int prepare_insertion(struct change *change, struct error *error)
{
    const struct statement *statement = change->statement;
    struct column_list given = {0};
    bool failed = entry_columns(change->found, &change->columns, &change->partitioning, error) ||
                  (!inserts_plain_values(statement) &&
                   client_describe(change->client, statement->query, &given, error)) ||
                  append_insertion(statement, &change->columns, &given, &change->query, error) ||
                  make_table_entry(change, text_field(change->found, "name"), error) ||
                  write_rows(change, error);
    column_list_free(&given);
    return failed ? -1 : 0;
}

/* ---- The whole ---- */

static void tell_outcome(const struct change *change, bool has_changed)
{
    const struct statement *statement = change->statement;
    const struct run_options *options = &change->client->request->job.options;
    const char *kind = kind_of(statement->is_view);
    struct error rows, line;
    error_set(&rows, "%s row%s", format_count(change->rows).text, plural((uint64_t)change->rows));
    if (!has_changed)
        error_set(&line, "'%s' %s, so nothing is done", change->name,
                  statement->kind == STATEMENT_DROP ? "does not exist" : "exists already");
    else if (statement->kind == STATEMENT_INSERT)
        error_set(&line, "%s %s to the table '%s'", statement->replaces ? "wrote" : "added",
                  rows.message, change->name);
    else
        error_set(&line, "%s the %s '%s'%s%s",
                  statement->kind == STATEMENT_DROP ? "dropped" : "made", kind, change->name,
                  change->piece.size ? " with " : "", change->piece.size ? rows.message : "");
    if (!options->quiet && !options->json && !python_result(change->client))
        client_say(change->client, line.message);
}

/* Gives whether it has changed anything, or -1. */
static int carry_out(struct change *change, struct error *error)
{
    const struct statement *statement = change->statement;
    int status = check_entry(change, change->found, error);
    if (status <= 0)
        return status;
    if (statement->kind != STATEMENT_DROP &&
        (statement->kind == STATEMENT_INSERT ? prepare_insertion
         : statement->is_view                ? prepare_view
                                             : prepare_table)(change, error))
        return -1;
    return versions_change(change->home, apply, change, error);
}

int run_change(struct sql_client *client, const struct statement *statement, struct error *error)
{
    struct catalogue *catalogue = &client->catalogue;
    const char *name = statement->name.data;
    if (statement->is_temporary && workspace_make(client, error))
        return -1;
    struct change change = {client, statement, name, key_of_name(name),
                            .home = statement->kind != STATEMENT_CREATE
                                        ? catalogue_home_of(catalogue, name)
                                    : statement->is_temporary ? &catalogue->temporary
                                                              : &catalogue->lasting};
    change.found = json_incref(entry_in(change.home->manifest, name));
    int status = change.key ? carry_out(&change, error) : error_no_memory(error);
    if (status <= 0 && change.piece.size && !client_keeps_work(client))
        versions_change(change.home, give_up_claim, change.piece.data, &(struct error){0});
    if (status >= 0)
        tell_outcome(&change, status);
    client->run.has_changed_warehouse |= status > 0 && change.home == &catalogue->lasting;
    free(change.key);
    json_decref(change.found);
    json_decref(change.made);
    column_list_free(&change.columns);
    column_list_free(&change.partitioning);
    buffer_free(&change.query);
    buffer_free(&change.piece);
    return status < 0 ? -1 : 0;
}
