#include "keyed/sorting.h"

#include "sort/sorter.h"

/* Each takes a descriptor, and its read-ahead. */
#define MOST_MERGED 200
/* Neighbours that together are no more than this part of a full file become one. */
#define SMALL_PART 8

/* ---- In memory ---- */

struct kv_sorter kv_sorter_for(struct kv_destination *destination, const struct kv_schema *schema,
                               enum kv_duplicates duplicates, size_t memory)
{
    return (struct kv_sorter){{destination, .schema = schema},
                              {schema, .duplicates = duplicates},
                              memory,
                              .is_in_order = true};
}

static struct kv_record record_of(const struct kv_sorter *sorter, size_t item)
{
    struct record record = record_at(sorter->records.data + sorter->items.items[item].offset);
    return (struct kv_record){record.key, record.value};
}

/* Of the items from `first` up to, and without, `past`, which have one key. */
static int write_key(struct kv_sorter *sorter, size_t first, size_t past, struct error *error)
{
    struct kv_record record = record_of(sorter, --past);
    if (UNLIKELY(past > first)) {
        if (kv_row_merger_begin(&sorter->merger, record, error))
            return -1;
        while (past > first)
            if (kv_row_merger_add(&sorter->merger, record_of(sorter, --past).row, error))
                return -1;
        record = kv_row_merger_result(&sorter->merger);
    }
    return kv_writer_add(&sorter->writer, record, error);
}

static int write_held(struct kv_sorter *sorter, struct error *error)
{
    size_t count = sorter->items.count;
    if (!count)
        return 0;
    if (!sorter->is_in_order) {
        struct sort_item *spare = malloc(count * sizeof *spare);
        if (!spare)
            return error_no_memory(error);
        key_sort(sorter->items.items, spare, count, sorter->records.data, NULL);
        free(spare);
    }
    if (!kv_writer_takes(&sorter->writer, record_of(sorter, 0).key) &&
        kv_writer_end_file(&sorter->writer, error))
        return -1;
    for (size_t first = 0, past = 1; first < count; first = past++) {
        while (!sorter->is_in_order && past < count && sorter->items.items[past].repeats_key)
            past++;
        if (write_key(sorter, first, past, error))
            return -1;
    }
    sorter->items.count = sorter->records.size = 0;
    sorter->is_in_order = true;
    return 0;
}

static int hold(struct kv_sorter *sorter, struct kv_record record, struct error *error)
{
    size_t offset = sorter->records.size, count = sorter->items.count;
    sorter->is_in_order =
        sorter->is_in_order &&
        (!count || bytes_compare(record_of(sorter, count - 1).key, record.key) < 0);
    char *room =
        buffer_extend(&sorter->records, record_size_bound(record.key, record.row) + COPY_SLACK);
    if (!room || !ARRAY_PUSH(&sorter->items,
                             (struct sort_item){{key_prefix(record.key)}, (ptrdiff_t)offset}))
        return error_no_memory(error);
    sorter->records.size =
        (size_t)(record_put(room, record.key, record.row) - sorter->records.data);
    return sorter->records.size + sorter->items.count * SORT_COST < sorter->memory
               ? 0
               : write_held(sorter, error);
}

/* A file is begun only once the memory is full, so that a few rows never make two. */
int kv_sorter_add(struct kv_sorter *sorter, struct kv_record record, struct error *error)
{
    return !sorter->items.count && sorter->writer.part.file &&
                   kv_writer_takes(&sorter->writer, record.key)
               ? kv_writer_add(&sorter->writer, record, error)
               : hold(sorter, record, error);
}

int kv_sorter_finish(struct kv_sorter *sorter, struct error *error)
{
    return write_held(sorter, error) ? -1 : kv_writer_end_file(&sorter->writer, error);
}

void kv_sorter_free(struct kv_sorter *sorter)
{
    kv_writer_free(&sorter->writer);
    kv_row_merger_free(&sorter->merger);
    buffer_free(&sorter->records);
    ARRAY_FREE(&sorter->items);
}

/* ---- Files ---- */

