/* Writes what -D object and -D attribute name, once for each slab, or else a field's rows. */
#include <faro.h>

#include <stdio.h>

static int write_whole(faro_task *task, const char *object, const char *as)
{
    const char *attribute = faro_param(task, "attribute", NULL);
    char text[64];
    size_t count = 0;
    if (*as == 'h' || *as == '1') {
        snprintf(text, sizeof text, "%.17g",
                 *as == 'h' ? faro_hdf5_has(task, object, attribute)
                            : faro_hdf5_double(task, object, attribute));
        return faro_emit(task, faro_long(0), faro_text(text));
    }
    const double *doubles = *as == 'd' ? faro_hdf5_doubles(task, object, attribute, &count) : NULL;
    const int64_t *longs = *as == 'l' ? faro_hdf5_longs(task, object, attribute, &count) : NULL;
    const faro_bytes *texts = *as == 't' ? faro_hdf5_texts(task, object, attribute, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (doubles)
            snprintf(text, sizeof text, "%.17g", doubles[i]);
        if (longs)
            snprintf(text, sizeof text, "%lld", (long long)longs[i]);
        faro_emit(task, faro_long((int64_t)i), texts ? texts[i] : faro_text(text));
    }
    return 0;
}

static int write_rows(faro_task *task, const faro_slab *slab)
{
    const char *field = faro_param(task, "field", NULL);
    size_t count;
    const double *values = faro_slab_doubles(slab, field, &count);
    const faro_exact *exact = faro_slab_exact(slab, field);
    const int64_t *lengths = faro_slab_lengths(slab, field);
    for (size_t row = 0, at = 0; values && lengths && row < slab->rows; row++) {
        for (int64_t i = 0; i < lengths[row]; i++, at++) {
            char text[64];
            snprintf(text, sizeof text, "%.17Lg",
                     exact ? (long double)exact[at].rounded + exact[at].rest : values[at]);
            faro_emit(task, faro_long(slab->first_row + (int64_t)row), faro_text(text));
        }
    }
    return 0;
}

static int map_slab(faro_task *task, const faro_slab *slab)
{
    const char *object = faro_param(task, "object", NULL);
    return object ? write_whole(task, object, faro_param(task, "as", "doubles"))
                  : write_rows(task, slab);
}

static int map_setup(faro_task *task)
{
    return faro_param(task, "early", NULL) && faro_hdf5_has(task, "/", NULL);
}

FARO_JOB(file_contents, .map_setup = map_setup, .map_slab = map_slab, .key_type = FARO_LONG,
         .reducers = FARO_MAP_ONLY);
