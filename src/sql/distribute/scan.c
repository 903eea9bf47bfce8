/* Reading a table: which columns, which files, and how many rows its filters are likely to keep. */
#include "sql/tables/scan.h"
#include "commit/versions/versions.h"
#include "sql/bind/bind.h"
#include "sql/distribute/distribute.h"
#include "sql/distribute/key_conditions.h"
#include "sql/distribute/stages.h"
#include "sql/tables/directories.h"

#include <inttypes.h>

#define SAMPLED_SPLITS 4
#define SAMPLED_ROWS 4096

/* ---- Pruning ---- */

static const char *values_in_path(struct planner *planner, const struct table *table, size_t file)
{
    struct buffer row = {0};
    for (size_t i = table->own_columns; i < table->columns.list.count; i++) {
        buffer_printf(&row, ", ");
        append_value_in_path(table, i, table->files.files.items[file].path, &row);
    }
    return own_text(planner, &row);
}

/* Conditions that need only the paths choose among the files. They are still applied to the rows,
 * so if DuckDB fails on one here, all files can stay. */
static const bool *prune(struct planner *planner, const struct node *node,
                         condition_list conditions)
{
    const struct table *table = node->table;
    size_t files = table->files.files.count;
    id_list in_paths = {node->columns.items + table->own_columns,
                        node->columns.count - table->own_columns};
    condition_list choosing = {0};
    EACH (condition, conditions)
        if (in_paths.count && files && can_go_down(condition, in_paths))
            APPEND(planner, &choosing, *condition);

    /* Neighbours with the same values are asked about once, by the first of them. */
    text_list values = {0}, rows = {0};
    for (size_t i = 0; choosing.count && i < files; i++) {
        APPEND(planner, &values, values_in_path(planner, table, i));
        if (!i || strcmp(values.items[i - 1], values.items[i]) != 0)
            APPEND(planner, &rows, text_of(planner, "(%zu%s)", i, values.items[i]));
    }
    const struct text_rows *chosen =
        rows.count
            ? try_to_ask(planner,
                         text_of(planner,
                                 "SELECT file::VARCHAR FROM (VALUES %s) t(file, %s) WHERE %s",
                                 joined(planner, rows, ", "), columns_sql(planner, in_paths),
                                 conditions_sql(planner, choosing)))
            : NULL;
    bool *kept = allocate(planner, files * sizeof *kept);
    for (size_t i = 0; chosen && i < chosen->count; i++)
        kept[strtoull(text_cell(chosen, i, 0), NULL, 10)] = true;
    for (size_t i = 0; i < files; i++)
        kept[i] |= !chosen || (i && kept[i - 1] && !strcmp(values.items[i - 1], values.items[i]));
    return kept;
}

/* ---- Sampling ---- */

static void release_scan(void *scan)
{
    scan_free(scan);
}

/* What cannot be read is for the tasks to report. */
static void sample_split(struct planner *planner, const struct input *input,
                         const struct input_plan *plan, size_t split, const char *condition,
                         double counts[2])
{
    const struct input_range *range = &plan->ranges.items[plan->splits.items[split].first];
    struct scan *scan =
        NEW(planner, struct scan, input->table, &planner->duck, NULL, input->places,
            column_list_of(planner, input->columns), .place_count = input->columns.count);
    own(planner, scan, release_scan);
    const struct text_rows *rows =
        scan_add_range(scan, range, input_plan_file(plan, range, &(size_t){0}),
                       &(struct error){0}) ||
                !scan->sql.size
            ? NULL
            : try_to_ask(planner,
                         text_of(planner,
                                 "SELECT count(*)::VARCHAR, (count(*) FILTER (%s))::VARCHAR "
                                 "FROM (FROM (%s) LIMIT %d)",
                                 condition, scan->sql.data, SAMPLED_ROWS));
    for (size_t i = 0; rows && i < 2; i++)
        counts[i] += strtod(text_cell(rows, 0, i), NULL);
    scan_free(scan);
}

