#include "attempt/transcript.h"

#include "base/escape.h"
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

static bool is_plain_word(faro_bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size)
        if (!(size = printable_size(bytes_after(text, at))) || strchr(" ,()[]\"\\", text.data[at]))
            return false;
    return text.size && text.size <= FIELD_MAX;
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
        append_quoted(&transcript->item, bytes, FIELD_MAX);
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
