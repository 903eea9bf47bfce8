#include "sql/distribute/key_conditions.h"

#include "sql/plan/syntax.h"
#include "sql/tables/kv/columns.h"
#include "sql/tables/kv/spans.h"
#include "sql/tokens.h"

/* Each costs a few reads in each layer. */
#define MOST_SPANS 1000

/* After a field's bytes, the first bounds all keys that have just that field there, since a NUL
 * ends it. The second bounds all whose field starts so, since no UTF-8 has that byte. */
#define PAST_FIELD "\1"
#define PAST_START "\xff"
#define PAST_ALL_FIELDS "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"

/* Of one column's bytes in the key. They are in order, and do not overlap. */
typedef LIST(struct key_bounds) bounds_list;

struct key_part {
    struct planner *planner;
    const struct kv_schema *schema;
    const char *name, *type;
    enum key_form form;
};

/* ---- Sets of keys ---- */

static faro_bytes joined_bytes(struct planner *planner, faro_bytes first, faro_bytes second)
{
    char *both = allocate(planner, first.size + second.size + 1);
    memcpy(mempcpy(both, first.data, first.size), second.data, second.size);
    return bytes_of(both, first.size + second.size);
}

static bounds_list between(struct planner *planner, faro_bytes from, faro_bytes to)
{
    bounds_list set = {0};
    if (bytes_compare(from, to) < 0)
        APPEND(planner, &set, (struct key_bounds){from, to});
    return set;
}

static bounds_list all_keys(struct planner *planner)
{
    return between(planner, FARO_EMPTY, faro_text(PAST_ALL_FIELDS));
}

static bool has_all_keys(bounds_list set)
{
    return set.count == 1 && !set.items->from.size &&
           bytes_equal(set.items->to, faro_text(PAST_ALL_FIELDS));
}

static int compare_starts(const void *a, const void *b)
{
    return bytes_compare(((const struct key_bounds *)a)->from,
                         ((const struct key_bounds *)b)->from);
}

/* Of bounds in any order. */
static bounds_list united(struct planner *planner, bounds_list all)
{
    bounds_list set = {0};
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_starts);
    EACH (next, all) {
        struct key_bounds *last = set.count ? &set.items[set.count - 1] : NULL;
        if (!last || bytes_compare(next->from, last->to) >= 0)
            APPEND(planner, &set, *next);
        else if (bytes_compare(next->to, last->to) > 0)
            last->to = next->to;
    }
    return set.count > MOST_SPANS ? between(planner, set.items->from, set.items[set.count - 1].to)
                                  : set;
}

static bounds_list intersected(struct planner *planner, bounds_list a, bounds_list b)
{
    bounds_list set = {0};
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        faro_bytes from =
            compare_starts(&a.items[i], &b.items[j]) > 0 ? a.items[i].from : b.items[j].from;
        faro_bytes to =
            bytes_compare(a.items[i].to, b.items[j].to) < 0 ? a.items[i++].to : b.items[j++].to;
        if (bytes_compare(from, to) < 0)
            APPEND(planner, &set, (struct key_bounds){from, to});
    }
    return set;
}

/* ---- Constants ---- */

static bool is_key(const struct key_part *key, const json_t *tree)
{
    json_t *names = part_of(tree, "column_names");
    return json_array_size(names) == 1 &&
           !strcmp(json_string_value(json_array_get(names, 0)), key->name);
}

/* Whether DuckDB compares the key with such a value so that its cast to the key's type can be a
 * bound, if the bound itself is read too. Large integers that differ may be one DOUBLE. */
static bool compares_in_order(const struct key_part *key, const char *type)
{
    if (!strcmp(type, "VARCHAR") || key->form == KEY_AS_TEXT)
        return !strcmp(type, "VARCHAR");
    if (key->form >= KEY_AS_DATE)
        return !strcmp(type, "DATE") || !strcmp(type, "TIMESTAMP");
    if (!strcmp(key->type, "DOUBLE"))
        return is_integer_type(type) || holds_numbers(cell_type_of(type).kind);
    /* The widest integers may be compared as DOUBLEs. */
    if (cell_type_of(type).kind == CELL_DECIMAL)
        return cell_type_of(key->type).kind == CELL_INTEGER;
    return is_integer_type(type) && strcmp(key->type, "UHUGEINT") != 0 &&
           strcmp(type, "UHUGEINT") != 0;
}

/* The keys that may be equal to a value. False if that is not known. */
static bool bound_value(const struct key_part *key, faro_bytes text, struct key_bounds *equal)
{
    struct planner *planner = key->planner;
    bool is_by_day = key->form > KEY_AS_DATE;
    if (!text.data || memchr(text.data, '\0', text.size) ||
        (key->form >= KEY_AS_DATE && !kv_starts_with_date(text)))
        return false;
    if (is_by_day)
        text.size = strlen("2026-03-25");
    if (key->form == KEY_AS_NUMBER) {
        struct buffer stored = {0};
        bool fits = !kv_key_parse(key->schema, text, &stored, &(struct error){0});
        const char *bytes = own_text(planner, &stored);
        if (!fits)
            return false;
        text = bytes_after(bytes_of(bytes, stored.size), 1);
    }
    *equal = (struct key_bounds){
        text, joined_bytes(planner, text, faro_text(is_by_day ? PAST_START : PAST_FIELD))};
    return true;
}

