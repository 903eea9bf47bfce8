/* A batch is the rules, a marker, and for each file its paths and a stamp. Its reply says of each
 * file whether it was copied.
 *
 * A local path may mean another file on another host. So a rank must find each source with the
 * stamp that it has here, and the marker, which is made for the purpose, among the targets. */
#include "shell/spread_copy.h"

#include "base/clock.h"
#include "base/hash.h"
#include "store/client/client.h"

#include <errno.h>

#define BATCHES_PER_RANK 4
#define FILES_PER_BATCH 32
#define BYTES_PER_BATCH (16 * MIB)
#define BUSY_POLL (50 * MILLISECOND)

static uint64_t stamp_of(const char *path)
{
    struct vfs_status status;
    struct error ignored;
    if (vfs_scheme_of(path) == VFS_STORE || vfs_stat(path, &status, &ignored))
        return 0;
    return hash_chain(hash_words(status.inode, status.size), (uint64_t)status.modified_ns);
}

/* ---- On a rank ---- */

int serve_copy_batch(struct wire request, struct buffer *reply, struct error *error)
{
    struct copy_rules rules;
    struct vfs_status ignored;
    faro_bytes encoded = wire_get_bytes(&request);
    const char *marker = wire_get_string(&request);
    errno = EPROTO;
    if (request.failed || encoded.size != sizeof rules)
        return error_system(error, "cannot understand the copy");
    memcpy(&rules, encoded.data, sizeof rules);
    if (*marker && vfs_stat(marker, &ignored, error))
        return -1;
    while (request.rest.size && !request.failed) {
        const char *from = wire_get_string(&request), *to = wire_get_string(&request);
        wire_put(reply,
                 wire_get(&request) == stamp_of(from) && !copy_file(from, to, &rules, error));
    }
    return 0;
}

/* ---- Where the command runs ---- */

struct batch {
    uint64_t ticket; /* 0 unless it is in flight */
    size_t first, count;
    bool is_given_up; /* its rank is of no use */
};

struct spread {
    struct store_client *client;
    struct copy_rules rules;
    struct file_copy *copies;
    bool *is_in_doubt; /* its batch was lost, and may have copied it, or may still */
    size_t count, next, files_per_batch;
    struct buffer marker;
    struct batch *batches;
    size_t ranks;
};

static void send_batch(struct spread *spread, size_t index)
{
    struct batch *batch = &spread->batches[index];
    if (spread->next == spread->count || batch->is_given_up)
        return;
    struct buffer request = store_request(STORE_REMOTE_CALL);
    wire_put_bytes(&request, bytes_of(&spread->rules, sizeof spread->rules));
    wire_put_string(&request, buffer_text(&spread->marker));
    batch->first = spread->next;
    batch->count = 0;
    for (uint64_t bytes = 0; spread->next < spread->count && bytes < BYTES_PER_BATCH &&
                             batch->count < spread->files_per_batch;
         batch->count++) {
        const struct file_copy *copy = &spread->copies[spread->next++];
        wire_put_string(&request, copy->from);
        wire_put_string(&request, copy->to);
        wire_put(&request, stamp_of(copy->from));
        bytes += copy->size;
    }
    batch->ticket = store_send(spread->client, (int)(index % spread->ranks), &request, FARO_EMPTY);
    buffer_free(&request);
}

static void end_batch(struct spread *spread, struct batch *batch)
{
    struct store_frame reply = {0};
    struct error ignored; /* copying here will meet it again, if it is real */
    int code = store_await(spread->client, batch->ticket, &reply, &ignored) ? errno : 0;
    bool any = code == STORE_CONNECTION_BROKE && spread->client->channel.fd >= 0;
    for (size_t i = batch->first; i < batch->first + batch->count; i++) {
        any |= spread->copies[i].done = !code && wire_get(&reply.rest);
        spread->is_in_doubt[i] = code == STORE_CONNECTION_BROKE || code == STORE_RANK_IS_LOST;
    }
    batch->ticket = 0;
    batch->is_given_up = !any;
    store_frame_free(&reply);
}

