#include "sql/paths.h"

#include "format/input.h"
#include "vfs/vfs.h"

bool looks_like_path(const char *name)
{
    return strpbrk(name, "./*?[{") || vfs_exists(name);
}

bool is_keyed_table(const char *path)
{
    return input_format_of_directory(path);
}

const char *home_in_path(const char *path)
{
    const char *home = getenv("HOME");
    return starts_with(path, "~/") && home && *home == '/' ? home : NULL;
}

void append_path_below(struct buffer *to, const char *directory, const char *name)
{
    const char *slash = ends_with(directory, "/") ? "" : "/";
    size_t start = to->size;

    buffer_printf(to, "%s%s%s", directory, slash, name);
    if (to->failed || vfs_exists(to->data + start))
        return;
    buffer_truncate(to, start);
    for (; *directory; directory++)
        buffer_printf(to, "%s%c", strchr("*?[{,\\", *directory) ? "\\" : "", *directory);
    buffer_printf(to, "%s%s", slash, name);
}

void append_expanded_path(struct buffer *to, const char *path)
{
    const char *home = home_in_path(path);
    if (home)
        append_path_below(to, home, path + strlen("~/"));
    else
        buffer_printf(to, "%s", path);
}
