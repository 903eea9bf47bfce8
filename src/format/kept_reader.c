#include "format/kept_reader.h"

struct reader *kept_reader_open(struct kept_reader *kept, const struct input_format *format,
                                const struct input_range *range, uint64_t file_size,
                                const struct params *params, struct error *error)
{
    if (kept->reader && kept->reader->move_to && file_size == kept->file_size &&
        !strcmp(range->path, kept->range.path)) {
        kept->range = (struct input_range){kept->range.path, range->start, range->length};
        int moved = kept->reader->move_to(kept->reader, &kept->range, error);
        if (moved)
            return moved > 0 ? kept->reader : NULL;
    }
    kept_reader_close(kept);
    kept->range = (struct input_range){strdup(range->path), range->start, range->length};
    kept->file_size = file_size;
    if (!kept->range.path)
        error_no_memory(error);
    else
        kept->reader = format->open(&kept->range, params, error);
    return kept->reader;
}

void kept_reader_close(struct kept_reader *kept)
{
    reader_close(kept->reader);
    free((char *)kept->range.path);
    *kept = (struct kept_reader){0};
}
