#include "streaming/files/shipping.h"

#include "shell/file_copy.h"
#include "streaming/config/properties.h"
#include "streaming/files/runnable.h"
#include "streaming/files/unpack.h"
#include "vfs/private_directory.h"
#include "vfs/vfs.h"

#include <sys/stat.h>
#include <unistd.h>

#define CARRIED_MAX (16 * MIB)

struct parcel {
    const char *name, *path;
    bool is_archive, is_carried;
    faro_bytes content; /* of one that is not carried, only its size and time, for --resume */
};

static const char *after(const char *text, const char *start)
{
    return starts_with(text, start) ? text + strlen(start) : NULL;
}

static int pack_parcel(struct parcel parcel, struct buffer *attachment, struct error *error)
{
    struct vfs_status status;
    struct buffer content = {0};
    if (vfs_stat(parcel.path, &status, error))
        return -1;
    parcel.is_carried = status.kind == VFS_FILE && attachment->size + status.size <= CARRIED_MAX;
    int result = 0;
    if (parcel.is_carried)
        result = vfs_read_file(parcel.path, &content, error);
    else if (status.kind == VFS_FILE)
        buffer_printf(&content, "%llu %lld", (unsigned long long)status.size,
                      (long long)status.modified_ns);
    wire_put_string(attachment, parcel.name);
    wire_put_string(attachment, parcel.path);
    wire_put(attachment, parcel.is_archive);
    wire_put(attachment, parcel.is_carried);
    wire_put_bytes(attachment, buffer_bytes(&content));
    buffer_free(&content);
    return result;
}

int shipping_pack(const struct params *params, struct buffer *attachment, struct error *error)
{
    /* Files come last in the parameters' order and first here,
     * so that scripts are always carried. */
    for (size_t i = params->list.count; i-- > 0;) {
        const struct param *param = &params->list.items[i];
        const char *file = after(param->name, STREAM_FILE),
                   *archive = after(param->name, STREAM_ARCHIVE);
        struct parcel parcel = {
            .name = file ? file : archive, .path = param->value, .is_archive = !file};
        if (parcel.name && pack_parcel(parcel, attachment, error)) {
            error->permanent = true;
            return error_prefix(error, "cannot ship %s", parcel.name);
        }
    }
    /* An empty name ends the parcels. */
    wire_put_string(attachment, "");
    return 0;
}

static bool next_parcel(struct wire *attachment, struct parcel *parcel)
{
    parcel->name = wire_get_string(attachment);
    if (!*parcel->name)
        return false;
    parcel->path = wire_get_string(attachment);
    parcel->is_archive = wire_get(attachment);
    parcel->is_carried = wire_get(attachment);
    parcel->content = wire_get_bytes(attachment);
    return !attachment->failed;
}

bool shipping_carries(faro_bytes attachment, const char *path)
{
    struct parcel parcel;
    for (struct wire rest = {attachment, false}; next_parcel(&rest, &parcel);)
        if (!strcmp(parcel.path, path))
            return parcel.is_carried;
    return false;
}

static int make_executable(const char *path, struct error *error)
{
    return vfs_change(path, &(struct vfs_change){.sets_mode = true, .mode = S_IRWXU}, error);
}

/* A link cannot lead into the store or an archive, so what lies there is copied. */
static int copy_tree(const char *from, const char *to, faro_task *task)
{
    struct error *error = task_error(task);
    struct vfs_status status;
    if (vfs_stat(from, &status, error))
        return -1;
    faro_progress(task);
    if (status.kind != VFS_DIRECTORY)
        return copy_file(from, to, &(struct copy_rules){.creation.skips_sync = true}, error)
                   ? -1
                   : make_executable(to, error);
    struct vfs_names names = {0};
    bool failed = vfs_make_directory(to, error) || vfs_list(from, &names, error);
    for (size_t i = 0; !failed && i < names.list.count; i++) {
        char *source = vfs_join(from, names.list.items[i], error),
             *target = vfs_join(to, names.list.items[i], error);
        failed = !source || !target || copy_tree(source, target, task);
        free(source);
        free(target);
    }
    vfs_names_free(&names);
    return failed ? -1 : 0;
}

