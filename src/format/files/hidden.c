#include "format/files/hidden.h"

#include "format/files/output_names.h"

#include <fnmatch.h>

#define MOST_LEVELS 256

static faro_bytes last_name(const char *path)
{
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *name = end;
    while (name > path && name[-1] != '/')
        name--;
    return bytes_of(name, (size_t)(end - name));
}

bool has_hidden_name(const char *path)
{
    faro_bytes name = last_name(path);
    bool is_dot_or_dot_dot = name.size <= 2 && strspn(name.data, ".") == name.size;
    return (*name.data == '_' || *name.data == '.') && !is_dot_or_dot_dot;
}

bool is_job_marker(const char *path)
{
    faro_bytes name = last_name(path);
    return bytes_equal(name, faro_text(SUCCESS_MARK)) ||
           bytes_equal(name, faro_text(LOG_DIRECTORY)) || !fnmatch(".*.crc", name.data, 0) ||
           starts_with(name.data, LOG_DIRECTORY "-") ||
           bytes_equal(name, faro_text(JOBS_DIRECTORY)) ||
           !fnmatch(WORK_DIRECTORY_PATTERN, name.data, 0);
}

bool strays_into_job_log(const char *pattern, const char *match)
{
    return (starts_with(match, LOG_DIRECTORY "/") || strstr(match, "/" LOG_DIRECTORY "/")) &&
           !strstr(pattern, LOG_DIRECTORY);
}

bool is_unfinished_output(const struct vfs_names *names)
{
    bool has_log = false, has_succeeded = false;
    for (size_t i = 0; i < names->list.count; i++) {
        has_log |= !strcmp(names->list.items[i], LOG_DIRECTORY);
        has_succeeded |= !strcmp(names->list.items[i], SUCCESS_MARK);
    }
    return has_log && !has_succeeded;
}

/* Only an output with named outputs or side files has lists of files. */
static bool is_in_output_with_lists(const char *path)
{
    struct error ignored;
    char *above = vfs_absolute(path, &ignored);
    bool found = false;
    for (char *slash;
         !found && above && (slash = strrchr(above + vfs_prefix_length(above), '/'));) {
        struct buffer lists = {0};
        *slash = '\0';
        buffer_printf(&lists, "%s/" LISTS_DIRECTORY, above);
        found = vfs_exists(buffer_text(&lists));
        buffer_free(&lists);
    }
    free(above);
    return found;
}

static bool leads_to_a_part(const char *directory, int levels)
{
    struct error ignored;
    struct vfs_names names;
    bool found = false;
    vfs_list(directory, &names, &ignored);
    for (size_t i = 0; !found && levels && i < names.list.count; i++) {
        char *child = vfs_join(directory, names.list.items[i], &ignored);
        found = starts_with(names.list.items[i], PART_PREFIX) ||
                (child && leads_to_a_part(child, levels - 1));
        free(child);
    }
    vfs_names_free(&names);
    return found;
}

bool is_named_output(const char *path)
{
    struct vfs_status status;
    struct error ignored;
    return !is_job_marker(path) && !vfs_stat(path, &status, &ignored) &&
           status.kind == VFS_DIRECTORY && is_in_output_with_lists(path) &&
           leads_to_a_part(path, MOST_LEVELS);
}
