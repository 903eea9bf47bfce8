#include "sql/plan/planner.h"

#include "base/ascii.h"
#include "duckdb/layout.h"
#include "duckdb/quoting.h"
#include "sql/tokens.h"

#include <ctype.h>
#include <stdalign.h>
#include <strings.h>

#define LONGEST_STEM 32
#define LONGEST_READABLE 200
#define MEANINGLESS_COLUMN "#"

void planner_free(struct planner *planner)
{
    for (size_t i = planner->cleanups.count; i-- > 0;)
        planner->cleanups.items[i].release(planner->cleanups.items[i].thing);
    ARRAY_FREE(&planner->cleanups);
    duck_close(&planner->duck);
}

/* ---- Leaving ---- */

bool attempt(struct planner *planner, void (*work)(struct planner *planner, void *context),
             void *context)
{
    struct escape escape = {.outer = planner->escape};
    planner->escape = &escape;
    if (!setjmp(escape.place)) {
        work(planner, context);
        planner->escape = escape.outer;
        return true;
    }
    planner->escape = escape.outer;
    if (task_has_failed(planner->driver) && planner->escape)
        stop_planning(planner);
    return false;
}

void give_up(struct planner *planner, const char *reason, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, reason);
    buffer_vprintf(&text, reason, arguments);
    va_end(arguments);
    planner->reason = own_text(planner, &text);
    longjmp(planner->escape->place, 1);
}

void stop_planning(struct planner *planner)
{
    task_failed(planner->driver);
    longjmp(planner->escape->place, 1);
}

void must(struct planner *planner, int status)
{
    if (status || task_has_failed(planner->driver))
        stop_planning(planner);
}

struct error *planner_error(struct planner *planner)
{
    return task_error(planner->driver);
}

/* ---- Memory ---- */

void check_memory(struct planner *planner, int status)
{
    if (!status)
        return;
    error_no_memory(planner_error(planner));
    stop_planning(planner);
}

void *own(struct planner *planner, void *thing, void (*release)(void *thing))
{
    bool is_owned = thing && ARRAY_PUSH(&planner->cleanups, (struct cleanup){release, thing});
    if (thing && !is_owned)
        release(thing);
    check_memory(planner, !is_owned);
    return thing;
}

