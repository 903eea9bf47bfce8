#include "report/summary.h"

#include "base/json_text.h"
#include "base/units.h"
#include "history/chain_counters.h"
#include "history/secrets.h"
#include "history/transport_record.h"
#include "report/findings/advice.h"
#include "report/query.h"
#include "sweep/config.h"

#define MOST_SKIPPED_WITH_PRINTED 10

void append_lines(struct buffer *to, const char *first_label, const char *label, const char *text)
{
    faro_bytes rest = faro_text(text);
    for (faro_bytes line; faro_next_line(&rest, &line); first_label = label) {
        buffer_printf(to, "%s", first_label);
        for (size_t i = 0; i < line.size; i++) {
            unsigned char byte = (unsigned char)line.data[i];
            buffer_append(to, (byte < ' ' && byte != '\t') || byte == 127 ? "?" : line.data + i, 1);
        }
        buffer_printf(to, "\n");
    }
}

void print_to_user(const char *text)
{
    struct buffer lines = {0};
    append_lines(&lines, "faro: ", "  ", text);
    fputs(buffer_text(&lines), stderr);
    buffer_free(&lines);
}

static void append_amount(struct buffer *to, const char *before, int64_t count, const char *noun)
{
    buffer_printf(to, "%s%s %s%s", before, format_count(count).text, noun, plural((uint64_t)count));
}

static void append_place_of_output(const struct job_ending *ending, const struct settings *settings,
                                   struct buffer *to)
{
    const int64_t *counts = ending->counters->values;
    if (!job_writes_elsewhere(&settings->request.params))
        buffer_printf(to, " (%s)", format_size((uint64_t)counts[BYTES_WRITTEN]).text);
    append_lines(to, " in ", "", settings->output_as_typed);
}

static void append_phases(const struct job_ending *ending, const struct settings *settings,
                          struct buffer *to)
{
    const int64_t *counts = ending->counters->values;
    uint32_t reducers = ending->state->task_counts[TASK_REDUCE];
    append_amount(to, "  map     ", ending->state->task_counts[TASK_MAP], "task");
    append_amount(to, " read ", counts[MAP_INPUT_RECORDS], "record");
    if (counts[BYTES_READ])
        buffer_printf(to, " (%s)", format_size((uint64_t)counts[BYTES_READ]).text);
    buffer_printf(to, " and emitted %s\n", format_count(counts[MAP_OUTPUT_RECORDS]).text);
    if (reducers) {
        append_amount(to, "  reduce  ", reducers, "task");
        append_amount(to, ending->state->unsorted ? " read " : " merged ",
                      counts[REDUCE_INPUT_RECORDS], "record");
        buffer_printf(to, " (%s)", format_size((uint64_t)counts[REDUCE_SHUFFLE_BYTES]).text);
        if (!ending->state->unsorted)
            append_amount(to, " under ", counts[REDUCE_INPUT_GROUPS], "key");
        buffer_printf(to, "\n");
    }
    append_amount(to, "  output  ", counts[reducers ? REDUCE_OUTPUT_RECORDS : MAP_OUTPUT_RECORDS],
                  "record");
    append_place_of_output(ending, settings, to);
}

static int64_t user_count(const struct counters *counters, const char *group, const char *name)
{
    for (size_t i = 0; i < counters->user.count; i++)
        if (!strcmp(counters->user.items[i].group, group) &&
            !strcmp(counters->user.items[i].name, name))
            return counters->user.items[i].value;
    return 0;
}

static int64_t count_cases(const struct counters *counters, const char *name)
{
    return user_count(counters, CASES_GROUP, name);
}

/* As query_totals, without the rows that a database did not take. */
static json_t *totals_of_query(const struct job_ending *ending)
{
    json_t *totals = query_totals(ending->state);
    json_integer_set(json_object_get(totals, "rows_written"),
                     number_field(totals, "rows_written") -
                         user_count(ending->counters, UNTAKEN_GROUP, UNTAKEN_ROWS));
    return totals;
}

static void append_query(const struct job_ending *ending, const struct settings *settings,
                         struct buffer *to)
{
    json_t *totals = totals_of_query(ending);
    query_totals_as_text(totals, to);
    append_amount(to, "  output  ", number_field(totals, "rows_written"), "row");
    json_decref(totals);
    append_place_of_output(ending, settings, to);
}

