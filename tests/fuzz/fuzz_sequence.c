/* SequenceFiles: whole, in two splits, and as the data or the index of a MapFile.
 * Seeds: hadoop/seq/[emt]*.seq hadoop/mapfile/[a-z]*.map/[di]* */
#include "format/hadoop/map_file.h"
#include "format/hadoop/sequence.h"
#include "fuzz.h"

#define LIMIT MIB
#define MOST_RECORDS 2000

static struct error error;

static void read_range(struct input_range range)
{
    struct sequence_reader reader;
    int status = sequence_open(&reader, range.path, LIMIT, &error) ||
                         sequence_keep_to(&reader, &range, &error)
                     ? -1
                     : 1;
    faro_bytes key, value;
    for (int records = 0; status > 0 && records < MOST_RECORDS; records++)
        if ((status = sequence_next_key(&reader, &key, &error)) > 0 &&
            (sequence_value(&reader, &value, &error) ||
             sequence_make_text(&reader, &key, &value, &error)))
            status = -1;
    REQUIRE(status >= 0 || (error.permanent && strstr(error.message, range.path)));
    sequence_close(&reader);
}

static void write_sound_file(const char *path, const char *value_class)
{
    struct sequence_writer writer;
    struct sequence_layout layout = {.key_class = "Text", .value_class = value_class};
    REQUIRE(!sequence_create(&writer, path, &layout, &error));
    for (int64_t i = 0; i < 3; i++)
        REQUIRE(
            !sequence_append(&writer, bytes_of(&"afk"[i], 1), faro_long(78 + 2000 * i), &error));
    REQUIRE(!sequence_finish(&writer, &error));
}

static void look_up(const char *file, const char *role, const char *other_role)
{
    char directory[64], path[128];
    snprintf(directory, sizeof directory, "map-%d", (int)getpid());
    REQUIRE(!vfs_make_directory(directory, &error));
    snprintf(path, sizeof path, "%s/%s", directory, role);
    REQUIRE(!link(file, path));
    snprintf(path, sizeof path, "%s/%s", directory, other_role);
    write_sound_file(path, "LongWritable");

    struct map_files *files = map_files_open(directory, LIMIT, &error);
    faro_bytes value;
    for (const char *key = "0gg~b"; files && *key; key++)
        REQUIRE(map_files_get(files, bytes_of(key, 1), 0, &value, &error) >= 0 || error.permanent);
    map_files_close(files);
    REQUIRE(!vfs_remove_tree(directory, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(".seq", bytes_of(data, size));
    read_range((struct input_range){path, 0, size / 2});
    read_range((struct input_range){path, size / 2, size - size / 2});
    look_up(path, MAP_FILE_DATA, MAP_FILE_INDEX);
    look_up(path, MAP_FILE_INDEX, MAP_FILE_DATA);
    unlink(path);
    return 0;
}
