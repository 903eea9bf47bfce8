/* Which volumes are there, and which rank serves each. */
#include "store/namenode/namenode_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* ---- Asking a volume ---- */

struct buffer mount_request(const struct mount *mount, enum store_operation operation)
{
    struct buffer request = store_request(operation);
    wire_put_string(&request, mount->seen.label.name);
    return request;
}

void mount_send(struct namenode *namenode, struct mount *mount, struct buffer *request,
                faro_bytes data)
{
    mount->ticket = store_send(&namenode->client, mount->rank, request, data);
    buffer_free(request);
}

int mount_await(struct namenode *namenode, struct mount *mount, struct store_frame *reply)
{
    struct error error;
    uint64_t ticket = mount->ticket;
    mount->ticket = 0;
    if (!ticket)
        return -1;
    if (!store_await(&namenode->client, ticket, reply, &error))
        return 0;
    mount_has_failed(namenode, mount, &error);
    return -1;
}

const struct failed_volume *mount_failure(const struct namenode *namenode,
                                          const struct mount *mount)
{
    for (size_t i = namenode->failed.count; i-- > 0;)
        if (namenode->failed.items[i].id == mount->seen.label.id)
            return &namenode->failed.items[i];
    return NULL;
}

/* What has gone, or changed hands, shows in the next survey. Anything else is the volume's fault.
 */
void mount_has_failed(struct namenode *namenode, struct mount *mount, const struct error *cause)
{
    if (errno == STORE_RANK_IS_LOST || errno == STORE_CONNECTION_BROKE || errno == ESTALE ||
        errno == ENOENT) {
        namenode->must_reopen = true;
        return;
    }
    const struct failed_volume *known = mount_failure(namenode, mount);
    struct failed_volume failed = {mount->seen.label.id,
                                   !known && (errno == ENOSPC || errno == EDQUOT)};
    if (known && !known->is_only_full)
        return;
    namenode->must_reopen = true;
    namenode->out_of_memory |= !ARRAY_PUSH(&namenode->failed, failed);
    namenode_notice(namenode, "%s on %s takes no more: %s", mount->seen.label.name,
                    namenode->setup->world->peers[mount->rank].host, cause->message);
}

struct mount *mount_named(const struct namenode *namenode, int rank, const char *name)
{
    EACH_MOUNT (mount, namenode)
        if (mount->rank == rank && !strcmp(mount->seen.label.name, name))
            return mount;
    return NULL;
}

struct mount *mount_with_id(const struct namenode *namenode, uint64_t id)
{
    EACH_MOUNT (mount, namenode)
        if (mount->seen.label.id == id)
            return mount;
    return NULL;
}

/* ---- Surveys ---- */

struct view {
    struct volume_status seen;
    uint64_t number;
    int rank;
};

typedef ARRAY(struct view) view_list;

static int compare_views(const void *left, const void *right)
{
    const struct view *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    if (a->seen.label.id != b->seen.label.id)
        return a->seen.label.id < b->seen.label.id ? -1 : 1;
    return a->rank - b->rank;
}

static int take_view(struct namenode *namenode, struct view view, view_list *views,
                     struct error *error)
{
    const char *host = namenode->setup->world->peers[view.rank].host;
    volume_parse_name(view.seen.label.name, &view.number);
    namenode->next_volume_number = MAX(namenode->next_volume_number, view.number + 1);
    if (view.seen.code == EMEDIUMTYPE || view.seen.code == EPERM)
        return namenode_refuse(view.seen.code, error, "%s", view.seen.cause);
    if (view.seen.code) {
        namenode_notice(namenode, "a volume on %s is left out: %s", host, view.seen.cause);
        return 0;
    }
    const struct view *first = views->items;
    if (views->count && first->seen.store_id != view.seen.store_id)
        return namenode_refuse(
            EMEDIUMTYPE, error, "%s on %s and %s on %s belong to different stores; move one away",
            first->seen.directory, namenode->setup->world->peers[first->rank].host,
            view.seen.directory, host);
    return ARRAY_PUSH(views, view) ? 0 : namenode_refuse(ENOMEM, error, "out of memory");
}

