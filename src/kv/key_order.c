#include "kv/key_order.h"

/* A page is cut to this once it has twice as much. */
#define PAGE_SIZE_AFTER_CUT (8 * KIB)
/* Pages are numbered from 1. */
#define DIRECTORY 0

struct list_key {
    char bytes[COPY_SLACK];
};

static faro_bytes key_of_list(uint64_t number, struct list_key *room)
{
    room->bytes[0] = KV_SPACE_OF_ORDER;
    return bytes_of(room->bytes, (size_t)(varint_put(room->bytes + 1, number) - room->bytes));
}

static int read_list(struct kv_key_order *order, uint64_t number, struct rewritten_list *list,
                     struct error *error)
{
    faro_bytes row;
    int found =
        order->table->versions.number
            ? kv_table_get(order->table, key_of_list(number, &(struct list_key){0}), &row, error)
            : 0;
    list->before.size = list->after.size = 0;
    if (found > 0)
        buffer_append_quickly(&list->before, kv_row_body(row));
    list->rest = (struct wire){buffer_bytes(&list->before), false};
    list->has_changed = false;
    return found < 0 ? -1 : list->before.failed ? error_no_memory(error) : 0;
}

static int write_list(struct kv_key_order *order, uint64_t number, faro_bytes content,
                      struct error *error)
{
    struct buffer row = {0};
    kv_row_begin(&row, KV_ROW_IS_OPAQUE);
    buffer_append_quickly(&row, content);
    struct list_key room = {0};
    struct kv_record record = {key_of_list(number, &room), buffer_bytes(&row)};
    int status = row.failed ? error_no_memory(error) : kv_sorter_add(order->sorter, record, error);
    buffer_free(&row);
    return status;
}

static void pass_to(struct rewritten_list *list, struct wire later)
{
    buffer_append_quickly(&list->after,
                          bytes_of(list->rest.rest.data, list->rest.rest.size - later.rest.size));
    list->rest = later;
}

static int check_list(const struct kv_key_order *order, const struct rewritten_list *list,
                      struct error *error)
{
    return list->after.failed ? error_no_memory(error)
           : list->rest.failed
               ? error_permanent(error, "%s has a malformed list of keys", order->table->directory)
               : 0;
}

/* ---- Pages ---- */

/* Only the page's own part of the directory is at hand, so a new page's entry goes at its end. */
static int cut_page(struct kv_key_order *order, struct error *error)
{
    struct buffer *keys = &order->page.after;
    struct wire rest = {buffer_bytes(keys), false};
    while (keys->size - rest.rest.size < PAGE_SIZE_AFTER_CUT)
        wire_get_bytes(&rest);
    size_t size = keys->size - rest.rest.size;
    if (!rest.rest.size)
        return 0;
    if (write_list(order, order->page_number, bytes_of(keys->data, size), error))
        return -1;
    wire_put_bytes(&order->directory.after, wire_get_bytes(&rest));
    wire_put(&order->directory.after, order->page_number = ++order->pages);
    order->directory.has_changed = true;
    buffer_drop_front(keys, size);
    return 1;
}

static int keep_page_small(struct kv_key_order *order, struct error *error)
{
    int status = check_list(order, &order->page, error) ? -1 : 1;
    while (status > 0 && order->page.has_changed &&
           order->page.after.size > 2 * PAGE_SIZE_AFTER_CUT)
        status = cut_page(order, error);
    return MIN(status, 0);
}

static int close_page(struct kv_key_order *order, struct error *error)
{
    struct rewritten_list *page = &order->page;
    pass_to(page, (struct wire){FARO_EMPTY, page->rest.failed});
    return keep_page_small(order, error) ||
                   (page->has_changed &&
                    write_list(order, order->page_number, buffer_bytes(&page->after), error))
               ? -1
               : 0;
}

/* The first page has no entry, and takes all keys before the second's. */
static int begin(struct kv_key_order *order, struct error *error)
{
    order->has_begun = true;
    order->pages = order->page_number = 1;
    if (read_list(order, DIRECTORY, &order->directory, error))
        return -1;
    for (struct wire entries = order->directory.rest; entries.rest.size && !entries.failed;
         order->pages++) {
        wire_get_bytes(&entries);
        wire_get(&entries);
    }
    return read_list(order, order->page_number, &order->page, error);
}

static int turn_to_page_of(struct kv_key_order *order, faro_bytes key, struct error *error)
{
    struct rewritten_list *directory = &order->directory;
    uint64_t number = 0;
    for (struct wire later = directory->rest; later.rest.size && !later.failed;) {
        faro_bytes first = wire_get_bytes(&later);
        if (!later.failed && order->compare(first, key) > 0)
            break;
        if (!number && close_page(order, error))
            return -1;
        number = wire_get(&later);
        pass_to(directory, later);
    }
    if (check_list(order, directory, error))
        return -1;
    return number ? read_list(order, order->page_number = number, &order->page, error) : 0;
}

/* ---- Keys ---- */

int kv_key_order_find(struct kv_key_order *order, faro_bytes *key, struct error *error)
{
    struct rewritten_list *page = &order->page;
    if ((!order->has_begun && begin(order, error)) || turn_to_page_of(order, *key, error))
        return -1;
    for (struct wire later = page->rest; later.rest.size && !later.failed; pass_to(page, later)) {
        faro_bytes held = wire_get_bytes(&later);
        int place = later.failed ? -1 : order->compare(held, *key);
        if (place > 0)
            break;
        if (!place) {
            *key = held;
            return 0;
        }
    }
    wire_put_bytes(&page->after, *key);
    page->has_changed = true;
    return keep_page_small(order, error);
}

int kv_key_order_finish(struct kv_key_order *order, struct error *error)
{
    struct rewritten_list *directory = &order->directory;
    if (!order->has_begun || close_page(order, error))
        return order->has_begun ? -1 : 0;
    pass_to(directory, (struct wire){FARO_EMPTY, false});
    return check_list(order, directory, error) ||
                   (directory->has_changed &&
                    write_list(order, DIRECTORY, buffer_bytes(&directory->after), error))
               ? -1
               : 0;
}

void kv_key_order_free(struct kv_key_order *order)
{
    buffer_free(&order->directory.before);
    buffer_free(&order->directory.after);
    buffer_free(&order->page.before);
    buffer_free(&order->page.after);
}
