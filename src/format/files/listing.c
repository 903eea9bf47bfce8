#include "format/files/listing.h"

#include "base/units.h"
#include "codec/codec.h"
#include "format/file_view.h"
#include "format/files/glob.h"
#include "format/files/hidden.h"
#include "format/files/output_names.h"
#include "format/files/planned.h"
#include "format/files/region.h"

#include <errno.h>
#include <strings.h>

#define HDFS_HOMES "/user/"
/* Planning hashes this much of the input in all, and then only a little of each further file. */
#define STAMP_ALLOWANCE (32 * MIB)
#define MOST_NAMED 3
#define TOP_OF_LOG (4 * MIB)

/* Paths that a note is about. */
struct tally {
    size_t count;
    struct buffer names; /* of the first few */
};

struct listing {
    struct input_plan *plan;
    const struct params *params;
    file_check *check;
    bool recursive, skips_directories;
    struct region output, destination;
    uint64_t stamp_allowance;
    struct tally hidden, subdirectories;
    const struct input_watcher *watcher; /* who gets the files in place of the plan; or NULL */
    uint32_t argument;
    struct error *error;
};

/* The directories being listed, innermost first. */
struct ancestor {
    struct vfs_status status;
    const struct ancestor *parent;
};

static void tally_add(struct tally *tally, const char *path)
{
    if (tally->count++ < MOST_NAMED)
        buffer_printf(&tally->names, "%s%s", tally->names.size ? ", " : "", path);
}

static void note_passed_over(struct input_plan *plan, const struct tally *tally, const char *one,
                             const char *several, const char *reason)
{
    if (tally->count)
        input_plan_note(plan, "passed over %s %s of the input: %s%s\n%s",
                        format_count((int64_t)tally->count).text, tally->count == 1 ? one : several,
                        buffer_text(&tally->names), tally->count > MOST_NAMED ? ", ..." : "",
                        reason);
}

/* Counts it, if so. `may_be_directory` is false where only files are read. */
static bool hides(struct listing *listing, const char *path, bool may_be_directory)
{
    if (!has_hidden_name(path) || (may_be_directory && is_named_output(path)))
        return false;
    if (!is_job_marker(path))
        tally_add(&listing->hidden, path);
    return true;
}

bool names_a_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/stdin", "/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            return true;
    return false;
}

static int refuse_stream(const char *path, struct error *error)
{
    return error_permanent(error,
                           "input %s is not a regular file: tasks read their input in parallel "
                           "and may read it again, so save a pipe to a file, or give it to 'faro "
                           "run' or 'faro streaming' as an input of its own",
                           path);
}

/* Files such as those in /proc claim to be empty, and would silently yield nothing. */
static int check_size_is_true(const char *path, struct vfs_file *file, struct error *error)
{
    char byte;
    if (vfs_size(file) || vfs_read(file, &byte, 1, 0, error))
        return 0;
    return error_permanent(error, "input %s has content but a size of 0; copy it to a file", path);
}

static bool is_block_index(const char *path)
{
    /* Those of hadoop-lzo, bgzip and tabix. */
    static const char *const endings[] = {(".lzo" BLOCK_INDEX_SUFFIX),
                                          ".gz.gzi",
                                          ".gz.tbi",
                                          ".gz.csi",
                                          ".bgz.gzi",
                                          ".bgz.tbi",
                                          ".bgz.csi",
                                          ".bgzf.gzi",
                                          ".bgzf.tbi",
                                          ".bgzf.csi"};
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) &&
            !strcasecmp(path + length - strlen(endings[i]), endings[i]))
            return true;
    return false;
}

static struct file_stamp take_stamp(struct listing *listing, const char *path,
                                    struct vfs_file *file, const struct vfs_status *status)
{
    /* Nothing writes into the middle of a file in the store. */
    uint64_t allowance = vfs_scheme_of(path) == VFS_LOCAL ? listing->stamp_allowance : 0;
    struct file_stamp stamp = stamp_take(file, status, MAX(allowance, STAMP_LEAST_ALLOWANCE));
    listing->stamp_allowance -= MIN(stamp.hashed, listing->stamp_allowance);
    return stamp;
}

