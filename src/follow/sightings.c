/* Listing the input and the files beside it, for matching. */
#include "follow/matching/index.h"
#include "follow/matching/names.h"
#include "follow/survey.h"
#include "format/files/hidden.h"
#include "format/files/listing.h"

/* ---- The input ---- */

static int add_sighting(struct survey *survey, struct sighting file, const char *path,
                        const struct vfs_status *status, int64_t born_ns)
{
    file.is_compressed = is_compressed(path, survey->watcher->params);
    file.is_link = status->is_link;
    file.device = status->device;
    file.facts = facts_of(status, born_ns);
    if ((file.path = strdup(path)) && ARRAY_PUSH(&survey->files, file))
        return 0;
    free(file.path);
    return error_no_memory(survey->error);
}

static int see_input(void *context, const char *path, uint32_t argument,
                     const struct vfs_status *status, int64_t born_ns, struct error *error)
{
    (void)error;
    struct survey *survey = context;
    survey->has_files[argument] = true;
    const char *asked = survey->watcher->request->settings->request.inputs.items[argument];
    struct sighting file = {.is_input = true,
                            .argument = argument,
                            .is_draft = has_draft_name(path) && !has_draft_name(asked)};
    return add_sighting(survey, file, path, status, born_ns);
}

/* ---- Beside the input ----
 *
 * Rotation may take a file out of the input's pattern. A directory may have very many other files,
 * and asking for their status is what takes time. So they are passed over by their names, unless an
 * inode is missed. */

enum depth { RELATED_NAMES, ALL_NAMES };
enum { IS_SIGHTED, IS_RELATED };

/* Starts zeroed. */
struct search {
    struct vfs_names latest; /* the directories of the round before, in order */
    struct name_index paths; /* borrowed from the files and the entries */
};

static bool index_paths(const struct survey *survey, struct name_index *paths)
{
    const struct file_ledger *ledger = &survey->watcher->ledger;
    paths->keys.count = 0;
    for (size_t i = 0; i < survey->files.count; i++) {
        name_index_add(paths, faro_text(survey->files.items[i].path), IS_SIGHTED, i);
        name_index_add(paths, plain_name(survey->files.items[i].path), IS_RELATED, i);
    }
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        name_index_add(paths, plain_name(entry->path), IS_RELATED, i);
        name_index_add(paths, plain_name(entry->first_path), IS_RELATED, i);
        name_index_add(paths, unnumbered_name(entry->first_path), IS_RELATED, i);
    }
    name_index_sort(paths);
    return !paths->failed;
}

static bool is_related(const struct name_index *paths, const char *path)
{
    struct earlier_names names;
    for (earlier_names_begin(&names, path); earlier_names_next(&names);)
        if (name_index_find(paths, names.name, IS_RELATED).count)
            return true;
    return name_index_find(paths, plain_name(path), IS_RELATED).count;
}

/* What cannot be seen there is no rotated file. */
static int search_directory(struct survey *survey, const struct name_index *paths,
                            const char *directory, enum depth depth)
{
    struct vfs_names names = {0};
    struct error ignored;
    int failed = 0;
    vfs_list(directory, &names, &ignored);
    for (size_t i = 0; !failed && i < names.list.count; i++) {
        struct vfs_status status;
        int64_t born_ns;
        char *path = vfs_join(directory, names.list.items[i], survey->error);
        if (!path ||
            ((depth == ALL_NAMES || is_related(paths, path)) && !has_hidden_name(path) &&
             !name_index_find(paths, faro_text(path), IS_SIGHTED).count &&
             !vfs_stat_afresh(path, &status, &born_ns, &ignored) && status.kind == VFS_FILE))
            failed = path ? add_sighting(survey, (struct sighting){0}, path, &status, born_ns) : -1;
        free(path);
    }
    vfs_names_free(&names);
    return failed;
}

static bool may_lie_outside(const struct survey *survey, size_t index)
{
    const struct ledger_entry *entry = &survey->watcher->ledger.entries.items[index];
    if (entry->gone_at)
        return survey->watcher->now - entry->gone_at < SHORT_MEMORY;
    return survey->fates
               ? !survey->fates[index].file ||
                     survey->matches[survey->fates[index].file - survey->files.items].remark ==
                         EXTENDS_REPLACED
               : entry->watch.is_outside;
}

/* A rename may hide a file from one listing, so it is sought in two. */
static bool is_inode_missed(const struct survey *survey, size_t index)
{
    const struct ledger_entry *entry = &survey->watcher->ledger.entries.items[index];
    const struct fate *fate = &survey->fates[index];
    if (fate->file ? fate->file->facts.inode == entry->facts.inode : fate->is_truncated)
        return false;
    return !entry->gone_at || (!entry->watch.was_missed_twice && may_lie_outside(survey, index));
}

static faro_bytes directory_in(const char *path)
{
    return bytes_of(path, (size_t)(strrchr(path, '/') + 1 - path));
}

static bool want_directory(struct vfs_names *wanted, const char *path)
{
    faro_bytes directory = directory_in(path);
    char *copy = strndup(directory.data, directory.size);
    bool fits = copy && vfs_names_add(wanted, copy);
    free(copy);
    return fits;
}

