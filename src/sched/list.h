/* A doubly linked list whose links live in its items, so it owns nothing. A zeroed one is empty. */
#ifndef FARO_SCHED_LIST_H
#define FARO_SCHED_LIST_H

#include <stddef.h>

struct link {
    struct link *previous, *next;
    struct list *list; /* NULL while it is in none */
};

struct list {
    struct link *first, *last;
    size_t count;
};

/* The item that holds a link; NULL for NULL. */
#define LIST_ITEM(link, type, member) ((type *)link_owner(link, offsetof(type, member)))

static inline void *link_owner(struct link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* Takes a link out of the list that it is in, if any. */
static inline void list_leave(struct link *link)
{
    struct list *list = link->list;
    if (!list)
        return;
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    list->count--;
    *link = (struct link){0};
}

static inline void list_move_to_back(struct list *list, struct link *link)
{
    list_leave(link);
    *link = (struct link){.previous = list->last, .list = list};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void list_move_to_front(struct list *list, struct link *link)
{
    list_leave(link);
    *link = (struct link){.next = list->first, .list = list};
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
    list->count++;
}

#endif
