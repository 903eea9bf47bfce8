/* The job API's columns of tables. They are chosen in the first header of an input, and found by
 * name in each file, so files may have them in different orders. */
#include "api/columns/column_set.h"
#include "api/context.h"
#include "api/exceptions.h"
#include "api/front_end.h"
#include "format/csv/syntax.h"
#include "format/files/listing.h"
#include "format/files/planned.h"

#include <math.h>

static const faro_columns no_columns = {0, {"", 0}};

static faro_bytes field_at(faro_bytes fields, size_t index)
{
    faro_bytes field = FARO_EMPTY;
    for (size_t i = 0; i <= index; i++)
        cut_field(&fields, &field);
    return field;
}

static int refuse_name(faro_task *task, const char *table, faro_bytes names, faro_bytes name)
{
    struct buffer listed = {0};
    list_names(names, &listed);
    faro_reject(task, "%s has no column '%.*s'; its header has %s", table, (int)MIN(name.size, 100),
                name.data, buffer_text(&listed));
    buffer_free(&listed);
    return -1;
}

/* ---- Choosing ---- */

static struct column_set *add_set(faro_task *task)
{
    struct column_set *set = task->failed ? NULL : calloc(1, sizeof *set);
    if (!set) {
        faro_fail(task, "out of memory");
        return NULL;
    }
    set->task = task;
    set->next = task->tables.column_sets;
    return task->tables.column_sets = set;
}

static const faro_columns *finish_set(struct column_set *set)
{
    size_t count = count_fields(buffer_bytes(&set->names));
    set->visible = (faro_columns){(int)count, buffer_bytes(&set->names)};
    set->places = calloc(count + 1, sizeof *set->places);
    set->request =
        (struct column_request){.stand_in = &set->missing, .places = set->places, .count = count};
    if (!set->places || set->names.failed || set->of_input.failed)
        faro_fail(set->task, "out of memory");
    return set->task->failed ? &no_columns : &set->visible;
}

/* NULL after failing the task. */
static const struct table_schema *schema_of_input(faro_task *task, int input)
{
    const struct job_spec *spec = task->spec;
    const struct table_schema *found = NULL;
    for (size_t i = 0; i < spec->schemas.count; i++)
        if (spec->schemas.items[i].input == input)
            found = &spec->schemas.items[i];
    const struct input_format *format = task_input_format(task);
    if (format && format->kind != DATA_TABLE)
        faro_reject(task, "job %s reads tables, so --input-format must be " TABLE_FORMATS,
                    task->job->name);
    else if (input < FARO_ALL_INPUTS || input >= MAX_TABLE_INPUTS)
        faro_reject(task, "a job can tell only its first %d inputs apart", MAX_TABLE_INPUTS);
    else if (!found &&
             (spec->inputs.count > 1 || spec->inputs.items[0].argument != FARO_ALL_INPUTS))
        faro_reject(task, "job %s cannot read INPUT argument %d, which its driver did not give it",
                    task->job->name, input);
    else if (!found)
        faro_reject(task, "job %s needs %d INPUT arguments", task->job->name, input + 1);
    return task->failed ? NULL : found;
}

/* A name comes before a number, since years make names too. */
static void choose_column(struct column_set *set, const char *table, faro_bytes name)
{
    faro_bytes names = buffer_bytes(&set->of_input);
    ptrdiff_t index = find_name(names, name);
    double number;
    if (index < 0 && parse_decimal(name, '.', &number) && number == floor(number) && number >= 1 &&
        number <= (double)count_fields(names))
        index = (ptrdiff_t)number - 1;
    if (index < 0 && names.size)
        refuse_name(set->task, table, names, name);
    /* An input without a header has no rows either, so any name will do. */
    append_field(&set->names, index < 0 ? name : field_at(names, (size_t)index));
}

