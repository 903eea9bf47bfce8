#include "sweep/case_directory.h"

#include "streaming/files/command_names.h"
#include "vfs/private_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* What may stand around a path within an argument, as in --in=a,b or in a script for sh -c. */
#define AROUND_PATHS " \t\n=,:;|&<>()'\"`@"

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
                        const char *scratch, struct error *error)
{
    *directory = (struct case_directory){.config = config};
    const char *home =
        config->runs_here ? config->directory : private_directory_get(scratch, error);
    if (!home)
        return -1;
    buffer_printf(&directory->path, "%s%s", home, config->runs_here ? "" : "/case");
    return directory->path.failed ? error_no_memory(error) : 0;
}

static void forget_case(struct case_directory *directory)
{
    for (size_t i = 0; i < directory->links.count; i++) {
        free(directory->links.items[i].name);
        free(directory->links.items[i].target);
    }
    for (size_t i = 0; i < directory->entries.count; i++)
        free((char *)directory->entries.items[i].name);
    directory->links.count = directory->entries.count = directory->files = 0;
}

void case_directory_close(struct case_directory *directory)
{
    forget_case(directory);
    if (directory->path.size && !directory->config->runs_here)
        vfs_remove_tree(directory->path.data, &(struct error){0});
    ARRAY_FREE(&directory->links);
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
                    const struct stat *watched, struct error *error)
{
    struct case_link link = {strdup(name), strdup(target), .is_watched = watched};
    if (watched)
        link.before = *watched;
    if (!link.name || !link.target || !ARRAY_PUSH(&directory->links, link)) {
        free(link.name);
        free(link.target);
        return error_no_memory(error);
    }
    return symlink(target, path_in(directory->path.data, name).text)
               ? error_system(error, "cannot make a link to %s in %s", target, directory->path.data)
               : 0;
}

/* Links to where a relative path starts, if there is such a thing. */
static int link_start_of(struct case_directory *directory, faro_bytes path, struct error *error)
{
    while (path.size > 2 && starts_with(path.data, "./"))
        path = bytes_after(path, 2);
    char name[NAME_MAX + 1];
    size_t size = MIN(strcspn(path.data, "/"), path.size);
    if (!size || size > NAME_MAX)
        return 0;
    snprintf(name, sizeof name, "%.*s", (int)size, path.data);
    if (!strcmp(name, ".") || !strcmp(name, "..") || find_link(directory, name))
        return 0;
    struct full_path target = path_in(directory->config->directory, name);
    struct stat status;
    if (stat(target.text, &status))
        return 0;
    /* A program may be mended while its cases run. */
    bool is_data =
        S_ISREG(status.st_mode) && !(status.st_mode & S_IXUSR) && !looks_like_a_script(name);
    return add_link(directory, name, target.text, is_data ? &status : NULL, error);
}

static int link_what_is_named(struct case_directory *directory, const char *argument,
                              struct error *error)
{
    const char *value = strchr(argument, '=');
    if ((strpbrk(argument, AROUND_PATHS) && link_start_of(directory, faro_text(argument), error)) ||
        (value && link_start_of(directory, faro_text(value + 1), error)))
        return -1;
    for (const char *at = argument; *at;) {
        size_t gap = strspn(at, AROUND_PATHS), size = strcspn(at + gap, AROUND_PATHS);
        bool is_written = memchr(at, '>', gap) && !memchr(at + gap, '/', size);
        if (!is_written && link_start_of(directory, bytes_of(at + gap, size), error))
            return -1;
        at += gap + size;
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
        if (add_link(directory, basename(config->links.items[i]), config->links.items[i], NULL,
                     error))
            return -1;
    for (char *const *argument = arguments; *argument; argument++)
        if (link_what_is_named(directory, *argument, error))
            return -1;
    return 0;
}

/* ---- After it ---- */

const char *case_directory_find_change(const struct case_directory *directory)
{
    for (size_t i = 0; i < directory->links.count; i++) {
        const struct case_link *link = &directory->links.items[i];
        struct stat now;
        if (link->is_watched && !stat(link->target, &now) &&
            (now.st_size != link->before.st_size ||
             now.st_mtim.tv_sec != link->before.st_mtim.tv_sec ||
             now.st_mtim.tv_nsec != link->before.st_mtim.tv_nsec))
            return link->name;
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
