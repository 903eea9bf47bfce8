#include "agenda.h"

static bool comes_before(struct appointment a, struct appointment b)
{
    return a.at != b.at ? a.at < b.at : a.order < b.order;
}

void agenda_postpone(struct agenda *agenda, struct appointment appointment, int64_t until)
{
    appointment.at = until;
    if (!ARRAY_PUSH(&agenda->heap, appointment))
        abort();
    struct appointment *heap = agenda->heap.items;
    size_t hole = agenda->heap.count - 1;
    for (; hole && comes_before(appointment, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = appointment;
}

void agenda_post(struct agenda *agenda, int64_t at, size_t subject)
{
    agenda_postpone(agenda, (struct appointment){.order = agenda->posted++, .subject = subject},
                    at);
}

struct appointment agenda_take(struct agenda *agenda)
{
    struct appointment *heap = agenda->heap.items;
    size_t count = --agenda->heap.count, hole = 0;
    struct appointment first = heap[0], last = heap[count];
    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        if (child + 1 < count && comes_before(heap[child + 1], heap[child]))
            child++;
        if (comes_before(last, heap[child]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return first;
}

void agenda_free(struct agenda *agenda)
{
    ARRAY_FREE(&agenda->heap);
}
