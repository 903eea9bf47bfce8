/* From rows in any order to a layer, in two steps that may lie in different processes: sorting what
 * fits in memory into files, and merging those files that overlap. */
#ifndef FARO_KEYED_SORTING_H
#define FARO_KEYED_SORTING_H

#include "keyed/file_writer.h"
#include "keyed/merge.h"
#include "sort/key_sort.h"

/* Rows that come in order go straight into the files. */
struct kv_sorter {
    struct kv_writer writer; /* whose files may overlap; of two, the later has the later rows */
    struct kv_row_merger merger;
    size_t memory;
    struct buffer records;
    ARRAY(struct sort_item) items;
    bool is_in_order;
};

/* The first two are borrowed, and the schema may gain columns meanwhile. The caller frees it. */
struct kv_sorter kv_sorter_for(struct kv_destination *destination, const struct kv_schema *schema,
                               enum kv_duplicates duplicates, size_t memory);
int kv_sorter_add(struct kv_sorter *sorter, struct kv_record record, struct error *error);
/* Afterwards all rows are in the writer's files. */
int kv_sorter_finish(struct kv_sorter *sorter, struct error *error);
void kv_sorter_free(struct kv_sorter *sorter);

/* Writes all that a merge gives, and appends the files to the layer. */
int kv_write_merged(struct kv_merge *merge, struct kv_destination *destination,
                    struct kv_layer *layer, struct error *error);

/* Fills an empty layer from a list of files, of which the later have the later rows. Files that
 * overlap, or are small, are merged into new ones and stay in the list. The others move to the
 * layer, and leave a file without a path behind. The caller discards the layer after an error. */
int kv_layer_from_files(struct kv_layer *layer, struct kv_layer *list,
                        const struct kv_schema *schema, enum kv_duplicates duplicates,
                        struct kv_destination *destination, struct error *error);

#endif
