/* What users are told of a table's versions. */
#include "base/units.h"
#include "history/json_text.h"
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

int kv_table_list_versions(const struct kv_table *table, json_t *list, struct error *error)
{
    const struct versions *versions = &table->versions;
    for (uint64_t number = versions_oldest(versions); number <= versions->number; number++) {
        errno = 0;
        json_t *manifest = versions_load(versions, number, error);
        /* A writer may have given it up meanwhile. */
        if (!manifest && errno != ENOENT)
            return -1;
        bool fits = !manifest || !json_array_append_new(list, describe(manifest));
        json_decref(manifest);
        if (!fits)
            return error_no_memory(error);
    }
    return 0;
}