/* Negative if the sample has no rows. */
static double share_kept(struct planner *planner, const struct input *input, const char *condition)
{
    const struct input_plan *plan = split_scan(planner, input, 0);
    size_t splits = plan->splits.count, sampled = MIN(splits, SAMPLED_SPLITS);
    double counts[2] = {0};
    for (size_t i = 0; i < sampled; i++)
        sample_split(planner, input, plan, (2 * i + 1) * splits / (2 * sampled), condition, counts);
    return counts[0] > 0 ? (counts[1] + 1) / (counts[0] + 1) : -1;
}

/* ---- The whole ---- */

static const char *tell_what_is_read(struct planner *planner, const struct node *node,
                                     const struct table *table, size_t kept_files)
{
    const struct input_plan *files = &table->files;
    uint64_t version;
    if (table->format == &kv_table_format &&
        parse_manifest_path(files->files.items->path, &(size_t){0}, &version))
        return text_of(planner, " (version %" PRIu64 "%s)", version,
                       table == node->table ? "" : ", only the keys that can match");
    return files->files.count > 1
               ? text_of(planner, " (%zu of %zu files)", kept_files, files->files.count)
               : "";
}

static struct input *make_input(struct planner *planner, const struct node *node, id_list needed,
                                condition_list conditions, const char **detail)
{
    const struct table *table = narrow_by_key(planner, node, conditions);
    const struct input_plan *files = &table->files;
    const bool *kept = prune(planner, node, conditions);
    size_t *places = allocate(planner, node->columns.count * sizeof *places), kept_files = 0;
    struct input *input =
        NEW(planner, struct input, unique_name(planner, "scan"), FROM_SPLIT, .table = table,
            .label = node->label, .places = places, .kept_files = kept);
    text_list names = {0};
    for (size_t i = 0; i < node->columns.count; i++) {
        if (!has_id(needed, node->columns.items[i]))
            continue;
        places[input->columns.count] = i;
        APPEND(planner, &input->columns, node->columns.items[i]);
        APPEND(planner, &names, node->table->columns.list.items[i].name);
    }
    double bytes = 0;
    for (size_t i = 0; i < files->files.count; i++) {
        bytes += kept[i] ? (double)files->files.items[i].size : 0;
        kept_files += kept[i];
    }
    input->rows = (double)table->rows * bytes / (double)MAX(files->total_bytes, 1);
    *detail = text_of(planner, "%s: %s%s", node->label,
                      names.count ? joined(planner, names, ", ") : "no column",
                      tell_what_is_read(planner, node, table, kept_files));
    return input;
}

struct relation distribute_scan(struct planner *planner, const struct node *node, id_list needed,
                                condition_list conditions)
{
    condition_list plain = {0}, others = {0};
    EACH (condition, conditions)
        APPEND(planner, condition->expression.subqueries.count ? &others : &plain, *condition);
    const char *detail;
    const struct input *input =
        make_input(planner, node, with_columns_of(planner, needed, conditions), plain, &detail);
    struct relation all = explain(planner, relation_of_input(planner, input), "scan", detail);
    all.selected = (input->rows + 1) / ((double)node->table->rows + 1);
    struct relation relation = apply_conditions(planner, all, plain, needed);

    /* Only a join has a use for the estimate, and only if the table might not be broadcast. */
    bool is_sampled = plain.count && binder_scans(planner) > 1 &&
                      broadcast_size(planner, &all) > MAX(broadcast_limit(planner), MIB);
    EACH (condition, plain)
        is_sampled &= !condition->expression.is_volatile;
    double kept = is_sampled ? share_kept(planner, input, conditions_sql(planner, plain)) : -1;
    if (kept >= 0) {
        relation.rows = all.rows * kept;
        relation.selected = all.selected * kept;
        relation.is_guess = false;
    }
    return apply_conditions(planner, relation, others, needed);
}
