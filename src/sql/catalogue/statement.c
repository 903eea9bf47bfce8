#include "sql/catalogue/statement.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "base/units.h"
#include "duckdb/quoting.h"
#include "options/option.h"
#include "sql/catalogue/cursor.h"
#include "sql/paths.h"
#include "vfs/vfs.h"

#include <ctype.h>

#define QUOTED_BYTES 40
#define KNOWN_STATEMENTS                                                                           \
    "queries, EXPLAIN, CREATE, INSERT, DROP, SHOW TABLES, DESCRIBE, COPY and SET"

static const char *const query_starts[] = {
    "select",      "from",         "with",      "values",   "table", "(",    "pivot", "unpivot",
    "pivot_wider", "pivot_longer", "summarize", "describe", "desc",  "show", NULL};

enum statement_cut cut_statement(faro_bytes *rest, faro_bytes *text)
{
    *text = bytes_of(rest->data, 0);
    for (struct token token; next_token(rest, &token);) {
        if (token_is(token, ";") && text->size)
            return CLOSED_STATEMENT;
        if (token_is(token, ";"))
            continue;
        text->data = text->size ? text->data : token.text.data;
        text->size = (size_t)(rest->data - text->data);
    }
    return text->size ? OPEN_STATEMENT : NO_STATEMENT;
}

/* ---- Parts ---- */

static int refuse_token(const struct cursor *cursor, const char *wanted, struct error *error)
{
    struct buffer found = {0};
    append_quoted(&found, cursor->token.text, QUOTED_BYTES);
    error_permanent(error, "syntax error at %s: expected %s",
                    cursor_has_ended(cursor) ? "the end of the statement" : buffer_text(&found),
                    wanted);
    buffer_free(&found);
    return -1;
}

static int expect(struct cursor *cursor, const char *word, struct error *error)
{
    return cursor_accept(cursor, word) ? 0 : refuse_token(cursor, word, error);
}

static int expect_end(const struct cursor *cursor, struct error *error)
{
    return cursor_has_ended(cursor) ? 0 : refuse_token(cursor, "the statement's end", error);
}

static int take_name(struct cursor *cursor, struct buffer *name, struct error *error)
{
    buffer_truncate(name, 0);
    if (cursor->token.kind != TOKEN_SYMBOL)
        token_append_value(cursor->token, name);
    if (name->failed)
        return error_no_memory(error);
    if (!name->size || (cursor->token.kind == TOKEN_WORD && isdigit((unsigned char)*name->data)))
        return refuse_token(cursor, "a name", error);
    cursor_advance(cursor);
    return 0;
}

static int take_table_name(struct cursor *cursor, struct buffer *name, struct error *error)
{
    cursor_accept_all(cursor, WORDS("main", "."));
    if (token_is_among(cursor->token, WORDS("as", "select", "from", "table", "with")))
        return refuse_token(cursor, "a name", error);
    if (take_name(cursor, name, error))
        return -1;
    return token_is(cursor->token, ".")
               ? error_permanent(error, "a warehouse has no schemas, so a name with a dot in it "
                                        "needs double quotes")
               : 0;
}

static int refuse_constraints(faro_bytes definition, struct error *error)
{
    static const char *const words[] = {"not",        "primary",   "unique",  "check", "foreign",
                                        "references", "generated", "default", "as",    "collate",
                                        "constraint", "using",     NULL};
    for (struct token token; next_token(&definition, &token);)
        if (token_is_among(token, words))
            return error_permanent(error,
                                   "a column has only a name and a type, and no constraint, "
                                   "default or collation; leave out what starts with %.*s",
                                   (int)token.text.size, token.text.data);
    return 0;
}

