#include "follow/fingerprint.h"

#include "base/hash.h"
#include "format/text/scan.h"
#include "format/window.h"

#define LONG_STRETCH (FULLY_FINGERPRINTED / 2)
#define SHORT_STRETCH (4 * KIB)
#define OPENING_LINES 2
/* A codec's header, which may have a file's name. */
#define LARGEST_HOLLOW_FILE 512
/* Stretches that end before this may agree just because the lines have one form. */
#define LEAST_TELLING_END 512

bool is_compressed(const char *path, const struct params *params)
{
    const struct codec *codec;
    codec_for_input(path, params, &codec, &(struct error){0});
    return codec;
}

/* ---- Reading forward ---- */

/* The caller closes the window, also after an error. */
static int open_data(struct window *window, const char *path, const struct params *params,
                     bool decodes, struct error *error)
{
    struct param as_it_is = {PARAM_INPUT_CODEC, "none"};
    struct params plain = {{&as_it_is, 1, 1}};
    return window_open(window, &(struct input_range){path, 0, 0}, decodes ? params : &plain, false,
                       WINDOW_READ_SIZE, error)
               ? -1
               : window_fill(window, FULLY_FINGERPRINTED, error);
}

/* 1 with the bytes, 0 if the data ends before them, or -1. */
static int read_stretch(struct window *window, uint64_t start, uint64_t end, faro_bytes *stretch,
                        struct error *error)
{
    window_take(window, MIN(start - window->offset, window->bytes.size));
    if ((window->offset < start && window_skip_to(window, start, error)) ||
        window_fill(window, end - start, error))
        return -1;
    *stretch = bytes_of(window->bytes.data, end - start);
    return window->offset == start && window->bytes.size >= end - start;
}

/* ---- Stretches ---- */

size_t count_stretches(uint64_t size)
{
    size_t count = size > 0;
    while (count && count < MOST_STRETCHES && (uint64_t)1 << (count - 1) < size)
        count++;
    return count;
}

static uint64_t end_of_stretch(uint64_t size, size_t index)
{
    return index + 1 == count_stretches(size) ? size : (uint64_t)1 << index;
}

/* As read_stretch. */
static int hash_stretch(struct window *window, uint64_t size, size_t index, uint32_t *hash,
                        struct error *error)
{
    uint64_t end = end_of_stretch(size, index), room = end - ((uint64_t)1 << index) / 2;
    uint64_t most = end == size || end <= FULLY_FINGERPRINTED ? LONG_STRETCH : SHORT_STRETCH;
    faro_bytes stretch;
    int status = read_stretch(window, end - MIN(room, most), end, &stretch, error);
    if (status > 0)
        *hash = (uint32_t)hash_bytes(stretch);
    return status;
}

static void take_opening(struct fingerprint_of_file *print, faro_bytes top)
{
    faro_bytes rest = top, line;
    size_t size = 0;
    for (size_t i = 0; i < OPENING_LINES && cut_line(&rest, &line); i++)
        size = i + 1 == OPENING_LINES ? (size_t)(line.data + line.size - top.data) : 0;
    print->opening_size = (uint32_t)size;
    print->opening_hash = (uint32_t)hash_bytes(bytes_of(top.data, size));
}

static bool has_opening(const struct fingerprint_of_file *print, faro_bytes top)
{
    return print->opening_size && top.size >= print->opening_size &&
           (uint32_t)hash_bytes(bytes_of(top.data, print->opening_size)) == print->opening_hash;
}

static faro_bytes top_of(const struct window *window, uint64_t most)
{
    return bytes_of(window->bytes.data, MIN(window->bytes.size, MIN(most, FULLY_FINGERPRINTED)));
}

static int take_stretches(struct fingerprint_of_file *print, struct window *window,
                          const char *path, struct error *error)
{
    for (size_t i = 0; i < count_stretches(print->size); i++) {
        int status = hash_stretch(window, print->size, i, &print->hashes[i], error);
        if (status <= 0)
            return status ? -1 : error_set(error, "%s has shrunk", path);
    }
    return 0;
}

int fingerprint_take(struct fingerprint_of_file *print, const char *path, uint64_t size,
                     const struct params *params, struct error *error)
{
    struct window window;
    *print = (struct fingerprint_of_file){size, .is_of_packed = is_compressed(path, params)};
    if (print->is_of_packed) {
        if (!open_data(&window, path, params, true, &(struct error){0}))
            take_opening(print, top_of(&window, UINT64_MAX));
        window_close(&window);
    }
    int status = open_data(&window, path, params, false, error);
    if (!status && !print->is_of_packed)
        take_opening(print, top_of(&window, size));
    status = status ? -1 : take_stretches(print, &window, path, error);
    window_close(&window);
    return status;
}

/* ---- Comparing ---- */

/* A decoder stops at the first difference, since it cannot jump. */
static int compare_stretches(const struct fingerprint_of_file *print, struct window *window,
                             struct likeness *likeness, struct error *error)
{
    bool differs = false;
    int status = 1;
    for (size_t i = 0; i < count_stretches(print->size) && !(differs && window->decoder); i++) {
        uint32_t hash;
        if ((status = hash_stretch(window, print->size, i, &hash, error)) <= 0)
            break;
        differs |= hash != print->hashes[i];
        /* The last may have only a few bytes. */
        uint64_t end = end_of_stretch(print->size, i);
        likeness->shares_some |=
            hash == print->hashes[i] && end - ((uint64_t)1 << i) / 2 >= LEAST_TELLING_END / 2;
    }
    likeness->has_all = !differs && status > 0;
    likeness->is_part = !differs && !status && window->file_size;
    return MIN(status, 0);
}

static int compare_data(const struct fingerprint_of_file *print, const char *path,
                        const struct params *params, struct likeness *likeness, struct error *error)
{
    struct window window;
    int status = open_data(&window, path, params, true, error);
    likeness->is_hollow = !status && window.decoder && !window.bytes.size;
    likeness->shares_some |= !status && has_opening(print, window.bytes);
    if (!status && !print->is_of_packed)
        status = compare_stretches(print, &window, likeness, error);
    bool is_undecodable = status && error->permanent && is_compressed(path, params);
    window_close(&window);
    return is_undecodable ? 0 : status;
}

int fingerprint_compare(const struct fingerprint_of_file *print, const char *path,
                        const struct params *params, struct likeness *likeness, struct error *error)
{
    *likeness = (struct likeness){0};
    if (print->is_of_packed) {
        struct window window;
        bool failed = open_data(&window, path, params, false, error) ||
                      compare_stretches(print, &window, likeness, error);
        bool may_be_hollow = window.file_size <= LARGEST_HOLLOW_FILE;
        window_close(&window);
        if (failed || (likeness->has_all && !may_be_hollow))
            return failed ? -1 : 0;
    }
    return compare_data(print, path, params, likeness, error);
}

int is_copy_of(const char *copy, const char *original, const struct params *params,
               struct error *error)
{
    struct window window;
    struct fingerprint_of_file print = {0};
    struct likeness likeness = {0};
    int status = open_data(&window, copy, params, true, error);
    bool is_quick = !window.decoder && !is_compressed(original, params);
    print.size = is_quick ? window.file_size : top_of(&window, UINT64_MAX).size;
    status = status ? -1 : take_stretches(&print, &window, copy, error);
    bool is_undecodable = status && error->permanent && is_compressed(copy, params);
    window_close(&window);
    if (status || !print.size)
        return is_undecodable ? 0 : status;
    return fingerprint_compare(&print, original, params, &likeness, error) ? -1 : likeness.has_all;
}
