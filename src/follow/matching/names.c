#include "follow/matching/names.h"

#include "codec/codec.h"

#include <ctype.h>
#include <strings.h>

faro_bytes plain_name(const char *path)
{
    return codec_for_path(path) ? bytes_of(path, (size_t)(strrchr(path, '.') - path))
                                : faro_text(path);
}

faro_bytes unnumbered_name(const char *path)
{
    faro_bytes name = plain_name(path);
    size_t size = name.size;
    while (size && isdigit((unsigned char)path[size - 1]))
        size--;
    return size && size < name.size && path[size - 1] == '.' ? bytes_of(path, size - 1)
                                                             : FARO_EMPTY;
}

bool has_draft_name(const char *path)
{
    static const char *const extensions[] = {".tmp",      ".temp",     ".part",      ".partial",
                                             ".filepart", ".download", ".crdownload"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (!strcasecmp(extension, extensions[i]))
            return true;
    return false;
}

void earlier_names_begin(struct earlier_names *names, const char *path)
{
    const char *slash = strrchr(path, '/');
    names->plain = plain_name(path);
    names->place = slash ? (size_t)(slash + 1 - path) : 0;
    names->name = FARO_EMPTY;
}

/* Of the number or the date that starts a text. */
static size_t measure_stamp(faro_bytes text)
{
    size_t size = 0;
    if (bytes_equal(text, faro_text("old")))
        return text.size;
    while (size < text.size &&
           (isdigit((unsigned char)text.data[size]) || (size && strchr(".-_T:", text.data[size]))))
        size++;
    return size;
}

/* Takes the last directory out of the latest name, if there is one. */
static bool move_up(struct earlier_names *names)
{
    char *end = names->room + names->name.size;
    char *last = memrchr(names->room, '/', names->name.size);
    char *before = last ? memrchr(names->room, '/', (size_t)(last - names->room)) : NULL;
    if (before) {
        memmove(before, last, (size_t)(end - last));
        names->name.size -= (size_t)(last - before);
    }
    return before;
}

bool earlier_names_next(struct earlier_names *names)
{
    faro_bytes plain = names->plain;
    names->lay_above =
        names->name.size && !names->had_insertion && !names->lay_above && move_up(names);
    if (names->lay_above)
        return true;
    while (++names->place < plain.size && plain.size < sizeof names->room) {
        faro_bytes rest = bytes_after(plain, names->place + 1);
        size_t stamp = strchr(".-_", plain.data[names->place]) ? measure_stamp(rest) : 0;
        names->had_insertion = stamp < rest.size;
        if (!stamp || (names->had_insertion && rest.data[stamp - 1] != '.'))
            continue;
        faro_bytes extension = names->had_insertion ? bytes_after(rest, stamp - 1) : FARO_EMPTY;
        memcpy(names->room, plain.data, names->place);
        memcpy(names->room + names->place, extension.data, extension.size);
        names->name = bytes_of(names->room, names->place + extension.size);
        return true;
    }
    return false;
}

bool is_rotated_name(const char *path, const char *earlier, bool *has_insertion)
{
    struct earlier_names names;
    for (earlier_names_begin(&names, path); earlier_names_next(&names);) {
        *has_insertion = names.had_insertion;
        if (bytes_equal(names.name, plain_name(earlier)))
            return true;
    }
    return false;
}