static int take_column(struct cursor *cursor, struct column_list *columns, bool may_have_type,
                       struct error *error)
{
    struct buffer name = {0}, type = {0};
    struct cursor ahead = *cursor;
    int status = (may_have_type && refuse_constraints(cursor_take_item(&ahead), error)) ||
                 take_name(cursor, &name, error);
    faro_bytes written = may_have_type ? cursor_take_item(cursor) : FARO_EMPTY;
    buffer_append(&type, written.data, written.size);
    if (!status && column_list_find(columns, name.data) >= 0)
        status = error_permanent(error, "the column '%s' is named twice", name.data);
    if (!status)
        status = type.failed ? error_no_memory(error)
                             : column_list_add(columns, name.data, buffer_text(&type), error);
    buffer_free(&name);
    buffer_free(&type);
    return status ? -1 : 0;
}

/* With their brackets. */
static int take_columns(struct cursor *cursor, struct column_list *columns, bool may_have_types,
                        struct error *error)
{
    if (expect(cursor, "(", error))
        return -1;
    do {
        if (take_column(cursor, columns, may_have_types, error))
            return -1;
    } while (cursor_accept(cursor, ",") && !token_is(cursor->token, ")"));
    return expect(cursor, ")", error);
}

int parse_column_names(const char *list, struct column_list *columns, struct error *error)
{
    struct cursor cursor = cursor_at(faro_text(list));
    do {
        struct cursor ahead = cursor, item = cursor_at(cursor_take_item(&ahead));
        faro_bytes whole = cursor_remainder(&item);
        struct buffer name = {0};
        if (item.rest.size || item.token.kind == TOKEN_UNFINISHED)
            buffer_append(&name, whole.data, whole.size);
        else
            token_append_value(item.token, &name);
        int status = !name.size ? error_permanent(error, "a column's name is missing")
                     : column_list_find(columns, name.data) >= 0
                         ? error_permanent(error, "the column '%s' is named twice", name.data)
                         : column_list_add(columns, name.data, "", error);
        buffer_free(&name);
        if (status)
            return -1;
        cursor = ahead;
    } while (cursor_accept(&cursor, ","));
    return expect_end(&cursor, error);
}

/* DuckDB lets a change follow a WITH. */
static int check_query(faro_bytes text, struct error *error)
{
    struct cursor cursor = cursor_at(text);
    if (!token_is_among(cursor.token, query_starts))
        return refuse_token(&cursor, "a query", error);
    bool is_in_ctes = token_is(cursor.token, "with");
    for (ptrdiff_t depth = 0; is_in_ctes && !cursor_has_ended(&cursor);) {
        int step = bracket_step(cursor.token);
        depth += step;
        cursor_advance(&cursor);
        if (!depth && step && token_is_among(cursor.token, WORDS("insert", "update", "delete")))
            return error_permanent(error, "only a query can follow a WITH; to insert its rows, "
                                          "write INSERT INTO name WITH ... SELECT ...");
        is_in_ctes = depth || !token_is_among(cursor.token, WORDS("select", "from"));
    }
    return 0;
}

static int take_query(struct statement *statement, const struct cursor *cursor, struct error *error)
{
    statement->query = cursor_remainder(cursor);
    return check_query(statement->query, error);
}

/* ---- The kinds. Each starts after its first word. ---- */

static int parse_show(struct statement *statement, struct cursor *cursor, struct error *error)
{
    statement->shows_all = cursor_accept(cursor, "all");
    if (cursor_accept(cursor, "tables") || statement->shows_all)
        return expect_end(cursor, error);
    return refuse_token(cursor, "TABLES; DESCRIBE shows a table's columns", error);
}

static int take_kind(struct statement *statement, struct cursor *cursor, struct error *error)
{
    statement->is_view = cursor_accept(cursor, "view");
    return statement->is_view || cursor_accept(cursor, "table")
               ? 0
               : refuse_token(cursor, "TABLE or VIEW, which are all that a warehouse holds", error);
}

