/* faro kv put, delete and restore. */
#include "cli/kv/commands.h"
#include "cli/kv/keys.h"
#include "keyed/change.h"

const struct option kv_put_options[] = {
    {"--key-type", KV_KEY_TYPES,
     "load, put: the order of a new table's keys; default: by their type, or text",
     .type = OPTION_CHOICE},
    {0},
};

static const struct option result_options[] = {
    {"--json", NULL, "print the number of the new version", .type = OPTION_FLAG}, HELP_OPTION, {0}};

static int publish(struct kv_change *change, const struct arguments *arguments, struct error *error)
{
    if (kv_change_publish(change, error))
        return -1;
    for (faro_bytes notes = buffer_bytes(&change->notes), note; cut_field(&notes, &note);)
        fprintf(stderr, "faro: %s\n", note.data);
    if (argument_is_given(arguments, "--json")) {
        json_t *result = json_pack("{sI}", "number", (json_int_t)change->table.versions.number);
        print_versioned(result);
        json_decref(result);
    }
    return 0;
}

static int begin(struct kv_change *change, const struct arguments *arguments, const char *what,
                 struct error *error)
{
    change->what = what;
    change->skips_sync = !argument_number(arguments, "--sync");
    return kv_change_begin(change, *arguments->operands.items, error);
}

/* ---- put ---- */

static int settle_key(struct kv_change *change, const struct arguments *arguments,
                      struct error *error)
{
    enum kv_key_type asked = (enum kv_key_type)argument_number(arguments, "--key-type");
    if (!change->schema.key_columns)
        return kv_schema_set_key(&change->schema, faro_text(KV_DEFAULT_KEY_NAME), asked, error);
    return argument_is_given(arguments, "--key-type") && asked != change->schema.key_type
               ? error_set(error, "its keys are of the type %s already",
                           kv_key_type_name(change->schema.key_type))
               : 0;
}

static int add_cell(struct kv_change *change, const char *assignment, struct buffer *row,
                    struct error *error)
{
    faro_bytes name = bytes_of(assignment, strcspn(assignment, "="));
    faro_bytes value = faro_text(assignment + name.size + 1);
    size_t known = change->schema.columns.count;
    if (!value.size && kv_schema_find(&change->table.schema, name) < 0)
        return 0;
    ptrdiff_t column = kv_change_column(change, name, "", error);
    if (column < 0)
        return -1;
    if ((size_t)column < known)
        return error_set(error, "the column '%s' is given twice",
                         kv_column_name(&change->schema, (size_t)column));
    kv_row_add(row, (struct kv_cell){(size_t)column, value.size ? value : (faro_bytes){0}});
    return row->failed ? error_no_memory(error) : 0;
}

static int put(const struct arguments *arguments, struct error *error)
{
    char *const *operands = arguments->operands.items;
    struct kv_change change = {0};
    struct buffer key = {0}, row = {0};
    int status = begin(&change, arguments, "put", error);
    kv_row_begin(&row, KV_ROW_UPDATES);
    if (!status) {
        status = settle_key(&change, arguments, error) ||
                 kv_key_parse_typed(&change.schema, faro_text(operands[1]), false, &key, error) ||
                 kv_check_key_spelling(&change.schema, buffer_bytes(&key), error);
        for (size_t i = 2; !status && operands[i]; i++)
            status = add_cell(&change, operands[i], &row, error);
        status = status ? error_prefix(error, "cannot change %s", operands[0]) : 0;
    }
    bool failed =
        status || (row.failed && error_no_memory(error)) ||
        kv_change_add(&change, (struct kv_record){buffer_bytes(&key), buffer_bytes(&row)}, error) ||
        publish(&change, arguments, error);
    kv_change_free(&change);
    buffer_free(&key);
    buffer_free(&row);
    return failed ? -1 : STATUS_SUCCEEDED;
}

