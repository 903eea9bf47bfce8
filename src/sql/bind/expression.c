#include "sql/bind/binder.h"

/* Of an OR, beyond which its terms are not looked into. */
#define MOST_ALTERNATIVES 16

static bool calls_one_of(json_t *node, const void *names)
{
    return is_call_of(node, names);
}

bool is_volatile(json_t *tree)
{
    static const char *const names[] = {"random",          "uuid",     "uuidv4",  "uuidv7",
                                        "gen_random_uuid", "setseed",  "nextval", "error",
                                        "stats",           "sleep_ms", NULL};
    return has_node(tree, calls_one_of, names);
}

bool has_unnest(json_t *tree)
{
    static const char *const names[] = {"unnest", "unlist", "generate_subscripts",
                                        "regexp_split_to_table", NULL};
    if (is_class(tree, "SUBQUERY"))
        return has_unnest(part_of(tree, "child"));
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (has_unnest(json_array_get(tree, i)))
            return true;
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (has_unnest(json_object_iter_value(at)))
            return true;
    return is_call_of(tree, names);
}

struct operand make_operand(struct planner *planner, json_t *tree)
{
    column_id column = column_of(tree);
    struct operand operand = {column ? column_sql(planner, column)
                                     : print_expression(planner, tree),
                              .columns = columns_in(planner, tree), .column = column};
    operand.type =
        column ? column_type(planner, column) : type_of(planner, operand.sql, operand.columns);
    return operand;
}

/* ---- Subqueries ---- */

static bool is_nested_type(const char *type)
{
    return ends_with(type, "]") || starts_with(type, "STRUCT") || starts_with(type, "MAP") ||
           starts_with(type, "UNION") || starts_with(type, "TUPLE");
}

/* An IN's operand is a key. Where NULL is not as good as false, that holds only for a single plain
 * value, and with witnesses. */
static void add_keys_of_in(struct planner *planner, struct subquery *subquery, json_t *tree,
                           bool null_is_false)
{
    json_t *operand = part_of(tree, "child");
    size_t count = subquery->inner_columns.count;
    if (strcmp(text_field(tree, "comparison_type"), "COMPARE_EQUAL") != 0 || !subquery->inner ||
        subquery->is_correlated || is_volatile(operand) ||
        (count > 1 && (!null_is_false || argument_count(operand) != count)))
        return;
    equality_list keys = {0};
    for (size_t i = 0; i < count; i++) {
        struct equality key = {
            make_operand(planner, count > 1 ? argument_of(operand, i) : operand),
            .right = make_operand(planner, column_tree(planner, subquery->inner_columns.items[i]))};
        if (is_nested_type(key.left.type) || is_nested_type(key.right.type))
            return;
        key.sql = text_of(planner, "(%s) = %s", key.left.sql, key.right.sql);
        APPEND(planner, &keys, key);
    }
    subquery->keys = keys;
    subquery->needs_witnesses = !null_is_false;
}

/* `whole` is the subquery's node, or a NOT of it. */
static struct subquery *use_subquery(struct planner *planner, json_t *node, json_t *whole,
                                     bool is_filter)
{
    struct subquery *subquery = allocate(planner, sizeof *subquery);
    *subquery = *subquery_of(planner, node);
    subquery->use = is_filter ? AS_FILTER : AS_COLUMN;
    subquery->columns = columns_in(planner, node);
    subquery->sql = print_expression(planner, whole);
    add_keys_of_in(planner, subquery, node, is_filter && node == whole);
    return subquery;
}

static void take_out_subqueries(struct planner *planner, json_t *tree,
                                struct expression *expression)
{
    if (subquery_of(planner, tree)) {
        take_out_subqueries(planner, part_of(tree, "child"), expression);
        struct subquery *subquery = use_subquery(planner, tree, tree, false);
        column_id result =
            new_column(planner, "subquery", type_of(planner, subquery->sql, subquery->columns));
        subquery->results = only(planner, result);
        APPEND(planner, &expression->subqueries, subquery);
        replace_node(planner, tree, column_tree(planner, result));
        return;
    }
    for (size_t i = 0; i < json_array_size(tree); i++)
        take_out_subqueries(planner, json_array_get(tree, i), expression);
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        take_out_subqueries(planner, json_object_iter_value(at), expression);
}

/* ---- Values ---- */

struct expression make_expression(struct planner *planner, json_t *tree)
{
    struct expression expression = {.columns = columns_in(planner, tree),
                                    .is_volatile = is_volatile(tree)};
    take_out_subqueries(planner, tree, &expression);
    expression.sql = print_expression(planner, tree);
    return expression;
}

