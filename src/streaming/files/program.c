#include "streaming/files/program.h"

#include "streaming/config/properties.h"
#include "streaming/files/command_names.h"
#include "streaming/files/runnable.h"
#include "streaming/files/shell_names.h"
#include "vfs/vfs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void split_command(const char *command, struct word_list *list)
{
    for (const char *ends = " '\""; *command;) {
        size_t size = strcspn(command, ends);
        if (size)
            word_list_add(list, bytes_of(command, size));
        char end = command[size];
        ends = *ends != ' ' || end == ' ' ? " '\"" : end == '"' ? "\"" : "'";
        command += size + (end != '\0');
    }
}

static bool try_file(struct buffer *path, faro_bytes directory, const char *name)
{
    struct stat status;
    buffer_truncate(path, 0);
    if (*name != '/')
        buffer_printf(path, "%.*s/", (int)directory.size, directory.data);
    buffer_printf(path, "%s", name);
    return !stat(buffer_text(path), &status) && S_ISREG(status.st_mode);
}

static bool search_path(struct buffer *path, const char *name, const char *directory,
                        const struct params *params)
{
    const char *list = command_variable(params, faro_text("PATH"));
    struct buffer place = {0};
    bool found = false;
    for (list = list ? list : "/usr/bin:/bin"; !found && *list; list += *list == ':') {
        int size = (int)strcspn(list, ":");
        buffer_truncate(&place, 0);
        buffer_printf(&place, "%s%s%.*s", *list == '/' ? "" : directory, *list == '/' ? "" : "/",
                      size, list);
        found = try_file(path, buffer_bytes(&place), name) && !access(path->data, X_OK);
        list += size;
    }
    buffer_free(&place);
    return found;
}

const char *shipped_name(const char *word, const struct params *params)
{
    struct buffer path = {0};
    struct stat named, shipped;
    const char *found = NULL;
    bool exists = try_file(&path, faro_text(params_get(params, STREAM_DIRECTORY)), word) &&
                  !stat(path.data, &named);
    for (size_t i = 0; !found && i < params->list.count; i++) {
        const struct param *file = &params->list.items[i];
        if (starts_with(file->name, STREAM_FILE) &&
            (!strcmp(file->value, buffer_text(&path)) ||
             (exists && !stat(file->value, &shipped) && shipped.st_ino == named.st_ino &&
              shipped.st_dev == named.st_dev)))
            found = file->name + strlen(STREAM_FILE);
    }
    buffer_free(&path);
    return found;
}

static int check_interpreter(const char *word, char *line, const char *directory,
                             const struct params *params, struct error *error)
{
    if (strchr(line, '\r'))
        return error_permanent(
            error, "%s has a Windows line end (CRLF) after #!; convert it, as with dos2unix", word);
    char *rest;
    const char *interpreter = strtok_r(line, " \t", &rest),
               *argument = strtok_r(NULL, " \t", &rest);
    struct buffer path = {0};
    const char *missing = NULL;
    if (interpreter && !try_file(&path, faro_text(directory), interpreter))
        missing = interpreter;
    else if (interpreter && argument && !strcmp(basename(interpreter), "env") &&
             !strpbrk(argument, "/=") && *argument != '-' &&
             !search_path(&path, argument, directory, params))
        missing = argument;
    buffer_free(&path);
    return missing ? error_set(error, "%s asks after #! for the interpreter %s, which is missing",
                               word, missing)
                   : 0;
}

static int check_script(const char *word, const char *path, const char *directory,
                        const struct params *params, struct error *error)
{
    /* Neither is permanent, since another host may be set up otherwise. */
    if (vfs_is_noexec(path) && runnable_trouble())
        return error_set(error, "%s cannot run: %s", word, runnable_trouble());
    if (vfs_is_noexec(path))
        return error_set(
            error,
            "%s lies on a file system that is mounted with noexec; ship it with -files "
            "%s, or start a script through its interpreter, as in 'sh map.sh'",
            word, word);
    if (access(path, X_OK))
        return error_permanent(error, "%s is not executable; give it the run bit with chmod +x %s",
                               word, word);
    char start[256] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool readable = fd >= 0 && read(fd, start, sizeof start - 1) > 0;
    if (fd >= 0)
        close(fd);
    if (!strncmp(start, "\xef\xbb\xbf#!", 5))
        return error_permanent(error, "%s has a byte order mark before #!; save it without one",
                               word);
    start[strcspn(start, "\n")] = '\0';
    return readable && !strncmp(start, "#!", 2)
               ? check_interpreter(word, start + 2, directory, params, error)
               : 0;
}

int find_program(const char *word, const char *directory, const struct params *params,
                 struct buffer *path, struct error *error)
{
    const char *submitted_in = params_get(params, STREAM_DIRECTORY);
    const char *shipped = shipped_name(word, params);
    bool is_bare = !strchr(word, '/');
    bool is_local = (*word != '/' && try_file(path, faro_text(directory), word)) ||
                    (shipped && try_file(path, faro_text(directory), shipped)) ||
                    try_file(path, faro_text(submitted_in), word);
    /* A data file that happens to be called cat must not hide the program. */
    struct buffer installed = {0};
    if (is_bare && (!is_local || access(path->data, X_OK)) &&
        search_path(&installed, word, directory, params)) {
        buffer_free(path);
        *path = installed;
    } else {
        buffer_free(&installed);
        /* Quotes keep a word that is no program out of the log. */
        const char *quote = looks_like_a_path(word) ? "" : "'";
        if (!is_local)
            return error_set(error, "cannot find %s%.1000s%s in %s%s", quote, word, quote,
                             submitted_in, is_bare ? " or on PATH" : "");
    }
    return check_script(word, path->data, directory, params, error);
}
