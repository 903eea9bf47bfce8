#include "web/files.h"

#include "base/json_text.h"
#include "store/client/client.h"

#include <errno.h>

#define ENTRIES_A_PAGE 500

static const char script[] = {
#include "src/web/page/files.js.inc"
    0};

void files_page_begin(struct page *page)
{
    *page = (struct page){.title = "Files", .view = "files", .script = script};
}

/* A name that is not UTF-8 cannot pass through the script, so links are made here. */
static json_t *link_to(faro_bytes directory, const char *name)
{
    struct buffer link = {0};
    const faro_bytes pieces[] = {directory, faro_text(directory.size > 1 && *name ? "/" : ""),
                                 faro_text(name)};
    buffer_printf(&link, "files?path=");
    for (size_t piece = 0; piece < COUNT_OF(pieces); piece++) {
        for (size_t i = 0; i < pieces[piece].size; i++) {
            unsigned char byte = (unsigned char)pieces[piece].data[i];
            bool is_plain = byte >= '-' && byte <= 'z' && !strchr(":;<=>?@[\\]^`", byte);
            buffer_printf(&link, is_plain ? "%c" : "%%%02X", byte);
        }
    }
    json_t *text = link.failed ? NULL : json_string(link.data);
    buffer_free(&link);
    return text;
}

static json_t *status_as_json(const char *name, json_t *link, const struct vfs_status *status)
{
    return json_pack("{so so sb sI si sI so sI}", "name", json_text(name), "link", link,
                     "isDirectory", status->kind == VFS_DIRECTORY, "size", (json_int_t)status->size,
                     "replication", (int)status->replication, "blockSize",
                     (json_int_t)status->block_size, "owner", json_text(status->owner), "modified",
                     (json_int_t)(status->modified_ns / 1000000));
}

static int add_entries(json_t *data, const char *uri, uint64_t from, struct error *error)
{
    struct vfs_entries entries = {0};
    int status = vfs_list_entries(uri, &entries, error);
    json_t *list = json_array();
    size_t at = (size_t)MIN(from, entries.list.count);
    for (; at < entries.list.count && json_array_size(list) < ENTRIES_A_PAGE; at++) {
        const struct vfs_entry *entry = &entries.list.items[at];
        json_t *link = link_to(faro_text(store_bare_path(uri)), entry->name);
        json_array_append_new(list, status_as_json(entry->name, link, &entry->status));
    }
    json_object_set_new(data, "entries", list);
    if (at < entries.list.count)
        json_object_set_new(data, "next", json_integer((json_int_t)at));
    vfs_entries_free(&entries);
    return status;
}

static int add_blocks(json_t *data, const char *uri, uint64_t from, struct error *error)
{
    struct store_layout layout = {0};
    int status = store_locate(store_client_in_use(), uri, from, &layout, error);
    json_t *list = json_array();
    uint64_t end = layout.status.size;
    for (size_t i = 0; !status && i < layout.blocks.count; i++) {
        const struct store_block *block = &layout.blocks.items[i];
        json_t *replicas = json_array();
        for (size_t j = 0; j < block->replicas.count; j++)
            json_array_append_new(replicas, json_pack("{so sb}", "volume",
                                                      json_text(block->replicas.items[j].volume),
                                                      "damaged", block->replicas.items[j].damaged));
        json_array_append_new(list,
                              json_pack("{sI sI so}", "offset", (json_int_t)block->offset, "size",
                                        (json_int_t)block->size, "replicas", replicas));
        end = block->offset + block->size;
    }
    json_object_set_new(data, "blocks", list);
    if (end < layout.status.size)
        json_object_set_new(data, "next", json_integer((json_int_t)end));
    store_layout_free(&layout);
    return status;
}

static int add_volumes(json_t *data, struct error *error)
{
    struct store_overview overview = {0};
    struct store_frame frame = {0};
    if (store_ask_overview(store_client_in_use(), &overview, &frame, error))
        return -1;
    json_t *list = json_array();
    for (size_t i = 0; i < overview.volumes.count; i++) {
        const struct store_volume *volume = &overview.volumes.items[i];
        json_array_append_new(
            list,
            json_pack("{so so so si sb sI sI sI}", "name", json_text(volume->name), "host",
                      json_text(volume->host), "rack", json_text(volume->rack), "rank",
                      volume->rank, "retired", volume->retired, "used", (json_int_t)volume->used,
                      "room", (json_int_t)volume->room, "replicas", (json_int_t)volume->replicas));
    }
    json_object_set_new(data, "volumes", list);
    json_object_set_new(data, "stale", json_boolean(overview.is_stale));
    json_object_set_new(data, "readOnly", json_text(overview.read_only));
    ARRAY_FREE(&overview.volumes);
    store_frame_free(&frame);
    return 0;
}

int files_describe(const char *path, uint64_t from, struct buffer *data, struct error *error)
{
    struct buffer typed = {0};
    struct vfs_status status;
    buffer_printf(&typed, VFS_STORE_PREFIX "/%s", path + strspn(path, "/"));
    char *uri = typed.failed ? NULL : vfs_absolute(typed.data, error);
    bool failed = (typed.failed && error_no_memory(error)) || !uri || vfs_stat(uri, &status, error);
    json_t *file = NULL;
    if (!failed) {
        path = store_bare_path(uri);
        file = status_as_json(path, link_to(faro_text(path), ""), &status);
        failed =
            (status.kind == VFS_DIRECTORY ? add_entries : add_blocks)(file, uri, from, error) ||
            add_volumes(file, error);
        json_append(data, file);
    }
    int cause = errno;
    json_decref(file);
    free(uri);
    buffer_free(&typed);
    errno = cause;
    return failed ? -1 : 0;
}
