#include "duckdb/namespace.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <unistd.h>

/* DuckDB takes one, and an extension with its own OpenSSL a few more. */
#define GUEST_KEYS 16

/* Each C library numbers the keys of pthread_key_create from 0, but a thread has only one table of
 * their values. So Kerberos, OpenSSL or Python would find DuckDB's pointer under their own key. The
 * guest is left with only those numbers that the host has set aside. */
static void divide_keys(void *guest)
{
    static pthread_key_t reserved[GUEST_KEYS];
    static size_t count;
    while (count < GUEST_KEYS && !pthread_key_create(&reserved[count], NULL))
        count++;
    int (*create_key)(pthread_key_t *, void (*)(void *)), (*delete_key)(pthread_key_t);
    *(void **)&create_key = dlsym(guest, "pthread_key_create");
    *(void **)&delete_key = dlsym(guest, "pthread_key_delete");
    for (pthread_key_t taken; !create_key(&taken, NULL);)
        ;
    for (size_t i = 0; i < count; i++)
        delete_key(reserved[i]);
}

/* The guest starts out with the host's array, which setenv may free. */
static char **copy_environment(void)
{
    size_t count = 0, size = 0;
    for (; environ && environ[count]; count++)
        size += strlen(environ[count]) + 1;
    char **copy = (char **)calloc(1, (count + 1) * sizeof *copy + size);
    if (!copy)
        return NULL;
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, environ[i]) + 1;
    }
    return copy;
}

/* The C library comes first, since a library may take keys as it loads. */
void *open_in_own_namespace(const char *path, struct buffer *why_not)
{
    void *guest = dlmopen(LM_ID_NEWLM, LIBPTHREAD_SO, RTLD_NOW | RTLD_LOCAL);
    Lmid_t namespace;
    if (!guest || dlinfo(guest, RTLD_DI_LMID, &namespace)) {
        buffer_printf(why_not, "%s", dlerror());
        return NULL;
    }
    divide_keys(guest);
    char **environment = copy_environment();
    *(char ***)dlsym(guest, "environ") = environment;
    void *library = dlmopen(namespace, path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
    buffer_printf(why_not, "%s", dlerror());
    dlclose(guest);
    free((void *)environment);
    return NULL;
}
