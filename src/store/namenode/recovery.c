/* A store that lacks too much of itself: when it is stale, and how it carries on by force.
 *
 * Nothing is erased for a recovery. The volumes that are there are first set aside as they are. The
 * others are marked as given up, and each is added to that copy when it returns. */
#include "base/clock.h"
#include "base/units.h"
#include "store/namenode/namenode_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define MAX_NAMED 8

/* ---- Judging ---- */

static bool is_here(void *namenode, uint64_t id)
{
    return mount_with_id(namenode, id);
}

static bool can_be_written(void *namenode, uint64_t id)
{
    const struct mount *mount = mount_with_id(namenode, id);
    return mount && !mount_failure(namenode, mount);
}

static bool has_shown_its_log(void *namenode, uint64_t id)
{
    const struct mount *mount = mount_with_id(namenode, id);
    return mount && mount->has_shown_log;
}

/* Names the volumes that `is_fine` rejects, of those with one of the flags or, with none, of all.
 */
static void name_volumes(struct namenode *namenode, uint32_t flags, volume_test *is_fine,
                         struct buffer *to)
{
    const volume_table *table = &namenode->tree.volumes;
    size_t count = 0;
    for (const struct volume_label *label = table->items; label < table->items + table->count;
         label++) {
        if ((flags && !(label->flags & flags)) || is_fine(namenode, label->id))
            continue;
        if (++count <= MAX_NAMED)
            buffer_printf(to, "%s%s on %s", count > 1 ? ", " : "", label->name, label->host);
    }
    if (count > MAX_NAMED)
        buffer_printf(to, " and %zu more", count - MAX_NAMED);
}

void recovery_judge(struct namenode *namenode)
{
    const volume_table *table = &namenode->tree.volumes;
    struct buffer *why = &namenode->read_only;
    volume_test *is_fine;
    namenode->is_stale = true;
    if (namenode->journal.lacks_edits) {
        buffer_printf(why, "every copy of its edit log is damaged");
        return;
    }
    if (!volume_table_has_majority(table, is_fine = is_here, namenode)) {
        buffer_printf(why, "too many of the volumes that keep its namespace are missing (");
    } else if (!volume_table_meets_every_majority(table, is_fine = has_shown_its_log, namenode)) {
        buffer_printf(why, "too many of the volumes that keep its namespace are missing or have "
                           "lost their edit log (");
    } else {
        namenode->is_stale = false;
        if (volume_table_has_majority(table, is_fine = can_be_written, namenode))
            return;
        buffer_printf(why, "too many of the volumes that keep its namespace are missing, full or "
                           "faulty (");
    }
    name_volumes(namenode, VOLUME_KEEPS_LOG | VOLUME_KEPT_LOG, is_fine, why);
    buffer_printf(why, ")");
}

static const char *remedy(const struct namenode *namenode)
{
    return namenode->journal.lacks_edits ? "'faro admin -recover' carries on from before the damage"
           : namenode->is_stale
               ? "Bring those back or, if they are gone for good, see 'faro admin -recover'"
               : "Bring those back, make room on them, or see 'faro admin -recover'";
}

int recovery_refuse_writing(const struct namenode *namenode, struct error *error)
{
    return namenode_refuse(EROFS, error, "the store in %s is read-only, because %s. %s",
                           namenode->setup->directory, buffer_text(&namenode->read_only),
                           remedy(namenode));
}

int recovery_admit_reader(struct namenode *namenode, struct client_request *request,
                          struct error *error)
{
    const struct store_setup *setup = namenode->setup;
    bool is_allowed = wire_get(&request->frame.rest) || setup->allows_stale;
    if (!namenode->is_stale) {
        wire_put_string(&request->reply, "");
        return 0;
    }
    error_set(error, STORE_STALE_FORMAT, setup->directory, buffer_text(&namenode->read_only));
    if (!is_allowed) {
        struct error warning = *error;
        return namenode_refuse(STORE_IS_STALE, error, "%s. %s. --allow-stale reads it as it is",
                               warning.message, remedy(namenode));
    }
    wire_put_string(&request->reply, error->message);
    namenode_tell(namenode, STORE_TOLD_OF_STALE_READ, error->message);
    return 0;
}

/* ---- What a recovery gives up ---- */

static void describe_lost_edits(const struct namespace *tree, struct buffer *to)
{
    time_t seconds = (time_t)(tree->edited_ns / (1000 * SECOND));
    struct tm parts;
    char when[64];
    buffer_printf(to, "  - every change after the last one that is known here");
    if (seconds && localtime_r(&seconds, &parts) && strftime(when, sizeof when, "%F %T %Z", &parts))
        buffer_printf(to, ", of %s", when);
    buffer_printf(to, "\n");
}

