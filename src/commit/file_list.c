#include "commit/file_list.h"

#include "commit/commit.h"
#include "vfs/vfs.h"

#include <errno.h>

const char *file_list_next(const struct buffer *list, const char *name)
{
    size_t at = name ? (size_t)(name - list->data) + strlen(name) + 1 : sizeof LIST_HEADER;
    return at < list->size ? list->data + at : NULL;
}

int file_list_read(const char *path, struct buffer *list, struct error *error)
{
    /* Most tasks have none, and opening would look for it a second time. */
    struct vfs_status status;
    if (vfs_stat(path, &status, error) || vfs_read_file(path, list, error))
        return errno == ENOENT ? 0 : -1;
    bool is_sound = !strcmp(buffer_text(list), LIST_HEADER) && !list->data[list->size - 1];
    for (const char *name = NULL; is_sound && (name = file_list_next(list, name));)
        is_sound = is_output_name(faro_text(name));
    return is_sound ? 0 : error_permanent(error, "%s is damaged", path);
}
