/* Whatever its index holds, walking an archive gives files that read to their size, or errors.
 * Seeds: hadoop/har/sample.har/_index */
#include "fuzz.h"
#include "vfs/har_index.h"
#include "vfs/vfs.h"

#define PART_SIZE 512

static struct error error;

static void put(const char *archive, const char *name, faro_bytes content)
{
    char *path = vfs_join(archive, name, &error);
    REQUIRE(path && !rename(fuzz_file("", content), path));
    free(path);
}

static void walk(const char *uri, const struct vfs_status *status)
{
    struct buffer content = {0};
    struct vfs_entries entries = {0};
    if (status->kind == VFS_FILE) {
        REQUIRE(vfs_read_file(uri, &content, &error) || content.size == status->size);
    } else if (vfs_list_entries(uri, &entries, &error)) {
        REQUIRE(error.permanent && strstr(error.message, HAR_INDEX));
    } else {
        for (size_t i = 0; i < entries.list.count; i++) {
            char *child = vfs_join(uri, entries.list.items[i].name, &error);
            walk(child, &entries.list.items[i].status);
            free(child);
        }
    }
    vfs_entries_free(&entries);
    buffer_free(&content);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char part[PART_SIZE];
    static unsigned long round;
    /* A new name each time, since files this quickly replaced can look unchanged. */
    char name[64], master[64];
    snprintf(name, sizeof name, "%d-%lu" HAR_SUFFIX, (int)getpid(), round++);
    snprintf(master, sizeof master, "3 \n0 %d 0 %zu \n", INT32_MAX, size);
    char *archive = vfs_absolute(name, &error);
    REQUIRE(archive && !vfs_make_directory(archive, &error));
    put(archive, HAR_INDEX, bytes_of(data, size));
    put(archive, HAR_MASTER_INDEX, faro_text(master));
    put(archive, "part-0", bytes_of(part, sizeof part));

    struct buffer uri = {0};
    struct vfs_status status;
    buffer_printf(&uri, "har://file%s", archive);
    if (vfs_stat(uri.data, &status, &error))
        REQUIRE(error.permanent && strstr(error.message, name));
    else
        walk(uri.data, &status);
    REQUIRE(!vfs_remove_tree(archive, &error));
    buffer_free(&uri);
    free(archive);
    return 0;
}
