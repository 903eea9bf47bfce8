#include "format/part_file.h"

#include "format/output.h"

/* Writes are whole multiples of this, so they stay aligned to pages and file system stripes. */
#define BUFFER_SIZE (256 * KIB)

int part_file_create(struct part_file *part, const char *path, struct error *error)
{
    *part = (struct part_file){0};
    part->start = part->next = malloc(BUFFER_SIZE + COPY_SLACK);
    if (!part->start)
        return error_no_memory(error);
    part->end = part->start + BUFFER_SIZE;
    part->file = vfs_open(path, VFS_CREATE, error);
    if (part->file)
        return 0;
    free(part->start);
    return -1;
}

int part_file_create_encoded(struct part_file *part, const char *path, const struct params *params,
                             struct error *error)
{
    const struct codec *codec;
    if (codec_for_output(params, &codec, error) || part_file_create(part, path, error))
        return -1;
    if (!codec)
        return 0;
    if (codec->id == CODEC_LZO)
        buffer_printf(&part->index_path, "%s" BLOCK_INDEX_SUFFIX, path);
    if (part->index_path.failed)
        error_no_memory(error);
    else if ((part->encoder = encoder_open(codec, error)))
        return 0;
    part_file_close(part, NULL, NULL);
    return -1;
}

static int write_encoded(struct part_file *part, faro_bytes plain, bool last, struct error *error)
{
    struct buffer *packed = &part->packed;
    if ((last ? encoder_finish : encoder_write)(part->encoder, plain, packed, error))
        return -1;
    size_t size = last ? packed->size : packed->size / BUFFER_SIZE * BUFFER_SIZE;
    if (size && vfs_write(part->file, packed->data, size, error))
        return -1;
    buffer_drop_front(packed, size);
    return 0;
}

static void flush(struct part_file *part, bool last)
{
    faro_bytes bytes = bytes_of(part->start, (size_t)(part->next - part->start));
    if (!part->failed)
        part->failed = part->encoder
                           ? write_encoded(part, bytes, last, &part->failure)
                           : vfs_write(part->file, bytes.data, bytes.size, &part->failure);
    part->next = part->start;
}

static int write_index(const char *path, faro_bytes index, struct error *error)
{
    struct vfs_file *file = vfs_open(path, VFS_CREATE, error);
    int status = file ? vfs_write(file, index.data, index.size, error) : -1;
    return vfs_close(file, status ? NULL : error) ? -1 : status;
}

static int report_failure(const struct part_file *part, struct error *error)
{
    if (part->failed && error)
        *error = part->failure;
    return part->failed ? -1 : 0;
}

int part_file_append(struct part_file *part, faro_bytes bytes, struct error *error)
{
    while (bytes.size && !part->failed) {
        size_t size = MIN(bytes.size, part_file_room(part));
        part->next = mempcpy(part->next, bytes.data, size);
        bytes = bytes_after(bytes, size);
        if (part->next == part->end)
            flush(part, false);
    }
    return report_failure(part, error);
}

int part_file_close(struct part_file *part, uint64_t *size, struct error *error)
{
    flush(part, true);
    if (part->encoder && part->index_path.size && !part->failed)
        part->failed =
            write_index(part->index_path.data, encoder_block_index(part->encoder), &part->failure);
    encoder_close(part->encoder);
    buffer_free(&part->packed);
    buffer_free(&part->index_path);
    free(part->start);
    if (size)
        *size = vfs_size(part->file);
    if (vfs_close(part->file, part->failed ? NULL : &part->failure))
        part->failed = true;
    return report_failure(part, error);
}

/* Past 99,999, a task's number has more digits. */
static int compare_tasks(const void *a, const void *b)
{
    uint32_t first = 0, second = 0;
    is_part_name(*(char *const *)a, &first);
    is_part_name(*(char *const *)b, &second);
    return (first > second) - (first < second);
}

int list_part_names(const char *directory, struct vfs_names *parts, struct error *error)
{
    struct vfs_names all = {0};
    int status = vfs_list(directory, &all, error);
    for (size_t i = 0; !status && i < all.list.count; i++)
        if (is_part_name(all.list.items[i], &(uint32_t){0}) &&
            !vfs_names_add(parts, all.list.items[i]))
            status = error_no_memory(error);
    vfs_names_free(&all);
    if (parts->list.count)
        qsort((void *)parts->list.items, parts->list.count, sizeof(char *), compare_tasks);
    return status;
}
