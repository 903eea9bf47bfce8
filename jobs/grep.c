#include <faro.h>

#include <regex.h>

static int compile(faro_task *task)
{
    regex_t *regex = faro_state(task);
    const char *pattern = faro_get(task, "pattern");
    if (!pattern)
        return faro_reject(task, "give the regular expression with -D pattern=REGEX");
    int status = regcomp(regex, pattern, REG_EXTENDED);
    if (!status)
        return 0;
    char cause[128];
    regerror(status, regex, cause, sizeof cause);
    return faro_reject(task, "bad pattern '%s': %s", pattern, cause);
}

static int release(faro_task *task)
{
    regfree(faro_state(task));
    return 0;
}

static int check(faro_task *task)
{
    return compile(task) || release(task);
}

/* Searches from the span's start to its end, and narrows it to the match. */
static bool search(faro_task *task, faro_bytes line, regmatch_t *span, size_t spans_wanted)
{
    int status = regexec(faro_state(task), line.data, spans_wanted, span, REG_STARTEND);
    if (status && status != REG_NOMATCH)
        faro_fail(task, "the regular expression ran out of memory");
    return !status;
}

static int keep_matching_line(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    regmatch_t span = {0, (regoff_t)line.size};
    return search(task, line, &span, 0) ? faro_emit(task, line, FARO_EMPTY) : 0;
}

FARO_JOB(grep, .map = keep_matching_line, .value_type = FARO_NONE, .reducers = FARO_MAP_ONLY,
         .check = check, .map_setup = compile, .map_cleanup = release,
         .state_size = sizeof(regex_t),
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
         .reduce = faro_sum, .check = check, .map_setup = compile, .map_cleanup = release,
         .state_size = sizeof(regex_t),
         .help =
             "count each distinct match of -D pattern=REGEX\n"
             "These are the counts that Hadoop's grep example gives, in the order of the matches.\n"
             "  faro run grepcount -D pattern='[a-z]+Exception' logs/ exceptions",
         .parameters = FARO_PARAMETERS({"pattern", "REGEX", NULL, "as for grep -E, on bytes"}));
