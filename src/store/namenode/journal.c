/* The image and the edit log, as the journal nodes hold them between them. */
#include "store/namenode/namenode_state.h"
#include "store/namespace/image.h"

#include <assert.h>
#include <errno.h>

/* A log is folded into the image once it is longer than this, and than half the image. */
#define SHORT_LOG (256 * KIB)

/* ---- Reading ---- */

struct journal_file {
    struct mount *mount;
    struct log_name name;
    bool is_image;
    struct log_copy copy; /* of a log */
    struct buffer bytes;
};

typedef ARRAY(struct journal_file) file_list;

static void list_files(struct namenode *namenode, bool checks_images, file_list *files)
{
    EACH_MOUNT (mount, namenode) {
        struct buffer request = mount_request(mount, STORE_JOURNAL_LIST);
        wire_put(&request, checks_images);
        mount_send(namenode, mount, &request, FARO_EMPTY);
    }
    EACH_MOUNT (mount, namenode) {
        struct store_frame reply;
        if (mount_await(namenode, mount, &reply))
            continue;
        while (reply.rest.rest.size && !reply.rest.failed) {
            const char *name = wire_get_string(&reply.rest);
            struct journal_file file = {.mount = mount};
            file.is_image = parse_image_file_name(name, &file.name);
            if (file.is_image || parse_edits_file_name(name, &file.name))
                namenode->out_of_memory |= !ARRAY_PUSH(files, file);
        }
        store_frame_free(&reply);
    }
}

static void free_files(file_list *files)
{
    int cause = errno;
    for (size_t i = 0; i < files->count; i++)
        buffer_free(&files->items[i].bytes);
    ARRAY_FREE(files);
    errno = cause;
}

/* Appends a chunk to the file's bytes. 1 if there is more, 0 at the end, or -1. */
static int read_chunk(struct namenode *namenode, struct journal_file *file, uint64_t *offset)
{
    struct buffer request = mount_request(file->mount, STORE_JOURNAL_READ);
    struct store_frame reply;
    wire_put_string(&request,
                    (file->is_image ? image_file_name : edits_file_name)(file->name).text);
    wire_put(&request, *offset);
    mount_send(namenode, file->mount, &request, FARO_EMPTY);
    if (mount_await(namenode, file->mount, &reply))
        return -1;
    size_t size = reply.data.size;
    buffer_append(&file->bytes, reply.data.data, size);
    store_frame_free(&reply);
    *offset += size;
    return (namenode->out_of_memory |= file->bytes.failed) ? -1 : size == STORE_CHUNK;
}

/* *best is NULL if there is no log. */
static int choose_log(struct namenode *namenode, const file_list *files,
                      const struct journal_file **best, struct error *error)
{
    *best = NULL;
    for (size_t i = 0; i < files->count; i++) {
        struct journal_file *file = &files->items[i];
        if (file->is_image)
            continue;
        for (uint64_t offset = 0; read_chunk(namenode, file, &offset) > 0;)
            continue;
        file->copy.name = file->name;
        if (edit_log_examine(&file->copy, buffer_bytes(&file->bytes), error))
            return namenode_refuse(EMEDIUMTYPE, error, "%s holds an edit log of a newer Faro",
                                   file->mount->seen.directory);
        if (!*best || log_copy_is_better(&file->copy, &(*best)->copy))
            *best = file;
    }
    return 0;
}

static int load_image(struct namenode *namenode, struct journal_file *image, struct error *error)
{
    struct image_reader reader = {.tree = &namenode->tree};
    uint64_t offset = 0;
    namespace_free(&namenode->tree);
    for (int more = 1; more;) {
        if ((more = read_chunk(namenode, image, &offset)) < 0)
            return namenode_refuse(EIO, error, "it cannot be read");
        if (image_read_piece(&reader, &image->bytes, error))
            return -1;
    }
    namenode->journal.image_size = offset;
    return image_read_end(&reader, &image->bytes, error);
}

static bool is_image_of(const struct journal_file *file, struct log_name log)
{
    return file->is_image && file->name.image_epoch == log.image_epoch &&
           file->name.image_edits == log.image_edits;
}