static int check_types(const struct statement *statement, struct error *error)
{
    for (size_t i = 0; i < statement->columns.list.count; i++) {
        const struct typed_column *column = &statement->columns.list.items[i];
        if (!statement->query.size && !*column->type)
            return error_permanent(error, "the column '%s' needs a type", column->name);
    }
    for (size_t i = 0; statement->query.size && i < 2; i++) {
        const struct column_list *columns = i ? &statement->partitioning : &statement->columns;
        for (size_t j = 0; j < columns->list.count; j++)
            if (*columns->list.items[j].type)
                return error_permanent(error,
                                       "the query gives the column '%s' its type; cast it there",
                                       columns->list.items[j].name);
    }
    return 0;
}

static int parse_create(struct statement *statement, struct cursor *cursor, struct error *error)
{
    statement->replaces = cursor_accept_all(cursor, WORDS("or", "replace"));
    statement->is_temporary = cursor_accept(cursor, "temp") || cursor_accept(cursor, "temporary");
    if (take_kind(statement, cursor, error))
        return -1;
    statement->is_optional = cursor_accept_all(cursor, WORDS("if", "not", "exists"));
    if (statement->is_optional && statement->replaces)
        return error_permanent(error, "OR REPLACE and IF NOT EXISTS contradict each other");
    bool is_table = !statement->is_view;
    if (take_table_name(cursor, &statement->name, error) ||
        (token_is(cursor->token, "(") &&
         take_columns(cursor, &statement->columns, is_table, error)) ||
        (is_table && cursor_accept_all(cursor, WORDS("partitioned", "by")) &&
         take_columns(cursor, &statement->partitioning, true, error)))
        return -1;
    if (!(is_table && statement->columns.list.count && cursor_has_ended(cursor)) &&
        (expect(cursor, "AS", error) || take_query(statement, cursor, error)))
        return -1;
    return check_types(statement, error);
}

/* A query may start with a bracket too. */
static bool is_at_columns(struct cursor cursor)
{
    if (!cursor_accept(&cursor, "("))
        return false;
    bool may_be_query = token_is_among(cursor.token, query_starts);
    cursor_advance(&cursor);
    return !may_be_query || token_is_among(cursor.token, WORDS(",", ")"));
}

static int refuse_clauses(struct cursor cursor, struct error *error)
{
    for (ptrdiff_t depth = 0; !cursor_has_ended(&cursor); cursor_advance(&cursor)) {
        depth += bracket_step(cursor.token);
        if (!depth && (cursor_accept(&cursor, "returning") ||
                       cursor_accept_all(&cursor, WORDS("on", "conflict"))))
            return error_permanent(error, "INSERT takes neither ON CONFLICT nor RETURNING");
    }
    return 0;
}

static int parse_insert(struct statement *statement, struct cursor *cursor, struct error *error)
{
    statement->replaces = cursor_accept(cursor, "overwrite");
    if (!cursor_accept(cursor, "into") && !statement->replaces)
        return refuse_token(cursor, "INTO or OVERWRITE", error);
    cursor_accept(cursor, "table");
    if (take_table_name(cursor, &statement->name, error))
        return -1;
    if (token_is(cursor->token, "partition"))
        return error_permanent(error, "INSERT takes no PARTITION: each row goes to the partition "
                                      "that its own values name");
    cursor_accept_all(cursor, WORDS("by", "position"));
    if (is_at_columns(*cursor) && take_columns(cursor, &statement->columns, false, error))
        return -1;
    statement->is_by_name = cursor_accept_all(cursor, WORDS("by", "name"));
    if (statement->is_by_name &&
        (statement->columns.list.count || token_is(cursor->token, "values")))
        return error_permanent(error, "BY NAME goes by a query's names, so it takes neither a list "
                                      "of columns nor VALUES");
    return take_query(statement, cursor, error) || refuse_clauses(*cursor, error) ? -1 : 0;
}

