#include "report/console.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "report/explanation.h"
#include "report/summary.h"
#include "streaming/files/command_names.h"

/* A log gets a line when a phase has advanced by this much, or a query is at another stage, but no
 * oftener than this. */
#define LINE_STEP 5
#define LINE_INTERVAL SECOND
/* While the job waits, it gets one this often. */
#define WAIT_INTERVAL (10 * SECOND)
#define ROOM_FOR_LABEL 30
#define MAX_NOTICES 50
#define MAX_PRINTED (64 * KIB)

static void write_now(struct console *console, FILE *stream, const char *text)
{
    (void)console;
    fputs(text, stream);
    fflush(stream);
}

/* A bar is the only text that does not end its line. */
void console_relay(struct console *console, const char *text)
{
    struct buffer whole = {0};
    buffer_printf(&whole, "%s%s", console->bar_shown ? "\r\033[K" : "", text);
    console->bar_shown = console->columns && *text && text[strlen(text) - 1] != '\n';
    console->write(console, stderr, buffer_text(&whole));
    buffer_free(&whole);
}

/* Frees the text. */
static void say(struct console *console, struct buffer *text)
{
    console_relay(console, buffer_text(text));
    buffer_free(text);
}

/* The same, for Faro's account of a job. */
static void say_with_commands(struct console *console, struct buffer *text)
{
    struct buffer whole = {0};
    append_with_whole_commands(&whole, buffer_text(text), &console->settings->request);
    buffer_free(text);
    say(console, &whole);
}

static void put_commands_into(const struct console *console, json_t *object, const char *field)
{
    struct buffer whole = {0};
    append_with_whole_commands(&whole, text_field(object, field), &console->settings->request);
    if (whole.size)
        json_object_set_new(object, field, json_text(whole.data));
    buffer_free(&whole);
}

/* The JSON object stands in for Faro's own account, but not for what the job prints. */
static bool shows_progress(const struct console *console)
{
    return !console->quiet && !console->json;
}

static int percent(const struct job_progress *progress, enum task_kind kind)
{
    return (int)(100 * progress->done[kind]);
}

static void describe_progress(const struct job_progress *progress, int bar_width, struct buffer *to)
{
    if (progress->step)
        buffer_printf(to, "%s %u  ", progress->label ? "stage" : "step", progress->step);
    else if (progress->label)
        buffer_printf(to, "last stage  ");
    for (enum task_kind kind = 0; kind < progress->stages; kind++) {
        buffer_printf(to, "%s%s ", kind ? "  " : "", task_kind_name(kind));
        for (int cell = 0; cell < bar_width; cell++)
            buffer_printf(to, "%s%c%s", cell ? "" : "[",
                          cell < percent(progress, kind) * bar_width / 100 ? '#' : '.',
                          cell + 1 < bar_width ? "" : "] ");
        buffer_printf(to, "%3d%%", percent(progress, kind));
    }
    buffer_printf(to, "%s%s", progress->stages ? "  " : "",
                  format_duration(progress->elapsed).text);
    if (progress->retries)
        buffer_printf(to, "  %lld retried", (long long)progress->retries);
    if (progress->skipped)
        buffer_printf(to, "  %lld skipped", (long long)progress->skipped);
    if (progress->waits_for)
        buffer_printf(to, "  waiting for %s", progress->waits_for);
    if (progress->label)
        buffer_printf(to, "  (%s)", progress->label);
}

/* The bars make way for the cause of a wait, and leave a label some room. */
static int width_of_bars(const struct console *console, const struct job_progress *progress)
{
    int room = console->columns - 56 - (progress->label ? ROOM_FOR_LABEL : 0);
    return progress->waits_for ? 0 : MIN(room / 2, 30);
}

static void cut_between_characters(struct buffer *text, size_t most)
{
    while (most && most < text->size && continues_character(text->data[most]))
        most--;
    buffer_truncate(text, MIN(text->size, most));
}

static bool line_is_due(struct console *console, const struct job_progress *progress)
{
    int64_t since = clock_now() - console->line_at;
    bool has_news = progress->waits_for && (!console->said_it_waits || since >= WAIT_INTERVAL);
    has_news |= progress->label && progress->step != console->line_step;
    for (enum task_kind kind = 0; kind < progress->stages; kind++)
        has_news |= percent(progress, kind) / LINE_STEP != console->line_percents[kind] / LINE_STEP;
    if (console->line_at && (!has_news || since < LINE_INTERVAL))
        return false;
    console->line_at = clock_now();
    console->line_step = progress->step;
    console->said_it_waits = progress->waits_for;
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        console->line_percents[kind] = percent(progress, kind);
    return true;
}

