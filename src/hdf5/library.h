/* The HDF5 library, loaded when it is first used. Linking it would cost every process of every job
 * about 8 ms, because distributions build it with libcurl and some thirty libraries more.
 *
 * After hdf5_load, H5Fopen is h5.Fopen and H5T_NATIVE_DOUBLE is h5.T_NATIVE_DOUBLE. */
#ifndef FARO_HDF5_LIBRARY_H
#define FARO_HDF5_LIBRARY_H

#include "base/error.h"

#include <hdf5.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5Tdevelop.h>
#endif

/* Constants such as H5F_ACC_RDONLY would otherwise call into the library. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN

#if !H5_VERSION_GE(1, 12, 0)
#define H5Treclaim H5Dvlen_reclaim
#endif

/* clang-format off */
#if H5_VERSION_GE(2, 0, 0)
#define HDF5_NEWER_FUNCTIONS(X) X(Tcomplex_create) X(Tconvert)
#else
#define HDF5_NEWER_FUNCTIONS(X)
#endif

#define HDF5_FUNCTIONS(X) \
    X(dont_atexit) X(free_memory) X(open) \
    X(Aclose) X(Acreate2) X(Aexists) X(Aexists_by_name) X(Aget_space) X(Aget_type) X(Aopen) \
    X(Aiterate_by_name) X(Aopen_by_name) X(Aread) X(Awrite) \
    X(Dclose) X(Dcreate2) X(Dget_create_plist) X(Dget_space) X(Dget_type) X(Dopen2) X(Dread) \
    X(Dset_extent) X(Dwrite) \
    X(Eget_auto2) X(Eset_auto2) X(Ewalk2) \
    X(FDregister) X(Fclose) X(Fcreate) X(Fflush) X(Fget_file_image) X(Fget_name) X(Fopen) \
    X(Gclose) X(Gcreate2) \
    X(Idec_ref) X(Iget_type) \
    X(Lexists) X(Lget_val) X(Lvisit) X(Lvisit_by_name) \
    X(Oopen) \
    X(Pclose) X(Pcreate) X(Pfill_value_defined) X(Pget_chunk) X(Pget_external) \
    X(Pget_external_count) X(Pget_fill_time) X(Pget_fill_value) X(Pget_filter2) X(Pget_layout) \
    X(Pget_nfilters) X(Pget_virtual_count) X(Pget_virtual_dsetname) X(Pget_virtual_filename) \
    X(Pget_virtual_srcspace) X(Pget_virtual_vspace) \
    X(Pset_buffer) X(Pset_chunk) X(Pset_chunk_cache) X(Pset_deflate) \
    X(Pset_driver) X(Pset_efile_prefix) X(Pset_fapl_core) X(Pset_obj_track_times) X(Pset_shuffle) \
    X(Pset_vlen_mem_manager) \
    X(Rcreate) X(Rdereference2) \
    X(Sclose) X(Screate_simple) X(Sget_regular_hyperslab) X(Sget_select_bounds) \
    X(Sget_select_npoints) X(Sget_select_type) X(Sget_simple_extent_dims) \
    X(Sget_simple_extent_npoints) X(Sselect_hyperslab) \
    X(Tarray_create2) X(Tclose) X(Tcopy) X(Tcreate) X(Tenum_create) X(Tenum_insert) \
    X(Tequal) X(Tget_array_dims2) X(Tget_class) \
    X(Tget_ebias) X(Tget_fields) \
    X(Tget_member_index) X(Tget_member_name) X(Tget_member_type) X(Tget_nmembers) X(Tget_sign) \
    X(Tget_size) X(Tget_strpad) X(Tget_super) X(Tinsert) X(Tis_variable_str) X(Tregister) \
    X(Treclaim) X(Tset_cset) X(Tset_size) X(Tvlen_create) \
    X(Zfilter_avail) HDF5_NEWER_FUNCTIONS(X)

#define HDF5_IDENTIFIERS(X) \
    X(P_CLS_DATASET_ACCESS_ID) X(P_CLS_DATASET_CREATE_ID) X(P_CLS_DATASET_XFER_ID) \
    X(P_CLS_FILE_ACCESS_ID) X(P_CLS_FILE_CREATE_ID) X(P_CLS_GROUP_CREATE_ID) \
    X(T_C_S1) X(T_STD_REF_OBJ) \
    X(T_NATIVE_B8) X(T_NATIVE_B16) X(T_NATIVE_B32) X(T_NATIVE_B64) \
    X(T_NATIVE_INT8) X(T_NATIVE_INT16) X(T_NATIVE_INT32) X(T_NATIVE_INT64) \
    X(T_NATIVE_UINT8) X(T_NATIVE_UINT16) X(T_NATIVE_UINT32) X(T_NATIVE_UINT64) \
    X(T_NATIVE_FLOAT) X(T_NATIVE_DOUBLE) X(T_NATIVE_LDOUBLE)
/* clang-format on */

#define HDF5_FUNCTION_FIELD(name) __typeof__(H5##name) *name; /* NOLINT(bugprone-macro-*) */
#define HDF5_IDENTIFIER_FIELD(name) hid_t name;

extern struct hdf5_library {
    HDF5_FUNCTIONS(HDF5_FUNCTION_FIELD)
    HDF5_IDENTIFIERS(HDF5_IDENTIFIER_FIELD)
} h5;

/* It may be called again. The library then prints no errors, and is for one thread. */
int hdf5_load(struct error *error);

/* For a thread of a program that may use the library too, or run Faro in other threads. From then
 * on hdf5_load waits for its turn, which lasts until the library is handed back, with no file open.
 */
void hdf5_share_with_program(void);
void hdf5_hand_back(void);

#endif
