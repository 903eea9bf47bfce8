/* Entering what matching makes of the files into the ledger. */
#include "follow/survey.h"

#include "base/clock.h"
#include "follow/matching/names.h"

#define MOST_LONG_REMEMBERED 1000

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
    entry->watch.was_missed_twice = entry->gone_at;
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
    survey_tell_remarks(survey);
    for (size_t i = 0; i < survey->files.count; i++) {
        const struct match *match = &survey->matches[i];
        if (match->remark == WAS_MISSED)
            heritages[i] = (struct heritage){match->original, match->argument};
        if (!match->other)
            continue;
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
    bool failed = (!heritages && error_no_memory(survey->error)) ||
                  survey_refuse_conflicts(survey) || take_prints_of_counted(survey, &counted) ||
                  enter_known_files(survey, heritages) ||
                  enter_new_files(survey, heritages, counted.entries.items) ||
                  move_first_paths(survey, known_count);
    if (!failed)
        forget_old_entries(survey);
    file_ledger_free(&counted);
    free(heritages);
    return failed ? -1 : 0;
}

int survey_input(struct watcher *watcher, struct error *error)
{
    struct survey survey = {.watcher = watcher, .error = error};
    watcher->now = clock_read(CLOCK_REALTIME);
    bool failed = survey_list_and_match(&survey) || enter_all(&survey);
    if (!failed && !watcher->has_surveyed)
        survey_tell_of_missing_inputs(&survey);
    watcher->has_surveyed |= !failed;
    survey_free(&survey);
    return failed ? -1 : 0;
}
