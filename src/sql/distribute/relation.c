#include "sql/distribute/relation.h"

#include "sql/distribute/stages.h"
#include "sql/tokens.h"

#define USUAL_STRING 28
#define USUAL_NESTED 64
#define HASH_TABLE_OVERHEAD 16
#define MOST_BROADCASTS_HELD 3 /* of the largest size */
/* Only maps get broadcasts. A reducer can be sent so much through the shuffle instead. */
#define MOST_SENT_TO_EACH_REDUCER (64 << 10)

/* ---- Sizes ---- */

static double usual_size(const char *type)
{
    static const char *const narrow_types[] = {"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER",
                                               "FLOAT",   "DATE",    NULL};
    static const char *const strings[] = {"VARCHAR", "BLOB", "JSON", NULL};
    if (ends_with(type, "]") || starts_with(type, "STRUCT") || starts_with(type, "MAP"))
        return USUAL_NESTED;
    if (is_among(type, strings))
        return USUAL_STRING;
    if (!strcmp(type, "HUGEINT") || starts_with(type, "DECIMAL(38"))
        return 16;
    return is_among(type, narrow_types) ? 4 : 8;
}

double bytes_of_relation(struct planner *planner, const struct relation *relation)
{
    double row = 1;
    EACH (column, relation->columns)
        row += usual_size(column_type(planner, *column));
    return relation->stored ? relation->stored->bytes : relation->rows * row;
}

double broadcast_size(struct planner *planner, const struct relation *relation)
{
    return bytes_of_relation(planner, relation) + relation->rows * HASH_TABLE_OVERHEAD;
}

/* ---- In each task ---- */

/* So that changing them leaves other copies of the relation alone. */
static void own_fragments(struct planner *planner, struct relation *relation)
{
    struct relation shared = *relation;
    relation->fragments.items = NULL;
    relation->fragments.count = 0;
    EACH (fragment, shared.fragments)
        APPEND(planner, &relation->fragments, *fragment);
}

struct relation wrap(struct planner *planner, struct relation relation, const char *before,
                     const char *after)
{
    own_fragments(planner, &relation);
    EACH (fragment, relation.fragments)
        fragment->sql = text_of(planner, "%s (%s) %s", before, fragment->sql, after);
    relation.stored = NULL;
    return relation;
}

struct relation explain(struct planner *planner, struct relation relation, const char *kind,
                        const char *detail)
{
    own_fragments(planner, &relation);
    EACH (fragment, relation.fragments)
        APPEND(planner, &fragment->operations, (struct operation){kind, detail});
    return relation;
}

struct relation add_column(struct planner *planner, struct relation relation, column_id column,
                           const char *sql)
{
    APPEND(planner, &relation.columns, column);
    return wrap(planner, relation,
                text_of(planner, "SELECT *, %s AS %s FROM", sql, column_sql(planner, column)), "");
}

struct relation narrow(struct planner *planner, struct relation relation, id_list needed)
{
    partitioning_list kept = {0};
    relation.columns = common_to(planner, relation.columns, needed);
    EACH (keys, relation.partitionings)
        if (has_all(relation.columns, keys->columns))
            APPEND(planner, &kept, *keys);
    relation.partitionings = kept;
    return relation;
}

struct relation rename_columns(struct planner *planner, struct relation relation, id_list from,
                               id_list to)
{
    text_list items = {0};
    for (size_t i = 0; i < to.count; i++)
        APPEND(planner, &items,
               text_of(planner, "CAST(%s AS %s) AS %s",
                       from.items[i] ? column_sql(planner, from.items[i]) : "NULL",
                       column_type(planner, to.items[i]), column_sql(planner, to.items[i])));
    relation.columns = to;
    relation.partitionings = (partitioning_list){0};
    return wrap(planner, relation,
                text_of(planner, "SELECT %s FROM",
                        to.count ? joined(planner, items, ", ") : select_list(planner, to)),
                "");
}

bool has_together(const struct relation *relation, id_list columns)
{
    EACH (keys, relation->partitionings)
        if (has_all(columns, keys->columns))
            return true;
    return relation->is_single;
}

