/* Where the whole records of a growing text end. A CR ends its line at once, since a range that
 * starts there passes over an LF after it. */
#include "format/text/reader.h"
#include "format/text/scan.h"

#define FIRST_LOOK_BACK (4 * KIB)
#define LOOK_BACK_FACTOR 16
/* So many lines in which no FASTQ record ends are not a record in the making. */
#define MOST_LOOSE_LINES ((uint64_t)3 * FASTQ_LINES)
#define MOST_ON_TOP (64 * KIB)

struct measuring {
    const struct growing_file *file;
    struct growth *growth;
    struct text_shape shape;
    faro_bytes delimiter;
    struct window window;
    struct error *error;
};

/* ---- Lines ---- */

struct line {
    uint64_t start;
    char first; /* after any byte order mark; a line end if it is empty */
};

/* Moves past a line of any length. 1 if it has an end, 0 if not, or -1. */
static int pass_line(struct window *window, struct line *line, struct error *error)
{
    if (window->bytes.size <= UTF8_BOM_SIZE && window_fill(window, WINDOW_READ_SIZE, error))
        return -1;
    faro_bytes top = after_boms(window->bytes);
    *line = (struct line){window->offset, (char)(top.size ? *top.data : '\n')};
    for (;;) {
        faro_bytes bytes = settled_bytes(window);
        size_t size = scanner.find_line_end(bytes);
        window_take(window, skip_line_end(bytes, size));
        if (size < bytes.size || (window_at_file_end(window) && !window->bytes.size))
            return size < bytes.size;
        if (window_fill(window, WINDOW_READ_SIZE, error))
            return -1;
    }
}

/* What the lines so far say of the record that they are in. */
struct recent_lines {
    uint64_t count; /* since the last record's end */
    char firsts[FASTQ_LINES];
};

static bool ends_record(const struct text_shape *shape, struct recent_lines *recent, char first)
{
    if (shape->kind != SHAPE_FASTQ)
        return ++recent->count == shape->lines;
    if (!recent->count && is_line_end(first))
        return true;
    recent->firsts[recent->count++ % FASTQ_LINES] = first;
    /* A quality line may start with @ too, but two lines below it is a sequence, never a +. */
    return recent->count == MOST_LOOSE_LINES ||
           (recent->count >= FASTQ_LINES &&
            recent->firsts[recent->count % FASTQ_LINES] == FASTQ_MARK &&
            recent->firsts[(recent->count + 2) % FASTQ_LINES] == '+');
}

/* The window is at a line's start. Only the next title ends a record of FASTA. */
static int find_end_in_lines(struct measuring *measuring, bool is_at_record)
{
    struct window *window = &measuring->window;
    struct growth *growth = measuring->growth;
    /* Then no empty line can pass for one between records. */
    struct recent_lines recent = {.count = !is_at_record && measuring->shape.kind == SHAPE_FASTQ};
    bool follows_open = measuring->file->ends_open && is_at_record;
    for (int status = 1; status && window->offset < window->file_size;) {
        struct line line;
        if ((status = pass_line(window, &line, measuring->error)) < 0)
            return -1;
        if (measuring->shape.kind == SHAPE_FASTA) {
            growth->end = line.first == FASTA_MARK ? line.start : growth->end;
            growth->extends_consumed |=
                follows_open && line.first != FASTA_MARK && !is_line_end(line.first);
            follows_open &= is_line_end(line.first);
        } else if (status && ends_record(&measuring->shape, &recent, line.first)) {
            growth->end = window->offset;
            recent.count = 0;
        }
    }
    return 0;
}

static int search_lines(struct measuring *measuring, uint64_t from)
{
    struct window *window = &measuring->window;
    struct growth *growth = measuring->growth;
    bool is_at_record = from == measuring->file->consumed;
    struct line rest;
    window_seek(window, from - (from > 0));
    int status = from ? pass_line(window, &rest, measuring->error) : 1;
    if (status > 0 && (is_at_record || measuring->shape.kind == SHAPE_SINGLE))
        growth->end = window->offset;
    return status > 0 ? find_end_in_lines(measuring, is_at_record) : status;
}

/* ---- Delimiters ---- */

static int search_delimiters(struct measuring *measuring, uint64_t from)
{
    struct window *window = &measuring->window;
    faro_bytes delimiter = measuring->delimiter;
    for (window_seek(window, from);;) {
        if (window_fill(window, WINDOW_READ_SIZE + delimiter.size, measuring->error))
            return -1;
        for (const char *found; (found = memmem(window->bytes.data, window->bytes.size,
                                                delimiter.data, delimiter.size));) {
            window_take(window, (size_t)(found - window->bytes.data) + delimiter.size);
            measuring->growth->end = window->offset;
        }
        if (window_at_file_end(window))
            return 0;
        window_take(window, window->bytes.size - MIN(window->bytes.size, delimiter.size - 1));
    }
}

/* ---- Any text ---- */

/* A range owns a record by the delimiter before it. */
static int find_start(struct measuring *measuring)
{
    const struct growing_file *file = measuring->file;
    struct window *window = &measuring->window;
    faro_bytes delimiter = measuring->delimiter;
    if (!file->consumed)
        return 0;
    window_seek(window, file->consumed - 1);
    if (window_fill(window, 1 + MAX(delimiter.size, 1), measuring->error))
        return -1;
    faro_bytes next = bytes_after(window->bytes, 1);
    bool has_end = delimiter.size ? !file->ends_open : is_line_end(*window->bytes.data);
    measuring->growth->start = file->consumed - (has_end ? MAX(delimiter.size, 1) : 0);
    measuring->growth->extends_consumed =
        !has_end && (delimiter.size ? memcmp(next.data, delimiter.data, next.size) != 0
                                    : !is_line_end(*next.data));
    return 0;
}

