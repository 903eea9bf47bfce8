#include "base/system/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#define SMALL_PAGE (4 * KIB)

/* Address space that starts on a huge page. */
static char *reserve_aligned(size_t size)
{
    size = roundup(size, (size_t)getpagesize());
    char *wide = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)wide % HUGE_PAGE;
    if (before)
        munmap(wide, before);
    munmap(wide + before + size, HUGE_PAGE - before);
    return wide + before;
}

void *pages_allocate(size_t size)
{
    char *pages = reserve_aligned(size);
    /* Over pages of 64 KiB a huge one is 512 MiB, all of which a single touch would take. */
    if (pages)
        madvise(pages, size, (size_t)getpagesize() == SMALL_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return pages;
}

void *pages_map_shared(int fd, size_t size)
{
    char *place = reserve_aligned(size);
    if (place &&
        mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        pages_free(place, size);
        return NULL;
    }
    return place;
}

void pages_discard(void *pages, size_t size)
{
    madvise(pages, size, MADV_DONTNEED);
}

void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
