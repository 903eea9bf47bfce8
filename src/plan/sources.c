#include "plan/sources.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"
#include "commit/versions/versions.h"
#include "history/side_inputs.h"

#include <inttypes.h>
#include <stdio.h>

#define REFERRED_KEY "referred-"
#define CODE_ALLOWANCE MIB
/* As the log has it. The first release logged none. */
#define LOGGED_SIZING_BY_ROOT 1

/* ---- Describing ---- */

/* NULL for a path that JSON cannot hold as it is. */
static json_t *input_to_json(const struct input_file *file)
{
    const struct file_stamp *stamp = &file->stamp;
    return json_pack("{ss sI sI sI so sI so so sI}", "path", file->path, "size",
                     (json_int_t)stamp->size, "modified", (json_int_t)stamp->modified_ns, "changed",
                     (json_int_t)stamp->changed_ns, "inode", json_hash(stamp->inode), "hashed",
                     (json_int_t)stamp->hashed, "hash", json_hash(stamp->hash), "host",
                     json_hash(stamp->host), "taken", (json_int_t)stamp->taken_ns);
}

static struct file_stamp stamp_from_json(const json_t *file)
{
    return (struct file_stamp){.size = (uint64_t)number_field(file, "size"),
                               .inode = hash_field(file, "inode"),
                               .modified_ns = number_field(file, "modified"),
                               .changed_ns = number_field(file, "changed"),
                               .hashed = (uint64_t)number_field(file, "hashed"),
                               .hash = hash_field(file, "hash"),
                               .host = hash_field(file, "host"),
                               .taken_ns = number_field(file, "taken")};
}

/* Each job of a chain may refer to other files, so a list goes by the names in it. */
static void describe_referred(const struct input_plan *plan, json_t *inputs)
{
    if (!plan->referred.count)
        return;
    json_t *files = json_array();
    uint64_t names = 1;
    for (size_t i = 0; i < plan->referred.count; i++) {
        const struct input_file *file = &plan->referred.items[i];
        names = hash_chain(names, hash_bytes(faro_text(file->path)));
        json_array_append_new(files, json_pack("{so sI sI}", "path", json_text(file->path), "size",
                                               (json_int_t)file->size, "modified",
                                               (json_int_t)file->modified_ns));
    }
    struct short_text key;
    snprintf(key.text, sizeof key.text, REFERRED_KEY "%016" PRIx64, names);
    json_object_set_new(inputs, key.text, files);
}

static json_t *describe_inputs(const struct job_sources *sources)
{
    const struct input_plan *plan = sources->input;
    json_t *inputs = json_object();
    for (size_t first = 0, count, listed = 0; first < plan->files.count; first += count) {
        const struct input_file *file = &plan->files.items[first];
        count = count_files_of_argument(plan, first);
        if (!file->stamp.taken_ns || planned_files_of(&sources->earlier->files, file->argument) ||
            listed + count > MOST_FILES_LISTED)
            continue;
        listed += count;
        json_t *files = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(files, input_to_json(file + i));
        struct short_text key;
        snprintf(key.text, sizeof key.text, "%u", file->argument);
        if (json_array_size(files) == count)
            json_object_set(inputs, key.text, files);
        json_decref(files);
    }
    describe_referred(plan, inputs);
    return inputs;
}

static json_t *code_to_json(const struct code_file *file)
{
    return json_pack("{so so sI sI sb sb sb}", "path", json_text(file->path), "hash",
                     json_hash(file->hash), "modified", (json_int_t)file->modified_ns, "changed",
                     (json_int_t)file->changed_ns, "runs", file->runs, "named", file->is_named,
                     "data", file->is_data);
}

static struct short_text key_of(const struct code_file *file)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, hash_bytes(faro_text(file->path)));
    return key;
}

void sources_describe(const struct job_sources *sources, struct buffer *to)
{
    struct code_file job = {(char *)sources->job, sources->library, .runs = true, .is_named = true};
    json_t *code = json_pack("{so}", CODE_OF_JOB, code_to_json(&job));
    for (size_t i = 0; i < sources->code->list.count; i++) {
        const struct code_file *file = &sources->code->list.items[i];
        to->failed |= json_object_set_new(code, key_of(file).text, code_to_json(file)) != 0;
    }
    json_t *described =
        json_pack("{sI si so so}", "revision", (json_int_t)sources->revision, "sizing",
                  sources->input->sizing == SIZING_BY_ROOT ? LOGGED_SIZING_BY_ROOT : 0, "code",
                  code, "inputs", describe_inputs(sources));
    json_append(to, described);
    json_decref(described);
    buffer_append(to, "", 1);
    for (struct wire paths = {sources->earlier->side_inputs, false}; paths.rest.size;)
        side_input_describe(wire_get_string(&paths), 0, to);
}

