#include "sweep/record_index.h"

#include "sweep/config.h"

#include <errno.h>
#include <stdio.h>

struct short_text record_file_name(uint32_t epoch, struct attempt_id attempt)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%u-%u-%u", epoch, attempt.task % MAX_SPLITS,
             attempt.number);
    return name;
}

/* 0 for what is no file of records. */
static uint32_t epoch_of_file(const char *name)
{
    bool is_ours = strlen(name) < sizeof(struct short_text) && !name[strspn(name, "0123456789-")];
    return is_ours ? (uint32_t)strtoul(name, NULL, 10) : 0;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct indexed_file *)left)->name.text,
                  ((const struct indexed_file *)right)->name.text);
}

static int by_key_and_worth(const void *left, const void *right)
{
    const struct indexed_record *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->succeeded != b->succeeded)
        return a->succeeded ? -1 : 1;
    int age =
        a->epoch != b->epoch ? (a->epoch < b->epoch ? -1 : 1) : strcmp(a->file.text, b->file.text);
    age = age ? age : (a->offset > b->offset) - (a->offset < b->offset);
    return a->succeeded ? age : -age;
}

static int add_row(struct record_index *recorded, const struct indexed_file *file,
                   faro_bytes encoded, struct error *error)
{
    struct outcome outcome;
    if (!outcome_decode(&outcome, encoded))
        return 0;
    struct indexed_record row = {outcome.key, !*outcome.failure, epoch_of_file(file->name.text),
                                 file->name,  file->read_to,     recorded->outcomes.size,
                                 encoded.size};
    buffer_append(&recorded->outcomes, encoded.data, encoded.size);
    return !recorded->outcomes.failed && ARRAY_PUSH(&recorded->rows, row) ? 0
                                                                          : error_no_memory(error);
}

static int read_file(struct record_index *recorded, const char *directory,
                     struct indexed_file *file, struct error *error)
{
    struct file_view view = {0};
    char *path = vfs_join(directory, file->name.text, error);
    int state = path && !record_view_open(&view, path, &file->read_to, error) ? RECORD_WHOLE : -1;
    while (state == RECORD_WHOLE || state == RECORD_DAMAGED) {
        struct record_extent extent;
        faro_bytes outcome;
        state = record_read(&view, file->read_to, &extent, &outcome, error);
        if (state == RECORD_WHOLE && add_row(recorded, file, outcome, error))
            state = -1;
        if (state == RECORD_WHOLE || state == RECORD_DAMAGED)
            file->read_to = extent.end;
    }
    file_view_close(&view);
    free(path);
    return state < 0 ? -1 : 0;
}

static int add_new_files(struct record_index *recorded, const char *directory, struct error *error)
{
    struct vfs_names names = {0};
    vfs_refresh(directory);
    int status = vfs_list(directory, &names, error) && errno != ENOENT ? -1 : 0;
    size_t known = recorded->files.count;
    for (size_t i = 0; !status && i < names.list.count; i++) {
        struct indexed_file file = {0};
        snprintf(file.name.text, sizeof file.name.text, "%s", names.list.items[i]);
        if (epoch_of_file(names.list.items[i]) &&
            !(known && bsearch(&file, recorded->files.items, known, sizeof file, by_name)) &&
            !ARRAY_PUSH(&recorded->files, file))
            status = error_no_memory(error);
    }
    vfs_names_free(&names);
    if (recorded->files.count)
        qsort(recorded->files.items, recorded->files.count, sizeof *recorded->files.items, by_name);
    return status;
}

int record_index_read_on(struct record_index *recorded, const char *output, uint32_t first_epoch,
                         struct error *error)
{
    char *directory = vfs_join(output, RECORDS_DIRECTORY, error);
    int status = directory ? add_new_files(recorded, directory, error) : -1;
    for (size_t i = 0; !status && i < recorded->files.count; i++)
        if (epoch_of_file(recorded->files.items[i].name.text) >= first_epoch)
            status = read_file(recorded, directory, &recorded->files.items[i], error);
    free(directory);
    if (recorded->rows.count)
        qsort(recorded->rows.items, recorded->rows.count, sizeof *recorded->rows.items,
              by_key_and_worth);
    return status;
}

void record_index_free(struct record_index *recorded)
{
    ARRAY_FREE(&recorded->files);
    ARRAY_FREE(&recorded->rows);
    buffer_free(&recorded->outcomes);
}

const struct indexed_record *record_index_find(const struct record_index *recorded, uint64_t key)
{
    size_t low = 0;
    for (size_t high = recorded->rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (recorded->rows.items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < recorded->rows.count && recorded->rows.items[low].key == key
               ? &recorded->rows.items[low]
               : NULL;
}

struct outcome record_index_outcome(const struct record_index *recorded,
                                    const struct indexed_record *row)
{
    struct outcome outcome;
    outcome_decode(&outcome,
                   bytes_of(recorded->outcomes.data + row->outcome_at, row->outcome_size));
    return outcome;
}

bool record_index_has_settled(const struct record_index *recorded, uint64_t key, uint64_t run)
{
    const struct indexed_record *row = record_index_find(recorded, key);
    return row && (row->succeeded || record_index_outcome(recorded, row).run == run);
}

void record_index_encode_marks(const struct record_index *recorded, struct buffer *to)
{
    for (size_t i = 0; i < recorded->files.count; i++) {
        wire_put_string(to, recorded->files.items[i].name.text);
        wire_put(to, recorded->files.items[i].read_to);
    }
}

int record_index_decode_marks(struct record_index *recorded, faro_bytes encoded,
                              struct error *error)
{
    for (struct wire from = {encoded, false}; from.rest.size && !from.failed;) {
        struct indexed_file file;
        snprintf(file.name.text, sizeof file.name.text, "%s", wire_get_string(&from));
        file.read_to = wire_get(&from);
        if (!ARRAY_PUSH(&recorded->files, file))
            return error_no_memory(error);
    }
    return 0;
}
