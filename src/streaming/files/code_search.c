#include "streaming/files/code_search.h"

#include "base/hash.h"
#include "streaming/config/properties.h"
#include "streaming/files/shell_names.h"
#include "vfs/vfs.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILES 10000
#define MOST_LEVELS 8
/* Every task looks at each of these, which is slow on a shared file system. */
#define MOST_DATA_FILES_OF_DIRECTORIES 256

const char *extension_of(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : "";
}

bool has_source_extension(const char *path)
{
    static const char *const extensions[] = {
        ".py",  ".pyx", ".r",   ".pl", ".pm",   ".rb",    ".js",    ".mjs",  ".cjs",
        ".ts",  ".awk", ".sed", ".sh", ".bash", ".zsh",   ".jl",    ".lua",  ".php",
        ".tcl", ".jq",  ".m",   ".so", ".jar",  ".class", ".scala", ".java", ".sql"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (!strcasecmp(extension_of(path), extensions[i]))
            return true;
    return false;
}

static void add_key(struct search *search, json_t *set, faro_bytes key)
{
    char *text = strndup(key.data, key.size);
    search->failed |= !text || json_object_set_new_nocheck(set, text, json_null());
    free(text);
}

char *search_path_of(const struct search *search, faro_bytes name)
{
    struct buffer path = {0};
    struct error ignored;
    buffer_printf(&path, "%s/%.*s", name.size && *name.data == '/' ? "" : search->directory,
                  (int)name.size, name.data);
    char *absolute = path.failed ? NULL : vfs_absolute(path.data, &ignored);
    buffer_free(&path);
    return absolute;
}

/* Not what is installed, which has thousands of files, and may differ from host to host. */
static bool is_users_own(const char *path)
{
    return !starts_with(path, "/usr/") && !starts_with(path, "/etc/") &&
           !starts_with(path, "/opt/") && !strstr(path, "-packages") && !access(path, F_OK);
}

/* ---- What a script loads ---- */

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-' || (unsigned char)byte > 127;
}

static bool next_name(faro_bytes *text, faro_bytes *name)
{
    while (text->size && !is_name_byte(*text->data))
        *text = bytes_after(*text, 1);
    size_t size = 0;
    while (size < text->size && is_name_byte(text->data[size]))
        size++;
    *name = bytes_of(text->data, size);
    *text = bytes_after(*text, size);
    return size;
}

static bool loads_code(faro_bytes line)
{
    static const char *const verbs[] = {"import", "from",   "require", "require_relative",
                                        "use",    "using",  "source",  "include",
                                        "load",   "dofile", "path",    "import_module"};
    for (faro_bytes name; next_name(&line, &name);)
        for (size_t i = 0; i < COUNT_OF(verbs); i++)
            if (bytes_equal(name, faro_text(verbs[i])))
                return true;
    return false;
}

/* Scripts are not parsed. A name counts as loaded if it is on a line with a word such as "import",
 * or if a source file's extension follows it. */
static void note_used_names(struct search *search, faro_bytes script)
{
    for (faro_bytes line; faro_next_line(&script, &line);) {
        bool loads = loads_code(line);
        for (faro_bytes name, before = FARO_EMPTY; next_name(&line, &name); before = name) {
            char file[16] = "";
            if (before.size && name.data[-1] == '.' && name.size < sizeof file - 1)
                memcpy(file, name.data - 1, name.size + 1);
            if (has_source_extension(file))
                add_key(search, search->used, before);
            if (loads)
                add_key(search, search->used, name);
        }
    }
}

static bool is_used(const struct search *search, const char *file_name)
{
    char stem[256];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(file_name, "."), file_name);
    return json_object_get(search->used, stem) || !strcmp(stem, "__init__") ||
           !strcmp(stem, "__main__");
}

/* A name counts from where the job runs, or from the script's own directory, as in
 * "$(dirname "$0")/lib/count.py". */
