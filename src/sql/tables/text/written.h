/* Columns that are read as they are written, for a database that converts them itself. Their type
 * is VARCHAR. A value is spelled anew only where an option says how the file spells it, or where
 * the file has a form that the database does not know: bytes become \x and hex digits, and a list
 * becomes an array in braces. */
#ifndef FARO_SQL_TABLES_TEXT_WRITTEN_H
#define FARO_SQL_TABLES_TEXT_WRITTEN_H

#include "format/jsonl/syntax.h"
#include "sql/tables/text/values.h"

#include <jansson.h>

/* JSON: {NAME: WRITING}. A column whose type the user gives is not among them. */
#define PARAM_WRITTEN_COLUMNS "faro.table.written"

/* What a column's values are to become. */
struct writing {
    enum written_form {
        NOT_WRITTEN,
        WRITTEN_TEXT,
        WRITTEN_OTHER, /* such as a UUID, which is never empty */
        WRITTEN_NUMBER,
        WRITTEN_INTEGER,
        WRITTEN_DATETIME,
        WRITTEN_BYTES,
        /* From a file of JSON: each value itself; the JSON text that each string holds; and each
         * value, unless it is such a string. */
        WRITTEN_JSON,
        WRITTEN_JSON_IN_STRINGS,
        WRITTEN_JSON_UNLESS_IN_STRINGS,
    } form;
    unsigned depth;  /* of an array of those, as it is declared */
    bool is_guessed; /* so each number must be one by the rules of the sample */

    unsigned spellings_met; /* by its reader, of bytes */
};

/* The caller owns it; NULL if memory ran out. */
json_t *writing_to_json(struct writing writing);
struct writing writing_from_json(const json_t *json);

static inline bool has_empty_value(struct writing writing)
{
    return !writing.depth && (writing.form == WRITTEN_TEXT || writing.form == WRITTEN_BYTES);
}

/* It starts zeroed, and its holder frees it. */
struct respelling {
    struct buffer value, item, unquoted;
};

void respelling_free(struct respelling *room);

static inline bool respelling_has_failed(const struct respelling *room)
{
    return room->value.failed || room->item.failed || room->unquoted.failed;
}

/* Both take UTF-8 that is no NULL, and give a text that lasts until the room is used again. Where
 * memory runs out, nothing fits. */
enum misfit respell_cell(faro_bytes *text, struct writing *writing, const struct notation *notation,
                         struct respelling *room);
enum misfit respell_json(const struct json_piece *piece, faro_bytes *text, struct writing *writing,
                         const struct notation *notation, struct respelling *room);

/* For a message. */
const char *written_type_name(struct writing writing);

#endif
