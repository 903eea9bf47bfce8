/* From a bzip2 block's sorted bytes to its text.
 *
 * The text is one chain of links through a table that outgrows the fast caches, so following it
 * waits for memory at every byte. Here the chain is cut at evenly spaced places of the table, many
 * of its stretches are followed side by side, and the stretches are then joined. */
#include "codec/bzip2/bzip2_block.h"

#include <pthread.h>

#define LANES 16
#define SPACING 512
#define MAX_STRETCHES (BZIP2_MAX_SYMBOLS / SPACING + 1 + LANES)
#define CRC_POLYNOMIAL 0x04c11db7U
#define RUN_START 4 /* equal bytes, which a count of further ones follows */
#define EACH_BYTE 0x0101010101010101ULL

struct stretch {
    uint32_t start, end; /* in block->sorted */
    uint32_t next;
};

struct walk {
    struct bzip2_block *block;
    uint32_t cut_count, cuts_taken;
    uint32_t written;                        /* in block->sorted */
    struct stretch stretches[MAX_STRETCHES]; /* one for each cut, then one for each lane */
};

static void link_rows(struct bzip2_block *block)
{
    uint32_t places[256];
    for (uint32_t byte = 0, total = 0; byte < 256; total += block->counts[byte++])
        places[byte] = total;
    for (uint32_t row = 0, size = block->size; row < size; row++) {
        uint32_t byte = block->sorted[row];
        block->links[places[byte]++] = row << 8 | byte;
    }
}

/* The origin is one of the cuts. */
static inline uint32_t row_of_cut(const struct bzip2_block *block, uint32_t cut)
{
    return cut * SPACING + block->origin % SPACING;
}

static void walk_alone(struct walk *walk, uint32_t number, uint32_t row)
{
    struct bzip2_block *block = walk->block;
    uint32_t start = walk->written;
    do {
        block->sorted[walk->written++] = (unsigned char)block->links[row];
        row = block->links[row] >> 8;
    } while ((row ^ block->origin) % SPACING);
    walk->stretches[number] = (struct stretch){start, walk->written, row / SPACING};
}

/* Goes on for as long as every lane is sure of a next cut. Each row is visited at most once, so the
 * lanes' equal shares of the room are enough. */
static void walk_side_by_side(struct walk *walk)
{
    struct bzip2_block *block = walk->block;
    const uint32_t origin = block->origin, lane_size = block->size / LANES;
    uint32_t rows[LANES], steps = 0;
    struct stretch *open[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        rows[lane] = row_of_cut(block, lane);
        open[lane] = &walk->stretches[lane];
        open[lane]->start = lane * lane_size;
    }
    uint32_t taken = LANES;
    for (const uint32_t last = walk->cut_count - LANES; taken <= last; steps++) {
        for (uint32_t lane = 0, at = steps; lane < LANES; lane++, at += lane_size) {
            uint32_t link = block->links[rows[lane]], row = link >> 8;
            block->sorted[at] = (unsigned char)link;
            if (UNLIKELY((row ^ origin) % SPACING == 0)) {
                open[lane]->end = at + 1;
                open[lane]->next = row / SPACING;
                open[lane] = &walk->stretches[taken];
                open[lane]->start = at + 1;
                row = row_of_cut(block, taken++);
            }
            __builtin_prefetch(&block->links[row]);
            rows[lane] = row;
        }
    }
    walk->cuts_taken = taken;
    walk->written = block->size;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        open[lane]->end = lane * lane_size + steps;
        open[lane]->next = walk->cut_count + lane;
        walk_alone(walk, open[lane]->next, rows[lane]);
    }
}

void bzip2_unsort(struct bzip2_block *block)
{
    struct walk walk;
    walk.block = block;
    walk.cut_count = (uint32_t)divide_up(block->size - block->origin % SPACING, SPACING);
    walk.cuts_taken = walk.written = 0;
    link_rows(block);
    if (walk.cut_count >= 2 * LANES)
        walk_side_by_side(&walk);
    for (uint32_t cut = walk.cuts_taken; cut < walk.cut_count; cut++)
        walk_alone(&walk, cut, row_of_cut(block, cut));

    /* A text that repeats itself is a shorter chain, which this goes round as often as it takes. */
    for (uint32_t done = 0, number = block->origin / SPACING; done < block->size;) {
        struct stretch stretch = walk.stretches[number];
        uint32_t size = MIN(stretch.end - stretch.start, block->size - done);
        memcpy(block->text + done, block->sorted + stretch.start, size);
        done += size;
        number = stretch.next;
    }
    bzip2_rewind(block);
}

/* Table n gives the effect of a byte that n more follow. zlib's CRC has the other order of bits. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte << 24;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc << 1 ^ (crc >> 31 ? CRC_POLYNOMIAL : 0);
            crc_tables[bit / 8][byte] = crc;
        }
    }
}

static uint32_t update_crc(uint32_t crc, const char *data, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_tables);
    for (; size >= 8; data += 8, size -= 8) {
        uint64_t word = load64(data) ^ __builtin_bswap32(crc);
        crc = 0;
#pragma GCC unroll 8
        for (int i = 7; i >= 0; i--)
            crc ^= crc_tables[7 - i][word >> 8 * i & 255];
    }
    for (; size; data++, size--)
        crc = crc << 8 ^ crc_tables[0][crc >> 24 ^ (unsigned char)*data];
    return crc;
}

size_t bzip2_expand(struct bzip2_block *block, char *to, size_t size)
{
    const unsigned char *text = block->text;
    size_t at = block->expanded, end = block->size, made = 0;
    while (at < end && made < size) {
        const unsigned char *next = text + at;
        uint64_t word = load64(next);
        uint64_t changes =
            (word ^ load64(next + 1)) | (word ^ load64(next + 2)) | (word ^ load64(next + 3));
        /* The lowest bit that is set here is in the first byte that starts a run. */
        uint64_t runs = (changes - EACH_BYTE) & ~changes & EACH_BYTE << 7;
        store64(to + made, word);
        if (LIKELY(!runs && end - at >= 8)) {
            at += 8;
            made += 8;
            continue;
        }
        size_t plain = runs ? (size_t)__builtin_ctzll(runs) / 8 : 8;
        if (at + plain + RUN_START >= end) {
            memcpy(to + made, next, end - at);
            made += end - at;
            at = end;
            break;
        }
        size_t length = RUN_START + (size_t)next[plain + RUN_START];
        memset(to + made + plain, next[plain], length);
        made += plain + length;
        at += plain + RUN_START + 1;
    }
    block->expanded = (uint32_t)at;
    block->crc = update_crc(block->crc, to, made);
    return made;
}
