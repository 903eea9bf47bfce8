#include "cli/sql/prompt.h"

#include "base/system/stop_signals.h"
#include "cli/sql/execution.h"
#include "cli/sql/jobs.h"
#include "cli/sql/line_editor.h"
#include "cli/sql/progress.h"
#include "cli/sql/syntax.h"
#include "sql/catalogue/cursor.h"

#define FIRST_PROMPT "faro> "
#define NEXT_PROMPT "  ... "

static const char advice[] =
    "End each statement with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.\n";
static const char first_steps[] = "SHOW TABLES; lists the warehouse, DESCRIBE name; a table's "
                                  "columns, and FROM 'FILE'; shows a file.\n";

/* Whether the text is only that word, as other prompts would take it. */
static bool is_command(faro_bytes text, const char *const *words)
{
    struct cursor cursor = cursor_at(text);
    if (!cursor_accept(&cursor, "."))
        cursor_accept(&cursor, "\\");
    bool is_among = token_is_among(cursor.token, words);
    cursor_advance(&cursor);
    cursor_accept(&cursor, ";");
    return is_among && cursor_has_ended(&cursor);
}

static enum statement_cut how_it_ends(faro_bytes rest)
{
    enum statement_cut last = NO_STATEMENT, cut;
    for (faro_bytes text; (cut = cut_statement(&rest, &text));)
        last = cut;
    return last;
}

/* Those after one that fails are dropped, since they may count on it. */
static void run_typed(struct sql_client *client, struct buffer *typed)
{
    struct error error;
    size_t line;
    int status = tidy_sql_text(typed, &line, &error);
    client->was_stopped = false;
    for (faro_bytes rest = buffer_bytes(typed), text; !status && cut_statement(&rest, &text);) {
        struct statement statement = {0};
        status = read_statement(&statement, text, &error);
        if (!status && (status = run_statement(client, &statement, false, &error)))
            statement.mistake = find_syntax_error(client, &statement, &error);
        if (statement.mistake)
            show_mistake(typed, statement.mistake, &error);
        progress_advance(client, &statement);
        statement_free(&statement);
    }
    if (status && client->was_stopped && stop_signals_began_with_interrupt())
        fputs("\r", stderr);
    if (status)
        client_say(client, client->was_stopped ? "cancelled" : error.message);
}

/* A query's failure says how to get DuckDB, and its success leaves that loaded. */
static int try_ranks(struct sql_client *client)
{
    struct column_list columns = {0};
    struct error error;
    int status = client_describe(client, faro_text("SELECT 1"), &columns, &error);
    if (status && !client->was_stopped)
        client_say(client, error.message);
    column_list_free(&columns);
    return !status ? STATUS_SUCCEEDED : client->was_stopped ? STATUS_STOPPED : STATUS_FAILED;
}

int run_prompt(struct sql_client *client)
{
    struct line_editor editor;
    struct buffer typed = {0};
    int status = try_ranks(client);
    if (status)
        return status;
    line_editor_open(&editor);
    if (!client->request->job.options.quiet)
        fputs(advice, stderr);
    enum line_outcome outcome = LINE_READ;
    while (outcome < LINE_END && !client->has_lost_reader) {
        outcome = stop_signals_forget_interrupts()
                      ? line_editor_read(&editor, typed.size ? NEXT_PROMPT : FIRST_PROMPT, &typed)
                      : LINE_STOPPED;
        enum statement_cut ending = how_it_ends(buffer_bytes(&typed));
        if (is_command(buffer_bytes(&typed), WORDS("exit", "quit", "q"))) {
            outcome = LINE_END;
        } else if (is_command(buffer_bytes(&typed), WORDS("help", "h", "?"))) {
            fprintf(stderr, "%s%s", advice, first_steps);
        } else if (token_is_among(cursor_at(buffer_bytes(&typed)).token, WORDS(".", "\\"))) {
            fprintf(stderr, "This prompt takes only SQL.\n%s", first_steps);
        } else if (outcome == LINE_READ && ending == OPEN_STATEMENT) {
            continue;
        } else if (outcome == LINE_READ && ending == CLOSED_STATEMENT) {
            buffer_truncate(&typed, typed.size - 1);
            line_editor_remember(&editor, typed.data);
            run_typed(client, &typed);
        } else if (outcome == LINE_END && ending == OPEN_STATEMENT) {
            client_say(client, "the last statement has no semicolon, and has not run");
        }
        buffer_free(&typed);
    }
    line_editor_close(&editor);
    return outcome == LINE_STOPPED ? STATUS_STOPPED : STATUS_SUCCEEDED;
}
