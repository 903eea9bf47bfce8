/* The job API's columns of tables. They are chosen in the first header of an input, and found by
 * name in each file, so files may have them in different orders. */
#include "api/column_set.h"
#include "api/context.h"
#include "base/number.h"
#include "format/csv/number.h"
#include "format/csv/table.h"
#include "format/listing.h"
#include "format/planned.h"

#include <math.h>

static const faro_columns no_columns = {0, {"", 0}};

static size_t count_fields(faro_bytes fields)
{
    size_t count = 0;
    for (faro_bytes field; cut_field(&fields, &field);)
        count++;
    return count;
}

static faro_bytes field_at(faro_bytes fields, size_t index)
{
    faro_bytes field = FARO_EMPTY;
    for (size_t i = 0; i <= index; i++)
        cut_field(&fields, &field);
    return field;
}

static void append_field(struct buffer *fields, faro_bytes text)
{
    buffer_append(fields, text.data, text.size);
    buffer_append(fields, "", 1);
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
    if (!set->places || set->names.failed || set->of_input.failed)
        faro_fail(set->task, "out of memory");
    return set->task->failed ? &no_columns : &set->visible;
}

/* The INPUT argument, or NULL after failing the task. */
static const char *input_argument(faro_task *task, int input)
{
    const char *argument = faro_param(
        task,
        table_input_param(PARAM_TABLE_INPUT, input < 0 ? (int)task->spec->first_argument : input)
            .text,
        NULL);
    if (!is_table_format(faro_param(task, PARAM_INPUT_FORMAT, NULL)))
        faro_reject(task, "job %s reads tables, so --input-format must be csv or tsv",
                    task->job->name);
    else if (input < FARO_ALL_INPUTS || input >= MAX_TABLE_INPUTS)
        faro_reject(task, "a job can tell only its first %d inputs apart", MAX_TABLE_INPUTS);
    else if (!argument && input < (int)task->spec->first_argument)
        faro_reject(task, "job %s runs on INPUT argument %u alone, and cannot read argument %d",
                    task->job->name, task->spec->first_argument, input);
    else if (!argument)
        faro_reject(task, "job %s needs %d INPUT arguments", task->job->name, input + 1);
    return task->failed ? NULL : argument;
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
    struct buffer text = {0}, name = {0};
    struct row row = {0};
    buffer_printf(&text, "%s", list);
    buffer_append(&text, (char[MARK_STRIDE]){0}, MARK_STRIDE);
    if (!buffer_extend(&name, strlen(list) + COPY_SLACK) || text.failed)
        faro_fail(set->task, "out of memory");
    else if (split_row(faro_text(text.data), true, (struct dialect){',', '"', .trims = true},
                       &row) ||
             row.size < strlen(list))
        faro_reject(set->task, "'%s' is not a list of columns, such as name,3,\"a, b\"", list);
    for (size_t i = 0; !set->task->failed && i < row.cells.count; i++) {
        char *end = copy_cell(name.data, row.cells.items[i]);
        choose_column(set, table, bytes_of(name.data, (size_t)(end - name.data)));
    }
    ARRAY_FREE(&row.cells);
    buffer_free(&text);
    buffer_free(&name);
}

const faro_columns *faro_find_columns(faro_task *task, int input, const char *list)
{
    const char *table = input_argument(task, input);
    struct column_set *set = add_set(task);
    if (!set)
        return &no_columns;
    faro_bytes lines =
        faro_text(faro_param(task, table_input_param(PARAM_TABLE_NAMES, input).text, ""));
    for (faro_bytes name; faro_next_line(&lines, &name);)
        append_field(&set->of_input, name);
    set->input = input;
    set->needs_all = !list;
    if (!list)
        buffer_append(&set->names, buffer_text(&set->of_input), set->of_input.size);
    else if (*list)
        choose_listed(set, table, list);
    return finish_set(set);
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
    for (struct column_set *set; (set = task->tables.column_sets); free(set)) {
        task->tables.column_sets = set->next;
        buffer_free(&set->names);
        buffer_free(&set->of_input);
        buffer_free(&set->fields);
        buffer_free(&set->respelled);
        buffer_free(&set->sought);
        free(set->places);
    }
}

