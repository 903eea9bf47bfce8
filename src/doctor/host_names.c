#include "doctor/host_names.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_DIGITS 9

/* A name around its last number before the domain. Without one, it is all prefix. */
struct name {
    faro_bytes prefix;
    const char *suffix;
    int digits;
    long number;
};

static struct name take_apart(const char *text)
{
    size_t end = isdigit((unsigned char)*text) ? strlen(text) : strcspn(text, ".");
    while (end && !isdigit((unsigned char)text[end - 1]))
        end--;
    size_t start = end;
    while (start && isdigit((unsigned char)text[start - 1]) && end - start < MOST_DIGITS)
        start--;
    if (start == end)
        return (struct name){faro_text(text), .suffix = ""};
    return (struct name){bytes_of(text, start), text + end, (int)(end - start),
                         strtol(text + start, NULL, 10)};
}

static int compare_families(const struct name *a, const struct name *b)
{
    int order = bytes_compare(a->prefix, b->prefix);
    order = order ? order : strcmp(a->suffix, b->suffix);
    return order ? order : !!a->digits - !!b->digits;
}

static int compare_names(const void *first, const void *second)
{
    const struct name *a = first, *b = second;
    int order = compare_families(a, b);
    order = order ? order : a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* As 10 follows 9 and 09, but not 009. */
static bool follows(const struct name *before, const struct name *name)
{
    return name->number == before->number + 1 &&
           name->digits == snprintf(NULL, 0, "%0*ld", before->digits, name->number);
}

/* Returns how many it has written, which is all unless `to` has grown past `limit`. */
static size_t fold_family(const struct name *names, size_t count, size_t limit, struct buffer *to)
{
    bool has_brackets = count > 1 && names->digits;
    size_t done = !names->digits;
    buffer_printf(to, "%.*s%s", (int)names->prefix.size, names->prefix.data,
                  has_brackets ? "[" : "");
    while (names->digits && done < count && (!done || to->size < limit)) {
        size_t last = done;
        while (last + 1 < count && follows(&names[last], &names[last + 1]))
            last++;
        buffer_printf(to, "%s%0*ld", done ? "," : "", names[done].digits, names[done].number);
        if (last > done)
            buffer_printf(to, "-%0*ld", names[last].digits, names[last].number);
        done = last + 1;
    }
    buffer_printf(to, "%s%s", has_brackets ? "]" : "", names->suffix);
    return done;
}

void host_names_fold(const char *const *texts, size_t count, size_t room, struct buffer *to)
{
    struct name *names = calloc(count + 1, sizeof *names);
    size_t done = 0, limit = to->size + room;
    if (!names) {
        to->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        names[i] = take_apart(texts[i]);
    qsort(names, count, sizeof *names, compare_names);
    while (done < count && to->size < limit) {
        size_t end = done + 1;
        while (end < count && !compare_families(&names[done], &names[end]))
            end++;
        buffer_printf(to, "%s", done ? "," : "");
        done += fold_family(names + done, end - done, limit, to);
    }
    if (done < count)
        buffer_printf(to, " and %zu more", count - done);
    free(names);
}