/* ---- Watching ---- */

enum watched_role { WATCHED_INPUT, WATCHED_CODE, WATCHED_DATA };

static int watch(const char *path, enum watched_role role, struct buffer *to, struct error *error)
{
    struct file_stamp stamp;
    if (stamp_take_of_path(&stamp, path,
                           role == WATCHED_INPUT ? STAMP_LEAST_ALLOWANCE : CODE_ALLOWANCE, error))
        return -1;
    wire_put(to, role);
    wire_put_string(to, path);
    stamp_encode(&stamp, to);
    return 0;
}

/* Any other file is one that the job's commands make or fill. */
static bool held_data_at_the_start(const struct code_file *file, const struct earlier_plan *earlier)
{
    if (!earlier->code_keys.size)
        return file->hash != EMPTY_CODE_HASH;
    struct short_text key = key_of(file);
    for (struct wire keys = {earlier->code_keys, false}; keys.rest.size && !keys.failed;)
        if (!strcmp(wire_get_string(&keys), key.text))
            return true;
    return false;
}

int watched_files_encode(const struct job_sources *sources, struct buffer *to, struct error *error)
{
    const struct code_files *code = sources->code;
    wire_put_string(to, code->data_advice ? code->data_advice : "");
    for (size_t i = 0; i < code->list.count; i++) {
        const struct code_file *file = &code->list.items[i];
        if (!file->hash || file->is_copied)
            continue;
        /* A program may be one that can be run but not read. */
        if (file->runs)
            watch(file->path, WATCHED_CODE, to, error);
        else if (file->is_data && held_data_at_the_start(file, sources->earlier))
            watch(file->path, WATCHED_DATA, to, error);
    }
    for (size_t i = 0; i < sources->input->referred.count; i++)
        if (watch(sources->input->referred.items[i].path, WATCHED_INPUT, to, error))
            return -1;
    return to->failed ? error_no_memory(error) : 0;
}

static int check_data(const struct file_stamp *stamp, const char *path, const char *advice,
                      struct error *error)
{
    if (!stamp_check_data(stamp, path, error))
        return 0;
    return error->source_changed ? error_append(error, "\n%s", advice) : -1;
}

int watched_files_check(faro_bytes encoded, enum task_kind kind, struct error *error)
{
    struct wire from = {encoded, false};
    const char *data_advice = wire_get_string(&from);
    while (from.rest.size && !from.failed) {
        enum watched_role role = wire_get(&from);
        const char *path = wire_get_string(&from);
        struct file_stamp stamp = stamp_decode(&from);
        if ((role == WATCHED_CODE && stamp_check_code(&stamp, path, error)) ||
            (role == WATCHED_DATA && check_data(&stamp, path, data_advice, error)) ||
            (role == WATCHED_INPUT && kind == TASK_MAP && stamp_check_input(&stamp, path, error)))
            return -1;
    }
    return 0;
}

/* ---- From the log to planning ---- */

static void encode_code_keys(json_t *code, struct buffer *to)
{
    struct buffer keys = {0};
    for (void *at = json_object_iter(code); at; at = json_object_iter_next(code, at))
        if (hash_field(json_object_iter_value(at), "hash") != EMPTY_CODE_HASH)
            wire_put_string(&keys, json_object_iter_key(at));
    wire_put_bytes(to, buffer_bytes(&keys));
    to->failed |= keys.failed;
    buffer_free(&keys);
}

/* A job that is resumed goes on with the version that it holds, whatever has followed that. */
static bool is_one_version(const json_t *files)
{
    return json_array_size(files) == 1 &&
           parse_manifest_path(text_field(json_array_get(files, 0), "path"), &(size_t){0},
                               &(uint64_t){0});
}

