#include "net/traffic.h"

static struct traffic *watched;

void traffic_watch(struct traffic *to_each)
{
    watched = to_each;
}

void traffic_count(int peer, uint64_t bytes)
{
    if (!watched)
        return;
    watched[peer].messages++;
    watched[peer].bytes += bytes;
}
