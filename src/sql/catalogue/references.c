#include "sql/catalogue/references.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "duckdb/quoting.h"
#include "sql/catalogue/cursor.h"
#include "sql/paths.h"
#include "sql/tables/table.h"
#include "sql/tokens.h"

#include <strings.h>

/* What is known inside one pair of brackets. */
struct level {
    bool is_in_from; /* so a table follows each comma */
    bool awaits_table;
    bool is_of_function; /* in whose arguments FROM is no clause */
    bool awaits_paths;   /* in the first argument of a function that reads files or tables */
    bool takes_names;    /* of tables, as well as paths */
};

struct scan {
    struct cursor cursor;
    struct token before;
    ARRAY(struct level) levels;
    int (*visit)(const struct reference *reference, void *context, struct error *error);
    void *context;
    struct error *error;
};

char *key_of_name(const char *name)
{
    return make_lower_case(strdup(name));
}

/* ---- Finding them ---- */

bool function_reads_files(const char *function)
{
    static const char *const starts[] = {"read_", "parquet_", "sniff_csv", "glob"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncasecmp(function, starts[i], strlen(starts[i])))
            return true;
    return table_function_is_ours(function, NULL);
}

bool takes_name_of_table(const char *function)
{
    return is_among(function, WORDS("query_table", "histogram", "histogram_values"));
}

static int enter(struct scan *scan, struct level level)
{
    scan->before = scan->cursor.token;
    cursor_advance(&scan->cursor);
    return ARRAY_PUSH(&scan->levels, level) ? 0 : error_no_memory(scan->error);
}

/* Without quotes, sales.csv is three tokens. */
static int take_reference(struct scan *scan, struct level *level)
{
    struct cursor *cursor = &scan->cursor;
    struct buffer name = {0};
    struct reference reference = {
        cursor->token.text, .kind = level->awaits_paths && !level->takes_names ? BY_PATH : BY_NAME};
    cursor_accept_all(cursor, WORDS("main", "."));
    do {
        buffer_printf(&name, "%s", name.size ? "." : "");
        token_append_value(cursor->token, &name);
        reference.text.size = (size_t)(cursor->rest.data - reference.text.data);
        scan->before = cursor->token;
        cursor_advance(cursor);
    } while (reference.kind == BY_NAME && cursor_accept(cursor, "."));
    reference.name = buffer_text(&name);
    /* An alias may stand before its table. */
    level->awaits_table = reference.kind == BY_NAME && cursor_accept(cursor, ":");
    if (reference.kind == BY_NAME && token_is(cursor->token, "(") &&
        scan->before.kind != TOKEN_STRING)
        reference.kind = BY_CALL;
    int status = name.failed           ? error_no_memory(scan->error)
                 : level->awaits_table ? 0
                                       : scan->visit(&reference, scan->context, scan->error);
    if (!status && reference.kind == BY_CALL && !level->awaits_table) {
        bool takes_names = takes_name_of_table(reference.name);
        status = enter(scan, (struct level){.awaits_paths =
                                                takes_names || function_reads_files(reference.name),
                                            .takes_names = takes_names});
    }
    buffer_free(&name);
    return status;
}

/* False if the word is none that steers. */
static bool take_keyword(const struct scan *scan, struct level *level)
{
    static const char *const past_from[] = {"select", "where",     "group", "having", "qualify",
                                            "window", "order",     "limit", "offset", "union",
                                            "except", "intersect", NULL};
    static const char *const before_table[] = {
        "table", "pivot", "unpivot", "describe", "pivot_wider", "pivot_longer", "summarize", NULL};
    struct token token = scan->cursor.token;
    if (token_is(scan->before, "."))
        return false;
    if (token_is(token, "from")) {
        if (!level->is_of_function && !token_is(scan->before, "distinct"))
            level->is_in_from = level->awaits_table = true;
    } else if (token_is(token, "join") || (token_is(token, ",") && level->is_in_from)) {
        level->awaits_table = true;
    } else if (token_is_among(token, past_from) ||
               (level->awaits_table && token_is_among(token, WORDS("with", "values")))) {
        level->is_in_from = level->awaits_table = false;
    } else if ((token_is_among(token, before_table) &&
                (level->awaits_table || !level->is_in_from)) ||
               (token_is_among(token, WORDS("desc", "show")) &&
                (!scan->before.text.size || token_is(scan->before, "(")))) {
        *level = (struct level){.awaits_table = true};
    } else {
        return level->awaits_table && token_is_among(token, WORDS("lateral", "only"));
    }
    return true;
}

static bool is_at_listing(const struct scan *scan)
{
    struct cursor ahead = scan->cursor;
    bool is_show = token_is(ahead.token, "show");
    if ((scan->before.text.size && !token_is(scan->before, "(")) ||
        !token_is_among(ahead.token, WORDS("show", "describe", "desc")))
        return false;
    cursor_advance(&ahead);
    /* A column may be called show, as in max(show). */
    return token_is_among(ahead.token, WORDS("tables", "all")) ||
           (!is_show && (cursor_has_ended(&ahead) || token_is(ahead.token, ")")));
}

