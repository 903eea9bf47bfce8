#include "follow/selection.h"

#include "base/hash.h"
#include "follow/matching/names.h"
#include "format/files/planned.h"
#include "format/window.h"

#include <inttypes.h>

/* A file that can be seen to be complete still waits so long, as it may be one of several joined.
 */
#define SHORTEST_WAIT SECOND
/* Decoding here is not parallel, so past this it is left to the job to find a file cut short. */
#define MOST_CHECKED_BYTES (4 * MIB)
/* Over NFS, bytes that have not arrived read as zeros, also before some that have. */
#define SEARCHED_FOR_ZEROS (4 * MIB)
#define PATIENCE_WITH_ZEROS (60 * SECOND)
#define STAMP_ALLOWANCE (64 * KIB)
/* Each batch follows a look at all files, so a backlog of small ones must not take many. */
#define MOST_FILES_IN_BATCH 100000

struct selecting {
    struct watcher *watcher;
    struct selection *selection;
    uint64_t checked_bytes;
    struct error *error;

    /* Of the file at hand. */
    struct ledger_entry *entry;
    const struct input_format *format;
    int64_t quiet; /* for how long it has not changed */
    bool is_finished;
    struct file_stamp stamp; /* from before it was looked into */
};

static const struct input_format *format_of(const struct watcher *watcher, const char *path)
{
    return watcher->format->format_of ? watcher->format->format_of(path) : watcher->format;
}

/* Rotation has compressed it since it was last consumed from. */
static bool is_newly_packed(const struct watcher *watcher, const struct ledger_entry *entry)
{
    return consumed_of(entry) && !entry->consumed.print.is_of_packed &&
           is_compressed(entry->path, watcher->params);
}

uint64_t bytes_waiting(const struct ledger_entry *entry)
{
    return entry->watch.state == WATCH_GONE || entry->watch.has_no_record
               ? 0
               : entry->facts.size - MIN(entry->facts.size, consumed_of(entry));
}

/* ---- Waiting ---- */

static uint64_t hash_of_state(const struct selecting *selecting)
{
    const struct file_facts *facts = &selecting->entry->facts;
    uint64_t hash = hash_chain(hash_chain(facts->inode, facts->size), (uint64_t)facts->modified_ns);
    hash = hash_chain(hash_chain(hash, consumed_of(selecting->entry)), selecting->is_finished);
    return hash_chain_text(hash, selecting->entry->path) | 1;
}

static int give_reason(struct selecting *selecting, const char *reason)
{
    struct file_watch *watch = &selecting->entry->watch;
    free(watch->waits_since);
    watch->waits_since = reason ? strdup(reason) : NULL;
    return reason && !watch->waits_since ? error_no_memory(selecting->error) : 0;
}

/* It need not be looked at again until it changes. */
static int wait_for_change(struct selecting *selecting, const char *reason)
{
    selecting->entry->watch.judged_as = hash_of_state(selecting);
    selecting->entry->watch.has_no_record = !reason;
    return give_reason(selecting, reason);
}

static bool must_be_left_alone(struct selecting *selecting, int64_t time)
{
    bool must = selecting->quiet < time && !selecting->is_finished;
    selecting->selection->waits_briefly |= must && time <= LONGEST_BRIEF_WAIT;
    return must;
}

/* ---- Taking ---- */

static int stamp_start(struct file_stamp *stamp, const char *path, uint64_t size,
                       struct error *error)
{
    struct vfs_pin pin;
    vfs_pin_size(&pin, path, size);
    int status = stamp_take_of_path(stamp, path, STAMP_ALLOWANCE, error);
    vfs_unpin(&pin);
    return !status && stamp->size < size ? error_set(error, "%s has shrunk", path) : status;
}

/* All that was found out must be of one file, which starts with the consumed bytes. The job checks
 * its own stamp, which was taken before this. */
