#include "sql/tables/json/file.h"

#include "base/escape.h"
#include "base/units.h"
#include "format/csv/table.h"
#include "format/text/scan.h"
#include "sql/tables/text/sample.h"

/* The form of a file is told by so much of it. */
#define TELLING_SIZE (16 * KIB)
/* A fault this near the end of what is loaded may be a word that goes on. */
#define LONGEST_WORD 16
#define MOST_SHOWN 30

faro_bytes json_text_of(const struct json_piece *string, struct buffer *room)
{
    if (UNLIKELY(!is_utf8(string->text)))
        return (faro_bytes){0};
    if (LIKELY(!string->has_escapes))
        return string->text;
    buffer_truncate(room, 0);
    char *start = buffer_extend(room, string->text.size);
    char *end = start ? json_unescape_any(start, string->text) : NULL;
    return end ? bytes_of(start, (size_t)(end - start)) : (faro_bytes){0};
}

static faro_bytes after_spaces(faro_bytes text)
{
    for (text = after_boms(text);
         text.size && (is_line_end(*text.data) || *text.data == ' ' || *text.data == '\t');)
        text = after_boms(bytes_after(text, 1));
    return text;
}

/* ---- Opening ---- */

static enum json_form form_of(faro_bytes top, bool is_all)
{
    faro_bytes text = after_spaces(top), rest = text;
    if (!text.size)
        return FORM_LINES;
    size_t line = scanner.find_line_end(text);
    bool is_value = json_cut_value(&rest, &(struct json_piece){0}, NULL) > 0;
    bool fits_line = text.size - rest.size <= line;
    if (*text.data == '[')
        return is_value && fits_line && after_spaces(rest).size ? FORM_LINES : FORM_ARRAY;
    /* Otherwise a first line that is cut short could not be skipped. */
    bool is_sound = is_value || (!is_all && rest.size < LONGEST_WORD);
    return !fits_line && (is_sound || json_trim(bytes_of(text.data, line)).size == 1) ? FORM_VALUES
                                                                                      : FORM_LINES;
}

static int choose_form(struct json_file *file, struct error *error)
{
    const char *asked = params_get(file->params, PARAM_JSON_FORM);
    file->form = !asked || *asked == 'n' ? FORM_LINES : *asked == 'a' ? FORM_ARRAY : FORM_VALUES;
    if (asked && file->form == FORM_LINES)
        return 0;
    struct window *window = &file->window;
    if (window_open(window, &file->top, file->params, false, TELLING_SIZE, error) ||
        window_fill(window, TELLING_SIZE + 1, error))
        return -1;
    if (!asked)
        file->form = form_of(bytes_of(window->bytes.data, MIN(window->bytes.size, TELLING_SIZE)),
                             window->bytes.size <= TELLING_SIZE);
    if (file->form != FORM_LINES)
        return 0;
    window_close(window);
    *window = (struct window){0};
    return 0;
}

int json_file_open(struct json_file *file, const struct table *table,
                   const struct input_range *range, struct error *error)
{
    const struct params *params = &table->params;
    struct table_options options;
    *file = (struct json_file){range, params, .top = {range->path, 0, 1}};
    if (table_options_read(&options, "csv", params, error) ||
        record_limit(params, &file->limit, error) || check_top_is_text(range, params, error) ||
        choose_form(file, error))
        return -1;
    file->skips_bad_rows = options.skips_bad_rows;
    return file->form != FORM_LINES ||
                   (file->lines = open_text_as(range, SINGLE_SHAPE, params, error))
               ? 0
               : -1;
}

const struct window *json_file_window(const struct json_file *file)
{
    return file->lines ? &((const struct text_reader *)file->lines)->window : &file->window;
}

void json_file_close(struct json_file *file)
{
    reader_close(file->lines);
    window_close(&file->window);
    ARRAY_FREE(&file->members.list);
}

/* ---- Errors ---- */

int json_file_refuse(struct json_file *file, bool may_skip, struct error *error)
{
    if (!may_skip || !file->skips_bad_rows)
        return locate_line(json_file_window(file), file->range->path, file->params, file->offset,
                           error);
    file->skipped++;
    return 0;
}

