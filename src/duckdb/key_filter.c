#include "duckdb/key_filter.h"

#define KEYS_IN_WORD 4

static _Thread_local struct key_filter *known;
static _Thread_local uint32_t latest_number;

/* All bits of a key are in one word, so it costs one load. */
static inline uint64_t *word_of(const struct key_filter *filter, uint32_t hash)
{
    return &filter->words[hash * (uint64_t)filter->word_count >> 32];
}

static inline uint64_t bits_of(uint32_t hash)
{
    uint64_t mixed = hash * 0x9e3779b97f4a7c15, one = 1;
    return one << (mixed >> 58) | one << (mixed >> 52 & 63) | one << (mixed >> 46 & 63) |
           one << (mixed >> 40 & 63);
}

int key_filter_make(struct key_filter *filter, struct duck *duck, const char *hashes,
                    uint64_t count, struct error *error)
{
    *filter = (struct key_filter){++latest_number, .word_count = count / KEYS_IN_WORD + 1,
                                  .earlier = known};
    known = filter;
    if (!(filter->words = allocate_zeroed(filter->word_count * sizeof *filter->words, error)))
        return -1;
    struct duck_query query;
    int status = duck_start(duck, hashes, &query, error) ? -1 : 1;
    while (status > 0 && (status = duck_next(&query, error)) > 0) {
        const uint32_t *added =
            duckdb.vector_get_data(duckdb.data_chunk_get_vector(query.chunk, 0));
        for (size_t i = 0; i < query.rows; i++)
            *word_of(filter, added[i]) |= bits_of(added[i]);
    }
    duck_end(&query);
    return status;
}

void key_filter_free(struct key_filter *filter)
{
    for (struct key_filter **link = &known; *link; link = &(*link)->earlier) {
        if (*link == filter) {
            *link = filter->earlier;
            break;
        }
    }
    free(filter->words);
    filter->words = NULL;
}

/* It takes DuckDB's whole hash, of which a filter has the upper half. */
static void look_up(duck_call call, duck_chunk arguments, duck_vector result)
{
    (void)call;
    size_t rows = duckdb.data_chunk_get_size(arguments);
    const uint32_t *number = duckdb.vector_get_data(duckdb.data_chunk_get_vector(arguments, 0));
    const uint64_t *hashes = duckdb.vector_get_data(duckdb.data_chunk_get_vector(arguments, 1));
    bool *may_hold = duckdb.vector_get_data(result);
    const struct key_filter *found = known;
    while (rows && found && found->number != *number)
        found = found->earlier;
    if (!found) {
        memset(may_hold, true, rows);
        return;
    }
    const struct key_filter filter = *found;
    for (size_t i = 0; i < rows; i++)
        may_hold[i] = !(~*word_of(&filter, hashes[i] >> 32) & bits_of(hashes[i] >> 32));
}

int key_filter_function_register(duck_connection connection)
{
    static const enum duck_type_id types[] = {DUCK_BOOLEAN, DUCK_UINTEGER, DUCK_UBIGINT};
    return duck_register_function(connection, KEY_FILTER_FUNCTION, look_up, types, COUNT_OF(types));
}
