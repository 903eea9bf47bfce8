#include "sql/plan/syntax.h"

#include "sql/tokens.h"

#include <ctype.h>
#include <errno.h>

/* Jansson takes no integer beyond 64 signed bits, so a long one is carried as text in this. */
#define LONG_NUMBER_START "{\"faro_number\":\""
#define LONG_NUMBER_END "\"}"
#define LONG_NUMBER_DIGITS 19

/* ---- To and from DuckDB ---- */

static const char *wrap_long_numbers(struct planner *planner, const char *json)
{
    struct buffer wrapped = {0};
    for (size_t size; *json; json += size) {
        size = *json == '"' ? 1 : strspn(json, "-+.eE0123456789");
        while (*json == '"' && json[size] != '"')
            size += 1 + (json[size] == '\\');
        size += *json == '"' || !size;
        bool is_long = size >= LONG_NUMBER_DIGITS && strspn(json, "-0123456789") == size;
        buffer_printf(&wrapped, is_long ? LONG_NUMBER_START "%.*s" LONG_NUMBER_END : "%.*s",
                      (int)size, json);
    }
    return own_text(planner, &wrapped);
}

static const char *unwrap_long_numbers(struct planner *planner, const char *json)
{
    struct buffer plain = {0};
    for (const char *start; (start = strstr(json, LONG_NUMBER_START));) {
        const char *digits = start + strlen(LONG_NUMBER_START), *end = strchr(digits, '"');
        buffer_append(&plain, json, (size_t)(start - json));
        buffer_append(&plain, digits, (size_t)(end - digits));
        json = end + strlen(LONG_NUMBER_END);
    }
    buffer_append(&plain, json, strlen(json));
    return own_text(planner, &plain);
}

static void forget_locations(json_t *tree)
{
    json_object_del(tree, "query_location");
    json_object_del(tree, "query_location_length");
    for (size_t i = 0; i < json_array_size(tree); i++)
        forget_locations(json_array_get(tree, i));
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        forget_locations(json_object_iter_value(at));
}

/* NULL where even that is beyond Jansson, as a number such as 1e999 is. */
static json_t *serialize(struct planner *planner, const char *sql)
{
    const struct text_rows *answer = try_to_ask(
        planner, text_of(planner, "SELECT json_serialize_sql(%s)", sql_text(planner, sql)));
    if (!answer)
        stop_planning(planner);
    json_t *json = json_loads(wrap_long_numbers(planner, text_cell(answer, 0, 0)), 0, NULL);
    forget_locations(json);
    return json ? own_json(planner, json) : NULL;
}

static json_t *only_statement(json_t *serialized)
{
    return count_of(serialized, "statements") == 1
               ? part_of(json_array_get(part_of(serialized, "statements"), 0), "node")
               : NULL;
}

json_t *parse_query(struct planner *planner, const char *sql)
{
    json_t *serialized = serialize(planner, sql);
    if (!strcmp(text_field(serialized, "error_type"), "parser")) {
        error_permanent(planner_error(planner), "%s", text_field(serialized, "error_message"));
        stop_planning(planner);
    }
    return only_statement(serialized);
}

const char *syntax_error_in(struct planner *planner, const char *sql, size_t *offset)
{
    const struct text_rows *answer = try_to_ask(
        planner, text_of(planner,
                         "SELECT tree->>'error_message', tree->>'position', tree->>'location' FROM "
                         "(SELECT json_serialize_sql(%s) AS tree) WHERE starts_with(tree, "
                         "'{\"error\":true') AND (tree->>'error_type') = 'parser'",
                         sql_text(planner, sql)));
    if (!answer)
        stop_planning(planner);
    if (!answer->count)
        return NULL;
    size_t position = text_cell(answer, 0, 1) ? strtoull(text_cell(answer, 0, 1), NULL, 10) : 0;
    /* DuckDB 1.5, which gives no location, counts characters. */
    bool counts_bytes = text_cell(answer, 0, 2);
    for (*offset = 0; position && sql[*offset];)
        position -= !continues_character(sql[++*offset]) || counts_bytes;
    return text_cell(answer, 0, 0);
}