static int take_token(struct scan *scan)
{
    struct level *level = &scan->levels.items[scan->levels.count - 1];
    struct token token = scan->cursor.token;
    int step = bracket_step(token);
    if (is_at_listing(scan) &&
        scan->visit(&(struct reference){token.text, "", BY_SHOW}, scan->context, scan->error))
        return -1;
    if (step > 0) {
        bool is_table = level->awaits_table;
        level->awaits_table = false;
        return enter(
            scan, (struct level){is_table, is_table,
                                 token_is_among(scan->before,
                                                WORDS("extract", "trim", "substring", "overlay")),
                                 level->awaits_paths && token_is(token, "["), level->takes_names});
    }
    if (step < 0) {
        scan->levels.count -= scan->levels.count > 1;
    } else if (level->awaits_paths) {
        bool is_list = level > scan->levels.items && level[-1].awaits_paths;
        if (token.kind != TOKEN_SYMBOL && (token.kind != TOKEN_WORD || level->takes_names) &&
            token_is_among(scan->before, WORDS("(", "[", ",")))
            return take_reference(scan, level);
        level->awaits_paths = is_list || !token_is(token, ",");
    } else if (!take_keyword(scan, level)) {
        if (level->awaits_table && token.kind != TOKEN_SYMBOL)
            return take_reference(scan, level);
        level->awaits_table = false;
    }
    scan->before = token;
    cursor_advance(&scan->cursor);
    return 0;
}

int visit_references(faro_bytes query,
                     int (*visit)(const struct reference *reference, void *context,
                                  struct error *error),
                     void *context, struct error *error)
{
    struct scan scan = {cursor_at(query), {.kind = TOKEN_SYMBOL}, {0}, visit, context, error};
    int status = ARRAY_PUSH(&scan.levels, (struct level){0}) ? 0 : error_no_memory(error);
    while (!status && !cursor_has_ended(&scan.cursor))
        status = take_token(&scan);
    ARRAY_FREE(&scan.levels);
    return status;
}

/* ---- Anchoring paths ---- */

struct anchoring {
    faro_bytes query, uncopied;
    const json_t *names;
    json_t *bases;
    const char *directory;
    struct buffer *to;
};

bool is_defined_as_cte(faro_bytes query, const char *name)
{
    struct buffer word = {0};
    bool is_defined = false;
    for (struct cursor cursor = cursor_at(query); !is_defined && !cursor_has_ended(&cursor);) {
        bool may_lead = token_is_among(cursor.token, WORDS("with", "recursive", ","));
        cursor_advance(&cursor);
        buffer_truncate(&word, 0);
        token_append_value(cursor.token, &word);
        struct cursor after = cursor_at(cursor.rest);
        is_defined = may_lead && !strcasecmp(buffer_text(&word), name) &&
                     (token_is(after.token, "(") ||
                      (cursor_accept(&after, "as") &&
                       token_is_among(after.token, WORDS("(", "materialized", "not"))));
    }
    buffer_free(&word);
    return is_defined;
}

static bool is_relative_path(const struct anchoring *anchoring, const struct reference *reference)
{
    const char *name = reference->name;
    if (!*name || *name == '/' || reference->kind > BY_PATH || vfs_prefix_length(name))
        return false;
    if (reference->kind == BY_PATH)
        return true;
    char *key = key_of_name(name);
    bool is_taken = json_object_get(anchoring->names, key);
    free(key);
    bool is_one_token = !cursor_at(reference->text).rest.size;
    return !is_taken && (is_one_token ? looks_like_path(name) : is_name_of_table_file(name)) &&
           !is_defined_as_cte(anchoring->query, name);
}

static int anchor(const struct reference *reference, void *context, struct error *error)
{
    struct anchoring *anchoring = context;
    if (!is_relative_path(anchoring, reference))
        return 0;
    const char *home = home_in_path(reference->name);
    const char *directory = home ? home : anchoring->directory;
    const char *name = reference->name + (home ? strlen("~/") : 0);
    if (!is_utf8(faro_text(directory)))
        return error_permanent(error, "a view's paths must be UTF-8, and %s is not", directory);
    struct buffer path = {0};
    append_path_below(&path, directory, name);
    size_t before = (size_t)(reference->text.data - anchoring->uncopied.data);
    buffer_append(anchoring->to, anchoring->uncopied.data, before);
    buffer_printf(anchoring->to, "%s", *reference->text.data == '\'' ? "" : " ");
    append_sql_text(anchoring->to, buffer_text(&path));
    anchoring->uncopied = bytes_after(anchoring->uncopied, before + reference->text.size);
    int result = path.failed || (!home && json_object_set_new(anchoring->bases, path.data,
                                                              json_string(directory)))
                     ? error_no_memory(error)
                     : 0;
    buffer_free(&path);
    return result;
}

int append_anchored_query(faro_bytes query, const json_t *names, json_t *bases, struct buffer *to,
                          struct error *error)
{
    char *directory = vfs_absolute(".", error);
    struct anchoring anchoring = {query, query, names, bases, directory, to};
    int status = directory ? visit_references(query, anchor, &anchoring, error) : -1;
    buffer_append(to, anchoring.uncopied.data, anchoring.uncopied.size);
    free(directory);
    return !status && to->failed ? error_no_memory(error) : status;
}
