#include "streaming/files/runnable.h"

#include "format/files/output_names.h"
#include "shell/file_copy.h"
#include "streaming/config/properties.h"
#include "vfs/private_directory.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A larger file is data, unless it starts as a program does. The copy only links to it. */
#define SMALL_FILE MIB

/* The executor's, as are the files that it has laid out. */
static bool is_decided;
static const char *copies;
static struct error trouble;

const char *runnable_trouble(void)
{
    return *trouble.message ? trouble.message : NULL;
}

/* A shared library needs no run bit, and a script that sh is to run needs no #!. */
static bool is_program(const char *path, const struct vfs_status *status)
{
    if (status->kind != VFS_FILE)
        return false;
    if (status->mode & S_IXUSR && status->size <= SMALL_FILE)
        return true;
    char start[SELFMAG] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, start, sizeof start) > 0;
    if (fd >= 0)
        close(fd);
    return is_read && (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", 2));
}

static bool has_program(const char *path, const struct vfs_status *status, faro_task *task)
{
    if (status->kind != VFS_DIRECTORY || status->is_link)
        return is_program(path, status);
    struct vfs_entries entries = {0};
    struct error ignored; /* what cannot be read cannot be run either */
    bool found = false;
    faro_progress(task);
    vfs_list_entries(path, &entries, &ignored);
    for (size_t i = 0; !found && i < entries.list.count; i++) {
        char *inner = vfs_join(path, entries.list.items[i].name, &ignored);
        found = inner && has_program(inner, &entries.list.items[i].status, task);
        free(inner);
    }
    vfs_entries_free(&entries);
    return found;
}

/* ---- Copying ---- */

struct copying {
    const char *from_root, *to_root;
    faro_task *task;
    struct error *error;
};

static int make_link(const char *target, const char *path, struct error *error)
{
    return symlink(target, path) ? error_system(error, "cannot link %s", path) : 0;
}

/* Returns 1 unless the link stays within the tree, as it then must in the copy. */
static int copy_inner_link(struct copying *copying, const char *from, const char *to)
{
    size_t size = strlen(copying->from_root);
    char *real = realpath(from, NULL);
    struct buffer target = {0};
    int result = 1;
    if (real && starts_with(real, copying->from_root) && (!real[size] || real[size] == '/')) {
        buffer_printf(&target, "%s%s", copying->to_root, real + size);
        result = target.failed ? error_no_memory(copying->error)
                               : make_link(target.data, to, copying->error);
    }
    free(real);
    buffer_free(&target);
    return result;
}

static int copy_entry(struct copying *copying, const char *from, const struct vfs_status *status,
                      const char *to)
{
    struct error *error = copying->error;
    faro_progress(copying->task);
    int result = status->is_link ? copy_inner_link(copying, from, to) : 1;
    if (result <= 0)
        return result;
    if (status->kind != VFS_DIRECTORY || status->is_link) {
        bool is_small = status->kind == VFS_FILE && !status->is_link && status->size <= SMALL_FILE;
        bool is_copied = is_small || (is_program(from, status) && vfs_is_noexec(from));
        struct copy_rules rules = {
            .creation.skips_sync = true, .keeps_times = true, .keeps_mode = true};
        return is_copied ? copy_file(from, to, &rules, error) : make_link(from, to, error);
    }
    struct vfs_entries entries = {0};
    bool failed = vfs_make_directory(to, error) || vfs_list_entries(from, &entries, error);
    for (size_t i = 0; !failed && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        char *source = vfs_join(from, entry->name, error),
             *target = vfs_join(to, entry->name, error);
        failed = !source || !target || copy_entry(copying, source, &entry->status, target);
        free(source);
        free(target);
    }
    vfs_entries_free(&entries);
    return failed ? -1 : 0;
}

/* One of the shipped files or trees. */
struct shipment {
    const char *name;
    char *path; /* without links */
    struct vfs_status status;
    bool must_move;
};

