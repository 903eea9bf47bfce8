/* -getmerge */
#include "shell/table_joiner.h"
#include "shell/transfer.h"

struct merge {
    struct sink sink;
    const struct item *target;
    struct table_joiner tables;
    unsigned whole_formats_seen; /* a bit for each */
};

/* What several of these made together would open, and show only one, or wrong rows. */
static const struct whole_format {
    const char *signature, *refusal;
} whole_formats[] = {
    {"\x89HDF\r\n\x1a\n",
     "HDF5 files cannot be joined end to end; a job's all.h5 has all its records"},
    /* Thrift's first byte follows the magic number. */
    {"PAR1\x15", "Parquet files cannot be joined end to end; a job's --single-file makes one"},
};

static bool starts_with_signature(const char *path, const char *signature)
{
    char head[8];
    struct error ignored;
    struct vfs_file *file = vfs_open(path, VFS_READ, &ignored);
    bool does = file && !vfs_read(file, head, sizeof head, 0, &ignored) &&
                !memcmp(head, signature, strlen(signature));
    vfs_close(file, NULL);
    return does;
}

/* NULL unless it is the second of such a format. */
static const char *find_refusal(struct merge *merge, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(whole_formats); i++) {
        if (!starts_with_signature(path, whole_formats[i].signature))
            continue;
        if (merge->whole_formats_seen >> i & 1)
            return whole_formats[i].refusal;
        merge->whole_formats_seen |= 1U << i;
    }
    return NULL;
}

/* A directory gives its own files, and not those of its subdirectories. */
static void merge_item(struct call *call, struct item *item)
{
    struct merge *merge = call->state;
    struct error error;
    const char *refusal;
    if (call->failures)
        return;
    if (is_directory(item)) {
        if (!item->parent)
            visit_children(call, item, merge_item);
    } else if (merge->target->exists && vfs_same_file(&item->status, &merge->target->status)) {
        fail(call, "`%s' to `%s': are identical", item->shown, merge->target->shown);
    } else if ((refusal = find_refusal(merge, item->path))) {
        fail(call, "`%s': %s", item->shown, refusal);
    } else if (item->status.size || !has_flag(call, "skip-empty-file")) {
        if (pour_without_repeated_header(&merge->tables, item->path, merge->sink, &error) ||
            (has_flag(call, "nl") && pour_bytes(bytes_of("\n", 1), merge->sink, &error)))
            fail_with(call, &error);
    }
}

static void merge_into(struct call *call, struct transfer *transfer, struct sink sink)
{
    struct merge merge = {sink, .target = &transfer->destination};
    call->state = &merge;
    for (size_t i = 0; i < transfer->sources.list.count; i++)
        merge_item(call, &transfer->sources.list.items[i]);
    call->state = NULL;
    table_joiner_free(&merge.tables);
}

static void merge_into_file(struct call *call, struct transfer *transfer)
{
    struct error error;
    struct vfs_creation creation = call->creation;
    struct vfs_file *file = NULL;
    creation.replaces = true;
    char *parent = parent_of(transfer->destination.path);
    if (!parent)
        fail_for_memory(call);
    else if (vfs_make_directories(parent, &error) ||
             !(file = vfs_create(transfer->destination.path, &creation, &error)))
        fail_with(call, &error);
    else
        merge_into(call, transfer, (struct sink){.file = file});
    if (finish_file(file, call->failures, &error) && !call->failures)
        fail_with(call, &error);
    free(parent);
}

void shell_getmerge(struct call *call)
{
    struct transfer transfer = {0};
    const char *target = call->operands[call->operand_count - 1];
    if (!transfer_open(call, 0, IS_LOCAL, &transfer) && !call->failures) {
        if (!strcmp(target, "-") || !strcmp(target, "/dev/stdout"))
            merge_into(call, &transfer, (struct sink){.stream = call->out});
        else if (require_file(call, &transfer.destination))
            merge_into_file(call, &transfer);
    }
    transfer_free(&transfer);
}
