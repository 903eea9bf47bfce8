#include "base/json_text.h"
#include "cli/commands.h"
#include "cli/store_access.h"
#include "store/client/replica.h"
#include "store/client/scan.h"

#include <errno.h>

static const struct option options[] = {
    {"-files", NULL, "list every file, and not only those with a problem", .type = OPTION_FLAG},
    {"-blocks", NULL, "and each file's blocks", .type = OPTION_FLAG},
    {"-racks", NULL, "and each block's racks and volumes", .type = OPTION_FLAG,
     .alias = "-locations"},
    {"-quick", NULL, "only count replicas, and read none", .type = OPTION_FLAG},
    {"--json", NULL, "print one JSON object", .type = OPTION_FLAG},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro [-np N] fsck [PATH] [options]\n"
             "\n"
             "Checks every replica of the store's files below PATH, by default /, against its "
             "checksums.\n"
             "It reports what it found, and then repairs what it can.\n",
    .tables = OPTION_TABLES(options, store_options, file_options),
    .notes = "Exit status: 0 all data can be read; 1 some is missing, the store may be out of "
             "date, or the\n"
             "check failed; 2 bad usage.\n",
};

enum total {
    DIRECTORIES,
    FILES,
    BYTES,
    BLOCKS,
    REPLICAS,
    DAMAGED,
    UNDER_REPLICATED,
    OVER_REPLICATED,
    IN_ONE_RACK,
    MISSING_BLOCKS,
    MISSING_BYTES,
    CORRUPT_FILES,
    TOTALS
};

static const struct {
    const char *key, *label;
} totals[] = {
    [DIRECTORIES] = {"directories", "Total dirs"},
    [FILES] = {"file_count", "Total files"},
    [BYTES] = {"bytes", "Total size"},
    [BLOCKS] = {"blocks", "Total blocks"},
    [REPLICAS] = {"replicas", "Good replicas"},
    [DAMAGED] = {"damaged_replicas", "Damaged replicas"},
    [UNDER_REPLICATED] = {"under_replicated_blocks", "Under-replicated blocks"},
    [OVER_REPLICATED] = {"over_replicated_blocks", "Over-replicated blocks"},
    [IN_ONE_RACK] = {"misplaced_blocks", "Mis-replicated blocks"},
    [MISSING_BLOCKS] = {"missing_blocks", "Missing blocks"},
    [MISSING_BYTES] = {"missing_bytes", "Missing size"},
    [CORRUPT_FILES] = {"corrupt_files", "Corrupt files"},
};

struct check {
    const char *path;
    bool lists_files, lists_blocks, lists_racks, is_quick, is_json;

    struct store_overview overview;
    size_t volumes, racks; /* that are there */
    uint64_t totals[TOTALS];
    json_t *files;

    /* The file being checked. */
    const char *name;
    const struct vfs_status *status;
    size_t block_count;
    bool is_corrupt;
    struct buffer problems, lines;
    json_t *blocks;
};

/* ---- Blocks ---- */

static const char *rack_of(const struct check *check, const struct store_replica *replica)
{
    for (size_t i = 0; i < check->overview.volumes.count; i++)
        if (!strcmp(check->overview.volumes.items[i].name, replica->volume))
            return check->overview.volumes.items[i].rack;
    return DEFAULT_RACK;
}

static void list_block(struct check *check, const struct store_block *block, const char *name,
                       size_t good, bool is_readable)
{
    json_t *replicas = json_array();
    buffer_printf(&check->lines, "%zu. %s len=%" PRIu64 " Live_repl=%zu%s", check->block_count,
                  name, block->size, good, is_readable ? "" : " MISSING!");
    for (size_t i = 0; i < block->replicas.count; i++) {
        const struct store_replica *replica = &block->replicas.items[i];
        if (check->lists_racks)
            buffer_printf(&check->lines, "%s%s/%s%s%s", i ? ", " : "  [", rack_of(check, replica),
                          replica->volume, replica->damaged ? " (damaged)" : "",
                          i + 1 < block->replicas.count ? "" : "]");
        json_array_append_new(replicas,
                              json_pack("{ss so si sb}", "volume", replica->volume, "rack",
                                        json_text(rack_of(check, replica)), "rank", replica->rank,
                                        "damaged", replica->damaged));
    }
    buffer_printf(&check->lines, "\n");
    json_array_append_new(check->blocks,
                          json_pack("{ss sI sI sb so}", "block", name, "offset",
                                    (json_int_t)block->offset, "size", (json_int_t)block->size,
                                    "missing", !is_readable, "replicas", replicas));
}

