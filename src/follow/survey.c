/* Listing the input, and entering what matching makes of it into the ledger. */
#include "base/clock.h"
#include "follow/matching.h"
#include "follow/names.h"
#include "follow/watcher.h"
#include "format/files/hidden.h"
#include "format/files/listing.h"

#include <inttypes.h>

#define MINUTE (60 * SECOND)
/* A file that has gone may come back, or turn up as a copy. */
#define LONG_MEMORY (MINUTE * 60 * 24)
#define SHORT_MEMORY MINUTE
#define MOST_LONG_REMEMBERED 1000
/* Of one kind in one survey, where they can be about all files at once. */
#define MOST_REMARKS 3

struct survey {
    struct watcher *watcher;
    ARRAY(struct sighting) files;
    size_t input_count;           /* those come first */
    struct vfs_names input_paths; /* borrowed from them; in order once a directory is searched */
    struct vfs_names searched;    /* directories, in order */
    bool *has_files;              /* for each argument */
    struct match *matches;
    struct fate *fates;
    struct error *error;
};

static void say(const struct watcher *watcher, bool is_warning, const char *format,
                va_list arguments) PRINTF_LIKE(3, 0);

static void say(const struct watcher *watcher, bool is_warning, const char *format,
                va_list arguments)
{
    struct error text;
    error_format(&text, false, format, arguments);
    watcher->host->say(watcher->host, is_warning, text.message);
}

void watcher_note(const struct watcher *watcher, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(watcher, false, format, arguments);
    va_end(arguments);
}

void watcher_warn(const struct watcher *watcher, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(watcher, true, format, arguments);
    va_end(arguments);
}

/* ---- Listing ---- */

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

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_among(const struct vfs_names *sorted, const char *name)
{
    return sorted->list.count && bsearch((void *)&name, (void *)sorted->list.items,
                                         sorted->list.count, sizeof name, compare_names);
}

/* What cannot be seen there is no rotated file. */
static int search_directory(struct survey *survey, const char *directory)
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
            (!has_hidden_name(path) && !is_among(&survey->input_paths, path) &&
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

static faro_bytes directory_in(const char *path)
{
    return bytes_of(path, (size_t)(strrchr(path, '/') + 1 - path));
}

static bool want_directory(const struct survey *survey, struct vfs_names *wanted, const char *path)
{
    char *directory = strndup(path, directory_in(path).size);
    bool fits =
        directory && (is_among(&survey->searched, directory) || vfs_names_add(wanted, directory));
    free(directory);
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
            !want_directory(survey, wanted, file->path))
            return false;
    }
    return true;
}

static bool list_directories_to_search(const struct survey *survey, struct vfs_names *wanted)
{
    const struct file_ledger *ledger = &survey->watcher->ledger;
    bool fits = want_directories_of_fresh_files(survey, wanted);
    for (size_t i = 0; fits && i < ledger->entries.count; i++)
        if (may_lie_outside(survey, i))
            fits = want_directory(survey, wanted, ledger->entries.items[i].path);
    vfs_names_sort(wanted);
    return fits;
}

