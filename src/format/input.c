#include "format/input.h"

#include "base/units.h"

void input_plan_free(struct input_plan *plan)
{
    for (size_t i = 0; i < plan->files.count; i++)
        free(plan->files.items[i].path);
    ARRAY_FREE(&plan->files);
    ARRAY_FREE(&plan->ranges);
    ARRAY_FREE(&plan->splits);
    plan->total_bytes = 0;
    for (size_t i = 0; i < plan->referred.count; i++)
        free(plan->referred.items[i].path);
    ARRAY_FREE(&plan->referred);
    buffer_free(&plan->notes);
}

/* `list` is an ARRAY of them. */
#define ADD_COPY_OF_FILE(list, file)                                                               \
    (ARRAY_PUSH(list, file) && ((list)->items[(list)->count - 1].path = strdup((file).path)))

int input_plan_copy(struct input_plan *plan, const struct input_plan *from, struct error *error)
{
    *plan = (struct input_plan){.total_bytes = from->total_bytes,
                                .assumed_growth = from->assumed_growth,
                                .sizing = from->sizing,
                                .revision = from->revision,
                                .setup_bytes = from->setup_bytes};
    bool fits = true;
    for (size_t i = 0; fits && i < from->files.count; i++)
        fits = ADD_COPY_OF_FILE(&plan->files, from->files.items[i]);
    for (size_t i = 0; fits && i < from->referred.count; i++)
        fits = ADD_COPY_OF_FILE(&plan->referred, from->referred.items[i]);
    for (size_t i = 0, place = 0; fits && i < from->ranges.count; i++) {
        struct input_range range = from->ranges.items[i];
        if (input_plan_file(from, &range, &place)->path)
            range.path = plan->files.items[place].path;
        fits = ARRAY_PUSH(&plan->ranges, range);
    }
    for (size_t i = 0; fits && i < from->splits.count; i++)
        fits = ARRAY_PUSH(&plan->splits, from->splits.items[i]);
    buffer_append(&plan->notes, buffer_text(&from->notes), from->notes.size);
    return fits && !plan->notes.failed ? 0 : error_no_memory(error);
}

void input_plan_note(struct input_plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&plan->notes, format, arguments);
    va_end(arguments);
    buffer_append(&plan->notes, "", 1);
}

const struct input_file *input_plan_file(const struct input_plan *plan,
                                         const struct input_range *range, size_t *place)
{
    static const struct input_file none;
    while (*place < plan->files.count && plan->files.items[*place].path != range->path)
        ++*place;
    return *place < plan->files.count ? &plan->files.items[*place] : &none;
}

int table_columns_add(struct table_columns *columns, const char *name, const char *type,
                      struct error *error)
{
    buffer_append(&columns->names, name, strlen(name) + 1);
    buffer_append(&columns->types, type, strlen(type) + 1);
    return columns->names.failed || columns->types.failed ? error_no_memory(error) : 0;
}

int read_as_planned(const char *path, const struct file_stamp *stamp, int (*read)(void *context),
                    void *context, struct error *error)
{
    struct vfs_pin pin;
    vfs_pin_size(&pin, path, stamp->taken_ns ? stamp->size : UINT64_MAX);
    int status = read(context);
    vfs_unpin(&pin);
    struct error change;
    if (!stamp_check_input(stamp, path, &change) || (status && !change.source_changed))
        return status;
    *error = change;
    return -1;
}

int records_wanted(const struct params *params, uint64_t *wanted, struct error *error)
{
    uint64_t sample = 0;
    int status = params_get_count(params, PARAM_SAMPLE, &sample, error);
    *wanted = sample ? sample : ALL_RECORDS;
    return status;
}

int record_limit(const struct params *params, uint64_t *limit, struct error *error)
{
    *limit = DEFAULT_RECORD_LIMIT;
    if (params_get_size(params, PARAM_RECORD_LIMIT, limit, error))
        return -1;
    if (!*limit || *limit > MAX_RECORD_LIMIT)
        return error_permanent(error, "%s must be from 1 byte to %s, not '%s'", PARAM_RECORD_LIMIT,
                               format_size(MAX_RECORD_LIMIT).text,
                               params_get(params, PARAM_RECORD_LIMIT));
    return 0;
}
