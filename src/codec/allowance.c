#include "codec/allowance.h"

#include <stddef.h>

/* A slot's attempts run in one thread. */
static _Thread_local struct allowance *current;

void allowance_set(struct allowance *allowance)
{
    current = allowance;
}

const char *allowance_scratch(void)
{
    return current ? current->scratch : NULL;
}

int allowance_ask(struct codec_need need, struct error *error)
{
    return current ? current->ask(current, need, error) : 0;
}