json_t *parse_expression(struct planner *planner, const char *sql)
{
    json_t *query = parse_query(planner, text_of(planner, "SELECT %s", sql));
    return json_array_get(part_of(query, "select_list"), 0);
}

json_t *parse_table(struct planner *planner, const char *sql)
{
    return part_of(parse_query(planner, text_of(planner, "FROM %s", sql)), "from_table");
}

const char *print_query(struct planner *planner, json_t *query)
{
    json_t *statements =
        own_json(planner, json_pack("{sb s[{sO s[]}]}", "error", false, "statements", "node", query,
                                    "named_param_map"));
    const char *json = own(planner, json_dumps(statements, JSON_COMPACT), free);
    json = sql_text(planner, unwrap_long_numbers(planner, json));
    return text_cell(ask(planner, text_of(planner, "SELECT json_deserialize_sql(%s)", json)), 0, 0);
}

const char *print_expression(struct planner *planner, json_t *expression)
{
    json_t *nameless = own_json(planner, json_copy(expression));
    set_text(planner, nameless, "alias", "");
    json_t *query = own_json(
        planner, json_pack("{ss s[] s{s[]} s[O] s{ss} ss}", "type", "SELECT_NODE", "modifiers",
                           "cte_map", "map", "select_list", nameless, "from_table", "type", "EMPTY",
                           "aggregate_handling", "STANDARD_HANDLING"));
    return print_query(planner, query) + strlen("SELECT ");
}

/* ---- Comparing ---- */

/* Printing VALUES puts them into one more subquery each time. */
static json_t *without_wrapping(json_t *node)
{
    json_t *inner = is_type(node, "SUBQUERY") && !part_of(node, "class")
                        ? part_of(query_of_subquery(node), "from_table")
                        : NULL;
    return is_type(inner, "EXPRESSION_LIST") && !strcmp(text_field(node, "alias"), "valueslist")
               ? inner
               : node;
}

char truth_of(const json_t *node)
{
    if (!strcmp(text_field(part_of(node, "literal"), "kind"), "BOOLEAN"))
        return *text_field(part_of(node, "literal"), "text");
    json_t *value = part_of(part_of(node, "value"), "value");
    if (is_class(node, "CONSTANT") && json_is_boolean(value))
        return json_is_true(value) ? 't' : 'f';
    const char *text = text_field(part_of(part_of(node, "child"), "value"), "value");
    bool is_cast = !strcmp(text_field(part_of(node, "cast_type"), "id"), "BOOLEAN");
    return (char)(is_cast && strlen(text) == 1 && strchr("tf", *text) ? *text : '\0');
}

static bool agree(json_t *a, json_t *b, bool heeds_alias)
{
    a = without_wrapping(a);
    b = without_wrapping(b);
    if (truth_of(a) && truth_of(a) == truth_of(b))
        return true;
    if (json_is_array(a) && json_is_array(b) && json_array_size(a) == json_array_size(b)) {
        for (size_t i = 0; i < json_array_size(a); i++)
            if (!agree(json_array_get(a, i), json_array_get(b, i), true))
                return false;
        return true;
    }
    if (!json_is_object(a) || !json_is_object(b) || json_object_size(a) != json_object_size(b))
        return json_equal(a, b);
    const char *name;
    json_t *part;
    json_object_foreach (a, name, part) {
        /* The second says only whether a comma was written for a join. */
        bool matters =
            (heeds_alias || strcmp(name, "alias") != 0) && strcmp(name, "is_implicit") != 0;
        if (matters && !agree(part, json_object_get(b, name), true))
            return false;
    }
    return true;
}

bool trees_agree(json_t *a, json_t *b)
{
    return agree(a, b, false);
}

bool prints_faithfully(struct planner *planner, json_t *query)
{
    return trees_agree(query, only_statement(serialize(planner, print_query(planner, query))));
}

/* ---- Looking ---- */

bool is_class(const json_t *node, const char *name)
{
    return !strcmp(text_field(node, "class"), name);
}

bool is_type(const json_t *node, const char *name)
{
    return !strcmp(text_field(node, "type"), name);
}

json_t *part_of(const json_t *node, const char *name)
{
    json_t *part = json_object_get(node, name);
    return json_is_null(part) ? NULL : part;
}

