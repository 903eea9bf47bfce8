#include "hdf5/file.h"

#include "base/system/descriptor.h"
#include "hdf5/conversions.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#define PRIVATE_DRIVER_NUMBER 391 /* 256 to 511 need no registration */
#define MOST_OPEN_INPUTS 64
#define COPIED_PIECE MIB

/* This file's statics belong to the driver. The library has one for the process, and calls it with
 * no context, also for the files that it opens by itself. */

/* ---- Failures ---- */

static struct error io_failure;
static bool has_io_failure;

static void note_io_failure(const struct error *error)
{
    if (!has_io_failure)
        io_failure = *error;
    has_io_failure = true;
}

int hdf5_check_io(struct error *error)
{
    if (!has_io_failure)
        return 0;
    has_io_failure = false;
    *error = io_failure;
    return -1;
}

/* The innermost entry has the cause. */
static herr_t choose_cause(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (entry->desc && !depth)
        buffer_printf(cause, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    return 0;
}

/* Such as "bad version number for datatype message" and "bad superblock version number". */
static bool is_of_later_format(const char *cause)
{
    return (starts_with(cause, "bad ") && strstr(cause, "version")) ||
           starts_with(cause, "unknown datatype class");
}

int hdf5_fail(struct error *error, const char *format, ...)
{
    struct buffer words = {0}, cause = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&words, format, arguments);
    va_end(arguments);
    h5.Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, choose_cause, &cause);
    if (is_of_later_format(buffer_text(&cause)))
        buffer_printf(&cause,
                      ". Unless it is damaged, it takes a newer HDF5 than the %d.%d.%d that Faro "
                      "was built with%s",
                      H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE,
                      H5_VERS_MAJOR < 2 ? "; complex numbers take 2.0" : "");
    if (!hdf5_check_io(error))
        error_permanent(error, "%s%s%s", buffer_text(&words), cause.size ? ": " : "",
                        buffer_text(&cause));
    buffer_free(&words);
    buffer_free(&cause);
    return -1;
}

void hdf5_close(hid_t identifier)
{
    if (identifier > 0)
        h5.Idec_ref(identifier);
}

/* ---- The driver ---- */

struct driven_file {
    H5FD_t base;
    struct hdf5_draft *draft; /* NULL for a file that is read */
    struct vfs_file *input;   /* NULL while it has given up its descriptor */
    uint64_t input_size;
    haddr_t allocated;
    char path[];
};

static struct hdf5_draft *being_created;
static size_t files_held;

size_t hdf5_files_held(void)
{
    return files_held;
}

static struct vfs_names *noted_paths;

void hdf5_note_files(struct vfs_names *paths)
{
    noted_paths = paths;
}

void hdf5_note_file(const char *path)
{
    struct error error = {0};
    if (noted_paths && !vfs_names_add(noted_paths, path)) {
        error_no_memory(&error);
        note_io_failure(&error);
    }
}

/* One read of a virtual dataset can hold more sources than a process may have descriptors. */
static struct driven_file *open_inputs[MOST_OPEN_INPUTS];

static void close_input(struct driven_file *file)
{
    for (size_t i = 0; i < MOST_OPEN_INPUTS; i++)
        if (open_inputs[i] == file)
            open_inputs[i] = NULL;
    vfs_close(file->input, NULL);
    file->input = NULL;
}

static int open_input(struct driven_file *file, struct error *error)
{
    static size_t oldest;
    if (file->input)
        return 0;
    if (!(file->input = vfs_open(file->path, VFS_READ, error)))
        return -1;
    if (open_inputs[oldest])
        close_input(open_inputs[oldest]);
    open_inputs[oldest] = file;
    oldest = (oldest + 1) % MOST_OPEN_INPUTS;
    return 0;
}

/* The library finds a file's neighbours only from a name that starts with a slash, so a URI is
 * given one. */
static const char *path_in_name(const char *name)
{
    return *name == '/' && vfs_prefix_length(name + 1) ? name + 1 : name;
}

static H5FD_t *driver_open(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)flags, (void)access, (void)most;
    const char *path = path_in_name(name);
    struct driven_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    struct error error;
    if (!file)
        return NULL;
    memcpy(file->path, path, strlen(path) + 1);
    file->draft = being_created;
    if (file->draft || !open_input(file, &error)) {
        file->input_size = file->input ? vfs_size(file->input) : 0;
        files_held++;
        hdf5_note_file(path);
        return &file->base;
    }
    /* The library looks in several places for a file that another names. */
    if (errno != ENOENT && errno != ENOTDIR)
        note_io_failure(&error);
    free(file);
    return NULL;
}

