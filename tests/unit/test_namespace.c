/* The store's namespace against a flat table of paths, and its image and log against damage. */
#include "support.h"

#include "store/namespace/edit_log.h"
#include "store/namespace/image.h"

#include <stdio.h>

#define BLOCK_SIZE 1000
#define MAX_ENTRIES 4000

static struct error error;

/* ---- The model ---- */

static struct entry {
    char path[512];
    bool is_file;
    uint64_t size, mode;
} entries[MAX_ENTRIES];
static size_t entry_count;

static struct entry *find(const char *path)
{
    for (size_t i = 0; i < entry_count; i++)
        if (!strcmp(entries[i].path, path))
            return &entries[i];
    return NULL;
}

static bool is_below(const char *path, const char *top)
{
    return !strncmp(path, top, strlen(top)) && path[strlen(top)] == '/';
}

static bool has_children(const char *path)
{
    for (size_t i = 0; i < entry_count; i++)
        if (is_below(entries[i].path, path))
            return true;
    return false;
}

static bool has_parent(const char *path)
{
    char parent[512];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    return !*parent || (find(parent) && !find(parent)->is_file);
}

static void add(const char *path, bool is_file, uint64_t size, uint64_t mode)
{
    assert_true(entry_count < MAX_ENTRIES);
    entries[entry_count] = (struct entry){"", is_file, size, mode};
    snprintf(entries[entry_count++].path, sizeof entries->path, "%s", path);
}

static void drop(const char *path)
{
    for (size_t i = entry_count; i-- > 0;)
        if (!strcmp(entries[i].path, path) || is_below(entries[i].path, path))
            entries[i] = entries[--entry_count];
}

static bool model_make_directories(const struct store_edit *edit)
{
    for (size_t i = 0; i < entry_count; i++)
        if (entries[i].is_file &&
            (is_below(edit->path, entries[i].path) || !strcmp(edit->path, entries[i].path)))
            return false;
    for (size_t size = 2; size <= strlen(edit->path); size += 2) {
        char step[16];
        snprintf(step, sizeof step, "%.*s", (int)size, edit->path);
        if (!find(step))
            add(step, false, 0, edit->mode);
    }
    return true;
}

static bool model_rename(const struct store_edit *edit)
{
    const struct entry *from = find(edit->path), *to = find(edit->target);
    if (!from || !has_parent(edit->target) || (to && !(edit->flags & EDIT_REPLACES)))
        return false;
    if (from == to)
        return true;
    if (is_below(edit->target, edit->path) ||
        (to && (to->is_file != from->is_file || has_children(edit->target))))
        return false;
    drop(edit->target);
    for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
        if (!strcmp(entry->path, edit->path) || is_below(entry->path, edit->path)) {
            char moved[sizeof entry->path];
            assert_true(snprintf(moved, sizeof moved, "%s%s", edit->target,
                                 entry->path + strlen(edit->path)) < (int)sizeof moved);
            memcpy(entry->path, moved, sizeof moved);
        }
    }
    return true;
}

static bool model_apply(const struct store_edit *edit, uint64_t added)
{
    struct entry *entry = find(edit->path);
    bool is_file = edit->type == EDIT_CREATE, is_whole = edit->flags & EDIT_WHOLE_PATH;
    if (edit->type == EDIT_MAKE_DIRECTORY && is_whole)
        return model_make_directories(edit);
    if (edit->type == EDIT_RENAME)
        return model_rename(edit);
    if (edit->type == EDIT_MAKE_DIRECTORY || is_file) {
        if (!has_parent(edit->path) ||
            (entry && !(is_file && entry->is_file && edit->flags & EDIT_REPLACES)))
            return false;
        drop(edit->path);
        add(edit->path, is_file, added, edit->mode);
        return true;
    }
    if (!entry || (edit->type == EDIT_REMOVE && !is_whole && has_children(edit->path)))
        return false;
    if (edit->type == EDIT_REMOVE)
        drop(edit->path);
    else if (edit->type == EDIT_CHANGE)
        entry->mode = edit->mode;
    else if (entry->is_file && edit->kept <= entry->size)
        entry->size = edit->kept + added;
    else
        return false;
    return true;
}

static void assert_matches_model(const struct namespace *tree)
{
    size_t files = 0, blocks = 0;
    assert_int_equal(tree->inode_count, entry_count + 1);
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        struct inode *inode;
        struct buffer path = {0};
        assert_int_equal(namespace_find(tree, entry->path, &inode), 0);
        inode_path(inode, &path);
        assert_string_equal(buffer_text(&path), entry->path);
        buffer_free(&path);
        assert_int_equal(inode_is_directory(inode), !entry->is_file);
        assert_int_equal(inode->size, entry->size);
        assert_int_equal(inode->mode, entry->mode);
        uint64_t offset = 0;
        for (size_t i = 0; i < inode->block_count; offset += inode_blocks(inode)[i++]->size) {
            const struct block *block = inode_blocks(inode)[i];
            assert_ptr_equal(block_map_find(&tree->blocks, block->id), block);
            assert_ptr_equal(block->file, inode);
            assert_int_equal(block->offset, offset);
            assert_int_equal(inode_block_at(inode, offset + block->size - 1), i);
        }
        assert_int_equal(offset, entry->size);
        files += entry->is_file;
        blocks += inode->block_count;
    }
    assert_int_equal(tree->file_count, files);
    assert_int_equal(tree->blocks.count, blocks);
}

