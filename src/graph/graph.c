#include "graph/graph.h"

#include <assert.h>

const char *edge_kind_name(enum edge_kind kind)
{
    static const char *const names[] = {"one-to-one", "broadcast", "sorted", "unsorted"};
    return names[kind];
}

uint64_t dataset_size(const struct dataset *dataset)
{
    uint64_t size = 0;
    for (size_t i = 0; i < dataset->sizes.count; i++)
        size += dataset->sizes.items[i];
    return size;
}

void edges_encode(const edge_list *edges, struct buffer *to)
{
    wire_put(to, edges->count);
    for (size_t i = 0; i < edges->count; i++) {
        const struct edge *edge = &edges->items[i];
        wire_put(to, edge->kind);
        wire_put(to, edge->step);
        wire_put(to, (uint64_t)(edge->argument - FARO_ALL_INPUTS));
        wire_put(to, edge->key_type);
        wire_put(to, edge->value_type);
        wire_put(to, edge->partitions);
        wire_put(to, edge->first_map);
    }
}

bool edges_decode(edge_list *edges, struct wire *from)
{
    for (size_t left = wire_get_count(from); left > 0; left--) {
        struct edge edge;
        edge.kind = (enum edge_kind)wire_get(from);
        edge.step = (uint32_t)wire_get(from);
        edge.argument = (int)wire_get(from) + FARO_ALL_INPUTS;
        edge.key_type = (faro_type)wire_get(from);
        edge.value_type = (faro_type)wire_get(from);
        edge.partitions = (uint32_t)wire_get(from);
        edge.first_map = (uint32_t)wire_get(from);
        if (!ARRAY_PUSH(edges, edge))
            return false;
    }
    return true;
}

json_t *edges_to_json(const edge_list *edges)
{
    json_t *list = json_array();
    for (size_t i = 0; i < edges->count; i++) {
        const struct edge *edge = &edges->items[i];
        if (json_array_append_new(list, json_pack("{ss si}", "edge", edge_kind_name(edge->kind),
                                                  edge->step ? "step" : "argument",
                                                  edge->step ? (int)edge->step : edge->argument))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool feeds_one_to_one(const struct edge *edge, uint32_t map)
{
    return edge->kind == EDGE_ONE_TO_ONE && map >= edge->first_map &&
           map - edge->first_map < edge->partitions;
}

const struct edge *edge_of_map(const edge_list *edges, uint32_t map)
{
    size_t i = 0;
    while (i < edges->count && !feeds_one_to_one(&edges->items[i], map))
        i++;
    assert(i < edges->count);
    return &edges->items[i];
}

struct partition_range edge_partitions_of_map(const struct edge *edge, uint32_t map)
{
    if (edge->kind == EDGE_BROADCAST)
        return (struct partition_range){0, edge->partitions};
    if (!edge->step || !feeds_one_to_one(edge, map))
        return (struct partition_range){0};
    return (struct partition_range){map - edge->first_map, map - edge->first_map + 1};
}

void partition_place_encode(struct partition_place place, struct buffer *to)
{
    wire_put(to, place.step);
    wire_put(to, place.partition);
    wire_put(to, (uint64_t)place.holder);
}

struct partition_place partition_place_decode(struct wire *from)
{
    struct partition_place place;
    place.step = (uint32_t)wire_get(from);
    place.partition = (uint32_t)wire_get(from);
    place.holder = (int)wire_get(from);
    return place;
}