/* Rotation may take a file out of the input's pattern. 1 if that adds files, 0 if not, or -1. */
static int search_beside_entries(struct survey *survey)
{
    struct vfs_names wanted = {0};
    size_t known = survey->files.count;
    bool fits = list_directories_to_search(survey, &wanted);
    for (size_t i = survey->input_paths.list.count; wanted.list.count && i < survey->input_count;
         i++)
        fits = fits && ARRAY_PUSH(&survey->input_paths.list, survey->files.items[i].path);
    vfs_names_sort(&survey->input_paths);
    int status = fits ? 0 : error_no_memory(survey->error);
    for (size_t i = 0; !status && i < wanted.list.count; i++) {
        const char *directory = wanted.list.items[i];
        if (!i || strcmp(directory, wanted.list.items[i - 1]) != 0)
            status = vfs_names_add(&survey->searched, directory)
                         ? search_directory(survey, directory)
                         : error_no_memory(survey->error);
    }
    vfs_names_sort(&survey->searched);
    vfs_names_free(&wanted);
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

/* ---- Telling ---- */

static int refuse_conflicts(const struct survey *survey)
{
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct ledger_entry *earlier = survey->matches[i].other;
        const char *path = survey->files.items[i].path;
        bool has_its_path = earlier && !strcmp(path, earlier->path);
        if (earlier && survey->matches[i].role == ROLE_CONFLICTS &&
            !survey->watcher->request->forces)
            return error_permanent(
                survey->error,
                "%s %s%s, so reading it could count records twice\n" ADVISE_CHANGED_FILE
                ", or --resume=force, which reads it as a new file",
                path,
                has_its_path ? "has changed within the bytes that were consumed"
                             : "starts with what was consumed as ",
                has_its_path ? "" : earlier->path);
    }
    return 0;
}

static void tell_remark(const struct watcher *watcher, const char *path, const struct match *match)
{
    struct ledger_entry *other = match->other;
    struct short_text consumed = format_size(consumed_of(other));
    if (match->remark == SEEMS_RENAMED)
        watcher_warn(watcher,
                     "%s has the inode and the first %s of %s, so it is taken for that file under "
                     "a new name, and read on from there",
                     path, consumed.text, other->path);
    else if (match->remark == SEEMS_COPIED)
        watcher_warn(
            watcher,
            "%s starts with the %s that were consumed of %s, which has gone, so it is taken "
            "for a copy, and read on from there",
            path, consumed.text, other->path);
    else if (match->remark == IS_ROTATED_COPY)
        watcher_note(watcher, "%s is what was %s, so its consumed part is passed over", path,
                     other->path);
    else if (match->remark == EXTENDS_REPLACED && !other->watch.has_told_of_replacement)
        watcher_warn(watcher,
                     "%s was replaced by a file that starts with the %s that were consumed, so it "
                     "is read on from there",
                     path, consumed.text);
    else if (match->remark == REPLACES && match->role != ROLE_WAITS_IN_DOUBT)
        watcher_warn(watcher,
                     "%s was %s, so it is read from its start. What was consumed stays counted; "
                     "anything that was added just before is lost",
                     path, other->was_truncated ? "truncated or written anew" : "replaced");
    else if (match->remark == REPEATS_START)
        watcher_warn(
            watcher,
            "%s starts with all that was consumed under that name, but the earlier file is "
            "still there under another, so both count",
            path);
    else if (match->remark == REPEATS_REPLACED)
        watcher_warn(watcher,
                     "%s was consumed, and has now replaced %s, which started alike; what the two "
                     "share has counted twice\nwrite each version under a name that starts with _ "
                     "or ends in .tmp, and start anew with --overwrite",
                     other->path, path);
    if (match->remark == EXTENDS_REPLACED)
        other->watch.has_told_of_replacement = true;
}

static void tell_of_strays(const struct survey *survey)
{
    const struct watcher *watcher = survey->watcher;
    size_t moved = 0, unread = 0;
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct match *match = &survey->matches[i];
        const char *path = survey->files.items[i].path;
        if (match->remark == WAS_MISSED)
            watcher_note(watcher, "%s was rotated from %s before it was seen, and is read too",
                         path, match->original);
        if (match->remark == SEEMS_MOVED && moved++ < MOST_REMARKS)
            watcher_warn(watcher,
                         "%s starts with all that was consumed of %s, so it is read on from there",
                         path, match->other->path);
        if (match->remark == MAY_BE_MISSED && unread++ < MOST_REMARKS)
            watcher_warn(
                watcher,
                "%s may have been rotated from %s, but is not read, since INPUT does not match it",
                path, match->original);
    }
    if (moved > MOST_REMARKS)
        watcher_warn(watcher, "%zu more files are taken to have moved", moved - MOST_REMARKS);
    if (unread > MOST_REMARKS)
        watcher_warn(watcher, "nor are %zu more such files", unread - MOST_REMARKS);
}