/* ---- Random edits ---- */

static void random_path(char path[static 16])
{
    for (uint64_t depth = 1 + random_below(3); depth; depth--)
        path += sprintf(path, "/%c", (char)('a' + random_below(3)));
}

/* Applies one to the tree and the model, and logs it if it succeeds. */
static void edit_at_random(struct namespace *tree, struct buffer *log)
{
    static uint64_t last_block;
    char path[16], target[16];
    struct buffer items = {0}, encoded = {0};
    struct inode *file;
    uint64_t added = 0;
    random_path(path);
    random_path(target);
    struct store_edit edit = {.type = (enum store_edit_type)(1 + random_below(EDIT_CHANGE)),
                              .flags = (uint32_t)random_below(4) | EDIT_SETS_MODE,
                              .token = random_bits() | 1,
                              .time_ns = (int64_t)random_below(1000000),
                              .path = path,
                              .target = target,
                              .owner = random_below(2) ? "ada" : "bob",
                              .group = random_below(2) ? "" : "staff",
                              .mode = random_below(010000),
                              .replication = 1 + random_below(4),
                              .block_size = BLOCK_SIZE,
                              .kept = random_below(2 * (uint64_t)BLOCK_SIZE)};
    if (!namespace_find(tree, path, &file)) {
        edit.file = file->id;
        edit.size = file->size;
    }
    bool adds = edit.type == EDIT_CREATE || edit.type == EDIT_EXTEND;
    for (uint64_t left = adds ? random_below(6) : 0; left; left--) {
        uint64_t size = 1 + random_below(BLOCK_SIZE);
        wire_put(&items, ++last_block);
        wire_put(&items, size);
        added += size;
    }
    edit.items = buffer_bytes(&items);
    bool succeeds = !namespace_apply(tree, &edit);
    if (succeeds != model_apply(&edit, added))
        fail_msg("edit %d of %s, %s with flags %u", edit.type, path, target, edit.flags);
    assert_int_equal(namespace_has_applied(tree, edit.token), succeeds);
    store_edit_encode(&edit, &encoded);
    if (succeeds)
        edit_log_put_batch(log, buffer_bytes(&encoded), tree->edit_count);
    buffer_free(&items);
    buffer_free(&encoded);
}

static struct buffer image_of(const struct namespace *tree)
{
    struct buffer image = {0};
    for (struct image_writer writer = {.tree = tree}; image_write_piece(&writer, &image);)
        continue;
    return image;
}

static int load(struct namespace *tree, faro_bytes image)
{
    struct image_reader reader = {.tree = tree};
    struct buffer bytes = {0};
    int status = 0;
    for (size_t size; !status && image.size; image = bytes_after(image, size)) {
        size = 1 + random_below(image.size);
        buffer_append(&bytes, image.data, size);
        status = image_read_piece(&reader, &bytes, &error);
    }
    status = status ? status : image_read_end(&reader, &bytes, &error);
    buffer_free(&bytes);
    return status;
}

static void assert_same_attributes(const struct namespace *a, const struct namespace *b)
{
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        struct inode *in_a, *in_b;
        struct vfs_status of_a, of_b;
        namespace_find(a, entry->path, &in_a);
        namespace_find(b, entry->path, &in_b);
        namespace_describe(a, in_a, &of_a);
        namespace_describe(b, in_b, &of_b);
        assert_string_equal(of_a.owner, of_b.owner);
        assert_string_equal(of_a.group, of_b.group);
        assert_true(of_a.inode == of_b.inode && of_a.modified_ns == of_b.modified_ns &&
                    of_a.accessed_ns == of_b.accessed_ns && of_a.replication == of_b.replication);
    }
}

static struct namespace tree, copy;

static int begin(void **state)
{
    (void)state;
    entry_count = 0;
    namespace_free(&tree);
    namespace_free(&copy);
    return namespace_begin(&tree, "root", 1);
}

static void random_edits_match_the_model_also_when_replayed(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct buffer image = image_of(&tree), log = {0};
        struct log_copy examined = {.name = {1, 1, tree.edit_count}};
        edit_log_put_header(&log, examined.name, tree.edit_count);
        for (int step = 0; step < 100; step++) {
            edit_at_random(&tree, &log);
            assert_matches_model(&tree);
        }
        namespace_free(&copy);
        assert_succeeds(load(&copy, buffer_bytes(&image)));
        assert_succeeds(edit_log_examine(&examined, buffer_bytes(&log), &error));
        assert_succeeds(edit_log_replay(&copy, examined.batches, &error));
        assert_matches_model(&copy);
        assert_same_attributes(&tree, &copy);
        assert_memory_equal(tree.tokens, copy.tokens, sizeof tree.tokens);
        buffer_free(&image);
        buffer_free(&log);
    }
}

