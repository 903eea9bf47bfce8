#include "cli/options/conf_file.h"

#include "config.h"

#ifdef HAVE_EXPAT
#include "vfs/vfs.h"

#include <expat.h>

#define CONF_FILE_MAX (4 * MIB)

/* <configuration><property><name>...</name><value>...</value></property>...</configuration> */
struct reading {
    XML_Parser parser;
    struct params *properties;
    struct error *error;
    bool failed, has_value;
    int depth;
    struct buffer name, value, *into;
};

static void refuse(struct reading *reading, const char *cause)
{
    if (!reading->failed)
        error_set(reading->error, "%s", cause);
    reading->failed = true;
    XML_StopParser(reading->parser, XML_FALSE);
}

static void on_start(void *context, const char *element, const char **attributes)
{
    struct reading *reading = context;
    reading->depth++;
    if (reading->depth == 1 && strcmp(element, "configuration") != 0)
        refuse(reading, "the outermost element must be <configuration>");
    if (reading->depth == 2 && strcmp(element, "property") != 0)
        refuse(reading, "only <property> elements can stand in <configuration>");
    if (reading->depth == 2 && *attributes)
        refuse(reading, "a <property> needs <name> and <value> elements, not attributes");
    if (reading->depth == 3)
        reading->into = !strcmp(element, "name")    ? &reading->name
                        : !strcmp(element, "value") ? &reading->value
                                                    : NULL;
    reading->has_value |= reading->into == &reading->value;
}

static void on_text(void *context, const char *text, int size)
{
    struct reading *reading = context;
    if (reading->into)
        buffer_append(reading->into, text, (size_t)size);
}

static void on_end(void *context, const char *element)
{
    (void)element;
    struct reading *reading = context;
    reading->into = NULL;
    if (reading->depth-- != 2 || reading->failed)
        return;
    faro_bytes rest = buffer_bytes(&reading->name), name;
    if (reading->name.failed || reading->value.failed) {
        refuse(reading, "out of memory");
    } else if (!faro_next_word(&rest, &name)) {
        refuse(reading, "a <property> has no <name>");
    } else if (reading->has_value) {
        buffer_truncate(&reading->name, (size_t)(name.data + name.size - reading->name.data));
        if (params_set(reading->properties, name.data, buffer_text(&reading->value),
                       reading->error))
            refuse(reading, "out of memory");
    }
    buffer_truncate(&reading->name, 0);
    buffer_truncate(&reading->value, 0);
    reading->has_value = false;
}

static int parse(const char *path, faro_bytes text, struct params *properties, struct error *error)
{
    struct reading reading = {
        .parser = XML_ParserCreate(NULL), .properties = properties, .error = error};
    if (!reading.parser)
        return error_no_memory(error);
    XML_SetUserData(reading.parser, &reading);
    XML_SetElementHandler(reading.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reading.parser, on_text);
    if (XML_Parse(reading.parser, text.data, (int)text.size, XML_TRUE) != XML_STATUS_OK)
        refuse(&reading, XML_ErrorString(XML_GetErrorCode(reading.parser)));
    if (reading.failed)
        error_prefix(error, "%s, line %lu", path,
                     (unsigned long)XML_GetCurrentLineNumber(reading.parser));
    XML_ParserFree(reading.parser);
    buffer_free(&reading.name);
    buffer_free(&reading.value);
    return reading.failed ? -1 : 0;
}

int read_conf_file(const char *path, struct params *properties, struct error *error)
{
    struct vfs_status status;
    struct buffer text = {0};
    if (vfs_stat(path, &status, error))
        return -1;
    if (status.size > CONF_FILE_MAX)
        return error_set(error, "%s is too large for a configuration file; the limit is 4 MiB",
                         path);
    bool failed =
        vfs_read_file(path, &text, error) || parse(path, buffer_bytes(&text), properties, error);
    buffer_free(&text);
    return failed ? -1 : 0;
}

#else

int read_conf_file(const char *path, struct params *properties, struct error *error)
{
    (void)properties;
    return error_set(error, "cannot read %s: this Faro was built without Expat; use -D", path);
}

#endif