static int check_is_unchanged(const struct selecting *selecting, bool may_grow)
{
    const struct ledger_entry *entry = selecting->entry;
    const struct file_stamp *stamp = &selecting->stamp;
    struct likeness likeness = {.has_all = true};
    struct vfs_status now;
    if ((consumed_of(entry) &&
         fingerprint_compare(&entry->consumed.print, entry->path, selecting->watcher->params,
                             &likeness, selecting->error)) ||
        vfs_stat(entry->path, &now, selecting->error))
        return -1;
    struct file_facts facts = facts_of(&now, 0);
    return likeness.has_all && stamp->inode == entry->facts.inode && now.inode == stamp->inode &&
                   (have_same_content(&facts, &entry->facts) ||
                    (may_grow && !stamp_check_input(stamp, entry->path, selecting->error)))
               ? 0
               : error_set(selecting->error, "%s keeps changing", entry->path);
}

/* The job is to read `path` within the growth, and then so much of the entry's file is consumed. */
static int take(struct selecting *selecting, const char *path, const struct growth *growth,
                struct selected_file selected, uint64_t size)
{
    struct selection *selection = selecting->selection;
    struct ledger_entry *entry = selecting->entry;
    selected.entry = (size_t)(entry - selecting->watcher->ledger.entries.items);
    selected.file = (struct input_file){.argument = entry->argument, .start = growth->start};
    selected.file.stamp = selecting->stamp;
    bool is_all = path == entry->path && growth->end == selecting->stamp.size;
    if (fingerprint_take(&selected.consumed.print, entry->path, size, selecting->watcher->params,
                         selecting->error) ||
        (!is_all && stamp_start(&selected.file.stamp, path, growth->end, selecting->error)) ||
        check_is_unchanged(selecting, !selected.consumed.is_whole))
        return -1;
    if (!(selected.file.path = strdup(path)) || !ARRAY_PUSH(&selection->files, selected)) {
        free(selected.file.path);
        return error_no_memory(selecting->error);
    }
    selection->bytes +=
        selected.consumed.is_whole ? growth->end - growth->start : growth->end - consumed_of(entry);
    return give_reason(selecting, NULL);
}

/* ---- Files that grow ---- */

/* Cuts the size back to the first NUL near the end, for as long as that may be filled in. */
static int stop_at_zeros(struct selecting *selecting, uint64_t *size)
{
    struct ledger_entry *entry = selecting->entry;
    struct file_watch *watch = &entry->watch;
    int64_t now = selecting->watcher->now;
    uint64_t start = MAX(consumed_of(entry), *size - MIN(*size, SEARCHED_FOR_ZEROS));
    struct window window;
    bool failed = window_open(&window, &(struct input_range){entry->path, 0, *size},
                              selecting->watcher->params, false, 0, selecting->error) ||
                  window_fill(&window, sizeof(uint64_t), selecting->error);
    bool has_hole =
        !failed && window.bytes.size && !load64(window.bytes.data) && !consumed_of(entry);
    window_seek(&window, start);
    failed = failed || window_fill(&window, *size - start, selecting->error);
    const char *zero = failed ? NULL : memchr(window.bytes.data, '\0', window.bytes.size);
    uint64_t first_zero = has_hole ? 0
                          : zero   ? start + (uint64_t)(zero - window.bytes.data)
                                   : *size;
    window_close(&window);
    watch->zeros_since = first_zero == *size ? 0 : watch->zeros_since ? watch->zeros_since : now;
    if (failed || first_zero == *size)
        return failed ? -1 : 0;
    if (MAX(now - watch->zeros_since, selecting->quiet) < PATIENCE_WITH_ZEROS &&
        !selecting->is_finished) {
        *size = first_zero;
        return 0;
    }
    return has_hole ? error_permanent(selecting->error,
                                      "%s starts with zeros, as when a file is truncated under a "
                                      "program that does not append to it; have that write with >>",
                                      entry->path)
                    : 0;
}

static int measure_up_to(const struct selecting *selecting, const char *path, uint64_t size,
                         bool is_finished, struct growth *growth)
{
    const struct ledger_entry *entry = selecting->entry;
    struct growing_file file = {path, selecting->watcher->params, consumed_of(entry),
                                size, entry->consumed.ends_open,  is_finished};
    struct vfs_pin pin;
    vfs_pin_size(&pin, path, size);
    int status = selecting->format->measure(&file, growth, selecting->error);
    vfs_unpin(&pin);
    return status;
}

