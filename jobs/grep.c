#include <faro.h>

#include <malloc.h>
#include <regex.h>
#include <stdlib.h>

#define BYTES_BETWEEN_WEIGHINGS 4096

/* The C library adds states to a pattern's automaton as the text calls for them. That work is worth
 * keeping from split to split, but some patterns have millions of states. */
struct matcher {
    regex_t regex;
    bool is_compiled;
    size_t heap_at_start, unweighed_bytes;
};

static size_t heap_in_use(void)
{
#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 33
    return mallinfo2().uordblks;
#else
    return (unsigned)mallinfo().uordblks;
#endif
}

static void compile(faro_task *task, struct matcher *matcher)
{
    const char *pattern = faro_get(task, "pattern");
    if (matcher->is_compiled)
        regfree(&matcher->regex);
    int status = regcomp(&matcher->regex, pattern, REG_EXTENDED);
    matcher->is_compiled = !status;
    matcher->heap_at_start = heap_in_use();
    if (!status)
        return;
    char cause[128];
    regerror(status, &matcher->regex, cause, sizeof cause);
    faro_reject(task, "bad pattern '%s': %s", pattern, cause);
}

static void *make_matcher(faro_task *task)
{
    struct matcher *matcher = calloc(1, sizeof *matcher);
    if (matcher)
        compile(task, matcher);
    return matcher;
}

static void free_matcher(void *made)
{
    struct matcher *matcher = made;
    if (matcher->is_compiled)
        regfree(&matcher->regex);
    free(matcher);
}

static int setup(faro_task *task)
{
    struct matcher **matcher = faro_state(task);
    if (!faro_get(task, "pattern"))
        return faro_reject(task, "give the regular expression with -D pattern=REGEX");
    return !(*matcher = faro_cached(task, make_matcher, free_matcher));
}

static void keep_automaton_small(faro_task *task, struct matcher *matcher, size_t bytes_searched)
{
    if ((matcher->unweighed_bytes += bytes_searched) < BYTES_BETWEEN_WEIGHINGS)
        return;
    matcher->unweighed_bytes = 0;
    if (heap_in_use() > matcher->heap_at_start + faro_memory(task))
        compile(task, matcher);
}

/* Searches from the span's start to its end, and narrows it to the match. */
static bool search(faro_task *task, faro_bytes line, regmatch_t *span, size_t spans_wanted)
{
    struct matcher *matcher = *(struct matcher **)faro_state(task);
    regoff_t start = span->rm_so;
    int status = regexec(&matcher->regex, line.data, spans_wanted, span, REG_STARTEND);
    if (status && status != REG_NOMATCH)
        faro_fail(task, "the regular expression ran out of memory");
    keep_automaton_small(task, matcher, (size_t)(span->rm_eo - start));
    return !status && matcher->is_compiled;
}

static int keep_matching_line(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    regmatch_t span = {0, (regoff_t)line.size};
    return search(task, line, &span, 0) ? faro_emit(task, line, FARO_EMPTY) : 0;
}

FARO_JOB(grep, .map = keep_matching_line, .value_type = FARO_NONE, .reducers = FARO_MAP_ONLY,
         .check = setup, .map_setup = setup, .state_size = sizeof(struct matcher *),
         .memory_percent = 25,
         .help = "keep the lines that match -D pattern=REGEX\n"
                 "Lines keep the order of the input.\n"
                 "  faro run grep -D pattern='ERROR|WARN' logs/ errors",
         .parameters = FARO_PARAMETERS({"pattern", "REGEX", NULL, "as for grep -E, on bytes"}));

static int count_matches(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    regoff_t end = (regoff_t)line.size;
    for (regmatch_t span = {0, end}; span.rm_so < end && search(task, line, &span, 1);) {
        size_t size = (size_t)(span.rm_eo - span.rm_so);
        if (size)
            faro_emit_long(task, (faro_bytes){line.data + span.rm_so, size}, 1);
        span = (regmatch_t){span.rm_eo + !size, end};
    }
    return 0;
}

FARO_JOB(grepcount, .map = count_matches, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum, .check = setup, .map_setup = setup,
         .state_size = sizeof(struct matcher *), .memory_percent = 25,
         .help =
             "count each distinct match of -D pattern=REGEX\n"
             "These are the counts that Hadoop's grep example gives, in the order of the matches.\n"
             "  faro run grepcount -D pattern='[a-z]+Exception' logs/ exceptions",
         .parameters = FARO_PARAMETERS({"pattern", "REGEX", NULL, "as for grep -E, on bytes"}));