static herr_t driver_close(H5FD_t *base)
{
    close_input((struct driven_file *)base);
    files_held--;
    free(base);
    return 0;
}

static int driver_compare(const H5FD_t *a, const H5FD_t *b)
{
    return strcmp(((const struct driven_file *)a)->path, ((const struct driven_file *)b)->path);
}

static herr_t driver_features(const H5FD_t *base, unsigned long *features)
{
    (void)base;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t driver_allocated(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const struct driven_file *)base)->allocated;
}

static herr_t driver_allocate(H5FD_t *base, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((struct driven_file *)base)->allocated = end;
    return 0;
}

static haddr_t driver_size(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    const struct driven_file *file = (const struct driven_file *)base;
    return file->draft ? file->draft->size : file->input_size;
}

static void spoil(struct hdf5_draft *draft)
{
    struct error error;
    error_system(&error, "cannot write %s", draft->path);
    note_io_failure(&error);
    draft->failed = true;
}

static herr_t driver_read(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                          size_t size, void *data)
{
    (void)transfer;
    struct driven_file *file = (struct driven_file *)base;
    struct error error;
    haddr_t end = driver_size(base, kind);
    size_t present = offset < end ? MIN(size, end - offset) : 0;
    memset((char *)data + present, 0, size - present);
    if (!present)
        return 0;
    if (file->draft) {
        if (!read_all_at(file->draft->fd, data, present, offset))
            return 0;
        spoil(file->draft);
    } else if (open_input(file, &error) || vfs_read(file->input, data, present, offset, &error)) {
        note_io_failure(&error);
    } else {
        return 0;
    }
    return -1;
}

static herr_t driver_write(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                           size_t size, const void *data)
{
    (void)kind, (void)transfer;
    struct hdf5_draft *draft = ((struct driven_file *)base)->draft;
    if (!draft)
        return -1;
    if (!draft->failed && write_all_at(draft->fd, data, size, offset))
        spoil(draft);
    draft->size = MAX(draft->size, offset + size);
    return 0;
}

static herr_t driver_truncate(H5FD_t *base, hid_t transfer, hbool_t closing)
{
    (void)transfer, (void)closing;
    struct driven_file *file = (struct driven_file *)base;
    if (!file->draft || file->draft->size == file->allocated)
        return 0;
    if (ftruncate(file->draft->fd, (off_t)file->allocated))
        spoil(file->draft);
    file->draft->size = file->allocated;
    return 0;
}

/* File access properties that choose the driver. They last until the library is closed. */
static hid_t driver_properties;

static herr_t driver_terminate(void)
{
    driver_properties = 0;
    return 0;
}

static hid_t driver_access(struct error *error)
{
    static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
        .version = H5FD_CLASS_VERSION,
        .value = PRIVATE_DRIVER_NUMBER,
#endif
        .name = "faro",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .terminate = driver_terminate,
        .open = driver_open,
        .close = driver_close,
        .cmp = driver_compare,
        .query = driver_features,
        .get_eoa = driver_allocated,
        .set_eoa = driver_allocate,
        .get_eof = driver_size,
        .read = driver_read,
        .write = driver_write,
        .truncate = driver_truncate,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    if (hdf5_load(error))
        return -1;
    if (driver_properties)
        return driver_properties;
    if (!hdf5_add_conversions())
        return hdf5_fail(error, "the HDF5 library does not take Faro's conversions");
    hid_t access = h5.Pcreate(h5.P_CLS_FILE_ACCESS_ID);
    if (h5.Pset_driver(access, h5.FDregister(&driver), NULL) < 0)
        return hdf5_fail(error, "the HDF5 library does not take Faro's file driver");
    return driver_properties = access;
}

/* ---- Reading ---- */

/* Returns -1. The error already says what the library made of the file. */
static int explain_stranger(const char *path, struct error *error)
{
    char head[4] = {0};
    struct error failure;
    struct vfs_file *file = vfs_open(path, VFS_READ, error);
    if (!file)
        return -1;
    if (!vfs_size(file))
        error_permanent(error, "%s is empty, and so is no HDF5 file", path);
    else if (!vfs_read(file, head, sizeof head, 0, &failure) && !memcmp(head, "CDF", 3))
        error_permanent(
            error, "%s is classic NetCDF, not HDF5; convert it with nccopy -k nc4 OLD.nc NEW.nc",
            path);
    else if (!memcmp(head, "\016\003\023\001", sizeof head))
        error_permanent(error, "%s is HDF4, not HDF5; h4toh5 converts it", path);
    else if (strstr(error->message, "signature not found"))
        error_permanent(error, "%s is not an HDF5 file", path);
    vfs_close(file, NULL);
    return -1;
}

