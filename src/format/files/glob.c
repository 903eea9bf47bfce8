#include "format/files/glob.h"

#include "format/files/hidden.h"

#include <errno.h>
#include <fnmatch.h>

#define MAX_BRACES 100
#define MAX_CHOICES 100000

size_t glob_span(const char *text, const char *stops)
{
    size_t at = 0;
    for (size_t depth = 0; text[at] && (depth || !strchr(stops, text[at])); at++) {
        if (text[at] == '\\' && text[at + 1])
            at++;
        else if (text[at] == '{')
            depth++;
        else if (text[at] == '}' && depth)
            depth--;
    }
    return at;
}

/* After a failed look-up: a path that is not there is merely no match. */
static int unless_absent(void)
{
    return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
}

static int match_below(const char *directory, const char *pattern, struct vfs_names *matches,
                       struct error *error);

/* Matches the pattern's first component, which has wildcards, against a directory's entries. */
static int match_entries(const char *directory, const char *pattern, struct vfs_names *matches,
                         struct error *error)
{
    const char *rest = pattern + strcspn(pattern, "/");
    char *component = strndup(pattern, (size_t)(rest - pattern));
    if (!component)
        return error_no_memory(error);
    struct vfs_names names;
    int result = vfs_list(*directory ? directory : ".", &names, error) ? unless_absent() : 0;
    for (size_t i = 0; !result && i < names.list.count; i++) {
        if (fnmatch(component, names.list.items[i], 0))
            continue;
        char *path = vfs_join(directory, names.list.items[i], error);
        if (!path)
            result = -1;
        else if (*rest)
            result = match_below(path, rest, matches, error);
        else if (!vfs_names_add(matches, path))
            result = error_no_memory(error);
        free(path);
    }
    vfs_names_free(&names);
    free(component);
    return result;
}

/* Moves the components before the first wildcard to the path, and returns the others. They need no
 * listing, which matters below a directory that can be entered but not read. */
static const char *take_plain_components(struct buffer *path, const char *pattern)
{
    size_t complete = path->size;
    const char *rest = pattern;
    for (const char *at = pattern; *at; at++) {
        if (strchr("*?[", *at)) {
            buffer_truncate(path, complete);
            return rest;
        }
        if (*at == '\\' && at[1])
            at++;
        buffer_append(path, at, 1);
        if (*at == '/') {
            complete = path->size;
            rest = at + 1;
        }
    }
    return "";
}

static int match_below(const char *directory, const char *pattern, struct vfs_names *matches,
                       struct error *error)
{
    struct buffer path = {0};
    buffer_append(&path, directory, strlen(directory));
    const char *rest = take_plain_components(&path, pattern);
    struct vfs_status status;
    int result;
    if (path.failed)
        result = error_no_memory(error);
    else if (*rest)
        result = match_entries(path.data, rest, matches, error);
    else if (vfs_stat(buffer_text(&path), &status, error))
        result = unless_absent();
    else
        result = vfs_names_add(matches, path.data) ? 0 : error_no_memory(error);
    buffer_free(&path);
    return result;
}

/* An unclosed brace is a plain byte. */
static int expand_braces(const char *pattern, int depth, struct vfs_names *choices,
                         struct error *error)
{
    const char *open = pattern + glob_span(pattern, "{");
    const char *close = *open ? open + 1 + glob_span(open + 1, "}") : open;
    if (depth > MAX_BRACES || choices->list.count == MAX_CHOICES) {
        errno = E2BIG;
        return error_permanent(error,
                               "a pattern may have %d pairs of braces, which give %d choices",
                               MAX_BRACES, MAX_CHOICES);
    }
    if (!*close)
        return vfs_names_add(choices, pattern) ? 0 : error_no_memory(error);
    int result = 0;
    for (const char *choice = open + 1; !result && choice <= close;) {
        size_t length = glob_span(choice, ",}");
        struct buffer chosen = {0};
        buffer_printf(&chosen, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)length, choice,
                      close + 1);
        result = chosen.failed ? error_no_memory(error)
                               : expand_braces(chosen.data, depth + 1, choices, error);
        buffer_free(&chosen);
        choice += length + 1;
    }
    return result;
}

