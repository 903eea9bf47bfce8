/* Brings the rows of two relations together: by broadcasting a small one, or by shuffling both. */
#include "duckdb/key_filter.h"
#include "sql/distribute/distribute.h"
#include "sql/distribute/stages.h"
#include "sql/tokens.h"

/* An estimate up to so many times the limit is worth checking. */
#define DOUBTED_UP_TO 2
/* A side that has more of its table than this takes too little from the other. */
#define MOST_SELECTED_TO_THIN 0.5

bool is_known_to_be_small(struct planner *planner, const struct relation *relation)
{
    return relation->stored && broadcast_size(planner, relation) < broadcast_limit(planner);
}

struct relation measure(struct planner *planner, struct relation relation)
{
    double limit = broadcast_limit(planner), size = broadcast_size(planner, &relation);
    bool may_be_small = size < limit * (relation.selected < 1 ? DOUBTED_UP_TO : 1) ||
                        (relation.is_guess && limit > 0);
    return may_be_small ? materialize(planner, relation) : relation;
}

equality_list keys_between(struct planner *planner, condition_list conditions, id_list left,
                           id_list right)
{
    equality_list keys = {0};
    EACH (condition, conditions) {
        const struct equality *key = condition->equality;
        if (key && has_all(left, key->left.columns) && has_all(right, key->right.columns))
            APPEND(planner, &keys, *key);
        else if (key && has_all(left, key->right.columns) && has_all(right, key->left.columns))
            APPEND(planner, &keys, (struct equality){key->right, key->left, key->sql});
    }
    return keys;
}

/* ---- The types that keys are hashed as ---- */

static bool is_number(const char *type)
{
    static const char *const plain[] = {"TINYINT",  "SMALLINT",  "INTEGER",  "BIGINT",  "HUGEINT",
                                        "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT",
                                        "FLOAT",    "DOUBLE",    NULL};
    return is_among(type, plain) || (starts_with(type, "DECIMAL(") && ends_with(type, ")"));
}

static bool is_datetime(const char *type)
{
    return !strcmp(type, "DATE") || (starts_with(type, "TIMESTAMP") && !ends_with(type, "]"));
}

/* Values that DuckDB takes for equal must be equal as this type too. NULL if there is a doubt. */
static const char *common_type(struct planner *planner, const char *a, const char *b)
{
    if (!strcmp(a, b))
        return a;
    const char *other = !strcmp(a, "VARCHAR") ? b : !strcmp(b, "VARCHAR") ? a : NULL;
    if (other)
        return is_number(other) || is_datetime(other) || !strcmp(other, "UUID") ? other
               : starts_with(other, "ENUM(") && ends_with(other, ")")           ? "VARCHAR"
                                                                                : NULL;
    if (!(is_number(a) && is_number(b)) && !(is_datetime(a) && is_datetime(b)))
        return NULL;
    const struct column_list *common = try_to_describe(
        planner, text_of(planner, "SELECT coalesce(CAST(NULL AS %s), CAST(NULL AS %s))", a, b));
    return common ? common->list.items[0].type : NULL;
}

/* ---- Shuffling both ---- */

struct shuffle_key {
    struct operand sides[2];
    const char *type;
};

typedef LIST(struct shuffle_key) shuffle_key_list;

/* Some of the keys, in the order in which that side is shuffled by them already; or none. */
static shuffle_key_list keys_in_use(struct planner *planner, const struct relation *relation,
                                    size_t side, shuffle_key_list keys)
{
    EACH (existing, relation->partitionings) {
        shuffle_key_list used = {0};
        for (size_t i = 0; i < existing->columns.count; i++)
            EACH (key, keys)
                if (used.count == i && key->sides[side].column == existing->columns.items[i] &&
                    !strcmp(key->type, existing->types.items[i]))
                    APPEND(planner, &used, *key);
        if (relation->is_reduced && used.count == existing->columns.count)
            return used;
    }
    return (shuffle_key_list){0};
}

/* Gives a column to each key that is more than one. */
static struct partitioning add_keys(struct planner *planner, struct relation *relation, size_t side,
                                    shuffle_key_list keys)
{
    struct partitioning by = {0};
    EACH (key, keys) {
        const struct operand *value = &key->sides[side];
        column_id column = value->column;
        if (!column) {
            column =
                new_column(planner, stem_of_computed(planner, "", value->columns), value->type);
            *relation = add_column(planner, *relation, column, value->sql);
        }
        APPEND(planner, &by.columns, column);
        APPEND(planner, &by.types, key->type);
    }
    return by;
}

static struct relation shuffle_side(struct planner *planner, struct relation relation, size_t side,
                                    shuffle_key_list keys, enum route route)
{
    shuffle_key_list used = keys_in_use(planner, &relation, side, keys);
    bool is_shuffled = route == ROUTE_BY_HASH && used.count == keys.count;
    for (size_t i = 0; is_shuffled && i < keys.count; i++)
        is_shuffled = used.items[i].sides[side].column == keys.items[i].sides[side].column &&
                      !strcmp(used.items[i].type, keys.items[i].type);
    if (is_shuffled)
        return relation;
    if (relation.is_reduced)
        relation = materialize(planner, relation);
    struct partitioning by = add_keys(planner, &relation, side, keys);
    return shuffle(planner, relation, by, route);
}