hid_t hdf5_open(const char *path, struct error *error)
{
    hid_t access = driver_access(error);
    if (access < 0)
        return -1;
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", vfs_prefix_length(path) ? "/" : "", path);
    hid_t file = h5.Fopen(buffer_text(&name), H5F_ACC_RDONLY, access);
    buffer_free(&name);
    if (file >= 0)
        return file;
    hdf5_fail(error, "cannot open %s as HDF5", path);
    return error->permanent ? explain_stranger(path, error) : -1;
}

hid_t hdf5_open_object(hid_t place, const char *name)
{
    hid_t access = h5.Pcreate(h5.P_CLS_DATASET_ACCESS_ID);
    h5.Pset_efile_prefix(access, RAW_DATA_PREFIX);
    hid_t object = h5.Oopen(place, name, H5P_DEFAULT);
    if (object < 0)
        object = h5.Dopen2(place, name, access);
    hdf5_close(access);
    /* Closing has cleared the cause, which the caller may want to report. */
    return object < 0 ? h5.Oopen(place, name, H5P_DEFAULT) : object;
}

void hdf5_path_of(hid_t object, struct buffer *path)
{
    char name[PATH_MAX] = "";
    h5.Fget_name(object, name, sizeof name);
    buffer_printf(path, "%s", path_in_name(name));
}

/* ---- Writing ---- */

hid_t hdf5_timeless(hid_t class)
{
    hid_t properties = h5.Pcreate(class);
    h5.Pset_obj_track_times(properties, false);
    return properties;
}

static int open_descriptor(const char *path, const char *scratch, struct error *error)
{
    if (vfs_scheme_of(path) == VFS_LOCAL) {
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        return fd < 0 ? error_system(error, "cannot create %s", path) : fd;
    }
    int fd = open_nameless_file(scratch, error);
    return fd < 0 ? error_prefix(error, "cannot make a draft of %s", path) : fd;
}

int hdf5_create(struct hdf5_draft *draft, const char *path, const char *scratch,
                struct error *error)
{
    hid_t access = driver_access(error);
    *draft = (struct hdf5_draft){.fd = access < 0 ? -1 : open_descriptor(path, scratch, error)};
    if (draft->fd < 0)
        return -1;
    draft->path = strdup(path);
    hid_t creation = hdf5_timeless(h5.P_CLS_FILE_CREATE_ID);
    being_created = draft;
    draft->file = draft->path ? h5.Fcreate(path, H5F_ACC_TRUNC, creation, access) : -1;
    being_created = NULL;
    if (draft->file < 0) {
        hdf5_fail(error, "cannot create %s", path);
        close(draft->fd);
        free(draft->path);
    }
    hdf5_close(creation);
    return draft->file < 0 ? -1 : 0;
}

static int copy_into_place(const struct hdf5_draft *draft, struct error *error)
{
    char *piece = malloc(COPIED_PIECE);
    if (!piece)
        return error_no_memory(error);
    struct vfs_file *file = vfs_open(draft->path, VFS_CREATE, error);
    int status = file ? 0 : -1;
    for (uint64_t done = 0; !status && done < draft->size; done += COPIED_PIECE) {
        size_t size = MIN(COPIED_PIECE, draft->size - done);
        status = read_all_at(draft->fd, piece, size, done)
                     ? error_system(error, "cannot read the draft of %s", draft->path)
                     : vfs_write(file, piece, size, error);
    }
    free(piece);
    if (!status)
        return vfs_close(file, error);
    vfs_abandon(file);
    return -1;
}

int hdf5_finish(struct hdf5_draft *draft, struct error *error)
{
    int status = h5.Fclose(draft->file) < 0 ? hdf5_fail(error, "cannot write %s", draft->path)
                                            : hdf5_check_io(error);
    if (!status && draft->failed)
        status = error_set(error, "%s is incomplete, since a write to it failed", draft->path);
    if (!status && vfs_scheme_of(draft->path) != VFS_LOCAL)
        status = copy_into_place(draft, error);
    if (close(draft->fd) && !status)
        status = error_system(error, "cannot write %s", draft->path);
    free(draft->path);
    return status;
}