static void note_mention(struct search *search, const char *name, bool is_place, faro_bytes beside)
{
    struct buffer other = {0};
    buffer_printf(&other, "%.*s/%s", (int)beside.size, beside.data, name);
    const char *names[] = {name, buffer_text(&other)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = search_path_of(search, faro_text(names[i]));
        if (path && is_users_own(path))
            add_key(search, is_place ? search->search_path : search->mentioned, faro_text(path));
        free(path);
    }
    buffer_free(&other);
}

static void note_mentions(struct search *search, faro_bytes script, faro_bytes beside)
{
    struct shell_names names = {script, .params = search->params};
    while (shell_names_next(&names))
        if (names.is_place || has_source_extension(names.name.data))
            note_mention(search, names.name.data, names.is_place, beside);
    search->failed |= !shell_names_end(&names);
}

/* ---- Files ---- */

static faro_bytes directory_of(const char *path)
{
    return bytes_of(path, (size_t)(strrchr(path, '/') - path));
}

static bool is_link(const char *path)
{
    struct stat status;
    return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

/* Also notes the file's times. */
static uint64_t hash_file(struct code_file *file, struct buffer *content)
{
    const char *path = file->path;
    struct vfs_status status;
    struct error ignored;
    if (vfs_stat(path, &status, &ignored) || status.kind != VFS_FILE)
        return 0;
    file->modified_ns = status.modified_ns;
    file->changed_ns = status.changed_ns;
    if (!status.size)
        return EMPTY_CODE_HASH;
    if (status.size <= MOST_HASHED && !vfs_read_file(path, content, &ignored))
        return hash_bytes(buffer_bytes(content));
    return hash_chain(status.size, (uint64_t)status.modified_ns);
}

/* Code that lies in a directory which is written stays code. */
static bool is_said_to_be_written(const struct search *search, const struct code_file *file)
{
    const char *path = file->path;
    for (char **written = search->written.words.items; written && *written; written++)
        if (!strcmp(path, *written) ||
            (!file->runs && starts_with(path, *written) && path[strlen(*written)] == '/'))
            return true;
    return false;
}

/* Python looks for modules beside the file that a link leads to. */
static void add_script(struct search *search, const struct code_file *file, faro_bytes text)
{
    char *real = !file->is_copied && is_link(file->path) ? realpath(file->path, NULL) : NULL;
    faro_bytes directory = directory_of(file->path);
    note_used_names(search, text);
    note_mentions(search, text, directory);
    if (!file->is_copied)
        add_key(search, search->directories, directory);
    if (real)
        add_key(search, search->directories, directory_of(real));
    free(real);
    search->has_new_scripts = true;
}

void search_add_file(struct search *search, struct code_file file)
{
    if (!file.path) {
        search->failed = true;
        return;
    }
    if (is_said_to_be_written(search, &file)) {
        free(file.path);
        return;
    }
    json_t *place = json_object_get(search->places, file.path);
    struct code_file *known = place ? &search->found->list.items[json_integer_value(place)] : NULL;
    struct buffer content = {0};
    if (!known || (file.runs && !known->runs))
        file.hash = hash_file(&file, &content);
    bool is_script = has_source_extension(file.path) || starts_with(buffer_text(&content), "#!");
    if (file.hash && file.runs && is_script)
        add_script(search, &file, buffer_bytes(&content));
    buffer_free(&content);
    if (known) {
        known->runs |= file.runs;
        known->is_named |= file.is_named;
        known->is_data |= file.is_data;
        known->is_shipped |= file.is_shipped;
    } else if (!json_object_set_new_nocheck(search->places, file.path,
                                            json_integer((json_int_t)search->found->list.count)) &&
               ARRAY_PUSH(&search->found->list, file)) {
        return;
    }
    search->failed |= !known;
    free(file.path);
}

static bool has_room(const struct search *search)
{
    return !search->failed && search->found->list.count < MOST_FILES;
}

bool names_a_directory(const char *path)
{
    struct vfs_status status;
    struct error ignored;
    return !vfs_stat(path, &status, &ignored) && status.kind == VFS_DIRECTORY;
}

/* The last two look only into the directories that scripts load from. */
enum wanted { ALL_FILES, ALL_SOURCES, USED_SOURCES };

static void add_directory(struct search *search, const char *directory, enum wanted wanted,
                          int levels)
{
    struct vfs_names names;
    struct error ignored;
    bool takes_all = wanted == ALL_FILES;
    vfs_list(*directory ? directory : "/", &names, &ignored);
    for (size_t i = 0; i < names.list.count && has_room(search); i++) {
        const char *name = names.list.items[i];
        bool used = !takes_all && is_used(search, name), is_source = has_source_extension(name);
        if (*name == '.' || !strcmp(name, "__pycache__") ||
            !(takes_all || used || (is_source && wanted == ALL_SOURCES)))
            continue;
        char *path = vfs_join(*directory ? directory : "/", name, &ignored);
        bool has_more = path && names_a_directory(path);
        if (has_more && levels)
            add_directory(search, path, wanted, levels - 1);
        bool is_data = takes_all && search->found->list.count < MOST_DATA_FILES_OF_DIRECTORIES;
        if (!has_more && (takes_all || is_source))
            search_add_file(search, (struct code_file){path, .runs = used, .is_data = is_data,
                                                       .is_shipped = takes_all});
        else
            free(path);
    }
    vfs_names_free(&names);
}

/* The set may grow meanwhile. */
static void add_directories(struct search *search, json_t *set, enum wanted wanted)
{
    json_t *directories = json_copy(set);
    for (void *at = json_object_iter(directories); at; at = json_object_iter_next(directories, at))
        add_directory(search, json_object_iter_key(at), wanted, MOST_LEVELS);
    json_decref(directories);
}

static void add_sources_of_scripts(struct search *search)
{
    while (search->has_new_scripts && has_room(search)) {
        search->has_new_scripts = false;
        json_t *mentioned = json_copy(search->mentioned);
        for (void *at = json_object_iter(mentioned); at && has_room(search);
             at = json_object_iter_next(mentioned, at))
            search_add_file(search,
                            (struct code_file){strdup(json_object_iter_key(at)), .runs = true});
        json_decref(mentioned);
        add_directories(search, search->search_path, USED_SOURCES);
        add_directories(search, search->directories, ALL_SOURCES);
    }
}

/* ---- The search ---- */

void search_add_tree(struct search *search, const char *directory)
{
    add_directory(search, directory, ALL_FILES, MOST_LEVELS);
}

void search_add_directory(struct search *search, faro_bytes name, bool is_inherited)
{
    char *path = search_path_of(search, name);
    if (path && (!is_inherited || is_users_own(path)))
        add_key(search, search->search_path, faro_text(path));
    free(path);
}

void search_add_command(struct search *search, const char *command)
{
    size_t used = json_object_size(search->used);
    note_used_names(search, faro_text(command));
    search->has_new_scripts |= json_object_size(search->used) > used;
    if (!strstr(command, " -m") && !loads_code(faro_text(command)))
        return;
    faro_bytes rest = faro_text(command);
    for (faro_bytes name; next_name(&rest, &name);)
        add_key(search, search->used, name);
    add_key(search, search->directories, faro_text(search->directory));
    search->has_new_scripts = true;
}

void search_begin(struct search *search, const struct params *params, struct code_files *found)
{
    *search = (struct search){params,
                              params_get(params, STREAM_DIRECTORY),
                              found,
                              .places = json_object(),
                              .used = json_object(),
                              .directories = json_object(),
                              .search_path = json_object(),
                              .mentioned = json_object()};
    const char *list = params_get(params, STREAM_WRITTEN_FILES);
    for (size_t size; list && *list; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        char *path = size ? search_path_of(search, bytes_of(list, size)) : NULL;
        if (path)
            word_list_add(&search->written, faro_text(path));
        free(path);
    }
    search->failed = !word_list_finish(&search->written);
}

int search_finish(struct search *search, struct error *error)
{
    add_sources_of_scripts(search);
    json_decref(search->places);
    json_decref(search->used);
    json_decref(search->directories);
    json_decref(search->search_path);
    json_decref(search->mentioned);
    word_list_free(&search->written);
    return search->failed ? error_no_memory(error) : 0;
}
