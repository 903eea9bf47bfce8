/* HDF5 files on any of Faro's file systems, and the library's failures as plain errors.
 *
 * The library does its I/O through a driver of ours, which takes no locks. Files that one file
 * refers to, by an external link or a virtual dataset, come through that driver too. */
#ifndef FARO_HDF5_FILE_H
#define FARO_HDF5_FILE_H

#include "base/buffer.h"
#include "hdf5/library.h"

/* Raw data in files of its own lies beside the HDF5 file, wherever the job runs. */
#define RAW_DATA_PREFIX "${ORIGIN}"

/* Takes an absolute path. Negative after an error; otherwise the caller closes it. */
hid_t hdf5_open(const char *path, struct error *error);
/* A group or a dataset, also one that is open already with RAW_DATA_PREFIX. The caller closes it.
 */
hid_t hdf5_open_object(hid_t place, const char *name);
/* Appends the path of the file that holds an object, which a link may have led out of another. */
void hdf5_path_of(hid_t object, struct buffer *path);

struct vfs_names;

/* Adds to the list the path of each file that is opened from now on, wherever links lead, until
 * this is called with NULL. A path may come more than once. */
void hdf5_note_files(struct vfs_names *paths);
/* For a file that the library opens without the driver. */
void hdf5_note_file(const char *path);

/* How many the library has open now. */
size_t hdf5_files_held(void);

/* Closes an identifier of any kind. One that is not positive is fine. */
void hdf5_close(hid_t identifier);

/* Right after a call that failed: sets the words, then the cause, and returns -1. The error is
 * permanent unless a file system failed. */
int hdf5_fail(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* The library passes over some failures to read, and is never told of failures to write, after
 * which it could not close the file. This reports the first since the last report. */
int hdf5_check_io(struct error *error);

/* A new file, whose bytes depend only on what is written. It must not move while it is open. */
struct hdf5_draft {
    hid_t file;
    char *path;
    int fd;
    uint64_t size;
    bool failed;
};

/* The library writes out of order, so a file for the store is made in `scratch` first. After an
 * error there is nothing to finish. */
int hdf5_create(struct hdf5_draft *draft, const char *path, const char *scratch,
                struct error *error);
/* Once all that is in the file has been closed. It frees the draft, also on an error. */
int hdf5_finish(struct hdf5_draft *draft, struct error *error);
/* Creation properties of the given class, without the time stamps. The caller closes them. */
hid_t hdf5_timeless(hid_t class);

#endif