static void check_block(void *context, const struct store_block *block, bool is_readable)
{
    struct check *check = context;
    size_t good = 0, problems = check->problems.size, wanted = check->status->replication;
    const char *rack = NULL;
    bool in_one_rack = check->racks > 1;
    char name[24];
    snprintf(name, sizeof name, BLOCK_NAME_FORMAT, block->id);
    for (size_t i = 0; i < block->replicas.count; i++) {
        const struct store_replica *replica = &block->replicas.items[i];
        if (replica->damaged) {
            buffer_printf(&check->problems, "%s: DAMAGED replica of %s in %s\n", check->name, name,
                          replica->volume);
            continue;
        }
        in_one_rack &= !good++ || !strcmp(rack, rack_of(check, replica));
        rack = rack_of(check, replica);
    }
    in_one_rack &= good > 1;
    if (!is_readable)
        buffer_printf(&check->problems,
                      "%s: MISSING block %s, %" PRIu64 " bytes at byte %" PRIu64 "\n", check->name,
                      name, block->size, block->offset);
    else if (good < wanted && good < check->volumes)
        buffer_printf(&check->problems, "%s: Under replicated %s: %zu of %zu replicas\n",
                      check->name, name, good, wanted);
    if (in_one_rack)
        buffer_printf(&check->problems, "%s: Mis-replicated %s: all its replicas are in %s\n",
                      check->name, name, rack);

    check->totals[BLOCKS]++;
    check->totals[REPLICAS] += good;
    check->totals[DAMAGED] += block->replicas.count - good;
    check->totals[UNDER_REPLICATED] += is_readable && good < wanted;
    check->totals[OVER_REPLICATED] += good > wanted;
    check->totals[IN_ONE_RACK] += in_one_rack;
    check->totals[MISSING_BLOCKS] += !is_readable;
    check->totals[MISSING_BYTES] += is_readable ? 0 : block->size;
    check->is_corrupt |= !is_readable;
    if (check->lists_blocks || (check->is_json && check->problems.size > problems))
        list_block(check, block, name, good, is_readable);
    check->block_count++;
}

/* ---- Files ---- */

static void report_file(struct check *check)
{
    const struct vfs_status *status = check->status;
    if (check->is_json) {
        if (check->lists_files || check->problems.size)
            json_array_append_new(check->files,
                                  json_pack("{so sI si sb sO}", "path", json_text(check->name),
                                            "size", (json_int_t)status->size, "replication",
                                            (int)status->replication, "corrupt", check->is_corrupt,
                                            "blocks", check->blocks));
        return;
    }
    if (check->lists_files)
        printf("%s %" PRIu64 " bytes, replicated: replication=%u, %zu block(s):%s\n", check->name,
               status->size, status->replication, check->block_count,
               check->problems.size ? "" : "  OK");
    fputs(buffer_text(&check->problems), stdout);
    fputs(buffer_text(&check->lines), stdout);
}

static int check_file(struct check *check, const char *path, const struct vfs_status *status,
                      struct error *error)
{
    check->name = store_bare_path(path);
    check->status = status;
    check->block_count = 0;
    check->is_corrupt = false;
    check->blocks = json_array();
    int result =
        store_scan_file(store_client_in_use(), path, !check->is_quick, check_block, check, error);
    if (!result) {
        check->totals[FILES]++;
        check->totals[BYTES] += status->size;
        check->totals[CORRUPT_FILES] += check->is_corrupt;
        report_file(check);
    }
    json_decref(check->blocks);
    buffer_truncate(&check->problems, 0);
    buffer_truncate(&check->lines, 0);
    return result;
}

/* What a server's other clients remove meanwhile is passed over. */
static int check_tree(struct check *check, const char *path, const struct vfs_status *status,
                      struct error *error)
{
    struct vfs_entries entries = {0};
    int result = status->kind == VFS_DIRECTORY ? vfs_list_entries(path, &entries, error)
                                               : check_file(check, path, status, error);
    bool has_gone = result && errno == ENOENT;
    check->totals[DIRECTORIES] += !result && status->kind == VFS_DIRECTORY;
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        char *child = vfs_join(path, entries.list.items[i].name, error);
        result = child ? check_tree(check, child, &entries.list.items[i].status, error) : -1;
        free(child);
    }
    vfs_entries_free(&entries);
    return has_gone ? 0 : result;
}

/* ---- The whole ---- */

