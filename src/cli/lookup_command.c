/* faro lookup: keys' values in MapFiles. */
#include "base/number.h"
#include "cli/commands.h"
#include "format/input.h"
#include "format/map_file.h"
#include "rank/settings.h"
#include "sort/partitioner.h"

#include <ctype.h>
#include <errno.h>

static const char usage[] =
    "Usage: faro lookup MAPFILE KEY...\n"
    "\n"
    "Prints each key's value on a line. MAPFILE is a MapFile's directory, or the output of a job\n"
    "that wrote MapFiles. Keys and values are spelt as faro fs -text prints them.\n"
    "\n"
    "Exit status: 0 all keys were found, 1 some were not or a file is unreadable, 2 bad usage.\n";

static bool parse_hex(const char *text, struct buffer *key)
{
    for (; *text; text += 2 + (text[2] == ' ')) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        buffer_append(key, &(char){(char)strtol((char[]){text[0], text[1], 0}, NULL, 16)}, 1);
    }
    return true;
}

static bool parse_key(const struct writable *writable, const char *text, struct buffer *key)
{
    if (writable->kind == WRITABLE_BYTES || writable->kind == WRITABLE_TYPED_BYTES)
        return parse_hex(text, key);
    char room[FARO_NUMBER_SIZE], *end = NULL;
    faro_bytes parsed = writable->type == FARO_NONE ? FARO_EMPTY : faro_text(text);
    errno = 0;
    if (writable->kind == WRITABLE_BOOLEAN && (!strcmp(text, "true") || !strcmp(text, "false")))
        parsed = long_encode(room, *text == 't');
    else if (writable->type == FARO_LONG)
        parsed = long_encode(room, strtoll(text, &end, 10));
    else if (writable->type == FARO_DOUBLE)
        parsed = double_encode(room, writable->kind == WRITABLE_FLOAT ? strtof(text, &end)
                                                                      : strtod(text, &end));
    bool valid = !end || (end != text && !*end && (!errno || writable->type == FARO_DOUBLE));
    buffer_append(key, parsed.data, parsed.size);
    return valid;
}

static int look_up(struct map_files *files, const char *text, struct buffer *values,
                   struct error *error)
{
    const struct writable *keys = map_files_key_class(files);
    struct buffer key = {0};
    faro_bytes value = FARO_EMPTY;
    int found = parse_key(keys, text, &key)
                    ? map_files_get(files, buffer_bytes(&key),
                                    hadoop_hash(buffer_bytes(&key), keys->type), &value, error)
                    : error_set(error, "'%s' cannot be a key of the class %s", text, keys->name);
    buffer_free(&key);
    if (found <= 0)
        return found ? -1 : error_set(error, "there is no key '%s'", text);
    if (writable_print(map_files_value_class(files), value, values, error))
        return -1;
    buffer_append(values, "\n", 1);
    return values->failed ? error_no_memory(error) : 0;
}

int lookup_command(const struct invocation *invocation, char **arguments)
{
    struct buffer values = {0}, complaints = {0};
    struct error error;
    if (*arguments && (!strcmp(*arguments, "--help") || !strcmp(*arguments, "-h"))) {
        buffer_printf(&values, "%s", usage);
        return say_once(stdout, &values, STATUS_SUCCEEDED);
    }
    if (!*arguments || !arguments[1] || invocation->placement.ranks) {
        error_set(&error, "lookup takes a MapFile and one or more keys, and no -np");
        return refuse_usage(&error);
    }
    struct map_files *files = map_files_open(*arguments, MAX_RECORD_LIMIT, &error);
    if (!files)
        buffer_printf(&complaints, "faro: %s\n", error.message);
    for (char **key = arguments + 1; files && *key; key++)
        if (look_up(files, *key, &values, &error))
            buffer_printf(&complaints, "faro: %s: %s\n", *arguments, error.message);
    map_files_close(files);
    if (fwrite(buffer_text(&values), 1, values.size, stdout) < values.size || fflush(stdout))
        buffer_printf(&complaints, "faro: cannot write the values: %s\n", strerror(errno));
    buffer_free(&values);
    return say_once(stderr, &complaints, complaints.size ? STATUS_FAILED : STATUS_SUCCEEDED);
}