void earlier_plan_encode(const struct job_state *logged, enum succession succession,
                         int64_t launch_time, struct buffer *to)
{
    bool code_is_judged_by_files = logged->code || succession == RESUMED_BY_FORCE;
    bool has_begun = logged->name || json_array_size(logged->steps);
    wire_put(to, (uint64_t)(logged->first_launch ? logged->first_launch : launch_time));
    wire_put_string(to, logged->moment ? logged->moment : "");
    wire_put(to, has_begun && !logged->sizing ? SIZING_OF_FIRST_RELEASE : SIZING_BY_ROOT);
    wire_put(to, logged->library);
    wire_put(to, code_is_judged_by_files ? logged->fingerprint.code : 0);
    struct buffer paths = {0};
    for (void *at = json_object_iter(logged->side_inputs); at && succession != SAME_LAUNCH;
         at = json_object_iter_next(logged->side_inputs, at))
        wire_put_string(&paths, text_field(json_object_iter_value(at), "path"));
    wire_put_bytes(to, buffer_bytes(&paths));
    to->failed |= paths.failed;
    buffer_free(&paths);
    encode_code_keys(logged->code, to);
    json_t *files;
    const char *argument;
    json_object_foreach (logged->inputs, argument, files) {
        if (succession != SAME_LAUNCH && !is_one_version(files))
            continue;
        for (size_t i = 0; !starts_with(argument, REFERRED_KEY) && i < json_array_size(files);
             i++) {
            struct input_file file = {(char *)text_field(json_array_get(files, i), "path"),
                                      .argument = (uint32_t)strtoul(argument, NULL, 10),
                                      .stamp = stamp_from_json(json_array_get(files, i))};
            planned_file_encode(&file, to);
        }
    }
}

int earlier_plan_decode(struct earlier_plan *earlier, faro_bytes encoded, struct error *error)
{
    struct wire from = {encoded, false};
    earlier->first_launch = (int64_t)wire_get(&from);
    earlier->moment = wire_get_string(&from);
    earlier->sizing = wire_get(&from);
    earlier->library = wire_get(&from);
    earlier->code = wire_get(&from);
    earlier->side_inputs = wire_get_bytes(&from);
    earlier->code_keys = wire_get_bytes(&from);
    return planned_files_decode(&earlier->files, from.rest, error);
}

/* ---- Comparing ---- */

static bool has_path(json_t *files, const char *path)
{
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!strcmp(text_field(json_array_get(files, i), "path"), path))
            return true;
    return false;
}

static bool files_differ(json_t *then, json_t *now, struct buffer *what)
{
    for (size_t i = 0; i < MAX(json_array_size(then), json_array_size(now)); i++) {
        json_t *old = json_array_get(then, i), *new = json_array_get(now, i);
        struct file_stamp was = stamp_from_json(old), is = stamp_from_json(new);
        const char *old_path = text_field(old, "path"), *path = text_field(new, "path");
        if (old && strcmp(old_path, path) != 0 && !has_path(now, old_path))
            buffer_printf(what, "%s is no longer part of it", old_path);
        else if (strcmp(old_path, path) != 0)
            buffer_printf(what, "%s is new", path);
        else if (was.size != is.size || was.modified_ns != is.modified_ns)
            buffer_printf(what, "%s has another %s", path, was.size != is.size ? "size" : "time");
        else if (was.hashed == is.hashed && was.hash != is.hash)
            buffer_printf(what, "%s has other content", path);
        else
            continue;
        return true;
    }
    return false;
}

static bool inputs_differ(json_t *then, json_t *now, struct buffer *what)
{
    const char *argument;
    json_t *files;
    json_object_foreach (now, argument, files) {
        if (json_object_get(then, argument) &&
            files_differ(json_object_get(then, argument), files, what))
            return true;
    }
    return false;
}

/* A command makes files too, and a user saves other scripts beside a running job's. So a new file
 * counts only if the job runs it. Of the others, a new master stops only for data that was changed
 * since the launch, and is thus not merely its host's own version. */
static const char *code_change(json_t *old, json_t *new, enum succession succession,
                               int64_t launched)
{
    bool runs = json_is_true(json_object_get(new, "runs"));
    uint64_t was = hash_field(old, "hash"), is = hash_field(new, "hash");
    bool is_edited_data = json_is_true(json_object_get(new, "data")) && was != EMPTY_CODE_HASH &&
                          number_field(new, "changed") / 1000 > launched;
    if (was == is || (!runs && (!was || (succession == SAME_LAUNCH && !is_edited_data))))
        return NULL;
    /* An empty file held nothing to depend on. */
    if (!is)
        return was == EMPTY_CODE_HASH ? NULL : "is gone";
    return was ? "has changed" : "is new";
}

