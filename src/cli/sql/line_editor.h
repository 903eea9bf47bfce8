/* Reading lines from the terminal: with editing and history if readline or libedit loads. */
#ifndef FARO_CLI_SQL_LINE_EDITOR_H
#define FARO_CLI_SQL_LINE_EDITOR_H

#include "base/buffer.h"

/* A process has one. Its holder closes it. */
struct line_editor {
    /* All NULL without a library. */
    char *(*readline)(const char *prompt);
    void (*add_history)(const char *line);
    int (*read_history)(const char *path);
    int (*write_history)(const char *path);
    void (*stifle_history)(int most);
    struct buffer history_file; /* or empty */
};

enum line_outcome { LINE_READ, LINE_INTERRUPTED, LINE_END, LINE_STOPPED };

void line_editor_open(struct line_editor *editor);
/* Appends the line, with its end. Ctrl-C interrupts it, and any other stop signal stops it. */
enum line_outcome line_editor_read(struct line_editor *editor, const char *prompt,
                                   struct buffer *to);
void line_editor_remember(struct line_editor *editor, const char *text);
void line_editor_close(struct line_editor *editor);

#endif
