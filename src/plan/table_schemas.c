#include "plan/table_schemas.h"

#include "format/planned.h"

#include <stdio.h>

int plan_table_schemas(const struct input_format *format, const struct input_request *request,
                       const struct input_plan *plan, struct planned_tables *tables,
                       struct job_spec *spec, struct error *error)
{
    size_t count = MIN(request->argument_count, MAX_TABLE_INPUTS);
    for (size_t i = 0; count && i <= count; i++) {
        bool is_all = i == count, is_only = is_all && count == 1;
        struct table_schema schema = {.input = is_all ? FARO_ALL_INPUTS
                                                      : (int)(request->first_argument + i),
                                      .argument = request->arguments[is_all ? 0 : i]};
        struct buffer *names = &tables->names[is_only ? 0 : i];
        if (!is_only &&
            format->name_columns(format, plan, schema.input, request->params, names, error))
            return -1;
        schema.names = buffer_bytes(names);
        if (!ARRAY_PUSH(&spec->schemas, schema))
            return error_no_memory(error);
    }
    planned_files_encode(plan, &tables->files);
    spec->tables = buffer_bytes(&tables->files);
    return tables->files.failed ? error_no_memory(error) : 0;
}

void planned_tables_free(struct planned_tables *tables)
{
    for (size_t i = 0; i < COUNT_OF(tables->names); i++)
        buffer_free(&tables->names[i]);
    buffer_free(&tables->files);
}

static int add_entry(struct params *hashed, const char *what, int input, const char *value,
                     struct error *error)
{
    char name[48];
    snprintf(name, sizeof name, "faro.table.%s.%d", what, input);
    return params_set(hashed, name, value, error);
}

int schemas_for_fingerprint(const struct job_spec *spec, struct params *hashed, struct error *error)
{
    bool failed = false;
    for (size_t i = 0; !failed && i < spec->schemas.count; i++) {
        const struct table_schema *schema = &spec->schemas.items[i];
        struct buffer lines = {0};
        for (faro_bytes names = schema->names, name; cut_field(&names, &name);)
            buffer_printf(&lines, "%s\n", name.data);
        failed = (lines.failed && error_no_memory(error)) ||
                 (lines.size && add_entry(hashed, "names", schema->input, lines.data, error)) ||
                 (schema->input != FARO_ALL_INPUTS &&
                  add_entry(hashed, "input", schema->input, schema->argument, error));
        buffer_free(&lines);
    }
    return failed ? -1 : 0;
}
