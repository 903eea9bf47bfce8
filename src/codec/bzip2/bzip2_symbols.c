/* A bzip2 block's header, Huffman codes and move-to-front list. */
#include "codec/bzip2/bzip2_bits.h"
#include "codec/bzip2/bzip2_block.h"

#define MAX_CODES 6
#define MAX_ALPHABET 258
#define MAX_LENGTH 20
#define QUICK_BITS 10
#define GROUP_SIZE 50
#define FRONT_WORDS 4 /* of the list, which move without a branch */

/* Reads zeros past the end. */
struct bit_reader {
    faro_bytes bytes;
    size_t next;
    uint64_t word; /* the next bit is its highest */
    unsigned count;
};

struct code {
    uint16_t quick[1 << QUICK_BITS]; /* symbol << 5 | length, or 0 for a longer code */
    uint32_t limits[MAX_LENGTH + 1]; /* the first MAX_LENGTH bits that no code up to a length has */
    uint16_t firsts[MAX_LENGTH + 1]; /* where each length starts in `symbols` */
    uint16_t symbols[MAX_ALPHABET];
};

struct tables {
    union {
        unsigned char bytes[256];
        uint64_t words[256 / 8];
    } list;
    unsigned alphabet, code_count, selector_count;
    unsigned char selectors[1 << 15];
    struct code codes[MAX_CODES];
};

__attribute__((noinline)) static uint64_t load_last_bytes(faro_bytes bytes, size_t at)
{
    char padded[8] = {0};
    if (at < bytes.size)
        memcpy(padded, bytes.data + at, bytes.size - at);
    return load64(padded);
}

/* Leaves at least 56 bits in the word. */
static inline void refill(struct bit_reader *in)
{
    uint64_t more = LIKELY(in->next + 8 <= in->bytes.size) ? load64(in->bytes.data + in->next)
                                                           : load_last_bytes(in->bytes, in->next);
    in->word |= __builtin_bswap64(more) >> in->count;
    in->next += (63 - in->count) / 8;
    in->count |= 56;
}

static inline void drop_bits(struct bit_reader *in, unsigned count)
{
    in->word <<= count;
    in->count -= count;
}

static uint32_t read_bits(struct bit_reader *in, unsigned count)
{
    refill(in);
    uint32_t bits = (uint32_t)(in->word >> (64 - count));
    drop_bits(in, count);
    return bits;
}

static inline size_t bits_read(const struct bit_reader *in)
{
    return 8 * in->next - in->count;
}

static bool read_bytes_in_use(struct bit_reader *in, struct tables *tables)
{
    unsigned used = 0;
    uint32_t rows = read_bits(in, 16);
    memset(&tables->list, 0, sizeof tables->list);
    for (unsigned row = 0; row < 16; row++) {
        uint32_t columns = rows >> (15 - row) & 1 ? read_bits(in, 16) : 0;
        for (unsigned column = 0; column < 16; column++)
            if (columns >> (15 - column) & 1)
                tables->list.bytes[used++] = (unsigned char)(16 * row + column);
    }
    /* Two digits of a run stand for the list's front, and the last symbol ends the block. */
    tables->alphabet = used + 2;
    return used > 0;
}

static bool read_selectors(struct bit_reader *in, struct tables *tables)
{
    unsigned char order[MAX_CODES] = {0, 1, 2, 3, 4, 5};
    tables->code_count = read_bits(in, 3);
    tables->selector_count = read_bits(in, 15);
    if (tables->code_count < 2 || tables->code_count > MAX_CODES)
        return false;
    for (unsigned i = 0; i < tables->selector_count; i++) {
        unsigned place = 0;
        while (read_bits(in, 1))
            if (++place == tables->code_count)
                return false;
        tables->selectors[i] = order[place];
        for (; place > 0; place--)
            order[place] = order[place - 1];
        order[0] = tables->selectors[i];
    }
    return true;
}

/* Lengths that ask for too many codes leave the last symbols with none. */
static void build_code(struct code *code, const unsigned char *lengths, unsigned alphabet)
{
    memset(code->quick, 0, sizeof code->quick);
    uint32_t next = 0;
    uint16_t placed = 0;
    for (unsigned length = 1; length <= MAX_LENGTH; length++) {
        code->firsts[length] = placed;
        for (unsigned symbol = 0; symbol < alphabet; symbol++) {
            if (lengths[symbol] != length)
                continue;
            code->symbols[placed++] = (uint16_t)symbol;
            size_t slot = next >> (MAX_LENGTH - QUICK_BITS);
            next += 1U << (MAX_LENGTH - length);
            size_t end = MIN(next >> (MAX_LENGTH - QUICK_BITS), COUNT_OF(code->quick));
            for (; length <= QUICK_BITS && slot < end; slot++)
                code->quick[slot] = (uint16_t)(symbol << 5 | length);
        }
        code->limits[length] = next;
    }
}

