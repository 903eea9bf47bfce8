/* What all of planning shares: its memory, its way out, its columns, and a DuckDB to ask.
 *
 * Planning makes many small things that all live until the query ends, so the planner owns them.
 * No function here returns an error. One that cannot go on leaves for the innermost `attempt`:
 * by giving up, if a simpler plan may still do, or else by failing. */
#ifndef FARO_SQL_PLAN_PLANNER_H
#define FARO_SQL_PLAN_PLANNER_H

#include "api/front_end.h"
#include "duckdb/connection.h"

#include <setjmp.h>

/* ---- Lists ---- */

/* A zeroed one is empty. A copy is a list of its own: appending to one leaves the other alone. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
    }

/* NOLINTBEGIN(bugprone-sizeof-expression, bugprone-macro-parentheses) */
#define APPEND(planner, list, ...)                                                                 \
    do {                                                                                           \
        __typeof__(*(list)->items) appended = (__VA_ARGS__);                                       \
        __typeof__(list) grown = (list);                                                           \
        grown->items = list_grow(planner, grown->items, grown->count, sizeof appended);            \
        grown->items[grown->count++] = appended;                                                   \
    } while (0)

/* `item` points to each in turn. */
#define EACH(item, list)                                                                           \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         (list).count && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-sizeof-expression, bugprone-macro-parentheses) */

typedef LIST(const char *) text_list;

/* Every column of every table and every computed value has a number of its own, from 1, and a name
 * made of that. So SQL that has been written with those names means the same in any stage. */
typedef uint32_t column_id;
typedef LIST(column_id) id_list;

struct plan_column {
    const char *name, *type;
};

/* ---- The planner ---- */

struct escape {
    jmp_buf place;
    struct escape *outer;
};

struct cleanup {
    void (*release)(void *thing);
    void *thing;
};

struct planner {
    faro_task *driver;
    struct duck duck;
    ARRAY(struct cleanup) cleanups;
    struct escape *escape;
    const char *reason; /* why it last gave up, to follow "since" */

    LIST(struct plan_column) columns;
    uint32_t names; /* that it has made up */

    /* Each of these is private to the folder that defines it. */
    struct names *known;
    struct binder *binder;
    struct stages *stages;
};

/* Frees all that it owns. */
void planner_free(struct planner *planner);

/* False if the work gave up. A failure goes on to the outermost attempt, which gives false too. */
bool attempt(struct planner *planner, void (*work)(struct planner *planner, void *context),
             void *context);
_Noreturn void give_up(struct planner *planner, const char *reason, ...) PRINTF_LIKE(2, 3);
/* The driver's error must be filled. */
_Noreturn void stop_planning(struct planner *planner);
/* For a call that returns nonzero after filling planner_error. */
void must(struct planner *planner, int status);
struct error *planner_error(struct planner *planner);

/* ---- Memory ---- */

void *allocate(struct planner *planner, size_t size); /* zeroed */
#define NEW(planner, type, ...)                                                                    \
    ((type *)memcpy(allocate(planner, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))
void *list_grow(struct planner *planner, void *items, size_t count, size_t item_size);
/* These take something over, and give it back. NULL stands for a lack of memory. */
void *own(struct planner *planner, void *thing, void (*release)(void *thing));
json_t *own_json(struct planner *planner, json_t *json);
const char *own_text(struct planner *planner, struct buffer *text);
/* For Jansson's functions that return nonzero without memory. */
void check_memory(struct planner *planner, int status);

/* ---- Text ---- */

const char *text_of(struct planner *planner, const char *format, ...) PRINTF_LIKE(2, 3);
const char *joined(struct planner *planner, text_list texts, const char *separator);
const char *in_lower_case(struct planner *planner, const char *text);
const char *sql_name(struct planner *planner, const char *name);
const char *sql_text(struct planner *planner, const char *text);
/* A name that no other has, such as "price#12". */
const char *unique_name(struct planner *planner, const char *stem);
/* As append_with_query_for, of such a name. */
const char *with_query_for(struct planner *planner, const char *sql, const char *name,
                           const char *query);
/* Takes the quotes and numbers off those names again, and shortens the rest, for a reader. */
const char *readable(struct planner *planner, const char *sql);

/* ---- Columns ---- */

column_id new_column(struct planner *planner, const char *stem, const char *type);
/* Such as year(day), or f(price, ...) for an operator. It has no literal, since logs show it. */
const char *stem_of_computed(struct planner *planner, const char *function, id_list columns);
const char *column_name(const struct planner *planner, column_id column);
const char *column_type(const struct planner *planner, column_id column);
const char *column_sql(struct planner *planner, column_id column);
/* With commas. */
const char *columns_sql(struct planner *planner, id_list columns);
/* SQL has no rows without columns, so in place of none, these have one of no meaning. */
const char *select_list(struct planner *planner, id_list columns);
const struct column_list *column_list_of(struct planner *planner, id_list columns);

bool has_id(id_list list, column_id column);
bool has_all(id_list list, id_list wanted);
/* Both keep the order of the first, and repeat none. */
id_list all_of(struct planner *planner, id_list a, id_list b);
id_list common_to(struct planner *planner, id_list a, id_list b);
id_list only(struct planner *planner, column_id column);

/* ---- Asking DuckDB ---- */

/* These give NULL if DuckDB refuses, and then planner_error says why. */
const struct text_rows *try_to_ask(struct planner *planner, const char *sql);
const struct column_list *try_to_describe(struct planner *planner, const char *query);
/* These give up instead. */
const struct text_rows *ask(struct planner *planner, const char *sql);
const struct column_list *describe(struct planner *planner, const char *query);
const char *type_of(struct planner *planner, const char *expression, id_list columns);

/* An empty one, which the planner frees with all that is added to it. */
struct column_list *new_column_list(struct planner *planner);
/* A SELECT of one row of NULLs, which stands for such rows where only types matter. */
const char *nulls_of(struct planner *planner, const struct column_list *columns);
/* Makes the name stand for those in what is described from now on. False if it cannot. */
bool define_stand_in(struct planner *planner, const char *name, const struct column_list *columns);
/* Whether values of those types can go from task to task. */
bool can_move(struct planner *planner, const struct column_list *columns);
bool can_move_type(struct planner *planner, const char *type);

#endif
