#include "store/namespace/edit_log.h"

#include "store/namespace/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define KIND "Faro edit log"
#define VERSION 1

struct log_file_name edits_file_name(struct log_name name)
{
    struct log_file_name file;
    snprintf(file.text, sizeof file.text, "edits-%" PRIu64 "-%" PRIu64 "-%" PRIu64, name.epoch,
             name.image_epoch, name.image_edits);
    return file;
}

struct log_file_name image_file_name(struct log_name name)
{
    struct log_file_name file;
    snprintf(file.text, sizeof file.text, "image-%" PRIu64 "-%" PRIu64, name.image_epoch,
             name.image_edits);
    return file;
}

static uint64_t next_number(const char **text)
{
    const char *dash = strchr(*text, '-');
    if (!dash)
        return 0;
    *text = dash + 1;
    return strtoull(*text, NULL, 10);
}

bool parse_edits_file_name(const char *text, struct log_name *name)
{
    const char *rest = text;
    name->epoch = next_number(&rest);
    name->image_epoch = next_number(&rest);
    name->image_edits = next_number(&rest);
    return !strcmp(text, edits_file_name(*name).text);
}

bool parse_image_file_name(const char *text, struct log_name *name)
{
    const char *rest = text;
    name->epoch = name->image_epoch = next_number(&rest);
    name->image_edits = next_number(&rest);
    return !strcmp(text, image_file_name(*name).text);
}

static bool log_name_is_later(struct log_name a, struct log_name b)
{
    if (a.epoch != b.epoch)
        return a.epoch > b.epoch;
    return a.image_edits != b.image_edits ? a.image_edits > b.image_edits
                                          : a.image_epoch > b.image_epoch;
}

void edit_log_put_header(struct buffer *to, struct log_name name, uint64_t inherited)
{
    size_t start = checked_record_begin(to);
    record_put_format(to, KIND, VERSION);
    wire_put_string(to, edits_file_name(name).text);
    wire_put(to, inherited);
    checked_record_end(to, start);
}

void edit_log_put_batch(struct buffer *to, faro_bytes edits, uint64_t edit_count)
{
    size_t start = checked_record_begin(to);
    wire_put(to, edit_count);
    buffer_append(to, edits.data, edits.size);
    checked_record_end(to, start);
}

static int take_header(faro_bytes *file, struct log_name name, uint64_t *inherited,
                       struct error *error)
{
    struct wire body;
    errno = EBADMSG;
    if (checked_record_take(file, &body) != RECORD_WHOLE ||
        record_check_format(&body, KIND, VERSION, error))
        return -1;
    if (strcmp(wire_get_string(&body), edits_file_name(name).text) != 0)
        return -1;
    *inherited = wire_get(&body);
    return 0;
}

int edit_log_examine(struct log_copy *copy, faro_bytes file, struct error *error)
{
    uint64_t inherited = 0;
    bool has_header = !take_header(&file, copy->name, &inherited, error), intact = has_header;
    if (!intact && errno == EMEDIUMTYPE)
        return -1;
    copy->batches = bytes_of(file.data, 0);
    copy->reached = copy->seen = copy->name.image_edits;
    while (file.size) {
        struct wire body;
        if (checked_record_take(&file, &body) != RECORD_WHOLE) {
            intact = false;
            file = bytes_after(file, 1);
            continue;
        }
        uint64_t edit_count = wire_get(&body);
        copy->seen = MAX(copy->seen, edit_count);
        if (intact) {
            copy->reached = edit_count;
            copy->batches.size = (size_t)(file.data - copy->batches.data);
        }
    }
    copy->seen = MAX(copy->seen, inherited);
    copy->is_whole = has_header && copy->reached >= inherited;
    return 0;
}

bool log_copy_is_better(const struct log_copy *a, const struct log_copy *b)
{
    uint64_t apart = MAX(a->name.epoch, b->name.epoch) - MIN(a->name.epoch, b->name.epoch);
    if (a->is_whole != b->is_whole && apart < RECOVERY_LEAP &&
        (a->is_whole ? a->reached >= b->reached : b->reached >= a->reached))
        return a->is_whole;
    if (a->name.epoch == b->name.epoch && a->reached != b->reached)
        return a->reached > b->reached;
    return log_name_is_later(a->name, b->name);
}

bool log_copy_proves_loss(const struct log_copy *other, const struct log_copy *chosen)
{
    return other->name.epoch >= chosen->name.epoch && other->seen > chosen->reached;
}

int edit_log_replay(struct namespace *tree, faro_bytes batches, struct error *error)
{
    for (struct wire batch; checked_record_take(&batches, &batch) == RECORD_WHOLE;) {
        uint64_t edit_count = wire_get(&batch);
        int code = 0;
        while (!code && batch.rest.size) {
            struct store_edit edit;
            store_edit_decode(&edit, &batch);
            code = batch.failed ? EBADMSG : namespace_apply(tree, &edit);
        }
        if (code || tree->edit_count != edit_count) {
            errno = code ? code : EBADMSG;
            return error_system(error, "edit %" PRIu64 " does not fit", tree->edit_count + 1);
        }
    }
    return 0;
}