static void run_batches(struct spread *spread)
{
    size_t places = spread->ranks * BATCHES_PER_RANK;
    spread->files_per_batch = MIN(MAX(spread->count / places / 4, 1), FILES_PER_BATCH);
    for (;;) {
        uint64_t oldest = UINT64_MAX;
        for (size_t i = 0; i < places; i++) {
            if (!spread->batches[i].ticket)
                send_batch(spread, i);
            if (spread->batches[i].ticket)
                oldest = MIN(oldest, spread->batches[i].ticket);
        }
        if (oldest == UINT64_MAX)
            return;
        uint64_t ended = store_await_any(spread->client, oldest);
        for (size_t i = 0; i < places; i++)
            if (spread->batches[i].ticket == ended)
                end_batch(spread, &spread->batches[i]);
    }
}

static int make_marker(struct spread *spread)
{
    struct error ignored;
    const char *first = spread->copies->to;
    size_t shared = strlen(first);
    if (vfs_scheme_of(first) == VFS_STORE)
        return 0;
    for (size_t i = 1; i < spread->count; i++)
        while (strncmp(first, spread->copies[i].to, shared) != 0)
            shared--;
    while (first[shared - 1] != '/')
        shared--;
    buffer_printf(&spread->marker, "%.*s.%llx._COPYING_", (int)shared, first,
                  (unsigned long long)store_random());
    return spread->marker.failed ? -1 : vfs_make_directory(spread->marker.data, &ignored);
}

static size_t count_ranks(struct store_client *client)
{
    struct store_overview overview;
    struct store_frame frame;
    struct error ignored;
    if (store_ask_overview(client, &overview, &frame, &ignored))
        return 0;
    ARRAY_FREE(&overview.volumes);
    store_frame_free(&frame);
    return overview.ranks;
}

/* A file that lost all its volumes or ranks on the way is worth one more try. */
static void copy_here(struct file_copy *copy, struct copy_rules rules, bool is_in_doubt)
{
    struct error error;
    rules.creation.replaces |= is_in_doubt;
    for (int tries = vfs_scheme_of(copy->to) == VFS_STORE ? 2 : 1; tries;) {
        if ((copy->done = !copy_file(copy->from, copy->to, &rules, &error)))
            return;
        if (is_in_doubt && errno == EBUSY)
            clock_sleep(BUSY_POLL);
        else
            tries = errno == EIO || errno == ESTALE ? tries - 1 : 0;
    }
    copy->failure = strdup(error.message);
}

void copy_files_on_ranks(const struct copy_rules *rules, struct file_copy *copies, size_t count)
{
    struct spread spread = {store_client_in_use(), *rules, copies, .count = count};
    struct error ignored;
    if (count > 1 &&
        (vfs_scheme_of(copies->from) != VFS_LOCAL || vfs_scheme_of(copies->to) != VFS_LOCAL))
        spread.ranks = count_ranks(spread.client);
    spread.is_in_doubt = calloc(count, sizeof *spread.is_in_doubt);
    spread.batches = calloc(spread.ranks * BATCHES_PER_RANK + 1, sizeof *spread.batches);
    /* The ranks' own defaults are a server's, and not this command's. */
    struct vfs_creation *creation = &spread.rules.creation;
    if (!creation->replication)
        creation->replication = (uint32_t)spread.client->defaults.replication;
    if (!creation->block_size)
        creation->block_size = spread.client->defaults.block_size;
    if (spread.ranks && spread.is_in_doubt && spread.batches && !make_marker(&spread)) {
        run_batches(&spread);
        if (spread.marker.size)
            vfs_remove(spread.marker.data, &ignored);
    }
    for (size_t i = 0; i < count; i++)
        if (!copies[i].done)
            copy_here(&copies[i], *rules, spread.is_in_doubt && spread.is_in_doubt[i]);
    buffer_free(&spread.marker);
    free(spread.is_in_doubt);
    free(spread.batches);
}
