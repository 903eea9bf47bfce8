#include "history/transport_record.h"

#include "base/json_text.h"

json_t *transport_record(const struct transport *transport)
{
    return json_pack("{ss ss ss so*}", "name", transport->name, "components", transport->components,
                     "recovery", recovery_name(transport->recovery), "idle_device",
                     *transport->idle_device ? json_text(transport->idle_device) : NULL);
}

void transport_record_describe(const json_t *record, struct buffer *to)
{
    const char *name = text_field(record, "name"), *idle = text_field(record, "idle_device");
    if (!*name || !strcmp(name, "none"))
        return;
    buffer_printf(to, "%s", name);
    if (*idle)
        buffer_printf(to, ", not the hosts' fabric (%s)", idle);
    for (enum recovery recovery = 0; recovery <= RECOVERY_IN_PLACE; recovery++)
        if (!strcmp(text_field(record, "recovery"), recovery_name(recovery)))
            buffer_printf(to, "; %s", recovery_in_words(recovery));
}
