#include "sql/distribute/stages.h"

#include "base/hash.h"
#include "duckdb/source.h"
#include "sql/job.h"
#include "sql/tables/table.h"

#define COUNTER_GROUP "Map-Reduce Framework"

/* ---- Laying a stage out ---- */

static void add_members(struct planner *planner, struct stage *stage, const struct relation *maps,
                        const struct input *destination)
{
    EACH (fragment, maps->fragments) {
        const struct input *own = fragment->inputs.items[0];
        double broadcast_bytes = 0;
        EACH (input, fragment->inputs)
            if ((*input)->origin == FROM_BROADCAST && !(*input)->is_key_filter)
                broadcast_bytes += (*input)->stored->bytes;
        const struct input_plan *splits =
            own->table ? split_scan(planner, own, broadcast_bytes) : NULL;
        APPEND(planner, &stage->members,
               (struct member){fragment, destination, maps->is_single, splits,
                               splits ? splits->splits.count : own->stored->partitions});
    }
}

static struct stage lay_out(struct planner *planner, struct relation relation)
{
    struct stage stage = {.relation = relation};
    if (!relation.is_reduced) {
        add_members(planner, &stage, &relation, NULL);
        return stage;
    }
    stage.reducers = reducers_for(planner, &relation);
    EACH (input, relation.fragments.items->inputs)
        add_members(planner, &stage, (*input)->shuffled, *input);
    return stage;
}

static size_t count_tasks(const struct stage *stage)
{
    size_t maps = 0;
    EACH (member, stage->members)
        maps += member->tasks;
    return stage->reducers ? stage->reducers : maps;
}

/* Its SQL, with a row of NULLs for each input. */
static const char *with_stand_ins(struct planner *planner, const struct fragment *fragment)
{
    const char *sql = with_query_for(planner, fragment->sql, ROOM_FOR_ROW, "0");
    EACH (input, fragment->inputs)
        sql = with_query_for(planner, sql, (*input)->name,
                             nulls_of(planner, column_list_of(planner, (*input)->columns)));
    return sql;
}

/* Batches carry no types, so the SQL must give the very ones that its readers are told. */
static void check_fragment(struct planner *planner, const struct fragment *fragment,
                           id_list columns)
{
    const struct column_list *given =
        fragment->prologue ? NULL : describe(planner, with_stand_ins(planner, fragment));
    for (size_t i = 0; given && i < columns.count; i++)
        if (strcmp(given->list.items[i].type, column_type(planner, columns.items[i])) != 0)
            give_up(planner, "its columns would have other types in pieces");
    if (columns.count && !can_move(planner, column_list_of(planner, columns)))
        give_up(planner, "it has a column of a type that cannot go from task to task");
}

static void check_stage(struct planner *planner, const struct stage *stage)
{
    id_list left = stage->number ? stage->relation.columns : (id_list){0};
    if (planner->stages->has_unknown_columns)
        return;
    EACH (member, stage->members)
        check_fragment(planner, member->fragment,
                       member->destination ? member->destination->columns : left);
    if (stage->reducers)
        check_fragment(planner, stage->relation.fragments.items, left);
}

/* ---- Describing it to its tasks ---- */

/* A shuffled input's tag is its first member's place. */
static json_t *members_sending_to(const struct stage *stage, const struct input *input,
                                  size_t *first)
{
    size_t past = *first = 0;
    for (size_t i = 0; i < stage->members.count; i++) {
        if (stage->members.items[i].destination != input)
            continue;
        *first = past ? *first : i;
        past = i + 1;
    }
    return json_pack("[II]", (json_int_t)*first, (json_int_t)past);
}

static json_t *describe_input(struct planner *planner, const struct stage *stage,
                              const struct input *input, size_t tasks)
{
    size_t tag;
    json_t *members = members_sending_to(stage, input, &tag);
    bool is_whole =
        input->origin == FROM_BROADCAST || (input->shuffled && input->route == ROUTE_TO_ALL);
    json_t *described = own_json(
        planner,
        json_pack("{ss si so sI sI so}", "name", input->name, "from", input->origin, "columns",
                  column_list_to_json(column_list_of(planner, input->columns)), "rows",
                  (json_int_t)MIN(input->rows / (double)(is_whole ? 1 : MAX(tasks, 1)), 1e15),
                  "tag", (json_int_t)(input->stored ? input->stored->stage : tag), "members",
                  members));
    check_memory(planner, json_object_set(described, "filter", json_boolean(input->is_key_filter)));
    if (!input->table)
        return described;
    json_t *places = own_json(planner, json_array());
    for (size_t i = 0; i < input->columns.count; i++)
        check_memory(planner,
                     json_array_append_new(places, json_integer((json_int_t)input->places[i])));
    check_memory(planner, json_object_set(described, "places", places) ||
                              json_object_set_new(described, "table", table_to_json(input->table)));
    return described;
}

