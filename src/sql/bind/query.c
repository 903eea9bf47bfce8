#include "sql/bind/binder.h"
#include "sql/catalogue/references.h"
#include "sql/plan/table_types.h"
#include "sql/tokens.h"

#include <strings.h>

void binder_init(struct planner *planner)
{
    planner->binder = NEW(planner, struct binder, .aggregates = own_json(planner, json_object()));
    names_init(planner, bind_text);
}

void binder_keep_all_whole(struct planner *planner, const char *reason)
{
    planner->binder->whole_reason = reason;
}

static bool has_word(const char *sql, const char *const *words)
{
    faro_bytes rest = faro_text(sql);
    for (struct token token; next_token(&rest, &token);)
        if (token_is_among(token, words))
            return true;
    return false;
}

bool binder_has_met(struct planner *planner, const char *const *words)
{
    EACH (text, planner->binder->texts)
        if (has_word(*text, words))
            return true;
    return false;
}

size_t binder_scans(const struct planner *planner)
{
    return planner->binder->scans;
}

struct node *node_over(struct planner *planner, enum operator kind, struct node *child)
{
    return NEW(planner, struct node, kind, child->columns, .child = child);
}

id_list new_columns(struct planner *planner, const struct column_list *columns)
{
    id_list ids = {0};
    EACH (column, columns->list)
        APPEND(planner, &ids, new_column(planner, column->name, column->type));
    return ids;
}

/* ---- A query ---- */

bool stands_alone(struct planner *planner, json_t *query)
{
    return try_to_describe(planner, print_query(planner, query));
}

static void take_apart(struct planner *planner, void *context)
{
    struct bound_query *bound = context;
    struct result *result = &bound->result;
    if (is_type(bound->query, "SELECT_NODE"))
        bind_select(planner, bound->query, result);
    else if (is_type(bound->query, "SET_OPERATION_NODE"))
        bind_set_operation(planner, bound->query, result);
    else
        give_up(planner, "it is of an unusual kind");
    bool agrees = result->columns.count == result->named->list.count;
    for (size_t i = 0; agrees && i < result->columns.count; i++)
        agrees = !strcmp(column_type(planner, result->columns.items[i]),
                         result->named->list.items[i].type);
    if (!agrees)
        give_up(planner, "its columns would have other types in pieces");
}

static struct result bind_anew(struct planner *planner, json_t *query, const char *whole_reason)
{
    struct bound_query bound = {query, {.named = describe(planner, print_query(planner, query))}};
    if (whole_reason || !reads_tables(planner, query))
        bind_whole(planner, query, whole_reason, &bound.result);
    else if (!attempt(planner, take_apart, &bound))
        bind_whole(planner, query, planner->reason, &bound.result);
    return bound.result;
}

struct result bind_query(struct planner *planner, json_t *query)
{
    struct binder *binder = planner->binder;
    EACH (bound, binder->bound)
        if (bound->query == query)
            return bound->result;
    struct result result = bind_anew(planner, query, binder->whole_reason);
    APPEND(planner, &binder->bound, (struct bound_query){query, result});
    return result;
}

/* ---- Tables, views and CTEs ---- */

static bool is_recursive(const struct named *cte)
{
    json_t *entry = json_array_get(part_of(part_of(cte->definition, "cte_map"), "map"), 0);
    return is_type(query_of_cte(entry), "RECURSIVE_CTE_NODE");
}

/* Such rows are better read again, with each reader's own columns and filters, than kept. */
static bool only_scans(const struct node *node)
{
    while (node->kind == FILTER || node->kind == PROJECT)
        node = node->child;
    return node->kind == SCAN;
}

static struct result bind_cte(struct planner *planner, const struct named *cte)
{
    json_t *definition = copy_of(planner, cte->definition);
    json_t *entry = json_array_get(part_of(part_of(definition, "cte_map"), "map"), 0);
    struct result result = is_recursive(cte)
                               ? bind_anew(planner, definition, "it is a recursive CTE")
                               : bind_query(planner, query_of_cte(entry));
    result.named = cte->columns;
    return result;
}