static void count_volumes(struct check *check)
{
    const struct store_volume *volumes = check->overview.volumes.items;
    for (size_t i = 0; i < check->overview.volumes.count; i++) {
        bool is_there = volumes[i].rank >= 0 && !volumes[i].retired, is_new_rack = is_there;
        for (size_t other = 0; is_new_rack && other < i; other++)
            is_new_rack = volumes[other].rank < 0 || volumes[other].retired ||
                          strcmp(volumes[other].rack, volumes[i].rack) != 0;
        check->volumes += is_there;
        check->racks += is_new_rack;
    }
}

/* The store may also have become so during the check. */
static bool is_stale(void)
{
    return store_client_in_use()->has_read_stale;
}

static void report_totals(const struct check *check, const char *path)
{
    bool is_corrupt = check->totals[MISSING_BLOCKS];
    if (check->is_json) {
        json_t *report = json_pack("{ss sb so sb sI sI}", "status",
                                   is_corrupt   ? "corrupt"
                                   : is_stale() ? "stale"
                                                : "healthy",
                                   "stale", is_stale(), "path", json_text(path), "read_only",
                                   *check->overview.read_only != '\0', "volumes",
                                   (json_int_t)check->volumes, "racks", (json_int_t)check->racks);
        for (enum total total = 0; total < TOTALS; total++)
            json_object_set_new(report, totals[total].key,
                                json_integer((json_int_t)check->totals[total]));
        json_object_set(report, "files", check->files);
        print_versioned(report);
        json_decref(report);
        return;
    }
    const char *verdict = is_corrupt ? "CORRUPT" : is_stale() ? "STALE" : "HEALTHY";
    printf("\nStatus: %s\n Number of volumes:\t%zu\n Number of racks:\t%zu\n", verdict,
           check->volumes, check->racks);
    for (enum total total = 0; total < TOTALS; total++)
        printf(" %s:\t%" PRIu64 "%s\n", totals[total].label, check->totals[total],
               total == BYTES || total == MISSING_BYTES ? " B" : "");
    printf("\nThe filesystem under path '%s' is %s\n", path, verdict);
}

static char *resolve(const char *path, struct error *error)
{
    struct buffer whole = {0};
    append_in_store(&whole, path, strlen(path));
    char *absolute = vfs_absolute(buffer_text(&whole), error);
    buffer_free(&whole);
    return absolute;
}

static int run_check(void *context)
{
    struct check *check = context;
    struct store_frame frame;
    struct vfs_status status;
    struct error error;
    if (describe_store(&check->overview, &frame))
        return STATUS_FAILED;
    count_volumes(check);
    check->files = json_array();
    char *path = resolve(check->path, &error);
    bool failed =
        !path || vfs_stat(path, &status, &error) || check_tree(check, path, &status, &error);
    if (failed)
        fprintf(stderr, "faro: %s\n", error.message);
    else
        report_totals(check, store_bare_path(path));
    free(path);
    json_decref(check->files);
    buffer_free(&check->problems);
    buffer_free(&check->lines);
    ARRAY_FREE(&check->overview.volumes);
    store_frame_free(&frame);
    return failed || fflush(stdout) || check->totals[MISSING_BLOCKS] || is_stale()
               ? STATUS_FAILED
               : STATUS_SUCCEEDED;
}

static int parse(struct check *check, const struct arguments *arguments, struct error *error)
{
    check->path = "/";
    for (size_t i = 0; i < arguments->operands.count; i++) {
        const char *path = check->path = arguments->operands.items[i];
        if (i || !*path || *path == '-' ||
            (vfs_prefix_length(path) && vfs_scheme_of(path) != VFS_STORE))
            return error_set(error, "fsck takes one path in the store, and not '%s'", path);
    }
    check->lists_racks = argument_is_given(arguments, "-racks");
    check->lists_blocks = check->lists_racks || argument_is_given(arguments, "-blocks");
    check->lists_files = check->lists_blocks || argument_is_given(arguments, "-files");
    check->is_quick = argument_is_given(arguments, "-quick");
    check->is_json = argument_is_given(arguments, "--json");
    return 0;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {.allows_stale = true}; /* its verdict says so */
    struct check check = {0};
    struct error error;
    int status = file_request_read(&request, arguments, &error) || parse(&check, arguments, &error)
                     ? refuse_usage_of(&fsck_command, &error)
                     : run_with_store(invocation, &request, run_check, &check);
    file_request_free(&request);
    return status;
}

const struct command fsck_command = {"fsck", "check the store's files", &syntax, .run = run};