static int unpack(const struct parcel *parcel, const char *place, faro_task *task)
{
    struct error *error = task_error(task);
    struct buffer copy = {0};
    bool is_copied = !parcel->is_carried && vfs_scheme_of(parcel->path) != VFS_LOCAL;
    buffer_printf(&copy, "%s.packed", place);
    bool failed =
        (copy.failed && error_no_memory(error)) ||
        (is_copied && copy_tree(parcel->path, copy.data, task)) ||
        vfs_make_directory(place, error) ||
        (unpack_archive(is_copied ? copy.data : parcel->path,
                        parcel->is_carried ? &parcel->content : NULL, place, task, error) &&
         error_prefix(error, "cannot unpack %s", parcel->path));
    if (is_copied && !copy.failed)
        vfs_remove_tree(copy.data, &(struct error){0});
    buffer_free(&copy);
    return failed ? -1 : 0;
}

static int lay_out(const struct parcel *parcel, const char *place, faro_task *task)
{
    struct error *error = task_error(task);
    if (parcel->is_archive)
        return unpack(parcel, place, task);
    if (!parcel->is_carried && vfs_scheme_of(parcel->path) != VFS_LOCAL)
        return copy_tree(parcel->path, place, task);
    if (!parcel->is_carried)
        return symlink(parcel->path, place) ? error_system(error, "cannot link %s", place) : 0;
    struct vfs_file *file = vfs_open(place, VFS_CREATE, error);
    int status = file ? vfs_write(file, parcel->content.data, parcel->content.size, error) : -1;
    return vfs_close(file, status ? NULL : error) || status ? -1 : make_executable(place, error);
}

/* An executor lays each parcel out once. It is made under another name first, so that one which
 * failed halfway is not taken for whole. */
static int keep_parcel(const struct parcel *parcel, const char *home, faro_task *task)
{
    struct buffer kept = {0}, partial = {0};
    struct stat status;
    buffer_printf(&kept, "%s/shipped/%s", home, parcel->name);
    buffer_printf(&partial, "%s/partial", home);
    bool failed = (kept.failed || partial.failed) && error_no_memory(task_error(task));
    if (!failed && lstat(kept.data, &status))
        failed = vfs_remove_tree(partial.data, task_error(task)) ||
                 lay_out(parcel, partial.data, task) ||
                 vfs_rename(partial.data, kept.data, task_error(task));
    buffer_free(&kept);
    buffer_free(&partial);
    return failed ? -1 : 0;
}

static int link_parcel(const struct parcel *parcel, const char *shipped, const char *directory,
                       struct error *error)
{
    char *kept = vfs_join(shipped, parcel->name, error),
         *link = vfs_join(directory, parcel->name, error);
    bool failed =
        !kept || !link || (symlink(kept, link) && error_system(error, "cannot link %s", link));
    free(kept);
    free(link);
    return failed ? -1 : 0;
}

static int fill_directory(const char *directory, const char *home, faro_task *task)
{
    struct error *error = task_error(task);
    struct wire rest = {task_job_spec(task)->attachment, false}, again = rest;
    struct parcel parcel;
    char *kept = vfs_join(home, "shipped", error);
    bool failed = !kept || vfs_make_directories(kept, error);
    while (!failed && next_parcel(&rest, &parcel))
        failed = keep_parcel(&parcel, home, task);
    const char *shipped = failed ? NULL : runnable_directory(kept, task);
    failed = !shipped || vfs_remove_tree(directory, error) || vfs_make_directory(directory, error);
    while (!failed && next_parcel(&again, &parcel))
        failed = link_parcel(&parcel, shipped, directory, error);
    free(kept);
    return failed ? -1 : 0;
}

int shipping_prepare_directory(faro_task *task, struct buffer *directory)
{
    struct wire attachment = {task_job_spec(task)->attachment, false};
    struct parcel parcel;
    if (!next_parcel(&attachment, &parcel)) {
        buffer_printf(directory, "%s", params_get(&task_job_spec(task)->params, STREAM_DIRECTORY));
        return directory->failed ? error_no_memory(task_error(task)) : 0;
    }
    const char *home = private_directory_get(task_scratch(task), task_error(task));
    if (!home)
        return -1;
    buffer_printf(directory, "%s/work", home);
    return directory->failed ? error_no_memory(task_error(task))
                             : fill_directory(directory->data, home, task);
}