static bool read_code(struct bit_reader *in, struct code *code, unsigned alphabet)
{
    unsigned char lengths[MAX_ALPHABET];
    unsigned length = read_bits(in, 5);
    for (unsigned symbol = 0; symbol < alphabet; symbol++) {
        while (length - 1 < MAX_LENGTH && read_bits(in, 1))
            length = read_bits(in, 1) ? length - 1 : length + 1;
        if (length - 1 >= MAX_LENGTH)
            return false;
        lengths[symbol] = (unsigned char)length;
    }
    build_code(code, lengths, alphabet);
    return true;
}

/* As in code->quick. Bits that are no code give a symbol outside every alphabet. */
static unsigned find_long_code(const struct code *code, uint64_t word)
{
    uint32_t bits = (uint32_t)(word >> (64 - MAX_LENGTH));
    for (unsigned length = QUICK_BITS + 1; length <= MAX_LENGTH; length++) {
        if (bits >= code->limits[length])
            continue;
        uint32_t rank = (bits - code->limits[length - 1]) >> (MAX_LENGTH - length);
        return (unsigned)code->symbols[code->firsts[length] + rank] << 5 | length;
    }
    return MAX_ALPHABET << 5;
}

/* Shifts the word's masked bytes up by one, with `carried` as the lowest.
 * Returns its old highest. */
static inline uint64_t shift_word(uint64_t *place, uint64_t mask, uint64_t carried)
{
    uint64_t word = load64(place);
    store64(place, word ^ ((word ^ (word << 8 | carried)) & mask));
    return word >> 56;
}

static inline unsigned move_to_front(struct tables *tables, size_t place)
{
    static const uint64_t ones_then_zeros[2 * FRONT_WORDS] = {~0ULL, ~0ULL, ~0ULL, ~0ULL};
    const char *last_one = (const char *)&ones_then_zeros[FRONT_WORDS] - 1;
    unsigned byte = tables->list.bytes[place];
    uint64_t *words = tables->list.words, carried = byte;
    for (; UNLIKELY(place >= sizeof *words * FRONT_WORDS); place -= sizeof *words * FRONT_WORDS)
        for (size_t i = 0; i < FRONT_WORDS; i++)
            carried = shift_word(words++, UINT64_MAX, carried);
#pragma GCC unroll 4
    for (size_t i = 0; i < FRONT_WORDS; i++)
        carried = shift_word(words + i, load64(last_one - place + 8 * i), carried);
    return byte;
}

/* Whether a symbol is a digit of a run is a coin toss, so both kinds take the same steps: a digit
 * moves the front to the front, and writes its share of the run at once. */
static bool read_symbols(struct bit_reader *reader, struct tables *restrict tables,
                         struct bzip2_block *restrict block)
{
    struct bit_reader in = *reader;
    size_t size = 0, end_symbol = tables->alphabet - 1, symbol = 0;
    unsigned digits = 0;
    for (unsigned group = 0; group < tables->selector_count && symbol < end_symbol; group++) {
        const struct code *code = &tables->codes[tables->selectors[group]];
        for (int left = GROUP_SIZE; left > 0; left--) {
            refill(&in);
            unsigned entry = code->quick[in.word >> (64 - QUICK_BITS)];
            if (UNLIKELY(!entry))
                entry = find_long_code(code, in.word);
            drop_bits(&in, entry & 31);
            symbol = entry >> 5;
            if (UNLIKELY(symbol >= end_symbol))
                break;
            size_t in_run = -(size_t)(symbol < 2);
            size_t count = 1 + ((((symbol + 1) << digits) - 1) & in_run);
            digits = (digits + 1) & (unsigned)in_run;
            unsigned byte = move_to_front(tables, (symbol - 1) & ~in_run);
            if (UNLIKELY(size + count > BZIP2_MAX_SYMBOLS)) {
                symbol = MAX_ALPHABET;
                break;
            }
            store64(block->sorted + size, byte * 0x0101010101010101ULL);
            if (UNLIKELY(count > 8))
                memset(block->sorted + size, (int)byte, count);
            block->counts[byte] += (uint32_t)count;
            size += count;
        }
        if (bits_read(&in) > 8 * in.bytes.size)
            break;
    }
    *reader = in;
    block->size = (uint32_t)size;
    return symbol == end_symbol && block->origin < size;
}

enum bzip2_status bzip2_read_block(struct bzip2_block *block, faro_bytes bytes, size_t bit)
{
    struct tables tables;
    struct bit_reader in = {.bytes = bytes, .next = (bit + MARKER_BITS) / 8};
    refill(&in);
    drop_bits(&in, bit % 8);
    block->stored_crc = read_bits(&in, 32);
    block->randomised = read_bits(&in, 1);
    block->origin = read_bits(&in, 24);
    memset(block->counts, 0, sizeof block->counts);
    bool sound = read_bytes_in_use(&in, &tables) && read_selectors(&in, &tables);
    for (unsigned i = 0; sound && i < tables.code_count; i++)
        sound = read_code(&in, &tables.codes[i], tables.alphabet);
    sound = sound && read_symbols(&in, &tables, block);
    block->end_bit = bits_read(&in);
    if (block->end_bit > 8 * bytes.size)
        return BZIP2_NEEDS_MORE;
    return sound ? BZIP2_READ : BZIP2_DAMAGED;
}
