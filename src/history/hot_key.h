/* The key that has the most of a reducer's records, as the reducer tells of it. */
#ifndef FARO_HISTORY_HOT_KEY_H
#define FARO_HISTORY_HOT_KEY_H

#include "base/wire.h"

#include <jansson.h>

/* Bytes of a key that its name shows. */
#define MAX_KEY_NAME 60

/* The texts are borrowed: from the reducer, a message or an event. */
struct hot_key {
    uint64_t records;   /* 0 if there is no such key, and then the texts do not count */
    const char *name;   /* printable, and quoted if it is text */
    const char *advice; /* what the user of this job can do about it */
};

void hot_key_encode(const struct hot_key *key, struct buffer *to);
struct hot_key hot_key_decode(struct wire *from);

/* Takes a "done" event, and returns it with any key as its field; NULL if memory ran out. */
json_t *event_with_hot_key(json_t *done, const struct hot_key *key);
/* That field, which is borrowed, or NULL. */
json_t *hot_key_field(const json_t *done);
struct hot_key hot_key_from_field(const json_t *field);

#endif