/* For each value a row, with its type and with its text as a value of the key's; or NULL. */
static const struct text_rows *evaluate(const struct key_part *key, json_t *tree, bool is_list)
{
    struct planner *planner = key->planner;
    if (has_class(tree, "COLUMN_REF"))
        return NULL;
    const char *sql = print_expression(planner, tree);
    return try_to_ask(planner,
                      text_of(planner,
                              "SELECT typeof(v), TRY_CAST(v AS %s)::VARCHAR FROM (SELECT %s(%s) v)",
                              key->type, is_list ? "unnest" : "", sql));
}

static bool bound_row(const struct key_part *key, const struct text_rows *rows, size_t row,
                      struct key_bounds *equal)
{
    return compares_in_order(key, text_cell(rows, row, 0)) &&
           bound_value(key, rows->cells.items[row * rows->width + 1], equal);
}

/* ---- Conditions ---- */

enum side { AT_MOST = 1, AT_LEAST = 2, EQUAL = AT_MOST | AT_LEAST };

static bounds_list keys_beside(const struct key_part *key, json_t *constant, enum side side)
{
    const struct text_rows *value =
        key->form == KEY_AS_DIGITS && side != EQUAL ? NULL : evaluate(key, constant, false);
    struct key_bounds equal;
    if (!value || value->count != 1 || !bound_row(key, value, 0, &equal))
        return all_keys(key->planner);
    return between(key->planner, side & AT_LEAST ? equal.from : FARO_EMPTY,
                   side & AT_MOST ? equal.to : faro_text(PAST_ALL_FIELDS));
}

static bounds_list keys_of_comparison(const struct key_part *key, json_t *tree)
{
    const char *kind = text_field(tree, "type");
    bool is_left = is_key(key, part_of(tree, "left"));
    enum side side = !strcmp(kind, "COMPARE_EQUAL")             ? EQUAL
                     : starts_with(kind, "COMPARE_LESSTHAN")    ? (is_left ? AT_MOST : AT_LEAST)
                     : starts_with(kind, "COMPARE_GREATERTHAN") ? (is_left ? AT_LEAST : AT_MOST)
                                                                : 0;
    return side && (is_left || is_key(key, part_of(tree, "right")))
               ? keys_beside(key, part_of(tree, is_left ? "right" : "left"), side)
               : all_keys(key->planner);
}

/* All three are compared as one type, so if one bound is in doubt, the other is too. */
static bounds_list keys_of_between(const struct key_part *key, json_t *tree)
{
    bounds_list above = keys_beside(key, part_of(tree, "lower"), AT_LEAST);
    bounds_list below = keys_beside(key, part_of(tree, "upper"), AT_MOST);
    return has_all_keys(above) || has_all_keys(below) ? all_keys(key->planner)
                                                      : intersected(key->planner, above, below);
}

/* In a list with a NULL for the key, its values get the one type as which they are compared. */
static bounds_list keys_of_in(const struct key_part *key, json_t *tree)
{
    struct planner *planner = key->planner;
    text_list items = {0};
    APPEND(planner, &items, text_of(planner, "CAST(NULL AS %s)", key->type));
    for (size_t i = 1; i < argument_count(tree); i++)
        APPEND(planner, &items, print_expression(planner, argument_of(tree, i)));
    const struct text_rows *values = evaluate(
        key, parse_expression(planner, text_of(planner, "[%s]", joined(planner, items, ", "))),
        true);
    bounds_list all = {0};
    for (size_t i = 1; values && i < values->count; i++) {
        struct key_bounds equal;
        if (!bound_row(key, values, i, &equal))
            return all_keys(planner);
        APPEND(planner, &all, equal);
    }
    return values ? united(planner, all) : all_keys(planner);
}

static bounds_list keys_of_prefix(const struct key_part *key, json_t *tree, const char *wildcards)
{
    const struct text_rows *value =
        key->form == KEY_AS_TEXT ? evaluate(key, argument_of(tree, 1), false) : NULL;
    if (!value || value->count != 1 || !text_cell(value, 0, 1) ||
        !compares_in_order(key, text_cell(value, 0, 0)))
        return all_keys(key->planner);
    faro_bytes start = bytes_of(text_cell(value, 0, 1), strcspn(text_cell(value, 0, 1), wildcards));
    return start.size ? between(key->planner, start,
                                joined_bytes(key->planner, start, faro_text(PAST_START)))
                      : all_keys(key->planner);
}

