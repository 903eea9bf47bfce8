/* fingerprint FILE...: reads the files as one sequence of lines, and prints their bytes, their
 * number, the sum of their hashes (which ignores order), and "sorted" or "unsorted". */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LINE = 1 << 20 };

static uint64_t bytes, lines, hash_sum;
static bool sorted = true;
static const char *previous = "";
static size_t previous_size;

static void add_line(const char *line, size_t size)
{
    lines++;
    hash_sum += XXH3_64bits(line, size);
    if (sorted) {
        int order = memcmp(previous, line, size < previous_size ? size : previous_size);
        sorted = order < 0 || (order == 0 && previous_size <= size);
    }
    previous = line;
    previous_size = size;
}

/* Returns the cause of a failure, or NULL. */
static const char *add_file(FILE *file)
{
    static char buffer[MAX_LINE], last_line[MAX_LINE];
    size_t held = 0;
    for (size_t got; (got = fread(buffer + held, 1, sizeof buffer - held, file));) {
        bytes += got;
        char *line = buffer, *end = buffer + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            add_line(line, (size_t)(newline - line));
            line = newline + 1;
        }
        previous = memmove(last_line, previous, previous_size);
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    if (ferror(file))
        return "cannot be read";
    return held ? "a line has no end, or is longer than 1 MiB" : NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        const char *cause = add_file(file);
        fclose(file);
        if (cause) {
            fprintf(stderr, "%s: %s\n", argv[i], cause);
            return 1;
        }
    }
    printf("%" PRIu64 " %" PRIu64 " %016" PRIx64 " %s\n", bytes, lines, hash_sum,
           sorted ? "sorted" : "unsorted");
    return 0;
}
