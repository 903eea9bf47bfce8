#include "store/datanode/datanode.h"

#include "store/client/pipeline.h"
#include "store/client/reader.h"
#include "store/datanode/volume.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>

static int (*const volume_operations[])(struct volume_task *task) = {
    [STORE_READ] = volume_read_block,
    [STORE_VERIFY] = volume_verify_block,
    [STORE_WRITE] = volume_write_block,
    [STORE_SURVEY] = volume_survey,
    [STORE_CREATE_VOLUME] = volume_create,
    [STORE_CLAIM] = volume_claim,
    [STORE_UNCLAIM] = volume_unclaim,
    [STORE_HEARTBEAT] = volume_heartbeat,
    [STORE_BLOCK_REPORT] = volume_report_blocks,
    [STORE_DELETE] = volume_delete_blocks,
    [STORE_JOURNAL_LIST] = volume_list_journal,
    [STORE_JOURNAL_READ] = volume_read_journal,
    [STORE_JOURNAL_INSTALL] = volume_install_journal,
    [STORE_JOURNAL_APPEND] = volume_append_journal,
    [STORE_SET_ASIDE] = volume_set_aside,
};

/* A request while it is served. */
struct job {
    struct work_item item;
    struct datanode *datanode;
    struct io_thread *thread;
    struct message *request;
    enum store_operation operation;
    struct volume *volume;
    struct wire fields; /* what follows the operation and the volume */
    struct buffer reply;
    struct parcel *reply_data;
    LIST_ENTRY(job) link;

    /* A write has two parts: here, and at the rest of its chain. */
    int parts_left;
    struct store_write write;
    struct wire chain;
    struct buffer cause, acknowledged;
};

static void free_job(struct job *job)
{
    LIST_REMOVE(job, link);
    parcel_release(job->datanode->router, job->reply_data);
    buffer_free(&job->reply);
    buffer_free(&job->cause);
    buffer_free(&job->acknowledged);
    free(job);
}

/* ---- In the threads ---- */

static void end_work(struct job *job, int status, const struct error *error)
{
    int code = !status ? ENOMEM : errno ? errno : EIO;
    if (!status && !job->reply.failed && !job->reply_data->bytes.failed)
        return;
    buffer_free(&job->reply);
    buffer_truncate(&job->reply_data->bytes, 0);
    job->reply = store_failure(code, status ? error->message : "");
}

static void work_on_volume(struct work_item *item)
{
    struct job *job = (struct job *)item;
    struct error error;
    struct volume_task task = {job->volume,
                               job->fields,
                               parcel_bytes(job->request->data),
                               &job->reply,
                               &job->reply_data->bytes,
                               &error};
    end_work(job, volume_operations[job->operation](&task), &error);
}

static int copy_block(struct store_client *client, struct wire *request, struct error *error)
{
    struct store_block from, to;
    struct block_reader reader;
    struct pipeline pipeline = {0};
    struct buffer receipt = {0};
    uint64_t since = wire_get(request);
    store_block_decode(&from, request);
    store_block_decode(&to, request);
    block_reader_open(&reader, client, &from);
    int status = pipeline_aim(&pipeline, client, since, &to, error);
    for (uint64_t at = 0; !status && at < from.size; at += STORE_CHUNK) {
        size_t size = MIN(from.size - at, STORE_CHUNK);
        char *room = buffer_extend(pipeline_chunk(&pipeline), size);
        if (!(status = room ? block_reader_read(&reader, room, size, at, error)
                            : error_no_memory(error)))
            status = at + size < from.size ? pipeline_push(&pipeline, error)
                                           : pipeline_finish(&pipeline, &receipt, error);
    }
    block_reader_close(&reader);
    pipeline_free(&pipeline);
    buffer_free(&receipt);
    ARRAY_FREE(&from.replicas);
    ARRAY_FREE(&to.replicas);
    errno = EIO;
    return status;
}

