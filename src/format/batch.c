#include "format/batch.h"

#include <assert.h>

void *reader_new(size_t size, struct reader start, struct error *error)
{
    assert(size >= sizeof start && start.next && start.close);
    struct reader *reader = allocate_zeroed(size, error);
    if (reader)
        *reader = start;
    return reader;
}
