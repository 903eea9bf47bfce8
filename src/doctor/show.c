#include "doctor/show.h"

#include "base/json_text.h"
#include "base/units.h"
#include "doctor/host_names.h"
#include "report/summary.h"

#define WIDTH 100
#define LEVEL_WIDTH 9
#define CHECK_WIDTH 11
#define INDENT (LEVEL_WIDTH + CHECK_WIDTH)
#define HOSTS_ROOM 50
#define MOST_OF_A_KIND 5
#define MOST_DETAIL_LINES 6
#define MOST_DETAIL_WIDTH 300

/* ---- Text ---- */

/* Goes on with a line that has come as far as the indentation. */
static void append_wrapped(struct buffer *to, const char *text)
{
    size_t column = INDENT;
    for (size_t size; *text; text += size + (text[size] != '\0')) {
        size = strcspn(text, " \n");
        if (column > INDENT && column + 1 + size > WIDTH) {
            buffer_printf(to, "\n%*s", INDENT, "");
            column = INDENT;
        }
        buffer_printf(to, "%s%.*s", column > INDENT ? " " : "", (int)size, text);
        column += (column > INDENT) + size;
    }
    buffer_printf(to, "\n");
}

/* Empty lines, mpirun's rules, and its log of the places that an error has passed. */
static bool is_noise(faro_bytes line)
{
    static const char place[] = " at line ";
    return strspn(line.data, "-= \t") >= line.size ||
           (*line.data == '[' && memmem(line.data, line.size, place, strlen(place)));
}

static void append_detail(struct buffer *to, const char *detail)
{
    faro_bytes rest = faro_text(detail);
    int lines = 0;
    for (faro_bytes line; lines < MOST_DETAIL_LINES && faro_next_line(&rest, &line);) {
        if (is_noise(line))
            continue;
        buffer_printf(to, "%*s| %.*s\n", INDENT, "", (int)MIN(line.size, MOST_DETAIL_WIDTH),
                      line.data);
        lines++;
    }
}

static size_t count_hosts(const json_t *site)
{
    return json_array_size(json_object_get(site, "hosts"));
}

static size_t count_ranks(const json_t *site)
{
    size_t ranks = 0;
    for (size_t i = 0; i < count_hosts(site); i++)
        ranks += json_array_size(
            json_object_get(json_array_get(json_object_get(site, "hosts"), i), "ranks"));
    return ranks;
}

static void append_label(struct buffer *to, enum check check, enum level level)
{
    buffer_printf(to, "%-*s%-*s", LEVEL_WIDTH,
                  level == LEVEL_PROBLEM ? "PROBLEM" : level_name(level), CHECK_WIDTH,
                  check_name(check));
}

static bool is_of_all_hosts(const json_t *site, const struct finding *finding)
{
    const json_t *hosts = json_object_get(site, "hosts");
    if (finding->hosts.count != json_array_size(hosts))
        return !finding->hosts.count;
    /* As many may be absent as are there. */
    return !hosts || !strcmp(*finding->hosts.items, text_field(json_array_get(hosts, 0), "name"));
}

static void append_finding(const json_t *site, const struct finding *finding, struct buffer *to)
{
    struct buffer text = {0};
    if (!is_of_all_hosts(site, finding)) {
        host_names_fold(finding->hosts.items, finding->hosts.count, HOSTS_ROOM, &text);
        buffer_printf(&text, ": ");
    }
    finding_describe(finding, &text);
    append_label(to, finding->first.check, finding->first.level);
    append_wrapped(to, buffer_text(&text));
    if (finding->first.detail)
        append_detail(to, finding->first.detail);
    buffer_free(&text);
}

static void append_cure(struct buffer *to, const char *cure)
{
    if (!cure)
        return;
    buffer_printf(to, "%*s", INDENT, "cure: ");
    append_wrapped(to, cure);
}

/* Findings in a row that have one cure show it once. */
static void append_kind(const json_t *site, const struct findings *findings, enum check check,
                        enum level level, struct buffer *to)
{
    const char *cure = NULL;
    size_t shown = 0, hidden = 0;
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = &findings->list.items[i];
        if (finding->first.check != check || finding->first.level != level)
            continue;
        bool has_news = finding->first.cure != cure;
        if (shown >= MOST_OF_A_KIND * (size_t)(has_news ? 2 : 1)) {
            hidden++;
            continue;
        }
        append_cure(to, has_news ? cure : NULL);
        cure = finding->first.cure;
        append_finding(site, finding, to);
        shown++;
    }
    append_cure(to, cure);
    if (hidden) {
        append_label(to, check, level);
        buffer_printf(to, "and %zu more, which --json lists\n", hidden);
    }
}