/* ---- Entering ---- */

static void enter_facts(const struct watcher *watcher, struct ledger_entry *entry,
                        const struct file_facts *facts)
{
    struct file_watch *watch = &entry->watch;
    /* The first survey has only the file's own times, which are by another clock. */
    if (!watch->changed_at && !watcher->has_surveyed)
        watch->changed_at = time_of_last_change(facts, watcher->now);
    else if (!watch->changed_at || !have_same_content(&entry->facts, facts))
        watch->changed_at = watcher->now;
    if (!have_same_content(&entry->facts, facts))
        watch->was_touched = entry->facts.inode == facts->inode &&
                             facts->size == consumed_of(entry) &&
                             facts->size == entry->facts.size && facts->size > FULLY_FINGERPRINTED;
    entry->has_changed |= memcmp(&entry->facts, facts, sizeof *facts) != 0;
    entry->facts = *facts;
}

/* A write changes a file's time before its size, so the warning waits a moment. */
static void enter_emptying(const struct watcher *watcher, struct ledger_entry *entry,
                           const struct match *match)
{
    struct file_watch *watch = &entry->watch;
    watch->may_be_emptied =
        !entry->facts.size && (watch->may_be_emptied || match->remark == MAY_BE_EMPTIED);
    if (watch->may_be_emptied && watcher->now - watch->changed_at < TIME_OF_DOUBT) {
        watch->state = WATCH_IN_DOUBT;
    } else if (watch->may_be_emptied) {
        watch->may_be_emptied = false;
        watcher_warn(watcher,
                     "%s is empty, but has changed since it was last seen, and has no rotated copy "
                     "beside it; any lines that it had meanwhile are lost",
                     entry->path);
    }
}

static int enter_file(struct survey *survey, const struct sighting *file, const struct match *match,
                      struct ledger_entry *entry)
{
    struct file_watch *watch = &entry->watch;
    if (strcmp(entry->path, file->path) != 0) {
        char *path = strdup(file->path);
        if (!path)
            return error_no_memory(survey->error);
        free(entry->path);
        entry->path = path;
        entry->has_changed = true;
    }
    enter_facts(survey->watcher, entry, &file->facts);
    entry->has_changed |= entry->gone_at || (file->is_input && entry->argument != file->argument);
    entry->argument = file->is_input ? file->argument : entry->argument;
    entry->gone_at = 0;
    entry->was_truncated = entry->was_absent = entry->is_superseded = false;
    watch->is_outside = !file->is_input;
    if (match->role == ROLE_WAITS_AS_COPY && watch->state != WATCH_AS_COPY) {
        free(watch->waits_since);
        watch->judged_as = 0;
        if (asprintf(&watch->waits_since,
                     "it looks like a copy of %s; if it is data of its own, give it another name",
                     match->original) < 0)
            watch->waits_since = NULL;
    }
    if (match->role == ROLE_WAITS_AS_DRAFT && !watch->waits_since)
        watch->waits_since = strdup("its name is that of a file which is still being written");
    watch->state = match->role == ROLE_WAITS_AS_COPY    ? WATCH_AS_COPY
                   : match->role == ROLE_WAITS_AS_DRAFT ? WATCH_AS_DRAFT
                   : match->role == ROLE_WAITS_IN_DOUBT ? WATCH_IN_DOUBT
                                                        : WATCH_READY;
    enter_emptying(survey->watcher, entry, match);
    return 0;
}

