#include "sweep/results.h"

#include "base/system/descriptor.h"
#include "format/csv/table.h"
#include "sweep/conclusion.h"
#include "sweep/config.h"
#include "sweep/record_index.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Finding records ---- */

static bool parse_row(const struct row *row, size_t record_column, struct case_result *result)
{
    char number[16], record[64];
    struct cell first = row->cells.items[0], last = row->cells.items[record_column];
    snprintf(number, sizeof number, "%.*s", (int)first.size, first.data);
    snprintf(record, sizeof record, "%.*s", (int)last.size, last.data);
    size_t name_size = strspn(record, "0123456789-");
    snprintf(result->file.text, sizeof result->file.text, "%.*s", (int)name_size, record);
    uint64_t parsed = 0;
    bool is_sound = parse_count(number, &parsed) && parsed <= UINT32_MAX &&
                    (!*record || (record[name_size] == ':' &&
                                  parse_count(record + name_size + 1, &result->offset)));
    result->number = (uint32_t)parsed;
    return is_sound;
}

static int read_table(struct results *results, const char *path, uint64_t size, struct error *error)
{
    struct params params = {0};
    struct input_range whole = {path, 0, size};
    struct table_reader table = {0};
    bool failed = params_set(&params, PARAM_TABLE_HEADER, "true", error) ||
                  params_set(&params, PARAM_TABLE_ROW_LIMIT, "256M", error) ||
                  table_reader_open(&table, "csv", &whole, &params, error);
    ptrdiff_t column = failed ? 0 : find_name(buffer_bytes(&table.names), faro_text(RECORD_COLUMN));
    int status = failed ? -1 : 1;
    for (faro_bytes text; status > 0 && (status = table_reader_next(&table, &text, error)) > 0;) {
        struct case_result result = {0};
        if (column < 0 || !parse_row(&table.row, (size_t)column, &result)) {
            error_permanent(error, "this is not a row as a sweep writes it");
            status = table_locate_error(&table, table.row_offset, error);
        } else if (!ARRAY_PUSH(&results->cases, result)) {
            status = error_no_memory(error);
        }
    }
    table_reader_close(&table);
    params_free(&params);
    return status;
}

static int read_records(struct results *results, struct error *error)
{
    struct record_index recorded = {0};
    int status = record_index_read_on(&recorded, results->output, 0, error);
    if (!status && !recorded.files.count)
        status = error_set(error, "%s is not the output of a sweep", results->output);
    for (size_t i = 0; !status && i < recorded.rows.count; i++) {
        const struct indexed_record *row = &recorded.rows.items[i];
        struct case_result result = {record_index_outcome(&recorded, row).number, row->file,
                                     row->offset};
        if ((!i || row->key != row[-1].key) && !ARRAY_PUSH(&results->cases, result))
            status = error_no_memory(error);
    }
    record_index_free(&recorded);
    return status;
}

static int by_number(const void *left, const void *right)
{
    const struct case_result *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

int results_read(struct results *results, struct error *error)
{
    struct vfs_status table;
    char *path = vfs_join(results->output, RECORDS_SUMMARY, error);
    int status = path ? vfs_stat(path, &table, error) : -1;
    results->is_from_table = !status;
    if (!status)
        status = read_table(results, path, table.size, error);
    else if (path && errno == ENOENT)
        status = read_records(results, error);
    free(path);
    const struct case_result *cases = results->cases.items;
    if (results->cases.count)
        qsort(results->cases.items, results->cases.count, sizeof *cases, by_number);
    for (size_t i = 1; !status && i < results->cases.count; i++)
        if (cases[i].number == cases[i - 1].number)
            status = error_set(error,
                               "%s has two cases with the number %u, since its parameters have "
                               "been edited; let the sweep run to its end first",
                               results->output, cases[i].number);
    return status;
}

void results_free(struct results *results)
{
    ARRAY_FREE(&results->cases);
    file_view_close(&results->view);
}

static int view_file(struct results *results, struct short_text file, struct error *error)
{
    if (!strcmp(results->viewed.text, file.text))
        return 0;
    struct buffer path = {0};
    buffer_printf(&path, "%s/" RECORDS_DIRECTORY "/%s", results->output, file.text);
    file_view_close(&results->view);
    int status = record_view_open(&results->view, buffer_text(&path), &(uint64_t){0}, error);
    results->viewed = status ? (struct short_text){""} : file;
    buffer_free(&path);
    return status;
}

static int visit(struct results *results, const struct case_result *which,
                 struct entry_visitor *visitor, struct error *error)
{
    struct record_extent extent;
    faro_bytes outcome;
    if (!*which->file.text)
        return error_set(error, "it has no record");
    if (view_file(results, which->file, error))
        return -1;
    int state = record_read(&results->view, which->offset, &extent, &outcome, error);
    if (state == RECORD_WHOLE)
        state = record_visit(&results->view, extent, visitor, error);
    return state <= RECORD_WHOLE
               ? state
               : error_set(error, "its record in %s/" RECORDS_DIRECTORY "/%s is damaged",
                           results->output, which->file.text);
}

/* ---- Printing ---- */

struct printer {
    struct entry_visitor base;
    enum entry_kind kind;
    const char *name;
    FILE *to;
    bool has_found;
    struct buffer others;
};

static int choose_entry(struct entry_visitor *visitor, const struct entry *entry,
                        struct error *error)
{
    (void)error;
    struct printer *printer = (struct printer *)visitor;
    if (entry->kind == ENTRY_FILE && printer->others.size < 300)
        buffer_printf(&printer->others, "%s%s", printer->others.size ? ", " : "; it has ",
                      entry->name);
    return entry->kind == printer->kind && !strcmp(entry->name, printer->name);
}

static int print_data(struct entry_visitor *visitor, faro_bytes data, struct error *error)
{
    return fwrite(data.data, 1, data.size, ((struct printer *)visitor)->to) < data.size
               ? error_system(error, "cannot print it")
               : 0;
}

static int note_found(struct entry_visitor *visitor, const struct entry *entry, struct error *error)
{
    (void)entry, (void)error;
    ((struct printer *)visitor)->has_found = true;
    return 0;
}

int results_print(struct results *results, const struct case_result *which, enum entry_kind kind,
                  const char *name, FILE *to, struct error *error)
{
    struct printer printer = {{choose_entry, print_data, note_found}, kind, name, .to = to};
    int status = visit(results, which, &printer.base, error);
    if (!status && !printer.has_found)
        status = error_set(error, "it left no file named %s%s", name, buffer_text(&printer.others));
    buffer_free(&printer.others);
    return status;
}

/* ---- Extracting ---- */

struct extractor {
    struct entry_visitor base;
    char *root; /* the case's directory, without links in its path */
    struct buffer path, target;
    int fd;
};

/* Others' records must not write elsewhere, be it by ".." or through a link of their own. */
static bool stays_inside(char *path)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    char *parent = realpath(path, NULL);
    bool is_plain = parent && !strcmp(parent, path);
    free(parent);
    *slash = '/';
    return is_plain;
}

