/* Finding the type of some JSON values, by the rules of DuckDB's read_json where they lose nothing.
 */
#ifndef FARO_SQL_TABLES_JSON_GUESS_H
#define FARO_SQL_TABLES_JSON_GUESS_H

#include "format/typed/name_table.h"
#include "sql/tables/json/file.h"
#include "sql/tables/text/columns.h"
#include "sql/tables/text/guess.h"

/* Objects with more different keys are taken for maps at once, which bounds the memory. */
#define MOST_KEYS 10000

/* What was seen at one place in the rows. It starts zeroed, and its holder frees it. */
struct json_guess {
    unsigned kinds;
    uint64_t values; /* with nulls */
    struct guess guess;
    bool has_plain_string;   /* one that holds no JSON text */
    struct json_guess *item; /* of arrays */

    uint64_t objects;
    struct name_table keys;
    ARRAY(struct json_guess) members;
    struct json_guess *any_member; /* in their place, once there are too many */
};

struct json_guessing {
    struct json_members *stack;
    struct notation notation;
    size_t most_depth; /* values this deep stay JSON */
    /* Objects are maps if they have so many keys, all of one type; or if, on average, a key is in
     * less than this share of them. */
    uint64_t keys_of_map;
    double least_share;
    struct buffer room; /* for its holder to free */
};

/* These are false if memory ran out. The second is for a row, whose members are all on the stack.
 */
bool guess_from_json(struct json_guess *guess, struct json_piece value, size_t depth,
                     struct json_guessing *guessing);
bool guess_from_members(struct json_guess *guess, size_t first, size_t depth,
                        struct json_guessing *guessing);

bool json_guess_is_mixed(const struct json_guess *guess);

enum json_sighting sighting_of(const struct json_guess *guess);
void append_json_type(struct buffer *to, const struct json_guess *guess,
                      const struct json_guessing *guessing);
void json_guess_free(struct json_guess *guess);

#endif
