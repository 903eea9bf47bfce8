/* A job's named parameters, kept in name order. The set owns copies of its strings. */
#ifndef FARO_BASE_PARAMS_H
#define FARO_BASE_PARAMS_H

#include "base/wire.h"

struct param {
    char *name, *value;
};

struct params {
    ARRAY(struct param) list;
};

/* NULL if the name is not set. */
const char *params_get(const struct params *params, const char *name);
int params_set(struct params *params, const char *name, const char *value, struct error *error);
void params_remove(struct params *params, const char *name);
/* Adds all of another set. */
int params_copy(struct params *params, const struct params *from, struct error *error);
void params_free(struct params *params);

/* These leave *value alone if the name is not set. A malformed value is a permanent error. */
int params_get_bool(const struct params *params, const char *name, bool *value,
                    struct error *error);
int params_get_size(const struct params *params, const char *name, uint64_t *value,
                    struct error *error);
int params_get_count(const struct params *params, const char *name, uint64_t *value,
                     struct error *error);

/* For a switch whose value is checked already. One that is not set is off. */
bool params_is_on(const struct params *params, const char *name);

void params_encode(const struct params *params, struct buffer *to);
int params_decode(struct params *params, struct wire *from, struct error *error);

#endif