/* It keeps within the batch's room, unless the first record is longer. */
static int measure_within_room(struct selecting *selecting, uint64_t size, struct growth *growth)
{
    const struct ledger_entry *entry = selecting->entry;
    struct selection *selection = selecting->selection;
    for (uint64_t room = selection->most_bytes - selection->bytes;; room *= 2) {
        uint64_t end = consumed_of(entry) + MIN(room, size - consumed_of(entry));
        if (measure_up_to(selecting, entry->path, end,
                          selecting->is_finished && end == entry->facts.size, growth))
            return -1;
        if (end == size || growth->end > consumed_of(entry)) {
            selection->is_full |= end < size;
            return 0;
        }
    }
}

static int refuse_other_reading(const struct selecting *selecting, const struct growth *growth)
{
    const struct ledger_entry *entry = selecting->entry;
    bool has_other_layout =
        entry->consumed.layout && growth->layout && growth->layout != entry->consumed.layout;
    if (!growth->extends_consumed && !has_other_layout)
        return 0;
    if (check_is_unchanged(selecting, true))
        return -1;
    if (selecting->watcher->request->forces) {
        watcher_warn(selecting->watcher, "%s %s", entry->path,
                     has_other_layout ? "is now read otherwise than at first"
                                      : "has added to a record that was consumed, and the rest of "
                                        "it is passed over");
        return 0;
    }
    return has_other_layout
               ? error_permanent(selecting->error,
                                 "%s is now read otherwise than when its first records were "
                                 "consumed, by its name or by its first rows. Say how, as with "
                                 "--input-format or -D table.separator\n" ADVISE_CHANGED_FILE
                                 ", or --resume=force, which reads on",
                                 entry->path)
               : error_permanent(
                     selecting->error,
                     "%s was taken for finished at byte %" PRIu64 ", but its last "
                     "record has grown since; give a longer --finished-after\n" ADVISE_CHANGED_FILE
                     ", or --resume=force, which passes over the rest of that record",
                     entry->path, consumed_of(entry));
}

/* One that is no text may be a download, which is about to get its name. */
static int wait_or_refuse(struct selecting *selecting)
{
    struct error cause = *selecting->error;
    if (!cause.permanent || check_is_unchanged(selecting, true))
        return -1;
    *selecting->error = cause;
    return must_be_left_alone(selecting, LONGEST_BRIEF_WAIT) ? give_reason(selecting, cause.message)
                                                             : -1;
}

static int select_growth(struct selecting *selecting)
{
    struct ledger_entry *entry = selecting->entry;
    uint64_t size = entry->facts.size;
    struct growth growth = {0};
    if (!selecting->format->has_zeros && stop_at_zeros(selecting, &size))
        return -1;
    if (size > consumed_of(entry) && measure_within_room(selecting, size, &growth))
        return wait_or_refuse(selecting);
    if (growth.end <= consumed_of(entry))
        return size < entry->facts.size
                   ? give_reason(selecting, "it has zeros, which may be yet to be written over")
                   : wait_for_change(selecting, growth.waits_since);
    struct consumption consumed = {.ends_open = growth.ends_open,
                                   .layout =
                                       growth.layout ? growth.layout : entry->consumed.layout};
    return refuse_other_reading(selecting, &growth)
               ? -1
               : take(selecting, entry->path, &growth, (struct selected_file){.consumed = consumed},
                      growth.end);
}

/* ---- Whole files ---- */

/* Gives the size of all its data, and writes that to a file if there is one. */
static int decode(const struct watcher *watcher, const char *path, struct vfs_file *to,
                  uint64_t *size, struct error *error)
{
    struct window window;
    int status = window_open(&window, &(struct input_range){path, 0, 0}, watcher->params, false,
                             WINDOW_READ_SIZE, error);
    while (!status && !window_at_file_end(&window)) {
        status = window_fill(&window, WINDOW_READ_SIZE, error);
        faro_bytes piece = window_take(&window, window.bytes.size).data;
        if (!status && to)
            status = vfs_write(to, piece.data, piece.size, error);
    }
    *size = window.offset;
    window_close(&window);
    return status;
}

