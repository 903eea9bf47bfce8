#include "store/client/pipeline.h"

#include "base/crc32c.h"
#include "store/client/replica.h"

#include <errno.h>
#include <stdio.h>

struct buffer store_write_request(const char *volume, const struct store_write *write)
{
    struct buffer request = store_request(STORE_WRITE);
    wire_put_string(&request, volume);
    wire_put(&request, write->place);
    wire_put(&request, write->since);
    wire_put(&request, write->block);
    wire_put(&request, write->offset);
    wire_put(&request, write->check);
    wire_put(&request, write->is_last);
    return request;
}

void store_write_decode(struct store_write *write, struct wire *from)
{
    write->place = wire_get(from);
    write->since = wire_get(from);
    write->block = wire_get(from);
    write->offset = wire_get(from);
    write->check = wire_get(from);
    write->is_last = wire_get(from);
}

int pipeline_aim(struct pipeline *pipeline, struct store_client *client, uint64_t since,
                 const struct store_block *block, struct error *error)
{
    pipeline->client = client;
    pipeline->since = since;
    pipeline->block = block->id;
    pipeline->stages.count = 0;
    for (size_t i = 0; i < block->replicas.count; i++) {
        struct pipeline_stage stage = {.rank = block->replicas.items[i].rank};
        snprintf(stage.volume, sizeof stage.volume, "%s", block->replicas.items[i].volume);
        if (!ARRAY_PUSH(&pipeline->stages, stage))
            return error_no_memory(error);
    }
    return 0;
}

static size_t count_working(const struct pipeline *pipeline)
{
    size_t count = 0;
    for (size_t place = 0; place < pipeline->stages.count; place++)
        count += !pipeline->stages.items[place].failed;
    return count;
}

static int check_any_working(const struct pipeline *pipeline, struct error *error)
{
    if (count_working(pipeline))
        return 0;
    error_set(error, "no volume took block " BLOCK_NAME_FORMAT ": %s", pipeline->block,
              buffer_text(&pipeline->cause));
    errno = EIO;
    return -1;
}

static int send_chunk(struct pipeline *pipeline, struct pipeline_chunk *chunk, struct error *error)
{
    if (check_any_working(pipeline, error))
        return -1;
    const struct pipeline_stage *stages = pipeline->stages.items;
    for (chunk->write.place = 0; stages[chunk->write.place].failed;)
        chunk->write.place++;
    struct buffer request = store_write_request(stages[chunk->write.place].volume, &chunk->write);
    for (size_t place = chunk->write.place + 1; place < pipeline->stages.count; place++) {
        if (stages[place].failed)
            continue;
        wire_put(&request, place);
        wire_put(&request, (uint64_t)stages[place].rank);
        wire_put_string(&request, stages[place].volume);
    }
    chunk->ticket = store_send(pipeline->client, stages[chunk->write.place].rank, &request,
                               buffer_bytes(&chunk->bytes));
    buffer_free(&request);
    return 0;
}

static void note_cause(struct pipeline *pipeline, const char *cause)
{
    if (!pipeline->cause.size)
        buffer_printf(&pipeline->cause, "%s", cause);
}

static void take_acknowledgement(struct pipeline *pipeline, struct wire *reply)
{
    struct pipeline_stage *stages = pipeline->stages.items;
    note_cause(pipeline, wire_get_string(reply));
    for (size_t place = 0; place < pipeline->stages.count; place++)
        stages[place].epoch = 0;
    while (reply->rest.size) {
        uint64_t place = wire_get(reply), epoch = wire_get(reply);
        if (place < pipeline->stages.count)
            stages[place].epoch = epoch;
    }
    for (size_t place = 0; place < pipeline->stages.count; place++)
        stages[place].failed |= !stages[place].epoch;
}

static int await_chunk(struct pipeline *pipeline, struct pipeline_chunk *chunk, struct error *error)
{
    while (chunk->ticket) {
        struct store_frame reply;
        int status = store_await(pipeline->client, chunk->ticket, &reply, error);
        chunk->ticket = 0;
        if (!status) {
            take_acknowledgement(pipeline, &reply.rest);
            store_frame_free(&reply);
            buffer_truncate(&chunk->bytes, 0);
            return check_any_working(pipeline, error);
        }
        if (pipeline->client->channel.fd < 0)
            return -1;
        if (errno != STORE_CONNECTION_BROKE) {
            pipeline->stages.items[chunk->write.place].failed = true;
            note_cause(pipeline, error->message);
        }
        if (send_chunk(pipeline, chunk, error))
            return -1;
    }
    return 0;
}

static int launch(struct pipeline *pipeline, bool is_last, struct error *error)
{
    struct pipeline_chunk *chunk = &pipeline->chunks[pipeline->filling];
    uint64_t offset = pipeline->sent;
    size_t earlier_sums = pipeline->sums.size;
    pipeline->sent += chunk->bytes.size;
    replica_add_sums(&pipeline->sums, buffer_bytes(&chunk->bytes));
    if (is_last)
        replica_append_trailer(&chunk->bytes, &pipeline->sums, pipeline->block, pipeline->sent);
    errno = ENOMEM;
    if (chunk->bytes.failed || pipeline->sums.failed)
        return error_no_memory(error);
    /* The check is a sum of the pages' sums, which are at hand unless the trailer follows. */
    faro_bytes sums = bytes_after(buffer_bytes(&pipeline->sums), earlier_sums);
    uint32_t check =
        is_last ? store_data_check(buffer_bytes(&chunk->bytes)) : crc32c(0, sums.data, sums.size);
    chunk->write =
        (struct store_write){0, pipeline->since, pipeline->block, offset, check, is_last};
    return send_chunk(pipeline, chunk, error);
}

int pipeline_push(struct pipeline *pipeline, struct error *error)
{
    if (launch(pipeline, false, error))
        return -1;
    pipeline->filling = (pipeline->filling + 1) % PIPELINE_WINDOW;
    return await_chunk(pipeline, &pipeline->chunks[pipeline->filling], error);
}

int pipeline_finish(struct pipeline *pipeline, struct buffer *receipts, struct error *error)
{
    for (size_t i = 0; i < PIPELINE_WINDOW; i++)
        if (await_chunk(pipeline, &pipeline->chunks[i], error))
            return -1;
    if (launch(pipeline, true, error) ||
        await_chunk(pipeline, &pipeline->chunks[pipeline->filling], error))
        return -1;
    wire_put(receipts, count_working(pipeline));
    for (size_t place = 0; place < pipeline->stages.count; place++) {
        const struct pipeline_stage *stage = &pipeline->stages.items[place];
        if (stage->failed)
            continue;
        wire_put(receipts, (uint64_t)stage->rank);
        wire_put_string(receipts, stage->volume);
        wire_put(receipts, stage->epoch);
    }
    pipeline->sent = pipeline->block = 0;
    buffer_truncate(&pipeline->sums, 0);
    buffer_truncate(&pipeline->cause, 0);
    return 0;
}

void pipeline_free(struct pipeline *pipeline)
{
    struct error ignored;
    for (size_t i = 0; i < PIPELINE_WINDOW; i++) {
        if (pipeline->chunks[i].ticket)
            store_await(pipeline->client, pipeline->chunks[i].ticket, NULL, &ignored);
        buffer_free(&pipeline->chunks[i].bytes);
    }
    ARRAY_FREE(&pipeline->stages);
    buffer_free(&pipeline->sums);
    buffer_free(&pipeline->cause);
}
