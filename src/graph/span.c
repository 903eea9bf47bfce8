#include "graph/span.h"

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "a lock would not be shared by two processes");

static uint64_t pack(struct span_state span)
{
    return (uint64_t)span.splits << 32 | span.begun;
}

static struct span_state unpack(uint64_t word)
{
    return (struct span_state){(uint32_t)word, (uint32_t)(word >> 32)};
}

void span_start(span_word *word, uint32_t splits)
{
    atomic_store(word, pack((struct span_state){1, MAX(splits, 1)}));
}

struct span_state span_read(const span_word *word)
{
    return unpack(atomic_load(word));
}

bool span_claim(span_word *word, uint32_t begun)
{
    for (uint64_t seen = atomic_load(word); begun <= unpack(seen).splits;)
        if (atomic_compare_exchange_weak(word, &seen,
                                         pack((struct span_state){begun, unpack(seen).splits})))
            return true;
    return false;
}

struct span_state span_cut(span_word *word, double progress, double kept)
{
    for (uint64_t seen = atomic_load(word);;) {
        struct span_state span = unpack(seen);
        uint32_t wanted = (uint32_t)(progress + kept * (span.splits - progress) + 0.5);
        span.splits = MAX(MIN(wanted, span.splits - 1), span.begun);
        if (atomic_compare_exchange_weak(word, &seen, pack(span)))
            return span;
    }
}
