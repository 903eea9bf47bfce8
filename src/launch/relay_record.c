#include "launch/relay_record.h"

/* A record is one line, BEGIN, type, text, END, because mpirun passes a line on whole if it can. */
#define BEGIN '\036'
#define END '\037'
#define NEWLINE_IN_TEXT '\035'

void relay_record_write(FILE *to, enum relay_record type, const char *text)
{
    static const char marks[] = {'\n', BEGIN, END, NEWLINE_IN_TEXT, '\0'};
    flockfile(to);
    fprintf(to, "%c%c", BEGIN, type);
    while (*text) {
        size_t plain = strcspn(text, marks);
        fwrite(text, 1, plain, to);
        text += plain;
        if (*text)
            fputc(*text++ == '\n' ? NEWLINE_IN_TEXT : '?', to);
    }
    fprintf(to, "%c\n", END);
    fflush(to);
    funlockfile(to);
}

static void restore_newlines(struct buffer *record)
{
    size_t kept = 0;
    for (size_t i = 0; i < record->size; i++) {
        char byte = record->data[i];
        if (byte != '\n') /* that is the end of another record's line */
            record->data[kept++] = (char)(byte == NEWLINE_IN_TEXT ? '\n' : byte);
    }
    buffer_truncate(record, kept);
}

bool relay_record_take(struct buffer *received, struct buffer *record)
{
    buffer_truncate(record, 0);
    for (char *end;
         !record->size && received->size && (end = memchr(received->data, END, received->size));) {
        char *front = received->data, *begin = memrchr(front, BEGIN, (size_t)(end - front));
        if (begin) {
            buffer_append(record, begin + 1, (size_t)(end - begin - 1));
            restore_newlines(record);
        }
        /* What stands before it stays if that holds the start of an interrupted record. */
        size_t kept = begin && memchr(front, BEGIN, (size_t)(begin - front)) ? begin - front : 0;
        size_t rest = received->size - (size_t)(end + 1 - front);
        memmove(front + kept, end + 1, rest);
        buffer_truncate(received, kept + rest);
    }
    return record->size > 0;
}
