/* What a dataset needs besides its file: filters, the sources of a virtual one, and raw data in
 * files of its own. Where data is missing, the library gives fill values or zeros, and no error. */
#ifndef FARO_HDF5_SOURCES_H
#define FARO_HDF5_SOURCES_H

#include "hdf5/dataset.h"

/* An attribute of the root group of the file that joins a job's parts: the version of its layout.
 */
#define HDF5_JOINED_MARK "faro_joined_parts"
enum { JOINED_BY_VIRTUAL_DATASETS = 1, JOINED_WITH_RECORDS };

/* For planning: refuses a dataset that lacks anything. It notes each file that is needed, as
 * hdf5_note_files describes. */
int sources_check_all(const struct hdf5_dataset *dataset, struct error *error);
/* For a reader, whose host may have other files or another environment: only what those rows need.
 */
int sources_check_rows(const struct hdf5_dataset *dataset, uint64_t first, uint64_t end,
                       struct error *error);

#endif
