#include "report/page.h"

static const char style[] = {
#include "src/report/page/style.css.inc"
    0};

static const char base_script[] = {
#include "src/report/page/base.js.inc"

#include "src/report/page/live.js.inc"
    0};

/* Only '<' can end a title or a script early. */
static void append_without_tags(struct buffer *to, const char *text, const char *less_than,
                                const char *ampersand)
{
    while (*text) {
        size_t plain = strcspn(text, "<&");
        buffer_append(to, text, plain);
        text += plain;
        if (*text)
            buffer_printf(to, "%s", *text++ == '<' ? less_than : ampersand);
    }
}

static void append_json(struct buffer *to, const char *id, const char *json)
{
    buffer_printf(to, "<script type=\"application/json\" id=\"%s\">", id);
    append_without_tags(to, json, "\\u003c", "&");
    buffer_printf(to, "</script>\n");
}

void page_write(const struct page *page, struct buffer *to)
{
    buffer_printf(to,
                  "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
                  "connect-src %s\">\n<link rel=\"icon\" href=\"data:,\">\n<title>",
                  page->links ? "'self'" : "'none'");
    append_without_tags(to, page->title, "&lt;", "&amp;");
    buffer_printf(to,
                  " - Faro</title>\n<style>\n%s</style>\n"
                  "<body>\n<noscript>This page needs JavaScript.</noscript>\n",
                  style);
    append_json(to, "data", page->data);
    append_json(to, "links", page->links ? page->links : "null");
    buffer_printf(to, "<script>\n%s%sstart(views.%s);\n</script>\n</html>\n", base_script,
                  page->script, page->view);
}
