#include "plan/table_schemas.h"

#include "format/files/planned.h"
#include "plan/inputs.h"

#include <stdio.h>

/* The names of all inputs are those of the only one, if there is just one. */
static int add_schema(const struct input_format *format, const struct input_plan *plan,
                      struct table_schema schema, struct planned_tables *tables,
                      struct job_spec *spec, struct error *error)
{
    bool is_only = schema.input == FARO_ALL_INPUTS && spec->schemas.count == 1;
    struct table_columns *columns = &tables->columns[is_only ? 0 : spec->schemas.count];
    if (!is_only && format->name_columns(format, plan, schema.input, &spec->params, columns, error))
        return -1;
    schema.names = buffer_bytes(&columns->names);
    schema.types = buffer_bytes(&columns->types);
    return ARRAY_PUSH(&spec->schemas, schema) ? 0 : error_no_memory(error);
}

/* The files of SQL's partitioned output lack the column that their directory names. */
void note_directory_columns(struct input_plan *plan, const struct job_spec *spec)
{
    const char *path = plan->files.count ? plan->files.items[0].path : "";
    const char *end = strrchr(path, '/');
    const char *start = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;
    const char *sign = start ? memchr(start, '=', (size_t)(end - start)) : NULL;
    if (sign && spec->schemas.count && spec->schemas.items[0].types.size &&
        find_name(spec->schemas.items[0].names, bytes_of(start + 1, (size_t)(sign - start - 1))) <
            0)
        input_plan_note(plan, "directories such as %.*s are columns only to faro sql and Python",
                        (int)(end - start - 1), start + 1);
}

int plan_table_schemas(const struct input_format *format, const struct job_to_plan *job,
                       const struct input_plan *plan, struct planned_tables *tables,
                       struct job_spec *spec, struct error *error)
{
    for (size_t d = 0; d < job->dataset_count; d++) {
        struct input_request request = input_request_of(job, job->datasets[d], &spec->params);
        for (size_t i = 0; !job->datasets[d]->step && i < request.argument_count; i++) {
            struct table_schema schema = {(int)(request.first_argument + i),
                                          .argument = request.arguments[i]};
            if (spec->schemas.count < MAX_TABLE_INPUTS &&
                add_schema(format, plan, schema, tables, spec, error))
                return -1;
        }
    }
    struct table_schema all = {
        FARO_ALL_INPUTS, .argument = spec->schemas.count ? spec->schemas.items[0].argument : NULL};
    if (all.argument && add_schema(format, plan, all, tables, spec, error))
        return -1;
    planned_files_encode(plan, &tables->files);
    spec->tables = buffer_bytes(&tables->files);
    return tables->files.failed ? error_no_memory(error) : 0;
}

void planned_tables_free(struct planned_tables *tables)
{
    for (size_t i = 0; i < COUNT_OF(tables->columns); i++) {
        buffer_free(&tables->columns[i].names);
        buffer_free(&tables->columns[i].types);
    }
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
