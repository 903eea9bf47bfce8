#include "sql/tables/text/sample.h"

#include "format/text/reader.h"
#include "sql/job.h"

/* As many rows as DuckDB takes, and more where they are short. */
#define SAMPLED_ROWS 20480
#define SAMPLED_FILES 64
#define PLACES 32
#define LEAST_AT_PLACE (64 * KIB)
#define MOST_AT_PLACE MIB

struct sampling {
    const struct table *table;
    uint64_t rows; /* or ALL_RECORDS */
    uint64_t most_at_place;
    const struct input_file *largest;
    uint64_t bytes; /* of the files that are sampled */

    int (*read)(struct stretch *stretch, void *context, struct error *error);
    void *context;
    volatile uint64_t *activity;
    double rows_read, bytes_read;
};

bool stretch_take_row(struct stretch *stretch, size_t size)
{
    if (stretch->activity)
        ++*stretch->activity;
    stretch->rows++;
    stretch->bytes += size + 1;
    return stretch->bytes / stretch->places < stretch->most_at_place &&
           (stretch->rows / stretch->places < stretch->rows_at_place ||
            stretch->bytes / stretch->places < LEAST_AT_PLACE);
}

int check_top_is_text(const struct input_range *range, const struct params *params,
                      struct error *error)
{
    if (range->start)
        return 0;
    struct vfs_file *file = vfs_open(range->path, VFS_READ, error);
    int status = file ? check_is_text(range->path, file, params, error) : -1;
    vfs_close(file, NULL);
    return status;
}

static int read_sample_size(struct sampling *sampling, struct error *error)
{
    const struct params *params = &sampling->table->params;
    const char *size = params_get(params, SQL_SAMPLE_SIZE);
    bool is_all = size && !strcmp(size, "-1");
    sampling->rows = is_all ? ALL_RECORDS : SAMPLED_ROWS;
    sampling->most_at_place = size ? UINT64_MAX : MOST_AT_PLACE;
    return is_all || (!params_get_count(params, SQL_SAMPLE_SIZE, &sampling->rows, error) &&
                      sampling->rows)
               ? 0
               : error_permanent(error, "sample_size must be a number of rows, or -1 for all");
}

static bool is_sampled(const struct sampling *sampling, size_t index)
{
    const struct table *table = sampling->table;
    const struct input_file *file = &table->files.files.items[index];
    size_t most = SAMPLED_FILES * MAX(sampling->rows / SAMPLED_ROWS, 1);
    return file->size && (file == sampling->largest || is_spread_file(table, index, most) ||
                          params_is_on(&table->params, SQL_UNION_BY_NAME));
}

static int read_stretch(struct sampling *sampling, const struct input_file *file,
                        struct input_range range, uint64_t places, struct error *error)
{
    struct stretch stretch = {range,
                              range.length == file->size ? places : 1,
                              places,
                              sampling->rows / PLACES,
                              sampling->most_at_place,
                              sampling->activity,
                              .expansion = 1};
    struct vfs_pin pin;
    vfs_pin_size(&pin, file->path, file->size);
    int status = sampling->read(&stretch, sampling->context, error);
    vfs_unpin(&pin);
    sampling->rows_read += (double)stretch.rows;
    sampling->bytes_read += (double)stretch.bytes / (stretch.expansion > 0 ? stretch.expansion : 1);
    return status;
}

/* The last stretch is the file's very end, where the newest rows are. */
static int sample_file(struct sampling *sampling, const struct input_file *file,
                       struct error *error)
{
    const struct codec *codec;
    uint64_t places = MAX((uint64_t)((double)file->size / (double)sampling->bytes * PLACES), 1);
    if (codec_for_input(file->path, &sampling->table->params, &codec, error))
        return -1;
    if (codec || sampling->rows == ALL_RECORDS || file->size <= places * LEAST_AT_PLACE)
        return read_stretch(sampling, file, (struct input_range){file->path, 0, file->size}, places,
                            error);
    uint64_t last = file->size - MIN(file->size / 2, LEAST_AT_PLACE), steps = MAX(places - 1, 1);
    for (uint64_t i = 0; i <= steps; i++) {
        uint64_t start = i == steps ? last : last / steps * i;
        uint64_t end = i == steps ? file->size : i + 1 == steps ? last : start + last / steps;
        if (read_stretch(sampling, file, (struct input_range){file->path, start, end - start},
                         places, error))
            return -1;
    }
    return 0;
}

int take_sample(struct table *table, struct duck *duck,
                int (*read)(struct stretch *stretch, void *context, struct error *error),
                void *context, struct error *error)
{
    const struct input_file *files = table->files.files.items;
    struct sampling sampling = {table, .largest = largest_file(table), .read = read,
                                .context = context, .activity = duck->activity};
    if (read_sample_size(&sampling, error))
        return -1;
    for (size_t i = 0; i < table->files.files.count; i++)
        sampling.bytes += is_sampled(&sampling, i) ? files[i].size : 0;
    for (size_t i = 0; i < table->files.files.count; i++)
        if (is_sampled(&sampling, i) && sample_file(&sampling, &files[i], error))
            return -1;
    table->rows = (uint64_t)(sampling.rows_read / MAX(sampling.bytes_read, 1) *
                             (double)table->files.total_bytes);
    return 0;
}
