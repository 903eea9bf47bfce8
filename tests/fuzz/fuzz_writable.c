/* Every Writable, and the binary records of Streaming's -io. What is read must be written so that
 * it reads the same. */
#include "fuzz.h"
#include "streaming/config/encoding.h"

static struct buffer text, written;
static struct error error;

static void check_writable(const struct writable *writable, faro_bytes from)
{
    char room[FARO_NUMBER_SIZE], second_room[FARO_NUMBER_SIZE];
    faro_bytes value, again;
    if (!writable_take(writable, &from, room, &value))
        return;
    text.size = written.size = 0;
    REQUIRE(!writable_print(writable, value, &text, &error) || error.permanent);
    REQUIRE(writable_append(writable, value, &written));
    from = buffer_bytes(&written);
    REQUIRE(writable_take(writable, &from, second_room, &again) && !from.size);
    REQUIRE(bytes_equal(value, again));

    written.size = 0;
    if (writable->kind != WRITABLE_TYPED_BYTES && typed_bytes_append(writable, value, &written)) {
        from = buffer_bytes(&written);
        REQUIRE(typed_bytes_pass(&from, NULL) == TYPED_WHOLE && !from.size);
    }
}

/* A record that is whole is unfinished without its last byte. */
static void check_records(enum encoding encoding, faro_bytes from)
{
    struct line record, unused;
    for (faro_bytes start = from; encoding_take_record(encoding, &from, &record) == TYPED_WHOLE;
         start = from) {
        text.size = 0;
        REQUIRE(!writable_print(encoding_class(encoding), record.key, &text, &error));
        start.size -= from.size + 1;
        REQUIRE(encoding_take_record(encoding, &start, &unused) == TYPED_UNFINISHED);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum writable_kind kind = 0; kind <= WRITABLE_UNKNOWN; kind++)
        check_writable(writable_of_kind(kind), bytes_of(data, size));
    check_records(ENCODING_RAW_BYTES, bytes_of(data, size));
    check_records(ENCODING_TYPED_BYTES, bytes_of(data, size));
    return 0;
}
