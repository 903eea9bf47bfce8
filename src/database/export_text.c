#include "database/export_text.h"

#include "sql/tables/text/columns.h"

bool has_inferred_type(const struct table *input, size_t place)
{
    return (has_plain_cells(input) || input->format == &json_table_format) &&
           place < input->own_columns &&
           text_column_named(input, input->columns.list.items[place].name).notation.strictness !=
               AS_DECLARED;
}

const char *type_without_loss(struct database *db, const char *inferred)
{
    const char *item = inferred;
    size_t depth = strip_list_type(db, &item);
    if (depth > 1 || type_has_fields(item) || !strcmp(item, "JSON"))
        return "JSON";
    bool has_fractions = !strcmp(item, "DOUBLE") || starts_with(item, "DECIMAL(");
    return !has_fractions ? inferred : depth ? ANY_NUMBERS "[]" : ANY_NUMBERS;
}

/* For a column that is new, or takes any value. The other inferred types change no value. */
static struct writing writing_by_sample(struct target *target, bool is_csv,
                                        const struct match *match)
{
    const char *type = type_without_loss(&target->db, match->type);
    if (match->target_is_array ? starts_with(type, ANY_NUMBERS) : !strcmp(type, ANY_NUMBERS))
        return (struct writing){WRITTEN_NUMBER, match->target_is_array, .is_guessed = true};
    bool keeps_type = !strcmp(type, "BIGINT") || !strcmp(type, "HUGEINT") ||
                      (!is_csv && !strcmp(type, "BOOLEAN"));
    if (target->exists)
        return (struct writing){.form = keeps_type ? NOT_WRITTEN : WRITTEN_TEXT};
    if (!strcmp(type, "JSON") || (ends_with(type, "]") && !match->target_is_array))
        return (struct writing){.form = WRITTEN_JSON};
    return (struct writing){.form =
                                is_csv && !strcmp(type, "VARCHAR") ? WRITTEN_TEXT : NOT_WRITTEN};
}

static void note_other_reading(struct target *target, const char *column, const char *what,
                               const char *type, const struct match *match)
{
    struct database *db = &target->db;
    driver_note(target->driver,
                db_text(db, "in column '%s', %s, say -D " SQL_TYPES "='%s %s%s'", column, what,
                        db_name(db, column), type, match->target_is_array ? "[]" : ""));
}

struct writing choose_writing(struct target *target, const struct table *input, size_t place,
                              const struct match *match)
{
    struct writing writing = match->writing;
    bool is_csv = has_plain_cells(input);
    struct text_column column = text_column_named(input, input->columns.list.items[place].name);
    if (!writing.form)
        return writing_by_sample(target, is_csv, match);
    if (writing.form == WRITTEN_BYTES)
        note_other_reading(target, column.name,
                           "any value like \\x01ab was read as hex digits, as psql writes them; "
                           "for a file that DuckDB itself wrote",
                           "BLOB", match);
    if (writing.form != WRITTEN_JSON || is_csv)
        return writing;
    /* An import writes JSON in strings, which keeps its null apart from NULL. */
    bool is_list = ends_with(match->type, "]");
    if (column.sighting == SAW_NO_VALUE && (!is_list || writing.depth))
        writing.form = WRITTEN_JSON_UNLESS_IN_STRINGS;
    if (column.sighting == SAW_ONLY_JSON_IN_STRINGS && is_list == (writing.depth > 0)) {
        writing.form = WRITTEN_JSON_IN_STRINGS;
        note_other_reading(target, column.name,
                           "each string was read as the JSON text that it holds, as an import "
                           "writes it; to keep them as strings",
                           "JSON", match);
    }
    return writing;
}
