#include "streaming/files/code_files.h"

#include "base/hash.h"
#include "streaming/config/properties.h"
#include "streaming/files/code_search.h"
#include "streaming/files/program.h"
#include "streaming/files/shell_names.h"
#include "streaming/files/shipping.h"

#include <glob.h>
#include <unistd.h>

#define MOST_MATCHES 1000

static const char *const commands[] = {STREAM_MAPPER, STREAM_COMBINER, STREAM_PARTITIONER,
                                       STREAM_REDUCER};

/* ---- Names ---- */

/* Files that the system makes up are no code, and differ from one process to the next. */
static bool is_made_up(const char *path)
{
    return starts_with(path, "/proc/") || starts_with(path, "/sys/") || starts_with(path, "/dev/");
}

/* The system's own programs differ from host to host, and are not the user's to keep. */
static bool is_a_system_program(const char *path)
{
    return starts_with(path, "/usr/bin/") || starts_with(path, "/bin/");
}

static bool is_a_log(const char *path)
{
    const char *extension = extension_of(path);
    return (!strcmp(extension, ".log") || !strcmp(extension, ".err") ||
            !strcmp(extension, ".out")) &&
           access(path, X_OK);
}

static void add_name(struct search *search, faro_bytes name, bool is_data)
{
    char *path = search_path_of(search, name);
    if (!path || is_a_log(path) || is_a_system_program(path) ||
        (is_made_up(path) && !starts_with(path, "/dev/shm/"))) {
        free(path);
        return;
    }
    bool runs = has_source_extension(path) || (!access(path, X_OK) && !names_a_directory(path));
    search_add_file(search,
                    (struct code_file){path, .runs = runs, .is_named = true, .is_data = is_data});
}

/* Such as t*.txt. It may be a regular expression, so its files are only compared by --resume. */
static void add_pattern(struct search *search, const char *pattern)
{
    glob_t matches;
    bool is_pattern =
        strpbrk(pattern, "*?[") && !strpbrk(extension_of(pattern), "*?[") && *extension_of(pattern);
    char *path = is_pattern ? search_path_of(search, faro_text(pattern)) : NULL;
    if (path && !glob(path, 0, NULL, &matches)) {
        for (size_t i = 0; i < MIN(matches.gl_pathc, MOST_MATCHES); i++)
            add_name(search, faro_text(matches.gl_pathv[i]), false);
        globfree(&matches);
    }
    free(path);
}

static void add_program(struct search *search, const char *word)
{
    struct buffer path = {0};
    struct error ignored;
    if (!find_program(word, search->directory, search->params, &path, &ignored) &&
        !is_a_system_program(path.data))
        search_add_file(search, (struct code_file){search_path_of(search, buffer_bytes(&path)),
                                                   .runs = true, .is_named = true});
    buffer_free(&path);
}

/* ---- Commands ---- */

static void add_names_in_word(struct search *search, const char *word, bool is_shell_script)
{
    add_name(search, faro_text(word), true);
    struct shell_names names = {faro_text(word), .params = search->params};
    while (shell_names_next(&names)) {
        faro_bytes name = buffer_bytes(&names.name);
        if (names.is_written)
            continue;
        if (names.is_place)
            search_add_directory(search, name, false);
        add_name(search, name, true);
        /* As in awk -fsum.awk. */
        if (name.size > 2 && *name.data == '-' && name.data[1] != '-')
            add_name(search, bytes_after(name, 2), true);
        if (is_shell_script)
            add_pattern(search, name.data);
        if (is_shell_script && !strpbrk(name.data, "/."))
            add_program(search, name.data);
    }
    search->failed |= !shell_names_end(&names);
}

static void add_command(struct search *search, const char *command)
{
    struct word_list words = {0};
    split_command(command, &words);
    search->failed |= !word_list_finish(&words);
    /* The whole command may be the path of a file. */
    if (strchr(command, ' '))
        add_name(search, faro_text(command), true);
    for (char **word = words.words.items; !search->failed && *word; word++)
        if (word == words.words.items)
            add_program(search, *word);
        else if (strcmp(*words.words.items, "tee") != 0)
            add_names_in_word(search, *word, !strcmp(word[-1], "-c"));
    search_add_command(search, command);
    word_list_free(&words);
}

static void add_shipped(struct search *search, const char *path, bool is_carried)
{
    if (names_a_directory(path))
        search_add_tree(search, path);
    else
        search_add_file(search, (struct code_file){strdup(path), .runs = true, .is_named = true,
                                                   .is_copied = is_carried, .is_shipped = true});
}

static void add_search_path(struct search *search, const char *variable)
{
    const char *list = command_variable(search->params, faro_text(variable));
    bool is_inherited = list == getenv(variable);
    for (size_t size; list && *list; list += size + (list[size] == ':')) {
        size = strcspn(list, ":");
        search_add_directory(search, bytes_of(list, size), is_inherited);
    }
}

int find_code_files(const struct params *params, faro_bytes attachment, struct code_files *found,
                    struct error *error)
{
    static const char *const search_paths[] = {"PYTHONPATH", "PERL5LIB", "RUBYLIB"};
    struct search search;
    search_begin(&search, params, found);
    found->data_advice =
        "if the job's own commands write that file, add -D " STREAM_WRITTEN_FILES "=FILE,...";
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (starts_with(param->name, STREAM_FILE) || starts_with(param->name, STREAM_ARCHIVE))
            add_shipped(&search, param->value, shipping_carries(attachment, param->value));
    }
    for (size_t i = 0; i < params->list.count; i++)
        if (starts_with(params->list.items[i].name, STREAM_ENVIRONMENT))
            add_name(&search, faro_text(params->list.items[i].value), true);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (params_get(params, commands[i]))
            add_command(&search, params_get(params, commands[i]));
    for (size_t i = 0; i < COUNT_OF(search_paths); i++)
        add_search_path(&search, search_paths[i]);
    return search_finish(&search, error);
}

static void append_hashes_of_command(const char *command, const char *directory, struct buffer *to)
{
    struct word_list words = {0};
    struct buffer path = {0}, script = {0};
    split_command(command, &words);
    to->failed |= !word_list_finish(&words);
    for (char **word = words.words.items; !to->failed && *word && word < words.words.items + 2;
         word++) {
        struct vfs_status status;
        struct error ignored;
        buffer_truncate(&path, 0);
        buffer_truncate(&script, 0);
        buffer_printf(&path, "%s/%s", **word == '/' ? "" : directory, *word);
        if (!vfs_stat(buffer_text(&path), &status, &ignored) && status.kind == VFS_FILE &&
            status.size <= MOST_HASHED && !vfs_read_file(path.data, &script, &ignored))
            wire_put(to, hash_bytes(buffer_bytes(&script)));
    }
    word_list_free(&words);
    buffer_free(&path);
    buffer_free(&script);
}

void append_script_hashes(const struct params *params, struct buffer *to)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (params_get(params, commands[i]))
            append_hashes_of_command(params_get(params, commands[i]),
                                     params_get(params, STREAM_DIRECTORY), to);
}