static int load_tree(struct namenode *namenode, const file_list *files,
                     const struct journal_file *chosen, struct error *error)
{
    const struct log_copy *log = &chosen->copy;
    error_set(error, "no volume here has a sound copy");
    /* The image beside the log comes first: a part that ran apart may have another of its name. */
    for (int is_beside = 1; is_beside >= 0; is_beside--) {
        for (size_t i = 0; i < files->count && !namenode->must_reopen; i++) {
            struct journal_file *image = &files->items[i];
            if (!is_image_of(image, log->name) || (image->mount == chosen->mount) != is_beside)
                continue;
            if (!load_image(namenode, image, error) &&
                !edit_log_replay(&namenode->tree, log->batches, error))
                return 0;
            error_prefix(error, "%s", image->mount->seen.directory);
        }
    }
    namespace_free(&namenode->tree);
    error_prefix(error, "cannot load the store's namespace from %s",
                 image_file_name(log->name).text);
    errno = EMEDIUMTYPE;
    return -1;
}

static bool is_loaded(const struct namenode *namenode, const struct log_copy *log)
{
    const struct journal *journal = &namenode->journal;
    return namenode->tree.root && journal->image_size &&
           namenode->tree.edit_count == log->reached &&
           !memcmp(&journal->name, &log->name, sizeof log->name);
}

static int take_log(struct namenode *namenode, const file_list *files,
                    const struct journal_file *chosen, struct error *error)
{
    const struct log_copy *log = &chosen->copy;
    struct journal *journal = &namenode->journal;
    bool was_loaded = is_loaded(namenode, log);
    if (!was_loaded && load_tree(namenode, files, chosen, error))
        return -1;
    journal->name = log->name;
    journal->size = log->batches.size;
    journal->lacks_edits = !log->is_whole;
    for (size_t i = 0; i < files->count; i++) {
        const struct journal_file *file = &files->items[i];
        file->mount->has_image |= is_image_of(file, log->name);
        journal->lacks_edits |= !file->is_image && log_copy_proves_loss(&file->copy, log);
        file->mount->has_shown_log |= !file->is_image;
    }
    for (const struct journal_file *file = files->items; file < files->items + files->count; file++)
        file->mount->has_shown_log &= file->is_image || file->name.epoch <= log->name.epoch;
    buffer_truncate(&journal->inherited, 0);
    buffer_append(&journal->inherited, log->batches.data, log->batches.size);
    namenode->out_of_memory |= journal->inherited.failed;
    return was_loaded;
}

int journal_load(struct namenode *namenode, bool checks_images, struct error *error)
{
    file_list files = {0};
    const struct journal_file *log;
    list_files(namenode, checks_images, &files);
    int status = choose_log(namenode, &files, &log, error);
    if (!status && !namenode->must_reopen)
        status = log ? take_log(namenode, &files, log, error)
                     : namenode_refuse(EMEDIUMTYPE, error,
                                       "none of the volumes that these ranks see in %s keeps the "
                                       "store's namespace; run on more of its hosts",
                                       namenode->setup->directory);
    free_files(&files);
    return status;
}

bool journal_has_changed(struct namenode *namenode)
{
    file_list files = {0};
    const struct journal_file *log;
    struct error ignored;
    list_files(namenode, false, &files);
    bool changed =
        choose_log(namenode, &files, &log, &ignored) || !log || !is_loaded(namenode, &log->copy);
    free_files(&files);
    return changed;
}

/* ---- Writing ---- */

static bool has_log(void *namenode, uint64_t id)
{
    const struct mount *mount = mount_with_id(namenode, id);
    return mount && mount->gets_log;
}

static int check_majority(struct namenode *namenode, struct error *error)
{
    if (volume_table_has_majority(&namenode->tree.volumes, has_log, namenode))
        return 0;
    namenode->must_reopen = true;
    return namenode_refuse(EIO, error, "too few volumes could keep the edit log");
}

