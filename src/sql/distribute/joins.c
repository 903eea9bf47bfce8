#include "sql/distribute/distribute.h"

/* ---- Two relations ---- */

static struct relation join_pair(struct planner *planner, struct meeting meeting, const char *kind,
                                 condition_list conditions)
{
    const struct relation *left = &meeting.left, *right = &meeting.right;
    const char *right_sql, *condition = conditions_sql(planner, conditions);
    meeting.keys = keys_between(planner, conditions, left->columns, right->columns);
    struct relation joined_rows = meet(planner, meeting, &right_sql);
    bool only_filters = !strcmp(kind, "SEMI") || !strcmp(kind, "ANTI");
    if (!only_filters)
        joined_rows.columns =
            all_of(planner, joined_rows.columns, all_of(planner, left->columns, right->columns));

    /* Most joins look up a row of the smaller table for each row of the larger. */
    bool left_is_larger = left->rows / left->selected >= right->rows / right->selected;
    const struct relation *larger = left_is_larger ? left : right,
                          *smaller = left_is_larger ? right : left;
    joined_rows.selected = left->selected * right->selected;
    joined_rows.rows =
        meeting.keys.count ? larger->rows * smaller->selected : left->rows * right->rows;
    if (meeting.kind != ANY_ROWS_MAY_GO) {
        joined_rows.rows = only_filters ? left->rows : MAX(joined_rows.rows, left->rows);
        joined_rows.selected = left->selected;
    }
    joined_rows.most_rows = MAX(left->most_rows, right->most_rows);
    joined_rows.is_guess = only_filters || conditions.count > meeting.keys.count;
    joined_rows = wrap(planner, joined_rows, "SELECT * FROM",
                       text_of(planner, "%s JOIN (%s) ON %s", kind, right_sql, condition));
    return explain(planner, joined_rows, "join", text_of(planner, "%s on %s", kind, condition));
}

struct relation distribute_join(struct planner *planner, const struct node *node, id_list needed,
                                condition_list of_left)
{
    bool is_full = !strcmp(node->sql, "FULL");
    condition_list of_right = {0}, of_both = {0};
    EACH (condition, node->conditions)
        APPEND(planner,
               !is_full && !starts_with(node->sql, "ASOF") &&
                       can_go_down(condition, node->right->columns)
                   ? &of_right
                   : &of_both,
               *condition);
    needed = with_columns_of(planner, needed, of_both);
    struct meeting meeting = {.kind = is_full ? ALL_ROWS_STAY : LEFT_ROWS_STAY,
                              .needs_partner = !strcmp(node->sql, "SEMI"),
                              .reason = "a FULL JOIN has no equality between its sides"};
    meeting.left = distribute(planner, node->child, needed, of_left);
    meeting.right = distribute(planner, node->right, needed, of_right);
    if (!is_full)
        meeting.right = measure(planner, meeting.right);
    return join_pair(planner, meeting, node->sql, of_both);
}

/* ---- Inner joins ----
 *
 * The tables form a tree, with the largest at its root and the equalities as its branches. Each is
 * joined with what is below it, so that the small ones have met, and have been measured, before
 * they come to the large one. */

struct joined_table {
    struct relation relation;
    bool is_placed;
    LIST(struct joined_table *) below;
};

struct inner_join {
    struct planner *planner;
    LIST(struct joined_table *) tables; /* the largest first */
    condition_list waiting;
    id_list needed;
};

static struct relation narrowed(const struct inner_join *join, struct relation relation)
{
    return narrow(join->planner, relation,
                  with_columns_of(join->planner, join->needed, join->waiting));
}

static struct relation join_inner(struct inner_join *join, struct relation a, struct relation b)
{
    struct planner *planner = join->planner;
    id_list columns = all_of(planner, a.columns, b.columns);
    condition_list now = {0}, later = {0};
    EACH (condition, join->waiting)
        APPEND(planner,
               can_go_down(condition, columns) && !condition->expression.subqueries.count ? &now
                                                                                          : &later,
               *condition);
    join->waiting = later;
    bool a_is_larger = broadcast_size(planner, &a) >= broadcast_size(planner, &b);
    struct meeting meeting = {a_is_larger ? a : b, measure(planner, a_is_larger ? b : a),
                              .kind = ANY_ROWS_MAY_GO};
    return narrowed(join, join_pair(planner, meeting, "INNER", now));
}

