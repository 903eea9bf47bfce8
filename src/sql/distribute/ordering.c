/* ORDER BY, LIMIT and DISTINCT ON. A relation's rows are in the order of its tasks, which a shuffle
 * keeps among those that go to one reducer. */
#include "sql/distribute/distribute.h"
#include "sql/distribute/stages.h"

#include <inttypes.h>

#define SAMPLES_FOR_REDUCER 64
/* A LIMIT tries so many times more splits whenever it has too few rows. */
#define WIDENING 8

static const char *order_by(struct planner *planner, sort_key_list order)
{
    text_list keys = {0};
    EACH (key, order)
        APPEND(planner, &keys,
               text_of(planner, "%s %s", column_sql(planner, key->column), key->direction));
    return keys.count ? text_of(planner, "ORDER BY %s", joined(planner, keys, ", ")) : "";
}

static id_list with_keys(struct planner *planner, id_list needed, sort_key_list order)
{
    EACH (key, order)
        needed = all_of(planner, needed, only(planner, key->column));
    return needed;
}

static struct relation select_all(struct planner *planner, struct relation relation,
                                  const char *kind, const char *clauses)
{
    return explain(planner, wrap(planner, relation, "SELECT * FROM", clauses), kind, clauses);
}

/* ---- All rows in order ---- */

/* Its bytes sort as the rows do. With a text at its end, it is a BLOB however short the rest is. */
static const char *sort_key(struct planner *planner, sort_key_list order)
{
    text_list arguments = {0};
    EACH (key, order)
        APPEND(planner, &arguments,
               text_of(planner, "%s, '%s'", column_sql(planner, key->column), key->direction));
    return text_of(planner, "create_sort_key(%s, '', 'ASC NULLS LAST')",
                   joined(planner, arguments, ", "));
}

static text_list choose_boundaries(struct planner *planner, struct relation rows, const char *key,
                                   uint32_t reducers)
{
    double step = MAX(rows.rows / reducers / SAMPLES_FOR_REDUCER, 1);
    column_id sampled = new_column(planner, "key", "VARCHAR");
    /* The start of a long key is enough to cut by. */
    rows = wrap(planner, rows, "SELECT * FROM",
                text_of(planner,
                        "QUALIFY hash(row_number() OVER ()) %% %.0f = hash(1::BIGINT) %% %.0f",
                        step, step));
    rows = add_column(planner, rows, sampled, text_of(planner, "left(hex(%s), 512)", key));
    rows.rows = (double)reducers * SAMPLES_FOR_REDUCER;
    const struct text_rows *keys = fetch_rows(
        planner,
        explain(planner, narrow(planner, rows, only(planner, sampled)), "sample", "the keys"),
        "ORDER BY 1");
    text_list boundaries = {0};
    for (size_t i = 1; keys->count && i < reducers; i++)
        APPEND(planner, &boundaries, text_cell(keys, i * keys->count / reducers, 0));
    return boundaries;
}

static struct relation sort_all(struct planner *planner, struct relation relation,
                                sort_key_list order)
{
    if (!relation.is_single) {
        relation = materialize(planner, relation);
        uint32_t reducers = reducers_for_sort(planner, &relation);
        if (reducers == 1)
            return select_all(planner, gather(planner, relation), "sort", order_by(planner, order));
        const char *key = sort_key(planner, order);
        struct input *input =
            exchange(planner, relation, ROUTE_BY_RANGE, key, "shuffle by ranges of the order");
        input->boundaries =
            choose_boundaries(planner, materialize_to_keep(planner, relation), key, reducers);
        input->reducers = reducers;
        relation = after_exchange(planner, relation, input);
    }
    return select_all(planner, relation, "sort", order_by(planner, order));
}

/* ---- The first rows ---- */

/* The first splits of a table mostly have enough, and the rest need not be read. */
static struct relation first_splits_with(struct planner *planner, struct relation relation,
                                         int64_t rows)
{
    const struct fragment *fragment = relation.fragments.items;
    if (relation.fragments.count > 1 || fragment->inputs.count != 1 ||
        !fragment->inputs.items[0]->table || planner->stages->only_explains)
        return relation;
    size_t all = count_splits(planner, fragment->inputs.items[0]);
    for (size_t splits = 1; splits * WIDENING < all; splits *= WIDENING) {
        struct input *scan = allocate(planner, sizeof *scan);
        *scan = *fragment->inputs.items[0];
        scan->most_splits = splits;
        struct relation some = relation_of_input(planner, scan);
        some.columns = relation.columns;
        some.fragments.items->sql = fragment->sql;
        some.fragments.items->operations = fragment->operations;
        some = materialize(planner, some);
        if (some.rows >= (double)rows)
            return some;
    }
    return relation;
}

struct relation distribute_sort(struct planner *planner, const struct node *node, id_list needed)
{
    struct relation relation = distribute(
        planner, node->child, with_keys(planner, needed, node->order), (condition_list){0});
    if (node->limit == NO_LIMIT && !node->offset)
        return sort_all(planner, relation, node->order);
    const char *order = order_by(planner, node->order), *limit = "";
    const char *kind = node->order.count ? "top" : "take";
    if (node->limit == NO_LIMIT) {
        relation = in_one_task(planner, relation, "it has an OFFSET without a LIMIT");
    } else {
        int64_t rows = node->limit + node->offset;
        limit = text_of(planner, "LIMIT %" PRId64, node->limit);
        if (!relation.is_single)
            relation = select_all(planner, relation, kind,
                                  text_of(planner, "%s LIMIT %" PRId64, order, rows));
        relation = gather(planner, node->order.count ? relation
                                                     : first_splits_with(planner, relation, rows));
        relation.selected *= MIN(((double)node->limit + 1) / (relation.rows + 1), 1);
        relation.rows = relation.most_rows = MIN(relation.rows, (double)node->limit);
    }
    return select_all(
        planner, relation, kind,
        text_of(planner, "%s %s%s", order, limit,
                node->offset ? text_of(planner, " OFFSET %" PRId64, node->offset) : ""));
}

struct relation distribute_distinct_on(struct planner *planner, const struct node *node,
                                       id_list needed)
{
    needed = with_keys(planner, all_of(planner, needed, node->groups), node->order);
    struct relation relation = distribute(planner, node->child, needed, (condition_list){0});
    const char *keys = columns_sql(planner, node->groups);
    const char *select = text_of(planner, "SELECT DISTINCT ON (%s) %s FROM", keys,
                                 columns_sql(planner, relation.columns));
    if (!has_together(&relation, node->groups))
        relation = bring_together(
            planner,
            explain(planner, wrap(planner, relation, select, order_by(planner, node->order)),
                    "partial distinct", keys),
            node->groups);
    relation.is_guess = true;
    return explain(planner, wrap(planner, relation, select, order_by(planner, node->order)),
                   "distinct", keys);
}