static bool code_differs(const struct job_state *logged, json_t *now, enum succession succession,
                         struct buffer *what)
{
    json_t *then = logged->code, *merged = json_copy(now), *file;
    const char *key, *change = NULL;
    json_object_update_missing(merged, then);
    json_object_foreach (merged, key, file) {
        /* One that was named and is not now belongs to another command, which is a parameter. */
        if (*text_field(file, "path") &&
            (change = code_change(json_object_get(then, key), json_object_get(now, key), succession,
                                  logged->launch.started)))
            break;
    }
    if (change)
        buffer_printf(what, "%s%s %s", text_field(file, "path"),
                      strcmp(key, CODE_OF_JOB) ? "" : ", or what it is built from,", change);
    json_decref(merged);
    return change;
}

/* The first release logged no hashes of files, so only their times can tell. */
static bool code_is_newer(int64_t started, json_t *now, struct buffer *what)
{
    for (void *at = json_object_iter(now); at; at = json_object_iter_next(now, at)) {
        json_t *file = json_object_iter_value(at);
        if (json_is_true(json_object_get(file, "runs")) &&
            number_field(file, "modified") / 1000 > started) {
            buffer_printf(what, "%s has changed", text_field(file, "path"));
            return true;
        }
    }
    return false;
}

enum source_change sources_compare(const struct job_state *logged, faro_bytes described,
                                   enum succession succession, struct buffer *what)
{
    if (!logged->code && (!logged->name || succession == SAME_LAUNCH))
        return SOURCES_SAME;
    json_t *now = json_loads(described.data, 0, NULL), *code = json_object_get(now, "code");
    const char *side_input = side_inputs_find_change(
        logged->side_inputs, bytes_after(described, strlen(described.data) + 1));
    enum source_change change = CODE_CHANGED;
    if (!now)
        what->failed = true;
    else if (inputs_differ(logged->inputs, json_object_get(now, "inputs"), what))
        change = INPUT_CHANGED;
    else if (side_input && succession != SAME_LAUNCH)
        buffer_printf(what, "%s, which it reads, has changed", side_input);
    else if (logged->code ? !code_differs(logged, code, succession, what)
                          : !code_is_newer(logged->launch.started, code, what))
        change = SOURCES_SAME;
    json_decref(now);
    return change;
}

int sources_are_revised(const struct job_state *logged, faro_bytes described)
{
    if (!logged->name && !json_array_size(logged->steps))
        return 0;
    json_t *now = json_loads(described.data, 0, NULL);
    int is_revised = now ? number_field(now, "revision") > logged->revision : -1;
    json_decref(now);
    return is_revised;
}

static json_t *code_to_log(json_t *described)
{
    json_t *code = json_object(), *file;
    const char *key;
    json_object_foreach (described, key, file) {
        json_t *path =
            json_is_true(json_object_get(file, "named")) ? NULL : json_object_get(file, "path");
        if (hash_field(file, "hash") &&
            json_object_set_new(
                code, key,
                json_pack("{sO sO*}", "hash", json_object_get(file, "hash"), "path", path))) {
            json_decref(code);
            return NULL;
        }
    }
    return code;
}

bool sources_event(const struct job_state *logged, faro_bytes described, bool replaces_code,
                   json_t **event)
{
    json_t *now = json_loads(described.data, 0, NULL), *inputs = json_object_get(now, "inputs");
    bool has_code = replaces_code || !logged->code,
         has_news = has_code || !now || number_field(now, "revision") > logged->revision ||
                    number_field(now, "sizing") > logged->sizing;
    for (void *at = json_object_iter(inputs); at; at = json_object_iter_next(inputs, at))
        has_news |= !json_equal(json_object_iter_value(at),
                                json_object_get(logged->inputs, json_object_iter_key(at)));
    json_t *code = has_code ? code_to_log(json_object_get(now, "code")) : NULL;
    *event = has_news && (code || !has_code)
                 ? json_pack("{ss sO sO sO* sO}", "event", "sources", "revision",
                             json_object_get(now, "revision"), "sizing",
                             json_object_get(now, "sizing"), "code", code, "inputs", inputs)
                 : NULL;
    json_decref(code);
    json_decref(now);
    return has_news;
}
