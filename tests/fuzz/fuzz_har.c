/* Both indexes of an archive. What parses must keep its meaning when it is written and parsed
 * again. Seeds: hadoop/har/sample.har/_* */
#include "fuzz.h"
#include "vfs/har_index.h"

static void parse_as_master(faro_bytes input)
{
    struct buffer text = {0};
    struct har_buckets buckets = {0};
    struct error error;
    uint64_t at, sample_index_size = 382;
    buffer_append(&text, input.data, input.size);
    if (har_parse_master(&text, sample_index_size, &buckets, &at, &error))
        REQUIRE(error.permanent && at <= input.size);
    else
        for (size_t i = 0; i < buckets.list.count; i++)
            REQUIRE(buckets.list.items[i].start < buckets.list.items[i].end &&
                    buckets.list.items[i].end <= sample_index_size);
    har_buckets_free(&buckets);
    buffer_free(&text);
}

static void check_member(const struct har_member *member, const struct har_member *again)
{
    REQUIRE(!strcmp(member->path, again->path) && !strcmp(member->owner, again->owner) &&
            !strcmp(member->group, again->group));
    REQUIRE(member->mode == again->mode && member->modified_ms == again->modified_ms &&
            member->child_count == again->child_count && !member->part == !again->part);
    if (member->part)
        REQUIRE(!strchr(member->part, '/') && !strcmp(member->part, again->part) &&
                member->offset == again->offset && member->size == again->size);
    for (size_t i = 0, at = 0; i < member->child_count; i++) {
        const char *name = member->children + at;
        REQUIRE(*name && !strchr(name, '/') && strcmp(name, "..") != 0);
        REQUIRE(!strcmp(name, again->children + at));
        at += strlen(name) + 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_as_master(bytes_of(data, size));

    struct har_bucket bucket = {.last_hash = INT32_MAX}, again = {.last_hash = INT32_MAX};
    struct buffer master = {0};
    struct error error;
    uint64_t at;
    buffer_append(&bucket.text, data, size);
    if (har_parse_bucket(&bucket, &at, &error)) {
        REQUIRE(error.permanent && at < size);
    } else if (bucket.members.count) {
        har_format(bucket.members.items, bucket.members.count, &again.text, &master);
        REQUIRE(!har_parse_bucket(&again, &at, &error));
        REQUIRE(again.members.count == bucket.members.count);
        for (size_t i = 0; i < again.members.count; i++)
            check_member(&bucket.members.items[i], &again.members.items[i]);
    }
    har_bucket_clear(&bucket);
    har_bucket_clear(&again);
    buffer_free(&master);
    return 0;
}
