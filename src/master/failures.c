/* What the log and the user are told of attempts that fail. */
#include "history/outline.h"
#include "master/state.h"

#include <stdio.h>

#define RANGES_NAMED 3

static struct task_record *record_of(const struct step *step, struct attempt_id attempt)
{
    return &step->records[attempt.kind][attempt.task];
}

void step_describe_input(const struct step *step, uint32_t map, size_t most, struct buffer *to)
{
    const struct edge *edge = edge_of_map(&step_spec(step)->inputs, map);
    struct input_range name;
    if (edge->step && step_label(step))
        buffer_printf(to, "the rows of stage %u, part %u", edge->step, map - edge->first_map);
    else if (edge->step)
        buffer_printf(to, PARTITION_NAME, edge->step, map - edge->first_map);
    else if (step_spec(step)->records_itself &&
             split_next_range((faro_bytes[]){step->plan.plan.splits.items[map]}, &name))
        buffer_printf(to, "%s %u", name.path, (unsigned)name.start);
    else
        split_describe(step->plan.plan.splits.items[map], most, to);
}

struct short_text span_name(struct attempt_id attempt, uint32_t splits)
{
    struct short_text name;
    if (splits > 1)
        snprintf(name.text, sizeof name.text, "maps %u-%u", attempt.task,
                 attempt.task + splits - 1);
    else
        snprintf(name.text, sizeof name.text, "%s %u", task_kind_name(attempt.kind), attempt.task);
    return name;
}

void step_note_failure(struct step *step, uint32_t splits)
{
    const struct reported_result *reported = step->master->reported;
    if (reported->attempt.kind == TASK_RESTORE)
        return;
    struct task_record *record = record_of(step, reported->attempt) + splits - 1;
    json_t *event =
        event_fail(reported->attempt, reported->rank, reported->result.cause, reported->printed);
    step_log(step, event_with_facts(event_with_splits(event, splits), &reported->facts));
    record->failures++;
    free(record->last_failure);
    if (asprintf(&record->last_failure, "on rank %d (%s): %s", reported->rank,
                 master_cluster(step->master)->world->peers[reported->rank].host,
                 reported->result.cause) < 0)
        record->last_failure = NULL;
}

static const char *last_failure(const struct step *step, struct attempt_id attempt)
{
    const char *failure = record_of(step, attempt)->last_failure;
    return failure ? failure : "for a cause that was lost";
}

static void append_printed(const struct step *step, struct buffer *to)
{
    if (*step->master->reported->printed)
        buffer_printf(to, PRINTED_LABEL "%s", step->master->reported->printed);
}

void step_skip_map(struct step *step, struct attempt_id attempt)
{
    struct buffer input = {0}, cause = {0};
    step->master->skipped_maps++;
    step->master->failures_of_skipped += record_of(step, attempt)->failures;
    /* It may have failed only because this master is fenced off. Then the line must not count. */
    master_issue(step->master, (struct file_action){.type = FILE_CHECK});
    step_describe_input(step, attempt.task, SIZE_MAX, &input);
    buffer_printf(&cause, "%s", last_failure(step, attempt));
    append_printed(step, &cause);
    step_log(step, input.failed || cause.failed
                       ? NULL
                       : event_skip(attempt.task, buffer_text(&input), buffer_text(&cause)));
    buffer_free(&input);
    buffer_free(&cause);
}

void step_fail_job(struct step *step, struct attempt_id attempt)
{
    struct buffer text = {0};
    uint32_t failures = record_of(step, attempt)->failures;
    if (step_label(step)) {
        buffer_printf(&text, "in ");
        append_stage_name(&text, step->number, step_label(step));
        buffer_printf(&text, ", ");
    } else if (step->number != OUTPUT_STEP) {
        buffer_printf(&text, "in step %u (%s), ", step->number, step_spec(step)->name);
    }
    buffer_printf(&text, "%s %u failed ", task_kind_name(attempt.kind), attempt.task);
    if (failures > 1)
        buffer_printf(&text, "%u times, last ", failures);
    buffer_printf(&text, "%s", last_failure(step, attempt));
    if (attempt.kind == TASK_MAP) {
        buffer_printf(&text, "\nits input: ");
        step_describe_input(step, attempt.task, RANGES_NAMED, &text);
    }
    append_printed(step, &text);
    /* Unless the failure is for good, an earlier split of the span may have had a part in it. */
    const struct reported_result *reported = step->master->reported;
    uint32_t first = reported->result.permanent ? attempt.task : reported->attempt.task;
    step->master->failed_task =
        (struct task_name){step->number, attempt.kind, first, attempt.task - first + 1};
    master_abort(step->master, STATUS_FAILED, "%s", buffer_text(&text));
    buffer_free(&text);
}

/* A failure is told only now, so that a job which fails for good has one message. */
void step_tell_of_recovery(struct step *step, struct attempt_id task)
{
    const struct reported_result *reported = step->master->reported;
    struct task_record *record = record_of(step, task);
    if (record->last_failure)
        master_notice(step->master, "%s succeeded on rank %d after it failed %s",
                      span_name(task, 1).text, reported->rank, record->last_failure);
    free(record->last_failure);
    record->last_failure = NULL;
}

void step_note_ban(struct step *step, int rank)
{
    step_log(step, event_rank_banned(rank));
    master_notice(step->master, "rank %d on %s keeps failing tasks, and gets no more", rank,
                  master_cluster(step->master)->world->peers[rank].host);
}
