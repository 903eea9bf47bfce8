/* What a name in an expression means. DuckDB has taken the query already, so a name that could mean
 * two things does not come here. */
#include "sql/bind/binder.h"
#include "sql/tokens.h"

#include <strings.h>

/* In a resolved tree, beside a column's name. */
#define COLUMN_MARK "faro_column"

struct resolver {
    struct rewriter rewriter; /* first, so that it leads back here */
    const struct scope *scope;
    item_list items;
    text_list parameters; /* of the lambdas around */
};

const struct visible_column *scope_find(const struct scope *scope, const char *table,
                                        const char *name)
{
    EACH (visible, scope->columns)
        if (!strcasecmp(visible->name, name) &&
            (table ? visible->table && !strcasecmp(visible->table, table) : !visible->is_shadowed))
            return visible;
    return NULL;
}

json_t *column_tree(struct planner *planner, column_id column)
{
    return own_json(planner,
                    json_pack("{ss ss ss s[s] sI}", "class", "COLUMN_REF", "type", "COLUMN_REF",
                              "alias", "", "column_names", column_name(planner, column),
                              COLUMN_MARK, (json_int_t)column));
}

column_id column_of(const json_t *node)
{
    return bare_name(node) ? (column_id)number_field(node, COLUMN_MARK) : 0;
}

const char *bare_name(const json_t *node)
{
    return count_of(node, "column_names") == 1
               ? json_string_value(json_array_get(part_of(node, "column_names"), 0))
               : NULL;
}

static void collect_columns(struct planner *planner, json_t *tree, id_list *columns)
{
    const struct subquery *subquery = subquery_of(planner, tree);
    column_id column = (column_id)number_field(tree, COLUMN_MARK);
    if (column && !has_id(*columns, column))
        APPEND(planner, columns, column);
    if (subquery) {
        *columns = all_of(planner, *columns, subquery->columns);
        tree = part_of(tree, "child");
        collect_columns(planner, tree, columns);
        return;
    }
    for (size_t i = 0; i < json_array_size(tree); i++)
        collect_columns(planner, json_array_get(tree, i), columns);
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        collect_columns(planner, json_object_iter_value(at), columns);
}

id_list columns_in(struct planner *planner, json_t *tree)
{
    id_list columns = {0};
    collect_columns(planner, tree, &columns);
    return columns;
}

/* ---- Resolving ---- */

static const char *name_at(json_t *reference, size_t index)
{
    return json_string_value(json_array_get(part_of(reference, "column_names"), index));
}

/* It is table.column or column, and then any fields of a struct. */
static json_t *find_column(struct planner *planner, const struct scope *scope, json_t *reference)
{
    const char *first = name_at(reference, 0), *second = name_at(reference, 1);
    const struct visible_column *qualified = second ? scope_find(scope, first, second) : NULL;
    const struct visible_column *visible = qualified ? qualified : scope_find(scope, NULL, first);
    if (!visible)
        return NULL;
    json_t *tree = column_tree(planner, visible->column);
    for (size_t i = qualified ? 2 : 1; name_at(reference, i); i++)
        check_memory(planner,
                     json_array_append(part_of(tree, "column_names"),
                                       json_array_get(part_of(reference, "column_names"), i)));
    return tree;
}

static json_t *find_alias(struct resolver *resolver, const char *name)
{
    struct planner *planner = resolver->rewriter.planner;
    json_t *found = NULL;
    EACH (item, resolver->items) {
        if (strcasecmp(item->alias, name) != 0)
            continue;
        if (found || is_volatile(item->tree) || has_unnest(item->tree))
            give_up(planner, "it uses the alias %s in an unusual way", name);
        found = copy_of(planner, item->tree);
    }
    return found;
}

static bool names_table(const struct scope *scope, const char *name)
{
    EACH (visible, scope->columns)
        if (visible->table && !strcasecmp(visible->table, name))
            return true;
    return false;
}

