#include "cli/kv/keys.h"

#include "cli/kv/commands.h"
#include "keyed/cells.h"

const struct option kv_key_options[] = {
    {"--keys", "FILE", "get, delete: more keys, as scan prints them; - is the standard input",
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

static int next_line(struct key_source *source, faro_bytes *key, struct error *error)
{
    const char *name = argument_text(source->arguments, "--keys");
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

bool prints_as_jobs_text(const struct kv_table *table)
{
    return json_is_true(json_object_get(table->versions.manifest, KV_OF_JOB)) &&
           kv_is_of_pairs(&table->schema) && table->schema.key_columns == 1;
}

/* A job's text doubles no backslash, so only the table can tell which key a line stands for. */
static int choose_literal(struct key_source *source, faro_bytes line, struct error *error)
{
    struct kv_table *table = source->table;
    faro_bytes row;
    int has_literal = kv_key_parse(&table->schema, line, &source->literal, error)
                          ? -1
                          : kv_table_get(table, buffer_bytes(&source->literal), &row, error);
    if (has_literal <= 0)
        return has_literal;
    int has_other = kv_table_get(table, buffer_bytes(&source->stored), &row, error);
    return has_other > 0 ? error_set(error, "two keys are printed like this; give the one that you "
                                            "mean on the command line")
           : has_other   ? -1
                         : kv_key_parse(&table->schema, line, &source->stored, error);
}

static int parse_fields(struct key_source *source, size_t count, struct error *error)
{
    const struct kv_schema *schema = &source->table->schema;
    if (source->unmarked.failed)
        return error_no_memory(error);
    return count == schema->key_columns
               ? kv_key_parse(schema, buffer_bytes(&source->unmarked), &source->stored, error)
               : error_set(error,
                           "the line has %zu columns, and the table's key has %zu; a tab within a "
                           "key is spelt \\t",
                           count, schema->key_columns);
}

static int parse_line(struct key_source *source, faro_bytes line, struct error *error)
{
    const struct kv_schema *schema = &source->table->schema;
    struct buffer *unmarked = &source->unmarked;
    bool is_of_job = prints_as_jobs_text(source->table);
    size_t count = 1;
    buffer_truncate(unmarked, 0);
    for (const char *tab; !is_of_job && (tab = memchr(line.data, '\t', line.size)); count++) {
        kv_append_unmarked(unmarked, bytes_of(line.data, (size_t)(tab - line.data)), true);
        buffer_append(unmarked, "", 1);
        line = bytes_after(line, (size_t)(tab - line.data) + 1);
    }
    kv_append_unmarked(unmarked, line, !is_of_job);
    if (count == 1 && schema->key_columns > 1 && !unmarked->failed) {
        if (!kv_key_parse_typed(schema, buffer_bytes(unmarked), false, &source->stored, error))
            return 0;
        return error_append(error, ", or have tabs between those, as 'cut -f1-%zu' leaves them",
                            schema->key_columns);
    }
    if (parse_fields(source, count, error))
        return -1;
    return is_of_job && unmarked->size < line.size ? choose_literal(source, line, error) : 0;
}

int key_source_next(struct key_source *source, faro_bytes *key, struct error *error)
{
    char *const *operands = source->arguments->operands.items;
    int status = 1;
    if (source->operands_taken + 1 < source->arguments->operands.count) {
        if (kv_key_parse_typed(&source->table->schema,
                               faro_text(operands[++source->operands_taken]), false,
                               &source->stored, error))
            return error_prefix(error, "%s", *operands);
    } else if ((status = next_line(source, key, error)) > 0 && parse_line(source, *key, error)) {
        return error_prefix(error, "%s, line %zu", name_of_file(source), source->lines);
    }
    *key = buffer_bytes(&source->stored);
    return status;
}

void key_source_free(struct key_source *source)
{
    if (source->file && source->file != stdin)
        fclose(source->file);
    free(source->line);
    buffer_free(&source->unmarked);
    buffer_free(&source->stored);
    buffer_free(&source->literal);
}
