/* Faro's values as JSON. The caller owns what these return; NULL if memory ran out. */
#ifndef FARO_BASE_JSON_TEXT_H
#define FARO_BASE_JSON_TEXT_H

#include "base/buffer.h"
#include "base/params.h"
#include "base/task_id.h"

#include <jansson.h>

/* File names and messages need not be UTF-8. Bytes that belong to no character become \xNN. */
json_t *json_text(const char *text);

/* Any bytes, such as a path that is to be opened: in hexadecimal. The second appends them. */
json_t *json_bytes(faro_bytes bytes);
void json_bytes_value(const json_t *bytes, struct buffer *to);
static inline json_t *json_path(const char *path)
{
    return json_bytes(faro_text(path));
}

/* Hashes are hexadecimal strings, since many readers of JSON round large numbers. */
json_t *json_hash(uint64_t hash);
uint64_t json_hash_value(const json_t *hash);

/* Appends the value as compact text. NULL makes the buffer fail. */
void json_append(struct buffer *to, const json_t *value);

/* Takes both, and returns the object with the field set. NULL if either is, or memory ran out. */
json_t *json_with(json_t *object, const char *field, json_t *value);
/* Sets all fields of the second object in the first, and frees the second. 0, or -1 if either is
 * NULL or memory ran out. Jansson has this only from 2.13. */
int json_add_fields(json_t *object, json_t *fields);

/* A parameter whose value is JSON; NULL if it is not set. The second frees the value, and takes
 * NULL for a lack of memory. */
json_t *params_get_json(const struct params *params, const char *name);
int params_set_json(struct params *params, const char *name, json_t *value, struct error *error);

/* An object's fields. What is missing, or in a NULL object, is empty or zero. */
const char *text_field(const json_t *object, const char *name);
int64_t number_field(const json_t *object, const char *name);
double real_field(const json_t *object, const char *name);
uint64_t hash_field(const json_t *object, const char *name);
enum task_kind kind_field(const json_t *event);
/* How many tasks the event's attempt has: from 1 to MAX_SPAN. */
uint32_t splits_field(const json_t *event);

#endif
