#include "cli/sql/request.h"

#include "base/escape.h"
#include "base/units.h"
#include "cli/sql/grid.h"
#include "kv/parameters.h"
#include "sql/job.h"
#include "sql/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_WAREHOUSE "faro-warehouse"
#define LONGEST_TEXT (64 * MIB)
/* Bytes on each side of a mistake. */
#define SHOWN_AROUND 36

/* ---- Options ---- */

static int check_definition(void *unused, const char *name, const char *value, struct error *error)
{
    (void)unused;
    /* With these, a test drives the job as the command would. */
    if (!strcmp(name, SQL_PRINTS) || !strcmp(name, SQL_CATALOGUE))
        return 0;
    return starts_with(name, "sql.") ? check_sql_parameter(name, value, error) : 0;
}

static int check_without_output(const struct arguments *arguments, struct error *error)
{
    static const char *const refused[] = {"--single-file", "--partition-by", "--replay"};
    const char *format = argument_text(arguments, "--output-format");
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (argument_is_given(arguments, refused[i]))
            return error_set(error, "%s needs -o OUTPUT", refused[i]);
    return format && strcmp(format, "csv") != 0 && strcmp(format, "jsonl") != 0
               ? error_set(error,
                           "a result prints as csv or jsonl; --output-format %s needs -o "
                           "OUTPUT",
                           format)
               : 0;
}

static int choose_source(struct sql_request *request, struct error *error)
{
    const struct arguments *arguments = request->arguments;
    const char *query = *arguments->operands.items;
    size_t files = 0;
    for (size_t i = 0; i < arguments->given.count; i++)
        files += !strcmp(arguments->given.items[i].option->name, "-f");
    request->file = argument_text(arguments, "-f");
    if (files + (query != NULL) > 1)
        return error_set(error, "give either a query or one -f FILE");
    if (arguments->operands.count > 1)
        return error_set(error, "the query must be one argument; put it in double quotes");
    if (query && ends_with(query, ".sql") && !strchr(query, ' '))
        return error_set(error, "to run the statements in a file, write -f %s", query);
    if (query && strchr(query, '.') && !strchr(query, ' ') && !access(query, F_OK))
        return error_set(error, "to see the rows of a file, write \"FROM '%s'\"", query);
    request->is_prompt = !query && !request->file && isatty(STDIN_FILENO);
    if (query ? !strcmp(query, "-") : !request->file && !request->is_prompt)
        request->file = "-";
    if ((request->has_text = query && !request->file))
        buffer_printf(&request->text, "%s", query);
    return 0;
}

int sql_request_read(struct sql_request *request, const struct arguments *arguments,
                     struct error *error)
{
    const char *warehouse = argument_text(arguments, "--warehouse");
    warehouse = warehouse ? warehouse : from_environment("FARO_WAREHOUSE");
    request->arguments = arguments;
    request->warehouse = warehouse ? warehouse : DEFAULT_WAREHOUSE;
    request->output = argument_text(arguments, "-o");
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct given_option *given = &arguments->given.items[i];
        if (given->option->joins_value &&
            split_definition(given->value, check_definition, NULL, error))
            return -1;
    }
    if (choose_source(request, error))
        return -1;
    sql_job_inherit(&request->job, arguments, JOB_WITH_RANKS);
    if (request->output)
        return sql_job_for_output(&request->job, arguments, error);
    return check_without_output(arguments, error) ? -1 : sql_job_compose(&request->job, ".", error);
}

/* ---- The text ---- */

static const char *name_of_source(const struct sql_request *request)
{
    return !request->file ? "the query" : strcmp(request->file, "-") ? request->file : "the input";
}

int sql_request_place_error(const struct sql_request *request, size_t line, struct error *error)
{
    if (request->file && strcmp(request->file, "-") != 0)
        return error_prefix(error, "%s, line %zu", request->file, line);
    return line > 1 ? error_prefix(error, "line %zu", line) : -1;
}

