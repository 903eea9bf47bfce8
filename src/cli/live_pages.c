#include "cli/live_pages.h"

#include "base/hash.h"
#include "net/world.h"
#include "report/bulletin.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <unistd.h>

static void announce(const struct web *web)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    fprintf(stderr,
            "faro: live pages at %s\n  from elsewhere, first: ssh -N -L %u:127.0.0.1:%u %s\n",
            web->address, web->port, web->port, host);
}

struct web_site site_of_job(const struct job_request *request)
{
    return (struct web_site){.directory = request->output,
                             .output = job_request_result(request),
                             .name = basename(request->job)};
}

/* The pages are the launcher's or, without one, the first rank's. */
int run_with_web(const struct invocation *invocation, struct run_options *options,
                 struct web_site site, struct console *console, struct program *program)
{
    struct web web = {.bulletin = -1};
    struct error error;
    struct store_settings *store = &options->settings.store;
    /* The pages read the store through a job's leader. Both ends check each other's user. */
    if (options->has_web && store->directory && !store->socket_path) {
        snprintf(options->web_socket, sizeof options->web_socket,
                 "/tmp/faro-%u-%016" PRIx64 ".store", geteuid(),
                 hash_words(hash_bytes(faro_text(store->directory)),
                            hash_bytes(faro_text(site.output))));
        store->socket_path = options->web_socket;
    }
    site.store_socket = store->directory ? store->socket_path : NULL;
    store->is_followed = options->has_web && site.output && vfs_scheme_of(site.output) == VFS_STORE;
    if (options->has_web && !invocation->relayed && world_is_first_rank()) {
        if (!web_start(&web, options->web_port, &site, &error))
            announce(&web);
        else if (world_is_launched()) /* the other ranks would wait for this one */
            fprintf(stderr, "faro: warning: %s\n", error.message);
        else
            return refuse_usage(&error);
    }
    struct bulletin bulletin = {web.bulletin, .secrets = program->secrets};
    console->bulletin = options->has_web ? &bulletin : NULL;
    int status = run_program(invocation, &options->settings, console, program);
    console->bulletin = NULL;
    web_stop(&web);
    return status;
}