int glob_choices(const char *pattern, struct vfs_names *choices, struct error *error)
{
    return expand_braces(pattern, 0, choices, error);
}

static void drop_repeats(struct vfs_names *sorted)
{
    char **paths = sorted->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < sorted->list.count; i++) {
        if (kept && !strcmp(paths[kept - 1], paths[i]))
            free(paths[i]);
        else
            paths[kept++] = paths[i];
    }
    sorted->list.count = kept;
}

int glob_expand_below(const char *directory, const char *pattern, struct vfs_names *matches,
                      struct error *error)
{
    /* Braces go first, because a choice may hold slashes. */
    struct vfs_names choices = {0};
    int result = glob_choices(pattern, &choices, error);
    for (size_t i = 0; !result && i < choices.list.count; i++)
        result = match_below(directory, choices.list.items[i], matches, error);
    vfs_names_free(&choices);
    vfs_names_sort(matches);
    drop_repeats(matches);
    return result;
}

int glob_expand(const char *pattern, struct vfs_names *matches, struct error *error)
{
    return glob_expand_below("", pattern, matches, error);
}

/* ---- Any depth ---- */

static const char *find_any_depth(const char *pattern)
{
    for (const char *at = pattern; (at = strstr(at, "**")); at++)
        if ((at == pattern || at[-1] == '/') && (!at[2] || at[2] == '/'))
            return at;
    return NULL;
}

static int match_files(const char *directory, const char *pattern, struct vfs_names *matches,
                       struct error *error);

/* The directory is empty, or ends in a slash. */
static int match_at_any_depth(const char *directory, const char *pattern, struct vfs_names *matches,
                              struct error *error)
{
    struct vfs_entries entries = {0};
    struct buffer below = {0};
    int result = match_files(directory, pattern, matches, error);
    if (!result && vfs_list_entries(*directory ? directory : ".", &entries, error))
        result = unless_absent();
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        if (entry->status.kind != VFS_DIRECTORY || entry->status.is_link ||
            has_hidden_name(entry->name))
            continue;
        buffer_truncate(&below, 0);
        buffer_printf(&below, "%s%s/", directory, entry->name);
        result = below.failed ? error_no_memory(error)
                              : match_at_any_depth(below.data, pattern, matches, error);
    }
    vfs_entries_free(&entries);
    buffer_free(&below);
    return result;
}

static int match_files(const char *directory, const char *pattern, struct vfs_names *matches,
                       struct error *error)
{
    const char *any = find_any_depth(pattern);
    char *before = strndup(pattern, any ? (size_t)(any - pattern) : SIZE_MAX);
    struct vfs_names found = {0};
    int result = !before          ? error_no_memory(error)
                 : any == pattern ? (vfs_names_add(&found, directory) ? 0 : error_no_memory(error))
                                  : match_below(directory, before, &found, error);
    const char *rest = any ? any + 2 + strspn(any + 2, "/") : NULL;
    for (size_t i = 0; !result && i < found.list.count; i++) {
        const char *path = found.list.items[i];
        struct vfs_status status;
        if (rest)
            result = match_at_any_depth(path, *rest ? rest : "*", matches, error);
        else if (vfs_stat(path, &status, error) || status.kind != VFS_DIRECTORY)
            result = vfs_names_add(matches, path) ? 0 : error_no_memory(error);
    }
    vfs_names_free(&found);
    free(before);
    return result;
}

int glob_expand_deep(const char *pattern, struct vfs_names *matches, struct error *error)
{
    struct vfs_names choices = {0};
    int result = glob_choices(pattern, &choices, error);
    for (size_t i = 0; !result && i < choices.list.count; i++) {
        const char *choice = choices.list.items[i];
        result = (find_any_depth(choice) ? match_files : match_below)("", choice, matches, error);
    }
    vfs_names_free(&choices);
    vfs_names_sort(matches);
    drop_repeats(matches);
    return result;
}
