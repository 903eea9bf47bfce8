/* Each page has two keys, which sort side by side: "PAGE 0" for tallies and "PAGE 1" for its links.
 * So a reducer knows a page's rank before the links stream by, however many they are.
 * Until the end, ranks are scaled so that the average is 1. */
#include <faro.h>

#include <math.h>
#include <string.h>

#define LONGEST_NAME 4096
#define COUNTER_UNIT 1e9 /* counters are whole numbers */

enum { TALLIES = '0', LINKS = '1' };

struct tally {
    double incoming, rank, links;
};

/* What the driver shares. */
struct round {
    double damping, base, pages;
};

static int emit(faro_task *task, faro_bytes page, char kind, faro_bytes value)
{
    char key[LONGEST_NAME + 2];
    if (page.size > LONGEST_NAME)
        return faro_reject(task, "a page's name is longer than %d bytes", LONGEST_NAME);
    memcpy(key, page.data, page.size);
    key[page.size] = ' ';
    key[page.size + 1] = kind;
    return faro_emit(task, (faro_bytes){key, page.size + 2}, value);
}

static int emit_tally(faro_task *task, faro_bytes page, struct tally tally)
{
    return emit(task, page, TALLIES, (faro_bytes){(const char *)&tally, sizeof tally});
}

static struct tally as_tally(faro_bytes value)
{
    struct tally tally;
    memcpy(&tally, value.data, sizeof tally);
    return tally;
}

static faro_bytes page_of(faro_bytes key)
{
    return (faro_bytes){key.data, key.size - 2};
}

static int by_page(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    uint32_t hash = 0;
    for (size_t i = 0; i < page_of(key).size; i++)
        hash = 31 * hash + (unsigned char)key.data[i];
    return (int)(hash % (uint32_t)reducers);
}

static int read_link(faro_task *task, faro_bytes offset, faro_bytes line)
{
    faro_bytes from, to, extra;
    if (!faro_next_word(&line, &from) || from.data[0] == '#')
        return 0;
    if (!faro_next_word(&line, &to) || faro_next_word(&line, &extra))
        return faro_reject(task, "%s, byte %lld: a link is two names with spaces or a tab between",
                           faro_input_file(task), (long long)faro_as_long(offset));
    emit_tally(task, from, (struct tally){.links = 1});
    emit_tally(task, to, (struct tally){0});
    return emit(task, from, LINKS, to);
}

static int spread_rank(faro_task *task, faro_bytes key, faro_values *values)
{
    const struct round *round = (const void *)faro_shared(task).data;
    double *per_link = faro_state(task);
    faro_bytes value;
    if (key.data[key.size - 1] == LINKS) {
        while (faro_next_value(values, &value)) {
            faro_emit(task, key, value);
            emit_tally(task, value, (struct tally){.incoming = *per_link});
        }
        return 0;
    }
    struct tally sum = {0};
    while (faro_next_value(values, &value)) {
        struct tally one = as_tally(value);
        sum =
            (struct tally){sum.incoming + one.incoming, sum.rank + one.rank, sum.links + one.links};
    }
    double rank = round->base + round->damping * sum.incoming;
    *per_link = sum.links ? rank / sum.links : 0;
    faro_count(task, "Round", "pages", 1);
    faro_count(task, "Round", "change", llround(fabs(rank - sum.rank) * COUNTER_UNIT));
    faro_count(task, "Round", "in dead ends", sum.links ? 0 : llround(rank * COUNTER_UNIT));
    return emit_tally(task, page_of(key), (struct tally){.rank = rank, .links = sum.links});
}

FARO_JOB(pagerank_first, .map = read_link, .partition = by_page, .reduce = spread_rank,
         .state_size = sizeof(double));
FARO_JOB(pagerank_round, .partition = by_page, .reduce = spread_rank, .state_size = sizeof(double));

static int write_rank(faro_task *task, faro_bytes key, faro_bytes value)
{
    const struct round *round = (const void *)faro_shared(task).data;
    double rank = key.data[key.size - 1] == TALLIES ? as_tally(value).rank : 0;
    return rank > 0 ? faro_emit_double(task, page_of(key), rank / round->pages) : 0;
}

static int drive(faro_task *driver)
{
    struct round round = {.damping = faro_param_double(driver, "damping", 0.85), .base = 1};
    double tolerance = faro_param_double(driver, "tolerance", 1e-6), change = INFINITY;
    int64_t most_rounds = faro_param_long(driver, "rounds", 100), rounds = 0;
    if (!(round.damping >= 0 && round.damping < 1))
        return faro_reject(driver, "damping must be at least 0 and less than 1");

    faro_share(driver, (faro_bytes){(const char *)&round, sizeof round});
    faro_data *ranks = faro_run(driver, "pagerank_first", faro_input(driver, FARO_ALL_INPUTS));
    round.pages = (double)faro_data_counter(ranks, "Round", "pages");
    for (; round.pages && change > tolerance && rounds < most_rounds; rounds++) {
        double in_dead_ends =
            (double)faro_data_counter(ranks, "Round", "in dead ends") / COUNTER_UNIT;
        round.base = 1 - round.damping + round.damping * in_dead_ends / round.pages;
        faro_share(driver, (faro_bytes){(const char *)&round, sizeof round});
        faro_data *next = faro_run(driver, "pagerank_round", ranks);
        faro_release(ranks);
        ranks = next;
        change = (double)faro_data_counter(ranks, "Round", "change") / COUNTER_UNIT / round.pages;
    }
    faro_count(driver, "PageRank", "pages", (int64_t)round.pages);
    faro_count(driver, "PageRank", "rounds", rounds);
    faro_count(driver, "PageRank", "converged", change <= tolerance);
    faro_share(driver, (faro_bytes){(const char *)&round, sizeof round});
    return faro_finish(driver, "pagerank", ranks);
}

FARO_JOB(pagerank, .drive = drive, .map = write_rank, .value_type = FARO_DOUBLE,
         .help = "rank the pages of a graph, from lines of FROM TO\n"
                 "Lines that begin with # are skipped. The ranks add up to 1.\n"
                 "  -D damping=0.85      the chance of following a link\n"
                 "  -D tolerance=1e-6    stop when the ranks change by no more than this in all\n"
                 "  -D rounds=100        or after so many rounds\n"
                 "  faro run pagerank links.txt ranks");