/* It reads only the file's last bytes, where records can be known without all before them. */
static int find_end(struct measuring *measuring)
{
    const struct growing_file *file = measuring->file;
    bool needs_all = measuring->shape.kind == SHAPE_COUNTED || file->ends_open ||
                     can_overlap_itself(measuring->delimiter);
    uint64_t added = file->size - file->consumed;
    for (uint64_t back = needs_all ? added : FIRST_LOOK_BACK;; back *= LOOK_BACK_FACTOR) {
        uint64_t from = file->size - MIN(back, added);
        if ((measuring->delimiter.size ? search_delimiters : search_lines)(measuring, from))
            return -1;
        if (measuring->growth->end > file->consumed || back >= added)
            return 0;
    }
}

static const char *name_what_lacks(const struct measuring *measuring)
{
    if (measuring->shape.kind == SHAPE_FASTA)
        return "only the next title would show that its last record is whole";
    return measuring->delimiter.size               ? "its last record has no delimiter"
           : measuring->shape.kind == SHAPE_SINGLE ? "its last line has no line end"
                                                   : "its last record is not whole";
}

static int measure(struct measuring *measuring)
{
    const struct growing_file *file = measuring->file;
    struct growth *growth = measuring->growth;
    uint64_t limit;
    if (record_limit(file->params, &limit, measuring->error) || find_start(measuring) ||
        find_end(measuring))
        return -1;
    bool is_hopeless = measuring->shape.kind != SHAPE_FASTA && file->size - growth->end > 2 * limit;
    growth->ends_open = (file->is_finished || is_hopeless) && growth->end < file->size;
    if (growth->ends_open)
        growth->end = file->size;
    growth->waits_since = growth->end < file->size ? name_what_lacks(measuring) : NULL;
    /* After just one delimiter, the next range would start at 0 and own the first record again. */
    if (!growth->ends_open && growth->end <= MAX(measuring->delimiter.size, 1))
        growth->end = 0;
    return 0;
}

enum first_lines { UNLIKE_FASTQ, TOO_FEW_TO_TELL, MAYBE_FASTQ };

static enum first_lines judge_first_lines(faro_bytes top, bool is_all)
{
    faro_bytes text = after_boms(top), lines[FASTQ_LINES];
    text = bytes_after(text, strspn(text.data, "\r\n"));
    if (text.size && *text.data != FASTQ_MARK && !is_word_separator(*text.data))
        return UNLIKE_FASTQ;
    if (!is_all || scanner.count_line_ends(text) >= FASTQ_LINES || *text.data != FASTQ_MARK)
        return MAYBE_FASTQ;
    size_t count = 0;
    while (count < FASTQ_LINES && cut_line(&text, &lines[count]))
        count++;
    return (count < 2 || could_be_bases(lines[1])) && (count < 3 || *lines[2].data == '+')
               ? TOO_FEW_TO_TELL
               : UNLIKE_FASTQ;
}

/* Text is FASTQ if it starts so, and lines that were consumed before that shows would be lost. 1
 * once the shape is known, 0 if it is not yet, or -1. */
static int find_shape(struct measuring *measuring)
{
    const struct growing_file *file = measuring->file;
    struct window *window = &measuring->window;
    if (text_shape_of(file->path, file->params, &measuring->shape, measuring->error))
        return -1;
    if (measuring->shape.kind != SHAPE_SINGLE || !may_show_shape(file->path, file->params))
        return 1;
    if (window_fill(window, MOST_ON_TOP, measuring->error))
        return -1;
    enum first_lines first = judge_first_lines(window->bytes, window_at_file_end(window));
    if (first != MAYBE_FASTQ)
        return first == UNLIKE_FASTQ || file->is_finished;
    int is_fastq = file_starts_as_fastq(file->path, file->params, measuring->error);
    measuring->shape = is_fastq > 0 ? FASTQ_SHAPE : SINGLE_SHAPE;
    return is_fastq < 0 ? -1 : 1;
}

/* Without a shape, the file has its own. */
static int measure_shaped(const struct growing_file *file, const struct text_shape *shape,
                          struct growth *growth, struct error *error)
{
    const char *delimiter = params_get(file->params, PARAM_DELIMITER);
    struct measuring measuring = {file, growth, shape ? *shape : SINGLE_SHAPE,
                                  faro_text(delimiter ? delimiter : ""), .error = error};
    struct window *window = &measuring.window;
    struct input_range all = {file->path, 0, file->size};
    bool failed = window_open(window, &all, file->params, false, WINDOW_READ_SIZE, error) ||
                  (!file->consumed && check_is_text(file->path, window->file, file->params, error));
    int status = failed ? -1 : shape ? 1 : find_shape(&measuring);
    *growth =
        (struct growth){.end = file->consumed,
                        .layout = 1 + measuring.shape.kind,
                        .waits_since = "it starts as FASTQ does, and has no whole record yet; "
                                       "--record-lines 1 reads any lines"};
    if (status > 0)
        status = measure(&measuring);
    window_close(window);
    return status;
}

int measure_text(const struct growing_file *file, struct growth *growth, struct error *error)
{
    return measure_shaped(file, NULL, growth, error);
}

int measure_single_records(const struct growing_file *file, struct growth *growth,
                           struct error *error)
{
    return measure_shaped(file, &SINGLE_SHAPE, growth, error);
}

int measure_fastq(const struct growing_file *file, struct growth *growth, struct error *error)
{
    return measure_shaped(file, &FASTQ_SHAPE, growth, error);
}

int measure_fasta(const struct growing_file *file, struct growth *growth, struct error *error)
{
    return measure_shaped(file, &FASTA_SHAPE, growth, error);
}
