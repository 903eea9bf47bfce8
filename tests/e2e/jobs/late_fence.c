/* Preloaded, it makes rank 2 hear a second late that MPI's first fence is over, as a busy node may.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void release_function(int status, void *context);
typedef int fence_function(void *processes, size_t process_count, void *directives,
                           size_t directive_count, release_function *release, void *context);

static release_function *first_release;
static int first_status;

static void *release_in_a_second(void *context)
{
    sleep(1);
    first_release(first_status, context);
    return NULL;
}

static void release_late(int status, void *context)
{
    pthread_t thread;
    first_status = status;
    if (pthread_create(&thread, NULL, release_in_a_second, context))
        abort();
}

fence_function PMIx_Fence_nb;

int PMIx_Fence_nb(void *processes, size_t process_count, void *directives, size_t directive_count,
                  release_function *release, void *context)
{
    fence_function *fence;
    *(void **)&fence = dlsym(dlopen("libpmix.so.2", RTLD_NOW), "PMIx_Fence_nb");
    const char *rank = getenv("PMIX_RANK");
    if (!first_release && rank && !strcmp(rank, "2")) {
        first_release = release;
        release = release_late;
    }
    return fence(processes, process_count, directives, directive_count, release, context);
}
