#include "report/event_console.h"

#include "base/json_text.h"
#include "report/summary.h"

void console_tell_event(struct console *console, json_t *event)
{
    struct buffer line = {0};
    json_append(&line, event);
    buffer_printf(&line, "\n");
    if (!line.failed)
        console->write(console, stderr, line.data);
    buffer_free(&line);
    json_decref(event);
}

static void tell(struct observer *observer, json_t *event)
{
    console_tell_event((struct console *)observer, event);
}

static void tell_progress(struct observer *observer, const struct job_progress *progress)
{
    if (progress)
        tell(observer,
             json_pack("{ss si si sf sf sI sI ss? ss*}", "event", "progress", "step",
                       (int)progress->step, "stages", (int)progress->stages, "map",
                       progress->done[TASK_MAP], "reduce", progress->done[TASK_REDUCE], "retries",
                       (json_int_t)progress->retries, "skipped", (json_int_t)progress->skipped,
                       "waits_for", progress->waits_for, "label", progress->label));
}

static void tell_notice(struct observer *observer, const char *text)
{
    tell(observer, json_pack("{ss so}", "event", "notice", "text", json_text(text)));
}

static void tell_warning(struct observer *observer, const char *text)
{
    tell(observer, json_pack("{ss so}", "event", "warning", "text", json_text(text)));
}

static void tell_printed(struct observer *observer, const char *source, const char *text)
{
    if (*text)
        tell(observer, json_pack("{ss ss? so}", "event", "printed", "source", source, "text",
                                 json_text(text)));
}

static void tell_ending(struct observer *observer, const struct job_ending *ending)
{
    struct buffer text = {0};
    summary_as_text(ending, ((struct console *)observer)->settings, false, &text);
    struct task_name task = task_to_replay(ending);
    tell(observer, json_pack("{ss so so sI ss}", "event", "ended", "summary",
                             summary_as_json(ending), "text", json_text(buffer_text(&text)), "maps",
                             (json_int_t)ending->state->task_counts[TASK_MAP], "task",
                             task.splits ? task_name_format(task).text : ""));
    buffer_free(&text);
}

void console_tell_events(struct console *console)
{
    console->observer = (struct observer){tell_progress, tell_notice, tell_printed, tell_ending,
                                          .warning = tell_warning};
}