static void enter_loss(const struct watcher *watcher, struct ledger_entry *entry,
                       const struct fate *fate)
{
    bool is_absent =
        entry->gone_at && watcher->now - entry->gone_at >= TIME_OF_DOUBT && !fate->has_path_taken;
    bool had_unread = entry->facts.size > consumed_of(entry) && !entry->consumed.is_whole;
    if (!consumed_of(entry) && (fate->has_path_taken || entry->watch.state == WATCH_AS_COPY ||
                                has_draft_name(entry->path)))
        entry->is_superseded = true;
    entry->has_changed |= !entry->gone_at || (is_absent && !entry->was_absent);
    if (is_absent && !entry->was_absent && !entry->is_superseded && had_unread)
        watcher_warn(watcher, "%s has gone, and its last %s were never consumed", entry->path,
                     format_size(entry->facts.size - consumed_of(entry)).text);
    entry->gone_at = entry->gone_at ? entry->gone_at : watcher->now;
    entry->was_truncated |= fate->is_truncated;
    entry->was_absent |= is_absent;
    entry->watch.state = WATCH_GONE;
}

/* These come first, since they can fail, and since new entries move the others. */
static int take_prints_of_counted(struct survey *survey, struct file_ledger *counted)
{
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct sighting *file = &survey->files.items[i];
        if (survey->matches[i].role != ROLE_IS_COUNTED)
            continue;
        struct ledger_entry *entry = file_ledger_add(counted, file->path);
        if (!entry)
            return error_no_memory(survey->error);
        entry->consumed.is_whole = true;
        if (fingerprint_take(&entry->consumed.print, file->path, file->facts.size,
                             survey->watcher->params, survey->error))
            return -1;
    }
    return 0;
}

static void supersede(struct ledger_entry *entry, bool has_copy)
{
    entry->is_superseded = entry->has_changed = true;
    entry->was_truncated &= !has_copy;
}

/* What a file without an entry takes over from another entry. */
struct heritage {
    const char *first_path;
    uint32_t argument;
};

static int enter_known_files(struct survey *survey, struct heritage *heritages)
{
    struct watcher *watcher = survey->watcher;
    for (size_t i = 0; i < watcher->ledger.entries.count; i++)
        if (!survey->fates[i].file)
            enter_loss(watcher, &watcher->ledger.entries.items[i], &survey->fates[i]);
    tell_of_strays(survey);
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct match *match = &survey->matches[i];
        if (match->remark == WAS_MISSED)
            heritages[i] = (struct heritage){match->original, match->argument};
        if (!match->other)
            continue;
        tell_remark(watcher, survey->files.items[i].path, match);
        if (match->role == ROLE_IS_COUNTED ||
            (match->remark == REPLACES && match->role != ROLE_WAITS_IN_DOUBT))
            supersede(match->other, match->role == ROLE_IS_COUNTED);
        if (match->role == ROLE_IS_COUNTED)
            heritages[i] = (struct heritage){match->other->first_path, match->other->argument};
    }
    for (size_t i = 0; i < survey->files.count; i++)
        if (survey->matches[i].entry && enter_file(survey, &survey->files.items[i],
                                                   &survey->matches[i], survey->matches[i].entry))
            return -1;
    return 0;
}

static int enter_new_files(struct survey *survey, const struct heritage *heritages,
                           const struct ledger_entry *counted)
{
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct sighting *file = &survey->files.items[i];
        const struct match *match = &survey->matches[i];
        if (!match->role || match->entry)
            continue;
        struct ledger_entry *entry =
            file_ledger_add(&survey->watcher->ledger,
                            heritages[i].first_path ? heritages[i].first_path : file->path);
        if (!entry)
            return error_no_memory(survey->error);
        entry->argument = heritages[i].argument;
        if (match->role == ROLE_IS_COUNTED)
            entry->consumed = counted++->consumed;
        if (enter_file(survey, file, match, entry))
            return -1;
    }
    return 0;
}

