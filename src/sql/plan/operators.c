#include "sql/plan/operators.h"

const char *define_inputs(struct planner *planner, const struct node *node, text_list queries)
{
    text_list definitions = {0};
    for (size_t i = 0; i < queries.count; i++)
        APPEND(planner, &definitions,
               text_of(planner, "CREATE OR REPLACE TEMP %s %s AS %s;",
                       node->needs_tables ? "TABLE" : "VIEW",
                       sql_name(planner, node->names.items[i]), queries.items[i]));
    return joined(planner, definitions, " ");
}
