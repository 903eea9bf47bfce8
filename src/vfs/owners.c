#include "vfs/owners.h"

#include "base/units.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

/* A group's entry holds the names of all its members. */
#define ENTRY_ROOM MIB

/* The files of a listing mostly have one owner, so the last answer is kept. */
struct known_name {
    uint32_t id;
    char name[VFS_OWNER_SIZE];
};

static const char *name_of(uint32_t id, bool is_group)
{
    static _Thread_local struct known_name last[2];
    struct known_name *known = &last[is_group];
    if (*known->name && known->id == id)
        return known->name;
    known->id = id;
    char *room = malloc(ENTRY_ROOM);
    struct passwd user, *found_user;
    struct group group, *found_group;
    if (room && is_group && !getgrgid_r(id, &group, room, ENTRY_ROOM, &found_group) && found_group)
        snprintf(known->name, sizeof known->name, "%s", group.gr_name);
    else if (room && !is_group && !getpwuid_r(id, &user, room, ENTRY_ROOM, &found_user) &&
             found_user)
        snprintf(known->name, sizeof known->name, "%s", user.pw_name);
    else
        snprintf(known->name, sizeof known->name, "%" PRIu32, id);
    free(room);
    return known->name;
}

void vfs_name_owners(struct vfs_status *status)
{
    if (!*status->owner)
        memcpy(status->owner, name_of(status->owner_id, false), VFS_OWNER_SIZE);
    if (!*status->group)
        memcpy(status->group, name_of(status->group_id, true), VFS_OWNER_SIZE);
}

int find_owner_id(const char *name, bool is_group, uint32_t *id, struct error *error)
{
    char *room = malloc(ENTRY_ROOM);
    if (!room)
        return error_no_memory(error);
    struct passwd user, *found_user;
    struct group group, *found_group;
    uint64_t number;
    if (is_group && !getgrnam_r(name, &group, room, ENTRY_ROOM, &found_group) && found_group)
        number = group.gr_gid;
    else if (!is_group && !getpwnam_r(name, &user, room, ENTRY_ROOM, &found_user) && found_user)
        number = user.pw_uid;
    else if (!parse_count(name, &number))
        number = UINT32_MAX;
    free(room);
    *id = (uint32_t)number;
    if (number < UINT32_MAX)
        return 0;
    error_permanent(error, "this host has no %s named '%s'", is_group ? "group" : "user", name);
    errno = EINVAL;
    return -1;
}
