/* A query that has no syntax tree to trust runs as it is written. Its tables are found among its
 * words, and become its inputs under the names that it has for them. */
#include "sql/bind/binder.h"
#include "sql/catalogue/references.h"
#include "sql/tables/table.h"
#include "sql/tokens.h"

#include <strings.h>

static const char *value_of_token(struct planner *planner, struct token token)
{
    struct buffer value = {0};
    token_append_value(token, &value);
    return own_text(planner, &value);
}

/* Whether the name stands anywhere but before a dot, and so might be that of something else. */
static bool is_taken(struct planner *planner, const char *sql, const char *name)
{
    faro_bytes rest = faro_text(sql);
    bool was_there = false;
    for (struct token token; next_token(&rest, &token);) {
        if (was_there && !token_is(token, "."))
            return true;
        was_there = token.kind != TOKEN_SYMBOL && !strcasecmp(value_of_token(planner, token), name);
    }
    return was_there;
}

/* Where the scan of the words stands. */
struct context {
    struct token before; /* the schema in main.sales does not count */
    bool is_after_schema;
    bool is_among_names; /* in the first argument of a function that takes_name_of_table */
    bool is_in_list;     /* that is such an argument */
};

/* NULL if DuckDB refuses it. It is tried over stand-ins, which have the node's names. */
static const struct column_list *describe_over(struct planner *planner, const struct node *node,
                                               text_list stand_ins)
{
    const char *definitions = define_inputs(planner, node, stand_ins);
    must(planner, duck_run(&planner->duck, text_of(planner, "BEGIN; %s", definitions),
                           planner_error(planner)));
    const struct column_list *columns =
        try_to_describe(planner, text_of(planner, "FROM (%s\n)", node->sql));
    must(planner, duck_run(&planner->duck, "ROLLBACK", planner_error(planner)));
    return columns;
}

static struct named *table_at(struct planner *planner, struct context context, struct token token)
{
    struct token before = context.before;
    static const char *const before_tables[] = {
        "from",        "join",         "table",   "describe",  "pivot",
        "pivot_wider", "pivot_longer", "unpivot", "summarize", NULL};
    const char *name = value_of_token(planner, token);
    bool is_expected = token_is_among(before, before_tables) || context.is_among_names;
    if (token.kind == TOKEN_SYMBOL || !*name ||
        !(is_expected || token_is(before, ",") || token_is(before, "(")))
        return NULL;
    return find_named(planner, name,
                      token.kind != TOKEN_WORD &&
                          (is_expected || (token_is(before, ",") && is_name_of_table_file(name))));
}

static struct context context_after(struct planner *planner, struct context context,
                                    struct token token)
{
    if (token_is(token, "main") || (token_is(token, ".") && context.is_after_schema)) {
        context.is_after_schema = !token_is(token, ".");
        return context;
    }
    context.is_after_schema = false;
    if (token_is(token, "("))
        context.is_among_names = takes_name_of_table(value_of_token(planner, context.before));
    else if (token_is(token, ")") || token_is(token, "]") ||
             (token_is(token, ",") && !context.is_in_list))
        context.is_among_names = false;
    context.is_in_list = context.is_among_names && (context.is_in_list || token_is(token, "["));
    context.before = token;
    return context;
}

struct result bind_as_written(struct planner *planner, const char *sql, const char *reason,
                              enum written_needs needs)
{
    struct node *node = NEW(planner, struct node, WHOLE, .reason = reason, .is_as_written = true,
                            .needs_tables = needs == NEEDS_TABLES,
                            .has_unknown_columns = needs == NEEDS_ROWS_FOR_COLUMNS,
                            .is_in_view = is_in_view(planner));
    text_list stand_ins = {0}, pieces = {0}, labels = {0};
    faro_bytes rest = faro_text(sql);
    const char *copied = sql;
    struct context context = {.before.kind = TOKEN_SYMBOL};
    for (struct token token; next_token(&rest, &token);
         context = context_after(planner, context, token)) {
        struct named *named = table_at(planner, context, token);
        if (!named)
            continue;
        size_t place = 0;
        while (place < labels.count && strcmp(labels.items[place], named->label) != 0)
            place++;
        if (place == labels.count) {
            /* By its short name, the query can say sales.price of 'sales.csv'. */
            const char *name = alias_of_path(planner, named->label);
            if (has_input(node, name) || is_taken(planner, sql, name))
                name = has_input(node, named->label) ? named->name : named->label;
            APPEND(planner, &labels, named->label);
            add_input(planner, node, name, bind_named(planner, named));
            APPEND(planner, &stand_ins, nulls_of(planner, named->columns));
        }
        if (strcasecmp(node->names.items[place], named->label) != 0) {
            APPEND(planner, &pieces,
                   text_of(planner, "%.*s%s", (int)(token.text.data - copied), copied,
                           sql_name(planner, node->names.items[place])));
            copied = rest.data;
        }
    }
    node->sql = text_of(planner, "%s%s", joined(planner, pieces, ""), copied);
    struct result result = {node, .named = describe_over(planner, node, stand_ins)};
    /* Stand-ins give a PIVOT no columns, so only its rows can show whether the query is right. */
    if (!result.named && node->has_unknown_columns && stand_ins.count &&
        starts_with(planner_error(planner)->message, "Binder Error"))
        result.named = describe(planner, "SELECT 0 AS unknown");
    must(planner, !result.named);
    node->columns = result.columns = new_columns(planner, result.named);
    return result;
}