static void append_verdict(const json_t *site, const struct findings *findings, struct buffer *to)
{
    size_t problems = findings_count(findings, LEVEL_PROBLEM);
    size_t warnings = findings_count(findings, LEVEL_WARNING);
    size_t hosts = count_hosts(site), ranks = count_ranks(site);
    ARRAY(const char *) names = {0};
    if (problems)
        buffer_printf(to, "\n%zu problem%s", problems, plural(problems));
    else
        buffer_printf(to, "\nNo problems");
    if (warnings)
        buffer_printf(to, ", %zu warning%s", warnings, plural(warnings));
    for (size_t i = 0; i < hosts; i++)
        to->failed |= !ARRAY_PUSH(
            &names, text_field(json_array_get(json_object_get(site, "hosts"), i), "name"));
    if (hosts) {
        buffer_printf(to, ". Checked %zu rank%s on %zu host%s: ", ranks, plural(ranks), hosts,
                      plural(hosts));
        host_names_fold(names.items, names.count, HOSTS_ROOM, to);
    }
    buffer_printf(to, "%s\n", hosts ? "" : ". The other checks need ranks that work.");
    ARRAY_FREE(&names);
}

void show_findings_as_text(const json_t *site, const struct findings *findings, struct buffer *to)
{
    struct buffer text = {0};
    for (enum check check = 0; check < CHECK_COUNT; check++)
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            append_kind(site, findings, check, level, &text);
    append_verdict(site, findings, &text);
    append_lines(to, "", "", buffer_text(&text));
    to->failed |= text.failed;
    buffer_free(&text);
}

/* ---- JSON ---- */

static json_t *text_or_null(const char *text)
{
    text = text ? text + strspn(text, " \n") : "";
    return *text ? json_text(text) : NULL;
}

static json_t *finding_as_json(const struct finding *finding)
{
    struct buffer text = {0};
    json_t *hosts = json_array();
    finding_describe(finding, &text);
    for (size_t i = 0; i < finding->hosts.count; i++)
        json_array_append_new(hosts, json_text(finding->hosts.items[i]));
    json_t *object = json_pack(
        "{ss ss so so so* so*}", "check", check_name(finding->first.check), "level",
        level_name(finding->first.level), "hosts", hosts, "text", json_text(buffer_text(&text)),
        "detail", text_or_null(finding->first.detail), "cure", text_or_null(finding->first.cure));
    buffer_free(&text);
    return object;
}

static json_t *host_as_json(const json_t *host)
{
    const json_t *all = json_object_get(host, "ranks"), *scratch = json_object_get(host, "scratch");
    json_t *ranks = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *rank = json_array_get(all, i);
        json_array_append_new(ranks, json_pack("{sO sO sO}", "rank", json_object_get(rank, "rank"),
                                               "slots", json_object_get(rank, "slots"), "memory",
                                               json_object_get(rank, "memory")));
    }
    return json_pack("{ss sO so ss sO ss sO*}", "name", text_field(host, "name"), "cores",
                     json_object_get(host, "cores"), "ranks", ranks, "scratch",
                     text_field(scratch, "path"), "scratch_free", json_object_get(scratch, "free"),
                     "transport", text_field(json_object_get(host, "transport"), "name"), "rate",
                     json_object_get(json_object_get(host, "link"), "rate"));
}

json_t *show_findings_as_json(const json_t *site, const struct findings *findings)
{
    json_t *list = json_array(), *hosts = json_array();
    for (enum check check = 0; check < CHECK_COUNT; check++)
        for (size_t i = 0; i < findings->list.count; i++)
            if (findings->list.items[i].first.check == check)
                json_array_append_new(list, finding_as_json(&findings->list.items[i]));
    for (size_t i = 0; i < count_hosts(site); i++)
        json_array_append_new(hosts,
                              host_as_json(json_array_get(json_object_get(site, "hosts"), i)));
    return json_pack("{sI sI so so sO*}", "problems",
                     (json_int_t)findings_count(findings, LEVEL_PROBLEM), "warnings",
                     (json_int_t)findings_count(findings, LEVEL_WARNING), "findings", list, "hosts",
                     hosts, "job", json_object_get(site, "job"));
}