/* A lost rank's survey stays empty. */
static int gather_views(struct namenode *namenode, view_list *views, struct error *error)
{
    int ranks = namenode->setup->world->size, code = 0;
    struct buffer request = store_request(STORE_SURVEY);
    uint64_t first_ticket = namenode->client.last_ticket + 1;
    wire_put_string(&request, "");
    for (int rank = 0; rank < ranks; rank++)
        store_send(&namenode->client, rank, &request, FARO_EMPTY);
    buffer_free(&request);
    for (int rank = 0; rank < ranks; rank++) {
        struct store_frame survey = {0};
        struct error failure;
        if (store_await(&namenode->client, first_ticket + (uint64_t)rank, &survey, &failure) &&
            errno != STORE_RANK_IS_LOST && !code) {
            code = errno;
            *error = failure;
        }
        if (!ARRAY_PUSH(&namenode->surveys, survey)) {
            store_frame_free(&survey);
            return namenode_refuse(ENOMEM, error, "out of memory");
        }
        while (!code && survey.rest.rest.size && !survey.rest.failed) {
            struct view view = {.rank = rank};
            volume_status_decode(&view.seen, &survey.rest);
            code = take_view(namenode, view, views, error) ? errno : 0;
        }
    }
    errno = code;
    return code ? -1 : 0;
}

/* Lower is better. A volume stays where it is in use, since writes to it may be under way. */
static uint64_t cost_of_serving(const struct namenode *namenode, const struct view *view,
                                const uint32_t *loads)
{
    const struct store_setup *setup = namenode->setup;
    const struct volume_status *seen = &view->seen;
    if (seen->holder == HOLDER_IS_OBSERVER && seen->claim.session == setup->world->id)
        return 0;
    bool other_rack = strcmp(seen->label.rack, setup->sites[view->rank].rack_name);
    bool other_host = strcmp(seen->label.host, setup->world->peers[view->rank].host);
    bool other_number = view->number != (uint64_t)view->rank;
    return 1 + 8 * (uint64_t)loads[view->rank] + (other_rack ? 4 : 0) + (other_host ? 2 : 0) +
           other_number;
}

/* Those that stay where they are come first, so that the others go to ranks with less to do. */
static void assign_views(struct namenode *namenode, const view_list *views, uint32_t *loads)
{
    for (size_t i = 0; i < views->count; i++)
        loads[views->items[i].rank] += !cost_of_serving(namenode, &views->items[i], loads);
    for (size_t first = 0, next; first < views->count; first = next) {
        const struct view *best = &views->items[first];
        bool is_on_one_host = true;
        for (next = first + 1;
             next < views->count && views->items[next].seen.label.id == best->seen.label.id;
             next++) {
            const struct view *view = &views->items[next];
            is_on_one_host &=
                namenode->setup->sites[view->rank].host == namenode->setup->sites[best->rank].host;
            if (cost_of_serving(namenode, view, loads) < cost_of_serving(namenode, best, loads))
                best = view;
        }
        if (mount_with_id(namenode, best->seen.label.id)) {
            namenode_notice(namenode, "%s is left out: it is a copy of another volume",
                            best->seen.directory);
            continue;
        }
        loads[best->rank] += cost_of_serving(namenode, best, loads) != 0;
        struct mount mount = {.seen = best->seen, .rank = best->rank};
        mount.disk = is_on_one_host ? 1 + (uint64_t)namenode->setup->sites[best->rank].host : 0;
        namenode->out_of_memory |= !ARRAY_PUSH(&namenode->mounts, mount);
    }
}

int mounts_survey(struct namenode *namenode, struct error *error)
{
    view_list views = {0};
    mounts_free(namenode);
    uint32_t *loads = calloc((size_t)namenode->setup->world->size, sizeof *loads);
    int status = loads ? gather_views(namenode, &views, error)
                       : namenode_refuse(ENOMEM, error, "out of memory");
    int cause = errno;
    namenode->store_id = views.count ? views.items->seen.store_id : 0;
    if (!status && loads && views.count) {
        qsort(views.items, views.count, sizeof *views.items, compare_views);
        assign_views(namenode, &views, loads);
    }
    ARRAY_FREE(&views);
    free(loads);
    errno = cause;
    return status;
}

void mounts_free(struct namenode *namenode)
{
    EACH_MOUNT (mount, namenode)
        buffer_free(&mount->to_delete);
    ARRAY_FREE(&namenode->mounts);
    for (size_t i = 0; i < namenode->surveys.count; i++)
        store_frame_free(&namenode->surveys.items[i]);
    ARRAY_FREE(&namenode->surveys);
    free(namenode->map.sites);
    namenode->map = (struct site_map){0};
    namenode->next_volume_number = 0;
}

/* ---- New volumes ---- */

struct volume_label mounts_new_label(struct namenode *namenode, int rank)
{
    struct volume_label label = {.id = store_random()};
    snprintf(label.name, sizeof label.name, VOLUME_PREFIX "%" PRIu64,
             namenode->next_volume_number++);
    memcpy(label.host, namenode->setup->world->peers[rank].host, sizeof label.host);
    memcpy(label.rack, namenode->setup->sites[rank].rack_name, sizeof label.rack);
    return label;
}