/* Rotation goes on from the new place. This comes last, since heritages borrow first paths. */
static int move_first_paths(struct survey *survey, size_t known_count)
{
    for (size_t i = 0; i < known_count; i++) {
        struct ledger_entry *entry = &survey->watcher->ledger.entries.items[i];
        const struct sighting *file = survey->fates[i].file;
        char *moved;
        if (!file || survey->matches[file - survey->files.items].remark != SEEMS_MOVED)
            continue;
        if (asprintf(&moved, "%.*s%s", (int)(strrchr(file->path, '/') - file->path), file->path,
                     strrchr(entry->first_path, '/')) < 0)
            return error_no_memory(survey->error);
        free(entry->first_path);
        entry->first_path = moved;
    }
    return 0;
}

/* An argument without files may be a file system that is not mounted. */
static void forget_old_entries(struct survey *survey)
{
    struct watcher *watcher = survey->watcher;
    size_t last_argument = watcher->request->settings->request.inputs.count - 1, remembered = 0;
    for (size_t i = watcher->ledger.entries.count; i-- > 0;) {
        struct ledger_entry *entry = &watcher->ledger.entries.items[i];
        int64_t memory = remembered < MOST_LONG_REMEMBERED ? LONG_MEMORY : SHORT_MEMORY;
        entry->argument = (uint32_t)MIN(entry->argument, last_argument);
        if (!entry->gone_at)
            continue;
        if (!consumed_of(entry)
                ? watcher->now - entry->gone_at >= SHORT_MEMORY
                : watcher->now - entry->gone_at >= memory && survey->has_files[entry->argument])
            file_ledger_forget(&watcher->ledger, entry);
        else
            remembered++;
    }
    file_ledger_close_gaps(&watcher->ledger);
}

static int enter_all(struct survey *survey)
{
    struct file_ledger counted = {0};
    size_t known_count = survey->watcher->ledger.entries.count;
    struct heritage *heritages = calloc(survey->files.count + 1, sizeof *heritages);
    bool failed = (!heritages && error_no_memory(survey->error)) || refuse_conflicts(survey) ||
                  take_prints_of_counted(survey, &counted) ||
                  enter_known_files(survey, heritages) ||
                  enter_new_files(survey, heritages, counted.entries.items) ||
                  move_first_paths(survey, known_count);
    if (!failed)
        forget_old_entries(survey);
    file_ledger_free(&counted);
    free(heritages);
    return failed ? -1 : 0;
}

/* ---- All ---- */

static int list_and_match(struct survey *survey)
{
    const struct watcher *watcher = survey->watcher;
    const struct job_request *job = &watcher->request->settings->request;
    struct input_request request = {job->inputs.items, job->inputs.count, job->output,
                                    .params = watcher->params};
    if (watch_input_files(&request, &(struct input_watcher){see_input, survey}, survey->error))
        return -1;
    survey->input_count = survey->files.count;
    if (search_beside_entries(survey) < 0 || match(survey))
        return -1;
    int has_more = search_beside_entries(survey);
    return has_more > 0 ? match(survey) : has_more;
}

static void tell_of_missing_inputs(const struct survey *survey)
{
    const struct job_request *job = &survey->watcher->request->settings->request;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!survey->has_files[i] && !vfs_exists(job->inputs.items[i]))
            watcher_note(survey->watcher, "input %s is not there yet", job->inputs.items[i]);
}

int survey_input(struct watcher *watcher, struct error *error)
{
    struct survey survey = {watcher, .error = error};
    survey.has_files = allocate_zeroed(watcher->request->settings->request.inputs.count, error);
    watcher->now = clock_read(CLOCK_REALTIME);
    bool failed = !survey.has_files || list_and_match(&survey) || enter_all(&survey);
    if (!failed && !watcher->has_surveyed)
        tell_of_missing_inputs(&survey);
    watcher->has_surveyed |= !failed;
    for (size_t i = 0; i < survey.files.count; i++)
        free(survey.files.items[i].path);
    ARRAY_FREE(&survey.files);
    ARRAY_FREE(&survey.input_paths.list);
    vfs_names_free(&survey.searched);
    free(survey.has_files);
    free(survey.matches);
    free(survey.fates);
    return failed ? -1 : 0;
}
