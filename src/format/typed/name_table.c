#include "format/typed/name_table.h"

#include "base/hash.h"

#define FEWEST_SLOTS 32

static uint32_t *slot_of(const struct name_table *table, faro_bytes name)
{
    for (size_t at = hash_bytes(name);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || bytes_equal(name_table_get(table, *slot - 1), name))
            return slot;
    }
}

ptrdiff_t name_table_find(const struct name_table *table, faro_bytes name)
{
    return table->slots ? (ptrdiff_t)*slot_of(table, name) - 1 : -1;
}

static bool grow(struct name_table *table)
{
    size_t count = MAX(2 * table->slot_count, FEWEST_SLOTS);
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    for (size_t i = 0; i < table->ends.count; i++)
        *slot_of(table, name_table_get(table, i)) = (uint32_t)i + 1;
    return true;
}

int name_table_add(struct name_table *table, faro_bytes name, struct error *error)
{
    buffer_append(&table->fields, name.data, name.size);
    buffer_append(&table->fields, "", 1);
    if (table->fields.failed || (2 * table->ends.count >= table->slot_count && !grow(table)) ||
        !ARRAY_PUSH(&table->ends, table->fields.size))
        return error_no_memory(error);
    *slot_of(table, name) = (uint32_t)table->ends.count;
    return 0;
}

/* One row of very many names must not make all later ones slow. */
void name_table_clear(struct name_table *table)
{
    if (table->slot_count > 8 * MAX(table->ends.count, FEWEST_SLOTS))
        name_table_free(table);
    else if (table->slots)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->fields.size = table->ends.count = 0;
}

void name_table_free(struct name_table *table)
{
    buffer_free(&table->fields);
    ARRAY_FREE(&table->ends);
    free(table->slots);
    *table = (struct name_table){0};
}