struct result bind_named(struct planner *planner, struct named *named)
{
    if (!named->columns)
        give_up(planner, "the CTE %s cannot stand by itself", named->label);
    if (named->table) {
        id_list columns = new_columns(planner, named->columns);
        planner->binder->scans++;
        return (struct result){
            NEW(planner, struct node, SCAN, columns, .table = named->table, .label = named->label),
            columns, named->columns};
    }
    if (!named->shared) {
        struct result result = bind_cte(planner, named);
        if (only_scans(result.node) && !is_volatile(named->definition) &&
            !has_class(named->definition, "SUBQUERY"))
            return result;
        named->shared = NEW(planner, struct shared_query, .result = result);
    }
    /* Should the first stay the only reader, its filters can go down into the query. */
    struct result result = named->shared->result;
    if (named->shared->readers++)
        result.columns = new_columns(planner, named->columns);
    result.node = NEW(planner, struct node, SHARED, result.columns, .shared = named->shared);
    return result;
}

/* ---- A text ---- */

static void resolve_whole_tree(struct planner *planner, void *query)
{
    resolve_names(planner, query);
    if (!prints_faithfully(planner, query))
        give_up(planner, "DuckDB does not print it as it was written");
}

/* A column without an alias is named by its text, and printing spells some things otherwise. A
 * subquery makes names distinct, too. */
static struct result with_names_as_written(struct planner *planner, struct result result,
                                           const char *sql)
{
    bool may_differ = result.node->is_as_written && !result.node->has_unknown_columns;
    EACH (column, result.named->list)
        may_differ |= strstr(column->name, "CAST(") || strstr(column->name, "->") ||
                      strstr(column->name, "SELECT ");
    const struct column_list *written = may_differ ? describe_as_written(planner, sql) : NULL;
    if (!written || written->list.count != result.named->list.count)
        return result;
    struct column_list *named = allocate(planner, sizeof *named);
    for (size_t i = 0; i < written->list.count; i++)
        APPEND(
            planner, &named->list,
            (struct typed_column){written->list.items[i].name, result.named->list.items[i].type});
    result.named = named;
    return result;
}

static bool passes_name_of_table(json_t *node, const void *unused)
{
    (void)unused;
    return is_type(node, "TABLE_FUNCTION") &&
           takes_name_of_table(text_field(part_of(node, "function"), "function_name"));
}

static bool needs_statistics(json_t *node, const void *unused)
{
    (void)unused;
    return !strcasecmp(text_field(node, "function_name"), "bitstring_agg") &&
           argument_count(node) == 1;
}

static struct result bind_unsplit(struct planner *planner, const char *sql, const char *reason,
                                  enum written_needs needs)
{
    return with_names_as_written(planner, bind_as_written(planner, sql, reason, needs), sql);
}

struct result bind_text(struct planner *planner, const char *sql)
{
    APPEND(planner, &planner->binder->texts, sql);
    /* Neither a column's type nor its hash shows a collation. */
    if (has_word(sql, WORDS("collate")))
        binder_keep_all_whole(planner, "it has a COLLATE");
    json_t *query = parse_query(planner, sql);
    if (!query && has_word(sql, WORDS("pivot", "pivot_wider")))
        return bind_as_written(planner, sql, "it has a PIVOT", NEEDS_ROWS_FOR_COLUMNS);
    if (!query)
        return bind_as_written(planner, sql, "DuckDB gives no syntax tree for it", NEEDS_NAMES);
    if (has_node(query, needs_statistics, NULL))
        return bind_unsplit(planner, sql, "bitstring_agg has no bounds", NEEDS_TABLES);
    if (has_node(query, passes_name_of_table, NULL))
        return bind_unsplit(planner, sql, "it gives a table's name to a function", NEEDS_NAMES);
    if (!attempt(planner, resolve_whole_tree, query))
        return bind_unsplit(planner, sql, planner->reason, NEEDS_NAMES);
    if (stands_alone(planner, query))
        return with_names_as_written(planner, bind_query(planner, query), sql);

    if (retype_valueless_columns(planner, query))
        return bind_text(planner, sql);

    if (has_word(sql, WORDS("rowid")))
        return bind_unsplit(planner, sql, "rowid numbers all rows of a table", NEEDS_TABLES);

    /* These are columns of DuckDB's own readers, which no * shows. */
    static const char *const hidden[] = {"filename", "file_row_number", "file_index", NULL};
    struct error mistake = *planner_error(planner);
    struct result result = {.named = has_word(sql, hidden) ? try_to_describe(planner, sql) : NULL};
    *planner_error(planner) = mistake;
    if (!result.named)
        stop_planning(planner);
    result.columns = new_columns(planner, result.named);
    result.node =
        NEW(planner, struct node, WHOLE, result.columns, .sql = sql,
            .reason = "it uses a hidden column of DuckDB's own reader, which reads the files");
    return result;
}