static int check_is_complete(const struct watcher *watcher, const char *path, struct error *error)
{
    const struct input_format *format = format_of(watcher, path);
    const struct codec *codec;
    /* A codec that is missing is for the job to report. */
    if (is_compressed(path, watcher->params))
        return codec_for_input(path, watcher->params, &codec, error)
                   ? 0
                   : decode(watcher, path, NULL, &(uint64_t){0}, error);
    if (!format->check_is_complete)
        return 0;
    struct vfs_file *file = vfs_open(path, VFS_READ, error);
    int status = file ? format->check_is_complete(path, file, watcher->params, error) : -1;
    vfs_close(file, NULL);
    return status;
}

/* After an error in reading it. */
static int wait_until_complete(struct selecting *selecting)
{
    struct error *error = selecting->error;
    selecting->entry->watch.is_doubted = true;
    if (!error->permanent)
        return -1;
    error_prefix(error, "it does not seem complete");
    return wait_for_change(selecting, error->message);
}

static int select_whole(struct selecting *selecting)
{
    const struct watcher *watcher = selecting->watcher;
    const struct ledger_entry *entry = selecting->entry;
    bool is_packed = is_compressed(entry->path, watcher->params);
    /* HDF5 is sound whenever its writer has flushed it. */
    bool shows_its_end = is_packed || (selecting->format->check_is_complete &&
                                       selecting->format->kind != DATA_ARRAYS);
    int64_t asked = watcher->request->finished_after;
    if (must_be_left_alone(selecting, shows_its_end             ? SHORTEST_WAIT
                                      : asked != NEVER_FINISHED ? asked
                                                                : LONGEST_BRIEF_WAIT))
        return give_reason(selecting, "it has changed too lately to be taken for complete");
    bool is_checked = !selecting->is_finished &&
                      (!is_packed || entry->watch.is_doubted ||
                       (selecting->quiet < LONGEST_BRIEF_WAIT &&
                        selecting->checked_bytes + entry->facts.size <= MOST_CHECKED_BYTES));
    selecting->checked_bytes += is_checked ? entry->facts.size : 0;
    if (is_checked && check_is_complete(watcher, entry->path, selecting->error))
        return wait_until_complete(selecting);
    return take(selecting, entry->path, &(struct growth){.end = entry->facts.size},
                (struct selected_file){.consumed.is_whole = true,
                                       .is_unchecked = !is_checked && !selecting->is_finished},
                entry->facts.size);
}

static int refuse_grown_whole(const struct selecting *selecting)
{
    return error_permanent(
        selecting->error,
        "%s was consumed as a whole, and has grown since. Write such a file under a name that "
        "starts with _, and then rename it\n" ADVISE_CHANGED_FILE
        ", or --resume=force, which reads all of it again",
        selecting->entry->path);
}

/* A job cannot start in the middle of a compressed file, so it gets a plain one. */
static int select_rest_of_packed(struct selecting *selecting)
{
    const struct ledger_entry *entry = selecting->entry;
    struct error *error = selecting->error;
    faro_bytes name = plain_name(strrchr(entry->path, '/') + 1);
    struct buffer path = {0};
    struct growth growth;
    uint64_t size = 0;
    buffer_printf(&path, "%s/%" PRIu64, selecting->selection->directory, entry->number);
    bool failed = vfs_make_directories(buffer_text(&path), error);
    buffer_printf(&path, "/%.*s", (int)name.size, name.data);
    struct vfs_file *file = failed ? NULL : vfs_open(buffer_text(&path), VFS_CREATE, error);
    failed = !file || decode(selecting->watcher, entry->path, file, &size, error);
    failed = vfs_close(file, failed ? NULL : error) || failed ||
             measure_up_to(selecting, path.data, size, true, &growth) ||
             refuse_other_reading(selecting, &growth) ||
             take(selecting, path.data, &growth, (struct selected_file){.consumed.is_whole = true},
                  entry->facts.size);
    buffer_free(&path);
    return failed ? -1 : 0;
}

