/* The text of --explain for one attempt: a section for each step, of items in wrapped lines. */
#ifndef FARO_ATTEMPT_TRANSCRIPT_H
#define FARO_ATTEMPT_TRANSCRIPT_H

#include "base/buffer.h"

enum explained_step {
    EXPLAINED_SPLIT,
    EXPLAINED_MAPPED,
    EXPLAINED_COMBINED,
    EXPLAINED_PARTITIONED,
    EXPLAINED_GROUPED,
    EXPLAINED_REDUCED,
    EXPLAINED_STEPS
};

struct section {
    struct buffer text;
    size_t column; /* 0 at the start of a line */
    bool full;     /* it takes no more */
};

/* A zeroed one is empty. transcript_finish frees it. */
struct transcript {
    struct section sections[EXPLAINED_STEPS];
    struct buffer item; /* being made */
};

/* These add to the item. Text is quoted unless it is a plain word, and never holds a control
 * character or bad UTF-8. */
void transcript_put(struct transcript *transcript, const char *format, ...) PRINTF_LIKE(2, 3);
void transcript_put_field(struct transcript *transcript, faro_bytes bytes, faro_type type);

enum placing {
    AS_HEADING, /* on a line of its own */
    AS_LINE,    /* starts an indented line */
    AS_WORD     /* follows the last, if the line has room */
};

/* Moves the item into a section. False if that is full. */
bool transcript_place(struct transcript *transcript, enum explained_step step,
                      enum placing placing);

/* Appends all sections, each ended by a form feed. */
void transcript_finish(struct transcript *transcript, struct buffer *to);
/* One section of what transcript_finish gave. */
faro_bytes transcript_section(const char *finished, enum explained_step step);

#endif
