#include "sql/plan/operators.h"

const char *define_inputs(struct planner *planner, const struct node *node, text_list queries)
{
    text_list definitions = {0};
    for (size_t i = 0; i < queries.count; i++)
        APPEND(planner, &definitions,
               text_of(planner,
                       node->needs_tables ? "CREATE OR REPLACE TEMP TABLE %s AS %s;"
                                          : "%s AS NOT MATERIALIZED (%s)",
                       sql_name(planner, node->names.items[i]), queries.items[i]));
    return node->needs_tables || !queries.count
               ? joined(planner, definitions, " ")
               : text_of(planner, "WITH %s", joined(planner, definitions, ", "));
}