static void append_cases(const struct job_ending *ending, const struct settings *settings,
                         struct buffer *to)
{
    int64_t kept = count_cases(ending->counters, CASES_KEPT);
    int64_t killed = count_cases(ending->counters, CASES_LEFT_PROCESSES);
    buffer_printf(to, "  cases   %s succeeded",
                  format_count(count_cases(ending->counters, CASES_SUCCEEDED)).text);
    if (kept)
        buffer_printf(to, ", %s of them in earlier runs", format_count(kept).text);
    if (killed)
        buffer_printf(to, "; Faro killed idle background processes of %s",
                      format_count(killed).text);
    struct buffer line = {0};
    buffer_printf(&line, "%s/" RECORDS_SUMMARY " lists them; for one's stdout: faro case %s 1",
                  settings->output_as_typed, settings->output_as_typed);
    append_lines(to, "\n  output  ", "", buffer_text(&line));
    buffer_free(&line);
}

static void append_advice(const struct job_ending *ending, struct buffer *to)
{
    json_t *list = advice_as_json(ending);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *advice = json_array_get(list, i);
        bool is_skew = !strcmp(text_field(advice, "topic"), "Skew");
        append_lines(to, is_skew ? "  skew    " : "  idle    ", "          ",
                     text_field(advice, "text"));
        append_lines(to, "          ", "", text_field(advice, "remedy"));
    }
    json_decref(list);
}

static void append_tally(struct buffer *to, const char *label, const int64_t *counts,
                         const char *const *nouns, size_t size)
{
    const char *before = label;
    for (size_t i = 0; i < size; i++) {
        if (counts[i]) {
            append_amount(to, before, counts[i], nouns[i]);
            before = ", ";
        }
    }
    if (before != label)
        buffer_printf(to, "\n");
}

static void append_transport(const struct job_state *job, struct buffer *to)
{
    struct buffer line = {0};
    transport_record_describe(job->transport, &line);
    append_lines(to, "  network ", "          ", buffer_text(&line));
    buffer_free(&line);
}

static void append_recovery(const struct job_ending *ending, struct buffer *to)
{
    static const char *const kept_nouns[] = {"finished map", "finished reducer"};
    static const char *const fault_nouns[] = {"lost rank", "new master", "restart",
                                              "failed attempt", "backup attempt"};
    const struct launch_state *launch = &ending->state->launch;
    const int64_t *counts = ending->counters->values;
    int64_t kept[] = {launch->kept[TASK_MAP], launch->kept[TASK_REDUCE]};
    int64_t faults[] = {launch->ranks_lost, launch->takeovers, launch->restarts,
                        counts[NUM_FAILED_MAPS] + counts[NUM_FAILED_REDUCES], launch->backups};
    static const char *const locality_nouns[] = {"node-local map", "rack-local map",
                                                 "off-rack map"};
    /* A chain's are of all its steps, and would not agree with the last job's maps above. */
    if (!ending->state->steps)
        append_tally(to, "  placed  ", counts + DATA_LOCAL_MAPS, locality_nouns,
                     COUNT_OF(locality_nouns));
    append_tally(to, "  kept    ", kept, kept_nouns, COUNT_OF(kept));
    append_tally(to, "  faults  ", faults, fault_nouns, COUNT_OF(faults));
}

/* Where a driver counts, it has said what its steps' signals came to, and their sums over all
 * rounds mean nothing. */
static void append_user_counters(const struct job_ending *ending, struct buffer *to)
{
    const struct counters *own = ending->driver_counters, *counters = ending->counters;
    const char *label = "  counted ";
    for (size_t i = 0; i < counters->user.count; i++) {
        const struct user_counter *counter = &counters->user.items[i];
        if (own && chain_counter_is_signal(ending->state, own, counter))
            continue;
        struct buffer line = {0};
        buffer_printf(&line, "%s, %s: %s", counter->group, counter->name,
                      format_count(counter->value).text);
        append_lines(to, label, "          ", buffer_text(&line));
        label = "          ";
        buffer_free(&line);
    }
}

static void append_skipped(const struct job_state *job, struct buffer *to)
{
    for (uint32_t map = 0, with_printed = 0; map < job->task_counts[TASK_MAP]; map++) {
        const struct task_state *task = &job->tasks[TASK_MAP][map];
        if (task->state != TASK_SKIPPED)
            continue;
        struct buffer line = {0};
        buffer_printf(&line, "skipped %s\nmap %u failed %s", task->skipped_input, map,
                      task->skip_cause);
        const char *printed = strstr(buffer_text(&line), PRINTED_LABEL);
        if (printed && ++with_printed > MOST_SKIPPED_WITH_PRINTED) {
            buffer_truncate(&line, (size_t)(printed - line.data));
            buffer_printf(&line, "\nwhat it printed is in the job's log");
        }
        append_lines(to, "faro: ", "  ", buffer_text(&line));
        buffer_free(&line);
    }
}