size_t count_of(const json_t *node, const char *name)
{
    return json_array_size(part_of(node, name));
}

size_t argument_count(const json_t *function)
{
    return count_of(function, "children") + count_of(function, "arguments");
}

json_t *argument_of(const json_t *function, size_t index)
{
    return count_of(function, "children")
               ? json_array_get(part_of(function, "children"), index)
               : part_of(json_array_get(part_of(function, "arguments"), index), "expression");
}

bool is_call_of(const json_t *node, const char *const *names)
{
    return is_class(node, "FUNCTION") && is_among(text_field(node, "function_name"), names);
}

json_t *query_of_cte(const json_t *entry)
{
    json_t *cte = part_of(entry, "value");
    return part_of(cte, "query_node") ? part_of(cte, "query_node")
                                      : part_of(part_of(cte, "query"), "node");
}

json_t *query_of_subquery(const json_t *subquery)
{
    return part_of(part_of(subquery, "subquery"), "node");
}

bool is_integer_literal(struct planner *planner, json_t *expression, int64_t *value)
{
    if (!is_class(expression, "CONSTANT"))
        return false;
    char *end;
    const char *text = print_expression(planner, expression);
    errno = 0;
    *value = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool has_node(json_t *tree, bool (*test)(json_t *node, const void *context), const void *context)
{
    if (json_is_object(tree) && test(tree, context))
        return true;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (has_node(json_array_get(tree, i), test, context))
            return true;
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (has_node(json_object_iter_value(at), test, context))
            return true;
    return false;
}

static bool is_of_class(json_t *node, const void *name)
{
    return is_class(node, name);
}

bool has_class(json_t *tree, const char *name)
{
    return has_node(tree, is_of_class, name);
}

static bool names_column(json_t *node, const void *name)
{
    json_t *names = part_of(node, "column_names");
    const char *last = json_string_value(json_array_get(names, json_array_size(names) - 1));
    return last && !strcasecmp(last, name);
}

bool mentions_column(json_t *tree, const char *name)
{
    return has_node(tree, names_column, name);
}

/* ---- Changing ---- */

json_t *copy_of(struct planner *planner, json_t *tree)
{
    return own_json(planner, json_deep_copy(tree));
}

void set_part(struct planner *planner, json_t *node, const char *name, json_t *part)
{
    check_memory(planner, json_object_set(node, name, part ? part : json_null()));
}

void set_text(struct planner *planner, json_t *node, const char *name, const char *text)
{
    check_memory(planner, json_object_set_new(node, name, json_string_nocheck(text)));
}

void replace_node(struct planner *planner, json_t *node, json_t *other)
{
    json_t *copy = copy_of(planner, other);
    set_text(planner, copy, "alias", text_field(node, "alias"));
    json_object_clear(node);
    check_memory(planner, json_object_update(node, copy));
}

json_t *all_from(struct planner *planner, json_t *table)
{
    json_t *query = parse_query(planner, "FROM t");
    set_part(planner, query, "from_table", table);
    return query;
}

json_t *rewrite_parts(struct rewriter *rewriter, json_t *node)
{
    struct planner *planner = rewriter->planner;
    json_t *copy = own_json(planner, json_object());
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at))
        set_part(planner, copy, json_object_iter_key(at),
                 rewrite(rewriter, json_object_iter_value(at)));
    return copy;
}

json_t *rewrite_operand(struct rewriter *rewriter, json_t *subquery)
{
    json_t *copy = own_json(rewriter->planner, json_copy(subquery));
    set_part(rewriter->planner, copy, "child", rewrite(rewriter, part_of(subquery, "child")));
    return copy;
}

json_t *rewrite(struct rewriter *rewriter, json_t *tree)
{
    struct planner *planner = rewriter->planner;
    if (json_is_object(tree)) {
        json_t *changed = rewriter->change(rewriter, tree);
        return changed ? changed : rewrite_parts(rewriter, tree);
    }
    json_t *copy = json_is_array(tree) ? own_json(planner, json_array()) : tree;
    for (size_t i = 0; i < json_array_size(tree); i++)
        check_memory(planner, json_array_append(copy, rewrite(rewriter, json_array_get(tree, i))));
    return copy;
}