static void append_without_tabs(struct buffer *to, const char *from, const char *end)
{
    for (const char *tab; (tab = memchr(from, '\t', (size_t)(end - from))); from = tab + 1) {
        append_harmless(to, bytes_of(from, (size_t)(tab - from)));
        buffer_printf(to, " ");
    }
    append_harmless(to, bytes_of(from, (size_t)(end - from)));
}

int show_mistake(const struct buffer *text, const char *place, struct error *error)
{
    const char *start = place, *end = place;
    while (start > text->data && start[-1] != '\n' &&
           (place - start < SHOWN_AROUND || continues_character(*start)))
        start--;
    while (*end && *end != '\n' && (end - place < SHOWN_AROUND || continues_character(*end)))
        end++;
    struct buffer line = {0};
    buffer_printf(&line, "%s", start > text->data && start[-1] != '\n' ? "..." : "");
    append_without_tabs(&line, start, place);
    int indent = (int)width_on_terminal(&line);
    append_without_tabs(&line, place, end);
    struct error cause = *error;
    error_permanent(error, "%s\n%s%s\n%*s^", cause.message, buffer_text(&line),
                    *end && *end != '\n' ? "..." : "", indent, "");
    buffer_free(&line);
    return -1;
}

int sql_request_show_mistake(const struct sql_request *request, const char *place,
                             struct error *error)
{
    show_mistake(&request->text, place, error);
    return sql_request_place_error(request, 1 + count_line_ends(request->text.data, place), error);
}