static void choose_listed(struct column_set *set, const char *table, const char *list)
{
    if (find_name(buffer_bytes(&set->of_input), faro_text(list)) >= 0) {
        choose_column(set, table, faro_text(list));
        return;
    }
    struct buffer fields = {0};
    int status = split_list(list, &fields);
    if (status < 0)
        faro_fail(set->task, "out of memory");
    else if (!status)
        faro_reject(set->task, "'%s' is not a list of columns, such as name,3,\"a, b\"", list);
    for (faro_bytes names = buffer_bytes(&fields), name;
         !set->task->failed && cut_field(&names, &name);)
        choose_column(set, table, name);
    buffer_free(&fields);
}

const faro_columns *faro_find_columns(faro_task *task, int input, const char *list)
{
    const struct table_schema *schema = schema_of_input(task, input);
    struct column_set *set = schema ? add_set(task) : NULL;
    if (!set)
        return &no_columns;
    buffer_append(&set->of_input, schema->names.data, schema->names.size);
    set->types_of_input = schema->types;
    set->input = input;
    set->needs_all = !list;
    if (!list)
        buffer_append(&set->names, buffer_text(&set->of_input), set->of_input.size);
    else if (*list)
        choose_listed(set, schema->argument, list);
    return finish_set(set);
}

bool task_tells_inputs_apart(const faro_task *task)
{
    const struct column_set *set = task->tables.column_sets;
    while (set && set->input <= 0)
        set = set->next;
    return set;
}

const faro_columns *faro_find_keys(faro_task *task, int input, const char *list)
{
    struct column_set *set = (struct column_set *)faro_find_columns(task, input, list);
    if (task->failed)
        return &no_columns;
    set->are_keys = true;
    if (key_spelling_read(&set->spelling, &task->spec->params, &task->error))
        task_failed(task);
    return task->failed ? &no_columns : &set->visible;
}

const char *faro_seek_key(faro_task *task, const faro_columns *keys, const char *text)
{
    if (task->failed)
        return "";
    struct column_set *set = (struct column_set *)keys;
    struct key_spelling spelling = set->spelling;
    spelling.changes &= ~(unsigned)SPELL_TRIMMED;
    if (respell_fields(spelling, bytes_of(text, strlen(text) + 1), &set->sought, &task->error))
        task_failed(task);
    return task->failed ? "" : set->sought.data;
}

const faro_columns *faro_other_columns(faro_task *task, const faro_columns *columns)
{
    struct column_set *set = add_set(task);
    if (!set)
        return &no_columns;
    faro_bytes names = buffer_bytes(&((const struct column_set *)columns)->of_input);
    buffer_append(&set->of_input, names.data, names.size);
    set->types_of_input = ((const struct column_set *)columns)->types_of_input;
    set->needs_all = true;
    for (faro_bytes name; cut_field(&names, &name);) {
        ptrdiff_t index = find_name(columns->names, name);
        if (index < 0 || !bytes_equal(name, field_at(columns->names, (size_t)index)))
            append_field(&set->names, name);
    }
    return finish_set(set);
}

void task_free_columns(faro_task *task)
{
    buffer_free(&task->tables.slab_values.room);
    buffer_free(&task->tables.header_types);
    buffer_free(&task->tables.header_key);
    for (struct column_set *set; (set = task->tables.column_sets); free(set)) {
        task->tables.column_sets = set->next;
        buffer_free(&set->names);
        buffer_free(&set->of_input);
        buffer_free(&set->values.room);
        buffer_free(&set->respelled);
        buffer_free(&set->sought);
        free(set->places);
    }
}

/* ---- Types, for a header ---- */

static void append_types(const struct column_set *set, struct buffer *to)
{
    faro_bytes wanted = set->visible.names, all = buffer_bytes(&set->of_input), name;
    /* As in place_columns, a search goes on from the last one found. */
    faro_bytes names = all, types = set->types_of_input, field, type;
    while (set->types_of_input.size && cut_field(&wanted, &name)) {
        bool is_found = false;
        for (size_t pass = 0; !is_found && pass < 2; pass++) {
            while (!is_found && cut_field(&names, &field) && cut_field(&types, &type))
                is_found = bytes_equal(field, name);
            names = is_found ? names : all;
            types = is_found ? types : set->types_of_input;
        }
        append_field(to, is_found ? type : FARO_EMPTY);
    }
}