/* ---- Reading ---- */

__attribute__((noinline)) static int place_columns(struct column_set *set)
{
    faro_task *task = set->task;
    struct table_reader *reader = task->tables.reader;
    faro_bytes names = buffer_bytes(&reader->names), wanted = buffer_bytes(&set->names), name;
    /* Columns mostly come in the file's order, so a search goes on from the last one found. */
    faro_bytes later = names, field;
    size_t passed = 0;
    for (size_t i = 0; cut_field(&wanted, &name); i++) {
        ptrdiff_t index = -1;
        for (; index < 0 && cut_field(&later, &field); passed++)
            index = bytes_equal(field, name) ? (ptrdiff_t)passed : -1;
        if (index < 0 && (index = find_name(names, name)) < 0)
            return refuse_name(task, reader->range->path, names, name);
        set->places[i] = (size_t)index;
    }
    size_t expected = count_fields(buffer_bytes(&set->of_input));
    if (set->needs_all && table_expect_columns(reader, expected, &task->error))
        return task_failed(task);
    set->placed_for = task->tables.readers_seen;
    return 0;
}

/* NULL once the attempt has failed. */
static inline struct column_set *placed_set(faro_task *task, const faro_columns *columns)
{
    struct column_set *set = (struct column_set *)columns;
    if (UNLIKELY(!task->tables.reader))
        faro_reject(task, "only map can read a row's fields, and only of a table");
    if (UNLIKELY(task->failed) ||
        (UNLIKELY(set->placed_for != task->tables.readers_seen) && place_columns(set)))
        return NULL;
    return set;
}

__attribute__((noinline)) static faro_bytes respell(struct column_set *set, faro_bytes fields)
{
    if (respell_fields(set->spelling, fields, &set->respelled, &set->task->error))
        task_failed(set->task);
    return set->task->failed ? FARO_EMPTY : buffer_bytes(&set->respelled);
}

faro_bytes faro_fields(faro_task *task, const faro_columns *columns)
{
    struct column_set *set = placed_set(task, columns);
    if (!set)
        return FARO_EMPTY;
    const struct cell *cells = task->tables.reader->row.cells.items;
    size_t count = (size_t)columns->count, room = count + COPY_SLACK;
    for (size_t i = 0; i < count; i++)
        room += cells[set->places[i]].size;
    if (UNLIKELY(room > set->fields.size) && !buffer_extend(&set->fields, room)) {
        faro_fail(task, "out of memory");
        return FARO_EMPTY;
    }
    char *start = set->fields.data, *to = start;
    for (size_t i = 0; i < count; i++) {
        to = copy_cell(to, cells[set->places[i]]);
        *to++ = '\0';
    }
    faro_bytes fields = bytes_of(start, (size_t)(to - start));
    return UNLIKELY(set->spelling.changes) ? respell(set, fields) : fields;
}

/* Takes what reading the last cell returned. */
static inline bool has_all_numbers(faro_task *task, int status)
{
    if (UNLIKELY(status < 0))
        task_failed(task);
    return status > 0;
}

__attribute__((noinline)) static void count_if_rounded(faro_task *task, size_t place,
                                                       double rounded)
{
    faro_exact number = {.rounded = rounded};
    if (!table_find_rest(task->tables.reader, place, &number) ||
        (number.is_written_out && number.rest != 0))
        faro_count(task, "Tables", "Integers rounded to doubles", 1);
}

bool faro_numbers(faro_task *task, const faro_columns *columns, double numbers[])
{
    const struct column_set *set = placed_set(task, columns);
    int status = set != NULL;
    for (int i = 0; status > 0 && i < columns->count; i++) {
        status = table_read_number(task->tables.reader, set->places[i], &numbers[i], &task->error);
        if (status > 0 && UNLIKELY(is_wide(numbers[i])))
            count_if_rounded(task, set->places[i], numbers[i]);
    }
    return has_all_numbers(task, status);
}