static int parse_drop(struct statement *statement, struct cursor *cursor, struct error *error)
{
    if (take_kind(statement, cursor, error))
        return -1;
    statement->is_optional = cursor_accept_all(cursor, WORDS("if", "exists"));
    return take_table_name(cursor, &statement->name, error) ? -1 : expect_end(cursor, error);
}

/* One word or quoted text, or else as it is written, as 1.5G is. */
static int set_option(struct statement *statement, const char *name, faro_bytes written,
                      struct error *error)
{
    struct cursor cursor = cursor_at(written);
    struct buffer value = {0};
    if (cursor.rest.size)
        buffer_append(&value, written.data, written.size);
    else
        token_append_value(cursor.token, &value);
    int status = value.failed ? error_no_memory(error)
                              : params_set(&statement->options, name, buffer_text(&value), error);
    buffer_free(&value);
    return status;
}

static int take_parameter(struct cursor *cursor, struct buffer *name, struct error *error)
{
    if (cursor_accept_all(cursor, WORDS("time", "zone"))) {
        buffer_printf(name, "timezone");
        return 0;
    }
    do {
        if (cursor->token.kind == TOKEN_SYMBOL)
            return refuse_token(cursor, "a parameter's name", error);
        buffer_printf(name, "%s", name->size ? "." : "");
        token_append_value(cursor->token, name);
        cursor_advance(cursor);
    } while (cursor_accept(cursor, "."));
    make_lower_case(name->data);
    return name->failed ? error_no_memory(error) : 0;
}

static int parse_set(struct statement *statement, struct cursor *cursor, struct error *error)
{
    cursor_accept(cursor, "session");
    bool needs_no_sign = token_is(cursor->token, "time");
    if (take_parameter(cursor, &statement->name, error) ||
        (!cursor_accept(cursor, "=") && !cursor_accept(cursor, "to") && !needs_no_sign &&
         refuse_token(cursor, "=", error)))
        return -1;
    return cursor_has_ended(cursor) ? refuse_token(cursor, "a value", error)
                                    : set_option(statement, "", cursor_remainder(cursor), error);
}

static int parse_reset(struct statement *statement, struct cursor *cursor, struct error *error)
{
    return take_parameter(cursor, &statement->name, error) ? -1 : expect_end(cursor, error);
}

static int take_copy_option(struct statement *statement, struct cursor *cursor, struct error *error)
{
    struct buffer name = {0};
    int status = take_name(cursor, &name, error);
    make_lower_case(name.data);
    if (!status && strcmp(name.data, "partition_by") != 0)
        status = set_option(statement, name.data, cursor_take_item(cursor), error);
    else if (!status)
        status = token_is(cursor->token, "(")
                     ? take_columns(cursor, &statement->partitioning, false, error)
                     : take_column(cursor, &statement->partitioning, false, error);
    buffer_free(&name);
    return status;
}

static int parse_copy(struct statement *statement, struct cursor *cursor, struct error *error)
{
    bool has_query = cursor_accept(cursor, "(");
    statement->copies_table = !has_query;
    statement->query = cursor->token.text;
    if (has_query) {
        do {
            faro_bytes item = cursor_take_item(cursor);
            statement->query.size = (size_t)(item.data + item.size - statement->query.data);
        } while (cursor_accept(cursor, ","));
    }
    if (has_query ? check_query(statement->query, error) || expect(cursor, ")", error)
                  : take_name(cursor, &statement->name, error))
        return -1;
    if (token_is(cursor->token, "from"))
        return error_permanent(error, "to add a file's rows to a table, write INSERT INTO name "
                                      "FROM 'file'");
    if (expect(cursor, "TO", error))
        return -1;
    if (cursor->token.kind != TOKEN_STRING)
        return refuse_token(cursor, "a path in single quotes", error);
    if (take_name(cursor, &statement->name, error))
        return -1;
    cursor_accept(cursor, "with");
    if (!cursor_accept(cursor, "("))
        return expect_end(cursor, error);
    do {
        if (take_copy_option(statement, cursor, error))
            return -1;
    } while (cursor_accept(cursor, ","));
    return expect(cursor, ")", error) ? -1 : expect_end(cursor, error);
}

