#include "cli/job_events.h"

#include "base/clock.h"
#include "base/json_text.h"

/* A quick job shows no progress. */
#define FIRST_BAR (300 * MILLISECOND)
#define FIRST_LINE (5 * SECOND)

static void show_progress(struct job_events *events, const json_t *event)
{
    struct job_progress progress = {(uint32_t)number_field(event, "step"),
                                    (uint32_t)number_field(event, "stages"),
                                    {real_field(event, "map"), real_field(event, "reduce")},
                                    clock_now() - events->began,
                                    number_field(event, "retries"),
                                    .waits_for =
                                        json_string_value(json_object_get(event, "waits_for")),
                                    .label = json_string_value(json_object_get(event, "label"))};
    if (events->shown->columns ? progress.elapsed >= FIRST_BAR
                               : progress.elapsed >= FIRST_LINE && events->logs_progress)
        events->shown->observer.progress(&events->shown->observer, &progress);
}

static void take_event(struct job_events *events, json_t *event)
{
    struct observer *shown = &events->shown->observer;
    const char *kind = text_field(event, "event"), *text = text_field(event, "text");
    if (!strcmp(kind, "ended")) {
        json_decref(events->ending);
        events->ending = json_incref(event);
        events->summary = json_object_get(event, "summary");
    } else if (events->intercept && events->intercept(events->context, event)) {
        return;
    } else if (!strcmp(kind, "progress")) {
        show_progress(events, event);
    } else if (!strcmp(kind, "printed")) {
        shown->printed(shown, json_string_value(json_object_get(event, "source")), text);
    } else {
        (strcmp(kind, "notice") ? shown->warning : shown->notice)(shown, text);
    }
}

static void take_lines(struct console *console, FILE *stream, const char *text)
{
    (void)stream;
    struct job_events *events = (struct job_events *)console;
    for (faro_bytes rest = faro_text(text), line; faro_next_line(&rest, &line);) {
        json_t *event = json_loadb(line.data, line.size, 0, NULL);
        if (event)
            take_event(events, event);
        else
            buffer_printf(&events->refusal, "%.*s", (int)line.size, line.data);
        json_decref(event);
    }
}

int job_events_run(struct job_events *events, const struct submit_options *submit,
                   const struct run_options *options, struct error *error)
{
    struct run_options telling = *options;
    telling.tells_events = true;
    events->lines.write = take_lines;
    events->began = clock_now();
    int status = follow_job(submit, &telling, &events->lines, error);
    const char *refusal = buffer_text(&events->refusal);
    if (status > 0)
        error_set(error, "%s",
                  events->summary
                      ? text_field(events->summary, "error")
                      : refusal + (starts_with(refusal, "faro: ") ? strlen("faro: ") : 0));
    return status;
}

void job_events_free(struct job_events *events)
{
    json_decref(events->ending);
    buffer_free(&events->refusal);
}
