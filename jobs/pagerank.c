/* Each page has two keys, which sort side by side: its name, a line end, and 0 for tallies or 1
 * for its links. So a reducer knows a page's rank before the links stream by, however many they
 * are. Until the end, ranks are scaled so that the average is 1. */
#include <faro.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_NAME 4096
#define COUNTER_UNIT 1e9 /* counters are whole numbers */

__extension__ typedef __int128 int128;

enum { UNSAID = -1 };                              /* for a choice, beside false and true */
enum { ON_TOP = '/', TALLIES = '0', LINKS = '1' }; /* the first is only in the first round */

struct tally {
    double incoming, rank, links; /* the last is their weight, all together */
};

/* What the driver shares. */
struct round {
    double damping, base, pages;
    int64_t separator, weights, header, comments; /* the last three are choices */
};

static int emit(faro_task *task, faro_bytes page, char kind, faro_bytes value)
{
    char key[LONGEST_NAME + 2];
    if (page.size > LONGEST_NAME)
        return faro_reject(task, "a page's name is longer than %d bytes", LONGEST_NAME);
    memcpy(key, page.data, page.size);
    key[page.size] = '\n';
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

/* ---- Reading links ---- */

/* Spaces come first, as the separator that is tried. Of the others, the first that fits is taken.
 */
#define SEPARATORS 4
static const char separators[SEPARATORS] = {' ', '\t', ';', ','};
static const char *const separator_names[SEPARATORS] = {"space", "tab", ";", ","};

/* What a map has seen, as counters for the driver. Misfits are lines that spaces do not split. */
enum {
    MISFITS,
    FITS = MISFITS,
    NUMBER_LINKS = FITS + SEPARATORS,
    OTHER_LINKS,
    WORDS_ON_TOP,
    TOPS,
    SIGNS
};
static const char *const sign_names[SIGNS] = {"misfits", "fit tabs", "fit semicolons", "fit commas",
                                              "numbers", "others",   "words on top",   "tops"};

/* What a reducer knows of a page from its earlier keys. */
struct page {
    double per_link;
    int64_t times_on_top; /* in the first lines of files */
};

struct reading {
    struct page page; /* first, for spread_rank */
    const char *file;
    bool is_on_top; /* of that file, with only comments so far */
    int64_t signs[SIGNS];
};

struct cells {
    faro_bytes items[3];
    int count; /* 4 for any more */
    char unquoted[3][LONGEST_NAME + 1];
};

static faro_bytes after(faro_bytes text, size_t size)
{
    return (faro_bytes){text.data + size, text.size - size};
}

static bool starts_with(faro_bytes text, const char *start)
{
    return text.size >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

/* Also of a byte order mark, which cat leaves in the middle of a file. */
static faro_bytes trimmed(faro_bytes text)
{
    text = after(text, starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
    while (text.size && *text.data == ' ')
        text = after(text, 1);
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

/* Returns what follows the closing quote. A name that is too long stays so. */
static faro_bytes unquote(faro_bytes text, char to[LONGEST_NAME + 1], faro_bytes *cell)
{
    *cell = (faro_bytes){to, 0};
    for (text = after(text, 1); text.size; text = after(text, 1)) {
        if (*text.data == '"' && !starts_with(text = after(text, 1), "\""))
            break;
        if (cell->size <= LONGEST_NAME)
            to[cell->size++] = *text.data;
    }
    return text;
}

/* As a row of CSV. A separator at the end makes no cell. */
static void split_row(faro_bytes line, char separator, struct cells *cells)
{
    for (cells->count = 0; (line = trimmed(line)).size && cells->count++ < 3;) {
        faro_bytes *cell = &cells->items[cells->count - 1];
        bool is_quoted = *line.data == '"';
        if (is_quoted)
            line = unquote(line, cells->unquoted[cells->count - 1], cell);
        const char *end = memchr(line.data, separator, line.size);
        faro_bytes bare =
            trimmed((faro_bytes){line.data, end ? (size_t)(end - line.data) : line.size});
        if (!is_quoted)
            *cell = bare;
        else if (bare.size)
            cell->size = 0;
        line = after(line, end ? (size_t)(end + 1 - line.data) : line.size);
    }
}

/* False unless the line has two names. */
static bool split(faro_bytes line, char separator, struct cells *cells)
{
    faro_bytes more;
    if (separator != ' ') {
        split_row(line, separator, cells);
    } else {
        for (cells->count = 0;
             cells->count < 3 && faro_next_word(&line, &cells->items[cells->count]);)
            cells->count++;
        cells->count += faro_next_word(&line, &more);
    }
    return cells->count >= 2 && cells->items[0].size && cells->items[1].size;
}

static double number_in(faro_bytes text)
{
    char copy[64] = "", *end;
    memcpy(copy, text.data, text.size < sizeof copy ? text.size : 0);
    double number = strtod(copy, &end);
    return *copy && !*end ? number : NAN;
}

static bool starts_as_number(faro_bytes name)
{
    return *name.data >= '0' && *name.data <= '9';
}

/* Whether the name is the two words, whatever the letter case, quotes and punctuation. */
static bool is_called(faro_bytes name, const char *word, const char *ending)
{
    for (; name.size; name = after(name, 1)) {
        const char **next = *word ? &word : &ending;
        if (!strchr("\"_-. ", *name.data) && (!**next || (*name.data | ' ') != *(*next)++))
            return false;
    }
    return !*word && !*ending;
}

static bool names_columns(const struct cells *cells)
{
    static const char *const headers[][2] = {
        {"from", "to"},     {"source", "target"},     {"source", "destination"},
        {"src", "dst"},     {"src", "dest"},          {"origin", "destination"},
        {"src", "tgt"},     {"citing", "cited"},      {"follower", "followee"},
        {"node1", "node2"}, {"follower", "followed"}, {"id1", "id2"},
        {"page", "link"},   {"user1", "user2"}};
    static const char *const endings[] = {"",       "id",   "node", "nodeid", "url",    "page",
                                          "pageid", "name", "user", "userid", "vertex", "title"};
    faro_bytes from = cells->items[0], to = cells->items[1];
    char first = (char)(from.data[from.size > 1 && *from.data == '"'] | ' ');
    for (size_t i = 0; !starts_as_number(from) && i < sizeof headers / sizeof *headers; i++)
        for (size_t j = 0; first == *headers[i][0] && j < sizeof endings / sizeof *endings; j++)
            if (is_called(from, headers[i][0], endings[j]) &&
                is_called(to, headers[i][1], endings[j]))
                return true;
    return false;
}

/* Why the line holds no link, as a counter's name, or NULL. As in a URL, %C3 begins a name. */
static const char *reason_to_skip(const struct round *round, faro_bytes line)
{
    faro_bytes word;
    if (!faro_next_word(&line, &word))
        return "Blank lines";
    bool is_escape = *word.data == '%' && word.size > 2 &&
                     strchr("0123456789ABCDEF", word.data[1]) &&
                     strchr("0123456789ABCDEF", word.data[2]);
    return round->comments && (*word.data == '#' || (*word.data == '%' && !is_escape))
               ? "Comment lines"
               : NULL;
}

/* A map that starts further down looks back, so that the splits cannot decide what a header is. */
static bool is_top_of_file(faro_task *task, const struct round *round, int64_t offset)
{
    /* No link is as short as a byte order mark. */
    for (int64_t size = 4096; offset > 3; size *= 4) {
        faro_bytes text =
            faro_read_file(task, faro_input_file(task), 0, (size_t)(size < offset ? size : offset));
        bool is_all = size >= offset || (int64_t)text.size < size;
        for (faro_bytes line; faro_next_line(&text, &line);)
            if (!reason_to_skip(round, trimmed(line)))
                return false;
        if (is_all)
            break;
    }
    return true;
}

static int refuse_line(faro_task *task, faro_bytes offset, const char *cause)
{
    return faro_reject(task, "%s, byte %lld: %s", faro_input_file(task),
                       (long long)faro_as_long(offset), cause);
}

/* Names with spaces, such as "New York, Boston", could be taken for more words than a link has. */
static bool fits_spaces(const struct round *round, const struct cells *cells)
{
    faro_bytes from = cells->items[0];
    if (strchr(",;", from.data[from.size - 1]))
        return false;
    /* NetworkX writes a link's attributes in braces. */
    return cells->count == 2 || *cells->items[2].data == '{' ||
           (round->weights != UNSAID && !isnan(number_in(cells->items[2])));
}

/* True if another separator splits the line, which is then left for the driver's second try. */
static bool note_misfit(struct reading *reading, faro_bytes line)
{
    struct cells cells;
    bool fits = false;
    for (int i = 1; i < SEPARATORS; i++) {
        if (split(line, separators[i], &cells)) {
            reading->signs[FITS + i]++;
            fits = true;
        }
    }
    reading->signs[MISFITS] += fits;
    return fits;
}

static int emit_link(faro_task *task, faro_bytes offset, const struct cells *cells)
{
    const struct round *round = (const void *)faro_shared(task).data;
    faro_bytes from = cells->items[0], to = cells->items[1];
    if (cells->count > 2 && round->weights == UNSAID)
        return refuse_line(task, offset,
                           "there is more than FROM and TO. If the third column is the link's "
                           "weight, say -D weights=true; to ignore the others, -D weights=false");
    double weight = round->weights != true ? 1
                    : cells->count > 2     ? number_in(cells->items[2])
                                           : NAN;
    if (!(weight == 0 || (weight >= 1e-100 && weight <= 1e100)))
        return refuse_line(task, offset, "a weight must be 0, or a number from 1e-100 to 1e100");
    emit_tally(task, from, (struct tally){.links = weight});
    emit_tally(task, to, (struct tally){0});
    if (round->weights == true) {
        faro_put(task, to);
        faro_put(task, (faro_bytes){(const char *)&weight, sizeof weight});
        to = faro_take(task);
    }
    return emit(task, from, LINKS, to);
}

static int pass_over(faro_task *task, const char *what)
{
    faro_count(task, FARO_PASSED_OVER, what, 1);
    return 0;
}

static int read_line(faro_task *task, faro_bytes offset, faro_bytes line)
{
    const struct round *round = (const void *)faro_shared(task).data;
    struct reading *reading = faro_state(task);
    if (reading->file != faro_input_file(task)) {
        reading->file = faro_input_file(task);
        reading->is_on_top =
            round->header != false && is_top_of_file(task, round, faro_as_long(offset));
    }
    line = trimmed(line);
    if (round->header == UNSAID && starts_with(line, "%%MatrixMarket"))
        return refuse_line(task, offset,
                           "in a Matrix Market file, the first numbers are sizes. Say -D "
                           "header=true to skip them; each other line is then a link one way");
    const char *reason = reason_to_skip(round, line);
    if (reason)
        return pass_over(task, reason);
    bool is_first = reading->is_on_top;
    reading->is_on_top = false;
    if (is_first && round->header == true)
        return pass_over(task, "Header lines");

    struct cells cells;
    bool has_names = split(line, (char)(round->separator ? round->separator : ' '), &cells);
    if (!round->separator && !(has_names && fits_spaces(round, &cells)) &&
        note_misfit(reading, line))
        return 0;
    if (!has_names)
        return refuse_line(
            task, offset,
            "a link is two names, with spaces, a tab, a comma or a semicolon "
            "between them, and all lines must use the same; -D separator says which");
    if (round->header != false && names_columns(&cells))
        return is_first || round->header == true
                   ? pass_over(task, "Header lines")
                   : refuse_line(task, offset,
                                 "this looks like a header, as in files that were joined. Say -D "
                                 "header=true to skip headers, or -D header=false if it is a link");
    int numbers = starts_as_number(cells.items[0]) + starts_as_number(cells.items[1]);
    reading->signs[numbers == 2           ? NUMBER_LINKS
                   : is_first && !numbers ? WORDS_ON_TOP
                                          : OTHER_LINKS]++;
    if (is_first && round->header == UNSAID) {
        reading->signs[TOPS]++;
        emit(task, cells.items[0], ON_TOP, FARO_EMPTY);
        emit(task, cells.items[1], ON_TOP, FARO_EMPTY);
    }
    return emit_link(task, offset, &cells);
}

static int count_signs(faro_task *task)
{
    const struct reading *reading = faro_state(task);
    for (int sign = 0; sign < SIGNS; sign++)
        if (reading->signs[sign])
            faro_count(task, "Round", sign_names[sign], reading->signs[sign]);
    return 0;
}

/* ---- The rounds ---- */

/* In units of 2^-80. Such shares add up to the same in any order, and so with any number of parts.
 */
static int128 as_fixed(double share)
{
    int64_t high = (int64_t)(share * 0x1p17);
    return ((int128)high << 63) + (int64_t)((share * 0x1p17 - (double)high) * 0x1p63);
}

static int spread_rank(faro_task *task, faro_bytes key, faro_values *values)
{
    const struct round *round = (const void *)faro_shared(task).data;
    struct page *page = faro_state(task);
    faro_bytes value;
    if (key.data[key.size - 1] == ON_TOP) {
        while (faro_next_value(values, &value))
            page->times_on_top++;
        return 0;
    }
    if (key.data[key.size - 1] == LINKS) {
        while (faro_next_value(values, &value)) {
            faro_emit(task, key, value);
            double weight = 1;
            if (round->weights == true)
                memcpy(&weight, value.data + (value.size -= sizeof weight), sizeof weight);
            emit_tally(task, value, (struct tally){.incoming = page->per_link * weight});
        }
        return 0;
    }
    struct tally sum = {0};
    int64_t times = 0;
    int128 incoming = 0;
    for (; faro_next_value(values, &value); times++) {
        struct tally one = as_tally(value);
        incoming += as_fixed(one.incoming);
        sum.rank += one.rank;
        sum.links += one.links;
    }
    double rank = round->base + round->damping * ((double)incoming * 0x1p-80);
    if (page->times_on_top && times > page->times_on_top)
        faro_count(task, "Round", "on top and below", 1);
    *page = (struct page){.per_link = sum.links ? rank / sum.links : 0};
    faro_count(task, "Round", "pages", 1);
    faro_count(task, "Round", "change", llround(fabs(rank - sum.rank) * COUNTER_UNIT));
    faro_count(task, "Round", "in dead ends", sum.links ? 0 : llround(rank * COUNTER_UNIT));
    return emit_tally(task, page_of(key), (struct tally){.rank = rank, .links = sum.links});
}

#define HOT_PAGE_ADVICE "It begins with a page that has many links. Leave out those of no interest."

FARO_JOB(pagerank_first, .map = read_line, .map_cleanup = count_signs, .partition = by_page,
         .reduce = spread_rank, .state_size = sizeof(struct reading),
         .hot_key_advice = HOT_PAGE_ADVICE);
FARO_JOB(pagerank_round, .partition = by_page, .reduce = spread_rank,
         .state_size = sizeof(struct page), .hot_key_advice = HOT_PAGE_ADVICE);

static int write_rank(faro_task *task, faro_bytes key, faro_bytes value)
{
    const struct round *round = (const void *)faro_shared(task).data;
    double rank = key.data[key.size - 1] == TALLIES ? as_tally(value).rank : 0;
    return rank > 0 ? faro_emit_double(task, page_of(key), rank / round->pages) : 0;
}

/* ---- The driver ---- */

static int read_choice(faro_task *driver, const char *name)
{
    const char *text = faro_get(driver, name);
    return text ? !strcmp(text, "true") : UNSAID;
}

static char read_separator(faro_task *driver)
{
    const char *text = faro_get(driver, "separator");
    for (int i = 0; text && i < SEPARATORS; i++)
        if (!strcmp(text, separator_names[i]))
            return separators[i];
    if (text && strlen(text) != 1)
        faro_reject(driver, "-D separator must be space, tab or one character, not '%s'", text);
    return (char)(text ? *text : 0);
}

static int64_t seen(const faro_data *links, int sign)
{
    return faro_data_counter(links, "Round", sign_names[sign]);
}

/* Tries spaces. Where they do not fit, a second try takes what fitted those lines best. */
static faro_data *read_links(faro_task *driver, struct round *round)
{
    faro_share(driver, (faro_bytes){(const char *)round, sizeof *round});
    faro_data *links = faro_run(driver, "pagerank_first", faro_input(driver, FARO_ALL_INPUTS));
    if (seen(links, MISFITS)) {
        int best = 1;
        for (int i = 2; i < SEPARATORS; i++)
            best = seen(links, FITS + i) > seen(links, FITS + best) ? i : best;
        round->separator = (unsigned char)separators[best];
        faro_release(links);
        return read_links(driver, round);
    }
    if (round->header == UNSAID && seen(links, WORDS_ON_TOP) && seen(links, NUMBER_LINKS) &&
        !seen(links, OTHER_LINKS))
        faro_reject(driver, "a file starts with two words, and all other links are numbers. Say -D "
                            "header=true if that line is a header, or -D header=false");
    else if (seen(links, TOPS) && seen(links, OTHER_LINKS) &&
             !faro_data_counter(links, "Round", "on top and below"))
        faro_reject(driver, "the names in a file's first line are in no other link. Say -D "
                            "header=true if that line is a header, or -D header=false");
    return links;
}

static int drive(faro_task *driver)
{
    struct round round = {.damping = faro_get_double(driver, "damping"),
                          .base = 1,
                          .separator = read_separator(driver),
                          .weights = read_choice(driver, "weights"),
                          .header = read_choice(driver, "header"),
                          .comments = read_choice(driver, "comments")};
    double tolerance = faro_get_double(driver, "tolerance"), change = INFINITY;
    int64_t most_rounds = faro_get_long(driver, "rounds"), rounds = 0;
    if (!(round.damping >= 0 && round.damping < 1))
        return faro_reject(driver, "damping must be at least 0 and less than 1");

    faro_data *ranks = read_links(driver, &round);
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

FARO_JOB(
    pagerank, .drive = drive, .map = write_rank, .value_type = FARO_DOUBLE,
    .help = "rank the pages of a graph, from lines of FROM TO\n"
            "Spaces, tabs, commas or semicolons separate the names. The ranks add up to 1.\n"
            "  faro run pagerank links.txt ranks",
    .parameters = FARO_PARAMETERS(
        {"weights", "true|false", NULL,
         "a third column weighs each link; false ignores further columns"},
        {"header", "true|false", NULL,
         "skip each file's first line; default: only one such as FROM TO"},
        {"comments", "true|false", NULL, "with false, lines that begin with # or % are links too"},
        {"separator", "C", NULL, "space, tab or a character; default: the one that fits"},
        {"damping", "NUMBER", "0.85", "the chance of following a link"},
        {"tolerance", "NUMBER", "1e-6", "stop when the ranks change by no more than this in all"},
        {"rounds", "INTEGER", "100", "or after so many rounds"}));
