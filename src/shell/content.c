/* -cat, -text, -head, -tail and -checksum: what files hold. */
#include "base/clock.h"
#include "shell/items.h"
#include "shell/text.h"

#include <errno.h>
#include <inttypes.h>

#define GLIMPSE KIB

static void cat_file(struct call *call, struct item *item)
{
    struct error error;
    if (require_file(call, item) && pour_file(item->path, (struct sink){call->out, NULL}, &error))
        fail_with(call, &error);
}

void shell_cat(struct call *call)
{
    visit_operands(call, MUST_EXIST, cat_file);
}

static void show_as_text(struct call *call, struct item *item)
{
    struct error error;
    if (require_file(call, item) &&
        print_as_text(item->path, call->shell->params, call->out, &error))
        fail_with(call, &error);
}

void shell_text(struct call *call)
{
    visit_operands(call, MUST_EXIST, show_as_text);
}

/* Prints the file from `*start` up to `end` or its own end, to which it moves `*start`. */
static int print_range(struct call *call, const struct item *item, uint64_t *start, uint64_t end)
{
    struct error error;
    struct vfs_file *file = vfs_open(item->path, VFS_READ, &error);
    if (!file)
        return fail_with(call, &error);
    end = MIN(end, vfs_size(file));
    int result = pour_range(file, MIN(*start, end), end, (struct sink){call->out, NULL}, &error);
    vfs_close(file, NULL);
    *start = end;
    return result ? fail_with(call, &error) : 0;
}

static void show_head(struct call *call, struct item *item)
{
    if (require_file(call, item))
        print_range(call, item, &(uint64_t){0}, GLIMPSE);
}

void shell_head(struct call *call)
{
    visit_operands(call, MUST_EXIST, show_head);
}

static void show_tail(struct call *call, struct item *item)
{
    const uint64_t *pause_ms = call->state;
    uint64_t start = item->status.size - MIN(item->status.size, GLIMPSE);
    if (!require_file(call, item))
        return;
    while (!print_range(call, item, &start, UINT64_MAX) && has_flag(call, "f") &&
           !fflush(call->out))
        clock_sleep((int64_t)*pause_ms * MILLISECOND);
}

void shell_tail(struct call *call)
{
    uint64_t pause_ms = 5000;
    const char *given = flag_value(call, "s");
    call->state = &pause_ms;
    if (given && (!parse_count(given, &pause_ms) || pause_ms > INT32_MAX))
        misuse(call, "-s takes a number of milliseconds, not '%s'", given);
    else
        visit_operands(call, MUST_EXIST, show_tail);
}

static void show_checksum(struct call *call, struct item *item)
{
    uint32_t checksum;
    struct error error;
    if (!require_file(call, item))
        return;
    if (!vfs_checksum(item->path, &checksum, &error)) {
        fprintf(call->out, "%s\tCOMPOSITE-CRC32C\t%08" PRIx32, item->shown, checksum);
    } else if (errno == ENOTSUP) {
        fprintf(call->out, "%s\tNONE", item->shown);
    } else {
        fail_with(call, &error);
        return;
    }
    if (has_flag(call, "v"))
        fprintf(call->out, "\tBlockSize=%" PRIu64, item->status.block_size);
    fputc('\n', call->out);
}

void shell_checksum(struct call *call)
{
    visit_operands(call, MUST_EXIST, show_checksum);
}
