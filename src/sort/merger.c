#include "sort/merger.h"

#include "sort/merge_passes.h"
#include "sort/presort.h"

/* The tree compares tickets: 13 bytes of key, then its size up to 14, then the source's number. So
 * one integer comparison orders two records, unless both keys are long and start alike. */
#define TICKET_KEY_BYTES 13
#define TICKET_LONG (TICKET_KEY_BYTES + 1)
#define TICKET_ENDED 0xff
#define SOURCE_BITS 16

#define MAX_FAN_IN 1024
#define MIN_READ_BUFFER (64 * KIB)
#define MAX_READ_BUFFER (256 * KIB)
#define RECORDS_PER_POSITION 256

static inline size_t ticket_source(struct ticket ticket)
{
    return (uint16_t)ticket.low;
}

static inline unsigned ticket_size(struct ticket ticket)
{
    return (uint8_t)(ticket.low >> SOURCE_BITS);
}

static inline struct ticket make_ticket(const struct merger *merger, faro_bytes key, size_t source)
{
    if (merger->config.compare)
        return (struct ticket){0, TICKET_LONG << SOURCE_BITS | source};
    struct padded16 start = load_padded16(bytes_of(key.data, MIN(key.size, TICKET_KEY_BYTES)));
    uint64_t low =
        __builtin_bswap64(start.high) | MIN(key.size, TICKET_LONG) << SOURCE_BITS | source;
    return (struct ticket){__builtin_bswap64(start.low), low};
}

static inline struct ticket ended_ticket(size_t source)
{
    return (struct ticket){UINT64_MAX, UINT64_MAX << SOURCE_BITS | source};
}

void merger_note_failure(struct merger *merger, const struct segment_reader *reader)
{
    merger->failed = true;
    if (reader->damaged)
        merger->damaged_map = reader->segment.map;
}

/* False at the source's end, and after a failure. */
ALWAYS_INLINE bool read_source(struct merger *merger, struct source *source)
{
    struct segment_reader *reader = &source->reader;
    int status = source->in_memory.base ? sorted_next_record(&source->in_memory, &reader->record)
                                        : segment_reader_next(reader, merger->error);
    if (UNLIKELY(status < 0))
        merger_note_failure(merger, reader);
    return status > 0;
}

ALWAYS_INLINE struct ticket read_ticket(struct merger *merger, size_t number)
{
    struct source *source = &merger->sources[number];
    return LIKELY(read_source(merger, source))
               ? make_ticket(merger, source->reader.record.key, number)
               : ended_ticket(number);
}

__attribute__((noinline)) static bool long_key_precedes(const struct merger *merger,
                                                        struct ticket a, struct ticket b)
{
    faro_bytes left = merger->sources[ticket_source(a)].reader.record.key;
    faro_bytes right = merger->sources[ticket_source(b)].reader.record.key;
    int order =
        merger->config.compare ? merger->config.compare(left, right) : bytes_compare(left, right);
    return order ? order < 0 : a.low < b.low;
}

/* Zero if the tickets differ only in their sources. */
static inline uint64_t key_difference(struct ticket a, struct ticket b)
{
    return (a.high ^ b.high) | (a.low ^ b.low) >> SOURCE_BITS;
}

static inline bool precedes(const struct merger *merger, struct ticket a, struct ticket b)
{
    /* One test for both conditions, so that the branch is predictable. */
    if (UNLIKELY(!(key_difference(a, b) | (ticket_size(a) ^ TICKET_LONG))))
        return long_key_precedes(merger, a, b);
    return ((uint128)a.high << 64 | a.low) < ((uint128)b.high << 64 | b.low);
}