/* With one for each of the names that have been put so far. */
static struct buffer *types_so_far(faro_task *task)
{
    struct buffer *types = &task->tables.header_types;
    size_t count = count_fields(buffer_bytes(&task->tables.workspaces[0].fields));
    faro_bytes rest = buffer_bytes(types), type;
    while (count && cut_field(&rest, &type))
        count--;
    buffer_truncate(types, types->size - rest.size);
    while (count--)
        append_field(types, FARO_EMPTY);
    return types;
}

void faro_put_names(faro_task *task, const faro_columns *columns)
{
    if (task->failed)
        return;
    append_types((const struct column_set *)columns, types_so_far(task));
    faro_put(task, columns->names);
}

void task_put_typed_name(faro_task *task, const char *name, const char *type)
{
    append_field(types_so_far(task), faro_text(type));
    faro_put_text(task, name);
}

void faro_put_name(faro_task *task, const char *name, faro_type type)
{
    bool is_number = type == FARO_LONG || type == FARO_DOUBLE;
    task_put_typed_name(task, name, is_number ? number_column_type(type) : "");
}

faro_bytes task_take_header_types(faro_task *task, faro_bytes names)
{
    struct buffer *types = &task->tables.header_types;
    for (const struct column_set *set = task->tables.column_sets; set; set = set->next) {
        if (names.size && names.data == set->visible.names.data) {
            buffer_truncate(types, 0);
            append_types(set, types);
        }
    }
    if (types->failed)
        faro_fail(task, "out of memory");
    faro_bytes taken = buffer_bytes(types);
    types->size = 0;
    return taken;
}

/* ---- Reading ---- */

__attribute__((noinline)) static int place_columns(struct column_set *set)
{
    faro_task *task = set->task;
    struct reader *reader = task->reader;
    if (!reader || reader->schema.kind != DATA_TABLE)
        return faro_reject(task, "only map can read a row's fields, and only of a table");
    if (column_set_tell_reader(set, reader, &task->error))
        return task_failed(task);
    faro_bytes names = reader->schema.names, wanted = buffer_bytes(&set->names), name;
    /* Columns mostly come in the file's order, so a search goes on from the last one found. */
    faro_bytes later = names, field;
    size_t passed = 0;
    for (size_t i = 0; cut_field(&wanted, &name); i++) {
        ptrdiff_t index = -1;
        for (; index < 0 && cut_field(&later, &field); passed++)
            index = bytes_equal(field, name) ? (ptrdiff_t)passed : -1;
        if (index < 0 && (index = find_name(names, name)) < 0)
            return refuse_name(task, reader->name, names, name);
        set->places[i] = (size_t)index;
    }
    size_t expected = count_fields(buffer_bytes(&set->of_input));
    if (set->needs_all && reader->expect_columns(reader, expected, &task->error))
        return task_failed(task);
    set->placed_for = task->reader_changes;
    return 0;
}

/* False if the row is to be skipped, or the attempt has failed. */
static inline bool read_row(faro_task *task, struct column_set *set, enum column_type type)
{
    if (UNLIKELY(task->failed) ||
        (UNLIKELY(set->placed_for != task->reader_changes) && place_columns(set)))
        return false;
    set->request.type = type;
    int status =
        task->reader->read_columns(task->reader, &set->request, &set->values, &task->error);
    if (UNLIKELY(status < 0))
        task_failed(task);
    return status > 0;
}

__attribute__((noinline)) static faro_bytes respell(struct column_set *set, faro_bytes fields)
{
    if (respell_fields(set->spelling, fields, &set->respelled, &set->task->error))
        task_failed(set->task);
    return set->task->failed ? FARO_EMPTY : buffer_bytes(&set->respelled);
}

