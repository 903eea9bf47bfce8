#include "database/names.h"

#include <strings.h>

#define MOST_NAMES_SHOWN 1000

/* Appends it, and returns what follows; NULL if it is not closed. */
static const char *read_name(const char *text, char separator, struct buffer *name)
{
    text += strspn(text, " ");
    if (*text != '"') {
        const char *end = strchrnul(text, separator);
        size_t size = (size_t)(end - text);
        while (size && text[size - 1] == ' ')
            size--;
        buffer_append(name, text, size);
        return end;
    }
    for (text++; *text; text++) {
        if (*text == '"' && *++text != '"')
            return text + strspn(text, " ");
        buffer_append(name, text, 1);
    }
    return NULL;
}

struct name_list split_names(struct database *db, const char *text, char separator)
{
    struct name_list list = {
        text ? (const char **)database_own(db, calloc(strlen(text) + 1, sizeof *list.items)) : NULL,
        0};
    for (; list.items; text++) {
        struct buffer name = {0};
        text = read_name(text, separator, &name);
        list.items[list.count] = db_take(db, &name);
        if (!text || !*list.items[list.count++] || (*text && *text != separator))
            break;
        if (!*text)
            return list;
    }
    return (struct name_list){0};
}

/* Its place, or -1. */
static ptrdiff_t find_column(const struct column_list *columns, const char *name)
{
    ptrdiff_t found = -1;
    size_t alike = 0;
    for (size_t i = 0; i < columns->list.count; i++) {
        if (!strcmp(columns->list.items[i].name, name))
            return (ptrdiff_t)i;
        if (!strcasecmp(columns->list.items[i].name, name)) {
            found = (ptrdiff_t)i;
            alike++;
        }
    }
    return alike == 1 ? found : -1;
}

ptrdiff_t require_column(const struct column_list *columns, const char *name, const char *owner,
                         struct error *error)
{
    ptrdiff_t place = find_column(columns, name);
    if (place >= 0)
        return place;
    struct buffer names = {0};
    for (size_t i = 0; i < columns->list.count && names.size < MOST_NAMES_SHOWN; i++)
        buffer_printf(&names, "%s'%s'", i ? ", " : "", columns->list.items[i].name);
    error_permanent(error, "%s has no column '%s', but %s%s", owner, name, buffer_text(&names),
                    names.size < MOST_NAMES_SHOWN ? "" : " and so on");
    buffer_free(&names);
    return -1;
}

bool has_place(struct places places, size_t place)
{
    for (size_t i = 0; i < places.count; i++)
        if (places.items[i] == place)
            return true;
    return false;
}

int choose_columns(struct database *db, const char *parameter, bool defaults_to_all,
                   const struct column_list *columns, const char *owner, struct places *chosen,
                   struct error *error)
{
    const char *listed = database_param(db, parameter);
    struct name_list names = split_names(db, listed, ',');
    if (listed && !names.count)
        return error_permanent(error,
                               "cannot read the columns '%s'; put commas between them, and double "
                               "quotes around one that has a comma",
                               listed);
    size_t count = !listed && defaults_to_all ? columns->list.count : names.count;
    *chosen = (struct places){database_own(db, calloc(count + 1, sizeof *chosen->items)), 0};
    if (!chosen->items)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t place =
            listed ? require_column(columns, names.items[i], owner, error) : (ptrdiff_t)i;
        if (place < 0)
            return -1;
        if (listed && has_place(*chosen, (size_t)place))
            return error_permanent(error, "the column '%s' is listed twice", names.items[i]);
        chosen->items[chosen->count++] = (size_t)place;
    }
    return 0;
}