bool faro_exact_numbers(faro_task *task, const faro_columns *columns, faro_exact numbers[])
{
    const struct column_set *set = placed_set(task, columns);
    int status = set != NULL;
    for (int i = 0; status > 0 && i < columns->count; i++)
        status = table_read_exact(task->tables.reader, set->places[i], &numbers[i], &task->error);
    return has_all_numbers(task, status);
}

bool faro_longs(faro_task *task, const faro_columns *columns, int64_t longs[], int64_t missing)
{
    const struct column_set *set = placed_set(task, columns);
    int status = set != NULL;
    for (int i = 0; status > 0 && i < columns->count; i++)
        status =
            table_read_long(task->tables.reader, set->places[i], missing, &longs[i], &task->error);
    return has_all_numbers(task, status);
}

/* The letter that stands for the byte after a backslash, or NUL. */
static char escape_of(char byte)
{
    return (char)(byte == '\t'   ? 't'
                  : byte == '\n' ? 'n'
                  : byte == '\r' ? 'r'
                  : byte == '\\' ? byte
                                 : 0);
}

int task_print_row(faro_task *task, const faro_columns *columns, struct buffer *to)
{
    faro_bytes fields = faro_fields(task, columns);
    char *at = buffer_extend(to, 2 * fields.size);
    if (!at || task->failed)
        return faro_fail(task, "out of memory");
    for (size_t i = 0; i + 1 < fields.size; i++) {
        char byte = fields.data[i], escape = escape_of(byte);
        if (UNLIKELY(escape))
            *at++ = '\\';
        *at++ = (char)(escape ? escape : byte ? byte : '\t');
    }
    buffer_truncate(to, (size_t)(at - to->data));
    return 0;
}

void task_begin_table(faro_task *task, struct table_reader *reader)
{
    task->tables.reader = reader;
    task->tables.readers_seen++;
}

void task_end_table(faro_task *task)
{
    const struct table_reader *reader = task->tables.reader;
    for (enum table_tally i = 0; i < TABLE_TALLIES; i++)
        if (reader->tallies[i] || (i == SKIPPED_BAD_ROWS && reader->options.skips_bad_rows))
            faro_count(task, "Tables", table_tally_names[i], (int64_t)reader->tallies[i]);
    task->tables.reader = NULL;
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
    struct table_reader reader;
    const char *format = faro_param(task, PARAM_INPUT_FORMAT, NULL);
    int status =
        table_reader_open(&reader, format, &range, &task->spec->params, &task->error) ? -1 : 1;
    task_begin_table(task, &reader);
    for (faro_bytes text;
         status > 0 && (status = table_reader_next(&reader, &text, &task->error)) > 0;
         task_step(task))
        if (task_call(task, "faro_read_table's function", table->visit))
            status = -1;
    table_reader_close(&reader);
    return status;
}

int faro_read_table(faro_task *task, int input, int (*visit)(faro_task *task))
{
    const char *argument = input_argument(task, input);
    if (!argument || input < 0)
        return faro_reject(task, "faro_read_table takes the number of one input");
    struct table_reader *outer = task->tables.reader;
    struct planned_files planned = {0};
    struct input_request request = {
        &argument, 1, task->spec->output, &task->spec->params, (uint32_t)input, &planned};
    struct input_plan plan = {0};
    int status = planned_files_decode(&planned, task->spec->tables, &task->error) ||
                 list_input_files(&request, NULL, &plan, &task->error);
    for (size_t i = 0; !status && i < plan.files.count; i++) {
        const struct input_file *file = &plan.files.items[i];
        status = read_as_planned(file->path, &file->stamp, read_file,
                                 &(struct table_to_read){task, file, visit}, &task->error);
    }
    planned_files_free(&planned);
    task_begin_table(task, outer);
    input_plan_free(&plan);
    return status ? task_failed(task) : 0;
}