/* ---- Relations from inputs ---- */

static const char *rows_of(struct planner *planner, const struct input *input)
{
    return text_of(planner, "SELECT * FROM %s", sql_name(planner, input->name));
}

struct relation relation_of_input(struct planner *planner, const struct input *input)
{
    struct fragment fragment = {.sql = rows_of(planner, input)};
    struct relation relation = {
        .columns = input->columns, .rows = input->rows, .selected = 1, .most_rows = input->rows};
    APPEND(planner, &fragment.inputs, input);
    APPEND(planner, &relation.fragments, fragment);
    return relation;
}

struct relation relation_of_sql(struct planner *planner, const char *sql, id_list columns)
{
    struct relation relation = {.columns = columns,
                                .is_reduced = true,
                                .is_single = true,
                                .rows = 1,
                                .selected = 1,
                                .most_rows = 1,
                                .is_guess = true};
    APPEND(planner, &relation.fragments, (struct fragment){.sql = sql});
    return relation;
}

static struct input *input_of_stored(struct planner *planner, struct stored_rows *stored,
                                     enum input_origin origin)
{
    return NEW(planner, struct input, unique_name(planner, "stage"), origin, stored->columns,
               stored->rows, .stored = stored);
}

struct relation materialize(struct planner *planner, struct relation relation)
{
    if (relation.stored)
        return relation;
    struct stored_rows *stored = run_stage(planner, relation);
    struct relation made = relation_of_input(planner, input_of_stored(planner, stored, FROM_OWN));
    made.stored = stored;
    made.partitionings = narrow(planner, relation, relation.columns).partitionings;
    made.is_single = relation.is_single;
    made.selected = MIN(relation.selected * (stored->rows + 1) / (relation.rows + 1), 1);
    return explain(planner, made, "read", text_of(planner, "stage %u", stored->stage));
}

struct relation materialize_to_keep(struct planner *planner, struct relation relation)
{
    relation = materialize(planner, relation);
    relation.stored->is_kept = true;
    return relation;
}

/* ---- Exchanges ---- */

struct input *exchange(struct planner *planner, struct relation relation, enum route route,
                       const char *last_column, const char *explanation)
{
    if (relation.is_reduced)
        relation = materialize(planner, relation);
    struct relation *shuffled = allocate(planner, sizeof *shuffled);
    *shuffled = wrap(planner, relation,
                     text_of(planner, "SELECT %s%s%s FROM", select_list(planner, relation.columns),
                             last_column ? ", " : "", last_column ? last_column : ""),
                     "");
    return NEW(planner, struct input, unique_name(planner, "shuffled"), FROM_OWN, relation.columns,
               relation.rows, .shuffled = shuffled, .route = route, .exchange = explanation);
}

struct relation after_exchange(struct planner *planner, struct relation before,
                               const struct input *input)
{
    struct relation after = relation_of_input(planner, input);
    after.is_reduced = true;
    after.selected = input->shuffled->selected;
    after.most_rows = input->shuffled->most_rows;
    after.is_guess = before.is_guess;
    return after;
}

static const char *values_of(struct planner *planner, struct partitioning keys)
{
    text_list values = {0};
    for (size_t i = 0; i < keys.types.count; i++) {
        const char *column = column_sql(planner, keys.columns.items[i]),
                   *type = keys.types.items[i];
        bool has_type = !strcmp(column_type(planner, keys.columns.items[i]), type);
        APPEND(planner, &values,
               has_type ? column : text_of(planner, "TRY_CAST(%s AS %s)", column, type));
    }
    return joined(planner, values, ", ");
}

const char *hash_of(struct planner *planner, struct partitioning keys)
{
    return text_of(planner, "hash(%s)", values_of(planner, keys));
}

