#include "sql/tables/json/guess.h"

#include "duckdb/quoting.h"

#include <strings.h>

enum kind {
    TRUTHS = 1,
    NUMBERS = 2,
    TEXTS = 4,
    ARRAYS = 8,
    OBJECTS = 16,
    UNTYPED = 32,
    NON_FINITES = 64
};

/* NOLINTBEGIN(misc-no-recursion): most_depth bounds it */
void json_guess_free(struct json_guess *guess)
{
    struct json_guess *parts[] = {guess->item, guess->any_member};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i])
            json_guess_free(parts[i]);
        free(parts[i]);
    }
    for (size_t i = 0; i < guess->members.count; i++)
        json_guess_free(&guess->members.items[i]);
    ARRAY_FREE(&guess->members);
    name_table_free(&guess->keys);
}

/* Makes it if it is not there; NULL if memory ran out. */
static struct json_guess *part_at(struct json_guess **part)
{
    return *part ? *part : (*part = calloc(1, sizeof **part));
}

/* ---- Merging ---- */

static bool merge(struct json_guess *into, const struct json_guess *from);

static bool merge_members(struct json_guess *into, const struct json_guess *object)
{
    bool fits = into && (!object->any_member || merge(into, object->any_member));
    for (size_t i = 0; fits && i < object->members.count; i++)
        fits = merge(into, &object->members.items[i]);
    return fits;
}

static bool forget_keys(struct json_guess *guess)
{
    struct json_guess *any = calloc(1, sizeof *any);
    struct json_guess keyed = {.keys = guess->keys, .any_member = guess->any_member};
    bool fits = merge_members(any, guess);
    keyed.members.items = guess->members.items, keyed.members.count = guess->members.count;
    json_guess_free(&keyed);
    memset(&guess->members, 0, sizeof guess->members);
    guess->keys = (struct name_table){0};
    guess->any_member = any;
    return fits;
}

/* NULL if memory ran out. */
static struct json_guess *member_named(struct json_guess *guess, faro_bytes key)
{
    ptrdiff_t place = name_table_find(&guess->keys, key);
    if (place >= 0)
        return &guess->members.items[place];
    if (guess->members.count == MOST_KEYS && !forget_keys(guess))
        return NULL;
    if (guess->any_member)
        return guess->any_member;
    return !name_table_add(&guess->keys, key, &(struct error){0}) &&
                   ARRAY_PUSH(&guess->members, (struct json_guess){0})
               ? &guess->members.items[guess->members.count - 1]
               : NULL;
}

static bool merge(struct json_guess *into, const struct json_guess *from)
{
    if (!into)
        return false;
    into->kinds |= from->kinds;
    into->has_plain_string |= from->has_plain_string;
    into->values += from->values;
    into->objects += from->objects;
    guess_merge(&into->guess, from->guess);
    bool fits = (!from->item || merge(part_at(&into->item), from->item)) &&
                (!from->any_member || ((into->any_member || forget_keys(into)) &&
                                       merge(into->any_member, from->any_member)));
    for (size_t i = 0; fits && i < from->members.count; i++)
        fits = merge(member_named(into, name_table_get(&from->keys, i)), &from->members.items[i]);
    return fits;
}

/* ---- Values ---- */

/* A key that no name can hold is for the tasks to refuse. */
bool guess_from_members(struct json_guess *guess, size_t first, size_t depth,
                        struct json_guessing *guessing)
{
    bool fits = true;
    guess->objects++;
    for (size_t i = first, past = guessing->stack->list.count; fits && i < past; i++) {
        struct json_member member = guessing->stack->list.items[i];
        faro_bytes key = json_text_of(&member.key, &guessing->room);
        if (key.data && !memchr(key.data, '\0', key.size))
            fits = guess_from_json(member_named(guess, key), member.value, depth + 1, guessing);
    }
    return fits;
}

static bool guess_from_nested(struct json_guess *guess, struct json_piece value, size_t depth,
                              struct json_guessing *guessing)
{
    struct json_members *stack = guessing->stack;
    size_t first = stack->list.count;
    bool fits = push_members(stack, value);
    guess->kinds |= is_json_object(&value) ? OBJECTS : ARRAYS;
    if (is_json_object(&value))
        fits = fits && guess_from_members(guess, first, depth, guessing);
    else
        for (size_t i = first, past = stack->list.count; fits && i < past; i++)
            fits = guess_from_json(part_at(&guess->item), stack->list.items[i].value, depth + 1,
                                   guessing);
    stack->list.count = first;
    return fits;
}

