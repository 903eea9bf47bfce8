/* Different names, in the order in which they were added, and quick to find. */
#ifndef FARO_FORMAT_TYPED_NAME_TABLE_H
#define FARO_FORMAT_TYPED_NAME_TABLE_H

#include "format/schema.h"

/* Starts zeroed. Its holder frees it. */
struct name_table {
    struct buffer fields;
    ARRAY(size_t) ends; /* of each field, with its NUL */
    uint32_t *slots;    /* a name's number plus 1, or 0 */
    size_t slot_count;
};

/* -1 if it is not there. */
ptrdiff_t name_table_find(const struct name_table *table, faro_bytes name);
/* For a name that is not there, and has no NUL. */
int name_table_add(struct name_table *table, faro_bytes name, struct error *error);
void name_table_clear(struct name_table *table);
void name_table_free(struct name_table *table);

/* A NUL follows it. */
static inline faro_bytes name_table_get(const struct name_table *table, size_t number)
{
    size_t start = number ? table->ends.items[number - 1] : 0;
    return bytes_of(table->fields.data + start, table->ends.items[number] - start - 1);
}

#endif
