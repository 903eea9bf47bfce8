/* A dataset's element type as Faro holds it in memory: packed, in this machine's byte order, and
 * flattened into runs of plain values. */
#ifndef FARO_HDF5_ELEMENT_H
#define FARO_HDF5_ELEMENT_H

#include "base/buffer.h"
#include "hdf5/library.h"

/* The integers of each sign are in order of size. */
enum run_kind {
    RUN_INT8,
    RUN_INT16,
    RUN_INT32,
    RUN_INT64,
    RUN_UINT8,
    RUN_UINT16,
    RUN_UINT32,
    RUN_UINT64,
    RUN_FLOAT,
    RUN_DOUBLE,
    RUN_FIXED_STRING,
    RUN_STRING_POINTER,
    RUN_SEQUENCE /* an hvl_t */
};

#define INTEGER_KINDS(X)                                                                           \
    X(RUN_INT8, int8_t)                                                                            \
    X(RUN_INT16, int16_t)                                                                          \
    X(RUN_INT32, int32_t)                                                                          \
    X(RUN_INT64, int64_t)                                                                          \
    X(RUN_UINT8, uint8_t) X(RUN_UINT16, uint16_t) X(RUN_UINT32, uint32_t) X(RUN_UINT64, uint64_t)
#define FLOAT_KINDS(X) X(RUN_FLOAT, float) X(RUN_DOUBLE, double)
#define NUMBER_KINDS(X) INTEGER_KINDS(X) FLOAT_KINDS(X)

/* Values of one kind, side by side. */
struct value_run {
    char *field; /* such as "position.x"; empty outside a compound */
    enum run_kind kind;
    H5T_str_t padding;
    size_t offset, size, count; /* `size` is that of one value */
    const struct element *item; /* of a sequence; it holds no sequence itself */
};

/* Its holder frees it, also after an error. */
struct element {
    hid_t type; /* in which the library is asked for it, before any unpacking */
    size_t size, values;
    bool has_pointers, has_sequences;
    ARRAY(struct value_run) runs;
    ARRAY(struct element *) items; /* of its sequences */
};

/* `fields` chooses and orders a compound's members, with commas between; NULL takes them all. A
 * type that has no values to give is a permanent error that names it. */
int element_describe(struct element *element, hid_t stored, const char *fields,
                     struct error *error);
void element_free(struct element *element);

/* Makes an element of one value stand for another kind of value. Its type stays. */
void element_recast(struct element *element, enum run_kind kind, size_t size);

/* Whether the run is that field, or lies within it. Every run lies within NULL. */
bool run_is_in_field(const struct value_run *run, const char *field);
/* Whether the run is a sequence with values in that field. */
bool run_is_sequence_in(const struct value_run *run, const char *field);
bool element_has_field(const struct element *element, const char *field);

#endif
