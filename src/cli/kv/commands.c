#include "cli/kv/commands.h"

#include "cli/store_access.h"
#include "net/world.h"
#include "report/summary.h"
#include "vfs/vfs.h"

/* ---- Running ---- */

struct table_call {
    const struct arguments *arguments;
    table_command *command;
};

static int call(void *context)
{
    const struct table_call *table_call = context;
    struct error error = {0};
    int status = table_call->command(table_call->arguments, &error);
    if (status >= 0 && (fflush(stdout) || ferror(stdout)))
        status = error_system(&error, "cannot write to the standard output");
    if (status >= 0)
        return status;
    struct buffer text = {0};
    fflush(stdout);
    append_lines(&text, "faro: ", "  ", error.message);
    fputs(buffer_text(&text), stderr);
    buffer_free(&text);
    return STATUS_FAILED;
}

int run_on_table(const struct invocation *invocation, const struct arguments *arguments,
                 table_command *command, bool may_make_table)
{
    struct table_call table_call = {arguments, command};
    struct file_request request = {.may_make_store = may_make_table};
    struct error error;
    if (invocation->submission) {
        error_set(&error, "only 'kv load' and 'kv compact' are jobs that can be submitted");
        return refuse_usage(&error);
    }
    if (vfs_scheme_of(*arguments->operands.items) != VFS_STORE)
        return world_is_first_rank() ? call(&table_call) : STATUS_SUCCEEDED;
    int status = file_request_read(&request, arguments, &error)
                     ? refuse_usage(&error)
                     : run_with_store(invocation, &request, call, &table_call);
    file_request_free(&request);
    return status;
}

/* ---- Keys ---- */

const struct option kv_key_options[] = {
    {"--keys", "FILE", "get, delete: take keys from its lines too; - is the standard input",
     .type = OPTION_TEXT},
    {0},
};

int check_key_operands(const struct arguments *arguments, struct error *error)
{
    return arguments->operands.count > !argument_is_given(arguments, "--keys")
               ? 0
               : error_set(error, "a TABLE and one or more keys are needed");
}

static const char *name_of_file(const struct key_source *source)
{
    const char *name = argument_text(source->arguments, "--keys");
    return name && !strcmp(name, "-") ? "the standard input" : name;
}

int key_source_next(struct key_source *source, faro_bytes *key, struct error *error)
{
    const char *name = argument_text(source->arguments, "--keys");
    if (source->operands_taken + 1 < source->arguments->operands.count) {
        *key = faro_text(source->arguments->operands.items[++source->operands_taken]);
        return 1;
    }
    if (name && !source->file && !(source->file = strcmp(name, "-") ? fopen(name, "re") : stdin))
        return error_system(error, "cannot open %s", name);
    for (ssize_t size; name && (size = getline(&source->line, &source->room, source->file)) > 0;) {
        *key = bytes_of(source->line, (size_t)size - (source->line[size - 1] == '\n'));
        key->size -= key->size && key->data[key->size - 1] == '\r';
        if (!source->lines++ && starts_with(key->data, BYTE_ORDER_MARK))
            *key = bytes_after(*key, strlen(BYTE_ORDER_MARK));
        if (memchr(key->data, 0, key->size))
            return error_set(error, "%s, line %zu: a key cannot hold a NUL; is the file UTF-16?",
                             name_of_file(source), source->lines);
        if (key->size)
            return 1;
    }
    return name && ferror(source->file)
               ? error_system(error, "cannot read %s", name_of_file(source))
               : 0;
}

int key_source_locate(const struct key_source *source, struct error *error)
{
    return source->lines ? error_prefix(error, "%s, line %zu", name_of_file(source), source->lines)
                         : error_prefix(error, "%s", *source->arguments->operands.items);
}

void key_source_free(struct key_source *source)
{
    if (source->file && source->file != stdin)
        fclose(source->file);
    free(source->line);
}