/* Node n's children are 2n and 2n + 1; source r is the leaf count + r. Returns the winner. */
static struct ticket play_subtree(struct merger *merger, size_t node)
{
    if (node >= merger->leaves + merger->count)
        return ended_ticket(0);
    if (node >= merger->leaves)
        return read_ticket(merger, node - merger->leaves);
    struct ticket left = play_subtree(merger, 2 * node);
    struct ticket right = play_subtree(merger, 2 * node + 1);
    bool left_wins = precedes(merger, left, right);
    merger->losers[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

/* Keeps the compiler from moving a word to a vector register, which doubles a match's time. */
#define IN_REGISTER(word) __asm__("" : "+r"(word))

/* The ticket is the next of the latest winner's source. */
static inline void replace_winner(struct merger *merger, struct ticket winner)
{
    size_t source = ticket_source(winner);
    struct ticket *losers = merger->losers;
    for (size_t node = (merger->leaves + source) / 2; node > 0; node /= 2) {
        struct ticket rival = losers[node];
        /* Who wins is a coin toss, which a mask handles faster than a branch. */
        uint64_t mask = -(uint64_t)precedes(merger, rival, winner);
        uint64_t high = (rival.high ^ winner.high) & mask, low = (rival.low ^ winner.low) & mask;
        IN_REGISTER(high);
        losers[node].high = rival.high ^ high;
        winner.high ^= high;
        IN_REGISTER(winner.high);
        losers[node].low = rival.low ^ low;
        winner.low ^= low;
        IN_REGISTER(winner.low);
    }
    merger->winner.high = winner.high;
    IN_REGISTER(winner.low);
    merger->winner.low = winner.low;
}

static int open_next_segment(struct merger *merger)
{
    struct segment_reader *reader = &merger->sources->reader;
    merger->closed_bytes += reader->loaded;
    segment_reader_close(reader);
    merger->count = 1;
    return segment_reader_open(reader, merger->config.host->store, merger->waiting++,
                               MAX_READ_BUFFER, &merger->unpacker, merger->error);
}

__attribute__((noinline)) static bool next_unsorted_record(struct merger *merger)
{
    struct segment_reader *reader = &merger->sources->reader;
    int status = merger->count ? segment_reader_next(reader, merger->error) : 0;
    while (UNLIKELY(!status) && merger->waiting != merger->waiting_end)
        status = open_next_segment(merger) ? -1 : segment_reader_next(reader, merger->error);
    if (UNLIKELY(status < 0))
        merger_note_failure(merger, reader);
    if (UNLIKELY(status <= 0))
        return false;
    merger->values.current = reader->record;
    if (UNLIKELY(merger->records++ % RECORDS_PER_POSITION == 0) && merger->config.position)
        *merger->config.position = merger_consumed(merger);
    return true;
}

static inline bool take_winner(struct merger *merger)
{
    if (UNLIKELY(merger->failed || ticket_size(merger->winner) == TICKET_ENDED))
        return false;
    merger->values.current = merger->sources[ticket_source(merger->winner)].reader.record;
    merger->records++;
    return true;
}

bool merger_next_record(struct merger *merger)
{
    if (LIKELY(merger->started)) {
        replace_winner(merger, read_ticket(merger, ticket_source(merger->winner)));
    } else if (merger->config.unsorted) {
        return !merger->failed && next_unsorted_record(merger);
    } else {
        if (!merger->count)
            return false;
        merger->started = true;
        merger->winner = play_subtree(merger, 1);
    }
    return take_winner(merger);
}

/* Without a call unless the keys are long, and with no branch on a short key's size. */
static inline bool keys_equal(faro_bytes a, faro_bytes b)
{
    size_t start = MIN(MIN(a.size, b.size), 16);
    struct padded16 left = load_padded16(bytes_of(a.data, start));
    struct padded16 right = load_padded16(bytes_of(b.data, start));
    if ((a.size ^ b.size) | (left.low ^ right.low) | (left.high ^ right.high))
        return false;
    return a.size == start || !memcmp(a.data + start, b.data + start, a.size - start);
}

static inline bool has_group_key(const struct merger *merger, struct ticket ticket)
{
    return !key_difference(ticket, merger->group_prefix) &&
           (ticket_size(ticket) != TICKET_LONG ||
            bytes_equal(buffer_bytes(&merger->group_key),
                        merger->sources[ticket_source(ticket)].reader.record.key));
}

/* These two move to the next record, and say where that leaves the group. */
static enum group_state advance_by_comparator(struct merger *merger)
{
    if (!merger_next_record(merger))
        return GROUP_NO_MORE;
    faro_bytes group_key = {merger->group_key.data, merger->group_key.size};
    return merger->config.group(group_key, merger->values.current.key) ? GROUP_PASSED
                                                                       : GROUP_INSIDE;
}

static inline enum group_state advance_by_bytes(struct merger *merger)
{
    size_t number = ticket_source(merger->winner);
    struct source *source = &merger->sources[number];
    bool goes_on = read_source(merger, source);
    struct record next = source->reader.record;
    /* A source that repeats its key has won already. So a hot key costs no matches. */
    if (goes_on && keys_equal(next.key, buffer_bytes(&merger->group_key))) {
        merger->values.current = next;
        merger->records++;
        return GROUP_INSIDE;
    }
    replace_winner(merger, goes_on ? make_ticket(merger, next.key, number) : ended_ticket(number));
    if (!take_winner(merger))
        return GROUP_NO_MORE;
    return has_group_key(merger, merger->winner) ? GROUP_INSIDE : GROUP_PASSED;
}

static bool next_in_group(faro_values *values)
{
    struct merger *merger = (struct merger *)values;
    if (merger->state == GROUP_FIRST) {
        merger->state = GROUP_INSIDE;
        return true;
    }
    if (merger->state != GROUP_INSIDE)
        return false;
    merger->state = merger->config.group ? advance_by_comparator(merger) : advance_by_bytes(merger);
    ++*merger->config.host->activity;
    return merger->state == GROUP_INSIDE;
}

/* The reader's own copy of the key is gone once it moves on. */
static bool keep_group_key(struct merger *merger, faro_bytes key)
{
    struct buffer *kept = &merger->group_key;
    if (UNLIKELY(key.size + COPY_SLACK >= kept->capacity) &&
        !buffer_extend(kept, key.size + COPY_SLACK)) {
        error_no_memory(merger->error);
        merger->failed = true;
        return false;
    }
    copy_with_slack(kept->data, key);
    kept->size = key.size;
    return true;
}

/* The only source needs no tree, and no copy of the key. */
static bool next_in_only_source(faro_values *values)
{
    struct merger *merger = (struct merger *)values;
    if (!sorted_group_goes_on(merger->only))
        return false;
    merger->records++;
    ++*merger->config.host->activity;
    return sorted_next_record(merger->only, &values->current);
}

static bool next_group_of_only_source(struct merger *merger, faro_bytes *key)
{
    while (LIKELY(merger->groups) && UNLIKELY(sorted_group_goes_on(merger->only)))
        next_in_only_source(&merger->values);
    merger_end_group_of_only_source(merger);
    if (!sorted_start_group(merger->only, key))
        return false;
    merger->values.current.key.data = key->data;
    merger->values.current.key.size = key->size;
    merger->groups++;
    return true;
}

bool merger_next_group(struct merger *merger, faro_bytes *key)
{
    if (LIKELY(merger->only))
        return next_group_of_only_source(merger, key);
    if (UNLIKELY(merger->state != GROUP_PASSED)) {
        if (merger->state == GROUP_UNOPENED)
            merger->state = merger_next_record(merger) ? GROUP_PASSED : GROUP_NO_MORE;
        while (next_in_group(&merger->values))
            continue;
    }
    /* A group is known to be over once the first record of the next has been read. */
    bool has_next = merger->state == GROUP_PASSED;
    if (largest_group_is_outdone(&merger->largest, merger->records - has_next))
        largest_group_keep(&merger->largest, buffer_bytes(&merger->group_key));
    if (!has_next || !keep_group_key(merger, merger->values.current.key))
        return false;
    *key = bytes_of(merger->group_key.data, merger->group_key.size);
    merger->group_prefix = merger->winner;
    merger->state = GROUP_FIRST;
    merger->groups += !merger->config.unsorted;
    return true;
}

static int all_in_one_group(faro_bytes a, faro_bytes b)
{
    (void)a, (void)b;
    return 0;
}

static void init(struct merger *merger, const struct merge_config *config, struct error *error)
{
    *merger = (struct merger){
        .values.next = next_in_group, .damaged_map = NO_MAP, .config = *config, .error = error};
    if (!config->group)
        merger->config.group = config->unsorted ? all_in_one_group : config->compare;
}

/* ---- Opening ---- */

static int make_tree(struct merger *merger, size_t count)
{
    merger->sources = calloc(count + 1, sizeof *merger->sources);
    for (merger->leaves = 1; merger->leaves < count;)
        merger->leaves *= 2;
    merger->losers = calloc(merger->leaves, sizeof *merger->losers);
    return merger->sources && merger->losers ? 0 : error_no_memory(merger->error);
}

static void close_sources(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++)
        segment_reader_close(&merger->sources[i].reader);
    free(merger->sources);
    free(merger->losers);
    merger->sources = NULL;
    merger->losers = NULL;
    merger->count = 0;
}

static int add_segment(struct merger *merger, const struct segment *segment, uint64_t buffer_size)
{
    return segment_reader_open(&merger->sources[merger->count++].reader, merger->config.host->store,
                               segment, MAX(MIN(buffer_size, MAX_READ_BUFFER), 4 * KIB),
                               &merger->unpacker, merger->error);
}

static int open_readers(struct merger *merger, const struct segment *segments, size_t count)
{
    int status = make_tree(merger, count);
    for (size_t i = 0; !status && i < count; i++)
        status = add_segment(merger, &segments[i], merger->config.memory / (count + 1));
    return status;
}

/* These two return as presort_in_memory. */
static int add_sorted_in_memory(struct merger *merger, const struct segment *segments, size_t count)
{
    struct source *source = &merger->sources[merger->count++];
    int status = presort_in_memory(merger, segments, count, &source->in_memory);
    source->in_memory.group = merger->config.group;
    source->count = (uint64_t)(source->in_memory.end - source->in_memory.next);
    for (size_t i = 0; i < count; i++)
        source->bytes += segments[i].extent.size;
    return status;
}

static int open_with_sorter(struct merger *merger, const segment_list *segments, size_t sorted)
{
    uint64_t for_readers = merger->config.memory - sorter_share(merger->config.memory);
    int status = make_tree(merger, 2 * sorted + 1) ? -1 : 1;
    sorter_clear(merger->config.sorter);
    for (size_t at = 0, count; status > 0 && at < segments->count; at += MAX(count, 1)) {
        if ((count = count_unsorted(segments, at)))
            status = add_sorted_in_memory(merger, &segments->items[at], count);
        else if (add_segment(merger, &segments->items[at], for_readers / sorted))
            status = -1;
    }
    while (merger->leaves > 1 && merger->leaves / 2 >= merger->count)
        merger->leaves /= 2;
    if (status > 0 && !sorted) {
        merger->only = &merger->sources->in_memory;
        merger->values.next = next_in_only_source;
    }
    return status;
}

static int open_unsorted(struct merger *merger, const segment_list *segments)
{
    if (segments->count) {
        merger->waiting = segments->items;
        merger->waiting_end = segments->items + segments->count;
    }
    return make_tree(merger, 1);
}

static size_t fan_in_for(const struct merge_config *config, uint64_t memory)
{
    return MIN(MAX(config->fan_in ? config->fan_in : memory / MIN_READ_BUFFER, 2), MAX_FAN_IN);
}

int merger_open(struct merger *merger, const struct merge_config *config, segment_list *segments,
                struct error *error)
{
    init(merger, config, error);
    if (config->unsorted)
        return open_unsorted(merger, segments);
    size_t sorted = 0;
    for (size_t i = 0; i < segments->count; i++)
        sorted += segments->items[i].sorted;
    if (sorted < segments->count) {
        bool few = sorted <= fan_in_for(config, config->memory - sorter_share(config->memory));
        int status = few ? open_with_sorter(merger, segments, sorted) : 0;
        if (status)
            return status < 0 ? -1 : 0;
        close_sources(merger);
        if (presort_by_rewriting(merger, segments))
            return -1;
    }
    sorter_shrink(config->sorter);
    if (reduce_to_fan_in(merger, segments, fan_in_for(config, config->memory)))
        return -1;
    return open_readers(merger, segments->items, segments->count);
}

void merger_close(struct merger *merger)
{
    close_sources(merger);
    unpacker_free(&merger->unpacker);
    buffer_free(&merger->group_key);
    buffer_free(&merger->largest.key);
    *merger = (struct merger){0};
}

uint64_t merger_consumed(const struct merger *merger)
{
    uint64_t consumed = merger->closed_bytes;
    for (size_t i = 0; i < merger->count; i++) {
        const struct source *source = &merger->sources[i];
        uint64_t left = (uint64_t)(source->in_memory.end - source->in_memory.next);
        consumed += source->count
                        ? source->bytes - (uint64_t)((uint128)source->bytes * left / source->count)
                        : segment_reader_consumed(&source->reader);
    }
    return consumed;
}

void merger_blame_damage(struct merger *merger)
{
    for (size_t i = 0; i < merger->count && !merger->failed; i++)
        if (segment_reader_verify(&merger->sources[i].reader, merger->error))
            merger_note_failure(merger, &merger->sources[i].reader);
}