void *allocate(struct planner *planner, size_t size)
{
    return own(planner, calloc(1, size + 1), free);
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *own_json(struct planner *planner, json_t *json)
{
    return own(planner, json, release_json);
}

const char *own_text(struct planner *planner, struct buffer *text)
{
    if (text->data)
        own(planner, text->data, free);
    check_memory(planner, text->failed);
    return buffer_text(text);
}

/* It lies before a list's items. Copies of a list share those, until a shorter one grows. */
struct list_room {
    alignas(max_align_t) size_t used;
    size_t capacity;
};

void *list_grow(struct planner *planner, void *items, size_t count, size_t item_size)
{
    struct list_room *room = items ? (struct list_room *)items - 1 : NULL;
    if (!room || room->used != count || room->capacity == count) {
        size_t capacity = 2 * count + 4;
        room = allocate(planner, sizeof *room + capacity * item_size);
        room->capacity = capacity;
        if (items)
            memcpy(room + 1, items, count * item_size);
    }
    room->used = count + 1;
    return room + 1;
}

/* ---- Text ---- */

const char *text_of(struct planner *planner, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return own_text(planner, &text);
}

const char *joined(struct planner *planner, text_list texts, const char *separator)
{
    struct buffer all = {0};
    for (size_t i = 0; i < texts.count; i++)
        buffer_printf(&all, "%s%s", i ? separator : "", texts.items[i]);
    return own_text(planner, &all);
}

const char *in_lower_case(struct planner *planner, const char *text)
{
    return make_lower_case(own(planner, strdup(text), free));
}

const char *sql_name(struct planner *planner, const char *name)
{
    struct buffer sql = {0};
    append_sql_name(&sql, name);
    return own_text(planner, &sql);
}

const char *sql_text(struct planner *planner, const char *text)
{
    struct buffer sql = {0};
    append_sql_text(&sql, text);
    return own_text(planner, &sql);
}

const char *unique_name(struct planner *planner, const char *stem)
{
    char plain[LONGEST_STEM + 1] = "";
    size_t size = MIN(strcspn(stem, "#\""), LONGEST_STEM);
    while (size && continues_character(stem[size]))
        size--;
    memcpy(plain, stem, size);
    return text_of(planner, "%s#%u", plain, ++planner->names);
}

const char *with_query_for(struct planner *planner, const char *sql, const char *name,
                           const char *query)
{
    struct buffer whole = {0};
    append_with_query_for(&whole, sql, name, query);
    return own_text(planner, &whole);
}

const char *readable(struct planner *planner, const char *sql)
{
    struct buffer text = {0};
    faro_bytes rest = faro_text(sql);
    for (struct token token; text.size < LONGEST_READABLE && next_token(&rest, &token);
         sql = rest.data) {
        const char *mark =
            token.kind == TOKEN_NAME ? memchr(token.text.data, '#', token.text.size) : NULL;
        faro_bytes shown =
            mark ? bytes_of(token.text.data + 1, (size_t)(mark - token.text.data) - 1) : token.text;
        buffer_printf(&text, "%s%.*s", token.text.data > sql ? " " : "", (int)shown.size,
                      shown.data);
    }
    buffer_printf(&text, "%s", rest.size ? " ..." : "");
    return own_text(planner, &text);
}

/* ---- Columns ---- */

column_id new_column(struct planner *planner, const char *stem, const char *type)
{
    APPEND(planner, &planner->columns, (struct plan_column){unique_name(planner, stem), type});
    return (column_id)planner->columns.count;
}

const char *stem_of_computed(struct planner *planner, const char *function, id_list columns)
{
    const char *first = columns.count ? column_name(planner, columns.items[0]) : "";
    return text_of(planner, "%s(%.*s%s)", isalpha((unsigned char)*function) ? function : "f",
                   (int)strcspn(first, "#"), first, columns.count > 1 ? ", ..." : "");
}

const char *column_name(const struct planner *planner, column_id column)
{
    return planner->columns.items[column - 1].name;
}

const char *column_type(const struct planner *planner, column_id column)
{
    return planner->columns.items[column - 1].type;
}

const char *column_sql(struct planner *planner, column_id column)
{
    return sql_name(planner, column_name(planner, column));
}

const char *columns_sql(struct planner *planner, id_list columns)
{
    struct buffer sql = {0};
    EACH (column, columns) {
        buffer_printf(&sql, "%s", sql.size ? ", " : "");
        append_sql_name(&sql, column_name(planner, *column));
    }
    return own_text(planner, &sql);
}

const char *select_list(struct planner *planner, id_list columns)
{
    return columns.count ? columns_sql(planner, columns) : "true AS \"" MEANINGLESS_COLUMN "\"";
}

static void release_columns(void *columns)
{
    column_list_free(columns);
    free(columns);
}

struct column_list *new_column_list(struct planner *planner)
{
    return own(planner, calloc(1, sizeof(struct column_list)), release_columns);
}

const struct column_list *column_list_of(struct planner *planner, id_list columns)
{
    struct column_list *list = new_column_list(planner);
    struct error *error = planner_error(planner);
    EACH (column, columns)
        must(planner, column_list_add(list, column_name(planner, *column),
                                      column_type(planner, *column), error));
    must(planner, !columns.count && column_list_add(list, MEANINGLESS_COLUMN, "BOOLEAN", error));
    return list;
}

bool has_id(id_list list, column_id column)
{
    EACH (item, list)
        if (*item == column)
            return true;
    return false;
}

bool has_all(id_list list, id_list wanted)
{
    EACH (column, wanted)
        if (!has_id(list, *column))
            return false;
    return true;
}

id_list all_of(struct planner *planner, id_list a, id_list b)
{
    id_list all = {0};
    for (size_t i = 0; i < a.count + b.count; i++) {
        column_id column = i < a.count ? a.items[i] : b.items[i - a.count];
        if (!has_id(all, column))
            APPEND(planner, &all, column);
    }
    return all;
}

id_list common_to(struct planner *planner, id_list a, id_list b)
{
    id_list common = {0};
    EACH (column, a)
        if (has_id(b, *column) && !has_id(common, *column))
            APPEND(planner, &common, *column);
    return common;
}

id_list only(struct planner *planner, column_id column)
{
    id_list list = {0};
    APPEND(planner, &list, column);
    return list;
}

/* ---- Asking DuckDB ---- */

static void release_rows(void *rows)
{
    text_rows_free(rows);
    free(rows);
}

const struct text_rows *try_to_ask(struct planner *planner, const char *sql)
{
    struct text_rows *rows = own(planner, calloc(1, sizeof *rows), release_rows);
    return duck_ask(&planner->duck, sql, rows, planner_error(planner)) ? NULL : rows;
}

const struct column_list *try_to_describe(struct planner *planner, const char *query)
{
    struct column_list *columns = new_column_list(planner);
    return duck_describe(&planner->duck, query, columns, planner_error(planner)) ? NULL : columns;
}

static _Noreturn void give_up_on_refusal(struct planner *planner)
{
    const char *message = planner_error(planner)->message;
    give_up(planner, "DuckDB does not take it in pieces (%.*s)", (int)strcspn(message, "\n"),
            message);
}

const struct text_rows *ask(struct planner *planner, const char *sql)
{
    const struct text_rows *rows = try_to_ask(planner, sql);
    if (!rows)
        give_up_on_refusal(planner);
    return rows;
}

const struct column_list *describe(struct planner *planner, const char *query)
{
    const struct column_list *columns = try_to_describe(planner, query);
    if (!columns)
        give_up_on_refusal(planner);
    return columns;
}

const char *type_of(struct planner *planner, const char *expression, id_list columns)
{
    const struct column_list *described =
        describe(planner, text_of(planner, "SELECT %s FROM (%s)", expression,
                                  nulls_of(planner, column_list_of(planner, columns))));
    if (described->list.count != 1)
        give_up(planner, "%s stands for several columns", readable(planner, expression));
    return described->list.items[0].type;
}

const char *nulls_of(struct planner *planner, const struct column_list *columns)
{
    struct buffer sql = {0};
    column_list_append_nulls(columns, &sql);
    return own_text(planner, &sql);
}

bool define_stand_in(struct planner *planner, const char *name, const struct column_list *columns)
{
    return !duck_run(&planner->duck,
                     text_of(planner, "CREATE OR REPLACE TEMP VIEW %s AS %s",
                             sql_name(planner, name), nulls_of(planner, columns)),
                     planner_error(planner));
}

/* Each type is tried once, since every column takes DuckDB memory for its vectors. */
bool can_move(struct planner *planner, const struct column_list *columns)
{
    struct column_list *types = new_column_list(planner);
    EACH (column, columns->list)
        if (column_list_find(types, column->type) < 0)
            must(planner,
                 column_list_add(types, column->type, column->type, planner_error(planner)));
    struct layout layout;
    int status = layout_of_columns(&layout, &planner->duck, types, planner_error(planner));
    layout_free(&layout);
    return !status;
}

bool can_move_type(struct planner *planner, const char *type)
{
    struct column_list *columns = new_column_list(planner);
    must(planner, column_list_add(columns, "value", type, planner_error(planner)));
    return can_move(planner, columns);
}
