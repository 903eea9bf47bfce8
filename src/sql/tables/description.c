#include "sql/tables/description.h"

#include "base/json_text.h"
#include "format/file_view.h"
#include "format/files/glob.h"
#include "format/files/hidden.h"
#include "graph/job_spec.h"
#include "sql/tables/options.h"

#define DESCRIPTION_VERSION 1
#define LONGEST_DESCRIPTION (16 * MIB)

/* ---- Writing ---- */

char *description_text(json_t *own, json_t *partitions)
{
    json_t *json = json_pack("{si sO sO}", "version", DESCRIPTION_VERSION, "columns", own,
                             "partitions", partitions);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

int publish_description(faro_task *task, struct error *error)
{
    const char *text = faro_param(task, PARAM_OUTPUT_DESCRIPTION, "");
    if (!*text || job_makes_single_file(task_job_spec(task)))
        return 0;
    char *draft = vfs_join(task_scratch(task), DESCRIPTION_NAME, error);
    bool failed =
        !draft ||
        vfs_write_file(draft, faro_text(text), &(struct vfs_creation){.skips_sync = true}, error) ||
        task_publish_copy(task, DESCRIPTION_NAME, draft);
    if (draft)
        vfs_remove_tree(draft, &(struct error){0});
    free(draft);
    return failed ? -1 : 0;
}

/* ---- Reading ---- */

/* A type goes into SQL, so DuckDB spells it anew. One that it cannot is as good as text, where
 * there are no values. */
static int take_columns(const json_t *json, struct duck *duck, struct column_list *columns,
                        struct error *error)
{
    struct column_list written = {0};
    int status = column_list_from_json(&written, json, error);
    for (size_t i = 0; !status && i < written.list.count; i++) {
        const struct typed_column *column = &written.list.items[i];
        if (add_given_type(columns, column->name, column->type, duck, &(struct error){0}))
            status = column_list_add(columns, column->name, "VARCHAR", error);
    }
    column_list_free(&written);
    return status;
}

static int read_file(struct description *description, struct duck *duck, struct error *error)
{
    struct file_view view;
    faro_bytes text;
    bool failed = file_view_open(&view, description->path, 0, error) ||
                  file_view_get(&view, 0, LONGEST_DESCRIPTION, &text, error);
    json_t *json = failed ? NULL : json_loadb(text.data, text.size, 0, NULL);
    json_t *own = json_object_get(json, "columns");
    file_view_close(&view);
    failed =
        failed ||
        ((number_field(json, "version") != DESCRIPTION_VERSION || !json_array_size(own)) &&
         error_permanent(error, "it is damaged, or a later version of Faro wrote it")) ||
        take_columns(own, duck, &description->own, error) ||
        take_columns(json_object_get(json, "partitions"), duck, &description->partitions, error);
    json_decref(json);
    return failed ? error_prefix(error, "%s", description->path) : 0;
}

int read_description(struct description *description, const char *directory, struct duck *duck,
                     struct error *error)
{
    char *path = vfs_join(directory, DESCRIPTION_NAME, error);
    if (!path || !vfs_exists(path)) {
        int status = path ? 0 : -1;
        free(path);
        return status;
    }
    description->path = path;
    return read_file(description, duck, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): the listing has found no loop there */
static int search(struct description *description, const char *directory, struct error *error)
{
    struct vfs_names names = {0};
    int status = 0;
    vfs_list(directory, &names, &(struct error){0});
    for (size_t i = 0; !status && !description->path && i < names.list.count; i++) {
        char *child = vfs_join(directory, names.list.items[i], error);
        if (child && !strcmp(names.list.items[i], DESCRIPTION_NAME))
            status = (description->path = vfs_absolute(child, error)) ? 0 : -1;
        else if (!child || !has_hidden_name(child))
            status = child ? search(description, child, error) : -1;
        free(child);
    }
    vfs_names_free(&names);
    return status;
}

int find_description(struct description *description, const char *path, struct duck *duck,
                     struct error *error)
{
    if (description->path)
        return 0;
    struct vfs_names matches = {0};
    int status = vfs_exists(path) ? search(description, path, error)
                                  : glob_expand_deep(path, &matches, error);
    for (size_t i = 0; !status && i < matches.list.count; i++)
        if (!has_hidden_name(matches.list.items[i]))
            status = search(description, matches.list.items[i], error);
    vfs_names_free(&matches);
    return status || !description->path ? status : read_file(description, duck, error);
}

void description_free(struct description *description)
{
    free(description->path);
    column_list_free(&description->own);
    column_list_free(&description->partitions);
}