static int select_newly_packed(struct selecting *selecting)
{
    const struct watcher *watcher = selecting->watcher;
    struct ledger_entry *entry = selecting->entry;
    struct consumption whole = {.is_whole = true};
    uint64_t size;
    if (must_be_left_alone(selecting, SHORTEST_WAIT))
        return 0;
    if (decode(watcher, entry->path, NULL, &size, selecting->error))
        return wait_until_complete(selecting);
    if (size > consumed_of(entry) && !entry->consumed.is_whole)
        return select_rest_of_packed(selecting);
    if (size > consumed_of(entry))
        return refuse_grown_whole(selecting);
    if (fingerprint_take(&whole.print, entry->path, entry->facts.size, watcher->params,
                         selecting->error) ||
        check_is_unchanged(selecting, false))
        return -1;
    entry->consumed = whole;
    entry->has_changed = true;
    return give_reason(selecting, NULL);
}

/* ---- All files ---- */

static void tell_of_touch(const struct selecting *selecting)
{
    struct ledger_entry *entry = selecting->entry;
    if (!entry->watch.was_touched || selecting->quiet < SHORTEST_WAIT)
        return;
    entry->watch.was_touched = false;
    watcher_warn(selecting->watcher,
                 "%s was written to or touched, but has not grown. It seems the same where it was "
                 "compared, so it is not read again",
                 entry->path);
}

static int look_into_file(struct selecting *selecting)
{
    const struct watcher *watcher = selecting->watcher;
    struct ledger_entry *entry = selecting->entry;
    selecting->format = format_of(watcher, entry->path);
    if (stamp_start(&selecting->stamp, entry->path, entry->facts.size, selecting->error))
        return -1;
    if (is_newly_packed(watcher, entry))
        return select_newly_packed(selecting);
    bool grows = selecting->format->measure && !is_compressed(entry->path, watcher->params);
    if (consumed_of(entry) && (entry->consumed.is_whole || !grows)) {
        if (!watcher->request->forces)
            return refuse_grown_whole(selecting);
        watcher_warn(watcher, "%s has grown, and all of it is read again", entry->path);
        entry->consumed = (struct consumption){0};
    }
    return grows ? select_growth(selecting) : select_whole(selecting);
}

static int select_file(struct selecting *selecting)
{
    struct selection *selection = selecting->selection;
    struct ledger_entry *entry = selecting->entry;
    if ((entry->facts.size <= consumed_of(entry) && !is_newly_packed(selecting->watcher, entry)) ||
        entry->watch.judged_as == hash_of_state(selecting))
        return 0;
    entry->watch.has_no_record = false;
    if (selection->bytes >= selection->most_bytes ||
        selection->files.count == MOST_FILES_IN_BATCH) {
        selection->is_full = true;
        return 0;
    }
    struct vfs_hold hold;
    vfs_hold_open(&hold, entry->path);
    int status = look_into_file(selecting);
    vfs_release(&hold);
    return status;
}

int select_batch(struct watcher *watcher, struct selection *selection, struct error *error)
{
    struct selecting selecting = {watcher, selection, .error = error};
    int64_t finished_after = watcher->request->finished_after;
    for (size_t i = 0; i < watcher->ledger.entries.count; i++) {
        struct ledger_entry *entry = selecting.entry = &watcher->ledger.entries.items[i];
        struct file_watch *watch = &entry->watch;
        selecting.quiet = watcher->now - watch->changed_at;
        selecting.is_finished =
            finished_after != NEVER_FINISHED && selecting.quiet >= finished_after;
        selection->waits_briefly |= watch->state == WATCH_IN_DOUBT;
        tell_of_touch(&selecting);
        if (watch->state == WATCH_READY && select_file(&selecting))
            return -1;
        if (!bytes_waiting(entry))
            watch->waiting_since = 0;
        else if (!watch->waiting_since)
            watch->waiting_since = watch->changed_at;
        if (watch->state == WATCH_READY && watch->waiting_since && finished_after > 0)
            must_be_left_alone(&selecting, finished_after);
    }
    return 0;
}

/* ---- The batch ---- */

static int encode_example(const struct ledger_entry *entry, struct buffer *to, struct error *error)
{
    struct input_file file = {entry->path, .argument = entry->argument,
                              .start = consumed_of(entry)};
    if (stamp_start(&file.stamp, entry->path, consumed_of(entry), error))
        return -1;
    planned_file_encode(&file, to);
    return 0;
}

/* A table has the columns of its first file, so each batch gets that one too, with nothing to read.
 */
