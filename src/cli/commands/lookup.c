/* faro lookup: keys' values in MapFiles. */
#include "base/ascii.h"
#include "base/numbers/number.h"
#include "cli/commands.h"
#include "cli/store_access.h"
#include "format/hadoop/map_file.h"
#include "format/input.h"
#include "graph/settings.h"
#include "sort/partitioner.h"

#include <errno.h>

/* A key may start with a dash. */
static const struct option options[] = {
    {HELP, .type = OPTION_FLAG, .alias = "-h", .only_leads = true}, {0}};

static const struct syntax syntax = {
    .usage = "Usage: faro lookup [options] MAPFILE [--] KEY...\n"
             "\n"
             "Prints each key's value on a line. MAPFILE is a MapFile's directory, or the output "
             "of a job\n"
             "that wrote MapFiles. Keys and values are spelt as faro fs -text prints them.\n",
    .tables = OPTION_TABLES(options, store_options, file_options),
    .notes = "Exit status: 0 all keys were found, 1 some were not or a file is unreadable, 2 bad "
             "usage.\n",
    .passes_unknown = true,
};

static bool parse_hex(const char *text, struct buffer *key)
{
    for (; *text; text += 2 + (text[2] == ' ')) {
        int byte = hex_byte(bytes_of(text, strnlen(text, 2)));
        if (byte < 0)
            return false;
        buffer_append(key, &(char){(char)byte}, 1);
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

/* The context is the operands: the MapFile, then the keys. */
static int print_values(void *context)
{
    char *const *operands = context;
    struct buffer values = {0};
    struct error error;
    struct map_files *files = launcher_view_check(*operands, &error)
                                  ? NULL
                                  : map_files_open(*operands, MAX_RECORD_LIMIT, &error);
    bool failed = !files;
    if (failed)
        fprintf(stderr, "faro: %s\n", error.message);
    for (char *const *key = operands + 1; files && *key; key++) {
        if (look_up(files, *key, &values, &error)) {
            fprintf(stderr, "faro: %s: %s\n", *operands, error.message);
            failed = true;
        }
    }
    map_files_close(files);
    if (fwrite(buffer_text(&values), 1, values.size, stdout) < values.size || fflush(stdout)) {
        perror("faro: cannot write the values");
        failed = true;
    }
    buffer_free(&values);
    return failed ? STATUS_FAILED : STATUS_SUCCEEDED;
}

/* Drops the first "--". */
static int trim_operands(char **operands, struct error *error)
{
    char **word = operands;
    while (*word && strcmp(*word, "--") != 0)
        word++;
    for (; *word; word++)
        word[0] = word[1];
    return operands[0] && operands[1]
               ? 0
               : error_set(error, "lookup takes a MapFile and one or more keys");
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {0};
    char **operands = arguments->operands.items;
    struct error error;
    int status = file_request_read(&request, arguments, &error) || trim_operands(operands, &error)
                     ? refuse_usage_of(&lookup_command, &error)
                     : run_with_store(invocation, &request, print_values, operands);
    file_request_free(&request);
    return status;
}

const struct command lookup_command = {"lookup", "print the values of keys in a MapFile", &syntax,
                                       .run = run};
