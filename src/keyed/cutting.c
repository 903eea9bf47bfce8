/* Cutting a table's keys into spans of about equal size, by its indexes alone. The cuts follow the
 * layer that has the most bytes in the span. */
#include "base/hash.h"
#include "keyed/table.h"

static int find_offset(const struct kv_table *table, const struct kv_file *file, faro_bytes key,
                       uint64_t *offset, struct error *error)
{
    bool is_past = bytes_compare(key, buffer_bytes(&file->last)) > 0;
    *offset = is_past ? file->size : 0;
    if (is_past || bytes_compare(key, buffer_bytes(&file->first)) <= 0)
        return 0;
    struct kv_reader *reader = kv_reader_open(file, &table->schema, error);
    int status = reader ? kv_reader_offset_of(reader, key, offset, error) : -1;
    kv_reader_close(reader);
    return status;
}

int kv_size_within(const struct kv_table *table, struct kv_files files, faro_bytes from,
                   faro_bytes to, uint64_t *size, uint64_t *before, struct error *error)
{
    uint64_t start = 0, end = 0;
    files = kv_files_within(files, from, to);
    if (files.count && (find_offset(table, files.items, from, &start, error) ||
                        find_offset(table, &files.items[--files.count], to, &end, error)))
        return -1;
    end += kv_files_size(files);
    *size = end - MIN(start, end);
    if (before)
        *before = start;
    return 0;
}

struct survey {
    uint64_t total;
    struct kv_files guide; /* that layer's files in the span */
    uint64_t size, before; /* of those */
};

static int survey_span(const struct kv_table *table, const struct kv_span *span,
                       struct survey *survey, struct error *error)
{
    faro_bytes from = buffer_bytes(&span->from), to = buffer_bytes(&span->to);
    *survey = (struct survey){0};
    for (size_t i = 0; i < table->layers.count; i++) {
        struct kv_files files = kv_files_within(kv_files_of(&table->layers.items[i]), from, to);
        uint64_t size, before;
        if (kv_size_within(table, files, from, to, &size, &before, error))
            return -1;
        survey->total += size;
        if (size > survey->size)
            *survey = (struct survey){survey->total, files, size, before};
    }
    survey->total = MAX(survey->total, 1);
    return 0;
}

int kv_span_size(const struct kv_table *table, const struct kv_span *span, uint64_t *size,
                 struct error *error)
{
    struct survey survey;
    int status = survey_span(table, span, &survey, error);
    *size = survey.total;
    return status;
}

/* Appends the key at an offset, kept within the span. */
static int find_cut(const struct kv_table *table, const struct kv_span *span,
                    const struct survey *survey, uint64_t offset, struct buffer *cut,
                    struct error *error)
{
    struct buffer key = {0};
    const struct buffer *chosen = offset ? &span->to : &span->from;
    int status = 0;
    if (offset && offset < survey->total) {
        const struct kv_file *file = survey->guide.items;
        offset = survey->before + (uint64_t)((uint128)offset * survey->size / survey->total);
        for (; offset >= file->size; file++)
            offset -= file->size;
        struct kv_reader *reader = kv_reader_open(file, &table->schema, error);
        status = reader ? kv_reader_key_at(reader, offset, &key, error) : -1;
        kv_reader_close(reader);
        if (bytes_compare(buffer_bytes(&key), buffer_bytes(&span->to)) < 0)
            chosen = bytes_compare(buffer_bytes(&key), buffer_bytes(&span->from)) > 0 ? &key
                                                                                      : &span->from;
    }
    buffer_append(cut, chosen->data, chosen->size);
    buffer_free(&key);
    return !status && cut->failed ? error_no_memory(error) : status;
}

int kv_span_cut(const struct kv_table *table, struct kv_span *span, uint64_t start, uint64_t end,
                struct error *error)
{
    struct survey survey;
    struct kv_span part = {0};
    bool failed = survey_span(table, span, &survey, error) ||
                  find_cut(table, span, &survey, start, &part.from, error) ||
                  find_cut(table, span, &survey, end, &part.to, error);
    kv_span_free(span);
    *span = part;
    return failed ? -1 : 0;
}