static int check_put(const struct arguments *arguments, struct error *error)
{
    char *const *operands = arguments->operands.items;
    if (arguments->operands.count < 3)
        return error_set(error, "put needs a TABLE, a KEY and one or more COLUMN=VALUE");
    if (!*operands[1])
        return error_set(error, "the key is empty");
    for (size_t i = 2; operands[i]; i++)
        if (*operands[i] == '=' || !strchr(operands[i], '='))
            return error_set(error, "'%s' is not of the form COLUMN=VALUE", operands[i]);
    return 0;
}

static const struct syntax put_syntax = {
    .usage =
        "Usage: faro kv put [options] TABLE KEY COLUMN=VALUE...\n"
        "\n"
        "Sets columns of one row, and leaves its others as they are. COLUMN= removes a value.\n"
        "The table, the row and the columns are made if they are missing.\n",
    .tables = OPTION_TABLES(kv_put_options, result_options, store_options, file_options),
    .advice = DASHED_KEY_ADVICE,
};

static int run_put(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    return check_put(arguments, &error) ? refuse_usage_of(&kv_put_command, &error)
                                        : run_on_table(invocation, arguments, put, true);
}

const struct command kv_put_command = {"kv put", .syntax = &put_syntax, .run = run_put};

/* ---- delete ---- */

static int begin_on_existing(struct kv_change *change, const struct arguments *arguments,
                             const char *what, struct error *error)
{
    return begin(change, arguments, what, error)
               ? -1
               : kv_table_require(&change->table, *arguments->operands.items, error);
}

static int delete_rows(const struct arguments *arguments, struct error *error)
{
    static const char deletion = KV_ROW_DELETES;
    struct kv_change change = {0};
    struct key_source keys = {.arguments = arguments, .table = &change.table};
    int status = begin_on_existing(&change, arguments, "delete", error);
    for (faro_bytes key; status >= 0 && (status = key_source_next(&keys, &key, error)) > 0;)
        status = kv_change_add(&change, (struct kv_record){key, {&deletion, 1}}, error);
    status = status ? -1 : publish(&change, arguments, error);
    kv_change_free(&change);
    key_source_free(&keys);
    return status;
}

static const struct syntax delete_syntax = {
    .usage =
        "Usage: faro kv delete [options] TABLE KEY...\n"
        "\n"
        "Deletes the rows of the keys, all in one new version. A key without a row is no error.\n",
    .tables = OPTION_TABLES(kv_key_options, result_options, store_options, file_options),
    .advice = DASHED_KEY_ADVICE,
};

static int run_delete(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    return check_key_operands(arguments, &error)
               ? refuse_usage_of(&kv_delete_command, &error)
               : run_on_table(invocation, arguments, delete_rows, false);
}

const struct command kv_delete_command = {"kv delete", .syntax = &delete_syntax, .run = run_delete};

/* ---- restore ---- */

static int restore(const struct arguments *arguments, struct error *error)
{
    struct kv_change change = {0};
    parse_count(arguments->operands.items[1], &change.restores);
    bool failed = begin_on_existing(&change, arguments, "restore", error) ||
                  publish(&change, arguments, error);
    kv_change_free(&change);
    return failed ? -1 : STATUS_SUCCEEDED;
}

static const struct syntax restore_syntax = {
    .usage =
        "Usage: faro kv restore [options] TABLE VERSION\n"
        "\n"
        "Adds a version that has the rows and the columns of an earlier one. Nothing is copied.\n",
    .tables = OPTION_TABLES(result_options, store_options, file_options),
};

static int run_restore(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    uint64_t version;
    if (arguments->operands.count == 2 && parse_count(arguments->operands.items[1], &version) &&
        version)
        return run_on_table(invocation, arguments, restore, false);
    error_set(&error, "restore needs a TABLE and the number of a VERSION");
    return refuse_usage_of(&kv_restore_command, &error);
}

const struct command kv_restore_command = {"kv restore", .syntax = &restore_syntax,
                                           .run = run_restore};