int kv_write_merged(struct kv_merge *merge, struct kv_destination *destination,
                    struct kv_layer *layer, struct error *error)
{
    struct kv_writer writer = {destination, .schema = merge->merger.schema};
    struct kv_record record;
    int status;
    while ((status = kv_merge_next(merge, &record, error)) > 0 &&
           !(status = kv_writer_add(&writer, record, error))) {
    }
    status = status ? -1 : kv_writer_end_file(&writer, error);
    for (size_t i = 0; !status && i < writer.written.files.count; i++)
        status = kv_layer_take(layer, &writer.written.files.items[i], error);
    kv_writer_free(&writer);
    return status;
}

struct joining {
    const struct kv_schema *schema;
    enum kv_duplicates duplicates;
    struct kv_destination *destination;
    struct error *error;
};

static int merge_at_once(const struct joining *joining, const struct kv_files *layers, size_t count,
                         struct kv_layer *into)
{
    struct kv_merge merge = {KV_FIRST_KEY, KV_PAST_ALL_KEYS,
                             .merger = {joining->schema, .duplicates = joining->duplicates}};
    int status = 0;
    for (size_t i = 0; !status && i < count; i++)
        status = kv_merge_add(&merge, layers[i], joining->error);
    status = status ? -1 : kv_write_merged(&merge, joining->destination, into, joining->error);
    kv_merge_free(&merge);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level divides the count by MOST_MERGED */
static int merge_in_passes(const struct joining *joining, const struct kv_files *layers,
                           size_t count, struct kv_layer *into)
{
    if (count <= MOST_MERGED)
        return merge_at_once(joining, layers, count, into);
    size_t groups = MIN(divide_up(count, MOST_MERGED), MOST_MERGED);
    struct kv_layer merged[MOST_MERGED] = {0};
    struct kv_files results[MOST_MERGED];
    int status = 0;
    for (size_t i = 0; !status && i < groups; i++) {
        size_t first = count * i / groups;
        status =
            merge_in_passes(joining, layers + first, count * (i + 1) / groups - first, &merged[i]);
        results[i] = kv_files_of(&merged[i]);
    }
    status = status ? -1 : merge_at_once(joining, results, groups, into);
    for (size_t i = 0; i < groups; i++)
        kv_layer_discard(&merged[i]);
    return status;
}

static int compare_first_keys(const void *a, const void *b)
{
    return bytes_compare(buffer_bytes(&((const struct kv_files *)a)->items->first),
                         buffer_bytes(&((const struct kv_files *)b)->items->first));
}

static int compare_ages(const void *a, const void *b)
{
    const struct kv_file *left = ((const struct kv_files *)a)->items;
    const struct kv_file *right = ((const struct kv_files *)b)->items;
    return (left > right) - (left < right);
}

/* How many of the files, which are in the order of their first keys, belong with the first. */
static size_t count_cluster(const struct kv_files *files, size_t count, uint64_t small_size)
{
    faro_bytes last = buffer_bytes(&files->items->last);
    uint64_t size = files->items->size;
    size_t taken = 1;
    for (; taken < count; taken++) {
        const struct kv_file *next = files[taken].items;
        size += next->size;
        if (size > small_size && bytes_compare(buffer_bytes(&next->first), last) > 0)
            break;
        if (bytes_compare(buffer_bytes(&next->last), last) > 0)
            last = buffer_bytes(&next->last);
    }
    return taken;
}

int kv_layer_from_files(struct kv_layer *layer, struct kv_layer *list,
                        const struct kv_schema *schema, enum kv_duplicates duplicates,
                        struct kv_destination *destination, struct error *error)
{
    struct joining joining = {schema, duplicates, destination, error};
    size_t count = list->files.count;
    struct kv_files *files = allocate_zeroed((count + 1) * sizeof *files, error);
    if (!files)
        return -1;
    for (size_t i = 0; i < count; i++)
        files[i] = (struct kv_files){&list->files.items[i], 1};
    qsort(files, count, sizeof *files, compare_first_keys);
    int status = 0;
    for (size_t first = 0, taken; !status && first < count; first += taken) {
        taken = count_cluster(files + first, count - first, destination->full_size / SMALL_PART);
        qsort(files + first, taken, sizeof *files, compare_ages);
        status = taken == 1 ? kv_layer_take(layer, files[first].items, error)
                            : merge_in_passes(&joining, files + first, taken, layer);
    }
    free(files);
    return status;
}
