/* What users are told of a table's versions. */
#include "base/json_text.h"
#include "base/units.h"
#include "keyed/table.h"

#include <errno.h>
#include <time.h>

/* The caller owns it. */
static json_t *describe(json_t *manifest)
{
    json_int_t bytes = 0;
    const char *name;
    json_t *file;
    json_object_foreach (json_object_get(manifest, "pieces"), name, file)
        bytes += number_field(file, "size");
    time_t seconds = number_field(manifest, "time") / SECOND;
    struct short_text time;
    strftime(time.text, sizeof time.text, "%FT%T%z", localtime_r(&seconds, &(struct tm){0}));
    return json_pack(
        "{sI ss ss sI sI sI sI}", "number", (json_int_t)number_field(manifest, "number"), "time",
        time.text, "change", text_field(manifest, "what"), "rows_written",
        (json_int_t)number_field(manifest, "rows"), "ranges",
        (json_int_t)json_array_size(json_object_get(manifest, "ranges")), "layers",
        (json_int_t)json_array_size(json_object_get(manifest, "changes")), "bytes", bytes);
}

/* A writer may have given it up meanwhile. */
static bool is_given_up(const struct kv_table *table, uint64_t number)
{
    struct kv_table latest = {0};
    bool is = !kv_table_open_unheld(&latest, table->directory, &(struct error){0}) &&
              number < versions_oldest(&latest.versions);
    kv_table_close(&latest);
    return is;
}

static int list_version(const struct kv_table *table, uint64_t number, json_t *list,
                        struct error *error)
{
    json_t *manifest = versions_load(&table->versions, number, error);
    bool is_missing = !manifest && errno == ENOENT;
    if (!manifest && !is_missing && errno != EBADMSG)
        return -1;
    if (is_missing && (!json_array_size(list) || is_given_up(table, number)))
        return 0;
    json_t *entry = manifest ? describe(manifest)
                             : json_pack("{sI ss}", "number", (json_int_t)number, "damage",
                                         is_missing ? "missing" : "damaged");
    json_decref(manifest);
    return json_array_append_new(list, entry) ? error_no_memory(error) : 0;
}

int kv_list_versions(const char *path, json_t *list, struct error *error)
{
    struct kv_table table = {.passes_damage = true};
    int status = kv_table_open_unheld(&table, path, error);
    const struct versions *versions = &table.versions;
    uint64_t sound = (uint64_t)number_field(versions->manifest, "number");
    uint64_t keep = MAX((uint64_t)number_field(versions->manifest, "keep"), 1);
    for (uint64_t number = versions_oldest(versions); !status && number <= versions->number;
         number++) {
        /* A stray file's number may be vast. */
        if (number > sound && number + keep <= versions->number)
            number = versions->number - keep + 1;
        status = list_version(&table, number, list, error);
    }
    kv_table_close(&table);
    return status;
}
