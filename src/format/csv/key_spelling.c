#include "format/csv/key_spelling.h"

#include "format/csv/table.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#define NO_BREAK_SPACE "\xc2\xa0"

int key_spelling_read(struct key_spelling *spelling, const struct params *params,
                      struct error *error)
{
    const char *letters = params_get(params, PARAM_TABLE_CASE);
    const char *zeros = params_get(params, PARAM_TABLE_ZEROS);
    const char *point = params_get(params, PARAM_TABLE_DECIMAL);
    bool trims = false;
    *spelling = (struct key_spelling){.point = (char)(point ? *point : '.')};
    if (params_get_bool(params, PARAM_TABLE_TRIM, &trims, error))
        return -1;
    spelling->changes = trims ? SPELL_TRIMMED : 0;
    spelling->undecided = params_get(params, PARAM_TABLE_TRIM) ? 0 : SPELL_TRIMMED;

    if (!letters)
        spelling->undecided |= SPELL_LOWER;
    else if (!strcmp(letters, "lower") || !strcmp(letters, "upper"))
        spelling->changes |= *letters == 'l' ? SPELL_LOWER : SPELL_UPPER;
    else if (strcmp(letters, "keep") != 0)
        return error_permanent(error, "%s must be keep, lower or upper, not '%s'", PARAM_TABLE_CASE,
                               letters);
    if (!zeros)
        spelling->undecided |= SPELL_WITHOUT_ZEROS;
    else if (!strcmp(zeros, "drop"))
        spelling->changes |= SPELL_WITHOUT_ZEROS;
    else if (strcmp(zeros, "keep") != 0)
        return error_permanent(error, "%s must be keep or drop, not '%s'", PARAM_TABLE_ZEROS,
                               zeros);
    return 0;
}

static size_t size_of_space(const char *at, size_t room)
{
    if (room >= 2 && !memcmp(at, NO_BREAK_SPACE, 2))
        return 2;
    return room && (*at == ' ' || *at == '\t');
}

/* The reader trims only plain spaces, and only outside quotes. */
static faro_bytes trim(faro_bytes text)
{
    for (size_t size; (size = size_of_space(text.data, text.size));)
        text = bytes_after(text, size);
    for (size_t size = 1; size <= MIN(text.size, 2);) {
        bool is_space = size_of_space(text.data + text.size - size, size) == size;
        text.size -= is_space ? size : 0;
        size = is_space ? 1 : size + 1;
    }
    return text;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

/* False if the text is no plain number. It goes by the digits, so nothing is rounded. */
static bool append_without_zeros(faro_bytes text, char point, struct buffer *to)
{
    bool is_negative = text.size && *text.data == '-';
    const char *first = text.data + is_negative, *end = text.data + text.size;
    const char *whole_end = skip_digits(first, end);
    if (whole_end == first ||
        (whole_end < end && (*whole_end != point || skip_digits(whole_end + 1, end) < end)))
        return false;
    while (first + 1 < whole_end && *first == '0')
        first++;
    while (end > whole_end && (end[-1] == '0' || end[-1] == point))
        end--;
    if (is_negative && (end > first + 1 || *first != '0'))
        buffer_append(to, "-", 1);
    buffer_append(to, first, (size_t)(end - first));
    return true;
}

static int append_beyond_ascii(faro_bytes text, bool is_upper, struct buffer *to,
                               struct error *error)
{
    static locale_t utf8; /* slow to load, and the same for all in the process */
    if (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
        return error_permanent(error, "%s needs the locale C.UTF-8, which this host lacks",
                               PARAM_TABLE_CASE);
    locale_t outer = uselocale(utf8);
    for (size_t size; text.size; text = bytes_after(text, size)) {
        char changed[MB_LEN_MAX];
        wchar_t letter;
        size = mbrtowc(&letter, text.data, text.size, &(mbstate_t){0});
        if (size > text.size) {
            buffer_append(to, text.data, size = 1);
            continue;
        }
        wint_t spelled = is_upper ? towupper((wint_t)letter) : towlower((wint_t)letter);
        buffer_append(to, changed, wcrtomb(changed, (wchar_t)spelled, &(mbstate_t){0}));
    }
    uselocale(outer);
    return 0;
}

static int append_in_one_case(faro_bytes text, bool is_upper, struct buffer *to,
                              struct error *error)
{
    size_t start = to->size;
    char *changed = buffer_extend(to, text.size), first = is_upper ? 'a' : 'A';
    unsigned seen = 0;
    for (size_t i = 0; changed && i < text.size; i++) {
        seen |= (unsigned char)text.data[i];
        changed[i] = (char)(text.data[i] ^ ((unsigned)(text.data[i] - first) < 26 ? ' ' : 0));
    }
    if (LIKELY(seen < 0x80))
        return 0;
    buffer_truncate(to, start);
    return append_beyond_ascii(text, is_upper, to, error);
}

int respell_fields(struct key_spelling spelling, faro_bytes fields, struct buffer *to,
                   struct error *error)
{
    to->size = 0;
    for (faro_bytes text; cut_field(&fields, &text); buffer_append(to, "", 1)) {
        if (spelling.changes & SPELL_TRIMMED)
            text = trim(text);
        if (spelling.changes & SPELL_WITHOUT_ZEROS &&
            append_without_zeros(text, spelling.point, to))
            continue;
        if (!(spelling.changes & (SPELL_LOWER | SPELL_UPPER)))
            buffer_append(to, text.data, text.size);
        else if (append_in_one_case(text, spelling.changes & SPELL_UPPER, to, error))
            return -1;
    }
    return to->failed ? error_no_memory(error) : 0;
}