static void describe_lost_blocks(const struct namespace *tree, struct buffer *to)
{
    uint64_t unknown = 0, files = 0;
    size_t depth = 0;
    for (struct block *block = NULL; (block = block_map_next(&tree->blocks, block));)
        unknown += !block->file;
    if (unknown)
        buffer_printf(to, "  - %" PRIu64 " block%s that no known file has\n", unknown,
                      plural(unknown));
    for (struct inode *inode = tree->root; inode; inode = inode_walk(inode, tree->root, &depth)) {
        bool is_whole = true;
        for (size_t i = 0; i < inode->block_count; i++)
            is_whole &= inode_blocks(inode)[i]->replica_count > 0;
        if (is_whole || ++files > MAX_NAMED)
            continue;
        buffer_printf(to, "  - the missing blocks of " VFS_STORE_PREFIX);
        inode_path(inode, to);
        buffer_printf(to, "\n");
    }
    if (files > MAX_NAMED)
        buffer_printf(to, "  - those of %" PRIu64 " more files, which 'faro fsck' lists\n",
                      files - MAX_NAMED);
}

void recovery_describe_loss(struct namenode *namenode, struct buffer *to)
{
    struct buffer names = {0};
    name_volumes(namenode, 0, can_be_written, &names);
    if (names.size)
        buffer_printf(to, "  - %s\n", names.data);
    buffer_free(&names);
    if (namenode->is_stale)
        describe_lost_edits(&namenode->tree, to);
    describe_lost_blocks(&namenode->tree, to);
}

/* ---- Setting aside ---- */

static uint32_t latest_recovery(const volume_table *table)
{
    uint32_t latest = 0;
    for (size_t i = 0; i < table->count; i++)
        latest = MAX(latest, table->items[i].recovery);
    return latest;
}

/* The recovery that gave a volume up, or 0. One that the table lacks may have been made by the part
 * of the store that was given up. */
static uint32_t given_up_in(const volume_table *table, uint64_t id)
{
    const struct volume_label *label = volume_table_find(table, id);
    return !label ? latest_recovery(table) : label->flags & VOLUME_GIVEN_UP ? label->recovery : 0;
}

bool recovery_has_volumes_to_take_back(const struct namenode *namenode)
{
    EACH_MOUNT (mount, namenode)
        if (given_up_in(&namenode->tree.volumes, mount->seen.label.id))
            return true;
    return false;
}

/* It is the same if the recovery has to be tried again. */
static uint32_t this_recovery(const struct namenode *namenode)
{
    return (uint32_t)namenode->journal.name.epoch + 1;
}

struct volume_path recovery_directory(const struct namenode *namenode, uint32_t recovery)
{
    struct volume_path path;
    snprintf(path.text, sizeof path.text, "%s/" STORE_SET_ASIDE_PREFIX "%" PRIu32,
             namenode->setup->directory, recovery);
    return path;
}

static void ask_to_set_aside(struct namenode *namenode, struct mount *mount, uint32_t recovery,
                             bool drops_journal)
{
    if (!mount->is_claimed || !recovery)
        return;
    struct buffer request = mount_request(mount, STORE_SET_ASIDE);
    wire_put(&request, namenode->epoch);
    wire_put_string(&request, recovery_directory(namenode, recovery).text);
    wire_put(&request, drops_journal);
    mount_send(namenode, mount, &request, FARO_EMPTY);
}

/* Their logs go, or enough of them together would pass for the store. A volume that fails in this
 * is not claimed at the next try, and so stays as it is. */
void recovery_take_back(struct namenode *namenode)
{
    const volume_table *table = &namenode->tree.volumes;
    EACH_MOUNT (mount, namenode)
        ask_to_set_aside(namenode, mount, given_up_in(table, mount->seen.label.id), true);
    EACH_MOUNT (mount, namenode) {
        struct store_frame reply;
        if (mount_await(namenode, mount, &reply))
            continue;
        mount->is_taken_back = true;
        mount->has_image = false;
        struct volume_path kept =
            recovery_directory(namenode, given_up_in(table, mount->seen.label.id));
        if (wire_get(&reply.rest))
            namenode_warn(namenode,
                          "%s on %s is back, after 'faro admin -recover' gave it up. What it held "
                          "is set aside in %s, which 'faro fs --allow-stale --store' reads, and "
                          "which you may remove",
                          mount->seen.label.name, namenode->setup->world->peers[mount->rank].host,
                          kept.text);
        store_frame_free(&reply);
    }
}

void recovery_set_all_aside(struct namenode *namenode)
{
    namenode->recovery = this_recovery(namenode);
    EACH_MOUNT (mount, namenode)
        ask_to_set_aside(namenode, mount, namenode->recovery, false);
    EACH_MOUNT (mount, namenode)
        mount_await(namenode, mount, NULL);
}

void recovery_mark_volumes(struct namenode *namenode, bool by_force, volume_table *planned)
{
    const volume_table *recorded = &namenode->tree.volumes;
    uint32_t latest = by_force ? namenode->recovery : latest_recovery(recorded);
    for (struct volume_label *label = planned->items; label < planned->items + planned->count;
         label++) {
        const struct mount *mount = mount_with_id(namenode, label->id);
        uint32_t earlier = mount && mount->is_taken_back ? 0 : given_up_in(recorded, label->id);
        label->recovery = earlier ? earlier : latest;
        if (earlier || (by_force && !can_be_written(namenode, label->id)))
            label->flags |= VOLUME_GIVEN_UP;
    }
}
