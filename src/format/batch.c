#include "format/batch.h"

#include <assert.h>

void *reader_new(size_t size, struct reader start, struct error *error)
{
    assert(size >= sizeof start && start.next && start.close);
    struct reader *reader = calloc(1, size);
    if (reader)
        *reader = start;
    else
        error_no_memory(error);
    return reader;
}
