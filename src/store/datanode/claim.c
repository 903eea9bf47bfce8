#include "store/datanode/claim.h"

#include <inttypes.h>
#include <stdio.h>

struct claim_name claim_name(struct claim claim)
{
    struct claim_name name;
    int size = snprintf(name.text, sizeof name.text, "epoch-%" PRIu64, claim.epoch);
    if (claim.session)
        snprintf(name.text + size, sizeof name.text - (size_t)size,
                 "-%" PRIu64 "-%" PRIx64 "-%" PRIx64 "-%" PRIu64, claim.since, claim.session,
                 claim.pid_space, claim.pid);
    return name;
}

static uint64_t next_number(char **text, int base)
{
    return **text == '-' ? strtoull(*text + 1, text, base) : 0;
}

bool claim_parse(const char *name, struct claim *claim)
{
    char *rest = strchrnul(name, '-');
    claim->epoch = next_number(&rest, 10);
    claim->since = next_number(&rest, 10);
    claim->session = next_number(&rest, 16);
    claim->pid_space = next_number(&rest, 16);
    claim->pid = next_number(&rest, 10);
    return !strcmp(name, claim_name(*claim).text);
}

void claim_encode(struct claim claim, struct buffer *to)
{
    wire_put_string(to, claim_name(claim).text);
}

struct claim claim_decode(struct wire *from)
{
    struct claim claim;
    from->failed |= !claim_parse(wire_get_string(from), &claim);
    return claim;
}