bool mounts_include_rank(const struct namenode *namenode, int rank)
{
    EACH_MOUNT (mount, namenode)
        if (mount->rank == rank)
            return true;
    return false;
}

static bool lacks_volume(const struct namenode *namenode, int rank)
{
    return namenode->surveys.items[rank].fields.size && !mounts_include_rank(namenode, rank);
}

bool mounts_leave_a_rank_out(const struct namenode *namenode)
{
    for (int rank = 0; rank < namenode->setup->world->size; rank++)
        if (lacks_volume(namenode, rank))
            return true;
    return false;
}

static void ask_to_create(struct namenode *namenode, int rank)
{
    struct mount mount = {.seen.label = mounts_new_label(namenode, rank), .rank = rank};
    struct buffer request = mount_request(&mount, STORE_CREATE_VOLUME);
    wire_put(&request, namenode->store_id);
    volume_label_encode(&mount.seen.label, &request);
    wire_put_bytes(&request, FARO_EMPTY);
    wire_put_bytes(&request, FARO_EMPTY);
    mount_send(namenode, &mount, &request, FARO_EMPTY);
    mount.disk = 1 + (uint64_t)namenode->setup->sites[rank].host;
    namenode->out_of_memory |= !ARRAY_PUSH(&namenode->mounts, mount);
}

void mounts_complete(struct namenode *namenode)
{
    size_t kept = namenode->mounts.count;
    for (size_t i = 0; i < namenode->tree.volumes.count; i++) {
        uint64_t number = 0;
        volume_parse_name(namenode->tree.volumes.items[i].name, &number);
        namenode->next_volume_number = MAX(namenode->next_volume_number, number + 1);
    }
    for (int rank = 0; rank < namenode->setup->world->size; rank++)
        if (lacks_volume(namenode, rank))
            ask_to_create(namenode, rank);
    for (size_t i = kept; i < namenode->mounts.count; i++) {
        struct mount mount = namenode->mounts.items[i];
        struct store_frame reply;
        struct error error;
        if (store_await(&namenode->client, mount.ticket, &reply, &error)) {
            namenode_notice(namenode, "rank %d has no volume: %s", mount.rank, error.message);
        } else if (ARRAY_PUSH(&namenode->surveys, reply)) {
            mount.seen.directory = wire_get_string(&reply.rest);
            mount.seen.device = wire_get(&reply.rest);
            mount.ticket = 0;
            namenode->mounts.items[kept++] = mount;
        } else {
            store_frame_free(&reply);
        }
    }
    namenode->mounts.count = kept;
}

/* ---- Sites ---- */

/* A volume stays in the rack where it was, unless its host's rack is known. */
static void update_label(const struct namenode *namenode, struct mount *mount)
{
    const struct rank_site *site = &namenode->setup->sites[mount->rank];
    struct volume_label *label = &mount->seen.label;
    const struct volume_label *recorded = volume_table_find(&namenode->tree.volumes, label->id);
    label->flags = recorded ? recorded->flags : 0;
    if (recorded)
        memcpy(label->rack, recorded->rack, sizeof label->rack);
    if (site->rack_is == RACK_OF_HOST || !strcmp(label->rack, DEFAULT_RACK))
        memcpy(label->rack, site->rack_name, sizeof label->rack);
    memcpy(label->host, namenode->setup->world->peers[mount->rank].host, sizeof label->host);
}

void mounts_make_map(struct namenode *namenode)
{
    struct site_map *map = &namenode->map;
    free(map->sites);
    *map = (struct site_map){.sites = calloc(namenode->mounts.count + 1, sizeof *map->sites)};
    if ((namenode->out_of_memory |= !map->sites))
        return;
    EACH_MOUNT (mount, namenode) {
        const struct rank_site *place = &namenode->setup->sites[mount->rank];
        const struct mount *first = namenode->mounts.items;
        update_label(namenode, mount);
        while (strcmp(first->seen.label.rack, mount->seen.label.rack) != 0)
            first++;
        bool is_open =
            !(mount->seen.label.flags & VOLUME_RETIRED) && !mount_failure(namenode, mount);
        map->sites[map->count++] =
            (struct site){place->node, place->host, site_of(namenode, first), .is_open = is_open};
        mount->volumes_on_disk = 0;
        EACH_MOUNT (other, namenode)
            mount->volumes_on_disk +=
                other->disk == mount->disk && other->seen.device == mount->seen.device;
    }
    site_map_survey(map);
}

/* Volumes on one file system each count for a part of it. */
void mount_note_space(struct namenode *namenode, struct mount *mount, struct wire *reply)
{
    struct site *site = &namenode->map.sites[site_of(namenode, mount)];
    site->capacity = wire_get(reply) / mount->volumes_on_disk;
    site->room = wire_get(reply);
}