/* `ending` has the route and the tag of the rows that leave the stage. */
static json_t *describe_fragment(struct planner *planner, const struct stage *stage,
                                 const struct member *member, json_t *ending)
{
    json_t *inputs = own_json(planner, json_array());
    EACH (input, member->fragment->inputs)
        check_memory(planner, json_array_append(
                                  inputs, describe_input(planner, stage, *input, member->tasks)));
    const char *prologue = member->fragment->prologue;
    json_t *described = own_json(planner, json_pack("{ss+ sO sb}", "sql", prologue ? prologue : "",
                                                    member->fragment->sql, "inputs", inputs,
                                                    "single", member->is_single));
    if (member->destination) {
        size_t tag;
        json_t *boundaries = own_json(planner, json_array());
        json_decref(members_sending_to(stage, member->destination, &tag));
        EACH (boundary, member->destination->boundaries)
            check_memory(planner, json_array_append_new(boundaries, json_string(*boundary)));
        ending = own_json(planner, json_pack("{si sI sO}", "route", member->destination->route,
                                             "tag", (json_int_t)tag, "boundaries", boundaries));
    }
    check_memory(planner, json_object_update(described, ending));
    return described;
}

static void set_params(struct planner *planner, const struct stage *stage, json_t *ending)
{
    const struct stages *stages = planner->stages;
    faro_task *driver = planner->driver;
    json_t *maps = own_json(planner, json_array());
    EACH (member, stage->members)
        check_memory(planner,
                     json_array_append(maps, describe_fragment(planner, stage, member, ending)));
    struct member reducers = {stage->relation.fragments.items,
                              .is_single = stage->relation.is_single, .tasks = stage->reducers};
    uint32_t seed =
        (uint32_t)(hash_words((uint64_t)driver_first_launch(driver), stage->number) >> 32);
    json_t *described = own_json(
        planner,
        json_pack("{ss ss sO sO* so*}", "duckdb", duckdb.library_version(), "setup", stages->setup,
                  "maps", maps, "reduce",
                  stage->reducers ? describe_fragment(planner, stage, &reducers, ending) : NULL,
                  "seed", stages->is_seeded ? json_integer(seed) : NULL));
    faro_set_param(driver, SQL_STAGE, own(planner, json_dumps(described, JSON_COMPACT), free));
    faro_set_param(driver, SQL_SHUFFLES, stage->reducers ? "true" : NULL);
    faro_set_param(driver, PARAM_REDUCERS,
                   stage->reducers ? text_of(planner, "%u", stage->reducers) : NULL);
    outline_stage(planner, stage);
}

/* ---- Running it ---- */

static stored_list datasets_of(struct planner *planner, const struct stage *stage,
                               enum input_origin origin)
{
    stored_list all = {0};
    EACH (member, stage->members) {
        EACH (input, member->fragment->inputs) {
            bool is_new = (*input)->stored && (*input)->origin == origin;
            EACH (known, all)
                is_new &= *known != (*input)->stored;
            if (is_new)
                APPEND(planner, &all, (*input)->stored);
        }
    }
    return all;
}

/* A step has one broadcast, so a step before it puts several together. Their tags keep them apart.
 */
static faro_data *make_broadcast(struct planner *planner, stored_list all)
{
    struct stages *stages = planner->stages;
    faro_task *driver = planner->driver;
    faro_data *data = NULL;
    stages->steps += all.count > 1;
    if (all.count > 1)
        explain_collecting(planner, all);
    if (stages->only_explains)
        return NULL;
    EACH (stored, all)
        data = data ? faro_union(driver, data, (*stored)->data) : (*stored)->data;
    if (all.count < 2)
        return data;
    outline_collecting(planner, all);
    return faro_run(driver, NULL, data);
}

static faro_data *input_of_step(struct planner *planner, const struct stage *stage)
{
    static const struct input_plan nothing;
    faro_task *driver = planner->driver;
    faro_data *all = stage->members.count ? NULL : driver_input_of_splits(driver, &nothing);
    EACH (member, stage->members) {
        faro_data *data = member->splits ? driver_input_of_splits(driver, member->splits)
                                         : member->fragment->inputs.items[0]->stored->data;
        all = all ? faro_union(driver, all, data) : data;
    }
    return all;
}

