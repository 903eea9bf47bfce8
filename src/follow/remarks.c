/* What a follower tells of its files. */
#include "follow/survey.h"

/* Of one kind in one survey, where they can be about all files at once. */
#define MOST_REMARKS 3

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

int survey_refuse_conflicts(const struct survey *survey)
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

void survey_tell_remarks(const struct survey *survey)
{
    tell_of_strays(survey);
    for (size_t i = 0; i < survey->files.count; i++)
        if (survey->matches[i].other)
            tell_remark(survey->watcher, survey->files.items[i].path, &survey->matches[i]);
}

void survey_tell_of_missing_inputs(const struct survey *survey)
{
    const struct job_request *job = &survey->watcher->request->settings->request;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!survey->has_files[i] && !vfs_exists(job->inputs.items[i]))
            watcher_note(survey->watcher, "input %s is not there yet", job->inputs.items[i]);
}
