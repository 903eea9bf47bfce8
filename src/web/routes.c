#include "web/routes.h"

#include "base/json_text.h"
#include "base/units.h"
#include "report/bulletin.h"
#include "report/job_page.h"
#include "serve/client.h"
#include "web/files.h"

#include <errno.h>

enum { OK = 200, NOT_FOUND = 404, GONE = 410, UNAVAILABLE = 503 };

static const char server_script[] = {
#include "src/web/page/server.js.inc"
    0};

/* ---- A server ---- */

/* The caller owns the list. */
static json_t *ask_for_list(const struct web_site *site, enum serve_message request,
                            struct error *error)
{
    struct console console = {0};
    struct server_call call = {site->socket, request, .console = &console, .tries_once = true};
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

/* The caller owns *jobs. A server that stops leaves its last list in the bulletin. */
static unsigned list_jobs(const struct routes *routes, enum serve_message request, json_t **jobs,
                          struct error *error)
{
    *jobs = json_incref(json_object_get(routes->news, "jobs"));
    if (!*jobs && record_has_ending(routes->news)) {
        error_set(error, "the server was lost, and its list of jobs with it\n%s",
                  text_field(routes->news, "error"));
        return GONE;
    }
    return *jobs || (*jobs = ask_for_list(routes->site, request, error)) ? OK : UNAVAILABLE;
}

static unsigned show_server(const struct routes *routes, struct buffer *data, struct page *page,
                            struct error *error)
{
    const struct web_site *site = routes->site;
    *page = (struct page){"Server", "server", server_script, NULL, NULL};
    json_t *jobs;
    unsigned status = list_jobs(routes, REQUEST_LIST, &jobs, error);
    if (status != OK)
        return status;
    json_t *queues = json_array();
    for (size_t i = 0; i < site->queues->count; i++) {
        const struct queue *queue = &site->queues->items[i];
        json_array_append_new(queues,
                              json_pack("{so sf sf}", "name", json_text(queue->name), "share",
                                        queue->share, "limit", queue->max_percent));
    }
    json_t *followers = record_has_ending(routes->news)
                            ? json_incref(json_object_get(routes->news, "followers"))
                            : ask_for_list(site, REQUEST_FOLLOWERS, &(struct error){0});
    json_t *server = json_pack("{so ss so so so* sb ss}", "socket", json_text(site->socket),
                               "scheduler", site->scheduler, "queues", queues, "jobs", jobs,
                               "followers", followers, "isFinal", record_has_ending(routes->news),
                               "cause", text_field(routes->news, "error"));
    json_append(data, server);
    json_decref(server);
    return OK;
}

/* ---- The store ---- */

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
    if (routes->external.socket_path)
        return 0;
    routes->external.socket_path = routes->site->store_socket;
    if (routes->external.socket_path && !record_has_ending(routes->news) &&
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

/* ---- Jobs ---- */

static bool is_in_store(const json_t *record)
{
    return vfs_scheme_of(text_field(record, "output")) == VFS_STORE;
}

static void read_log(struct routes *routes, struct followed_job *job, const json_t *record)
{
    followed_job_choose(job, record);
    if (is_in_store(record) && enter_store(routes, &job->trouble))
        return;
    /* The one job's store is about to close, and a call would wait for it to come back. */
    if (!is_in_store(routes->news) || !job->profile.has_logged_ending)
        followed_job_read_on(job, record);
}

static unsigned show_job(struct routes *routes, const json_t *record, bool is_final,
                         struct buffer *data, struct page *page, struct error *error)
{
    struct followed_job *job = &routes->followed[number_field(record, "id") % FOLLOWED_JOBS];
    job_page_begin(page);
    read_log(routes, job, record);
    return followed_job_page(job, record, is_final, data, page, error) ? UNAVAILABLE : OK;
}

static unsigned show_servers_job(struct routes *routes, const char *number, struct buffer *data,
                                 struct page *page, struct error *error)
{
    job_page_begin(page);
    json_t *jobs, *record = NULL;
    unsigned status = list_jobs(routes, REQUEST_DETAILS, &jobs, error);
    if (status != OK)
        return status;
    uint64_t id = 0;
    for (size_t i = 0; number && parse_count(number, &id) && i < json_array_size(jobs); i++)
        if ((uint64_t)number_field(json_array_get(jobs, i), "id") == id)
            record = json_array_get(jobs, i);
    if (record) {
        status = show_job(routes, record, record_has_ending(record), data, page, error);
    } else {
        error_set(error, "the server has no such job, or no longer remembers it");
        status = NOT_FOUND;
    }
    json_decref(jobs);
    return status;
}

/* ---- All pages ---- */

int routes_init(struct routes *routes, const struct web_site *site, int bulletin,
                struct error *error)
{
    *routes = (struct routes){site, .bulletin = bulletin};
    routes->news = site->output ? json_pack("{s[oo] so so}", "places", json_path(site->directory),
                                            json_path(site->output), "name", json_text(site->name),
                                            "output", json_text(site->output))
                                : json_object();
    return routes->news ? 0 : error_no_memory(error);
}

/* The store's closing counts the visits, so each one reads the log. */
static bool catch_up(struct routes *routes)
{
    bulletin_read_on(routes->bulletin, &routes->bulletin_offset, routes->news);
    if (!is_in_store(routes->news) || record_has_ending(routes->news))
        return false;
    read_log(routes, &routes->followed[0], routes->news);
    return true;
}

bool routes_keep_up(struct routes *routes)
{
    bool follows = catch_up(routes);
    leave_store(routes);
    return follows;
}

static unsigned show(struct routes *routes, const struct web_request *request, struct buffer *data,
                     struct page *page, struct error *error)
{
    const struct web_site *site = routes->site;
    if (!*request->route)
        return site->output ? show_job(routes, routes->news, record_has_ending(routes->news), data,
                                       page, error)
                            : show_server(routes, data, page, error);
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
    catch_up(routes);
    unsigned status = show(routes, request, &data, &page, &error);
    leave_store(routes);
    if (status != OK) {
        json_t *failure =
            json_pack("{so sb}", "error", json_text(error.message), "isFinal", status == GONE);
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
        followed_job_free(&routes->followed[i]);
    json_decref(routes->news);
}
