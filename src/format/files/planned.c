#include "format/files/planned.h"

const struct planned_argument *planned_files_of(const struct planned_files *planned,
                                                size_t argument)
{
    static const struct planned_argument empty;
    if (planned && argument < planned->arguments.count &&
        planned->arguments.items[argument].files.count)
        return &planned->arguments.items[argument];
    return planned && planned->are_all ? &empty : NULL;
}

static int planned_files_add(struct planned_files *planned, const struct input_file *file,
                             struct error *error)
{
    while (planned->arguments.count <= file->argument)
        if (!ARRAY_PUSH(&planned->arguments, (struct planned_argument){0}))
            return error_no_memory(error);
    struct input_file copy = *file;
    copy.path = strdup(file->path);
    if (copy.path && ARRAY_PUSH(&planned->arguments.items[file->argument].files, copy))
        return 0;
    free(copy.path);
    return error_no_memory(error);
}

size_t count_files_of_argument(const struct input_plan *plan, size_t first)
{
    const struct input_file *files = plan->files.items;
    size_t end = first;
    while (end < plan->files.count && files[end].argument == files[first].argument)
        end++;
    return end - first;
}

int planned_files_add_plan(struct planned_files *planned, const struct input_plan *plan,
                           struct error *error)
{
    for (size_t first = 0, count; first < plan->files.count; first += count) {
        count = count_files_of_argument(plan, first);
        if (planned_files_of(planned, plan->files.items[first].argument))
            continue;
        for (size_t i = first; i < first + count; i++)
            if (planned_files_add(planned, &plan->files.items[i], error))
                return -1;
    }
    return 0;
}

void planned_files_free(struct planned_files *planned)
{
    for (size_t i = 0; i < planned->arguments.count; i++) {
        struct planned_argument *argument = &planned->arguments.items[i];
        for (size_t file = 0; file < argument->files.count; file++)
            free(argument->files.items[file].path);
        ARRAY_FREE(&argument->files);
    }
    ARRAY_FREE(&planned->arguments);
}

void planned_file_encode(const struct input_file *file, struct buffer *to)
{
    wire_put(to, file->argument);
    wire_put_string(to, file->path);
    stamp_encode(&file->stamp, to);
    wire_put(to, file->start);
}

void planned_files_encode(const struct input_plan *plan, struct buffer *to)
{
    for (size_t first = 0, count, listed = 0; first < plan->files.count; first += count) {
        count = count_files_of_argument(plan, first);
        if (listed + count > MOST_FILES_LISTED)
            continue;
        listed += count;
        for (size_t i = first; i < first + count; i++)
            planned_file_encode(&plan->files.items[i], to);
    }
}

int planned_files_decode(struct planned_files *planned, faro_bytes encoded, struct error *error)
{
    for (struct wire from = {encoded, false}; from.rest.size && !from.failed;) {
        struct input_file file = {.argument = (uint32_t)wire_get(&from)};
        file.path = (char *)wire_get_string(&from);
        file.stamp = stamp_decode(&from);
        file.start = wire_get(&from);
        if (planned_files_add(planned, &file, error))
            return -1;
    }
    return 0;
}
