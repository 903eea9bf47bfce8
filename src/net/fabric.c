#include "net/fabric.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define VERBS_DEVICES "/sys/class/infiniband/"
#define SLINGSHOT_DEVICES "/sys/class/cxi/"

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
