#include "report/bulletin.h"

#include "base/json_text.h"
#include "report/summary.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int bulletin_open(struct error *error)
{
    int file = memfd_create("faro-bulletin", MFD_CLOEXEC);
    return file < 0 ? error_system(error, "cannot make a file in memory for --web") : file;
}

void bulletin_post_line(struct console *console, const char *line)
{
    const struct bulletin *bulletin = console->bulletin;
    if (bulletin && bulletin->relay)
        bulletin->relay(console, line);
    else if (bulletin && bulletin->file >= 0)
        dprintf(bulletin->file, "%s\n", line);
}

void bulletin_post(struct console *console, json_t *news)
{
    struct buffer line = {0};
    json_append(&line, news);
    if (!line.failed)
        bulletin_post_line(console, line.data);
    buffer_free(&line);
    json_decref(news);
}

static void post_launch(struct observer *observer, uint64_t launch_id)
{
    bulletin_post((struct console *)observer, json_pack("{so}", "launch", json_hash(launch_id)));
}

static void post_ending(struct observer *observer, const struct job_ending *ending)
{
    struct console *console = (struct console *)observer;
    const struct bulletin *bulletin = console->bulletin;
    struct buffer cause = {0};
    if (ending->status != STATUS_SUCCEEDED)
        secrets_hide_in_cause(bulletin->secrets ? bulletin->secrets : &(struct secrets){0},
                              ending->cause, &cause);
    bulletin_post(console,
                  json_pack("{ss so sb}", "status", exit_status_name(ending->status), "error",
                            json_text(buffer_text(&cause)), "wrote_log", ending->wrote_log));
    buffer_free(&cause);
    bulletin->ended(observer, ending);
}

void bulletin_attach(struct console *console)
{
    console->bulletin->ended = console->observer.ended;
    console->observer.ended = post_ending;
    console->observer.launched = post_launch;
}

void bulletin_read_on(int file, uint64_t *offset, json_t *news)
{
    struct buffer text = {0};
    char chunk[16 * KIB];
    for (ssize_t got; !text.failed &&
                      (got = pread(file, chunk, sizeof chunk, (off_t)(*offset + text.size))) > 0;)
        buffer_append(&text, chunk, (size_t)got);
    for (const char *line = buffer_text(&text), *end; (end = strchr(line, '\n')); line = end + 1) {
        json_t *posted = json_loadb(line, (size_t)(end - line), 0, NULL);
        json_object_update(news, posted);
        json_decref(posted);
        *offset += (uint64_t)(end + 1 - line);
    }
    buffer_free(&text);
}
