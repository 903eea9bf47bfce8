#include "base/system/word_list.h"

void word_list_add(struct word_list *list, faro_bytes word)
{
    buffer_append(&list->text, word.data, word.size);
    buffer_append(&list->text, "", 1);
}

void word_list_printf(struct word_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&list->text, format, arguments);
    va_end(arguments);
    word_list_add(list, FARO_EMPTY);
}

bool word_list_finish(struct word_list *list)
{
    bool listed = !list->text.failed;
    list->words.count = 0;
    for (size_t at = 0; listed && at < list->text.size; at += strlen(list->text.data + at) + 1)
        listed = ARRAY_PUSH(&list->words, list->text.data + at);
    return listed && ARRAY_PUSH(&list->words, NULL);
}

void word_list_free(struct word_list *list)
{
    buffer_free(&list->text);
    ARRAY_FREE(&list->words);
}
