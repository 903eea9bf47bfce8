#include "duckdb/batch.h"

/* The rows of a vector that values go to. */
struct places {
    const uint32_t *rows; /* NULL for those from `first` on */
    size_t first, count;
};

static inline size_t place_at(struct places places, size_t i)
{
    return places.rows ? places.rows[i] : places.first + i;
}

/* NULL if there are not so many. */
static const char *cut(faro_bytes *rest, size_t size)
{
    const char *start = rest->data;
    if (size > rest->size)
        return NULL;
    *rest = bytes_after(*rest, size);
    return start;
}

static inline uint32_t load32(const char *from)
{
    uint32_t number;
    memcpy(&number, from, sizeof number);
    return number;
}

/* DuckDB expects what is inside a NULL to be NULL too. */
static void set_null(duck_vector vector, const struct layout *layout, size_t row)
{
    duckdb.vector_ensure_validity_writable(vector);
    duckdb.vector_get_validity(vector)[row / 64] &= ~((uint64_t)1 << row % 64);
    if (layout->form == LAYOUT_LIST)
        ((struct duck_list *)duckdb.vector_get_data(vector))[row] = (struct duck_list){0};
    for (size_t i = 0; layout->form == LAYOUT_STRUCT && i < layout->child_count; i++)
        set_null(duckdb.struct_vector_get_child(vector, i), &layout->children[i], row);
    for (size_t i = 0; layout->form == LAYOUT_ARRAY && i < layout->size; i++)
        set_null(duckdb.array_vector_get_child(vector), layout->children, row * layout->size + i);
}

static bool decode_fixed(faro_bytes *rest, size_t size, char *to, struct places places)
{
    const char *from = cut(rest, places.count * size);
    if (from && !places.rows)
        memcpy(to + places.first * size, from, places.count * size);
    for (size_t i = 0; from && places.rows && i < places.count; i++)
        memcpy(to + places.rows[i] * size, from + i * size, size);
    return from;
}

static bool decode_strings(faro_bytes *rest, duck_vector vector, struct places places)
{
    struct duck_string *strings = duckdb.vector_get_data(vector);
    const char *sizes = cut(rest, places.count * sizeof(uint32_t));
    for (size_t i = 0; sizes && i < places.count; i++) {
        uint32_t size = load32(sizes + i * sizeof size);
        const char *bytes = cut(rest, size);
        if (!bytes)
            return false;
        if (size > DUCK_INLINE) {
            duckdb.unsafe_vector_assign_string_element_len(vector, place_at(places, i), bytes,
                                                           size);
            continue;
        }
        struct padded16 padded = load_padded16(bytes_of(bytes, size));
        char *string = (char *)&strings[place_at(places, i)];
        memcpy(string, &size, sizeof size);
        memcpy(string + sizeof size, &padded, DUCK_INLINE);
    }
    return sizes;
}

static bool decode_column(faro_bytes *rest, const struct layout *layout, duck_vector vector,
                          struct places places);

static bool decode_lists(faro_bytes *rest, const struct layout *layout, duck_vector vector,
                         struct places places)
{
    struct duck_list *lists = duckdb.vector_get_data(vector);
    const char *lengths = cut(rest, places.count * sizeof(uint32_t));
    uint64_t first = duckdb.list_vector_get_size(vector), end = first;
    for (size_t i = 0; lengths && i < places.count; i++) {
        lists[place_at(places, i)] =
            (struct duck_list){end, load32(lengths + i * sizeof(uint32_t))};
        end += lists[place_at(places, i)].length;
    }
    /* Each element takes at least a byte. */
    return lengths && end - first <= rest->size && !duckdb.list_vector_reserve(vector, end) &&
           !duckdb.list_vector_set_size(vector, end) &&
           decode_column(rest, layout->children, duckdb.list_vector_get_child(vector),
                         (struct places){NULL, first, end - first});
}

static bool decode_arrays(faro_bytes *rest, const struct layout *layout, duck_vector vector,
                          struct places places)
{
    size_t size = layout->size, count = places.count * size;
    uint32_t *elements = places.rows ? malloc((count + 1) * sizeof *elements) : NULL;
    for (size_t i = 0; elements && i < count; i++)
        elements[i] = (uint32_t)(places.rows[i / size] * size + i % size);
    bool is_whole = (elements || !places.rows) &&
                    decode_column(rest, layout->children, duckdb.array_vector_get_child(vector),
                                  (struct places){elements, places.first * size, count});
    free(elements);
    return is_whole;
}

static bool decode_values(faro_bytes *rest, const struct layout *layout, duck_vector vector,
                          struct places places)
{
    switch (layout->form) {
    case LAYOUT_FIXED:
        return !places.count ||
               decode_fixed(rest, layout->size, duckdb.vector_get_data(vector), places);
    case LAYOUT_STRING:
        return decode_strings(rest, vector, places);
    case LAYOUT_LIST:
        return decode_lists(rest, layout, vector, places);
    case LAYOUT_ARRAY:
        return decode_arrays(rest, layout, vector, places);
    case LAYOUT_STRUCT:
        break;
    }
    for (size_t i = 0; i < layout->child_count; i++)
        if (!decode_column(rest, &layout->children[i], duckdb.struct_vector_get_child(vector, i),
                           places))
            return false;
    return true;
}

static bool decode_column(faro_bytes *rest, const struct layout *layout, duck_vector vector,
                          struct places places)
{
    const char *has_nulls = cut(rest, 1);
    if (!has_nulls || !*has_nulls)
        return has_nulls && decode_values(rest, layout, vector, places);
    const char *flags = cut(rest, places.count);
    uint32_t *valid = flags ? malloc((places.count + 1) * sizeof *valid) : NULL;
    size_t count = 0;
    for (size_t i = 0; valid && i < places.count; i++) {
        if (flags[i])
            valid[count++] = (uint32_t)place_at(places, i);
        else
            set_null(vector, layout, place_at(places, i));
    }
    bool is_whole = valid && decode_values(rest, layout, vector, (struct places){valid, 0, count});
    free(valid);
    return is_whole;
}

size_t batch_rows(faro_bytes batch)
{
    return batch.size < sizeof(uint32_t) ? 0 : load32(batch.data);
}

int batch_decode(faro_bytes batch, const struct layout *row, duck_chunk chunk, size_t first_row,
                 struct error *error)
{
    struct places places = {NULL, first_row, batch_rows(batch)};
    bool is_whole = cut(&batch, sizeof(uint32_t)) && first_row + places.count <= CHUNK_ROWS;
    for (size_t i = 0; is_whole && i < row->child_count; i++)
        is_whole = decode_column(&batch, &row->children[i], duckdb.data_chunk_get_vector(chunk, i),
                                 places);
    return is_whole && !batch.size
               ? 0
               : error_set(error, "a batch of columns is damaged, or memory ran out");
}