/* `planned` is the file as it was listed before, or NULL. */
static int add_file(struct listing *listing, const char *path, const struct vfs_status *status,
                    const struct input_file *planned)
{
    if (is_block_index(path))
        return 0;
    struct vfs_file *file = vfs_open(path, VFS_READ, listing->error);
    if (!file)
        return -1;
    struct input_file added = {.stamp = planned ? planned->stamp
                                                : take_stamp(listing, path, file, status),
                               .start = planned ? planned->start : 0};
    added.size = added.stamp.size;
    added.modified_ns = added.stamp.modified_ns;
    added.block_size = vfs_scheme_of(path) == VFS_STORE ? status->block_size : 0;
    int result = planned ? 0 : check_size_is_true(path, file, listing->error);
    if (!result && listing->check)
        result = listing->check(path, file, listing->params, listing->error);
    vfs_close(file, NULL);
    if (result)
        return -1;
    added.path = strdup(path);
    if (!added.path || !ARRAY_PUSH(&listing->plan->files, added)) {
        free(added.path);
        return error_no_memory(listing->error);
    }
    listing->plan->total_bytes += added.size - added.start;
    return 0;
}

static int add_planned_files(struct listing *listing, const struct planned_argument *planned)
{
    for (size_t i = 0; i < planned->files.count; i++) {
        const struct input_file *file = &planned->files.items[i];
        struct vfs_status status;
        if (vfs_stat(file->path, &status, listing->error) ||
            stamp_check_input(&file->stamp, file->path, listing->error) ||
            add_file(listing, file->path, &status, file))
            return -1;
    }
    return 0;
}

static bool is_sequence_file(const char *path)
{
    struct error ignored;
    char magic[4];
    struct vfs_file *file = path ? vfs_open(path, VFS_READ, &ignored) : NULL;
    bool is = file && !vfs_read(file, magic, sizeof magic, 0, &ignored) &&
              !memcmp(magic, "SEQ\6", sizeof magic);
    vfs_close(file, NULL);
    return is;
}

/* The path of its data file, which the caller frees, if the directory is a MapFile. */
static char *find_map_file_data(const char *directory)
{
    struct error ignored;
    char *data = vfs_join(directory, "data", &ignored),
         *index = vfs_join(directory, "index", &ignored);
    bool is_map_file = is_sequence_file(data) && is_sequence_file(index);
    free(index);
    if (is_map_file)
        return data;
    free(data);
    return NULL;
}

/* A job logs its notes before its first task, under whichever master planned it. */
static bool is_sampled_output(const char *directory)
{
    static const char note[] = "\"text\":\"" SAMPLE_NOTE;
    struct error ignored;
    struct vfs_names epochs = {0};
    char *logs = vfs_join(directory, LOG_DIRECTORY, &ignored);
    bool found = false;
    if (logs)
        vfs_list(logs, &epochs, &ignored);
    for (size_t i = 0; !found && i < epochs.list.count; i++) {
        struct buffer path = {0};
        struct file_view log;
        faro_bytes top;
        buffer_printf(&path, "%s/%s/events.jsonl", logs, epochs.list.items[i]);
        found = !file_view_open(&log, buffer_text(&path), 0, &ignored) &&
                !file_view_get(&log, 0, TOP_OF_LOG, &top, &ignored) &&
                memmem(top.data, top.size, note, strlen(note));
        file_view_close(&log);
        buffer_free(&path);
    }
    vfs_names_free(&epochs);
    free(logs);
    return found;
}

static int add_path(struct listing *listing, const char *path, const struct ancestor *parent);

/* After a failure. To a watcher, files may come and go. */
static int unless_gone(const struct listing *listing)
{
    return listing->watcher && (errno == ENOENT || errno == ESTALE) ? 0 : -1;
}

static int add_directory(struct listing *listing, const char *path, const struct ancestor *self)
{
    if (self->parent && !listing->recursive && listing->skips_directories) {
        tally_add(&listing->subdirectories, path);
        return 0;
    }
    if (self->parent && !listing->recursive)
        return error_permanent(listing->error,
                               "input %s is a subdirectory; to read those too, pass -D %s=true, or "
                               "to skip them, -D %s=true",
                               path, PARAM_RECURSIVE, PARAM_SKIP_DIRECTORIES);
    for (const struct ancestor *above = self->parent; above; above = above->parent)
        if (vfs_same_file(&above->status, &self->status))
            return error_permanent(listing->error,
                                   "input %s is a loop: it links to a directory above it", path);
    struct vfs_names names;
    int result = vfs_list(path, &names, listing->error) ? unless_gone(listing) : 0;
    if (listing->watcher && is_unfinished_output(&names))
        vfs_names_free(&names);
    if (!result && is_unfinished_output(&names))
        result =
            error_permanent(listing->error,
                            "input %s is the output of a job that has not finished: it has no "
                            "_SUCCESS. Finish that job with --resume or, to read the parts that "
                            "are there, name them as '%s/part-*'",
                            path, path);
    if (!result && !self->parent && !listing->watcher &&
        !params_get(listing->params, PARAM_SAMPLE) && is_sampled_output(path))
        input_plan_note(listing->plan, "input %s was made from only a sample (--sample)", path);
    for (size_t i = 0; !result && i < names.list.count; i++) {
        char *child = vfs_join(path, names.list.items[i], listing->error);
        if (!child || !hides(listing, child, listing->recursive))
            result = child ? add_path(listing, child, self) : -1;
        free(child);
    }
    vfs_names_free(&names);
    return result;
}

