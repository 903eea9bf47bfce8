#include "store/namespace/record.h"

#include "base/crc32c.h"

#include <errno.h>
#include <inttypes.h>

size_t checked_record_begin(struct buffer *to)
{
    size_t start = to->size;
    buffer_extend(to, RECORD_HEADER_SIZE);
    return start;
}

static uint32_t check_of_header(const char *header)
{
    return htole32(crc32c(0, header, sizeof(uint64_t)));
}

void checked_record_end(struct buffer *to, size_t start)
{
    size_t size = to->size - start - RECORD_HEADER_SIZE;
    if ((to->failed |= size > UINT32_MAX))
        return;
    char *header = to->data + start;
    store64(header, size | (uint64_t)crc32c(0, header + RECORD_HEADER_SIZE, size) << 32);
    uint32_t check = check_of_header(header);
    memcpy(header + sizeof(uint64_t), &check, sizeof check);
}

enum record_state checked_record_take(faro_bytes *bytes, struct wire *body)
{
    if (bytes->size < RECORD_HEADER_SIZE)
        return RECORD_CUT_SHORT;
    uint32_t check = check_of_header(bytes->data);
    if (memcmp(bytes->data + sizeof(uint64_t), &check, sizeof check) != 0)
        return RECORD_DAMAGED;
    uint64_t size_and_sum = load64(bytes->data);
    faro_bytes found = {bytes->data + RECORD_HEADER_SIZE, (uint32_t)size_and_sum};
    if (found.size > bytes->size - RECORD_HEADER_SIZE)
        return RECORD_CUT_SHORT;
    if (crc32c(0, found.data, found.size) != size_and_sum >> 32)
        return RECORD_DAMAGED;
    *body = (struct wire){found, false};
    *bytes = bytes_after(*bytes, RECORD_HEADER_SIZE + found.size);
    return RECORD_WHOLE;
}

void record_put_format(struct buffer *to, const char *kind, uint64_t version)
{
    wire_put_string(to, kind);
    wire_put(to, version);
}

int record_check_format(struct wire *body, const char *kind, uint64_t version, struct error *error)
{
    errno = EBADMSG;
    if (strcmp(wire_get_string(body), kind) != 0)
        return error_set(error, "it is not a %s", kind);
    uint64_t found = wire_get(body);
    if (found <= version)
        return 0;
    error_permanent(error,
                    "a newer Faro wrote it (version %" PRIu64 "; this one reads %" PRIu64 ")",
                    found, version);
    errno = EMEDIUMTYPE;
    return -1;
}
