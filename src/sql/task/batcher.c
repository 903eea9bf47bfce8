#include "sql/task/batcher.h"

/* Rows may be of any size, so the first few are added by themselves. */
#define FIRST_ROWS 4
#define MOST_ADDED_AT_ONCE MIB

int batcher_flush(struct batcher *batcher, struct batch_builder *builder)
{
    if (!builder->rows)
        return 0;
    batcher->batch.size = 0;
    return batch_take(builder, &batcher->batch, batcher->error)
               ? -1
               : batcher->emit(batcher, builder, buffer_bytes(&batcher->batch));
}

int batcher_add(struct batcher *batcher, struct batch_builder *builder, duck_chunk chunk,
                const uint32_t *rows, size_t count)
{
    uint32_t numbers[CHUNK_ROWS];
    if (builder->rows + count > CHUNK_ROWS && batcher_flush(batcher, builder))
        return -1;
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done,
                   batcher->row_size ? MOST_ADDED_AT_ONCE / batcher->row_size + 1 : FIRST_ROWS);
        for (size_t i = 0; !rows && done && i < some; i++)
            numbers[i] = (uint32_t)(done + i);
        batch_add_rows(builder, chunk, rows ? rows + done : done ? numbers : NULL, some);
        size_t size = batch_builder_size(builder);
        batcher->row_size = size / builder->rows + 1;
        if (size >= batcher->batch_size && batcher_flush(batcher, builder))
            return -1;
    }
    return 0;
}