bool guess_from_json(struct json_guess *guess, struct json_piece value, size_t depth,
                     struct json_guessing *guessing)
{
    if (!guess)
        return false;
    guess->values++;
    if (depth >= guessing->most_depth) {
        guess->kinds |= UNTYPED;
    } else if (value.kind == JSON_IS_NESTED) {
        return guess_from_nested(guess, value, depth, guessing);
    } else if (value.kind == JSON_IS_NUMBER) {
        guess->kinds |= NUMBERS;
        guess_from(&guess->guess, value.text, PLAIN_NUMBERS, &guessing->notation);
    } else if (value.kind == JSON_IS_TEXT && is_json_non_finite(value.text)) {
        guess->kinds |= NON_FINITES;
        guess_from(&guess->guess, value.text, MAY_BE_DOUBLE, &guessing->notation);
    } else if (value.kind == JSON_IS_TEXT) {
        guess->kinds |= TEXTS;
        if (!guess->has_plain_string) {
            faro_bytes text = json_text_of(&value, &guessing->room);
            guess->has_plain_string = !text.size || !is_json_value(text);
        }
        if (may_be(guess->guess, ~0U))
            guess_from(&guess->guess, json_text_of(&value, &guessing->room),
                       MAY_BE_UUID | MAY_BE_TIME | MAY_BE_ISO_DATE, &guessing->notation);
    } else if (value.kind == JSON_IS_TRUTH) {
        guess->kinds |= TRUTHS;
    }
    return true;
}

/* ---- Types ---- */

/* A string such as "NaN" is a number only beside numbers. */
static unsigned kinds_of(const struct json_guess *guess)
{
    unsigned others = guess->kinds & ~(unsigned)NON_FINITES;
    return others == guess->kinds || others == NUMBERS ? others : others | TEXTS;
}

bool json_guess_is_mixed(const struct json_guess *guess)
{
    return kinds_of(guess) & (kinds_of(guess) - 1);
}

enum json_sighting sighting_of(const struct json_guess *guess)
{
    while (guess && guess->kinds == ARRAYS)
        guess = guess->item;
    return !guess || !guess->kinds                             ? SAW_NO_VALUE
           : guess->kinds == TEXTS && !guess->has_plain_string ? SAW_ONLY_JSON_IN_STRINGS
                                                               : SAW_OTHER_VALUES;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

/* A struct's fields need names that differ in more than their case. */
static bool can_be_struct(const struct json_guess *guess)
{
    size_t count = guess->members.count;
    const char **names = (const char **)calloc(count + 1, sizeof *names);
    bool can = names && count;
    for (size_t i = 0; can && i < count; i++)
        can = *(names[i] = name_table_get(&guess->keys, i).data);
    if (can)
        qsort((void *)names, count, sizeof *names, compare_names);
    for (size_t i = 1; can && i < count; i++)
        can = strcasecmp(names[i - 1], names[i]) != 0;
    free((void *)names);
    return can;
}

static void append_object_type(struct buffer *to, const struct json_guess *guess,
                               const struct json_guessing *guessing)
{
    size_t count = guess->members.count;
    double sightings = 0;
    for (size_t i = 0; i < count; i++)
        sightings += (double)guess->members.items[i].values;
    bool is_map = !can_be_struct(guess) ||
                  sightings / (double)guess->objects / (double)count < guessing->least_share;
    struct json_guess any = {0};
    if (is_map || count >= guessing->keys_of_map)
        to->failed |= !merge_members(&any, guess);
    if (is_map || (count >= guessing->keys_of_map && !json_guess_is_mixed(&any))) {
        buffer_printf(to, "MAP(VARCHAR, ");
        append_json_type(to, &any, guessing);
    } else {
        for (size_t i = 0; i < count; i++) {
            buffer_printf(to, i ? ", " : "STRUCT(");
            append_sql_name(to, name_table_get(&guess->keys, i).data);
            buffer_printf(to, " ");
            append_json_type(to, &guess->members.items[i], guessing);
        }
    }
    buffer_printf(to, ")");
    json_guess_free(&any);
}

void append_json_type(struct buffer *to, const struct json_guess *guess,
                      const struct json_guessing *guessing)
{
    unsigned kinds = guess ? kinds_of(guess) : 0;
    if (kinds == TEXTS && guess->kinds & NON_FINITES) {
        buffer_printf(to, "VARCHAR");
    } else if (kinds == OBJECTS) {
        append_object_type(to, guess, guessing);
    } else if (kinds == ARRAYS) {
        append_json_type(to, guess->item, guessing);
        buffer_printf(to, "[]");
    } else if (kinds == TEXTS ||
               (kinds == NUMBERS && strcmp(guessed_type(guess->guess).text, "VARCHAR") != 0)) {
        buffer_printf(to, "%s", guessed_type(guess->guess).text);
    } else {
        buffer_printf(to, kinds == TRUTHS ? "BOOLEAN" : "JSON");
    }
}
/* NOLINTEND(misc-no-recursion) */
