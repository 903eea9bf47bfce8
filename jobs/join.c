/* Two ways to join tables: join brings the rows of each key together in a reducer, and mapjoin
 * gives every slot the whole of the smaller table. */
#include <faro.h>

#include <stdlib.h>
#include <string.h>

enum { LEFT, RIGHT };

struct side {
    const faro_columns *key, *rest;
    bool keeps_lone_rows;
};

struct join {
    struct side sides[2];
    faro_index *rights; /* for mapjoin: each key's other fields */
};

static int setup(faro_task *task)
{
    struct join *join = faro_state(task);
    const char *on = faro_get(task, "on"), *type = faro_get(task, "type");
    const char *right_on = faro_get(task, "right.on");
    bool is_outer = !strcmp(type, "outer") || !strcmp(type, "full");
    for (int i = LEFT; i <= RIGHT; i++) {
        struct side *side = &join->sides[i];
        side->key = faro_find_keys(task, i, i == RIGHT && right_on ? right_on : on);
        side->rest = faro_other_columns(task, side->key);
        side->keeps_lone_rows = is_outer || !strcmp(type, i == LEFT ? "left" : "right");
    }
    const struct side *left = &join->sides[LEFT], *right = &join->sides[RIGHT];
    if (!left->key->count || left->key->count != right->key->count)
        return faro_reject(task, "name the key with -D on=COLUMNS, with as many on both sides");
    faro_put_names(task, left->key);
    faro_put_names(task, left->rest);
    faro_put_names(task, right->rest);
    return faro_header(task, faro_take(task));
}

/* As NULL in SQL, an empty cell equals nothing. */
static bool can_match(faro_bytes key)
{
    for (size_t at = 0; at < key.size; at += strlen(key.data + at) + 1)
        if (!key.data[at])
            return false;
    return true;
}

/* Either side may be NULL, for a row without a partner. */
static void emit_joined(faro_task *task, faro_bytes key, const faro_bytes *left,
                        const faro_bytes *right)
{
    const struct join *join = faro_state(task);
    const faro_bytes *rows[] = {left, right};
    if ((!left && !join->sides[RIGHT].keeps_lone_rows) ||
        (!right && !join->sides[LEFT].keeps_lone_rows))
        return;
    for (int i = LEFT; i <= RIGHT; i++) {
        if (rows[i])
            faro_put(task, *rows[i]);
        for (int column = 0; !rows[i] && column < join->sides[i].rest->count; column++)
            faro_put_text(task, "");
    }
    faro_emit(task, key, faro_take(task));
}

static int count_empty_key(faro_task *task)
{
    faro_count(task, FARO_PASSED_OVER, "Rows with an empty key", 1);
    return 0;
}

static int refuse_third_input(faro_task *task)
{
    return faro_reject(task, "a join takes two inputs, and %s is a third; put a glob in quotes",
                       faro_input_file(task));
}

/* ---- In the reducers ---- */

/* The tag after the key makes a key's right rows come first. */
static int tag_row(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct join *join = faro_state(task);
    int input = faro_input_number(task);
    if (input > RIGHT)
        return refuse_third_input(task);
    const struct side *side = &join->sides[input];
    faro_bytes key = faro_fields(task, side->key), tag = faro_text(input == RIGHT ? "1" : "2");
    if (!side->keeps_lone_rows && !can_match(key))
        return count_empty_key(task);
    return faro_emit(task, faro_pair(task, key, tag), faro_fields(task, side->rest));
}

/* The right rows are held, on disk if need be, and each left row goes past them. */
static int join_rows(faro_task *task, faro_bytes pair, faro_values *rows)
{
    faro_bytes key = faro_first(task, pair), row, right;
    bool has_rights = false, matched = false;
    while (faro_next_value(rows, &row)) {
        if (*faro_second(faro_value_key(rows)).data == '1') {
            faro_hold(task, row);
            has_rights = can_match(key);
        } else if (has_rights) {
            for (faro_values *rights = faro_held(task); faro_next_value(rights, &right);)
                emit_joined(task, key, &row, &right);
            matched = true;
        } else {
            emit_joined(task, key, &row, NULL);
        }
    }
    for (faro_values *rights = faro_held(task); !matched && faro_next_value(rights, &right);)
        emit_joined(task, key, NULL, &right);
    return 0;
}

