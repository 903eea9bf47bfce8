/* Faro's values as JSON. The caller owns what these return; NULL if memory ran out. */
#ifndef FARO_HISTORY_JSON_TEXT_H
#define FARO_HISTORY_JSON_TEXT_H

#include <jansson.h>
#include <stdint.h>

/* File names and messages need not be UTF-8. In those that are not, high bytes become \xNN. */
json_t *json_text(const char *text);

/* Hashes are hexadecimal strings, since many readers of JSON round large numbers. */
json_t *json_hash(uint64_t hash);
uint64_t json_hash_value(const json_t *hash);

#endif