static void release_all(stored_list all)
{
    EACH (stored, all)
        if (!(*stored)->is_kept)
            faro_release((*stored)->data);
}

/* Gives what it left, unless it is the last or is only explained. */
static faro_data *run(struct planner *planner, struct stage *stage, json_t *ending, bool is_last)
{
    struct stages *stages = planner->stages;
    faro_task *driver = planner->driver;
    stage->number = !is_last;
    check_stage(planner, stage);
    stored_list broadcasts = datasets_of(planner, stage, FROM_BROADCAST);
    faro_data *broadcast = make_broadcast(planner, broadcasts);
    stage->number = is_last ? 0 : ++stages->steps;
    explain_stage(planner, stage);
    if (stages->only_explains)
        return NULL;
    check_memory(planner, json_object_set_new(ending, "tag", json_integer(stage->number)));
    set_params(planner, stage, ending);
    faro_broadcast(driver, broadcast);
    if (is_last) {
        faro_set_param(driver, PARAM_OUTPUT_COLUMNS, stages->output_columns);
        faro_set_param(driver, PARAM_OUTPUT_BORROWS_MEMORY, "true");
        must(planner, faro_finish(driver, SQL_JOB, input_of_step(planner, stage)));
        return NULL;
    }
    faro_data *data = faro_run(driver, SQL_JOB, input_of_step(planner, stage));
    faro_broadcast(driver, NULL);
    must(planner, !data);
    release_all(broadcasts);
    release_all(datasets_of(planner, stage, FROM_OWN));
    if (broadcasts.count > 1)
        faro_release(broadcast);
    return data;
}

struct stored_rows *run_stage(struct planner *planner, struct relation relation)
{
    struct stage stage = lay_out(
        planner,
        wrap(planner, relation,
             text_of(planner, "SELECT %s FROM", select_list(planner, relation.columns)), ""));
    faro_data *data =
        run(planner, &stage, own_json(planner, json_pack("{si}", "route", ROUTE_TO_ONE)), false);
    struct stored_rows *stored =
        NEW(planner, struct stored_rows, data, stage.number, relation.columns, relation.rows,
            bytes_of_relation(planner, &relation), .partitions = count_tasks(&stage));
    if (data) {
        stored->rows = (double)faro_data_counter(
            data, COUNTER_GROUP, stage.reducers ? "REDUCE_OUTPUT_RECORDS" : "MAP_OUTPUT_RECORDS");
        stored->bytes = (double)faro_data_size(data);
    }
    explain_rows_left(planner, stored->rows);
    return stored;
}

void finish_with_stage(struct planner *planner, struct relation relation, enum route route,
                       bool is_partitioned)
{
    struct stage stage = lay_out(planner, relation);
    /* Some task must write the columns' names. Without any there are no rows, and so none to run.
     */
    if (!count_tasks(&stage)) {
        const char *sql = with_stand_ins(planner, relation.fragments.items);
        stage =
            lay_out(planner, relation_of_sql(planner, text_of(planner, "FROM (%s) LIMIT 0", sql),
                                             (id_list){0}));
    }
    run(planner, &stage,
        own_json(planner, json_pack("{si sb}", "route", route, "partitioned", is_partitioned)),
        true);
}

/* ---- Rows for the driver ---- */

struct fetched {
    struct duck_source source; /* first, so that it leads back here */
    faro_values *records;
};

static void *begin_fetched(struct duck_source *source, struct error *error)
{
    (void)error;
    return ((struct fetched *)source)->records;
}

static int next_fetched(void *records, faro_bytes *batch, struct error *error)
{
    (void)error;
    return faro_next_value(records, batch);
}

static void end_fetched(void *records)
{
    (void)records;
}

static void withdraw(void *source)
{
    duck_source_withdraw(source);
}

const struct text_rows *fetch_rows(struct planner *planner, struct relation relation,
                                   const char *order)
{
    static const struct text_rows none;
    struct stored_rows *stored = run_stage(planner, relation);
    if (!stored->data)
        return &none;
    struct fetched *fetched = NEW(planner, struct fetched,
                                  {column_list_of(planner, stored->columns), 1, begin_fetched,
                                   next_fetched, .end = end_fetched},
                                  faro_data_records(stored->data));
    own(planner, fetched, withdraw);
    must(planner, task_has_failed(planner->driver) ||
                      duck_source_offer(&fetched->source, &planner->duck, planner_error(planner)));
    struct buffer name = {0};
    duck_source_append_name(&fetched->source, &name);
    const struct text_rows *rows =
        try_to_ask(planner, text_of(planner, "FROM %s %s", own_text(planner, &name), order));
    must(planner, !rows);
    return rows;
}
