/* Planning's look at the first rows, for keys that the job tells apart and the user may not. */
#include "api/columns/column_set.h"
#include "api/context.h"
#include "base/hash.h"

/* Of each set of keys. */
#define MOST_FILES 4
#define MOST_BYTES (256 * KIB)
#define MOST_ROWS 8000
#define SLOTS (1 << 15)

static const struct {
    unsigned change;
    const char *difference, *joining, *parting;
} remedies[] = {
    {SPELL_LOWER, "letter case", PARAM_TABLE_CASE "=lower", PARAM_TABLE_CASE "=keep"},
    {SPELL_TRIMMED, "surrounding spaces", PARAM_TABLE_TRIM "=true", PARAM_TABLE_TRIM "=false"},
    {SPELL_WITHOUT_ZEROS, "leading or trailing zeros", PARAM_TABLE_ZEROS "=drop",
     PARAM_TABLE_ZEROS "=keep"},
};

/* The first spelling of a key, by the hash of its loosest one. */
struct slot {
    uint64_t hash;
    uint32_t start, size; /* in `spellings`; an empty slot has no size */
};

struct review {
    faro_task *task;
    struct column_set *set;
    struct slot *slots;
    size_t used;
    unsigned noted; /* changes */
    struct buffer spellings, loose[2];
    struct error ignored; /* the maps will meet it too, and decide what it means */
};

/* With all undecided changes but the spared ones. */
static faro_bytes loosen(struct review *review, faro_bytes key, unsigned spared, struct buffer *to)
{
    struct key_spelling spelling = review->set->spelling;
    spelling.changes = spelling.undecided & ~spared;
    return respell_fields(spelling, key, to, &review->ignored) ? key : buffer_bytes(to);
}

static bool are_alike(struct review *review, faro_bytes a, faro_bytes b, unsigned spared)
{
    return bytes_equal(loosen(review, a, spared, &review->loose[0]),
                       loosen(review, b, spared, &review->loose[1]));
}

static void note_differences(struct review *review, faro_bytes name, faro_bytes a, faro_bytes b)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (review->noted & remedies[i].change || are_alike(review, a, b, remedies[i].change))
            continue;
        review->noted |= remedies[i].change;
        input_plan_note(review->task->plan,
                        "'%.60s' and '%.60s' were taken for different keys in column '%.60s'. To "
                        "join keys that differ only in %s, say -D %s; if they are different, -D %s",
                        a.data, b.data, name.data, remedies[i].difference, remedies[i].joining,
                        remedies[i].parting);
    }
}

static void compare_spellings(struct review *review, faro_bytes first, faro_bytes later)
{
    if (bytes_equal(first, later) || !are_alike(review, first, later, 0))
        return;
    faro_bytes names = review->set->visible.names, name, a, b;
    while (cut_field(&names, &name) && cut_field(&first, &a) && cut_field(&later, &b))
        note_differences(review, name, a, b);
}

static void meet_key(struct review *review, faro_bytes key)
{
    if (review->set->sought.size) {
        compare_spellings(review, buffer_bytes(&review->set->sought), key);
        return;
    }
    /* The keys of single inputs meet each other, as in a join. */
    uint64_t circle =
        review->set->input == FARO_ALL_INPUTS ? hash_bytes(review->set->visible.names) : 0;
    uint64_t hash = hash_chain(circle, hash_bytes(loosen(review, key, 0, &review->loose[0])));
    size_t at = (hash >> 32) % SLOTS;
    while (review->slots[at].size && review->slots[at].hash != hash)
        at = (at + 1) % SLOTS;
    struct slot *slot = &review->slots[at];
    if (slot->size) {
        compare_spellings(review, bytes_of(review->spellings.data + slot->start, slot->size), key);
    } else if (review->used < SLOTS / 2) {
        uint32_t start = (uint32_t)review->spellings.size;
        buffer_append(&review->spellings, key.data, key.size);
        *slot = (struct slot){hash, start, review->spellings.failed ? 0 : (uint32_t)key.size};
        review->used++;
    }
}

/* False if the file lacks a column. */
static bool find_places(const struct column_set *set, const struct schema *schema)
{
    faro_bytes wanted = set->visible.names;
    size_t *place = set->places;
    for (faro_bytes name; cut_field(&wanted, &name);) {
        ptrdiff_t index = find_name(schema->names, name);
        if (index < 0)
            return false;
        *place++ = (size_t)index;
    }
    return true;
}

static void review_file(struct review *review, const struct input_file *file, size_t files)
{
    faro_task *task = review->task;
    struct column_set *set = review->set;
    struct input_range range = {file->path, 0, file->size};
    const struct input_format *format = task_input_format(task);
    struct reader *reader =
        format ? format->open(&range, &task->spec->params, &review->ignored) : NULL;
    bool reads_on = reader && !column_set_tell_reader(set, reader, &review->ignored) &&
                    find_places(set, &reader->schema);
    task_use_reader(task, reader);
    set->placed_for = task->reader_changes;
    struct batch row;
    for (size_t rows = 0; reads_on && rows < MOST_ROWS / files && !task->failed &&
                          reader->next(reader, &row, &review->ignored) > 0;
         rows++) {
        meet_key(review, faro_fields(task, &set->visible));
        reads_on = row.records[0].position < MOST_BYTES / files;
    }
    task_use_reader(task, NULL);
    reader_close(reader);
    task_step(task);
}

/* Takes files from all over the input, since its spelling often changes with time. */
static void review_set(struct review *review)
{
    const struct input_plan *plan = review->task->plan;
    size_t count = 0, met = 0, taken = 0;
    for (size_t i = 0; i < plan->files.count; i++)
        count += file_has_columns_of(&plan->files.items[i], review->set->input);
    size_t files = MIN(count, MOST_FILES);
    for (size_t i = 0; taken < files && i < plan->files.count; i++) {
        if (!file_has_columns_of(&plan->files.items[i], review->set->input) ||
            met++ != taken * (count - 1) / MAX(files - 1, 1))
            continue;
        review_file(review, &plan->files.items[i], files);
        taken++;
    }
}

static void note_idle_options(faro_task *task)
{
    static const char *const options[] = {PARAM_TABLE_CASE, PARAM_TABLE_ZEROS};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(faro_param(task, options[i], "keep"), "keep") != 0)
            input_plan_note(task->plan, "-D %s changed nothing, since %s took no column as keys",
                            options[i], task->job->name);
}

int task_review_keys(faro_task *task)
{
    struct review review = {.task = task};
    bool has_keys = false;
    for (review.set = task->tables.column_sets; review.set && !task->failed;
         review.set = review.set->next) {
        if (!review.set->are_keys || !review.set->visible.count)
            continue;
        has_keys = true;
        if (!review.slots && !(review.slots = calloc(SLOTS, sizeof *review.slots)))
            faro_fail(task, "out of memory");
        else if (review.set->spelling.undecided)
            review_set(&review);
    }
    if (task->tables.column_sets && !has_keys)
        note_idle_options(task);
    free(review.slots);
    buffer_free(&review.spellings);
    buffer_free(&review.loose[0]);
    buffer_free(&review.loose[1]);
    return task->failed ? -1 : 0;
}
