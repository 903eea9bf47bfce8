#include "format/separators.h"

#include "format/input.h"

static bool is_separator(const char *name)
{
    static const char *const endings[] = {".field.separator", ".textoutputformat.separator",
                                          PARAM_KEY_VALUE_SEPARATOR, PARAM_DELIMITER};
    for (size_t i = 0, size = strlen(name); i < COUNT_OF(endings); i++)
        if (size >= strlen(endings[i]) && !strcmp(name + size - strlen(endings[i]), endings[i]))
            return true;
    return false;
}

static bool has_escape(const char *text)
{
    const char *backslash = strchr(text, '\\');
    return backslash && backslash[1] && strchr("tnrux0", backslash[1]);
}

void warn_of_separators(const struct params *params, struct buffer *warnings)
{
    for (size_t i = 0; i < params->list.count; i++) {
        const char *name = params->list.items[i].name, *value = params->list.items[i].value;
        if (is_separator(name) && has_escape(value))
            buffer_printf(warnings,
                          "faro: warning: %s takes '%s' literally, as in Hadoop; in bash, write "
                          "$'%s'\n",
                          name, value, value);
        else if (!strcmp(name, PARAM_KEY_VALUE_SEPARATOR) && strlen(value) > 1)
            buffer_printf(warnings,
                          "faro: warning: only the first byte of %s counts, as in Hadoop, and '%s' "
                          "has several\n",
                          name, value);
    }
}