/* Broadcasts come first, and of those the one that drops most rows. */
static bool is_joined_before(struct planner *planner, const struct relation *a,
                             const struct relation *b)
{
    bool is_small = is_known_to_be_small(planner, a);
    if (is_small != is_known_to_be_small(planner, b))
        return is_small;
    return a->selected != b->selected ? a->selected < b->selected : a->rows < b->rows;
}

static struct relation join_tree(struct inner_join *join, const struct joined_table *table)
{
    struct planner *planner = join->planner;
    LIST(struct relation) below = {0};
    EACH (branch, table->below) {
        struct relation relation = join_tree(join, *branch);
        if (table->below.count > 1)
            relation = measure(planner, relation);
        APPEND(planner, &below, relation);
        size_t place = below.count - 1;
        for (; place && is_joined_before(planner, &relation, &below.items[place - 1]); place--)
            below.items[place] = below.items[place - 1];
        below.items[place] = relation;
    }
    struct relation relation = table->relation;
    EACH (other, below)
        relation = join_inner(join, relation, *other);
    return relation;
}

static void grow_tree(struct inner_join *join, struct joined_table *root)
{
    struct planner *planner = join->planner;
    LIST(struct joined_table *) reached = {0};
    root->is_placed = true;
    APPEND(planner, &reached, root);
    for (size_t i = 0; i < reached.count; i++) {
        struct joined_table *above = reached.items[i];
        EACH (table, join->tables) {
            if ((*table)->is_placed ||
                !keys_between(planner, join->waiting, above->relation.columns,
                              (*table)->relation.columns)
                     .count)
                continue;
            (*table)->is_placed = true;
            APPEND(planner, &above->below, *table);
            APPEND(planner, &reached, *table);
        }
    }
}

/* From (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4) follows a.x = 1 OR a.x = 3. */
static void add_implied(struct planner *planner, const struct condition *condition, id_list columns,
                        condition_list *conditions)
{
    text_list alternatives = {0};
    id_list used = {0};
    EACH (alternative, condition->alternatives) {
        text_list terms = {0};
        EACH (term, *alternative) {
            if (term->columns.count && has_all(columns, term->columns)) {
                APPEND(planner, &terms, term->sql);
                used = all_of(planner, used, term->columns);
            }
        }
        if (!terms.count)
            return;
        APPEND(planner, &alternatives, text_of(planner, "(%s)", joined(planner, terms, " AND ")));
    }
    if (alternatives.count)
        APPEND(planner, conditions,
               (struct condition){
                   .expression = {text_of(planner, "(%s)", joined(planner, alternatives, " OR ")),
                                  .columns = used}});
}

/* A correlated subquery costs by the row, so it waits for the joins. */
static const struct node *table_for(const struct node *node, const struct condition *condition)
{
    EACH (child, node->children)
        if (can_go_down(condition, (*child)->columns) && !has_correlated_subquery(condition))
            return *child;
    return NULL;
}

static void add_table(struct inner_join *join, const struct node *node, const struct node *child,
                      condition_list conditions)
{
    struct planner *planner = join->planner;
    condition_list own = {0};
    EACH (condition, conditions) {
        const struct node *taker = table_for(node, condition);
        if (!taker)
            add_implied(planner, condition, child->columns, &own);
        else if (taker == child)
            APPEND(planner, &own, *condition);
    }
    struct joined_table *table =
        NEW(planner, struct joined_table,
            .relation = distribute(planner, child,
                                   with_columns_of(planner, join->needed, join->waiting), own));
    double size = table->relation.rows / table->relation.selected;
    APPEND(planner, &join->tables, table);
    size_t place = join->tables.count - 1;
    for (struct joined_table **all = join->tables.items;
         place && size > all[place - 1]->relation.rows / all[place - 1]->relation.selected; place--)
        all[place] = all[place - 1];
    join->tables.items[place] = table;
}

struct relation distribute_inner_join(struct planner *planner, const struct node *node,
                                      id_list needed, condition_list conditions)
{
    struct inner_join join = {planner, .needed = needed};
    EACH (condition, node->conditions)
        APPEND(planner, &conditions, *condition);
    EACH (condition, conditions)
        if (!table_for(node, condition))
            APPEND(planner, &join.waiting, *condition);
    EACH (child, node->children)
        add_table(&join, node, *child, conditions);

    struct relation relation = {0};
    EACH (table, join.tables) {
        if ((*table)->is_placed)
            continue;
        grow_tree(&join, *table);
        struct relation tree = join_tree(&join, *table);
        relation = relation.fragments.count ? join_inner(&join, relation, tree) : tree;
    }
    return apply_conditions(planner, relation, join.waiting, needed);
}
