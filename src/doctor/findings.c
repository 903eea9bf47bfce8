#include "doctor/findings.h"

#include "base/units.h"

#define CHECK_NAME(constant, name) name,

const char *check_name(enum check check)
{
    static const char *const names[] = {CHECKS(CHECK_NAME)};
    return names[check];
}

const char *level_name(enum level level)
{
    static const char *const names[] = {"ok", "skipped", "warning", "problem"};
    return names[level];
}

static bool agrees(const struct finding *finding, struct remark remark, const struct buffer *text)
{
    const struct remark *first = &finding->first;
    return first->check == remark.check && first->level == remark.level &&
           !first->host == !remark.host &&
           bytes_equal(buffer_bytes(&finding->text), buffer_bytes(text)) &&
           !strcmp(first->after ? first->after : "", remark.after ? remark.after : "");
}

/* Takes the text. NULL if memory ran out. */
static struct finding *find_or_add(struct findings *findings, struct remark remark,
                                   struct buffer *text)
{
    struct finding *finding = NULL;
    for (size_t i = 0; !finding && i < findings->list.count; i++)
        if (agrees(&findings->list.items[i], remark, text))
            finding = &findings->list.items[i];
    if (!finding && !text->failed &&
        ARRAY_PUSH(&findings->list, (struct finding){remark, *text, .least = remark.size}))
        return &findings->list.items[findings->list.count - 1];
    buffer_free(text);
    return finding;
}

void findings_add(struct findings *findings, struct remark remark, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    struct finding *finding = find_or_add(findings, remark, &text);
    if (!finding) {
        findings->failed = true;
        return;
    }
    finding->least = MIN(finding->least, remark.size);
    finding->most = MAX(finding->most, remark.size);
    /* The ranks of one host come together. */
    size_t count = finding->hosts.count;
    if (remark.host && (!count || finding->hosts.items[count - 1] != remark.host))
        findings->failed |= !ARRAY_PUSH(&finding->hosts, remark.host);
}

size_t findings_count(const struct findings *findings, enum level level)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->list.count; i++)
        count += findings->list.items[i].first.level == level;
    return count;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        buffer_free(&findings->list.items[i].text);
        ARRAY_FREE(&findings->list.items[i].hosts);
    }
    ARRAY_FREE(&findings->list);
}

void finding_describe(const struct finding *finding, struct buffer *to)
{
    struct short_text least = format_size(finding->least), most = format_size(finding->most);
    const char *unit = finding->first.is_rate ? "/s" : "";
    buffer_printf(to, "%s", buffer_text(&finding->text));
    if (!finding->first.after)
        return;
    if (strcmp(least.text, most.text) != 0)
        buffer_printf(to, "%s%s to ", least.text, unit);
    buffer_printf(to, "%s%s%s", most.text, unit, finding->first.after);
}