/* A volume that misses one write gets no later ones. */
static void write_to_journal_nodes(struct namenode *namenode, enum store_operation operation,
                                   const char *name, uint64_t offset, bool ends,
                                   const struct buffer *data)
{
    namenode->out_of_memory |= data->failed;
    EACH_MOUNT (mount, namenode) {
        if (!mount->gets_log || namenode->out_of_memory)
            continue;
        struct buffer request = mount_request(mount, operation);
        wire_put(&request, namenode->epoch);
        wire_put_string(&request, name);
        wire_put(&request, offset);
        wire_put(&request, ends);
        mount_send(namenode, mount, &request, buffer_bytes(data));
    }
    EACH_MOUNT (mount, namenode)
        mount->gets_log = !mount_await(namenode, mount, NULL);
}

static void install_log(struct namenode *namenode, faro_bytes batches)
{
    struct journal *journal = &namenode->journal;
    struct buffer file = {0};
    assert(namenode->epoch >= journal->name.epoch);
    journal->name.epoch = namenode->epoch;
    edit_log_put_header(&file, journal->name, namenode->tree.edit_count);
    buffer_append(&file, batches.data, batches.size);
    write_to_journal_nodes(namenode, STORE_JOURNAL_INSTALL, edits_file_name(journal->name).text, 0,
                           true, &file);
    journal->size = file.size;
    buffer_free(&file);
}

int journal_checkpoint(struct namenode *namenode, struct error *error)
{
    struct journal *journal = &namenode->journal;
    struct image_writer writer = {.tree = &namenode->tree};
    struct buffer piece = {0};
    journal->name = (struct log_name){namenode->epoch, namenode->epoch, namenode->tree.edit_count};
    journal->image_size = 0;
    for (bool more = true; more; journal->image_size += piece.size) {
        buffer_truncate(&piece, 0);
        more = image_write_piece(&writer, &piece);
        write_to_journal_nodes(namenode, STORE_JOURNAL_INSTALL, image_file_name(journal->name).text,
                               journal->image_size, !more, &piece);
    }
    buffer_free(&piece);
    buffer_truncate(&journal->batch, 0);
    install_log(namenode, FARO_EMPTY);
    return check_majority(namenode, error);
}

bool journal_is_long(const struct journal *journal)
{
    return journal->size > MAX(SHORT_LOG, journal->image_size / 2);
}

int journal_add(struct namenode *namenode, const struct store_edit *edit)
{
    int code = namespace_apply(&namenode->tree, edit);
    if (!code)
        store_edit_encode(edit, &namenode->journal.batch);
    namenode->out_of_memory |= code == ENOMEM;
    return code;
}

int journal_flush(struct namenode *namenode, struct error *error)
{
    struct journal *journal = &namenode->journal;
    /* A writer adds only to the log that it began. */
    assert(journal->name.epoch == namenode->epoch);
    struct buffer record = {.failed = journal->batch.failed};
    edit_log_put_batch(&record, buffer_bytes(&journal->batch), namenode->tree.edit_count);
    write_to_journal_nodes(namenode, STORE_JOURNAL_APPEND, edits_file_name(journal->name).text,
                           journal->size, true, &record);
    journal->size += record.size;
    buffer_free(&record);
    buffer_truncate(&journal->batch, 0);
    return check_majority(namenode, error);
}

/* ---- The journal nodes ---- */

/* False if the table is so already. */
static bool add_table(struct namenode *namenode, const volume_table *table)
{
    struct buffer now = {0}, wanted = {0};
    volume_table_encode(&namenode->tree.volumes, &now);
    volume_table_encode(table, &wanted);
    struct store_edit edit = {.type = EDIT_VOLUMES, .items = buffer_bytes(&wanted)};
    store_stamp_edit(&edit);
    namenode->out_of_memory |= now.failed || wanted.failed;
    bool differs = !namenode->out_of_memory && !bytes_equal(buffer_bytes(&now), edit.items) &&
                   !journal_add(namenode, &edit);
    buffer_free(&now);
    buffer_free(&wanted);
    return differs;
}

int journal_set_volumes(struct namenode *namenode, const volume_table *table, struct error *error)
{
    return add_table(namenode, table) ? journal_flush(namenode, error) : 0;
}

