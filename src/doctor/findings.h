/* What the doctor has to say. Hosts of which the same is said share one finding. */
#ifndef FARO_DOCTOR_FINDINGS_H
#define FARO_DOCTOR_FINDINGS_H

#include "base/buffer.h"

/* In the order in which they are shown. */
/* clang-format off */
#define CHECKS(X) \
    X(VERSIONS, "versions") X(LAUNCHER, "launcher") X(TRANSPORT, "transport") \
    X(BINDING, "binding") X(SLOTS, "slots") X(MEMORY, "memory") X(SCRATCH, "scratch") \
    X(DIRECTORY, "directory") X(LIBRARIES, "libraries") X(COMPILERS, "compilers") \
    X(CLOCKS, "clocks") X(JOB, "job")
/* clang-format on */
#define CHECK_CONSTANT(constant, name) CHECK_##constant,
enum check { CHECKS(CHECK_CONSTANT) CHECK_COUNT };

enum level {
    LEVEL_OK,
    LEVEL_SKIPPED,
    LEVEL_WARNING, /* jobs run, but slower or without some feature */
    LEVEL_PROBLEM, /* jobs would fail */
    LEVEL_COUNT
};

const char *check_name(enum check check);
const char *level_name(enum level level);

/* What is said of one host, beside its text. All of it is borrowed. */
struct remark {
    enum check check;
    enum level level;
    const char *host; /* NULL for the whole site */
    const char *cure;
    const char *detail; /* another program's words; only the first host's are kept */
    /* A size, in which hosts may differ and still agree. With `after`, the text goes on with the
     * range of their sizes, and then with that. */
    uint64_t size;
    const char *after;
    bool is_rate; /* the size is for each second */
};

struct finding {
    struct remark first;
    struct buffer text;
    uint64_t least, most;
    ARRAY(const char *) hosts;
};

/* Starts zeroed; its holder frees it. */
struct findings {
    ARRAY(struct finding) list;
    bool failed; /* memory ran out */
};

void findings_add(struct findings *findings, struct remark remark, const char *format, ...)
    PRINTF_LIKE(3, 4);
size_t findings_count(const struct findings *findings, enum level level);
void findings_free(struct findings *findings);

/* Appends the whole text. */
void finding_describe(const struct finding *finding, struct buffer *to);

#endif
