#include "vfs/har_index.h"

#include "base/ascii.h"
#include "base/java_hash.h"
#include "base/units.h"

#include <inttypes.h>

#define VERSION 3
#define MAX_HASH 0x7fffffffu
#define LINES_IN_BUCKET 1000

uint32_t har_hash(const char *path)
{
    return java_string_hash(bytes_of(path, strlen(path))) & MAX_HASH;
}

static int compare_members(const void *left, const void *right)
{
    const struct har_member *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash)
                              : strcmp(a->path, b->path);
}

/* ---- Parsing ---- */

/* Cuts off the line at *at, and moves *at past it. */
static char *take_line(struct buffer *text, size_t *at, struct error *error)
{
    char *line = text->data + *at;
    size_t length = strcspn(line, "\n");
    if (!line[length]) {
        error_permanent(error, *at + length < text->size ? "it holds a NUL" : "it is cut short");
        return NULL;
    }
    line[length] = '\0';
    *at += length + 1;
    return line;
}

/* NULL at the end of the line. */
static char *take_field(char **rest)
{
    return *rest && **rest ? strsep(rest, " ") : NULL;
}

static bool take_number(char **rest, uint64_t limit, uint64_t *number)
{
    const char *field = take_field(rest);
    return field && parse_count(field, number) && *number <= limit;
}

/* Undoes form encoding. `to` may be the field itself, or lie before it. */
static char *decode_to(char *to, const char *field)
{
    char *end = to;
    for (; field && *field; field++) {
        if (*field != '%') {
            *end++ = (char)(*field == '+' ? ' ' : *field);
            continue;
        }
        int byte = hex_byte(bytes_of(field + 1, strnlen(field + 1, 2)));
        if (byte <= 0)
            return NULL;
        *end++ = (char)byte;
        field += 2;
    }
    if (!field)
        return NULL;
    *end = '\0';
    return to;
}

static char *decode(char *field)
{
    return decode_to(field, field);
}

