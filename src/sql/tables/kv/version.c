#include "sql/tables/kv/version.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

/* In the moment: {"version": N, "table": BYTES}, by a hash of the table and of the version that was
 * asked for. */
#define CHOICES "keyed"

/* The caller owns it. */
static json_t *moment_of(faro_task *driver)
{
    return json_loads(faro_param(driver, PARAM_MOMENT, "{}"), 0, NULL);
}

/* Takes the moment, and the status of changing it. */
static int set_moment(faro_task *driver, json_t *moment, int status, struct error *error)
{
    char *text = status ? NULL : json_dumps(moment, JSON_COMPACT | JSON_SORT_KEYS);
    if (text)
        faro_set_param(driver, PARAM_MOMENT, text);
    status = text ? 0 : error_no_memory(error);
    free(text);
    json_decref(moment);
    return status;
}

static uint64_t choice_in(const char *moment, const char *name)
{
    json_t *json = json_loads(moment, 0, NULL);
    uint64_t version =
        (uint64_t)number_field(json_object_get(json_object_get(json, CHOICES), name), "version");
    json_decref(json);
    return version;
}

/* The same through any link. */
static struct short_text name_of_choice(const char *path, uint64_t asked)
{
    char *real = vfs_scheme_of(path) == VFS_LOCAL ? realpath(path, NULL)
                                                  : vfs_absolute(path, &(struct error){0});
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64,
             hash_chain_text(asked, real ? real : path));
    free(real);
    return name;
}

int open_version_of_query(struct kv_table *table, const char *path, uint64_t asked,
                          faro_task *driver, const char *output, struct error *error)
{
    struct short_text name = name_of_choice(path, asked);
    uint64_t chosen = choice_in(faro_param(driver, PARAM_MOMENT, ""), name.text);
    if (chosen)
        return kv_table_open_held_version(table, path, chosen, error);
    /* If that one is gone, the moment is another, and the master knows what follows from that. */
    chosen = choice_in(driver_earlier_moment(driver), name.text);
    if (!chosen || kv_table_open_held_version(table, path, chosen, error)) {
        kv_table_close(table);
        *error = (struct error){0};
        if (kv_table_open(table, path, asked, error))
            return -1;
        versions_hold_for_job(&table->versions, output);
    }
    json_t *moment = moment_of(driver);
    return set_moment(
        driver, moment,
        json_object_set_new(manifest_part(moment, CHOICES), name.text,
                            json_pack("{sI so}", "version", (json_int_t)table->versions.number,
                                      "table", json_path(table->directory))),
        error);
}

void release_versions_of_query(const char *moment)
{
    json_t *json = json_loads(moment, 0, NULL), *choices = json_object_get(json, CHOICES), *choice;
    const char *name;
    json_object_foreach (choices, name, choice) {
        struct buffer path = {0};
        json_bytes_value(json_object_get(choice, "table"), &path);
        kv_collect_garbage(buffer_text(&path));
        buffer_free(&path);
    }
    json_decref(json);
}

bool query_reads_keyed_tables(faro_task *driver)
{
    json_t *moment = moment_of(driver);
    bool reads = json_object_get(moment, CHOICES);
    json_decref(moment);
    return reads;
}

int add_engine_to_moment(faro_task *driver, uint64_t engine, struct error *error)
{
    json_t *moment = moment_of(driver);
    return set_moment(driver, moment, json_object_set_new(moment, "engine", json_hash(engine)),
                      error);
}