static json_t *resolve_reference(struct resolver *resolver, json_t *reference)
{
    static const char *const values[] = {"current_date",   "current_time", "current_timestamp",
                                         "localtimestamp", "localtime",    NULL};
    struct planner *planner = resolver->rewriter.planner;
    const char *first = name_at(reference, 0), *bare = bare_name(reference);
    EACH (parameter, resolver->parameters)
        if (!strcasecmp(*parameter, first))
            return copy_of(planner, reference);
    json_t *found = find_column(planner, resolver->scope, reference);
    if (!found && bare && names_table(resolver->scope, bare))
        give_up(planner, "it takes whole rows of %s for values", bare);
    found = found || !bare ? found : find_alias(resolver, bare);
    if (!found && bare && is_among(bare, values))
        return copy_of(planner, reference);
    for (const struct scope *outer = resolver->scope->outer; !found && outer; outer = outer->outer)
        found = find_column(planner, outer, reference);
    if (!found)
        give_up(planner, "it uses the name %s in an unusual way", first);
    set_text(planner, found, "alias", text_field(reference, "alias"));
    return found;
}

static void add_parameters(struct planner *planner, json_t *left, text_list *parameters)
{
    if (bare_name(left))
        APPEND(planner, parameters, bare_name(left));
    for (size_t i = 0; i < argument_count(left); i++)
        add_parameters(planner, argument_of(left, i), parameters);
}

/* Elsewhere, an arrow leads into JSON. */
static json_t *resolve_call_with_lambda(struct resolver *resolver, json_t *call)
{
    struct planner *planner = resolver->rewriter.planner;
    json_t *resolved = copy_of(planner, call);
    for (size_t i = 0; i < argument_count(call); i++) {
        struct resolver inner = *resolver;
        json_t *argument = argument_of(call, i);
        if (i == 1 && is_class(argument, "LAMBDA"))
            add_parameters(planner, part_of(argument, "lhs"), &inner.parameters);
        replace_node(planner, argument_of(resolved, i), rewrite(&inner.rewriter, argument));
    }
    return resolved;
}

static json_t *resolve_call(struct resolver *resolver, json_t *call)
{
    static const char *const take_lambdas[] = {"apply",        "filter",       "reduce",
                                               "list_apply",   "list_filter",  "list_transform",
                                               "list_reduce",  "array_apply",  "array_transform",
                                               "array_filter", "array_reduce", NULL};
    static const char *const take_names[] = {"struct_pack", "struct_insert", "struct_update",
                                             "union_value", "alias",         NULL};
    struct planner *planner = resolver->rewriter.planner;
    const char *schema = text_field(call, "schema"), *name = text_field(call, "function_name");
    if (*schema && strcmp(schema, "main") != 0)
        give_up(planner, "it calls %s after a dot", name);
    for (size_t i = 0; is_call_of(call, take_names) && i < argument_count(call); i++)
        if (!*text_field(argument_of(call, i), "alias") &&
            (i ||
             (strcasecmp(name, "struct_insert") != 0 && strcasecmp(name, "struct_update") != 0)))
            give_up(planner, "%s takes a name from a column", name);
    return is_call_of(call, take_lambdas) ? resolve_call_with_lambda(resolver, call) : NULL;
}

static json_t *resolve_node(struct rewriter *rewriter, json_t *node)
{
    struct resolver *resolver = (struct resolver *)rewriter;
    struct planner *planner = rewriter->planner;
    if (is_class(node, "COLUMN_REF"))
        return resolve_reference(resolver, node);
    if (is_class(node, "FUNCTION"))
        return resolve_call(resolver, node);
    if (is_class(node, "STAR") || is_class(node, "POSITIONAL_REFERENCE"))
        give_up(planner, "it has COLUMNS, #N or * inside an expression");
    if (!is_class(node, "SUBQUERY"))
        return NULL;
    json_t *resolved = bind_subquery(planner, node, resolver->scope);
    if (part_of(node, "child"))
        set_part(planner, resolved, "child", rewrite(rewriter, part_of(node, "child")));
    return resolved;
}

json_t *resolve(struct planner *planner, json_t *tree, const struct scope *scope, item_list items)
{
    struct resolver resolver = {{planner, resolve_node}, scope, .items = items};
    return rewrite(&resolver.rewriter, tree);
}
