#include "cli/sql/syntax.h"

#include "cli/sql/jobs.h"
#include "cli/sql/rows.h"
#include "sql/job.h"

/* Queries for one job, each with a semicolon. */
struct query_batch {
    struct buffer text;
    ARRAY(struct origin {
        size_t start; /* in that text */
        faro_bytes written;
    })
    origins;
    const char *mistake; /* where it is written, or NULL */
};

static int add_query(struct query_batch *batch, faro_bytes query, faro_bytes written,
                     struct error *error)
{
    bool fits = ARRAY_PUSH(&batch->origins, (struct origin){batch->text.size, written});
    buffer_printf(&batch->text, "%.*s;", (int)query.size, query.data);
    return fits && !batch->text.failed ? 0 : error_no_memory(error);
}

/* A mistake in a column's type is placed at the statement's start. */
static int add_statement(struct query_batch *batch, const struct statement *statement,
                         struct error *error)
{
    struct buffer types = {0};
    int status = 0;
    if (statement->kind == STATEMENT_CREATE && !statement->query.size) {
        append_row_of_nulls(statement, &types);
        status = types.failed ? error_no_memory(error)
                              : add_query(batch, buffer_bytes(&types),
                                          bytes_of(statement->text.data, 0), error);
    } else if (statement->query.size && !statement->copies_table) {
        status = add_query(batch, statement->query, statement->query, error);
    }
    buffer_free(&types);
    return status;
}

static const char *place_of(const struct query_batch *batch, size_t offset)
{
    const struct origin *origin = &batch->origins.items[batch->origins.count - 1];
    while (origin->start > offset)
        origin--;
    return origin->written.data + MIN(offset - origin->start, origin->written.size);
}

static int read_mistake(struct result_reader *reader, void *context, struct error *error)
{
    struct query_batch *batch = context;
    int status = 1;
    /* The names and the types come first. */
    for (size_t row = 0; status > 0 && row < 3; row++)
        status = result_reader_next_row(reader, error);
    if (status > 0 && reader->cells.count == 2) {
        batch->mistake = place_of(batch, strtoull(result_reader_cell(reader, 0).data, NULL, 10));
        error_permanent(error, "%s", result_reader_cell(reader, 1).data);
    }
    return status ? -1 : 0;
}

int check_syntax(struct sql_client *client, const struct statement *statements, size_t count,
                 const char **place, struct error *error)
{
    static const char *const words[] = {"--output-format=raw", "-D" SQL_PRINTS "=true",
                                        "-D" SQL_ONLY_PARSES "=true", NULL};
    int status = 0;
    *place = NULL;
    for (size_t i = 0; !status && i < count;) {
        struct query_batch batch = {0};
        do {
            status = add_statement(&batch, &statements[i++], error);
        } while (!status && i < count &&
                 batch.text.size + statements[i].text.size <= LONGEST_STATEMENT);
        if (!status && batch.origins.count)
            status =
                client_ask(client, buffer_bytes(&batch.text), words, read_mistake, &batch, error);
        *place = batch.mistake;
        buffer_free(&batch.text);
        ARRAY_FREE(&batch.origins);
    }
    return status;
}

const char *find_syntax_error(struct sql_client *client, const struct statement *statement,
                              struct error *error)
{
    struct error found;
    const char *place = NULL;
    if (!client->was_stopped && strstr(error->message, "syntax error") &&
        check_syntax(client, statement, 1, &place, &found) && place)
        *error = found;
    return place;
}