static void work_as_client(struct work_item *item)
{
    struct job *job = (struct job *)item;
    const struct store_setup *setup = job->datanode->setup;
    struct error error;
    store_client_use(&job->thread->client);
    int status = job->operation == STORE_COPY_BLOCK
                     ? copy_block(&job->thread->client, &job->fields, &error)
                     : setup->serve_remote_call(job->fields, &job->reply, &error);
    end_work(job, status, &error);
}

/* ---- Writes ---- */

static void end_part_of_write(struct job *job)
{
    if (--job->parts_left)
        return;
    struct buffer reply = {.failed = job->acknowledged.failed};
    wire_put(&reply, 0);
    wire_put_string(&reply, buffer_text(&job->cause));
    buffer_append(&reply, job->acknowledged.data, job->acknowledged.size);
    router_reply(job->datanode->router, job->request, &reply, NULL);
    buffer_free(&reply);
    free_job(job);
}

static void note_cause(struct job *job, const char *cause)
{
    if (!job->cause.size)
        buffer_printf(&job->cause, "%s", cause);
}

static void pass_on_write(struct job *job);

/* If the next rank is lost, the one after it gets the chunk from here. */
static void on_passed_on(void *context, faro_bytes fields, struct parcel *data)
{
    (void)data;
    struct job *job = context;
    struct wire reply = {fields, false};
    bool failed = wire_get(&reply);
    note_cause(job, wire_get_string(&reply));
    if (failed) {
        pass_on_write(job);
        return;
    }
    buffer_append(&job->acknowledged, reply.rest.data, reply.rest.size);
    end_part_of_write(job);
}

static void pass_on_write(struct job *job)
{
    if (!job->chain.rest.size) {
        end_part_of_write(job);
        return;
    }
    struct store_write write = job->write;
    write.place = wire_get(&job->chain);
    int rank = (int)(wire_get(&job->chain) & INT_MAX);
    struct buffer request = store_write_request(wire_get_string(&job->chain), &write);
    buffer_append(&request, job->chain.rest.data, job->chain.rest.size);
    router_call(job->datanode->router, rank, 0, &request, job->request->data, on_passed_on, job);
    buffer_free(&request);
}

static void end_local_write(struct job *job)
{
    struct wire outcome = {buffer_bytes(&job->reply), false};
    if (wire_get(&outcome)) {
        note_cause(job, wire_get_string(&outcome));
    } else {
        wire_put(&job->acknowledged, job->write.place);
        wire_put(&job->acknowledged, wire_get(&outcome));
    }
    end_part_of_write(job);
}

/* ---- In the loop ---- */

static void finish(struct work_item *item)
{
    struct job *job = (struct job *)item;
    job->thread->load--;
    if (job->operation == STORE_WRITE) {
        end_local_write(job);
    } else {
        router_reply(job->datanode->router, job->request, &job->reply, job->reply_data);
        free_job(job);
    }
}

static void on_ready(struct watched *watched)
{
    helper_thread_collect(&((struct io_thread *)watched)->helper);
}

static int start_io_thread(struct datanode *datanode, struct io_thread *thread, struct error *error)
{
    if (thread->helper.running)
        return 0;
    thread->watched.on_ready = on_ready;
    thread->client = (struct store_client){.channel.fd = -1, .defaults = datanode->setup->defaults};
    if (helper_thread_start(&thread->helper, error))
        return -1;
    struct epoll_event event = {EPOLLIN, {.ptr = thread}};
    if (!epoll_ctl(datanode->gateway->epoll, EPOLL_CTL_ADD, thread->helper.fd, &event))
        return 0;
    helper_thread_stop(&thread->helper);
    return error_system(error, "cannot watch a thread of the store");
}

static int give_to_copier(struct job *job, struct error *error)
{
    struct datanode *datanode = job->datanode;
    struct io_thread *thread = datanode->copiers;
    for (struct io_thread *other = thread; other < datanode->copiers + COPY_THREADS; other++)
        thread = other->load < thread->load ? other : thread;
    job->thread = thread;
    job->item.work = work_as_client;
    if (start_io_thread(datanode, thread, error))
        return -1;
    if (!thread->load && thread->client.channel.fd < 0)
        thread->client.channel.fd = gateway_connect(datanode->gateway, CLIENT_EXTERNAL, error);
    return thread->load || thread->client.channel.fd >= 0 ? 0 : -1;
}