/* Only a line can be skipped, since only then is it known where the next row starts. */
static int refuse_syntax(struct json_file *file, faro_bytes rest, struct error *error)
{
    bool is_line = file->form == FORM_LINES;
    struct buffer fault = {0};
    buffer_printf(&fault, rest.size ? "is malformed before " : "is cut short");
    if (rest.size)
        append_quoted(&fault, bytes_of(rest.data, MIN(scanner.find_line_end(rest), MOST_SHOWN)),
                      MOST_SHOWN);
    error_permanent(
        error, "the JSON %s%s%s", buffer_text(&fault),
        is_line ? ". To skip and count such lines, say -D " PARAM_TABLE_BAD "=skip" : "",
        params_is_on(file->params, PARAM_ONLY_INPUT) ? ""
        : is_line ? "; if values have several lines, read_json(..., format = 'unstructured')"
        : file->place == AFTER_ARRAY
            ? ". If each line is an array, say read_json(..., format = 'newline_delimited')"
            : "");
    buffer_free(&fault);
    return json_file_refuse(file, is_line, error);
}

/* ---- Lines ---- */

static int cut_row(struct json_file *file, faro_bytes *text, struct error *error)
{
    file->members.list.count = 0;
    int status = json_cut_value(text, &file->value, &file->members);
    return status < 0 ? error_no_memory(error) : status;
}

/* Where files were joined, a line may have a second object. */
static int next_in_lines(struct json_file *file, struct error *error)
{
    for (int status;;) {
        while (!file->rest.size) {
            if (file->taken == file->batch.count) {
                file->taken = file->batch.count = 0;
                if ((status = file->lines->next(file->lines, &file->batch, error)) <= 0)
                    return status;
            }
            file->offset = file->batch.records[file->taken].position;
            file->rest = after_spaces(file->batch.records[file->taken++].value);
        }
        if ((status = cut_row(file, &file->rest, error)) < 0)
            return -1;
        if (status && file->rest.size)
            file->rest = after_spaces(file->rest);
        if (status &&
            (!file->rest.size || (*file->rest.data == '{' && is_json_object(&file->value))))
            return 1;
        if (refuse_syntax(file, file->rest, error))
            return -1;
        file->rest.size = 0;
    }
}

/* ---- Whole files ---- */

/* 1 at the next byte that is no space, 0 at the file's end, or -1. */
static int skip_spaces(struct json_file *file, struct error *error)
{
    struct window *window = &file->window;
    for (;;) {
        window_take(window, window->bytes.size - after_spaces(window->bytes).size);
        file->offset = window->offset;
        if (window->bytes.size >= LONGEST_WORD || window_at_file_end(window))
            return window->bytes.size > 0;
        if (window_fill(window, WINDOW_READ_SIZE, error))
            return -1;
    }
}

static int take_value(struct json_file *file, struct error *error)
{
    struct window *window = &file->window;
    for (;;) {
        faro_bytes rest = window->bytes;
        int status = cut_row(file, &rest, error);
        size_t size = window->bytes.size - rest.size;
        if (status < 0)
            return -1;
        if (rest.size >= LONGEST_WORD || window_at_file_end(window)) {
            file->offset += status ? 0 : size;
            window_take(window, size);
            return status ? 1 : refuse_syntax(file, rest, error);
        }
        if (window->bytes.size > file->limit) {
            error_permanent(error, "the value is longer than the limit of %s; -D %s raises it",
                            format_size(file->limit).text, PARAM_RECORD_LIMIT);
            return json_file_refuse(file, false, error);
        }
        if (window_fill(window, MIN(2 * window->bytes.size + WINDOW_READ_SIZE, file->limit + 1),
                        error))
            return -1;
    }
}

static int next_in_array(struct json_file *file, struct error *error)
{
    for (int status; (status = skip_spaces(file, error));) {
        if (status < 0)
            return -1;
        char byte = *file->window.bytes.data;
        if (file->place == BEFORE_ITEM && byte != ']') {
            file->place = AFTER_ITEM;
            return take_value(file, error);
        }
        if (byte == ']' && (file->place == BEFORE_ITEM || file->place == AFTER_ITEM))
            file->place = AFTER_ARRAY;
        else if ((byte == '[' && file->place == BEFORE_ARRAY) ||
                 (byte == ',' && file->place == AFTER_ITEM))
            file->place = BEFORE_ITEM;
        else
            return refuse_syntax(file, file->window.bytes, error);
        window_take(&file->window, 1);
    }
    return file->place == AFTER_ARRAY || file->place == BEFORE_ARRAY
               ? 0
               : refuse_syntax(file, FARO_EMPTY, error);
}

int json_file_next(struct json_file *file, struct error *error)
{
    if (file->form == FORM_LINES)
        return next_in_lines(file, error);
    if (file->range->start)
        return 0;
    if (file->form == FORM_ARRAY)
        return next_in_array(file, error);
    int status = skip_spaces(file, error);
    return status > 0 ? take_value(file, error) : status;
}
