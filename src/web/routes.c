#include "web/routes.h"

#include "base/units.h"
#include "history/json_text.h"
#include "report/job_page.h"
#include "serve/client.h"
#include "web/files.h"

#include <errno.h>

enum { OK = 200, NOT_FOUND = 404, UNAVAILABLE = 503 };

static const char server_script[] = {
#include "src/web/page/server.js.inc"
    0};

/* The caller owns the list. */
static json_t *ask_for_jobs(const struct web_site *site, struct error *error)
{
    struct console console = {0};
    struct server_call call = {site->socket, REQUEST_LIST, .console = &console};
    console_init(&console);
    wire_put(&call.request, 0);
    int status = server_call(&call, error);
    json_t *jobs = status ? NULL : json_loads(buffer_text(&call.answer), 0, NULL);
    if (!jobs && status >= 0)
        error_set(error, "the server did not list its jobs");
    buffer_free(&call.request);
    buffer_free(&call.answer);
    return jobs;
}

static unsigned show_server(const struct web_site *site, struct buffer *data, struct page *page,
                            struct error *error)
{
    *page = (struct page){"Server", "server", server_script, NULL, NULL};
    json_t *jobs = ask_for_jobs(site, error);
    if (!jobs)
        return UNAVAILABLE;
    json_t *queues = json_array();
    for (size_t i = 0; i < site->queues->count; i++) {
        const struct queue *queue = &site->queues->items[i];
        json_array_append_new(queues,
                              json_pack("{so sf sf}", "name", json_text(queue->name), "share",
                                        queue->share, "limit", queue->max_percent));
    }
    json_t *server = json_pack("{so ss so so}", "socket", json_text(site->socket), "scheduler",
                               site->scheduler, "queues", queues, "jobs", jobs);
    json_append(data, server);
    json_decref(server);
    return OK;
}

static void leave_store(struct routes *routes)
{
    if (routes->external.socket_path)
        store_client_close(&routes->external.client);
    routes->external = (struct external_client){0};
    store_client_use(NULL);
}

/* A visit lasts for one request, so that the ranks never wait for an idle client. */
static int enter_store(struct routes *routes, struct error *error)
{
    routes->external.socket_path = routes->site->store_socket;
    if (routes->external.socket_path &&
        !external_client_connect(&routes->external, (struct store_defaults){0}, error))
        return 0;
    routes->external.socket_path = NULL;
    return error_set(error, "the store is out of reach: it is not open yet, or has closed, or its "
                            "master is on another host");
}

static unsigned show_files(struct routes *routes, const struct web_request *request,
                           struct buffer *data, struct page *page, struct error *error)
{
    uint64_t from = 0;
    files_page_begin(page);
    if (request->from && !parse_count(request->from, &from)) {
        error_set(error, "'from' is not a number");
        return NOT_FOUND;
    }
    if (enter_store(routes, error))
        return UNAVAILABLE;
    if (!files_describe(request->path ? request->path : "/", from, data, error))
        return OK;
    return errno == ENOENT || errno == ENOTDIR || errno == EINVAL ? NOT_FOUND : UNAVAILABLE;
}

static unsigned show_job(struct routes *routes, uint64_t id, const char *output,
                         struct buffer *data, struct page *page, struct error *error)
{
    struct followed_job *job = &routes->followed[id % FOLLOWED_JOBS];
    if (job->id != id)
        profile_free(&job->profile);
    job->id = id;
    job_page_begin(page);
    if (vfs_scheme_of(output) == VFS_STORE && enter_store(routes, error))
        return UNAVAILABLE;
    if (!profile_update(&job->profile, output, error) &&
        !job_page(&job->profile, output, data, page, error))
        return OK;
    profile_free(&job->profile);
    return UNAVAILABLE;
}

static unsigned show_servers_job(struct routes *routes, const char *number, struct buffer *data,
                                 struct page *page, struct error *error)
{
    job_page_begin(page);
    json_t *jobs = ask_for_jobs(routes->site, error), *job = NULL;
    if (!jobs)
        return UNAVAILABLE;
    uint64_t id = 0;
    for (size_t i = 0; number && parse_count(number, &id) && i < json_array_size(jobs); i++)
        if ((uint64_t)number_field(json_array_get(jobs, i), "id") == id)
            job = json_array_get(jobs, i);
    unsigned status = NOT_FOUND;
    if (job)
        status = show_job(routes, id, text_field(job, "output"), data, page, error);
    else
        error_set(error, "the server has no such job");
    /* Such a job may have been refused an output that holds another job's log. */
    const char *cause = text_field(job, "error");
    const struct profile *profile = &routes->followed[id % FOLLOWED_JOBS].profile;
    if (status == OK && *cause && !starts_with(text_field(profile->ending, "cause"), cause)) {
        error_set(error, "%s", cause);
        status = NOT_FOUND;
    }
    json_decref(jobs);
    return status;
}

static unsigned show(struct routes *routes, const struct web_request *request, struct buffer *data,
                     struct page *page, struct error *error)
{
    const struct web_site *site = routes->site;
    if (!*request->route)
        return site->output ? show_job(routes, 0, site->output, data, page, error)
                            : show_server(site, data, page, error);
    if (!strcmp(request->route, "job") && site->socket)
        return show_servers_job(routes, request->id, data, page, error);
    if (!strcmp(request->route, "files") && site->store_socket)
        return show_files(routes, request, data, page, error);
    error_set(error, "there is no such page");
    return NOT_FOUND;
}

unsigned routes_answer(struct routes *routes, const struct web_request *request,
                       struct buffer *body)
{
    struct buffer data = {0};
    struct page page = {"Error", "none", "", NULL, NULL};
    struct error error;
    unsigned status = show(routes, request, &data, &page, &error);
    leave_store(routes);
    if (status != OK) {
        json_t *failure = json_pack("{so}", "error", json_text(error.message));
        buffer_free(&data);
        json_append(&data, failure);
        json_decref(failure);
    }
    page.data = buffer_text(&data);
    char links[128];
    snprintf(links, sizeof links, "[[\"%s\",\"./\"]%s]",
             routes->site->output ? "Job" : "Queues and jobs",
             routes->site->store_socket ? ",[\"Files\",\"files\"]" : "");
    page.links = links;
    if (request->data_only)
        buffer_append(body, data.data, data.size);
    else
        page_write(&page, body);
    body->failed |= data.failed;
    buffer_free(&data);
    return status;
}

void routes_free(struct routes *routes)
{
    for (size_t i = 0; i < FOLLOWED_JOBS; i++)
        profile_free(&routes->followed[i].profile);
}
