#include "follow/ledger.h"

enum {
    IS_WHOLE = 1,
    IS_OF_PACKED = 2,
    ENDS_OPEN = 4,
    WAS_TRUNCATED = 8,
    WAS_ABSENT = 16,
    IS_SUPERSEDED = 32,
};

static void free_entry(struct ledger_entry *entry)
{
    free(entry->path);
    free(entry->first_path);
    free(entry->watch.waits_since);
    *entry = (struct ledger_entry){0};
}

static struct ledger_entry *add_entry(struct file_ledger *ledger, uint64_t number, const char *path,
                                      const char *first_path)
{
    struct ledger_entry entry = {number, .path = strdup(path), .first_path = strdup(first_path)};
    if (!entry.path || !entry.first_path || !ARRAY_PUSH(&ledger->entries, entry)) {
        free_entry(&entry);
        return NULL;
    }
    ledger->latest_number = number;
    return &ledger->entries.items[ledger->entries.count - 1];
}

struct ledger_entry *file_ledger_add(struct file_ledger *ledger, const char *path)
{
    return add_entry(ledger, ledger->latest_number + 1, path, path);
}

/* If memory runs out, it is only remembered for longer. */
void file_ledger_forget(struct file_ledger *ledger, struct ledger_entry *entry)
{
    if (!entry->is_stored || ARRAY_PUSH(&ledger->forgotten, entry->number))
        free_entry(entry);
}

void file_ledger_close_gaps(struct file_ledger *ledger)
{
    size_t kept = 0;
    for (size_t i = 0; i < ledger->entries.count; i++)
        if (ledger->entries.items[i].path && kept++ != i)
            ledger->entries.items[kept - 1] = ledger->entries.items[i];
    ledger->entries.count = kept;
}

void file_ledger_free(struct file_ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++)
        free_entry(&ledger->entries.items[i]);
    ARRAY_FREE(&ledger->entries);
    ARRAY_FREE(&ledger->forgotten);
    ledger->latest_number = 0;
}

/* ---- As rows ---- */

void ledger_entry_put(const struct ledger_entry *entry, const struct consumption *consumed,
                      struct kv_batch *batch)
{
    const struct file_facts *facts = &entry->facts;
    const struct fingerprint_of_file *print = &consumed->print;
    unsigned flags = consumed->is_whole * IS_WHOLE | print->is_of_packed * IS_OF_PACKED |
                     consumed->ends_open * ENDS_OPEN | entry->was_truncated * WAS_TRUNCATED |
                     entry->was_absent * WAS_ABSENT | entry->is_superseded * IS_SUPERSEDED;
    const uint64_t numbers[] = {entry->argument,
                                flags,
                                facts->inode,
                                facts->size,
                                (uint64_t)facts->born_ns,
                                (uint64_t)facts->modified_ns,
                                (uint64_t)facts->changed_ns,
                                (uint64_t)entry->gone_at,
                                consumed->layout,
                                print->size,
                                print->opening_size,
                                print->opening_hash};
    struct buffer row = {0};
    wire_put_string(&row, entry->path);
    wire_put_string(&row, strcmp(entry->path, entry->first_path) ? entry->first_path : "");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_put(&row, numbers[i]);
    for (size_t i = 0; i < count_stretches(print->size); i++)
        wire_put(&row, print->hashes[i]);
    kv_batch_put(batch, entry->number, buffer_bytes(&row));
    batch->rows.failed |= row.failed;
    buffer_free(&row);
}

static int take_row(void *ledger, uint64_t number, faro_bytes row, struct error *error)
{
    struct wire from = {row, false};
    const char *path = wire_get_string(&from), *first_path = wire_get_string(&from);
    struct ledger_entry *entry = add_entry(ledger, number, path, *first_path ? first_path : path);
    if (!entry)
        return error_no_memory(error);
    struct fingerprint_of_file *print = &entry->consumed.print;
    entry->is_stored = true;
    entry->argument = (uint32_t)wire_get(&from);
    uint64_t flags = wire_get(&from);
    entry->consumed.is_whole = flags & IS_WHOLE;
    print->is_of_packed = flags & IS_OF_PACKED;
    entry->consumed.ends_open = flags & ENDS_OPEN;
    entry->was_truncated = flags & WAS_TRUNCATED;
    entry->was_absent = flags & WAS_ABSENT;
    entry->is_superseded = flags & IS_SUPERSEDED;
    entry->facts.inode = wire_get(&from);
    entry->facts.size = wire_get(&from);
    entry->facts.born_ns = (int64_t)wire_get(&from);
    entry->facts.modified_ns = (int64_t)wire_get(&from);
    entry->facts.changed_ns = (int64_t)wire_get(&from);
    entry->gone_at = (int64_t)wire_get(&from);
    entry->consumed.layout = wire_get(&from);
    print->size = wire_get(&from);
    print->opening_size = (uint32_t)wire_get(&from);
    print->opening_hash = (uint32_t)wire_get(&from);
    for (size_t i = 0; i < count_stretches(print->size); i++)
        print->hashes[i] = (uint32_t)wire_get(&from);
    return from.failed || !strchr(path, '/') || !strchr(entry->first_path, '/')
               ? error_permanent(error, "a row is malformed")
               : 0;
}

int file_ledger_load(struct file_ledger *ledger, const struct kv_table *table, struct error *error)
{
    return kv_read_ledger(table, take_row, ledger, error);
}