struct relation shuffle(struct planner *planner, struct relation relation, struct partitioning keys,
                        enum route route)
{
    const char *hash = hash_of(planner, keys);
    if (route == ROUTE_BY_HASH_WITH_WITNESSES)
        hash = text_of(planner, "CASE WHEN %s IS NOT NULL THEN %s END", values_of(planner, keys),
                       hash);
    const char *explanation = text_of(planner, "shuffle by %s", columns_sql(planner, keys.columns));
    relation =
        after_exchange(planner, relation, exchange(planner, relation, route, hash, explanation));
    APPEND(planner, &relation.partitionings, keys);
    return relation;
}

struct relation bring_together(struct planner *planner, struct relation relation, id_list columns)
{
    if (has_together(&relation, columns))
        return relation;
    struct partitioning keys = {.columns = columns};
    EACH (column, columns)
        APPEND(planner, &keys.types, column_type(planner, *column));
    return columns.count ? shuffle(planner, relation, keys, ROUTE_BY_HASH)
                         : gather(planner, relation);
}

struct relation gather(struct planner *planner, struct relation relation)
{
    if (relation.is_single)
        return relation;
    relation = after_exchange(planner, relation,
                              exchange(planner, relation, ROUTE_TO_ONE, NULL, "gather"));
    relation.is_single = true;
    return relation;
}

struct relation in_one_task(struct planner *planner, struct relation relation, const char *reason)
{
    if (relation.is_single)
        return relation;
    return explain(planner, gather(planner, relation), IN_ONE_TASK, reason);
}

/* ---- Two relations in the same tasks ---- */

const char *add_reduced(struct planner *planner, struct relation *relation, struct relation other)
{
    own_fragments(planner, relation);
    struct fragment *fragment = relation->fragments.items;
    EACH (input, other.fragments.items->inputs)
        APPEND(planner, &fragment->inputs, *input);
    EACH (operation, other.fragments.items->operations)
        APPEND(planner, &fragment->operations, *operation);
    return other.fragments.items->sql;
}

static double size_of_broadcasts(const struct relation *relation)
{
    double size = 0;
    EACH (input, relation->fragments.items->inputs)
        if ((*input)->origin == FROM_BROADCAST && !(*input)->is_key_filter)
            size += (*input)->stored->bytes + (*input)->rows * HASH_TABLE_OVERHEAD;
    return size;
}

const char *add_broadcast(struct planner *planner, struct relation *relation, struct relation other)
{
    if (relation->is_reduced && relation->is_single)
        return add_reduced(
            planner, relation,
            other.is_reduced && other.is_single
                ? other
                : after_exchange(planner, other,
                                 exchange(planner, other, ROUTE_TO_ONE, NULL, "gather")));
    other = materialize(planner, other);
    if (relation->is_reduced && other.stored->bytes <= MOST_SENT_TO_EACH_REDUCER)
        return add_reduced(
            planner, relation,
            relation_of_input(planner, exchange(planner, other, ROUTE_TO_ALL, NULL, "broadcast")));
    /* A task holds all its broadcasts at once. */
    double held = size_of_broadcasts(relation);
    if (relation->is_reduced ||
        (held > MOST_SENT_TO_EACH_REDUCER &&
         held + broadcast_size(planner, &other) > MOST_BROADCASTS_HELD * broadcast_limit(planner)))
        *relation = materialize(planner, *relation);
    const struct input *input = input_of_stored(planner, other.stored, FROM_BROADCAST);
    *relation = explain(planner, *relation, "broadcast",
                        text_of(planner, "of stage %u", other.stored->stage));
    EACH (fragment, relation->fragments)
        APPEND(planner, &fragment->inputs, input);
    relation->stored = NULL;
    return rows_of(planner, input);
}

const char *add_key_filter(struct planner *planner, struct relation *relation,
                           struct relation hashes)
{
    if (relation->is_reduced)
        *relation = materialize(planner, *relation);
    struct input *input =
        input_of_stored(planner, materialize(planner, hashes).stored, FROM_BROADCAST);
    input->is_key_filter = true;
    *relation = explain(planner, *relation, "filter",
                        text_of(planner, "by the keys of stage %u", input->stored->stage));
    EACH (fragment, relation->fragments)
        APPEND(planner, &fragment->inputs, input);
    relation->stored = NULL;
    return sql_name(planner, input->name);
}