/* Of a statement that writes, it explains the query. */
static int parse_explain(struct statement *statement, struct cursor *cursor, struct error *error)
{
    statement->analyzes = cursor_accept(cursor, "analyze") || cursor_accept(cursor, "analyse");
    if (!token_is_among(cursor->token, WORDS("insert", "create", "copy")))
        return take_query(statement, cursor, error);
    if (statement->analyzes)
        return error_permanent(error, "EXPLAIN ANALYZE takes only a query, since it writes "
                                      "nothing; give it the one in this statement");
    struct token first = cursor->token;
    cursor_advance(cursor);
    if ((token_is(first, "insert") ? parse_insert
         : token_is(first, "copy") ? parse_copy
                                   : parse_create)(statement, cursor, error))
        return -1;
    return statement->query.size ? 0 : error_permanent(error, "it has no query to explain");
}

/* ---- The whole ---- */

static const struct {
    const char *word;
    enum statement_kind kind;
    int (*parse)(struct statement *statement, struct cursor *cursor, struct error *error);
} kinds[] = {
    {"EXPLAIN", STATEMENT_EXPLAIN, parse_explain},
    {"SHOW", STATEMENT_SHOW_TABLES, parse_show},
    {"CREATE", STATEMENT_CREATE, parse_create},
    {"INSERT", STATEMENT_INSERT, parse_insert},
    {"DROP", STATEMENT_DROP, parse_drop},
    {"COPY", STATEMENT_COPY, parse_copy},
    {"SET", STATEMENT_SET, parse_set},
    {"RESET", STATEMENT_SET, parse_reset},
};

static int refuse_kind(const struct cursor *cursor, struct error *error)
{
    if (cursor->token.kind != TOKEN_WORD)
        return refuse_token(cursor, "SELECT, or another statement's first word", error);
    char word[QUOTED_BYTES] = "";
    for (size_t i = 0; i < MIN(cursor->token.text.size, sizeof word - 1); i++)
        word[i] = (char)toupper((unsigned char)cursor->token.text.data[i]);
    if (token_is_among(cursor->token, WORDS("update", "delete", "merge", "alter", "truncate")))
        return error_permanent(error,
                               "Faro does not run %s, since a table's files never change; write "
                               "the table anew, with INSERT OVERWRITE or CREATE OR REPLACE TABLE",
                               word);
    struct spelling spelling = {.typed = word};
    spelling_consider(&spelling, "SELECT");
    spelling_consider(&spelling, "DESCRIBE");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        spelling_consider(&spelling, kinds[i].word);
    error_permanent(error, "Faro does not run %s, but only " KNOWN_STATEMENTS, word);
    return spelling_suggest(&spelling, error);
}

/* Its parts go into other SQL, where they must not reach past their own brackets. */
static int check_closings(struct cursor *cursor, struct error *error)
{
    struct cursor start = *cursor, opening = *cursor;
    ptrdiff_t depth = 0;
    for (; !cursor_has_ended(cursor); cursor_advance(cursor)) {
        opening = depth ? opening : *cursor;
        if (cursor->token.kind == TOKEN_UNFINISHED)
            return refuse_token(cursor, "this quote or comment to be closed", error);
        if ((depth += bracket_step(cursor->token)) < 0)
            return refuse_token(cursor, "no more closing brackets", error);
    }
    *cursor = depth ? opening : start;
    return depth ? error_permanent(error, "syntax error: this bracket is not closed") : 0;
}

