#include "report/query.h"

#include "base/json_text.h"
#include "base/units.h"
#include "history/outline.h"
#include "report/summary.h"

#define MOST_TABLES_NAMED 3

/* Takes the outline, unless that is NULL. */
static void add_stage(json_t *stages, json_t *outline, uint32_t number)
{
    if (outline && !json_object_set_new(outline, "number", json_integer(number)))
        json_array_append(stages, outline);
    json_decref(outline);
}

static void add_to(json_t *object, const char *name, int64_t amount)
{
    json_object_set_new(object, name, json_integer(number_field(object, name) + amount));
}

static void add_maps(json_t *totals, const json_t *maps)
{
    if (json_object_get(maps, "table")) {
        add_to(json_object_get(totals, "tables"), text_field(maps, "table"),
               number_field(maps, "rows_in"));
        add_to(totals, "rows_read", number_field(maps, "rows_in"));
        add_to(totals, "bytes_read", number_field(maps, "bytes_read"));
    }
    if (json_object_get(maps, "exchange")) {
        add_to(totals, "rows_shuffled", number_field(maps, "rows_out"));
        add_to(totals, "bytes_shuffled", number_field(maps, "bytes_out"));
    }
}

json_t *query_totals(const struct job_state *job)
{
    json_t *stages = json_array(), *last = outline_of_state(job);
    json_int_t written = number_field(last, "rows_out");
    for (uint32_t number = 1; number <= json_array_size(job->steps); number++)
        add_stage(stages, json_copy(outline_field(job_state_step(job, number))), number);
    add_stage(stages, last, 0);
    json_t *totals =
        json_array_size(stages)
            ? json_pack("{si si si si sI s{} sO}", "rows_read", 0, "bytes_read", 0, "rows_shuffled",
                        0, "bytes_shuffled", 0, "rows_written", written, "tables", "stages", stages)
            : NULL;
    for (size_t i = 0; totals && i < json_array_size(stages); i++) {
        json_t *maps = json_object_get(json_array_get(stages, i), "maps");
        for (size_t group = 0; group < json_array_size(maps); group++)
            add_maps(totals, json_array_get(maps, group));
    }
    json_decref(stages);
    return totals;
}

/* ---- As text ---- */

static void append_rows(const json_t *totals, const char *rows, const char *bytes,
                        struct buffer *to)
{
    int64_t count = number_field(totals, rows);
    buffer_printf(to, "%s row%s (%s)", format_count(count).text, plural((uint64_t)count),
                  format_size((uint64_t)number_field(totals, bytes)).text);
}

/* Those with the most rows. */
static void name_tables(json_t *tables, struct buffer *to)
{
    json_t *left = json_copy(tables), *rows;
    for (size_t named = 0; named < MOST_TABLES_NAMED && json_object_size(left); named++) {
        const char *name, *largest = json_object_iter_key(json_object_iter(left));
        json_object_foreach (left, name, rows)
            if (json_integer_value(rows) > number_field(left, largest))
                largest = name;
        buffer_printf(to, "%s%s",
                      !named                       ? ""
                      : json_object_size(left) > 1 ? ", "
                                                   : " and ",
                      largest);
        json_object_del(left, largest);
    }
    if (json_object_size(left))
        buffer_printf(to, " and %zu more", json_object_size(left));
    json_decref(left);
}

void query_totals_as_text(const json_t *totals, struct buffer *to)
{
    json_t *tables = json_object_get(totals, "tables"), *stages = json_object_get(totals, "stages");
    struct buffer line = {0};
    append_rows(totals, "rows_read", "bytes_read", &line);
    buffer_printf(&line, " from ");
    name_tables(tables, &line);
    if (json_object_size(tables))
        append_lines(to, "  tables  ", "          ", buffer_text(&line));
    buffer_free(&line);

    int64_t tasks = 0;
    for (size_t i = 0; i < json_array_size(stages); i++)
        tasks += number_field(json_array_get(stages, i), "tasks");
    buffer_printf(to, "  stages  %zu, with %s task%s", json_array_size(stages),
                  format_count(tasks).text, plural((uint64_t)tasks));
    if (number_field(totals, "rows_shuffled")) {
        buffer_printf(to, ", which shuffled ");
        append_rows(totals, "rows_shuffled", "bytes_shuffled", to);
    }
    buffer_printf(to, "\n");
}