static void show_progress(struct observer *observer, const struct job_progress *progress)
{
    struct console *console = (struct console *)observer;
    struct buffer text = {0};
    if (!shows_progress(console) || !progress)
        return;
    if (console->columns) {
        describe_progress(progress, width_of_bars(console, progress), &text);
        cut_between_characters(&text, (size_t)console->columns - 1);
        say(console, &text);
    } else if (line_is_due(console, progress)) {
        buffer_printf(&text, "faro: ");
        describe_progress(progress, 0, &text);
        buffer_printf(&text, "\n");
        say(console, &text);
    }
}

static void show_notice(struct observer *observer, const char *notice)
{
    struct console *console = (struct console *)observer;
    struct buffer text = {0};
    if (!shows_progress(console) || ++console->notices > MAX_NOTICES + 1)
        return;
    if (console->notices > MAX_NOTICES)
        notice = "further events are only in the job's log";
    append_lines(&text, "faro: ", "  ", notice);
    say_with_commands(console, &text);
}

static void show_warning(struct observer *observer, const char *warning)
{
    struct buffer text = {0};
    append_lines(&text, "faro: ", "  ", warning);
    say((struct console *)observer, &text);
}

static void show_printed(struct observer *observer, const char *source, const char *printed)
{
    struct console *console = (struct console *)observer;
    struct buffer text = {0};
    char label[64] = "";
    if (console->quiet || console->printed_bytes > MAX_PRINTED)
        return;
    if (source)
        snprintf(label, sizeof label, "[%s] ", source);
    append_lines(&text, label, label, printed);
    console->printed_bytes += text.size;
    if (console->printed_bytes > MAX_PRINTED)
        buffer_printf(&text, "faro: what further tasks print is only in the job's log\n");
    say(console, &text);
}

static void show_explanation(struct console *console, const struct job_state *job)
{
    struct buffer text = {0};
    if (params_is_on(&console->settings->request.params, PARAM_EXPLAIN))
        explanation_as_text(job, &text);
    if (text.size) {
        console_relay(console, "");
        console->write(console, stdout, text.data);
    }
    buffer_free(&text);
}

/* Returns whether there is one. */
static bool append_replay_command(const struct console *console, struct task_name task,
                                  struct buffer *to)
{
    const char *command = console->replay_command;
    const char *mark = command && task.splits ? strstr(command, REPLAYED_TASK) : NULL;
    if (mark)
        buffer_printf(to, "%.*s%s%s", (int)(mark - command), command, task_name_format(task).text,
                      mark + strlen(REPLAYED_TASK));
    return mark;
}

static void offer_replay(struct console *console, const struct job_ending *ending)
{
    struct buffer text = {0};
    buffer_printf(&text, "faro: to run %s alone in one process, as for a debugger:\n  ",
                  ending->status == STATUS_FAILED ? "that attempt" : "the first skipped map");
    if (append_replay_command(console, task_to_replay(ending), &text)) {
        buffer_printf(&text, "\n");
        say(console, &text);
    }
    buffer_free(&text);
}

static void show_ending(struct observer *observer, const struct job_ending *ending)
{
    struct console *console = (struct console *)observer;
    struct buffer text = {0};
    show_explanation(console, ending->state);
    summary_as_text(ending, console->settings, !shows_progress(console), &text);
    say_with_commands(console, &text);
    offer_replay(console, ending);
    if (!console->json)
        return;
    json_t *summary = summary_as_json(ending);
    json_t *skipped = json_object_get(summary, "skipped");
    put_commands_into(console, summary, "error");
    for (size_t i = 0; i < json_array_size(skipped); i++)
        put_commands_into(console, json_array_get(skipped, i), "cause");
    if (append_replay_command(console, task_to_replay(ending), &text))
        json_object_set_new(summary, "replay", json_text(buffer_text(&text)));
    buffer_truncate(&text, 0);
    char *dumped = json_dumps(summary, JSON_REAL_PRECISION(9));
    buffer_printf(&text, "%s\n", dumped ? dumped : "");
    console->write(console, stdout, buffer_text(&text));
    buffer_free(&text);
    free(dumped);
    json_decref(summary);
}

void console_init(struct console *console)
{
    console->observer = (struct observer){show_progress, show_notice, show_printed, show_ending,
                                          .warning = show_warning};
    console->write = write_now;
}