static int add_path(struct listing *listing, const char *path, const struct ancestor *parent)
{
    struct ancestor self = {.parent = parent};
    const struct input_watcher *watcher = listing->watcher;
    int64_t born_ns = 0;
    if (watcher ? vfs_stat_afresh(path, &self.status, &born_ns, listing->error)
                : vfs_stat(path, &self.status, listing->error))
        return unless_gone(listing);
    if (region_holds_target(&listing->destination, path, &self.status))
        return error_permanent(listing->error,
                               "input %s is also the output, which the job would replace", path);
    if (self.status.kind == VFS_OTHER)
        return refuse_stream(path, listing->error);
    if (self.status.kind == VFS_FILE && watcher)
        return is_block_index(path) ? 0
                                    : watcher->see(watcher->context, path, listing->argument,
                                                   &self.status, born_ns, listing->error);
    if (self.status.kind == VFS_FILE)
        return add_file(listing, path, &self.status, NULL);
    if (region_is(&listing->output, &self.status))
        return 0;
    const struct input_format *marked = input_format_of_directory(path);
    if (marked)
        return error_permanent(
            listing->error,
            "input %s is a keyed table. A job reads it with --input-format %s, and then "
            "only such tables; beside files, look its keys up, or use SQL and give it a FROM of "
            "its own",
            path, marked->name);
    char *data = find_map_file_data(path);
    int result = data ? add_path(listing, data, &self) : add_directory(listing, path, &self);
    free(data);
    return result;
}

/* Returns 1 if the match was added, 0 if it belongs to the output, or -1. */
static int add_match(struct listing *listing, const char *match)
{
    char *path = vfs_absolute(match, listing->error);
    if (!path)
        return -1;
    int result = 0;
    if (names_a_descriptor(path))
        result = refuse_stream(path, listing->error);
    else if (!region_holds(&listing->output, path))
        result = add_path(listing, path, NULL) ? -1 : 1;
    free(path);
    return result;
}

static int add_matches(struct listing *listing, const char *input, const struct vfs_names *matches)
{
    size_t visible = 0, added = 0;
    for (size_t i = 0; i < matches->list.count; i++) {
        bool is_named = !strcmp(input, matches->list.items[i]) &&
                        params_is_on(listing->params, PARAM_READS_NAMED_HIDDEN);
        if (!is_named && (strays_into_job_log(input, matches->list.items[i]) ||
                          hides(listing, matches->list.items[i], true)))
            continue;
        int result = add_match(listing, matches->list.items[i]);
        if (result < 0)
            return -1;
        visible++;
        added += (size_t)result;
    }
    if (added ||
        (listing->watcher && (!matches->list.count || strcmp(input, *matches->list.items) != 0)))
        return 0;
    if (visible)
        return error_permanent(listing->error, "input %s is part of the job's own output", input);
    if (matches->list.count)
        error_permanent(listing->error, "input %s is hidden: " HIDDEN_RULE, input);
    else if (names_a_descriptor(input) || !strcmp(input, "-"))
        return refuse_stream(input, listing->error);
    else
        error_permanent(listing->error, "input %s %s", input,
                        strpbrk(input, "*?[{") ? "matches no files" : "does not exist");
    if (!matches->list.count && starts_with(input, HDFS_HOMES))
        error_permanent(listing->error,
                        "input %s is not on the ordinary file system; in the store, it would "
                        "be " VFS_STORE_PREFIX "%s",
                        input, input);
    listing->error->bad_path = true;
    return -1;
}

static int add_input(struct listing *listing, const char *input);

static int add_comma_list(struct listing *listing, const char *list)
{
    for (const char *item = list;; item++) {
        size_t length = glob_span(item, ",");
        if (!length)
            return error_permanent(listing->error, "input %s has an empty name in its list", list);
        char *input = strndup(item, length);
        int result = input ? add_input(listing, input) : error_no_memory(listing->error);
        free(input);
        item += length;
        if (result || !*item)
            return result;
    }
}

