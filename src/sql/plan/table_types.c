#include "sql/plan/table_types.h"

#include "sql/tables/options.h"
#include "sql/tables/table.h"

#include <strings.h>

/* DuckDB takes a column of this type for any other. */
#define ANY_TYPE "\"NULL\""
#define MOST_NAMED 30

/* ---- Types that the user gave ---- */

static void check_given_type(struct planner *planner, const struct typed_column *given)
{
    const struct named *keeper = NULL;
    text_list others = {0};
    bool may_be_meant = false;
    EACH (named, named_tables(planner)) {
        const struct column_list *columns = (*named)->columns;
        ptrdiff_t place = column_list_find(columns, given->name);
        /* An export reads text, whatever type it makes of that. */
        if (place >= 0 && (!strcmp(columns->list.items[place].type, given->type) ||
                           is_only_input((*named)->table)))
            return;
        keeper = place >= 0 ? *named : keeper;
        may_be_meant |= (*named)->table->takes_types;
        for (size_t i = 0; i < columns->list.count && others.count <= MOST_NAMED; i++)
            APPEND(planner, &others,
                   others.count == MOST_NAMED ? "..." : columns->list.items[i].name);
    }
    const char *message =
        keeper
            ? text_of(planner,
                      SQL_TYPES " does not change the column '%s' of %s. It is for CSV, JSON "
                                "and directories, and a function's own option comes first",
                      given->name, keeper->label)
            : text_of(planner, SQL_TYPES " has a column '%s', but the query's tables have only %s",
                      given->name, joined(planner, others, ", "));
    if (params_is_on(&task_job_spec(planner->driver)->params, SQL_SHARES_PARAMETERS)) {
        if (may_be_meant)
            driver_note(planner->driver, message);
    } else if (keeper) {
        driver_note(planner->driver, message);
    } else {
        error_permanent(planner_error(planner), "%s", message);
        stop_planning(planner);
    }
}

void check_given_types(struct planner *planner)
{
    const struct params *params = &task_job_spec(planner->driver)->params;
    if (!named_tables(planner).count)
        return;
    struct column_list *given = new_column_list(planner);
    must(planner, read_given_types(params, "", &planner->duck, given, planner_error(planner)));
    EACH (column, given->list)
        check_given_type(planner, column);
}

/* ---- Columns without values ---- */

struct valueless {
    const struct named *named;
    struct typed_column *column;
    const char *usual_type;
};

static void set_type(struct planner *planner, const struct valueless *valueless, const char *type)
{
    char *copy = strdup(type), *old = valueless->column->type;
    check_memory(planner, !copy);
    valueless->column->type = copy;
    /* A view that is bound already may have borrowed it. */
    own(planner, old, free);
    must(planner, !define_stand_in(planner, valueless->named->name, valueless->named->columns));
}

static bool settle_type(struct planner *planner, const struct valueless *valueless, const char *sql)
{
    const char *types[] = {valueless->usual_type, "VARCHAR", "DOUBLE", "BIGINT", "TIMESTAMP"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        set_type(planner, valueless, types[i]);
        if (try_to_describe(planner, sql))
            return true;
    }
    set_type(planner, valueless, ANY_TYPE);
    return false;
}

bool retype_valueless_columns(struct planner *planner, json_t *query)
{
    struct error mistake = *planner_error(planner);
    LIST(struct valueless) all = {0};
    EACH (named, named_tables(planner)) {
        struct table *table = (*named)->table;
        EACH (name, table->valueless.list) {
            struct typed_column *column =
                &table->columns.list.items[column_list_find(&table->columns, *name)];
            if (mentions_column(query, *name))
                APPEND(planner, &all,
                       (struct valueless){*named, column, text_of(planner, "%s", column->type)});
        }
    }
    if (!all.count)
        return false;
    const char *sql = print_query(planner, query);
    EACH (valueless, all)
        set_type(planner, valueless, ANY_TYPE);
    /* A function such as year() refuses ANY_TYPE, so no column settles before its own has. */
    size_t unsettled = all.count;
    for (size_t round = 0; round < 2 && unsettled && !is_in_view(planner); round++)
        EACH (valueless, all)
            if (!strcmp(valueless->column->type, ANY_TYPE))
                unsettled -= settle_type(planner, valueless, sql);
    if (!unsettled) {
        EACH (named, named_tables(planner))
            vfs_names_free(&(*named)->table->valueless);
        return true;
    }
    EACH (valueless, all)
        set_type(planner, valueless, valueless->usual_type);
    *planner_error(planner) = mistake;
    EACH (valueless, all)
        if (strstr(mistake.message, valueless->usual_type)) {
            error_prefix(planner_error(planner),
                         "column '%s' of %s is %s, since %s; -D " SQL_TYPES " gives it a type",
                         valueless->column->name, valueless->named->label, valueless->usual_type,
                         valueless->named->table->rows ? "the sample has no value in it"
                                                       : "the table has no rows");
            break;
        }
    return false;
}