faro_bytes faro_fields(faro_task *task, const faro_columns *columns)
{
    struct column_set *set = (struct column_set *)columns;
    if (!read_row(task, set, COLUMN_FIELDS))
        return FARO_EMPTY;
    faro_bytes fields = bytes_of(set->values.items, set->values.count);
    return UNLIKELY(set->spelling.changes) ? respell(set, fields) : fields;
}

static inline bool read_numbers(faro_task *task, struct column_set *set, enum column_type type,
                                void *into)
{
    if (UNLIKELY(task->failed))
        return false;
    set->request.into = into;
    return read_row(task, set, type);
}

bool faro_numbers(faro_task *task, const faro_columns *columns, double numbers[])
{
    struct column_set *set = (struct column_set *)columns;
    bool is_read = read_numbers(task, set, COLUMN_DOUBLES, numbers);
    if (!task->failed && UNLIKELY(set->values.rounded)) {
        faro_count(task, "Tables", "Integers rounded to doubles", set->values.rounded);
        set->values.rounded = 0;
    }
    return is_read;
}

bool faro_exact_numbers(faro_task *task, const faro_columns *columns, faro_exact numbers[])
{
    return read_numbers(task, (struct column_set *)columns, COLUMN_EXACT, numbers);
}

bool faro_longs(faro_task *task, const faro_columns *columns, int64_t longs[], int64_t missing)
{
    struct column_set *set = (struct column_set *)columns;
    if (!task->failed)
        set->missing = missing;
    return read_numbers(task, set, COLUMN_LONGS, longs);
}

/* ---- A whole input, beside a map's own ---- */

struct table_to_read {
    faro_task *task;
    const struct input_file *file;
    int (*visit)(faro_task *task);
};

static int read_file(void *context)
{
    const struct table_to_read *table = context;
    faro_task *task = table->task;
    const struct input_file *file = table->file;
    struct input_range range = {file->path, 0, file->size};
    const struct input_format *format = task_input_format(task);
    struct reader *reader = format ? format->open(&range, &task->spec->params, &task->error) : NULL;
    struct reader *outer = task_use_reader(task, reader);
    int status = reader ? 1 : -1;
    uint64_t size = file->size; /* a compressed file's rows lie past that */
    for (struct batch row; status > 0 && (status = reader->next(reader, &row, &task->error)) > 0;
         task_step(task)) {
        size = MAX(size, row.records->position);
        if (task_check(task, "faro_read_table's function", guarded_visit(task, table->visit)))
            status = -1;
    }
    task->table_bytes_read += task->is_caching ? 0 : size;
    task_use_reader(task, outer);
    reader_close(reader);
    return status;
}

int faro_read_table(faro_task *task, int input, int (*visit)(faro_task *task))
{
    const struct table_schema *schema = schema_of_input(task, input);
    if (!schema || input < 0)
        return faro_reject(task, "faro_read_table takes the number of one input");
    if (params_get(&task->spec->params, PARAM_GIVEN_INPUT))
        return faro_reject(task,
                           "a job that follows its input sees only what is new, and so cannot "
                           "use faro_read_table; look the rows up in a keyed table");
    struct planned_files planned = {0};
    struct input_request request = {&schema->argument,  1,
                                    task->spec->output, &task->spec->params,
                                    (uint32_t)input,    .planned = &planned};
    const struct input_format *format = task_input_format(task);
    struct input_plan plan = {0};
    int status = planned_files_decode(&planned, task->spec->tables, &task->error) ||
                 (format->list ? format->list(&request, &plan, &task->error)
                               : list_input_files(&request, NULL, &plan, &task->error));
    for (size_t i = 0; !status && i < plan.files.count; i++) {
        const struct input_file *file = &plan.files.items[i];
        status = read_as_planned(file->path, &file->stamp, read_file,
                                 &(struct table_to_read){task, file, visit}, &task->error);
    }
    planned_files_free(&planned);
    input_plan_free(&plan);
    return status ? task_failed(task) : 0;
}