static int add_input(struct listing *listing, const char *input)
{
    if (!*input)
        return error_permanent(listing->error, "an input path cannot be empty");
    struct vfs_status status;
    bool is_literal = !vfs_stat(input, &status, listing->error);
    if (!is_literal && errno == ENOENT) {
        vfs_refresh(input);
        is_literal = !vfs_stat(input, &status, listing->error);
    }
    /* A long list or pattern is too long for a name. */
    if (!is_literal && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
        return -1;
    if (!is_literal && input[glob_span(input, ",")])
        return add_comma_list(listing, input);

    struct vfs_names matches = {0};
    int result = 0;
    if (!is_literal)
        result = (params_is_on(listing->params, PARAM_DEEP_PATTERNS)
                      ? glob_expand_deep
                      : glob_expand)(input, &matches, listing->error);
    else if (!vfs_names_add(&matches, input))
        result = error_no_memory(listing->error);
    if (!result)
        result = add_matches(listing, input, &matches);
    vfs_names_free(&matches);
    return result;
}

static int add_argument(struct listing *listing, const char *input)
{
    size_t files = listing->plan->files.count, hidden = listing->hidden.count,
           subdirectories = listing->subdirectories.count;
    if (add_input(listing, input))
        return -1;
    if (listing->plan->files.count > files || listing->watcher)
        return 0;
    if (listing->hidden.count > hidden)
        error_permanent(listing->error, "input %s has only hidden files (%s): " HIDDEN_RULE, input,
                        buffer_text(&listing->hidden.names));
    else if (listing->subdirectories.count > subdirectories)
        error_permanent(listing->error,
                        "input %s has only subdirectories; to read them, pass -D %s=true", input,
                        PARAM_RECURSIVE);
    else
        return 0;
    listing->error->bad_path = true;
    return -1;
}

/* That may be meant, as in a join of a table with itself, or come of patterns that overlap. */
static void note_repeated_files(struct input_plan *plan)
{
    struct vfs_names paths = {0};
    struct tally repeated = {0};
    for (size_t i = 0; i < plan->files.count; i++)
        plan->notes.failed |= !ARRAY_PUSH(&paths.list, plan->files.items[i].path);
    vfs_names_sort(&paths);
    for (size_t i = 1; i < paths.list.count; i++)
        if (!strcmp(paths.list.items[i - 1], paths.list.items[i]))
            tally_add(&repeated, paths.list.items[i]);
    if (repeated.count)
        input_plan_note(plan, "read more than once, as often as the input names it: %s%s",
                        buffer_text(&repeated.names), repeated.count > MOST_NAMED ? ", ..." : "");
    buffer_free(&repeated.names);
    ARRAY_FREE(&paths.list);
}

static int list(const struct input_request *request, file_check *check,
                const struct input_watcher *watcher, struct input_plan *plan, struct error *error)
{
    struct listing listing = {.plan = plan,
                              .params = request->params,
                              .check = check,
                              .stamp_allowance = STAMP_ALLOWANCE,
                              .watcher = watcher,
                              .error = error};
    listing.output = region_at(request->output);
    listing.destination = region_at(request->destination);
    int result = params_get_bool(request->params, PARAM_RECURSIVE, &listing.recursive, error);
    if (!result)
        result = params_get_bool(request->params, PARAM_SKIP_DIRECTORIES,
                                 &listing.skips_directories, error);
    if (!result && !request->argument_count)
        result = error_permanent(error, "no input was given");
    for (size_t i = 0, file = plan->files.count; !result && i < request->argument_count; i++) {
        uint32_t argument = listing.argument = request->first_argument + (uint32_t)i;
        const struct planned_argument *planned = planned_files_of(request->planned, argument);
        result = planned ? add_planned_files(&listing, planned)
                         : add_argument(&listing, request->arguments[i]);
        for (; file < plan->files.count; file++)
            plan->files.items[file].argument = argument;
    }
    note_repeated_files(plan);
    note_passed_over(plan, &listing.hidden, "hidden name", "hidden names", HIDDEN_RULE);
    note_passed_over(plan, &listing.subdirectories, "subdirectory", "subdirectories",
                     "-D " PARAM_RECURSIVE "=true reads them");
    buffer_free(&listing.hidden.names);
    buffer_free(&listing.subdirectories.names);
    region_free(&listing.output);
    region_free(&listing.destination);
    if (result)
        error->permanent = true;
    return result;
}

int list_input_files(const struct input_request *request, file_check *check,
                     struct input_plan *plan, struct error *error)
{
    return list(request, check, NULL, plan, error);
}

int watch_input_files(const struct input_request *request, const struct input_watcher *watcher,
                      struct error *error)
{
    struct input_plan notes = {0};
    int status = list(request, NULL, watcher, &notes, error);
    input_plan_free(&notes);
    return status;
}
