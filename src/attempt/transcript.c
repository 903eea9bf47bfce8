#include "attempt/transcript.h"

#include "format/writable.h"

#define LINE_WIDTH 79
#define FIELD_MAX 200
#define SECTION_MAX (16 * KIB)
#define SECTION_END '\f'

void transcript_put(struct transcript *transcript, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&transcript->item, format, arguments);
    va_end(arguments);
}

/* The size of the first character, or 0 if it is malformed, or would steer a terminal or hide. */
static size_t printable_size(faro_bytes text)
{
    static const uint32_t least[] = {0, 0, 0xa1, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    uint32_t code = bytes[0] & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_hidden = (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
                     (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[size] || code > 0x10ffff || is_surrogate || is_hidden ? 0 : size;
}

static bool is_plain_word(faro_bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size)
        if (!(size = printable_size(bytes_after(text, at))) || strchr(" ,()[]\"\\", text.data[at]))
            return false;
    return text.size && text.size <= FIELD_MAX;
}

static void append_quoted(struct buffer *to, faro_bytes text)
{
    static const char special[] = "\t\n\r\"\\", letters[] = "tnr\"\\";
    size_t at = 0;
    buffer_printf(to, "\"");
    for (size_t size; at < MIN(text.size, FIELD_MAX); at += MAX(size, 1)) {
        const char *found = memchr(special, text.data[at], sizeof special - 1);
        size = printable_size(bytes_after(text, at));
        if (found)
            buffer_printf(to, "\\%c", letters[found - special]);
        else if (size)
            buffer_append(to, text.data + at, size);
        else
            buffer_printf(to, "\\x%02x", (unsigned char)text.data[at]);
    }
    buffer_printf(to, "\"");
    if (at < text.size)
        buffer_printf(to, "...(%zu bytes)", text.size);
}

void transcript_put_field(struct transcript *transcript, faro_bytes bytes, faro_type type)
{
    struct error ignored;
    if (type == FARO_LONG || type == FARO_DOUBLE)
        writable_print(writable_for_type(type), bytes, &transcript->item, &ignored);
    else if (type == FARO_NONE)
        buffer_printf(&transcript->item, "-");
    else if (is_plain_word(bytes))
        buffer_append(&transcript->item, bytes.data, bytes.size);
    else
        append_quoted(&transcript->item, bytes);
}

static void end_line(struct section *section)
{
    if (section->column)
        buffer_printf(&section->text, "\n");
    section->column = 0;
}

static void place(struct section *section, faro_bytes item, enum placing placing)
{
    if (placing != AS_WORD || section->column + 1 + item.size > LINE_WIDTH)
        end_line(section);
    int indent = section->column ? 1 : placing == AS_HEADING ? 2 : 4;
    buffer_printf(&section->text, "%*s%.*s", indent, "", (int)item.size, item.data);
    section->column += (size_t)indent + item.size;
    if (placing == AS_HEADING)
        end_line(section);
}

bool transcript_place(struct transcript *transcript, enum explained_step step, enum placing placing)
{
    struct section *section = &transcript->sections[step];
    if (!section->full && section->text.size >= SECTION_MAX) {
        section->full = true;
        place(section, faro_text("... and more, which is not shown"), AS_LINE);
    }
    if (!section->full)
        place(section, buffer_bytes(&transcript->item), placing);
    section->text.failed |= transcript->item.failed;
    buffer_truncate(&transcript->item, 0);
    return !section->full;
}

void transcript_finish(struct transcript *transcript, struct buffer *to)
{
    for (enum explained_step step = 0; step < EXPLAINED_STEPS; step++) {
        struct section *section = &transcript->sections[step];
        end_line(section);
        buffer_printf(to, "%s%c", buffer_text(&section->text), SECTION_END);
        to->failed |= section->text.failed;
        buffer_free(&section->text);
    }
    buffer_free(&transcript->item);
}

faro_bytes transcript_section(const char *finished, enum explained_step step)
{
    const char *end = strchrnul(finished, SECTION_END);
    for (; step > 0; step--) {
        finished = end + !!*end;
        end = strchrnul(finished, SECTION_END);
    }
    return bytes_of(finished, (size_t)(end - finished));
}
