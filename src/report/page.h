/* A page that needs nothing from elsewhere: the style sheet, scripts, and data for them to show.
 * The scripts put data into the document only as text, so no one's text can become markup. */
#ifndef FARO_REPORT_PAGE_H
#define FARO_REPORT_PAGE_H

#include "base/buffer.h"

struct page {
    const char *title;
    const char *view;   /* the function in `views` that shows the data; see page/base.js */
    const char *script; /* defines it */
    const char *data;   /* JSON */
    /* A live page asks its own address for new data, and has a bar of links: a JSON list of pairs
     * of label and address. NULL for a file. */
    const char *links;
};

/* Appends the HTML. */
void page_write(const struct page *page, struct buffer *to);

#endif