/* Any other name could lead out of the archive, or out of the directory that it is copied to. */
static bool is_plain_name(const char *name)
{
    return name && *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static int parse_properties(char *field, struct har_member *member, struct error *error)
{
    char *rest = decode(field);
    uint64_t modified, mode;
    if (!take_number(&rest, INT64_MAX / 1000000, &modified) ||
        !take_number(&rest, UINT16_MAX, &mode) || !rest ||
        !(member->owner = decode(strsep(&rest, " "))) || !(member->group = decode(rest)))
        return error_permanent(error, "it lacks a valid time, mode, owner and group");
    member->modified_ms = (int64_t)modified;
    member->mode = mode & 01777;
    return 0;
}

static int parse_children(char *rest, struct har_member *member, struct error *error)
{
    char *to = rest;
    member->children = rest;
    for (const char *field; (field = take_field(&rest)); member->child_count++) {
        if (!is_plain_name(decode_to(to, field)))
            return error_permanent(error, "entry %zu of the directory is no valid name",
                                   member->child_count + 1);
        to += strlen(to) + 1;
    }
    return 0;
}

static int parse_member(char *rest, struct har_member *member, struct error *error)
{
    member->path = decode(take_field(&rest));
    if (!member->path || *member->path != '/')
        return error_permanent(error, "it does not start with a valid path");
    member->hash = har_hash(member->path);
    const char *kind = take_field(&rest);
    if (!kind || (strcmp(kind, "file") != 0 && strcmp(kind, "dir") != 0))
        return error_permanent(error, "its second field is neither 'file' nor 'dir'");
    char *third = take_field(&rest);
    if (!take_number(&rest, INT64_MAX, &member->offset) ||
        !take_number(&rest, INT64_MAX, &member->size))
        return error_permanent(error, "it lacks a valid offset and length");
    if (!strcmp(kind, "dir"))
        return parse_properties(third, member, error) ? -1 : parse_children(rest, member, error);
    if (!is_plain_name(third))
        return error_permanent(error, "its part file has no valid name");
    member->part = third;
    if (parse_properties(take_field(&rest), member, error))
        return -1;
    return take_field(&rest) ? error_permanent(error, "it has too many fields") : 0;
}

/* A changed path shows here, because its hash changes with it. */
static int check_order(const struct har_bucket *bucket, const struct har_member *member,
                       struct error *error)
{
    size_t count = bucket->members.count;
    uint32_t least = count ? bucket->members.items[count - 1].hash : bucket->first_hash;
    if (member->hash < least || member->hash > bucket->last_hash)
        return error_permanent(error, "its path, or the one before, is out of the order of hashes");
    return 0;
}

int har_parse_bucket(struct har_bucket *bucket, uint64_t *at, struct error *error)
{
    for (size_t next = 0; next < bucket->text.size;) {
        *at = bucket->start + next;
        struct har_member member = {.line_start = *at};
        char *line = take_line(&bucket->text, &next, error);
        if (!line || parse_member(line, &member, error) || check_order(bucket, &member, error))
            return -1;
        if (!ARRAY_PUSH(&bucket->members, member))
            return error_no_memory(error);
    }
    return 0;
}

static int parse_range(char *rest, const struct har_bucket *previous, struct har_bucket *bucket,
                       struct error *error)
{
    uint64_t first, last;
    if (!take_number(&rest, MAX_HASH, &first) || !take_number(&rest, MAX_HASH, &last) ||
        !take_number(&rest, INT64_MAX, &bucket->start) ||
        !take_number(&rest, INT64_MAX, &bucket->end) || take_field(&rest))
        return error_permanent(error, "it does not hold two hashes and two offsets");
    bucket->first_hash = (uint32_t)first;
    bucket->last_hash = (uint32_t)last;
    if (first != previous->last_hash || last < first || bucket->start != previous->end ||
        bucket->end <= bucket->start)
        return error_permanent(error, "its ranges do not follow on from those before");
    return 0;
}

int har_parse_master(struct buffer *text, uint64_t index_size, struct har_buckets *buckets,
                     uint64_t *at, struct error *error)
{
    size_t next = *at = 0;
    uint64_t version;
    if (!text->size)
        return error_permanent(error, "the file is empty");
    char *line = take_line(text, &next, error);
    if (!line)
        return -1;
    if (strchr(line, '\r'))
        return error_permanent(error, "it ends in CRLF; copy the archive without converting it");
    if (!take_number(&line, INT64_MAX, &version))
        return error_permanent(error, "it does not hold the format's version");
    if (version != VERSION)
        return error_permanent(error, "the format's version is %" PRIu64 ", and Faro reads only %d",
                               version, VERSION);
    struct har_bucket previous = {0};
    while (next < text->size) {
        struct har_bucket bucket = {0};
        *at = next;
        line = take_line(text, &next, error);
        if (!line || parse_range(line, &previous, &bucket, error))
            return -1;
        if (!ARRAY_PUSH(&buckets->list, bucket))
            return error_no_memory(error);
        previous = bucket;
    }
    if (previous.end != index_size)
        return error_permanent(
            error, "it ends " HAR_INDEX " at byte %" PRIu64 ", but that has %" PRIu64 " bytes",
            previous.end, index_size);
    return index_size ? 0 : error_permanent(error, "the archive lacks even a root");
}

void har_bucket_clear(struct har_bucket *bucket)
{
    buffer_free(&bucket->text);
    ARRAY_FREE(&bucket->members);
}

void har_buckets_free(struct har_buckets *buckets)
{
    for (size_t i = 0; i < buckets->list.count; i++)
        har_bucket_clear(&buckets->list.items[i]);
    ARRAY_FREE(&buckets->list);
}

/* ---- Formatting ---- */

/* As Java's URLEncoder. */
static void append_encoded(struct buffer *to, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-*_";
    while (*text) {
        size_t length = strspn(text, plain);
        if (length)
            buffer_append(to, text, length);
        else if (*text == ' ')
            buffer_append(to, "+", 1);
        else
            buffer_printf(to, "%%%02X", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

/* The names are encoded, and then all four are encoded as one field. */
static void append_properties(struct buffer *to, const struct har_member *member)
{
    struct buffer properties = {0};
    buffer_printf(&properties, "%" PRId64 " %" PRIu32 " ", MAX(member->modified_ms, 0),
                  member->mode & 01777);
    append_encoded(&properties, member->owner);
    buffer_append(&properties, " ", 1);
    append_encoded(&properties, member->group);
    append_encoded(to, buffer_text(&properties));
    to->failed |= properties.failed;
    buffer_free(&properties);
}

static void append_member(struct buffer *to, const struct har_member *member)
{
    append_encoded(to, member->path);
    if (member->part)
        buffer_printf(to, " file %s %" PRIu64 " %" PRIu64 " ", member->part, member->offset,
                      member->size);
    else
        buffer_printf(to, " dir ");
    append_properties(to, member);
    buffer_printf(to, member->part ? " " : " 0 0 ");
    const char *child = member->children;
    for (size_t i = 0; i < member->child_count; i++, child += strlen(child) + 1) {
        append_encoded(to, child);
        buffer_append(to, " ", 1);
    }
    buffer_append(to, "\n", 1);
}

void har_format(struct har_member *members, size_t count, struct buffer *index,
                struct buffer *master)
{
    for (size_t i = 0; i < count; i++)
        members[i].hash = har_hash(members[i].path);
    qsort(members, count, sizeof *members, compare_members);
    buffer_printf(master, "%d \n", VERSION);
    for (size_t first = 0; first < count; first += LINES_IN_BUCKET) {
        size_t start = index->size, end = MIN(first + LINES_IN_BUCKET, count);
        for (size_t i = first; i < end; i++)
            append_member(index, &members[i]);
        buffer_printf(master, "%" PRIu32 " %" PRIu32 " %zu %zu \n",
                      first ? members[first - 1].hash : 0, members[end - 1].hash, start,
                      index->size);
    }
}
