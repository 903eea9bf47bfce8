/* Prints a store's image with many more files, for store.py: many_files IMAGE COUNT > LARGER_IMAGE
 *
 * Each has one block, with an id from 1 to COUNT, and a thousand share a directory. Putting them
 * would take far longer, since each waits for the disks. */
#include "store/namespace/image.h"

#include "base/units.h"
#include "store/client/client.h"

#include <inttypes.h>
#include <stdio.h>

#define FILES_PER_DIRECTORY 1000

static int add_file(struct namespace *tree, uint64_t number)
{
    char path[64];
    struct buffer block = {0};
    struct store_edit edit = {EDIT_MAKE_DIRECTORY, EDIT_WHOLE_PATH, .path = path, .group = "",
                              .mode = 0755};
    int size = snprintf(path, sizeof path, "/data/run-%04" PRIu64, number / FILES_PER_DIRECTORY);
    store_stamp_edit(&edit);
    int code = namespace_apply(tree, &edit);
    snprintf(path + size, sizeof path - (size_t)size, "/part-r-%05" PRIu64,
             number % FILES_PER_DIRECTORY);
    wire_put(&block, number + 1);
    wire_put(&block, MIB);
    edit.type = EDIT_CREATE;
    edit.replication = STORE_DEFAULT_REPLICATION;
    edit.block_size = STORE_DEFAULT_BLOCK_SIZE;
    edit.items = buffer_bytes(&block);
    code = code ? code : namespace_apply(tree, &edit);
    buffer_free(&block);
    return code;
}

int main(int argc, char **argv)
{
    static struct namespace tree;
    struct image_reader reader = {.tree = &tree};
    struct buffer bytes = {0};
    struct error error = {.message = "usage: many_files IMAGE COUNT"};
    uint64_t count;
    if (argc != 3 || !parse_count(argv[2], &count) || vfs_read_file(argv[1], &bytes, &error) ||
        image_read_piece(&reader, &bytes, &error) || image_read_end(&reader, &bytes, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    /* The image must still fit its name, and the log that follows it. */
    uint64_t edit_count = tree.edit_count;
    for (uint64_t number = 0; number < count; number++)
        if (add_file(&tree, number))
            return EXIT_FAILURE;
    tree.edit_count = edit_count;
    for (struct image_writer writer = {.tree = &tree}; image_write_piece(&writer, &bytes);)
        continue;
    bool failed = bytes.failed || fwrite(bytes.data, 1, bytes.size, stdout) < bytes.size;
    buffer_free(&bytes);
    return failed || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