int selection_encode(const struct watcher *watcher, const struct selection *selection,
                     struct buffer *to, struct error *error)
{
    bool *has_file = allocate_zeroed(watcher->request->settings->request.inputs.count, error);
    const struct selected_file *next = selection->files.items;
    int status = has_file ? 0 : -1;
    for (size_t i = 0, taken = 0; !status && i < watcher->ledger.entries.count; i++) {
        const struct ledger_entry *entry = &watcher->ledger.entries.items[i];
        if (taken < selection->files.count && next[taken].entry == i)
            planned_file_encode(&next[taken++].file, to);
        else if (watcher->format->kind == DATA_TABLE && !has_file[entry->argument] &&
                 entry->watch.state == WATCH_READY && consumed_of(entry) &&
                 !strcmp(entry->path, entry->first_path))
            status = encode_example(entry, to, error);
        else
            continue;
        has_file[entry->argument] = true;
    }
    free(has_file);
    return !status && to->failed ? error_no_memory(error) : status;
}

void selection_put(const struct watcher *watcher, const struct selection *selection,
                   struct kv_batch *batch)
{
    const struct file_ledger *ledger = &watcher->ledger;
    const struct selected_file *next = selection->files.items;
    for (size_t i = 0; i < ledger->forgotten.count; i++)
        kv_batch_put(batch, ledger->forgotten.items[i], (faro_bytes){0});
    for (size_t i = 0, taken = 0; i < ledger->entries.count; i++) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        if (taken < selection->files.count && next[taken].entry == i)
            ledger_entry_put(entry, &next[taken++].consumed, batch);
        else if (entry->has_changed)
            ledger_entry_put(entry, &entry->consumed, batch);
    }
}

void selection_apply(struct watcher *watcher, const struct selection *selection)
{
    struct file_ledger *ledger = &watcher->ledger;
    for (size_t i = 0; i < selection->files.count; i++) {
        struct ledger_entry *entry = &ledger->entries.items[selection->files.items[i].entry];
        entry->consumed = selection->files.items[i].consumed;
        entry->has_changed = true;
        entry->watch.zeros_since = 0;
        if (!selection->is_full || !bytes_waiting(entry))
            entry->watch.waiting_since = 0;
    }
    for (size_t i = 0; i < ledger->entries.count; i++) {
        ledger->entries.items[i].is_stored |= ledger->entries.items[i].has_changed;
        ledger->entries.items[i].has_changed = false;
    }
    ledger->forgotten.count = 0;
}

static enum blame blame_file(const struct ledger_entry *entry)
{
    struct vfs_status status;
    struct error ignored;
    if (vfs_stat(entry->path, &status, &ignored) || status.inode != entry->facts.inode ||
        status.size < entry->facts.size)
        return FILES_WERE_UNFIT;
    struct file_facts now = facts_of(&status, 0);
    return have_same_content(&now, &entry->facts) ? FILES_ARE_SAME : FILES_HAVE_GROWN;
}

/* Any entry may have been the example of its table. */
enum blame selection_blame(struct watcher *watcher, const struct selection *selection)
{
    enum blame blame = FILES_ARE_SAME;
    struct error cause;
    for (size_t i = 0; i < selection->files.count; i++) {
        const struct selected_file *selected = &selection->files.items[i];
        struct ledger_entry *entry = &watcher->ledger.entries.items[selected->entry];
        enum blame own = blame_file(entry);
        entry->watch.is_doubted |=
            selected->is_unchecked && check_is_complete(watcher, entry->path, &cause);
        if ((selected->is_unchecked && entry->watch.is_doubted) ||
            stamp_check_input(&selected->file.stamp, selected->file.path, &cause))
            own = FILES_WERE_UNFIT;
        blame = MAX(blame, own);
    }
    for (size_t i = 0;
         !blame && watcher->format->kind == DATA_TABLE && i < watcher->ledger.entries.count; i++)
        if (watcher->ledger.entries.items[i].watch.state == WATCH_READY)
            blame = blame_file(&watcher->ledger.entries.items[i]);
    return blame;
}

void selection_free(struct selection *selection)
{
    for (size_t i = 0; i < selection->files.count; i++)
        free(selection->files.items[i].file.path);
    ARRAY_FREE(&selection->files);
}
