#include "store/namespace/volume_table.h"

#include <stdio.h>

void volume_label_encode(const struct volume_label *label, struct buffer *to)
{
    wire_put(to, label->id);
    wire_put(to, (uint64_t)label->recovery << 32 | label->flags);
    wire_put_string(to, label->name);
    wire_put_string(to, label->host);
    wire_put_string(to, label->rack);
}

void volume_label_decode(struct volume_label *label, struct wire *from)
{
    *label = (struct volume_label){.id = wire_get(from)};
    uint64_t state = wire_get(from);
    label->flags = (uint32_t)state;
    label->recovery = (uint32_t)(state >> 32);
    snprintf(label->name, sizeof label->name, "%s", wire_get_string(from));
    snprintf(label->host, sizeof label->host, "%s", wire_get_string(from));
    snprintf(label->rack, sizeof label->rack, "%s", wire_get_string(from));
}

void volume_table_encode(const volume_table *table, struct buffer *to)
{
    for (size_t i = 0; i < table->count; i++)
        volume_label_encode(&table->items[i], to);
}

bool volume_table_decode(volume_table *table, faro_bytes bytes)
{
    volume_table decoded = {0};
    for (struct wire from = {bytes, false}; from.rest.size;) {
        struct volume_label label;
        volume_label_decode(&label, &from);
        if (from.failed || !ARRAY_PUSH(&decoded, label)) {
            ARRAY_FREE(&decoded);
            return false;
        }
    }
    ARRAY_FREE(table);
    *table = decoded;
    return true;
}

struct volume_label *volume_table_find(const volume_table *table, uint64_t id)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].id == id)
            return &table->items[i];
    return NULL;
}

bool volume_table_meets_every_majority(const volume_table *table, volume_test *counts,
                                       void *context)
{
    int lead = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].flags & VOLUME_KEEPS_LOG)
            lead += counts(context, table->items[i].id) ? 1 : -1;
    return lead >= 0;
}

bool volume_table_has_majority(const volume_table *table, volume_test *counts, void *context)
{
    int lead_now = 0, lead_before = 0;
    bool changing = false;
    for (size_t i = 0; i < table->count; i++) {
        const struct volume_label *label = &table->items[i];
        if (!(label->flags & (VOLUME_KEEPS_LOG | VOLUME_KEPT_LOG)))
            continue;
        int vote = counts(context, label->id) ? 1 : -1;
        lead_now += label->flags & VOLUME_KEEPS_LOG ? vote : 0;
        lead_before += label->flags & VOLUME_KEPT_LOG ? vote : 0;
        changing |= (label->flags & VOLUME_KEPT_LOG) != 0;
    }
    return lead_now > 0 && (!changing || lead_before > 0);
}
