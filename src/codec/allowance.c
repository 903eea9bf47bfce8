#include "codec/allowance.h"

/* An executor is one slot, so the process has one. */
static struct allowance *current;

void allowance_set(struct allowance *allowance)
{
    current = allowance;
}

int allowance_ask(struct codec_need need, struct error *error)
{
    return current ? current->ask(current, need, error) : 0;
}
