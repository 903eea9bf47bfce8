#include "format/typed/cell_reader.h"

static bool next_tally(const struct reader *base, size_t *cursor, struct reader_tally *tally)
{
    static const char *const names[CELL_LOSSES] = {
        [LOST_EMPTY_TEXT] = "Rows with empty text, read as a missing value",
        [LOST_ABSENCE] = "Rows without a key, read as a missing value",
        [LOST_TYPE] = "Rows with a value of another type than its column",
    };
    const struct cell_reader *reader = (const struct cell_reader *)base;
    for (size_t i; (i = (*cursor)++) < CELL_LOSSES;) {
        *tally = (struct reader_tally){"Tables", names[i], reader->losses[i]};
        if (tally->count)
            return true;
    }
    *tally = (struct reader_tally){"Tables", table_tally_names[SKIPPED_BAD_ROWS],
                                   reader->table.tallies[SKIPPED_BAD_ROWS]};
    return *cursor == CELL_LOSSES + 1 && reader->table.options.skips_bad_rows;
}

int cell_reader_open(struct cell_reader *reader, const struct input_range *range,
                     const struct params *params, struct error *error)
{
    struct table_reader *table = &reader->table;
    table->base = (struct reader){
        .schema = schema_of_values(DATA_TABLE), .name = range->path, .next_tally = next_tally};
    table->base.schema.names = FARO_EMPTY;
    table->range = range;
    table->params = params;
    if (table_options_read(&table->options, "csv", params, error))
        return -1;
    /* A comma is for the CSV files beside these, whose numbers always have a point. */
    if (table->options.point == ',')
        table->options.point = '\0';
    return 0;
}

void cell_reader_close(struct cell_reader *reader)
{
    buffer_free(&reader->table.names);
    ARRAY_FREE(&reader->table.row.cells);
}

int cell_reader_add_column(struct cell_reader *reader, faro_bytes name, struct error *error)
{
    struct table_reader *table = &reader->table;
    append_field(&table->names, name);
    table->base.schema.names = buffer_bytes(&table->names);
    table->columns++;
    return table->names.failed || !ARRAY_PUSH(&table->row.cells, (struct cell){.data = ""})
               ? error_no_memory(error)
               : 0;
}