static int give_to_disk(struct job *job, struct error *error)
{
    struct datanode *datanode = job->datanode;
    const struct world *world = datanode->router->world;
    const char *name = wire_get_string(&job->fields);
    uint64_t number;
    size_t index = 0;
    errno = EINVAL;
    if (job->operation == STORE_SURVEY ? *name : !volume_parse_name(name, &number))
        return error_set(error, "'%s' is no volume's name", name);
    while (index < datanode->volumes.count &&
           strcmp(datanode->volumes.items[index]->name, name) != 0)
        index++;
    if (index == datanode->volumes.count) {
        struct volume *volume = calloc(1, sizeof *volume);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
        if (!volume || !ARRAY_PUSH(&datanode->volumes, volume)) {
            free(volume);
            return error_no_memory(error);
        }
        volume->store = datanode->setup->directory;
        volume->reserved = datanode->setup->reserved;
        volume->pid_space = world->peers[world->rank].pid_space;
        snprintf(volume->name, sizeof volume->name, "%s", name);
    }
    job->volume = datanode->volumes.items[index];
    job->thread = &datanode->disks[index % DISK_THREADS];
    job->item.work = work_on_volume;
    return start_io_thread(datanode, job->thread, error);
}

static int assign(struct job *job, struct error *error)
{
    enum store_operation operation = job->operation;
    job->reply_data =
        parcel_create(job->datanode->router, operation == STORE_READ ? STORE_CHUNK : 0);
    if (!job->reply_data)
        return error_no_memory(error);
    buffer_truncate(&job->reply_data->bytes, 0);
    wire_put(&job->reply, 0);
    if (operation == STORE_COPY_BLOCK ||
        (operation == STORE_REMOTE_CALL && job->datanode->setup->serve_remote_call))
        return give_to_copier(job, error);
    if (operation < COUNT_OF(volume_operations) && volume_operations[operation])
        return give_to_disk(job, error);
    errno = ENOSYS;
    return error_set(error, "the store does not know this request");
}

void datanode_serve(struct datanode *datanode, struct message *request)
{
    struct error error;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        router_refuse(datanode->router, request, ENOMEM, "");
        return;
    }
    *job = (struct job){.item.finish = finish,
                        .datanode = datanode,
                        .request = request,
                        .fields = {buffer_bytes(&request->fields), false}};
    job->operation = (enum store_operation)wire_get(&job->fields);
    LIST_INSERT_HEAD(&datanode->jobs, job, link);
    if (assign(job, &error)) {
        router_refuse(datanode->router, request, errno ? errno : EIO, error.message);
        free_job(job);
        return;
    }
    job->chain = job->fields;
    job->thread->load++;
    helper_thread_send(&job->thread->helper, &job->item);
    if (job->operation == STORE_WRITE) {
        job->parts_left = 2;
        store_write_decode(&job->write, &job->chain);
        pass_on_write(job);
    }
}

void datanode_stop(struct datanode *datanode)
{
    for (size_t i = 0; i < DISK_THREADS; i++)
        helper_thread_stop(&datanode->disks[i].helper);
    for (struct io_thread *thread = datanode->copiers; thread < datanode->copiers + COPY_THREADS;
         thread++) {
        if (thread->helper.running) {
            helper_thread_stop(&thread->helper);
            store_client_close(&thread->client);
        }
    }
    for (struct job *next, *job = LIST_FIRST(&datanode->jobs); job; job = next) {
        next = LIST_NEXT(job, link);
        message_free(datanode->router, job->request);
        free_job(job);
    }
    for (size_t i = 0; i < datanode->volumes.count; i++)
        free(datanode->volumes.items[i]);
    ARRAY_FREE(&datanode->volumes);
}