static int read_text(struct sql_request *request, struct error *error)
{
    const char *name = name_of_source(request);
    int fd = strcmp(request->file, "-") ? open(request->file, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    char chunk[64 * KIB];
    ssize_t got = fd < 0 ? -1 : 0;
    while (fd >= 0 && request->text.size <= LONGEST_TEXT && !request->text.failed &&
           ((got = read(fd, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR)))
        buffer_append(&request->text, chunk, (size_t)MAX(got, 0));
    int status = got < 0 ? error_system(error, "cannot read %s", name) : 0;
    if (fd > STDIN_FILENO)
        close(fd);
    if (request->text.size > LONGEST_TEXT)
        return error_permanent(error, "%s is longer than %s, which is too much for statements",
                               name, format_size(LONGEST_TEXT).text);
    request->has_text = true;
    return status;
}

int tidy_sql_text(struct buffer *text, size_t *line, struct error *error)
{
    size_t kept = 0;
    if (starts_with(buffer_text(text), BYTE_ORDER_MARK))
        buffer_drop_front(text, strlen(BYTE_ORDER_MARK));
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    buffer_truncate(text, kept);

    struct buffer valid = {0};
    append_as_utf8(&valid, faro_text(buffer_text(text)));
    size_t good = common_start(buffer_bytes(text), buffer_bytes(&valid));
    bool failed = valid.failed || text->failed;
    buffer_free(&valid);
    *line = 1 + count_line_ends(buffer_text(text), buffer_text(text) + good);
    if (failed)
        return error_no_memory(error);
    if (good < text->size)
        return error_permanent(error, "the text is %s; save it as UTF-8",
                               memchr(text->data, '\0', text->size) ? "UTF-16, or has a NUL"
                                                                    : "not UTF-8");
    make_spaces_plain(text);
    return 0;
}

/* ---- Statements ---- */

const char *parameter_of(const struct statement *statement)
{
    const char *name = buffer_text(&statement->name);
    return strcmp(name, "timezone") ? name : SQL_TIME_ZONE;
}

int read_statement(struct statement *statement, faro_bytes text, struct error *error)
{
    if (statement_parse(statement, text, error))
        return -1;
    return statement->kind == STATEMENT_SET
               ? check_sql_parameter(parameter_of(statement), params_get(&statement->options, ""),
                                     error)
               : 0;
}

int sql_request_load(struct sql_request *request, struct error *error)
{
    size_t line;
    if (!request->has_text && read_text(request, error))
        return -1;
    if (tidy_sql_text(&request->text, &line, error))
        return sql_request_place_error(request, line, error);
    faro_bytes rest = buffer_bytes(&request->text), text;
    const char *counted = rest.data;
    for (line = 1; cut_statement(&rest, &text); counted = text.data) {
        line += count_line_ends(counted, text.data);
        if (!ARRAY_PUSH(&request->statements, (struct statement){.line = line}))
            return error_no_memory(error);
        struct statement *statement = &request->statements.items[request->statements.count - 1];
        if (read_statement(statement, text, error))
            return statement->mistake ? sql_request_show_mistake(request, statement->mistake, error)
                                      : sql_request_place_error(request, line, error);
    }
    return 0;
}

static int check_prompt(const struct sql_request *request, struct error *error)
{
    static const char *const refused[] = {"-o", "--json", "--resume"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (argument_is_given(request->arguments, refused[i]))
            return error_set(error, "%s needs a query, or -f FILE", refused[i]);
    return 0;
}

int sql_request_check(const struct sql_request *request, struct error *error)
{
    const struct arguments *arguments = request->arguments;
    const struct statement *statements = request->statements.items;
    size_t count = request->statements.count, results = 0, writes = 0, copies = 0;
    if (request->is_prompt)
        return check_prompt(request, error);
    for (size_t i = 0; i < count; i++) {
        results += statement_has_result(&statements[i]);
        copies += statements[i].kind == STATEMENT_COPY;
        writes += statements[i].kind == STATEMENT_CREATE || statements[i].kind == STATEMENT_INSERT;
    }
    if (!count)
        return error_set(error, "%s holds no statement", name_of_source(request));
    if (request->output && !statement_has_result(&statements[count - 1]))
        return error_set(error, "-o takes the result of the last statement, which has none");
    if (statement_writes_keyed_table(request, &statements[count - 1]) &&
        statements[count - 1].kind == STATEMENT_EXPLAIN)
        return error_set(error,
                         "a plan is no rows for a keyed table; to print it, leave out -o and "
                         "--output-format");
    if (request->job.options.json && results > (request->output != NULL))
        return error_set(error, "--json and a result would both print to stdout; write the result "
                                "with -o, or print it with --output-format jsonl");
    if (argument_is_given(arguments, "--replay") && !sql_request_is_one_job(request))
        return error_set(error, "--replay takes only one query");
    if (argument_is_given(arguments, "--python") || request->output || copies)
        return 0;
    if (argument_is_given(arguments, "--overwrite"))
        return error_set(error, "--overwrite is for -o OUTPUT and for COPY");
    return argument_is_given(arguments, "--compress") && !writes
               ? error_set(error, "--compress needs -o OUTPUT")
               : 0;
}

bool sql_request_is_one_job(const struct sql_request *request)
{
    return request->output && request->statements.count == 1 &&
           request->statements.items->kind <= STATEMENT_EXPLAIN;
}

bool statement_writes_keyed_table(const struct sql_request *request,
                                  const struct statement *statement)
{
    const char *format = params_get(&statement->options, "format");
    if (statement->kind == STATEMENT_COPY)
        return format && !strcasecmp(format, KV_FORMAT);
    return job_adds_version(&request->job.options.settings.request.params) &&
           request->statements.count &&
           statement == &request->statements.items[request->statements.count - 1];
}

bool request_writes_keyed_table(const struct sql_request *request)
{
    bool writes = false;
    for (size_t i = 0; i < request->statements.count; i++)
        writes |= statement_writes_keyed_table(request, &request->statements.items[i]);
    return writes;
}

void sql_request_free(struct sql_request *request)
{
    for (size_t i = 0; i < request->statements.count; i++)
        statement_free(&request->statements.items[i]);
    ARRAY_FREE(&request->statements);
    buffer_free(&request->text);
    sql_job_free(&request->job);
}