/* Nothing lies beside the files of an argument that is a directory. */
static bool want_directories_of_fresh_files(const struct survey *survey, struct vfs_names *wanted)
{
    const struct job_request *job = &survey->watcher->request->settings->request;
    faro_bytes latest = FARO_EMPTY;
    for (size_t i = 0; survey->matches && i < survey->input_count; i++) {
        const struct sighting *file = &survey->files.items[i];
        struct vfs_status status;
        if (!survey->matches[i].role || !is_fresh(file, &survey->matches[i]) ||
            bytes_equal(latest, directory_in(file->path)))
            continue;
        latest = directory_in(file->path);
        if ((vfs_stat(job->inputs.items[file->argument], &status, &(struct error){0}) ||
             status.kind == VFS_FILE) &&
            !want_directory(wanted, file->path))
            return false;
    }
    return true;
}

static bool list_directories_to_search(const struct survey *survey, enum depth depth,
                                       struct vfs_names *wanted)
{
    const struct file_ledger *ledger = &survey->watcher->ledger;
    bool fits = depth == ALL_NAMES || want_directories_of_fresh_files(survey, wanted);
    for (size_t i = 0; fits && i < ledger->entries.count; i++)
        if (depth == ALL_NAMES ? is_inode_missed(survey, i) : may_lie_outside(survey, i))
            fits = want_directory(wanted, ledger->entries.items[i].path);
    vfs_names_sort(wanted);
    return fits;
}

/* 1 if that adds files, 0 if not, or -1. */
static int search_beside(struct survey *survey, struct search *search, enum depth depth)
{
    struct vfs_names wanted = {0};
    size_t known = survey->files.count;
    bool fits = list_directories_to_search(survey, depth, &wanted) &&
                (!wanted.list.count || index_paths(survey, &search->paths));
    int status = fits ? 0 : error_no_memory(survey->error);
    for (size_t i = 0; !status && i < wanted.list.count; i++) {
        const char *directory = wanted.list.items[i];
        if ((!i || strcmp(directory, wanted.list.items[i - 1]) != 0) &&
            (depth == ALL_NAMES || !vfs_names_have(&search->latest, directory)))
            status = search_directory(survey, &search->paths, directory, depth);
    }
    vfs_names_free(&search->latest);
    search->latest = wanted;
    return status ? -1 : survey->files.count > known;
}

/* ---- Matching ---- */

/* What was read by its path must be of the file that was listed. */
static int check_inode(const struct sighting *file, struct error *error)
{
    struct vfs_status now;
    if (vfs_stat(file->path, &now, error))
        return -1;
    return now.inode == file->facts.inode ? 0 : error_set(error, "%s keeps changing", file->path);
}

static int compare(void *context, const struct sighting *file, const struct ledger_entry *entry,
                   struct likeness *likeness, struct error *error)
{
    const struct watcher *watcher = context;
    return fingerprint_compare(&entry->consumed.print, file->path, watcher->params, likeness, error)
               ? -1
               : check_inode(file, error);
}

static int is_copy(void *context, const struct sighting *copy, const struct sighting *original,
                   struct error *error)
{
    const struct watcher *watcher = context;
    int status = is_copy_of(copy->path, original->path, watcher->params, error);
    return status < 0 || check_inode(copy, error) || check_inode(original, error) ? -1 : status;
}

static int match(struct survey *survey)
{
    struct watcher *watcher = survey->watcher;
    struct listing_to_match listing = {survey->files.items,
                                       survey->files.count,
                                       watcher->ledger.entries.items,
                                       watcher->ledger.entries.count,
                                       watcher->now,
                                       compare,
                                       is_copy,
                                       watcher,
                                       watcher->request->forces && !watcher->has_surveyed};
    free(survey->matches);
    free(survey->fates);
    survey->matches = calloc(listing.file_count + 1, sizeof *survey->matches);
    survey->fates = calloc(listing.entry_count + 1, sizeof *survey->fates);
    return survey->matches && survey->fates
               ? match_files(&listing, survey->matches, survey->fates, survey->error)
               : error_no_memory(survey->error);
}

int survey_list_and_match(struct survey *survey)
{
    const struct watcher *watcher = survey->watcher;
    const struct job_request *job = &watcher->request->settings->request;
    struct input_request request = {job->inputs.items, job->inputs.count, job->output,
                                    .params = watcher->params};
    survey->has_files = allocate_zeroed(job->inputs.count, survey->error);
    if (!survey->has_files ||
        watch_input_files(&request, &(struct input_watcher){see_input, survey}, survey->error))
        return -1;
    survey->input_count = survey->files.count;
    struct search search = {0};
    int status = search_beside(survey, &search, RELATED_NAMES) < 0 ? -1 : match(survey);
    for (enum depth depth = RELATED_NAMES; !status && depth <= ALL_NAMES; depth++)
        if ((status = search_beside(survey, &search, depth)) > 0)
            status = match(survey);
    vfs_names_free(&search.latest);
    ARRAY_FREE(&search.paths.keys);
    return status;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->files.count; i++)
        free(survey->files.items[i].path);
    ARRAY_FREE(&survey->files);
    free(survey->has_files);
    free(survey->matches);
    free(survey->fates);
}
