#include "sweep/records.h"

#include "base/crc32c.h"
#include "base/system/descriptor.h"
#include "base/wire.h"

#include <limits.h>

#define FAMILY "faro-records-"
#define MAGIC FAMILY "1\n"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define HEAD_SIZE 16 /* of a record, and of an entry */
#define CRC_SIZE 4
#define PIECE (256 * KIB)
#define MAX_OUTCOME MIB
/* A power cut can leave the end of a record on the disk without its middle. So entries up to this
 * size are checked whenever the record is read, and larger ones are synced before it is ended. */
#define MOST_CHECKED (64 * KIB)

void outcome_encode(const struct outcome *outcome, struct buffer *to)
{
    wire_put(to, outcome->key);
    wire_put(to, outcome->run);
    wire_put(to, outcome->number);
    wire_put(to, (uint64_t)(outcome->exit_status - NO_EXIT_STATUS));
    wire_put(to, outcome->tries);
    wire_put(to, outcome->files);
    wire_put(to, (uint64_t)outcome->started);
    wire_put(to, (uint64_t)outcome->duration);
    const char *texts[] = {outcome->host, outcome->failure, outcome->last_line,
                           outcome->last_errors};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(to, texts[i], strlen(texts[i]) + 1);
}

bool outcome_decode(struct outcome *outcome, faro_bytes encoded)
{
    struct wire from = {encoded, false};
    outcome->key = wire_get(&from);
    outcome->run = wire_get(&from);
    outcome->number = (uint32_t)wire_get(&from);
    outcome->exit_status = (int)(uint16_t)wire_get(&from) + NO_EXIT_STATUS;
    outcome->tries = wire_get(&from);
    outcome->files = wire_get(&from);
    outcome->started = (int64_t)wire_get(&from);
    outcome->duration = (int64_t)wire_get(&from);
    const char **texts[] = {&outcome->host, &outcome->failure, &outcome->last_line,
                            &outcome->last_errors};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t size = from.failed ? 0 : strnlen(from.rest.data, from.rest.size);
        if (from.failed || size == from.rest.size)
            return false;
        *texts[i] = from.rest.data;
        from.rest = bytes_after(from.rest, size + 1);
    }
    return true;
}

/* ---- Writing ---- */

static void append_number(struct buffer *to, uint64_t number, size_t size)
{
    char bytes[sizeof number];
    store64(bytes, number);
    buffer_append(to, bytes, size);
}

int record_file_create(struct record_file *to, const char *path, struct error *error)
{
    buffer_append(&to->pending, MAGIC, MAGIC_SIZE);
    to->file = vfs_open(path, VFS_CREATE, error);
    return to->file ? 0 : -1;
}

void record_file_close(struct record_file *to)
{
    vfs_close(to->file, NULL);
    buffer_free(&to->pending);
    *to = (struct record_file){0};
}

static int flush(struct record_file *to, struct error *error)
{
    int status = to->pending.failed
                     ? error_no_memory(error)
                     : vfs_write(to->file, to->pending.data, to->pending.size, error);
    buffer_truncate(&to->pending, 0);
    return status;
}

uint64_t entry_measure(const struct entry *entry)
{
    return HEAD_SIZE + strlen(entry->name) + entry->size + CRC_SIZE;
}

void record_begin(struct record_file *to, uint64_t entries_size, faro_bytes outcome)
{
    char head[HEAD_SIZE];
    store64(head, entries_size);
    store64(head + 8, outcome.size);
    buffer_append(&to->pending, head, HEAD_SIZE - CRC_SIZE);
    append_number(&to->pending, crc32c(0, head, HEAD_SIZE - CRC_SIZE), CRC_SIZE);
    to->entries_size = entries_size;
}

static void add_to_entry(struct record_file *to, faro_bytes bytes)
{
    to->crc = crc32c(to->crc, bytes.data, bytes.size);
    buffer_append(&to->pending, bytes.data, bytes.size);
}

void record_begin_entry(struct record_file *to, const struct entry *entry)
{
    char head[HEAD_SIZE];
    store64(head, entry->size);
    store64(head + 8, strlen(entry->name) | entry->mode << 16 | (uint64_t)entry->kind << 32);
    to->crc = 0;
    add_to_entry(to, bytes_of(head, sizeof head));
    add_to_entry(to, faro_text(entry->name));
}

int record_add_data(struct record_file *to, faro_bytes data, struct error *error)
{
    add_to_entry(to, data);
    return to->pending.size < PIECE ? 0 : flush(to, error);
}

int record_copy_data(struct record_file *to, int fd, uint64_t size, const char *name,
                     struct error *error)
{
    for (uint64_t done = 0; done < size; done += PIECE) {
        size_t piece = MIN(size - done, PIECE);
        char *room = buffer_extend(&to->pending, piece);
        if (!room)
            return error_no_memory(error);
        if (read_all_at(fd, room, piece, done))
            return error_system(error, "cannot read %s", name);
        to->crc = crc32c(to->crc, room, piece);
        if (to->pending.size >= PIECE && flush(to, error))
            return -1;
    }
    return 0;
}

void record_end_entry(struct record_file *to)
{
    append_number(&to->pending, to->crc, CRC_SIZE);
}

