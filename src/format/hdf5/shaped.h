/* Records as one array of the shape that the job gives: a key says where its value belongs. */
#ifndef FARO_FORMAT_HDF5_SHAPED_H
#define FARO_FORMAT_HDF5_SHAPED_H

#include "format/hdf5/cell_store.h"
#include "format/output.h"
#include "hdf5/file.h"

/* Its holder frees it, also after an error. */
struct shaped_array {
    struct array_shape shape;
    struct output_request request;
    faro_type type;
    bool has_numbered_cells; /* so its keys are no indexes */
    bool takes_packed_arrays;
    struct cell_store store;
};

/* Refuses types and parameters that it cannot honour. `type` is that of the stored values, or
 * FARO_TEXT if the job has left it open. */
int shaped_begin(struct shaped_array *array, const struct output_request *request, faro_type type,
                 struct error *error);
int shaped_put(struct shaped_array *array, faro_bytes key, faro_bytes value, struct error *error);
/* Makes the dataset, with its attributes. */
int shaped_finish(struct shaped_array *array, const struct hdf5_draft *draft, bool compresses,
                  struct error *error);
void shaped_free(struct shaped_array *array);

#endif