static void append_notes(const struct job_state *job, bool quiet, struct buffer *to)
{
    for (void *note = json_object_iter(job->notes); note;
         note = json_object_iter_next(job->notes, note))
        if (!quiet || !json_is_true(json_object_iter_value(note)))
            append_lines(to, "faro: ", "  ", json_object_iter_key(note));
}

static void append_place_of_work(const struct settings *settings, struct buffer *to)
{
    struct error line;
    error_set(&line, "%s is as it was; the job's log and finished work are in %s",
              settings->output_as_typed, settings->request.output);
    append_lines(to, "faro: ", "  ", line.message);
}

void summary_as_text(const struct job_ending *ending, const struct settings *settings, bool quiet,
                     struct buffer *to)
{
    const struct job_state *job = ending->state;
    if (ending->status == STATUS_STOPPED) {
        enum task_kind kind = final_kind(job->task_counts[TASK_REDUCE]);
        buffer_printf(to, "faro: %s", ending->cause);
        if (job->name && !job->records_itself && !job_writes_elsewhere(&settings->request.params))
            buffer_printf(to, " with %u of %u part files written", job->finished[kind],
                          job->task_counts[kind]);
        buffer_printf(to, "; the same command with --resume carries on\n");
    } else if (ending->status != STATUS_SUCCEEDED) {
        append_lines(to, "faro: ", "  ", ending->cause);
        if (job->name && job->has_failed && settings->request.destination &&
            !job_writes_elsewhere(&settings->request.params))
            append_place_of_work(settings, to);
    } else if (!quiet && job->name) {
        buffer_printf(to, "faro: %s succeeded in %s", job->name,
                      format_duration(ending->elapsed).text);
        append_amount(to, " on ", (int64_t)ending->ranks - job->launch.ranks_absent, "rank");
        buffer_printf(to, "\n");
        if (job->steps && !job->outline) {
            append_amount(to, "  before  ", (int64_t)json_array_size(job->steps), "step");
            buffer_printf(to, "; then the last job:\n");
        }
        if (job->records_itself) {
            append_cases(ending, settings, to);
        } else {
            (job->outline ? append_query : append_phases)(ending, settings, to);
            append_advice(ending, to);
            append_user_counters(ending, to);
        }
        append_transport(job, to);
        append_recovery(ending, to);
    }
    if (ending->status != STATUS_FAILED) {
        append_skipped(job, to);
        append_notes(job, quiet, to);
    }
}

struct task_name task_to_replay(const struct job_ending *ending)
{
    const struct job_state *job = ending->state;
    if (ending->status == STATUS_FAILED)
        return ending->failed_task;
    for (uint32_t map = 0; map < job->task_counts[TASK_MAP]; map++)
        if (job->tasks[TASK_MAP][map].state == TASK_SKIPPED)
            return (struct task_name){OUTPUT_STEP, TASK_MAP, map, 1};
    return (struct task_name){0};
}

json_t *skipped_as_json(const struct job_state *job)
{
    json_t *skipped = json_array();
    for (uint32_t map = 0; map < job->task_counts[TASK_MAP]; map++) {
        const struct task_state *task = &job->tasks[TASK_MAP][map];
        if (task->state == TASK_SKIPPED)
            json_array_append_new(skipped, json_pack("{si so so}", "map", (int)map, "input",
                                                     json_text(task->skipped_input), "cause",
                                                     json_text(task->skip_cause)));
    }
    return skipped;
}

static json_t *notes_as_json(const struct job_state *job)
{
    json_t *notes = json_array();
    for (void *note = json_object_iter(job->notes); note;
         note = json_object_iter_next(job->notes, note))
        json_array_append_new(notes, json_string(json_object_iter_key(note)));
    return notes;
}

const char *exit_status_name(int status)
{
    return !status ? "succeeded" : status == STATUS_STOPPED ? "stopped" : "failed";
}

json_t *summary_as_json(const struct job_ending *ending)
{
    return json_pack("{si ss sf so* so so so so sO* so*}", "version", SUMMARY_VERSION, "status",
                     exit_status_name(ending->status), "seconds", (double)ending->elapsed / SECOND,
                     "error", ending->status == STATUS_SUCCEEDED ? NULL : json_text(ending->cause),
                     "counters", counters_to_json(ending->counters, true), "skipped",
                     skipped_as_json(ending->state), "notes", notes_as_json(ending->state),
                     "advice", advice_as_json(ending), "transport", ending->state->transport, "sql",
                     totals_of_query(ending));
}
