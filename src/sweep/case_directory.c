#include "sweep/case_directory.h"

#include "base/clock.h"
#include "streaming/files/command_names.h"
#include "vfs/private_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* What may stand around a path within an argument, as in --in=a,b or in a script for sh -c. */
#define AROUND_PATHS " \t\n=,:;|&<>()'\"`@"

/* Two writes within so long may leave a file with the same time. */
#define FILE_CLOCK_TICK (10 * MILLISECOND)

/* The last two are by a shell's > and >>. */
enum path_use { PATH_NAMED, PATH_WRITTEN, PATH_APPENDED_TO };

struct full_path {
    char text[2 * PATH_MAX];
};

static struct full_path path_in(const char *directory, const char *name)
{
    struct full_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

int case_directory_open(struct case_directory *directory, const struct sweep_config *config,
                        const struct command_template *command, const char *scratch,
                        struct error *error)
{
    *directory = (struct case_directory){.config = config};
    const char *home =
        config->runs_here ? config->directory : private_directory_get(scratch, error);
    if (!home)
        return -1;
    buffer_printf(&directory->path, "%s%s", home, config->runs_here ? "" : "/case");
    template_outline(command, &directory->outline);
    return word_list_finish(&directory->outline) && !directory->path.failed
               ? 0
               : error_no_memory(error);
}

static void forget_case(struct case_directory *directory)
{
    for (size_t i = 0; i < directory->links.count; i++) {
        free(directory->links.items[i].name);
        free(directory->links.items[i].target);
    }
    for (size_t i = 0; i < directory->entries.count; i++)
        free((char *)directory->entries.items[i].name);
    for (size_t i = 0; i < directory->watched.count; i++)
        free(directory->watched.items[i].name);
    directory->links.count = directory->watched.count = directory->entries.count =
        directory->files = 0;
}

void case_directory_close(struct case_directory *directory)
{
    forget_case(directory);
    if (directory->path.size && !directory->config->runs_here)
        vfs_remove_tree(directory->path.data, &(struct error){0});
    word_list_free(&directory->outline);
    ARRAY_FREE(&directory->links);
    ARRAY_FREE(&directory->watched);
    ARRAY_FREE(&directory->entries);
    buffer_free(&directory->path);
}

/* ---- Before a case ---- */

static const struct case_link *find_link(const struct case_directory *directory, const char *name)
{
    for (size_t i = 0; i < directory->links.count; i++)
        if (!strcmp(directory->links.items[i].name, name))
            return &directory->links.items[i];
    return NULL;
}

static int add_link(struct case_directory *directory, const char *name, const char *target,
                    struct error *error)
{
    struct case_link link = {strdup(name), strdup(target)};
    if (!link.name || !link.target || !ARRAY_PUSH(&directory->links, link)) {
        free(link.name);
        free(link.target);
        return error_no_memory(error);
    }
    return symlink(target, path_in(directory->path.data, name).text)
               ? error_system(error, "cannot make a link to %s in %s", target, directory->path.data)
               : 0;
}

static struct stat look_at(const struct case_directory *directory, const char *name)
{
    struct stat status;
    return stat(path_in(directory->config->directory, name).text, &status) ? (struct stat){0}
                                                                           : status;
}

/* A program may be mended while its cases run. */
static bool is_data(const char *name, const struct stat *status)
{
    return S_ISREG(status->st_mode) && !(status->st_mode & S_IXUSR) && !looks_like_a_script(name);
}

static int watch(struct case_directory *directory, faro_bytes name, struct error *error)
{
    struct watched_file file = {.name = strndup(name.data, name.size)};
    if (!file.name || !ARRAY_PUSH(&directory->watched, file)) {
        free(file.name);
        return error_no_memory(error);
    }
    struct stat before = look_at(directory, file.name);
    directory->watched.items[directory->watched.count - 1].before = before;
    int64_t age = seconds_now() - before.st_mtim.tv_sec;
    if (is_data(file.name, &before) && age >= 0 && age <= 1)
        clock_sleep(FILE_CLOCK_TICK);
    return 0;
}

struct first_name {
    char text[NAME_MAX + 1]; /* empty if the path is absolute, or no file can have that name */
};

/* It also takes any ./ off the path. */
static struct first_name first_name_of(faro_bytes *path)
{
    while (path->size > 2 && starts_with(path->data, "./"))
        *path = bytes_after(*path, 2);
    struct first_name name = {""};
    size_t size = MIN(strcspn(path->data, "/"), path->size);
    if (size <= NAME_MAX)
        memcpy(name.text, path->data, size);
    return name;
}

/* Links to where a relative path starts, if there is such a thing. */
static int link_start_of(struct case_directory *directory, faro_bytes path, enum path_use use,
                         struct error *error)
{
    struct first_name first = first_name_of(&path);
    const char *name = first.text;
    if (!*name || !strcmp(name, ".") || !strcmp(name, "..") || find_link(directory, name) ||
        (use != PATH_NAMED && !memchr(path.data, '/', path.size)))
        return 0;
    struct stat status = look_at(directory, name);
    if (!status.st_mode)
        return 0;
    if (is_data(name, &status) && watch(directory, faro_text(name), error))
        return -1;
    return add_link(directory, name, path_in(directory->config->directory, name).text, error);
}

/* For a path of the outline. One that leads out of the case's directory is the same for all cases,
 * unless it has a placeholder. */
static int watch_if_shared(struct case_directory *directory, faro_bytes path, enum path_use use,
                           struct error *error)
{
    struct first_name first = first_name_of(&path);
    const struct case_link *link = find_link(directory, first.text);
    bool leads_out = link ? link >= directory->links.items + directory->config->links.count
                          : !strcmp(first.text, "..");
    return leads_out && use != PATH_APPENDED_TO && memchr(path.data, '/', path.size) &&
                   !memchr(path.data, *ANY_VALUE, path.size)
               ? watch(directory, path, error)
               : 0;
}

/* Visits all that may be a path in the arguments. */
static int visit_paths(struct case_directory *directory, char *const *arguments,
                       int (*visit)(struct case_directory *, faro_bytes, enum path_use,
                                    struct error *),
                       struct error *error)
{
    for (; *arguments; arguments++) {
        const char *at = *arguments, *value = strchr(at, '=');
        if ((strpbrk(at, AROUND_PATHS) && visit(directory, faro_text(at), PATH_NAMED, error)) ||
            (value && visit(directory, faro_text(value + 1), PATH_NAMED, error)))
            return -1;
        while (*at) {
            size_t gap = strspn(at, AROUND_PATHS), size = strcspn(at + gap, AROUND_PATHS);
            enum path_use use = memmem(at, gap, ">>", 2) ? PATH_APPENDED_TO
                                : memchr(at, '>', gap)   ? PATH_WRITTEN
                                                         : PATH_NAMED;
            if (visit(directory, bytes_of(at + gap, size), use, error))
                return -1;
            at += gap + size;
        }
    }
    return 0;
}

/* No link can stand for the directory above. */
static void add_argument(const struct case_directory *directory, const char *argument,
                         struct word_list *words)
{
    const char *equals = strchr(argument, '=');
    const char *path = equals && !starts_with(argument, "../") ? equals + 1 : argument;
    if (!directory->config->runs_here && starts_with(path, "../"))
        word_list_printf(words, "%.*s%s/%s", (int)(path - argument), argument,
                         directory->config->directory, path);
    else
        word_list_add(words, faro_text(argument));
}

int case_directory_prepare(struct case_directory *directory, char *const *arguments,
                           struct word_list *words, struct error *error)
{
    const struct sweep_config *config = directory->config;
    for (char *const *argument = arguments; *argument; argument++)
        add_argument(directory, *argument, words);
    if (config->runs_here)
        return 0;
    forget_case(directory);
    if (!directory->is_empty && (vfs_remove_tree(directory->path.data, error) ||
                                 vfs_make_directory(directory->path.data, error)))
        return -1;
    directory->is_empty = false;
    for (size_t i = 0; i < config->links.count; i++)
        if (add_link(directory, basename(config->links.items[i]), config->links.items[i], error))
            return -1;
    return visit_paths(directory, arguments, link_start_of, error)
               ? -1
               : visit_paths(directory, directory->outline.words.items + 1, watch_if_shared, error);
}

/* ---- After it ---- */

const char *case_directory_find_change(const struct case_directory *directory)
{
    for (size_t i = 0; i < directory->watched.count; i++) {
        const struct watched_file *file = &directory->watched.items[i];
        struct stat now = look_at(directory, file->name);
        if (is_data(file->name, &now) &&
            (now.st_ino != file->before.st_ino || now.st_size != file->before.st_size ||
             now.st_mtim.tv_sec != file->before.st_mtim.tv_sec ||
             now.st_mtim.tv_nsec != file->before.st_mtim.tv_nsec))
            return file->name;
    }
    return NULL;
}

static bool is_own_link(const struct case_directory *directory, const char *name, const char *path)
{
    const struct case_link *link = find_link(directory, name);
    char target[PATH_MAX];
    ssize_t size = link ? readlink(path, target, sizeof target) : -1;
    return size >= 0 && bytes_equal(bytes_of(target, (size_t)size), faro_text(link->target));
}

static int list_below(struct case_directory *directory, const char *inside, struct error *error);

/* Takes the name. What is not a file, a directory or a link holds nothing to keep. */
static int list_entry(struct case_directory *directory, char *name, struct error *error)
{
    struct stat status = {0};
    char *path = vfs_join(directory->path.data, name, error);
    bool failed = !path || (lstat(path, &status) && error_system(error, "cannot keep %s", name));
    mode_t mode = status.st_mode, needed = S_ISDIR(mode) ? S_IRWXU : S_ISREG(mode) ? S_IRUSR : 0;
    struct entry entry = {S_ISDIR(mode)   ? ENTRY_DIRECTORY
                          : S_ISLNK(mode) ? ENTRY_LINK
                                          : ENTRY_FILE,
                          mode & ACCESSPERMS, name, S_ISDIR(mode) ? 0 : (uint64_t)status.st_size};
    bool is_kept = !failed && (needed || (S_ISLNK(mode) && !is_own_link(directory, name, path)));
    if (is_kept && (mode & needed) != needed)
        chmod(path, entry.mode | needed);
    free(path);
    if (!is_kept || !ARRAY_PUSH(&directory->entries, entry)) {
        free(name);
        return is_kept ? error_no_memory(error) : -failed;
    }
    directory->files += !S_ISDIR(mode);
    return S_ISDIR(mode) ? list_below(directory, name, error) : 0;
}

static int list_below(struct case_directory *directory, const char *inside, struct error *error)
{
    struct vfs_names names = {0};
    char *path = vfs_join(directory->path.data, inside, error);
    int status = path ? vfs_list(path, &names, error) : -1;
    if (!*inside) {
        directory->is_empty = !status && !names.list.count;
        /* A case may have removed its directory. */
        status = status && errno == ENOENT ? 0 : status;
    }
    for (size_t i = 0; !status && i < names.list.count; i++) {
        char *name = vfs_join(inside, names.list.items[i], error);
        status = name ? list_entry(directory, name, error) : -1;
    }
    vfs_names_free(&names);
    free(path);
    return status;
}

int case_directory_list(struct case_directory *directory, struct error *error)
{
    return directory->config->runs_here ? 0 : list_below(directory, "", error);
}

static int record_data(const char *path, const struct entry *entry, struct record_file *to,
                       struct error *error)
{
    char target[PATH_MAX];
    if (entry->kind == ENTRY_LINK)
        return readlink(path, target, sizeof target) == (ssize_t)entry->size
                   ? record_add_data(to, bytes_of(target, entry->size), error)
                   : error_system(error, "cannot read the link %s", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(error, "cannot read %s", path);
    int status = record_copy_data(to, fd, entry->size, path, error);
    close(fd);
    return status;
}

int case_directory_record(const struct case_directory *directory, struct record_file *to,
                          struct error *error)
{
    for (size_t i = 0; i < directory->entries.count; i++) {
        const struct entry *entry = &directory->entries.items[i];
        record_begin_entry(to, entry);
        if (entry->size &&
            record_data(path_in(directory->path.data, entry->name).text, entry, to, error))
            return -1;
        record_end_entry(to);
    }
    return 0;
}