static struct log_copy examine(faro_bytes log)
{
    struct log_copy examined = {0};
    assert_succeeds(edit_log_examine(&examined, log, &error));
    return examined;
}

static void a_cut_log_is_a_prefix_and_a_changed_one_shows_its_loss(void **state)
{
    (void)state;
    struct buffer log = {0};
    size_t ends[22] = {0};
    edit_log_put_header(&log, (struct log_name){0}, 0);
    for (ends[0] = log.size; tree.edit_count < 20; ends[tree.edit_count] = log.size)
        edit_at_random(&tree, &log);
    struct log_copy whole = examine(buffer_bytes(&log));
    for (size_t at = 0, edits = 0; at < log.size; at++) {
        edits += at == ends[edits + 1];
        struct log_copy cut = examine(bytes_of(log.data, at));
        assert_int_equal(cut.reached, edits);
        assert_int_equal(cut.is_whole, at >= ends[0]);
        assert_true(log_copy_is_better(&whole, &cut) && !log_copy_is_better(&cut, &whole));
        log.data[at] ^= 4;
        struct log_copy changed = examine(buffer_bytes(&log));
        log.data[at] ^= 4;
        assert_int_equal(changed.reached, edits);
        assert_int_equal(log_copy_proves_loss(&changed, &changed), edits < 19);
    }
    buffer_free(&log);
}

static void a_later_writers_log_wins_only_if_it_has_what_it_inherited(void **state)
{
    (void)state;
    struct log_copy earlier = {.name.epoch = 1, .reached = 9, .seen = 9, .is_whole = true};
    struct log_copy later = {.name.epoch = 2, .reached = 8, .seen = 8, .is_whole = true};
    assert_true(log_copy_is_better(&later, &earlier));
    assert_false(log_copy_proves_loss(&earlier, &later));
    later.is_whole = false;
    assert_true(log_copy_is_better(&earlier, &later) && !log_copy_is_better(&later, &earlier));
    later.name.epoch += RECOVERY_LEAP;
    assert_true(log_copy_is_better(&later, &earlier) && !log_copy_is_better(&earlier, &later));
}

static void an_image_is_refused_after_any_change(void **state)
{
    (void)state;
    struct buffer log = {0};
    while (tree.edit_count < 30)
        edit_at_random(&tree, &log);
    struct buffer image = image_of(&tree);
    for (size_t at = 0; at < image.size; at++) {
        assert_int_equal(load(&copy, bytes_of(image.data, at)), -1);
        namespace_free(&copy);
        image.data[at] ^= 16;
        assert_int_equal(load(&copy, buffer_bytes(&image)), -1);
        image.data[at] ^= 16;
        namespace_free(&copy);
    }
    buffer_free(&image);
    buffer_free(&log);
}

static bool is_in_set(void *set, uint64_t id)
{
    return *(unsigned *)set >> id & 1;
}

static void any_two_majorities_meet_while_the_journal_nodes_change(void **state)
{
    (void)state;
    struct volume_label before[7] = {0}, during[7] = {0}, after[7] = {0};
    for (int round = 0; round < 50; round++) {
        for (uint64_t id = 0; id < 7; id++) {
            bool kept = id == 0 || random_below(2), keeps = id == 6 || random_below(2);
            before[id].id = during[id].id = after[id].id = id;
            before[id].flags = kept ? VOLUME_KEEPS_LOG : 0;
            after[id].flags = keeps ? VOLUME_KEEPS_LOG : 0;
            during[id].flags = after[id].flags | (kept ? VOLUME_KEPT_LOG : 0);
        }
        for (unsigned set = 0, rest = 127; set < 128; set++, rest--) {
            if (volume_table_has_majority(&(volume_table){during, 7, 7}, is_in_set, &set)) {
                assert_false(
                    volume_table_has_majority(&(volume_table){before, 7, 7}, is_in_set, &rest));
                assert_false(
                    volume_table_has_majority(&(volume_table){after, 7, 7}, is_in_set, &rest));
            } else {
                assert_int_not_equal(set, 127);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(random_edits_match_the_model_also_when_replayed, begin),
        cmocka_unit_test_setup(a_cut_log_is_a_prefix_and_a_changed_one_shows_its_loss, begin),
        cmocka_unit_test(a_later_writers_log_wins_only_if_it_has_what_it_inherited),
        cmocka_unit_test_setup(an_image_is_refused_after_any_change, begin),
        cmocka_unit_test(any_two_majorities_meet_while_the_journal_nodes_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
