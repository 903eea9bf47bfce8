/* Stages in a few words, for the job's log. Others may read that, so it gets the names of tables
 * and columns, but no value from the query. */
#include "base/escape.h"
#include "sql/distribute/stages.h"
#include "sql/tokens.h"

#define MOST_TABLES_IN_LABEL 2
#define MOST_IN_LABEL 5
#define LONGEST_NAME 48
#define LONGEST_EXCHANGE 120

/* It may end up on a terminal. */
static const char *printable(struct planner *planner, faro_bytes text)
{
    struct buffer shown = {0};
    for (size_t size; text.size; text = bytes_after(text, MAX(size, 1))) {
        size = printable_size(text);
        buffer_append(&shown, size ? text.data : "?", MAX(size, 1));
    }
    return own_text(planner, &shown);
}

/* The end of a path tells most. */
static const char *name_of_table(struct planner *planner, const struct input *scan)
{
    faro_bytes name = faro_text(scan->label);
    if (name.size <= LONGEST_NAME)
        return printable(planner, name);
    name = bytes_after(name, name.size - LONGEST_NAME);
    while (name.size && continues_character(*name.data))
        name = bytes_after(name, 1);
    return text_of(planner, "...%s", printable(planner, name));
}

static const char *name_of_exchange(struct planner *planner, const struct input *destination)
{
    const char *whole = readable(planner, destination->exchange);
    size_t size = strnlen(whole, LONGEST_EXCHANGE);
    while (size && continues_character(whole[size]))
        size--;
    return text_of(planner, "%s%s", printable(planner, bytes_of(whole, size)),
                   whole[size] ? "..." : "");
}

/* ---- Words ---- */

static bool has_word(text_list words, const char *word)
{
    EACH (known, words)
        if (!strcmp(*known, word))
            return true;
    return false;
}

static void add_word(struct planner *planner, text_list *words, const char *word)
{
    if (!has_word(*words, word))
        APPEND(planner, words, word);
}

static void add_operations(struct planner *planner, const struct fragment *fragment,
                           text_list *words)
{
    static const char *const untold[] = {"scan", "read", "broadcast", IN_ONE_TASK, NULL};
    EACH (operation, fragment->operations)
        if (!is_among(operation->kind, untold))
            add_word(planner, words, operation->kind);
}

static const char *work_of(struct planner *planner, const struct fragment *fragment)
{
    text_list words = {0};
    add_operations(planner, fragment, &words);
    return joined(planner, words, ", ");
}

static const char *label_of_stage(struct planner *planner, const struct stage *stage)
{
    text_list tables = {0}, operations = {0}, words = {0};
    EACH (member, stage->members) {
        if (member->splits)
            add_word(planner, &tables, name_of_table(planner, member->fragment->inputs.items[0]));
        add_operations(planner, member->fragment, &operations);
    }
    if (stage->reducers)
        add_operations(planner, stage->relation.fragments.items, &operations);
    if (tables.count > MOST_TABLES_IN_LABEL)
        APPEND(planner, &words, text_of(planner, "scan %zu tables", tables.count));
    else if (tables.count)
        APPEND(planner, &words, text_of(planner, "scan %s", joined(planner, tables, " and ")));
    EACH (operation, operations) {
        bool is_minor = starts_with(*operation, "partial ")
                            ? has_word(operations, *operation + strlen("partial "))
                            : !strcmp(*operation, "filter") && operations.count > 1;
        if (!is_minor && words.count < MOST_IN_LABEL)
            APPEND(planner, &words, *operation);
    }
    return words.count ? joined(planner, words, ", ") : "select";
}

/* ---- The outline ---- */

static const char *name_of_route(enum route route)
{
    return route == ROUTE_TO_ONE     ? "gather"
           : route == ROUTE_TO_ALL   ? "broadcast"
           : route == ROUTE_BY_RANGE ? "range"
                                     : "hash";
}

static json_t *outline_maps(struct planner *planner, const struct member *member)
{
    const struct input *own = member->fragment->inputs.items[0], *to = member->destination;
    const char *table = member->splits ? name_of_table(planner, own) : NULL;
    const char *work = work_of(planner, member->fragment);
    const char *exchange = to ? name_of_exchange(planner, to) : NULL;
    return own_json(planner,
                    json_pack("{sI ss* so* ss ss* ss* so*}", "tasks", (json_int_t)member->tasks,
                              "table", table, "stage",
                              table ? NULL : json_integer(own->stored->stage), "work", work,
                              "exchange", exchange, "route", to ? name_of_route(to->route) : NULL,
                              "single", member->is_single ? json_true() : NULL));
}

static void set_outline(struct planner *planner, const char *label, json_t *maps, json_t *reduce)
{
    json_t *outline = own_json(planner, json_pack("{sO sO*}", "maps", maps, "reduce", reduce));
    faro_set_param(planner->driver, PARAM_STEP_LABEL, label);
    faro_set_param(planner->driver, PARAM_STEP_OUTLINE,
                   own(planner, json_dumps(outline, JSON_COMPACT), free));
}

void outline_stage(struct planner *planner, const struct stage *stage)
{
    json_t *maps = own_json(planner, json_array()), *reduce = NULL;
    EACH (member, stage->members)
        check_memory(planner, json_array_append(maps, outline_maps(planner, member)));
    if (stage->reducers)
        reduce =
            own_json(planner, json_pack("{ss so*}", "work",
                                        work_of(planner, stage->relation.fragments.items), "single",
                                        stage->relation.is_single ? json_true() : NULL));
    set_outline(planner, label_of_stage(planner, stage), maps, reduce);
}

void outline_collecting(struct planner *planner, stored_list broadcasts)
{
    json_t *maps = own_json(planner, json_array());
    EACH (stored, broadcasts)
        check_memory(planner,
                     json_array_append_new(maps, json_pack("{sI sI sI}", "tasks",
                                                           (json_int_t)(*stored)->partitions,
                                                           "stage", (json_int_t)(*stored)->stage,
                                                           "rows", (json_int_t)(*stored)->rows)));
    set_outline(planner, "collect broadcasts", maps, NULL);
}