#define JOIN_HELP                                                                                  \
    "The inputs are LEFT and RIGHT. A row has the key, then LEFT's other columns, then RIGHT's.\n"
#define ON_HELP "the key, compared as text; an empty cell matches nothing"
#define RIGHT_ON_HELP "if RIGHT names it differently"

FARO_JOB(join, .input_format = "csv", .output_format = "csv", .reads_columns_only = true,
         .state_size = sizeof(struct join), .check = setup, .map_setup = setup,
         .reduce_setup = setup, .map = tag_row, .partition = faro_partition_by_first,
         .group = faro_group_by_first, .reduce = join_rows,
         .hot_key_advice =
             "If RIGHT is small, `mapjoin` does an inner or left join without reducers. "
             "If the key stands for a missing value, `filter` its rows out first.",
         .help = "join two tables of any size on equal keys\n" JOIN_HELP
                 "  faro run join -D on=customer -D type=left orders.csv customers.csv joined",
         .parameters = FARO_PARAMETERS({"on", "COLUMNS", "", ON_HELP},
                                       {"right.on", "COLUMNS", NULL, RIGHT_ON_HELP},
                                       {"type", "inner|left|right|outer|full", "inner",
                                        "full is outer"}));

/* ---- In the maps ---- */

static int add_right_row(faro_task *task)
{
    const struct join *join = faro_state(task);
    faro_bytes key = faro_fields(task, join->sides[RIGHT].key);
    faro_bytes rest = faro_fields(task, join->sides[RIGHT].rest);
    return key.size && can_match(key) ? faro_index_add(task, join->rights, key, rest) : 0;
}

static void *index_rights(faro_task *task)
{
    struct join *join = faro_state(task);
    size_t memory = faro_memory(task), megabytes = (size_t)faro_get_long(task, "megabytes");
    if (faro_get(task, "megabytes") && megabytes <= memory >> 20)
        memory = megabytes << 20;
    join->rights = faro_index_new(task, memory);
    faro_read_table(task, RIGHT, add_right_row);
    return join->rights;
}

static void free_rights(void *rights)
{
    faro_index_free(rights);
}

static int look_up_row(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    struct join *join = faro_state(task);
    int input = faro_input_number(task);
    if (input > RIGHT)
        return refuse_third_input(task);
    /* Not in setup, since RIGHT's own splits have no use for it. */
    if (input == LEFT && !join->rights)
        join->rights = faro_cached(task, index_rights, free_rights);
    faro_bytes key = faro_fields(task, join->sides[input].key);
    if (!join->sides[input].keeps_lone_rows && !can_match(key))
        return count_empty_key(task);
    if (input == RIGHT)
        return 0;
    faro_bytes rest = faro_fields(task, join->sides[LEFT].rest);
    faro_values *rights = faro_index_find(task, join->rights, key);
    bool matched = false;
    for (faro_bytes right; faro_next_value(rights, &right); matched = true)
        emit_joined(task, key, &rest, &right);
    if (!matched)
        emit_joined(task, key, &rest, NULL);
    return 0;
}

FARO_JOB(mapjoin, .input_format = "csv", .output_format = "csv", .reads_columns_only = true,
         .state_size = sizeof(struct join), .check = setup, .map_setup = setup, .map = look_up_row,
         .reducers = FARO_MAP_ONLY, .memory_percent = 50,
         .help = "join a table with a small one, in its order and without a shuffle\n" JOIN_HELP
                 "  faro run mapjoin -D on=country sales.csv countries.csv joined",
         .parameters = FARO_PARAMETERS({"on", "COLUMNS", "", ON_HELP},
                                       {"right.on", "COLUMNS", NULL, RIGHT_ON_HELP},
                                       {"type", "inner|left", "inner", "join has the others"},
                                       {"megabytes", "INTEGER", NULL,
                                        "of RIGHT in each slot's memory; default: all that fits"}));