/* The recorded table, with the volumes that are there and the journal nodes that they call for. */
static void plan_table(struct namenode *namenode, volume_table *table)
{
    bool *keeps = calloc(namenode->mounts.count, sizeof *keeps);
    namenode->out_of_memory |= !keeps;
    if (!keeps)
        return;
    EACH_MOUNT (mount, namenode)
        keeps[site_of(namenode, mount)] = mount->seen.label.flags & VOLUME_KEEPS_LOG;
    placement_choose_journal_nodes(&namenode->map, keeps);
    for (size_t i = 0; i < namenode->tree.volumes.count; i++) {
        struct volume_label label = namenode->tree.volumes.items[i];
        label.flags &= VOLUME_RETIRED;
        namenode->out_of_memory |= !ARRAY_PUSH(table, label);
    }
    EACH_MOUNT (mount, namenode) {
        struct volume_label label = mount->seen.label;
        struct volume_label *recorded = volume_table_find(table, label.id);
        bool will_keep = keeps[site_of(namenode, mount)];
        bool has_kept = label.flags & (VOLUME_KEEPS_LOG | VOLUME_KEPT_LOG);
        mount->gets_log = (will_keep || has_kept) && !mount_failure(namenode, mount);
        label.flags = (label.flags & VOLUME_RETIRED) | (will_keep ? VOLUME_KEEPS_LOG : 0);
        if (recorded)
            *recorded = label;
        else
            namenode->out_of_memory |= !ARRAY_PUSH(table, label);
    }
    free(keeps);
}

/* In between, an edit needs majorities of both the old journal nodes and the new, so that no crash
 * leaves two sets of volumes that could each carry on alone. */
static int change_journal_nodes(struct namenode *namenode, volume_table *wanted,
                                struct error *error)
{
    const volume_table *recorded = &namenode->tree.volumes;
    bool changes = false;
    for (size_t i = 0; i < wanted->count; i++) {
        uint32_t before = i < recorded->count ? recorded->items[i].flags : 0;
        changes |= ((before ^ wanted->items[i].flags) & VOLUME_KEEPS_LOG) != 0;
    }
    for (size_t i = 0; changes && i < recorded->count; i++)
        if (recorded->items[i].flags & VOLUME_KEEPS_LOG)
            wanted->items[i].flags |= VOLUME_KEPT_LOG;
    if (journal_set_volumes(namenode, wanted, error))
        return -1;
    for (size_t i = 0; i < wanted->count; i++)
        wanted->items[i].flags &= ~(uint32_t)VOLUME_KEPT_LOG;
    return journal_set_volumes(namenode, wanted, error);
}

static int begin_log(struct namenode *namenode, struct error *error)
{
    bool all_have_image = true;
    EACH_MOUNT (mount, namenode)
        all_have_image &= !mount->gets_log || mount->has_image;
    if (!all_have_image || journal_is_long(&namenode->journal))
        return journal_checkpoint(namenode, error);
    install_log(namenode, buffer_bytes(&namenode->journal.inherited));
    return check_majority(namenode, error);
}

int journal_begin(struct namenode *namenode, bool by_force, struct error *error)
{
    volume_table table = {0};
    int status;
    plan_table(namenode, &table);
    recovery_mark_volumes(namenode, by_force, &table);
    if (!namenode->map.open_sites) {
        status = namenode_refuse(EROFS, error, "no volume of the store can be written to");
    } else if (by_force) {
        add_table(namenode, &table);
        status = journal_checkpoint(namenode, error);
    } else {
        status =
            begin_log(namenode, error) || change_journal_nodes(namenode, &table, error) ? -1 : 0;
    }
    EACH_MOUNT (mount, namenode) {
        const struct volume_label *label = volume_table_find(&table, mount->seen.label.id);
        mount->seen.label.flags = label ? label->flags : 0;
        mount->gets_log &= (mount->seen.label.flags & VOLUME_KEEPS_LOG) != 0;
    }
    ARRAY_FREE(&table);
    return status;
}
