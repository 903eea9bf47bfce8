/* Names as a user types them. Each means what is spelled just so, or else the only one that differs
 * in letter case. One in double quotes may hold the separator, and "" for a quote. */
#ifndef FARO_DATABASE_NAMES_H
#define FARO_DATABASE_NAMES_H

#include "database/connection.h"

/* The connection owns it. */
struct name_list {
    const char **items;
    size_t count;
};

/* It is empty if the text is NULL, or if a name in it is empty or not closed. */
struct name_list split_names(struct database *db, const char *text, char separator);

/* Its place, or -1 with an error that lists the columns of `owner`. */
ptrdiff_t require_column(const struct column_list *columns, const char *name, const char *owner,
                         struct error *error);

/* The connection owns it. */
struct places {
    size_t *items;
    size_t count;
};

/* Of the columns that a parameter lists, with commas. If it is not set, they are all, or none. */
int choose_columns(struct database *db, const char *parameter, bool defaults_to_all,
                   const struct column_list *columns, const char *owner, struct places *chosen,
                   struct error *error);
bool has_place(struct places places, size_t place);

#endif
