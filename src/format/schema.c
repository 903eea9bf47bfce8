#include "format/schema.h"

#include "base/ascii.h"
#include "format/writable.h"

#include <strings.h>

#define MOST_NAMES_LISTED 30

struct schema schema_of_pairs(faro_type key_type, faro_type value_type)
{
    return (struct schema){.kind = DATA_PAIRS,
                           .key = writable_for_type(key_type),
                           .value = writable_for_type(value_type)};
}

struct schema schema_of_values(enum data_kind kind)
{
    return (struct schema){.kind = kind,
                           .key = writable_for_type(FARO_LONG),
                           .value = writable_for_type(FARO_TEXT),
                           .is_keyed_by_position = true};
}

ptrdiff_t find_name(faro_bytes names, faro_bytes name)
{
    ptrdiff_t found = -1, alike = 0;
    faro_bytes field;
    for (ptrdiff_t i = 0; cut_field(&names, &field); i++) {
        if (bytes_equal(field, name))
            return i;
        if (equal_but_for_case(field, name)) {
            found = i;
            alike++;
        }
    }
    return alike == 1 ? found : -1;
}

void list_names(faro_bytes names, struct buffer *to)
{
    faro_bytes name;
    for (size_t i = 0; i < MOST_NAMES_LISTED && cut_field(&names, &name); i++)
        buffer_printf(to, "%s'%.40s'", i ? ", " : "", name.data);
    if (names.size)
        buffer_printf(to, " and more");
}