/* NOLINTNEXTLINE(misc-no-recursion): DuckDB has parsed the tree, so it is not deep */
static bounds_list keys_of(const struct key_part *key, json_t *tree)
{
    static const char *const starts[] = {"starts_with", "prefix", "^@", NULL};
    struct planner *planner = key->planner;
    bounds_list set = all_keys(planner);
    if (is_type(tree, "CONJUNCTION_AND")) {
        for (size_t i = 0; i < argument_count(tree); i++)
            set = intersected(planner, set, keys_of(key, argument_of(tree, i)));
    } else if (is_type(tree, "CONJUNCTION_OR") && argument_count(tree) <= MOST_SPANS) {
        bounds_list all = {0};
        for (size_t i = 0; i < argument_count(tree); i++) {
            bounds_list own = keys_of(key, argument_of(tree, i));
            EACH (bounds, own)
                APPEND(planner, &all, *bounds);
        }
        set = united(planner, all);
    } else if (is_class(tree, "COMPARISON")) {
        set = keys_of_comparison(key, tree);
    } else if (is_type(tree, "COMPARE_BETWEEN") && is_key(key, part_of(tree, "input"))) {
        set = keys_of_between(key, tree);
    } else if (argument_count(tree) >= 2 && is_key(key, argument_of(tree, 0))) {
        if (is_type(tree, "COMPARE_IN"))
            set = keys_of_in(key, tree);
        else if (is_call_of(tree, WORDS("~~")))
            set = keys_of_prefix(key, tree, "%_\\");
        else if (is_call_of(tree, starts))
            set = keys_of_prefix(key, tree, "");
    }
    return set;
}

static bounds_list keys_in_column(struct planner *planner, const struct node *scan,
                                  const struct kv_schema *schema, size_t place,
                                  condition_list conditions)
{
    const struct typed_column *column = &scan->table->columns.list.items[place];
    column_id id = scan->columns.items[place];
    struct key_part key = {planner, schema, column_name(planner, id), column->type,
                           keyed_column_named(scan->table, column->name).form};
    bounds_list set = all_keys(planner);
    /* One without a value in the sample has been given the type that the query needs. */
    if (key.form == KEY_IN_ANY_FORM ||
        (key.form == KEY_AS_TEXT && strcmp(key.type, "VARCHAR") != 0))
        return set;
    EACH (condition, conditions)
        if (!condition->expression.is_volatile && has_id(condition->expression.columns, id))
            set = intersected(planner, set,
                              keys_of(&key, parse_expression(planner, condition->expression.sql)));
    return set;
}

/* ---- Spans ---- */

static bool is_one_value(struct key_bounds bounds)
{
    return bounds.to.size == bounds.from.size + 1 &&
           bounds.to.data[bounds.from.size] == *PAST_FIELD &&
           !memcmp(bounds.from.data, bounds.to.data, bounds.from.size);
}

/* A later column counts only after all before it have single values. False if nothing is chosen. */
static bool find_spans(struct planner *planner, const struct node *scan,
                       const struct kv_schema *schema, condition_list conditions,
                       bounds_list *spans)
{
    static const char space = KV_SPACE_OF_ROWS;
    LIST(faro_bytes) starts = {0};
    APPEND(planner, &starts, bytes_of(&space, 1));
    for (size_t place = 0; place < schema->key_columns; place++) {
        bounds_list set = keys_in_column(planner, scan, schema, place, conditions);
        if (has_all_keys(set) || (place && starts.count * set.count > MOST_SPANS))
            return place > 0;
        bool goes_on = true;
        EACH (bounds, set)
            goes_on &= is_one_value(*bounds);
        *spans = (bounds_list){0};
        EACH (start, starts)
            EACH (bounds, set)
                APPEND(planner, spans,
                       (struct key_bounds){joined_bytes(planner, *start, bounds->from),
                                           joined_bytes(planner, *start, bounds->to)});
        if (!goes_on)
            break;
        starts.count = 0;
        EACH (span, *spans)
            APPEND(planner, &starts, joined_bytes(planner, span->from, bytes_of("", 1)));
    }
    return true;
}

static void close_keyed(void *keyed)
{
    kv_table_close(keyed);
}

/* All else in it is the whole table's. */
static void release_narrowed(void *narrowed)
{
    struct table *table = narrowed;
    params_free(&table->params);
    input_plan_free(&table->files);
}

const struct table *narrow_by_key(struct planner *planner, const struct node *scan,
                                  condition_list conditions)
{
    const struct table *whole = scan->table;
    if (whole->format != &kv_table_format || !conditions.count)
        return whole;
    struct error *error = planner_error(planner);
    struct kv_table *keyed = own(planner, allocate(planner, sizeof *keyed), close_keyed);
    must(planner, kv_table_open_held(keyed, whole->files.files.items->path, error));
    bounds_list spans = {0};
    if (!find_spans(planner, scan, &keyed->schema, conditions, &spans))
        return whole;
    struct table *narrowed = memcpy(allocate(planner, sizeof *whole), whole, sizeof *whole);
    narrowed->params = (struct params){0};
    narrowed->files = (struct input_plan){0};
    own(planner, narrowed, release_narrowed);
    must(planner, params_copy(&narrowed->params, &whole->params, error) ||
                      input_plan_copy(&narrowed->files, &whole->files, error) ||
                      choose_spans(narrowed, keyed, spans.items, spans.count, error));
    return narrowed;
}
