/* Arguments or an environment for a new process. */
#ifndef FARO_BASE_SYSTEM_WORD_LIST_H
#define FARO_BASE_SYSTEM_WORD_LIST_H

#include "base/buffer.h"

/* Strings one after another, each with its NUL, and a list of them that ends in NULL. A zeroed one
 * is empty; its holder frees it. */
struct word_list {
    struct buffer text;
    ARRAY(char *) words;
};

void word_list_add(struct word_list *list, faro_bytes word);
void word_list_printf(struct word_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fills `words`; false if memory ran out at any point. */
bool word_list_finish(struct word_list *list);
void word_list_free(struct word_list *list);

#endif
