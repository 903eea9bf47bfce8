#include "net/fabric.h"

#include "base/system/descriptor.h"

#include <fcntl.h>
#include <glob.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define VERBS_DEVICES "/sys/class/infiniband/"
#define SLINGSHOT_DEVICES "/sys/class/cxi/"

/* ---- Hardware ---- */

/* The file holds "4: ACTIVE", or "1: DOWN" and so on. */
static bool port_is_active(const char *state)
{
    char text[2] = "";
    int fd = open(state, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_active = !read_all(fd, text, sizeof text) && !memcmp(text, "4:", sizeof text);
    close(fd);
    return is_active;
}

/* The pattern begins with the folder, in which each device has one of its own. */
static bool find_in(const char *folder, const char *pattern, bool (*is_up)(const char *path),
                    char name[DEVICE_NAME_SIZE])
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !*name; i++) {
        const char *device = found.gl_pathv[i] + strlen(folder);
        if (!is_up || is_up(found.gl_pathv[i]))
            snprintf(name, DEVICE_NAME_SIZE, "%.*s", (int)strcspn(device, "/"), device);
    }
    globfree(&found);
    return *name;
}

bool fabric_find_device(char name[DEVICE_NAME_SIZE])
{
    *name = '\0';
    return find_in(VERBS_DEVICES, VERBS_DEVICES "*/ports/*/state", port_is_active, name) ||
           find_in(SLINGSHOT_DEVICES, SLINGSHOT_DEVICES "cxi*", NULL, name);
}

/* ---- Settings ---- */

bool component_list_names(const char *list, const char *name)
{
    if (*list == '^')
        return false;
    for (size_t size; *list; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        if (size == strlen(name) && !memcmp(list, name, size))
            return true;
    }
    return false;
}

static bool list_allows(const char *list, const char *name)
{
    return *list == '^' ? !component_list_names(list + strspn(list, "^"), name)
                        : !*list || component_list_names(list, name);
}

struct framework {
    const char *name;
    char list[2048]; /* as long as MPI_T's strings are */
};

static void read_list(struct framework *framework)
{
    MPI_T_cvar_handle handle;
    int index, size;
    if (MPI_T_cvar_get_index(framework->name, &index) ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &size))
        return;
    if (size > (int)sizeof framework->list || MPI_T_cvar_read(handle, framework->list))
        *framework->list = '\0';
    MPI_T_cvar_handle_free(&handle);
}

static bool can_use(const struct framework *framework, const char *component)
{
    char variable[64];
    int index;
    snprintf(variable, sizeof variable, "%s_%s_major_version", framework->name, component);
    return list_allows(framework->list, component) && !MPI_T_cvar_get_index(variable, &index);
}

static enum fabric_setting judge(const struct framework *pml, const struct framework *mtl,
                                 const struct framework *btl)
{
    static const char *const mtls[] = {"ofi", "psm2", "portals4"};
    static const char *const btls[] = {"ofi", "uct", "ugni", "usnic", "portals4"};
    bool is_possible = can_use(pml, "ucx");
    bool is_named = !list_allows(pml->list, "ob1") || component_list_names(pml->list, "ucx") ||
                    component_list_names(pml->list, "cm");
    for (size_t i = 0; can_use(pml, "cm") && i < COUNT_OF(mtls); i++) {
        is_possible |= can_use(mtl, mtls[i]);
        is_named |= component_list_names(mtl->list, mtls[i]);
    }
    for (size_t i = 0; i < COUNT_OF(btls); i++)
        is_named |= component_list_names(btl->list, btls[i]);
    if (is_named || (is_possible && !list_allows(btl->list, "tcp")))
        return FABRIC_ASKED_FOR;
    return is_possible ? FABRIC_ALLOWED : FABRIC_RULED_OUT;
}

enum fabric_setting fabric_setting(void)
{
    struct framework pml = {.name = "pml"}, mtl = {.name = "mtl"}, btl = {.name = "btl"};
    int threading;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &threading))
        return FABRIC_ALLOWED;
    read_list(&pml);
    read_list(&mtl);
    read_list(&btl);
    enum fabric_setting setting = judge(&pml, &mtl, &btl);
    MPI_T_finalize();
    return setting;
}
