#include "format/hdf5/cell_store.h"

#include "base/system/descriptor.h"

#include <unistd.h>

#define PAGE_CELLS 512
#define PAGES_IN_MEMORY 2039 /* a prime, so that the rows of an array do not all share a place */

/* A page that was never written reads as zeros from the file, and so as empty. */
struct page_contents {
    uint64_t has_value[PAGE_CELLS / 64];
    union cell cells[PAGE_CELLS];
};

struct cell_page {
    uint64_t number;
    bool is_loaded, is_changed;
    struct page_contents contents;
};

static int save_page(struct cell_store *store, const struct cell_page *page, struct error *error)
{
    const size_t size = sizeof page->contents;
    bool is_new = !store->has_file;
    if (is_new && (store->fd = open_nameless_file(store->scratch, error)) < 0)
        return -1;
    store->has_file = true;
    return (is_new && ftruncate(store->fd, (off_t)(divide_up(store->size, PAGE_CELLS) * size))) ||
                   write_all_at(store->fd, &page->contents, size, page->number * size)
               ? error_system(error, "cannot write to scratch in %s", store->scratch)
               : 0;
}

static struct cell_page *page_with(struct cell_store *store, uint64_t cell, struct error *error)
{
    uint64_t number = cell / PAGE_CELLS;
    if (!store->pages &&
        !(store->pages = allocate_zeroed(PAGES_IN_MEMORY * sizeof *store->pages, error)))
        return NULL;
    struct cell_page *page = &store->pages[number % PAGES_IN_MEMORY];
    if (page->is_loaded && page->number == number)
        return page;
    if (page->is_changed && save_page(store, page, error))
        return NULL;
    page->is_loaded = page->is_changed = false;
    if (store->has_file && read_all_at(store->fd, &page->contents, sizeof page->contents,
                                       number * sizeof page->contents)) {
        error_system(error, "cannot read scratch in %s", store->scratch);
        return NULL;
    }
    page->number = number;
    page->is_loaded = true;
    return page;
}

static bool has_value(const struct cell_page *page, uint64_t cell)
{
    return page->contents.has_value[cell % PAGE_CELLS / 64] >> cell % 64 & 1;
}

int cell_store_put(struct cell_store *store, uint64_t number, union cell cell, struct error *error)
{
    struct cell_page *page = page_with(store, number, error);
    if (!page || has_value(page, number))
        return page ? 0 : -1;
    page->contents.has_value[number % PAGE_CELLS / 64] |= 1ULL << number % 64;
    page->contents.cells[number % PAGE_CELLS] = cell;
    page->is_changed = true;
    store->filled++;
    return 1;
}

int cell_store_get(struct cell_store *store, uint64_t first, size_t count, union cell blank,
                   union cell *to, struct error *error)
{
    const struct cell_page *page = NULL;
    for (uint64_t cell = first; cell < first + count; cell++) {
        if ((!page || cell % PAGE_CELLS == 0) && !(page = page_with(store, cell, error)))
            return -1;
        *to++ = has_value(page, cell) ? page->contents.cells[cell % PAGE_CELLS] : blank;
    }
    return 0;
}

int cell_store_find_gap(struct cell_store *store, uint64_t *number, struct error *error)
{
    for (*number = 0;; ++*number) {
        const struct cell_page *page = page_with(store, *number, error);
        if (!page || !has_value(page, *number))
            return page ? 0 : -1;
    }
}

void cell_store_free(struct cell_store *store)
{
    free(store->pages);
    if (store->has_file)
        close(store->fd);
}
