#include "serve/ledger.h"

#define DONE_SCALE 1e9

size_t entry_brief_cause_size(const struct entry *entry)
{
    return MIN(strcspn(buffer_text(&entry->cause), "\n"), MAX_BRIEF_CAUSE);
}

static size_t position_of(const struct ledger *ledger, uint64_t number)
{
    size_t at = ledger->entries.count;
    while (at > 0 && ledger->entries.items[at - 1]->number >= number)
        at--;
    return at;
}

struct entry *ledger_find(const struct ledger *ledger, uint64_t number)
{
    size_t at = position_of(ledger, number);
    bool found = at < ledger->entries.count && ledger->entries.items[at]->number == number;
    return found ? ledger->entries.items[at] : NULL;
}

struct entry *ledger_open(struct ledger *ledger, uint64_t number)
{
    struct entry *entry = ledger_find(ledger, number);
    if (entry)
        return entry;
    size_t at = position_of(ledger, number);
    entry = calloc(1, sizeof *entry);
    if (!entry || !ARRAY_PUSH(&ledger->entries, entry)) { /* NOLINT(bugprone-sizeof-expression) */
        free(entry);
        return NULL;
    }
    for (size_t i = ledger->entries.count - 1; i > at; i--)
        ledger->entries.items[i] = ledger->entries.items[i - 1];
    ledger->entries.items[at] = entry;
    entry->number = number;
    ledger->latest_number = MAX(ledger->latest_number, number);
    return entry;
}

struct entry *ledger_find_token(const struct ledger *ledger, uint64_t token)
{
    for (size_t i = ledger->entries.count; i-- > 0;)
        if (ledger->entries.items[i]->token == token)
            return ledger->entries.items[i];
    return NULL;
}

size_t ledger_count_open(const struct ledger *ledger)
{
    size_t count = 0;
    for (size_t i = 0; i < ledger->entries.count; i++)
        count += !entry_has_ended(ledger->entries.items[i]);
    return count;
}

#define ENTRY_TEXTS(entry)                                                                         \
    {                                                                                              \
        &(entry)->name, &(entry)->output, &(entry)->directory, &(entry)->cause, &(entry)->request, \
            &(entry)->said, &(entry)->result                                                       \
    }

static void destroy(struct entry *entry)
{
    struct buffer *texts[] = ENTRY_TEXTS(entry);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_free(texts[i]);
    free(entry);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++)
        destroy(ledger->entries.items[i]);
    ARRAY_FREE(&ledger->entries);
}

/* Where the entry that ended first lies, of those with closing words or of all. SIZE_MAX unless
 * there are more than `most`. */
static size_t find_surplus(const struct ledger *ledger, bool with_words, size_t most)
{
    size_t count = 0, oldest = 0;
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const struct entry *entry = ledger->entries.items[i];
        if (!entry_has_ended(entry) || entry->running ||
            (with_words && !entry->said.data && !entry->result.data))
            continue;
        if (!count++ || entry->ended_at < ledger->entries.items[oldest]->ended_at)
            oldest = i;
    }
    return count > most ? oldest : SIZE_MAX;
}

void ledger_trim(struct ledger *ledger)
{
    struct entry **entries = ledger->entries.items;
    for (size_t at; (at = find_surplus(ledger, true, MAX_CLOSING_WORDS)) != SIZE_MAX;) {
        buffer_free(&entries[at]->said);
        buffer_free(&entries[at]->result);
        struct buffer brief = {0};
        buffer_append(&brief, buffer_text(&entries[at]->cause),
                      entry_brief_cause_size(entries[at]));
        buffer_free(&entries[at]->cause);
        entries[at]->cause = brief;
    }
    for (size_t at; (at = find_surplus(ledger, false, MAX_ENDED_JOBS)) != SIZE_MAX;) {
        destroy(entries[at]);
        for (ledger->entries.count--; at < ledger->entries.count; at++)
            entries[at] = entries[at + 1];
    }
}

void entry_encode(const struct entry *entry, struct buffer *to)
{
    const struct buffer *texts[] = ENTRY_TEXTS(entry);
    wire_put(to, entry->number);
    wire_put(to, entry->token);
    wire_put(to, entry->stage == JOB_RUNNING ? JOB_QUEUED : entry->stage);
    wire_put(to, entry->terms.queue);
    wire_put(to, (uint64_t)(entry->terms.priority - POOL_VERY_LOW));
    wire_put(to, (uint64_t)entry->submitted_at);
    wire_put(to, (uint64_t)entry->ended_at);
    wire_put(to, entry->status);
    wire_put(to, entry->wrote_log);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        wire_put(to, entry_has_ended(entry) ? (uint64_t)(entry->done[kind] * DONE_SCALE) : 0);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wire_put_bytes(to, buffer_bytes(texts[i]));
}

bool ledger_take_entry(struct ledger *ledger, struct wire from)
{
    struct entry *entry = ledger_open(ledger, wire_get(&from));
    if (!entry)
        return false;
    entry->token = wire_get(&from);
    entry->stage = (enum job_stage)wire_get(&from);
    entry->terms.queue = wire_get(&from);
    entry->terms.priority = POOL_VERY_LOW + (int)wire_get(&from);
    entry->terms.arrival = entry->number;
    entry->submitted_at = (int64_t)wire_get(&from);
    entry->ended_at = (int64_t)wire_get(&from);
    entry->status = (enum exit_status)wire_get(&from);
    entry->wrote_log = wire_get(&from);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        entry->done[kind] = (double)wire_get(&from) / DONE_SCALE;
    struct buffer *texts[] = ENTRY_TEXTS(entry);
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        faro_bytes text = wire_get_bytes(&from);
        buffer_free(texts[i]);
        if (text.size)
            buffer_append(texts[i], text.data, text.size);
        whole &= !texts[i]->failed;
    }
    return whole;
}

void ledger_encode(const struct ledger *ledger, struct buffer *to)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        struct buffer entry = {0};
        entry_encode(ledger->entries.items[i], &entry);
        wire_put_bytes(to, buffer_bytes(&entry));
        to->failed |= entry.failed;
        buffer_free(&entry);
    }
}

bool ledger_decode(struct ledger *ledger, faro_bytes encoded)
{
    for (struct wire from = {encoded, false}; from.rest.size;) {
        struct wire entry = {wire_get_bytes(&from), false};
        if (from.failed || !ledger_take_entry(ledger, entry))
            return false;
    }
    return true;
}