static int parse_any(struct statement *statement, struct cursor *cursor, struct error *error)
{
    if (check_closings(cursor, error))
        return -1;
    if (statement->text.size > LONGEST_STATEMENT)
        return error_permanent(error,
                               "the statement is longer than %s; put its rows into a file, and "
                               "read that as a table",
                               format_size(LONGEST_STATEMENT).text);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (cursor_accept(cursor, kinds[i].word)) {
            statement->kind = kinds[i].kind;
            return kinds[i].parse(statement, cursor, error);
        }
    }
    return token_is_among(cursor->token, query_starts) ? take_query(statement, cursor, error)
                                                       : refuse_kind(cursor, error);
}

/* Only the ranks may be able to see the store. */
bool may_be_keyed_table(const char *name)
{
    struct buffer path = {0};
    append_expanded_path(&path, name);
    bool may_be = vfs_scheme_of(name) == VFS_STORE || (path.size && is_keyed_table(path.data));
    buffer_free(&path);
    return may_be;
}

int refuse_change_of_keyed_table(const char *verb, const char *path, struct error *error)
{
    struct buffer quoted = {0};
    append_sql_text(&quoted, path);
    error_permanent(
        error,
        "Faro does not run %s on a keyed table. COPY (query) TO %s (FORMAT kv) adds "
        "rows, and sets the query's columns in those whose keys are there. With (FORMAT "
        "kv, OVERWRITE) only the query's rows stay, and 'faro kv delete' removes rows "
        "by their keys",
        verb, buffer_text(&quoted));
    buffer_free(&quoted);
    return -1;
}

/* For a statement that has been refused. */
static void advise_on_keyed_table(faro_bytes text, struct error *error)
{
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "ALTER"};
    struct cursor cursor = cursor_at(text);
    size_t verb = 0;
    while (verb < COUNT_OF(verbs) && !cursor_accept(&cursor, verbs[verb]))
        verb++;
    while (token_is_among(cursor.token,
                          WORDS("or", "replace", "ignore", "overwrite", "into", "from", "table")))
        cursor_advance(&cursor);
    if (cursor_accept(&cursor, "read_kv"))
        cursor_accept(&cursor, "(");
    struct buffer name = {0};
    token_append_value(cursor.token, &name);
    if (verb < COUNT_OF(verbs) && name.size && may_be_keyed_table(name.data))
        refuse_change_of_keyed_table(verbs[verb], name.data, error);
    buffer_free(&name);
}

int statement_parse(struct statement *statement, faro_bytes text, struct error *error)
{
    struct cursor cursor = cursor_at(text);
    statement->text = text;
    int status = parse_any(statement, &cursor, error);
    if (status)
        advise_on_keyed_table(text, error);
    if (status && starts_with(error->message, "syntax error"))
        statement->mistake = cursor.token.text.data;
    return status;
}

void append_query_of(const struct statement *statement, struct buffer *to)
{
    buffer_printf(to, "%s%s%s", statement->kind == STATEMENT_EXPLAIN ? "EXPLAIN " : "",
                  statement->analyzes ? "ANALYZE " : "", statement->copies_table ? "FROM " : "");
    buffer_append(to, statement->query.data, statement->query.size);
}

/* As in Hive, PARTITIONED BY may add columns. */
void append_row_of_nulls(const struct statement *statement, struct buffer *to)
{
    for (size_t i = 0; i < 2; i++) {
        const struct column_list *columns = i ? &statement->partitioning : &statement->columns;
        for (size_t j = 0; j < columns->list.count; j++) {
            const struct typed_column *column = &columns->list.items[j];
            if (!*column->type || (i && column_list_find(&statement->columns, column->name) >= 0))
                continue;
            buffer_printf(to, "%sCAST(NULL AS %s) AS ", to->size ? ", " : "SELECT ", column->type);
            append_sql_name(to, column->name);
        }
    }
}

void statement_free(struct statement *statement)
{
    buffer_free(&statement->name);
    column_list_free(&statement->columns);
    column_list_free(&statement->partitioning);
    params_free(&statement->options);
}