typedef ARRAY(struct shipment) shipment_list;

/* What need not move gets a link, since a script looks for its modules beside itself. */
static const char *copy_into(const char *place, const shipment_list *shipments, faro_task *task,
                             struct error *error)
{
    const char *directory = private_programs_get(place, error);
    for (size_t i = 0; directory && i < shipments->count; i++) {
        const struct shipment *shipment = &shipments->items[i];
        char *copy = vfs_join(directory, shipment->name, error);
        struct copying copying = {shipment->path, copy, task, error};
        if (!copy ||
            (shipment->must_move ? copy_entry(&copying, shipment->path, &shipment->status, copy)
                                 : make_link(shipment->path, copy, error))) {
            private_programs_discard();
            directory = NULL;
        }
        free(copy);
    }
    return directory;
}

/* The host's own places come before those that all hosts share. */
static void copy_somewhere(const shipment_list *shipments, faro_task *task)
{
    const struct job_spec *job = task_job_spec(task);
    struct error refusal = {0};
    char *beside_log = vfs_join(job->output, LOG_DIRECTORY, &refusal);
    const char *places[] = {task_scratch(task),
                            getenv("SLURM_TMPDIR"),
                            getenv("TMPDIR"),
                            "/tmp",
                            "/var/tmp",
                            "/dev/shm",
                            getenv("HOME"),
                            beside_log,
                            params_get(&job->params, STREAM_DIRECTORY)};
    for (size_t i = 0; !copies && i < COUNT_OF(places); i++)
        if (places[i] && !access(places[i], W_OK) && !vfs_is_noexec(places[i]))
            copies = copy_into(places[i], shipments, task, &refusal);
    free(beside_log);
    if (!copies)
        error_set(&trouble,
                  "the shipped files lie on a file system that is mounted with noexec, and %s%s; "
                  "pass --scratch with a directory where programs may run, or start a script "
                  "through its interpreter, as in 'sh map.sh'",
                  *refusal.message ? "copying them failed: " : "",
                  *refusal.message ? refusal.message : "so are all other places that Faro tried");
}

static int list_shipments(const char *shipped, const struct vfs_names *names,
                          shipment_list *shipments, faro_task *task)
{
    struct error *error = task_error(task);
    for (size_t i = 0; i < names->list.count; i++) {
        struct shipment shipment = {.name = names->list.items[i]};
        char *place = vfs_join(shipped, shipment.name, error);
        if (!place)
            return -1;
        /* A link that leads nowhere on this host is for the command to meet. */
        shipment.path = realpath(place, NULL);
        if (shipment.path)
            free(place);
        else
            shipment.path = place;
        shipment.must_move = vfs_is_noexec(shipment.path) &&
                             !vfs_stat(shipment.path, &shipment.status, &(struct error){0}) &&
                             has_program(shipment.path, &shipment.status, task);
        if (!ARRAY_PUSH(shipments, shipment)) {
            free(shipment.path);
            return error_no_memory(error);
        }
    }
    return 0;
}

static int decide(const char *shipped, faro_task *task)
{
    struct vfs_names names = {0};
    shipment_list shipments = {0};
    bool failed = vfs_list(shipped, &names, task_error(task)) ||
                  list_shipments(shipped, &names, &shipments, task);
    bool must_move = false;
    for (size_t i = 0; i < shipments.count; i++)
        must_move |= shipments.items[i].must_move;
    if (!failed && must_move)
        copy_somewhere(&shipments, task);
    for (size_t i = 0; i < shipments.count; i++)
        free(shipments.items[i].path);
    ARRAY_FREE(&shipments);
    vfs_names_free(&names);
    return failed ? -1 : 0;
}

const char *runnable_directory(const char *shipped, faro_task *task)
{
    if (!is_decided && decide(shipped, task))
        return NULL;
    is_decided = true;
    return copies ? copies : shipped;
}