struct computed make_computed(struct planner *planner, json_t *tree, const char *stem)
{
    struct expression expression = make_expression(planner, tree);
    id_list columns = columns_in(planner, tree);
    if (!*stem)
        stem = stem_of_computed(planner, text_field(tree, "function_name"), columns);
    return (struct computed){new_column(planner, stem, type_of(planner, expression.sql, columns)),
                             .expression = expression};
}

column_id compute(struct planner *planner, struct node *node, json_t *tree, const char *stem)
{
    if (!has_all(node->child->columns, columns_in(planner, tree)))
        give_up(planner, "it uses a column that is not among its groups");
    if (column_of(tree))
        return column_of(tree);
    node->unnests |= has_unnest(tree);
    struct computed computed = make_computed(planner, copy_of(planner, tree), stem);
    APPEND(planner, &node->computed, computed);
    APPEND(planner, &node->columns, computed.column);
    return computed.column;
}

/* ---- Conditions ---- */

void split_terms(struct planner *planner, json_t *tree, tree_list *terms)
{
    if (!is_type(tree, "CONJUNCTION_AND"))
        APPEND(planner, terms, tree);
    else
        for (size_t i = 0; i < argument_count(tree); i++)
            split_terms(planner, argument_of(tree, i), terms);
}

const struct equality *equality_of(struct planner *planner, json_t *tree)
{
    json_t *left = part_of(tree, "left"), *right = part_of(tree, "right");
    if ((!is_type(tree, "COMPARE_EQUAL") && !is_type(tree, "COMPARE_NOT_DISTINCT_FROM")) ||
        is_volatile(tree) || has_class(tree, "SUBQUERY") || !columns_in(planner, left).count ||
        !columns_in(planner, right).count)
        return NULL;
    return NEW(planner, struct equality, make_operand(planner, left), make_operand(planner, right),
               print_expression(planner, tree));
}

static struct condition make_condition(struct planner *planner, json_t *tree)
{
    json_t *core = is_type(tree, "OPERATOR_NOT") ? argument_of(tree, 0) : tree;
    struct condition condition = {.equality = equality_of(planner, tree)};
    /* DuckDB makes a semi or an anti join of one that stays in its WHERE. */
    if (subquery_of(planner, core) && !has_class(part_of(core, "child"), "SUBQUERY")) {
        condition.expression = (struct expression){.columns = columns_in(planner, tree),
                                                   .is_volatile = is_volatile(tree)};
        APPEND(planner, &condition.expression.subqueries, use_subquery(planner, core, tree, true));
    } else {
        condition.expression = make_expression(planner, tree);
    }
    return condition;
}

static bool has_term(struct planner *planner, json_t *alternative, json_t *wanted)
{
    tree_list terms = {0};
    split_terms(planner, alternative, &terms);
    EACH (term, terms)
        if (trees_agree(*term, wanted))
            return true;
    return false;
}

/* An equality that all alternatives have is a condition of its own, and may be a join's key. */
static void look_into_or(struct planner *planner, json_t *tree, struct condition *whole,
                         condition_list *conditions)
{
    for (size_t i = 0; i < argument_count(tree); i++) {
        tree_list terms = {0};
        expression_list expressions = {0};
        split_terms(planner, argument_of(tree, i), &terms);
        EACH (term, terms) {
            APPEND(planner, &expressions, make_expression(planner, *term));
            size_t having = 1;
            while (!i && having < argument_count(tree) &&
                   has_term(planner, argument_of(tree, having), *term))
                having++;
            if (having == argument_count(tree) && equality_of(planner, *term))
                APPEND(planner, conditions, make_condition(planner, *term));
        }
        APPEND(planner, &whole->alternatives, expressions);
    }
}

condition_list make_conditions(struct planner *planner, json_t *tree)
{
    tree_list terms = {0};
    condition_list conditions = {0};
    split_terms(planner, tree, &terms);
    EACH (term, terms) {
        if (truth_of(*term) == 't')
            continue;
        struct condition condition = make_condition(planner, *term);
        const struct expression *expression = &condition.expression;
        if (is_type(*term, "CONJUNCTION_OR") && argument_count(*term) <= MOST_ALTERNATIVES &&
            expression->columns.count > 1 && !expression->is_volatile &&
            !expression->subqueries.count)
            look_into_or(planner, *term, &condition, &conditions);
        APPEND(planner, &conditions, condition);
    }
    return conditions;
}

struct node *filtered(struct planner *planner, struct node *node, condition_list conditions)
{
    EACH (condition, conditions)
        if (!has_all(node->columns, condition->expression.columns))
            give_up(planner, "a condition uses a column that its rows lack");
    if (!conditions.count)
        return node;
    node = node_over(planner, FILTER, node);
    node->conditions = conditions;
    return node;
}
