#include "history/hot_key.h"

#include "base/json_text.h"

void hot_key_encode(const struct hot_key *key, struct buffer *to)
{
    wire_put(to, key->records);
    if (key->records) {
        wire_put_string(to, key->name);
        wire_put_string(to, key->advice);
    }
}

struct hot_key hot_key_decode(struct wire *from)
{
    struct hot_key key = {.records = wire_get(from)};
    if (key.records) {
        key.name = wire_get_string(from);
        key.advice = wire_get_string(from);
    }
    return key;
}

json_t *event_with_hot_key(json_t *done, const struct hot_key *key)
{
    if (!key->records)
        return done;
    return json_with(done, "hot_key",
                     json_pack("{so sI so}", "name", json_text(key->name), "records",
                               (json_int_t)key->records, "advice", json_text(key->advice)));
}

json_t *hot_key_field(const json_t *done)
{
    return json_object_get(done, "hot_key");
}

struct hot_key hot_key_from_field(const json_t *field)
{
    return (struct hot_key){(uint64_t)number_field(field, "records"), text_field(field, "name"),
                            text_field(field, "advice")};
}
