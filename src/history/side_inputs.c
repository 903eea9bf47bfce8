#include "history/side_inputs.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"
#include "format/files/stamp.h"
#include "format/hadoop/map_file.h"

#include <inttypes.h>
#include <stdio.h>

#define ALLOWANCE MIB

struct side_input {
    const char *path;
    struct short_text key;
    uint64_t hash;
};

static void put(struct buffer *to, const char *path, uint64_t key, uint64_t hash)
{
    wire_put_string(to, path);
    wire_put(to, key);
    wire_put(to, hash);
}

static bool next(faro_bytes *described, struct side_input *input)
{
    struct wire from = {*described, false};
    input->path = wire_get_string(&from);
    snprintf(input->key.text, sizeof input->key.text, "%016" PRIx64, wire_get(&from));
    input->hash = wire_get(&from);
    *described = from.rest;
    return !from.failed;
}

static bool stamp_what_stands_for(const char *path, struct file_stamp *stamp)
{
    static const char *const inside[] = {"", "/" MAP_FILE_DATA, "/part-r-00000/" MAP_FILE_DATA,
                                         "/part-00000/" MAP_FILE_DATA};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(inside); i++) {
        struct buffer file = {0};
        struct error ignored;
        buffer_printf(&file, "%s%s", path, inside[i]);
        found = !stamp_take_of_path(stamp, buffer_text(&file), ALLOWANCE, &ignored);
        buffer_free(&file);
        stamp->hashed = i ? 0 : stamp->hashed;
    }
    return found;
}

void side_input_describe(const char *path, uint32_t step, struct buffer *to)
{
    struct file_stamp stamp = {0};
    if (!stamp_what_stands_for(path, &stamp))
        return;
    uint64_t key = hash_chain(hash_bytes(faro_text(path)), step);
    put(to, path, key, hash_chain(stamp.hash, stamp.size));
    if (stamp.hashed < stamp.size)
        put(to, path, hash_chain(key, stamp.host), (uint64_t)stamp.modified_ns);
}

const char *side_inputs_find_change(json_t *logged, faro_bytes described)
{
    for (struct side_input input; next(&described, &input);) {
        json_t *earlier = json_object_get(logged, input.key.text);
        if (earlier && hash_field(earlier, "hash") != input.hash)
            return input.path;
    }
    return NULL;
}

bool side_inputs_next_event(json_t *logged, faro_bytes *described, json_t **event)
{
    for (struct side_input input;
         json_object_size(logged) < SIDE_INPUTS_OF_JOB && next(described, &input);) {
        if (json_object_get(logged, input.key.text))
            continue;
        *event = json_pack("{ss ss so so}", "event", "side_input", "key", input.key.text, "path",
                           json_text(input.path), "hash", json_hash(input.hash));
        return true;
    }
    return false;
}
