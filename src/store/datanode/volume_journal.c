/* A volume's copy of the image and the edit log. */
#include "store/datanode/volume.h"

#include "store/namespace/edit_log.h"
#include "store/namespace/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

static bool is_journal_file(const char *name)
{
    struct log_name ignored;
    return parse_edits_file_name(name, &ignored) || parse_image_file_name(name, &ignored);
}

static const char *take_name(struct volume_task *task)
{
    const char *name = wire_get_string(&task->request);
    if (is_journal_file(name))
        return name;
    errno = EINVAL;
    error_system(task->error, "%s is no journal's file", name);
    return NULL;
}

static int append_chunk(struct vfs_file *file, uint64_t offset, struct buffer *to,
                        struct error *error)
{
    size_t size = MIN(vfs_size(file) - MIN(offset, vfs_size(file)), STORE_CHUNK);
    char *room = buffer_extend(to, size);
    return room ? vfs_read(file, room, size, offset, error) : error_no_memory(error);
}

static bool image_is_sound(const char *path)
{
    struct image_reader reader = {0};
    struct buffer bytes = {0};
    struct error ignored;
    struct vfs_file *file = vfs_open(path, VFS_READ, &ignored);
    bool sound = file;
    for (uint64_t at = 0; sound && at < vfs_size(file); at += STORE_CHUNK)
        sound = !append_chunk(file, at, &bytes, &ignored) &&
                !image_read_piece(&reader, &bytes, &ignored);
    sound = sound && !image_read_end(&reader, &bytes, &ignored);
    vfs_close(file, NULL);
    buffer_free(&bytes);
    return sound;
}

static int list_file(struct volume_task *task, const char *name)
{
    if (is_journal_file(name))
        wire_put_string(task->reply, name);
    return 0;
}

static int list_file_if_sound(struct volume_task *task, const char *name)
{
    struct log_name ignored;
    bool is_damaged = parse_image_file_name(name, &ignored) &&
                      !image_is_sound(volume_path(task->volume, JOURNAL_DIRECTORY, name).text);
    return is_damaged ? 0 : list_file(task, name);
}

int volume_list_journal(struct volume_task *task)
{
    return volume_visit(volume_path(task->volume, JOURNAL_DIRECTORY, NULL).text,
                        wire_get(&task->request) ? list_file_if_sound : list_file, task);
}

int volume_read_journal(struct volume_task *task)
{
    const char *name = take_name(task);
    struct vfs_file *file = name ? vfs_open(volume_path(task->volume, JOURNAL_DIRECTORY, name).text,
                                            VFS_READ, task->error)
                                 : NULL;
    if (!file)
        return -1;
    int status = append_chunk(file, wire_get(&task->request), task->reply_data, task->error);
    vfs_close(file, NULL);
    return status;
}

/* The request has been replaced by the name of the edit log that stays. */
static int remove_unless_current(struct volume_task *task, const char *name)
{
    struct log_name current;
    parse_edits_file_name(task->request.rest.data, &current);
    if (!is_journal_file(name) || !strcmp(name, edits_file_name(current).text) ||
        !strcmp(name, image_file_name(current).text))
        return 0;
    return volume_remove_file(task->volume, JOURNAL_DIRECTORY, name, task->error);
}

int volume_install_journal(struct volume_task *task)
{
    const struct volume *volume = task->volume;
    const char *name;
    if (volume_check_claim(volume, wire_get(&task->request), task->error) ||
        !(name = take_name(task)))
        return -1;
    uint64_t offset = wire_get(&task->request);
    bool ends = wire_get(&task->request);
    struct volume_path draft = volume_path_in_claim(volume, name);
    struct volume_path directory = volume_path(volume, JOURNAL_DIRECTORY, NULL);
    struct volume_path place = volume_path(volume, JOURNAL_DIRECTORY, name);
    if (volume_write_file(draft.text, offset ? 0 : O_CREAT | O_TRUNC, task->data, offset, ends) ||
        (ends && (rename(draft.text, place.text) || volume_sync_directory(directory.text))))
        return volume_fail(volume, "write", place.text, task->error);
    struct log_name ignored;
    if (!ends || !parse_edits_file_name(name, &ignored))
        return 0;
    task->request.rest = faro_text(name);
    return volume_visit(directory.text, remove_unless_current, task);
}

/* A successor claims the volume before it reads the log. So either it reads these edits, or the
 * second check fails and they are not acknowledged. */
int volume_append_journal(struct volume_task *task)
{
    const struct volume *volume = task->volume;
    uint64_t epoch = wire_get(&task->request);
    const char *name;
    if (volume_check_claim(volume, epoch, task->error) || !(name = take_name(task)))
        return -1;
    struct volume_path path = volume_path(volume, JOURNAL_DIRECTORY, name);
    if (volume_write_file(path.text, 0, task->data, wire_get(&task->request), true))
        return volume_fail(volume, "write", path.text, task->error);
    return volume_check_claim(volume, epoch, task->error);
}
