/* Digits, spaces and words in borrowed bytes. Only ASCII counts, whatever the locale. */
#ifndef FARO_BASE_ASCII_H
#define FARO_BASE_ASCII_H

#include "base/bytes.h"

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_all_digits(faro_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]))
            return false;
    return true;
}

/* What a hexadecimal digit stands for, or -1. */
static inline int hex_value(char digit)
{
    char letter = (char)(digit | ' ');
    return is_digit(digit) ? digit - '0' : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* The byte that the first two characters spell in hexadecimal, or -1. */
static inline int hex_byte(faro_bytes text)
{
    if (text.size < 2 || hex_value(text.data[0]) < 0 || hex_value(text.data[1]) < 0)
        return -1;
    return hex_value(text.data[0]) * 16 + hex_value(text.data[1]);
}

static inline bool is_white_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline faro_bytes trim_white_space(faro_bytes text)
{
    while (text.size && is_white_space(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_white_space(*text.data))
        text = bytes_after(text, 1);
    return text;
}

static inline faro_bytes after_sign(faro_bytes text)
{
    return bytes_after(text, text.size && (*text.data == '-' || *text.data == '+'));
}

static inline bool bytes_start_with(faro_bytes bytes, const char *start)
{
    return bytes.size >= strlen(start) && !memcmp(bytes.data, start, strlen(start));
}

static inline bool equal_but_for_case(faro_bytes a, faro_bytes b)
{
    return a.size == b.size && !strncasecmp(a.data, b.data, a.size);
}

/* In any case. */
static inline bool is_one_of(faro_bytes text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bytes_spell(text, words[i]))
            return true;
    return false;
}

/* Changes the text, and gives it back. NULL is fine. */
static inline char *make_lower_case(char *text)
{
    for (char *letter = text; letter && *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    return text;
}

#endif
