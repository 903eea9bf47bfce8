/* The job API's look-ups in keyed tables. Each table is opened once in an attempt. */
#include "api/context.h"
#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "keyed/cells.h"
#include "keyed/table.h"

struct keyed_lookup {
    struct keyed_lookup *next;
    struct kv_table table;
    struct buffer key, last_key, text;
    bool has_row; /* of the last key, which is often asked for again with another column */
    struct kv_cells cells;
    char path[];
};

static struct keyed_lookup *find_or_open(faro_task *task, const char *path)
{
    struct keyed_lookup *lookup = task->keyed_lookups;
    while (lookup && strcmp(lookup->path, path) != 0)
        lookup = lookup->next;
    if (task->failed || lookup)
        return task->failed ? NULL : lookup;
    if (!(lookup = allocate_zeroed(sizeof *lookup + strlen(path) + 1, &task->error))) {
        task_failed(task);
        return NULL;
    }
    memcpy(lookup->path, path, strlen(path) + 1);
    lookup->next = task->keyed_lookups;
    task->keyed_lookups = lookup;
    /* Planning may come before an earlier job's notes are cleared away. */
    const char *output = task->attempt ? task->spec->output : NULL;
    if (output && *output ? !kv_table_open_for_job(&lookup->table, path, output, &task->error)
                          : !kv_table_open(&lookup->table, path, 0, &task->error))
        return lookup;
    task_failed(task);
    return NULL;
}

struct kv_table *task_keyed_table(faro_task *task, const char *path)
{
    struct keyed_lookup *lookup = find_or_open(task, path);
    return lookup ? &lookup->table : NULL;
}

static faro_bytes text_of_key(const struct kv_schema *schema, faro_bytes key,
                              char room[DECIMAL_ROOM])
{
    int64_t whole;
    double real;
    if (schema->key_type != KV_TEXT_KEYS && long_decode(key, &whole))
        return bytes_of(room, (size_t)(print_long(room, whole) - room));
    if (schema->key_type != KV_TEXT_KEYS && double_decode(key, &real))
        return bytes_of(room, (size_t)(print_double(room, real) - room));
    /* Fields each end in a NUL. */
    return key.size && !key.data[key.size - 1] && count_fields(key) == schema->key_columns
               ? bytes_of(key.data, key.size - 1)
               : key;
}

static int find_row(struct keyed_lookup *lookup, faro_bytes key, struct error *error)
{
    const struct kv_schema *schema = &lookup->table.schema;
    char room[DECIMAL_ROOM];
    if (kv_key_parse(schema, text_of_key(schema, key, room), &lookup->key, error))
        return -1;
    if (bytes_equal(buffer_bytes(&lookup->key), buffer_bytes(&lookup->last_key)))
        return lookup->has_row;
    struct buffer asked = lookup->key;
    lookup->key = lookup->last_key;
    lookup->last_key = asked;
    struct kv_record record = {.key = buffer_bytes(&asked)};
    int found = kv_table_get(&lookup->table, record.key, &record.row, error);
    lookup->has_row = found > 0;
    return found > 0 && kv_cells_read(&lookup->cells, schema, record, error) ? -1 : found;
}

static int find_value(struct keyed_lookup *lookup, faro_bytes key, const char *name,
                      faro_bytes *value, struct error *error)
{
    const struct kv_schema *schema = &lookup->table.schema;
    ptrdiff_t column = name ? kv_schema_require(schema, faro_text(name), error) : 0;
    int found = column < 0 ? -1 : find_row(lookup, key, error);
    if (found <= 0)
        return found;
    if (name) {
        faro_bytes cell = kv_cells_value(&lookup->cells, (size_t)column);
        *value = cell.data ? cell : FARO_EMPTY;
        return cell.data != NULL;
    }
    lookup->text.size = 0;
    kv_print_values(schema, &lookup->cells, &lookup->text);
    *value = buffer_bytes(&lookup->text);
    return lookup->text.failed ? error_no_memory(error) : 1;
}

bool faro_kv_get(faro_task *task, const char *table, faro_bytes key, const char *column,
                 faro_bytes *value)
{
    *value = FARO_EMPTY;
    if (!table) {
        faro_reject(task, "faro_kv_get was given no table");
        return false;
    }
    struct keyed_lookup *lookup = find_or_open(task, table);
    int found = lookup ? find_value(lookup, key, column, value, &task->error) : 0;
    task->status->activity++;
    if (found < 0) {
        error_prefix(&task->error, "cannot look a key up in %s", table);
        task_failed(task);
    }
    return found > 0;
}

void task_close_keyed_lookups(faro_task *task)
{
    for (struct keyed_lookup *lookup; (lookup = task->keyed_lookups); free(lookup)) {
        task->keyed_lookups = lookup->next;
        kv_table_close(&lookup->table);
        buffer_free(&lookup->key);
        buffer_free(&lookup->last_key);
        buffer_free(&lookup->text);
        ARRAY_FREE(&lookup->cells.list);
    }
}
