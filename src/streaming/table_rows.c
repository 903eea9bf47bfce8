#include "streaming/table_rows.h"

#define GROUP "Tables"
#define UNESCAPED "Rows with escapes undone"
#define WITH_HEADER "Parts with the input's header"
#define WITHOUT_HEADER "Parts too wide or narrow for the input's header"

/* Those that a mapper gets. */
static const faro_columns *input_columns(struct stream *stream)
{
    faro_task *task = stream->task;
    if (!stream->columns)
        stream->columns =
            faro_find_columns(task, FARO_ALL_INPUTS, faro_param(task, PARAM_TABLE_COLUMNS, NULL));
    return stream->columns;
}

/* ---- The header ---- */

static int refuse_mixed_widths(struct error *error)
{
    return error_permanent(error,
                           "some of the mapper's rows have as many cells as the input's header and "
                           "some do not; mend the mapper, or write no header with -D %s=",
                           PARAM_OUTPUT_NAMES);
}

static int settle_header(struct stream *stream, bool keeps)
{
    stream->header = keeps ? HEADER_KEPT : HEADER_DROPPED;
    return faro_header(stream->task, keeps ? input_columns(stream)->names : FARO_EMPTY);
}

int table_rows_begin(struct stream *stream)
{
    const struct stream_config *config = &stream->config;
    if (!config->writes_table || !task_writes_files(stream->task) || config->header_follows_rows)
        return 0;
    return settle_header(stream, config->may_keep_header && !config->sends_key);
}

static int follow_width(struct stream *stream, size_t width)
{
    bool fits = width == (size_t)input_columns(stream)->count;
    if (UNLIKELY(stream->header == HEADER_OPEN)) {
        faro_count(stream->task, GROUP, fits ? WITH_HEADER : WITHOUT_HEADER, 1);
        return settle_header(stream, fits);
    }
    if (LIKELY(fits == (stream->header == HEADER_KEPT)))
        return 0;
    refuse_mixed_widths(stream->error);
    return task_failed(stream->task);
}

/* A job's only task has no other to agree with, so a table without rows keeps its header. */
int table_rows_end(struct stream *stream)
{
    faro_task *task = stream->task;
    if (!stream->config.header_follows_rows || stream->header != HEADER_OPEN ||
        task_job_spec(task)->maps > 1 || stream->config.writes_by_key)
        return 0;
    return settle_header(stream, true) ? -1 : task_create_part(task);
}

int table_rows_check_headers(const struct counters *totals, struct error *error)
{
    return counters_have(totals, GROUP, WITH_HEADER) && counters_have(totals, GROUP, WITHOUT_HEADER)
               ? refuse_mixed_widths(error)
               : 0;
}

const char *table_rows_note(const struct counters *totals)
{
    return counters_have(totals, GROUP, UNESCAPED) ? "\\t, \\n, \\r and \\\\ in the output were "
                                                     "taken for escapes. If such backslashes are "
                                                     "plain text, say -D " STREAM_TABLE_ESCAPES
                                                     "=false; if not, =true"
                                                   : NULL;
}

/* ---- Rows ---- */

/* The letter that stands for the byte after a backslash, or NUL. */
static char escape_of(char byte)
{
    return (char)(byte == '\t'   ? 't'
                  : byte == '\n' ? 'n'
                  : byte == '\r' ? 'r'
                  : byte == '\\' ? byte
                                 : 0);
}

int table_rows_print(struct stream *stream, faro_bytes *line)
{
    faro_task *task = stream->task;
    faro_bytes fields = faro_fields(task, input_columns(stream));
    stream->row.size = 0;
    char *at = buffer_extend(&stream->row, 2 * fields.size);
    if (!at || (!fields.size && task_has_failed(task)))
        return faro_fail(task, "out of memory");
    for (size_t i = 0; i + 1 < fields.size; i++) {
        char byte = fields.data[i], escape = escape_of(byte);
        if (UNLIKELY(escape))
            *at++ = '\\';
        *at++ = (char)(escape ? escape : byte ? byte : '\t');
    }
    *line = bytes_of(stream->row.data, (size_t)(at - stream->row.data));
    return 0;
}

/* The byte that a letter stands for after a backslash, or NUL. */
static char unescaped(char letter)
{
    return (char)(letter == 't'    ? '\t'
                  : letter == 'n'  ? '\n'
                  : letter == 'r'  ? '\r'
                  : letter == '\\' ? letter
                                   : 0);
}

/* Writes fields, which take at most one byte more than the text, and counts them. */
static char *put_cells(char *to, faro_bytes text, bool undoes_escapes, size_t *count)
{
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '\t') {
            byte = '\0';
            ++*count;
        } else if (UNLIKELY(byte == '\\') && undoes_escapes && i + 1 < text.size &&
                   unescaped(text.data[i + 1])) {
            byte = unescaped(text.data[++i]);
        }
        *to++ = byte;
    }
    *to++ = '\0';
    ++*count;
    return to;
}

/* Such a line goes into JSON Lines as it is, and its backslashes are JSON's own. */
static bool is_finished_object(struct stream *stream, struct line line)
{
    const struct stream_config *config = &stream->config;
    return config->writes_json && line.key.size && *line.key.data == '{' && !line.value.size &&
           !*faro_param(stream->task, PARAM_OUTPUT_NAMES, "") &&
           (!config->may_keep_header || (config->mapper && input_columns(stream)->count > 1));
}

int table_rows_write(struct stream *stream, struct line line)
{
    faro_task *task = stream->task;
    if (UNLIKELY(memchr(line.key.data, 0, line.key.size) ||
                 memchr(line.value.data, 0, line.value.size)))
        return faro_reject(task, "a line of output holds a NUL, which no table can");
    bool is_object = is_finished_object(stream, line);
    if (UNLIKELY(stream->config.doubts_commas) && !is_object && !line.value.size &&
        memchr(line.key.data, ',', line.key.size))
        return faro_reject(
            task,
            "a line of output has commas and no tab. If the command prints CSV itself, say "
            "--output-format text; if such a line is one cell, --output-format %s",
            faro_param(task, PARAM_OUTPUT_FORMAT, ""));
    stream->text.size = 0;
    char *start = buffer_extend(&stream->text, line.key.size + line.value.size + 2);
    if (!start)
        return faro_fail(task, "out of memory");
    size_t width = 0;
    char *end = put_cells(start, line.key, stream->config.undoes_escapes && !is_object, &width);
    if (line.separated)
        end = put_cells(end, line.value, stream->config.undoes_escapes, &width);
    size_t size_as_given = line.key.size + 1 + (line.separated ? line.value.size + 1 : 0);
    if (stream->config.doubts_escapes && (size_t)(end - start) < size_as_given)
        faro_count(task, GROUP, UNESCAPED, 1);
    if (stream->config.header_follows_rows && follow_width(stream, is_object ? 0 : width))
        return -1;
    faro_bytes fields = bytes_of(start, (size_t)(end - start));
    return stream->config.writes_by_key ? faro_emit_to(task, line.key, fields, FARO_EMPTY)
                                        : faro_emit(task, fields, FARO_EMPTY);
}