static int begin_file(struct entry_visitor *visitor, const struct entry *entry, struct error *error)
{
    struct extractor *extractor = (struct extractor *)visitor;
    struct buffer *path = &extractor->path;
    bool is_stream = entry->kind <= ENTRY_STDERR;
    buffer_truncate(&extractor->target, 0);
    buffer_truncate(path, 0);
    buffer_printf(path, "%s/%s", extractor->root,
                  !is_stream                    ? "files"
                  : entry->kind == ENTRY_STDOUT ? "stdout"
                                                : "stderr");
    if (!is_stream && vfs_make_directories(buffer_text(path), error))
        return -1;
    if (!is_stream)
        buffer_printf(path, "/%s", entry->name);
    if (path->failed)
        return error_no_memory(error);
    if (!stays_inside(path->data))
        return error_set(error, "its file %s would lie outside its directory", entry->name);
    if (entry->kind >= ENTRY_DIRECTORY)
        return 1;
    extractor->fd = open(path->data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         is_stream ? DEFFILEMODE : entry->mode & ACCESSPERMS);
    return extractor->fd < 0 ? error_system(error, "cannot make %s", path->data) : 1;
}

static int write_data(struct entry_visitor *visitor, faro_bytes data, struct error *error)
{
    struct extractor *extractor = (struct extractor *)visitor;
    if (extractor->fd < 0) {
        buffer_append(&extractor->target, data.data, data.size);
        return extractor->target.failed ? error_no_memory(error) : 0;
    }
    return write_all(extractor->fd, data.data, data.size)
               ? error_system(error, "cannot write %s", extractor->path.data)
               : 0;
}

static int end_file(struct entry_visitor *visitor, const struct entry *entry, struct error *error)
{
    struct extractor *extractor = (struct extractor *)visitor;
    const char *path = extractor->path.data;
    int failed = entry->kind == ENTRY_DIRECTORY ? mkdir(path, (entry->mode & ACCESSPERMS) | S_IRWXU)
                 : entry->kind == ENTRY_LINK    ? symlink(buffer_text(&extractor->target), path)
                                                : close(extractor->fd);
    extractor->fd = -1;
    return failed ? error_system(error, "cannot make %s", path) : 0;
}

int results_extract(struct results *results, const struct case_result *which, const char *directory,
                    struct error *error)
{
    struct extractor extractor = {{begin_file, write_data, end_file}, .fd = -1};
    struct buffer *path = &extractor.path;
    buffer_printf(path, "%s/%u", directory, which->number);
    bool failed = vfs_make_directories(directory, error) ||
                  vfs_make_directory(buffer_text(path), error) ||
                  (!(extractor.root = realpath(buffer_text(path), NULL)) &&
                   error_system(error, "cannot find %s", buffer_text(path))) ||
                  visit(results, which, &extractor.base, error);
    if (extractor.fd >= 0)
        close(extractor.fd);
    /* A part of a case must not pass for all of it. */
    if (failed && extractor.root)
        vfs_remove_tree(extractor.root, &(struct error){0});
    free(extractor.root);
    buffer_free(path);
    buffer_free(&extractor.target);
    return failed ? -1 : 0;
}
