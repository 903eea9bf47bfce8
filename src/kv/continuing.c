#include "kv/continuing.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "commit/job_notes.h"
#include "format/continuable.h"
#include "kv/parameters.h"

#include <ctype.h>

#define STATE_FORMAT 1
#define AGREED_HEADER "header"
/* The tasks agree on the version that last changed the states. That is 0 if none has, which cannot
 * be agreed on, so they add 1. */
#define AGREED_STATES "states"
#define NO_STATES 1

static uint64_t stamp_of(const json_t *manifest)
{
    return NO_STATES + (uint64_t)number_field(json_object_get(manifest, KV_STATES), "number");
}

static bool is_blank(json_t *manifest)
{
    return stamp_of(manifest) == NO_STATES && !kv_has_rows(manifest);
}

static int check_table(json_t *manifest, const char *path, struct error *error)
{
    const json_t *states = json_object_get(manifest, KV_STATES);
    if (number_field(states, "format") > STATE_FORMAT)
        return error_permanent(error, "%s was made by a later version of Faro", path);
    return states || !kv_has_rows(manifest)
               ? 0
               : error_permanent(error,
                                 "%s has rows that no followed job has made, so there are no "
                                 "totals to go on from; name another OUTPUT, or say --overwrite",
                                 path);
}

int kv_check_continuing(const struct kv_table *table, const struct params *params,
                        struct error *error)
{
    if (!params_is_on(params, PARAM_KV_CONTINUES))
        return 0;
    if (params_get(params, PARAM_KV_DUPLICATES))
        return error_permanent(error, CANNOT_BE_FOLLOWED
                               "-D " PARAM_KV_DUPLICATES
                               " would choose among the rows of one batch, and not among all");
    return params_is_on(params, PARAM_REPLACES_VERSION)
               ? 0
               : check_table(table->versions.manifest, table->directory, error);
}

bool kv_awaits_columns(const struct kv_table *table, const struct params *params)
{
    json_t *manifest = table->versions.manifest;
    return params_is_on(params, PARAM_KV_CONTINUES)
               ? is_blank(manifest)
               : params_get(params, PARAM_KV_BATCH) && kv_is_blank(manifest, &table->schema);
}

/* ---- Reducers ---- */

static int refuse_change(const char *path, struct error *error)
{
    return error_permanent(error,
                           "another job has changed the totals in %s while this one ran, so this "
                           "one has left them as they are",
                           path);
}

static int agree_on_states(const struct params *params, const char *work, uint64_t *stamp,
                           struct error *error)
{
    *stamp = 0;
    if (job_agree_on(work, AGREED_STATES, stamp, error) || *stamp)
        return *stamp ? 0 : -1;
    struct kv_table latest = {0};
    int status =
        kv_table_open_to_change(&latest, params_get(params, PARAM_VERSIONED_OUTPUT), error);
    *stamp = params_is_on(params, PARAM_REPLACES_VERSION) ? NO_STATES
                                                          : stamp_of(latest.versions.manifest);
    kv_table_close(&latest);
    return status ? -1 : job_agree_on(work, AGREED_STATES, stamp, error);
}

int kv_open_states(struct kv_table *table, const struct params *params, const char *work,
                   struct error *error)
{
    const char *path = params_get(params, PARAM_VERSIONED_OUTPUT);
    uint64_t stamp;
    if (agree_on_states(params, work, &stamp, error) ||
        (stamp != NO_STATES && kv_table_open_for_job(table, path, work, error)))
        return -1;
    return stamp == stamp_of(table->versions.manifest) ? 0 : refuse_change(path, error);
}

static int refuse_header(const struct kv_table *table, faro_bytes names, struct error *error)
{
    struct buffer now = {0}, held = {0};
    for (faro_bytes name; cut_field(&names, &name);)
        buffer_printf(&now, "%s%s", now.size ? ", " : "", name.data);
    for (size_t i = 0; i < table->schema.columns.count; i++)
        buffer_printf(&held, "%s%s", i ? ", " : "", kv_column_name(&table->schema, i));
    error_permanent(error,
                    "the new input gives the columns %.200s, but the totals in %s have %.200s\n"
                    "move that input away, or start anew with --overwrite; where the job lets you "
                    "name its columns, do so, and others can then come and go",
                    buffer_text(&now), table->directory, buffer_text(&held));
    buffer_free(&now);
    buffer_free(&held);
    return -1;
}

int kv_keep_to_header(const struct kv_table *table, faro_bytes names, const char *work,
                      struct error *error)
{
    const json_t *states = json_object_get(table->versions.manifest, KV_STATES);
    uint64_t hash = 0;
    for (size_t i = 0; i < names.size; i++)
        hash = hash_chain(hash, (uint64_t)tolower((unsigned char)names.data[i]) + 1);
    if (!states)
        return hash ? job_agree_on(work, AGREED_HEADER, &hash, error) : 0;
    return hash == hash_field(states, "header") ? 0 : refuse_header(table, names, error);
}

/* ---- The finishing task ---- */

/* A row that is still a claim has met no deletion. */
static int check_claims(const struct kv_change *change, struct error *error)
{
    struct kv_merge merge = {KV_FIRST_KEY, bytes_of(&(char){KV_SPACE_OF_ROWS + 1}, 1),
                             .merger = {.schema = &change->schema}};
    struct kv_record record;
    int status = kv_merge_add(&merge, kv_files_of(&change->layer), error);
    while (status >= 0 && (status = kv_merge_next(&merge, &record, error)) > 0) {
        if (kv_row_kind(record.row) == KV_ROW_UPDATES)
            status = kv_refuse_shared_row(&change->schema, record.key, error);
        ++*change->destination.activity;
    }
    kv_merge_free(&merge);
    return status;
}

int kv_check_continued_rows(struct kv_change *change, const struct output_request *request,
                            struct error *error)
{
    if (!params_is_on(request->params, PARAM_KV_CONTINUES))
        return 0;
    change->visible_rows = &request->records;
    return change->replaces || stamp_of(change->table.versions.manifest) == NO_STATES
               ? 0
               : check_claims(change, error);
}

int kv_note_continued(json_t *manifest, const struct kv_change *change, const struct params *params,
                      const char *work, struct error *error)
{
    uint64_t stamp = 0;
    if (!params_is_on(params, PARAM_KV_CONTINUES))
        return 0;
    if (job_agree_on(work, AGREED_STATES, &stamp, error) ||
        (!change->replaces && check_table(manifest, change->table.directory, error)))
        return -1;
    if (stamp != stamp_of(manifest))
        return refuse_change(change->table.directory, error);
    if (is_blank(manifest) && change->schema.key_columns)
        json_object_del(manifest, "schema");
    if (!change->layer.files.count || *change->layer.files.items->first.data > KV_SPACE_OF_STATE)
        return 0;
    uint64_t header = hash_field(json_object_get(manifest, KV_STATES), "header");
    if (stamp == NO_STATES && job_agree_on(work, AGREED_HEADER, &header, error))
        return -1;
    return json_object_set_new(manifest, KV_STATES,
                               json_pack("{si sO so}", "format", STATE_FORMAT, "number",
                                         json_object_get(manifest, "number"), "header",
                                         json_hash(header)))
               ? error_no_memory(error)
               : 0;
}