int record_finish(struct record_file *to, faro_bytes outcome, bool syncs, struct error *error)
{
    if (syncs && to->entries_size > MOST_CHECKED && (flush(to, error) || vfs_sync(to->file, error)))
        return -1;
    buffer_append(&to->pending, outcome.data, outcome.size);
    append_number(&to->pending, crc32c(0, outcome.data, outcome.size), CRC_SIZE);
    return flush(to, error) ? -1 : vfs_show(to->file, error);
}

/* ---- Reading ---- */

static uint32_t load_crc(const char *from)
{
    uint32_t crc;
    memcpy(&crc, from, sizeof crc);
    return le32toh(crc);
}

static bool ends_in_its_crc(faro_bytes bytes)
{
    size_t size = bytes.size - CRC_SIZE;
    return crc32c(0, bytes.data, size) == load_crc(bytes.data + size);
}

int record_view_open(struct file_view *view, const char *path, uint64_t *offset,
                     struct error *error)
{
    faro_bytes start;
    if (file_view_open(view, path, 0, error))
        return -1;
    if (*offset || view->size < MAGIC_SIZE)
        return 0;
    if (file_view_get(view, 0, MAGIC_SIZE, &start, error))
        return -1;
    *offset = MAGIC_SIZE;
    /* Any other start is damage, and each record shows by itself whether that reached it. */
    return starts_with(start.data, FAMILY) && !bytes_equal(start, faro_text(MAGIC))
               ? error_permanent(error, "%s is of a later release of Faro", path)
               : 0;
}

int record_read(struct file_view *view, uint64_t offset, struct record_extent *extent,
                faro_bytes *outcome, struct error *error)
{
    faro_bytes head;
    if (file_view_get(view, offset, HEAD_SIZE, &head, error))
        return -1;
    if (head.size < HEAD_SIZE || !ends_in_its_crc(head))
        return RECORD_ABSENT;
    uint64_t entries_size = load64(head.data), outcome_size = (uint32_t)load64(head.data + 8);
    extent->entries = offset + HEAD_SIZE;
    extent->entries_end = extent->entries + entries_size;
    extent->end = extent->entries_end + outcome_size + CRC_SIZE;
    if (entries_size > view->size || outcome_size > MAX_OUTCOME || extent->end > view->size)
        return RECORD_ABSENT;
    int state =
        entries_size > MOST_CHECKED ? RECORD_WHOLE : record_visit(view, *extent, NULL, error);
    if (state != RECORD_WHOLE)
        return state;
    if (file_view_get(view, extent->entries_end, outcome_size + CRC_SIZE, outcome, error))
        return -1;
    state = ends_in_its_crc(*outcome) ? RECORD_WHOLE : RECORD_DAMAGED;
    outcome->size -= CRC_SIZE;
    return state;
}

static int visit_data(struct file_view *view, uint64_t offset, const struct entry *entry,
                      uint32_t crc, struct entry_visitor *visitor, struct error *error)
{
    faro_bytes piece;
    for (uint64_t done = 0; done < entry->size; done += piece.size) {
        if (file_view_get(view, offset + done, MIN(entry->size - done, PIECE), &piece, error) ||
            (visitor && visitor->take(visitor, piece, error)))
            return -1;
        crc = crc32c(crc, piece.data, piece.size);
    }
    if (file_view_get(view, offset + entry->size, CRC_SIZE, &piece, error))
        return -1;
    if (crc != load_crc(piece.data))
        return RECORD_DAMAGED;
    return visitor && visitor->end(visitor, entry, error) ? -1 : RECORD_WHOLE;
}

int record_visit(struct file_view *view, struct record_extent extent, struct entry_visitor *visitor,
                 struct error *error)
{
    char name[PATH_MAX];
    int state = RECORD_WHOLE;
    for (uint64_t offset = extent.entries; state == RECORD_WHOLE && offset < extent.entries_end;) {
        uint64_t left = extent.entries_end - offset;
        faro_bytes head;
        if (left < HEAD_SIZE)
            return RECORD_DAMAGED;
        if (file_view_get(view, offset, HEAD_SIZE, &head, error))
            return -1;
        uint64_t facts = load64(head.data + 8);
        size_t name_size = (uint16_t)facts;
        struct entry entry = {facts >> 32, (uint16_t)(facts >> 16), name, load64(head.data)};
        if (facts >> 32 > ENTRY_LINK || name_size >= sizeof name || entry.size > left ||
            HEAD_SIZE + name_size + entry.size + CRC_SIZE > left)
            return RECORD_DAMAGED;
        if (file_view_get(view, offset, HEAD_SIZE + name_size, &head, error))
            return -1;
        memcpy(name, head.data + HEAD_SIZE, name_size);
        name[name_size] = '\0';
        uint32_t crc = crc32c(0, head.data, head.size);
        offset += head.size;
        int is_wanted = visitor ? visitor->begin(visitor, &entry, error) : 1;
        if (is_wanted)
            state = is_wanted < 0 ? -1 : visit_data(view, offset, &entry, crc, visitor, error);
        offset += entry.size + CRC_SIZE;
    }
    return state;
}