static struct relation shuffle_both(struct planner *planner, struct meeting meeting,
                                    shuffle_key_list keys, const char **right_sql)
{
    shuffle_key_list used = keys_in_use(planner, &meeting.left, 0, keys);
    used = used.count ? used : keys_in_use(planner, &meeting.right, 1, keys);
    keys = used.count ? used : keys;
    struct relation left = shuffle_side(planner, meeting.left, 0, keys, ROUTE_BY_HASH);
    struct relation right =
        shuffle_side(planner, meeting.right, 1, keys,
                     meeting.needs_witnesses ? ROUTE_BY_HASH_WITH_WITNESSES : ROUTE_BY_HASH);
    *right_sql = add_reduced(planner, &left, right);
    /* An outer join makes NULLs of the keys that find no partner. */
    if (meeting.kind == ALL_ROWS_STAY)
        left.partitionings = (partitioning_list){0};
    if (meeting.kind == ANY_ROWS_MAY_GO)
        EACH (by, right.partitionings)
            APPEND(planner, &left.partitionings, *by);
    return left;
}

/* ---- Dropping rows before the shuffle ---- */

/* A key filter takes a few bytes for each key, so it may have as many as a broadcast has bytes. */
static bool can_thin_out(struct planner *planner, const struct relation *few,
                         const struct relation *many)
{
    return few->selected < MOST_SELECTED_TO_THIN && few->rows < many->rows &&
           few->rows < broadcast_limit(planner);
}

/* Drops most rows of one side that have no partner among the few on the other. */
static void thin_out(struct planner *planner, struct relation *sides[2], size_t few,
                     shuffle_key_list keys)
{
    struct relation *many = sides[!few];
    if (!can_thin_out(planner, sides[few], many))
        return;
    *sides[few] = materialize(planner, *sides[few]);
    if (!can_thin_out(planner, sides[few], many))
        return;
    struct relation hashes = *sides[few];
    bool was_kept = hashes.stored->is_kept;
    hashes.stored->is_kept = true;
    struct partitioning by = add_keys(planner, &hashes, few, keys);
    column_id hash = new_column(planner, "hash", "UINTEGER");
    hashes = add_column(planner, hashes, hash,
                        text_of(planner, "CAST(%s >> 32 AS UINTEGER)", hash_of(planner, by)));
    hashes = explain(planner, narrow(planner, hashes, only(planner, hash)), "hash keys",
                     columns_sql(planner, by.columns));
    id_list columns = many->columns;
    const char *filter = add_key_filter(planner, many, hashes);
    sides[few]->stored->is_kept = was_kept;
    by = add_keys(planner, many, !few, keys);
    *many = narrow(planner,
                   wrap(planner, *many, "SELECT * FROM",
                        text_of(planner, "WHERE " KEY_FILTER_FUNCTION "(%s, %s)", filter,
                                hash_of(planner, by))),
                   columns);
    many->rows *= sides[few]->selected;
}

/* ---- The whole ---- */

struct relation meet(struct planner *planner, struct meeting meeting, const char **right_sql)
{
    struct relation *left = &meeting.left, *right = &meeting.right;
    shuffle_key_list keys = {0};
    EACH (key, meeting.keys) {
        const char *type = common_type(planner, key->left.type, key->right.type);
        if (type)
            APPEND(planner, &keys, (struct shuffle_key){{key->left, key->right}, type});
    }
    bool may_broadcast = meeting.kind != ALL_ROWS_STAY;
    if (!keys.count && !may_broadcast)
        *left = in_one_task(planner, *left, meeting.reason);
    if (keys.count && may_broadcast && !(left->is_single && right->is_single))
        *right = measure(planner, *right);
    if (!keys.count || (left->is_single && right->is_single) ||
        (may_broadcast && (meeting.right_is_small || is_known_to_be_small(planner, right)))) {
        *right_sql = add_broadcast(planner, left, *right);
        return *left;
    }
    if (meeting.kind == ANY_ROWS_MAY_GO)
        *left = measure(planner, *left);
    if (meeting.kind == ANY_ROWS_MAY_GO && is_known_to_be_small(planner, left)) {
        *right_sql = add_broadcast(planner, right, *left);
        return *right;
    }
    struct relation *sides[] = {left, right};
    if (left->rows < right->rows ? may_broadcast && !meeting.needs_witnesses
                                 : meeting.kind == ANY_ROWS_MAY_GO || meeting.needs_partner)
        thin_out(planner, sides, left->rows >= right->rows, keys);
    return shuffle_both(planner, meeting, keys, right_sql);
}
