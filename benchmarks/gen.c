/* Writes a workload of speed.py to standard output: whole lines, and at most BYTES bytes. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ZIPF_WORDS = 1000000, UNIQUE_WORDS = 20000000, MAX_WORD = 12, MAX_LINE = 512 };
enum { LONG_KEYS = 250000 };

static uint64_t random_state;

/* SplitMix64. */
static uint64_t mix(uint64_t z)
{
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

static uint64_t random_bits(void)
{
    return mix(random_state += 0x9e3779b97f4a7c15U);
}

static uint32_t random_below(uint32_t limit)
{
    return (uint32_t)((random_bits() >> 32) * limit >> 32);
}

/* The first letters, up to six, are a bijection of the id, so distinct ids give distinct words. */
static size_t spell(char *word, uint64_t id, size_t shortest, size_t longest)
{
    size_t size = shortest + mix(~id) % (longest - shortest + 1), head = size < 6 ? size : 6;
    uint64_t heads = 1, tail = mix(id + 1);
    for (size_t i = 0; i < head; i++)
        heads *= 26;
    uint64_t digits = (id * 2654435761U + 12345) % heads;
    for (size_t i = head; i--; digits /= 26)
        word[i] = (char)('a' + digits % 26);
    for (size_t i = head; i < size; i++, tail /= 26)
        word[i] = (char)('a' + tail % 26);
    return size;
}

/* Walker's alias method: a uniform draw of a word keeps it below its cut, or else takes its alias.
 */
static struct {
    uint32_t cut, alias;
    char letters[MAX_WORD];
    uint32_t size;
} vocabulary[ZIPF_WORDS];

/* As in a real language, frequent words are short: each decade of ranks allows longer ones. */
static void spell_vocabulary(void)
{
    static const size_t shortest[] = {2, 2, 3, 4, 5, 6}, longest[] = {3, 5, 7, 9, 11, MAX_WORD};
    for (uint32_t rank = 0, decade = 0, next_decade = 10; rank < ZIPF_WORDS; rank++) {
        if (rank == next_decade) {
            decade++;
            next_decade *= 10;
        }
        vocabulary[rank].size =
            (uint32_t)spell(vocabulary[rank].letters, rank, shortest[decade], longest[decade]);
    }
}

static void weigh_vocabulary(void)
{
    static double weights[ZIPF_WORDS];
    static uint32_t light[ZIPF_WORDS], heavy[ZIPF_WORDS];
    size_t lights = 0, heavies = 0;
    double harmonic = 0;
    for (uint32_t rank = 0; rank < ZIPF_WORDS; rank++)
        harmonic += 1.0 / (rank + 1);
    for (uint32_t rank = 0; rank < ZIPF_WORDS; rank++) {
        weights[rank] = ZIPF_WORDS / harmonic / (rank + 1);
        vocabulary[rank].alias = rank;
        if (weights[rank] < 1)
            light[lights++] = rank;
        else
            heavy[heavies++] = rank;
    }
    while (lights && heavies) {
        uint32_t taker = light[--lights], giver = heavy[heavies - 1];
        vocabulary[taker].cut = (uint32_t)(weights[taker] * 0x1p32);
        vocabulary[taker].alias = giver;
        weights[giver] -= 1 - weights[taker];
        if (weights[giver] < 1)
            light[lights++] = heavy[--heavies];
    }
}

static size_t zipf_word(char *word)
{
    uint32_t rank = random_below(ZIPF_WORDS);
    if ((uint32_t)random_bits() >= vocabulary[rank].cut)
        rank = vocabulary[rank].alias;
    memcpy(word, vocabulary[rank].letters, MAX_WORD);
    return vocabulary[rank].size;
}

static size_t unique_word(char *word)
{
    return spell(word, random_below(UNIQUE_WORDS), 6, MAX_WORD);
}

static size_t text_line(char *line, size_t (*word)(char *))
{
    size_t size = 0;
    for (uint32_t words = 8 + random_below(5); words--;) {
        size += word(line + size);
        line[size++] = words ? ' ' : '\n';
    }
    return size;
}

/* The layout of gensort -a: the key, the row's number in 32 hex digits, filler, CRLF. */
static size_t tera_line(char *line, uint64_t row)
{
    static const char hex[] = "0123456789ABCDEF";
    uint64_t filler = random_bits();
    memset(line, ' ', 98);
    for (size_t i = 0; i < 10; i++)
        line[i] = (char)(' ' + random_below(95));
    for (size_t i = 43; i >= 12; i--, row >>= 4)
        line[i] = hex[row & 15];
    for (size_t i = 46; i < 98; i += 4, filler >>= 4)
        memset(line + i, hex[filler & 15], 4);
    line[98] = '\r';
    line[99] = '\n';
    return 100;
}

static size_t zipf_line(char *line, uint64_t row)
{
    (void)row;
    return text_line(line, zipf_word);
}

static size_t unique_line(char *line, uint64_t row)
{
    (void)row;
    return text_line(line, unique_word);
}

/* One of LONG_KEYS keys, of 100 to 400 letters. */
static size_t long_line(char *line, uint64_t row)
{
    (void)row;
    uint64_t id = random_below(LONG_KEYS);
    size_t size = 100 + mix(~id) % 301;
    for (size_t i = 0; i < size; i++)
        line[i] = (char)('a' + mix(id * MAX_LINE + i) % 26);
    line[size] = '\n';
    return size + 1;
}

static size_t url_line(char *line, uint64_t row)
{
    static const char prefix[] = "https://www.example.org/archive/collections/documents/public/";
    (void)row;
    size_t size = sizeof prefix - 1;
    memcpy(line, prefix, size);
    for (uint32_t words = 1 + random_below(3); words--;) {
        size += zipf_word(line + size);
        line[size++] = words ? '/' : '\n';
    }
    return size;
}

/* Distinct keys in ascending order: a rising number in nine letters, then random letters. */
static size_t sorted_line(char *line, uint64_t row)
{
    uint64_t number = row * 1000 + random_below(1000);
    for (size_t i = 9; i--; number /= 26)
        line[i] = (char)('a' + number % 26);
    size_t size = 16 + random_below(17);
    for (size_t i = 9; i < size; i++)
        line[i] = (char)('a' + random_below(26));
    line[size] = '\n';
    return size + 1;
}

static size_t equal_line(char *line, uint64_t row)
{
    static const char key[] = "one-and-the-same-key\n";
    (void)row;
    memcpy(line, key, sizeof key);
    return sizeof key - 1;
}

static const struct kind {
    const char *name;
    size_t (*line)(char *line, uint64_t row);
    bool needs_vocabulary;
} kinds[] = {
    {"zipf", zipf_line, true},    {"unique", unique_line, false}, {"tera", tera_line, false},
    {"long", long_line, false},   {"urls", url_line, true},       {"sorted", sorted_line, false},
    {"equal", equal_line, false},
};

static const struct kind *find_kind(const char *name)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!strcmp(name, kinds[i].name))
            return &kinds[i];
    return NULL;
}

int main(int argc, char **argv)
{
    const struct kind *kind = argc == 4 ? find_kind(argv[1]) : NULL;
    if (!kind) {
        fputs("Usage: gen zipf|unique|tera|long|urls|sorted|equal BYTES SEED > FILE\n", stderr);
        return 2;
    }
    uint64_t left = strtoull(argv[2], NULL, 10);
    random_state = mix(strtoull(argv[3], NULL, 10));
    if (kind->needs_vocabulary) {
        spell_vocabulary();
        weigh_vocabulary();
    }
    static char buffer[1 << 20];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (uint64_t row = 0;; row++) {
        char line[MAX_LINE];
        size_t size = kind->line(line, row);
        if (size > left || fwrite(line, 1, size, stdout) < size)
            break;
        left -= size;
    }
    if (fflush(stdout) || ferror(stdout)) {
        perror("gen");
        return 1;
    }
    return 0;
}
