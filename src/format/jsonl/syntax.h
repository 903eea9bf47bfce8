/* JSON, on borrowed bytes. Values keep their text, so numbers keep their digits. */
#ifndef FARO_FORMAT_JSONL_SYNTAX_H
#define FARO_FORMAT_JSONL_SYNTAX_H

#include "format/typed/cell_type.h"

/* Python and others write NaN and Infinity, which are read, but never written. */
enum json_kind { JSON_IS_NULL, JSON_IS_TRUTH, JSON_IS_NUMBER, JSON_IS_TEXT, JSON_IS_NESTED };

struct json_piece {
    faro_bytes text; /* of a string, what lies between its quotes */
    enum json_kind kind;
    bool has_escapes;
};

struct json_member {
    struct json_piece key, value;
};

/* Starts zeroed. Its holder frees the list. */
struct json_members {
    ARRAY(struct json_member) list;
};

/* For a line that is to be one object. 1, or 0 with the place of the fault, or -1 if memory ran
 * out.
 */
int json_split_object(faro_bytes line, struct json_members *members, size_t *fault);
/* Cuts any value off the front of the text, which is left at the fault if there is none. The
 * members of an object are added to the list, and so are an array's items, with empty keys. It
 * returns as json_split_object does. */
int json_cut_value(faro_bytes *text, struct json_piece *value, struct json_members *members);
/* Writes a string's text, which is no longer than it, and returns the end. NULL if that has a NUL
 * or half of a surrogate pair. */
char *json_unescape(char *to, faro_bytes escaped);
/* The same, but a NUL is fine. */
char *json_unescape_any(char *to, faro_bytes escaped);

faro_bytes json_trim(faro_bytes text);
bool is_json_number(faro_bytes text);
bool is_json_value(faro_bytes text);

void append_json_string(struct buffer *to, faro_bytes text);
/* Whether a string's text is one of those that stand for NaN and the infinities. */
bool is_json_non_finite(faro_bytes text);
/* Appends a cell as a value of its kind, on one line. False, with nothing appended, if it is none.
 * A cell without data is null. NaN and the infinities become strings, at any depth. */
bool append_json_cell(struct buffer *to, enum cell_kind kind, faro_bytes cell);

#endif
