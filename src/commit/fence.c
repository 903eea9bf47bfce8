#include "commit/fence.h"

#include "base/clock.h"
#include "commit/paths.h"
#include "vfs/vfs.h"

#include <errno.h>

#define FENCED "fenced"
/* The earlier master's attempts can add files for as long as the directory is there. */
#define QUICK_ROUNDS 3
#define MOST_ROUNDS 200
#define PAUSE (50 * MILLISECOND)

/* NFS says ESTALE of what has been removed while in use. */
static bool has_gone(void)
{
    return errno == ENOENT || errno == ESTALE;
}

struct epoch_contents {
    bool has_staging, has_fenced;
};

/* By listing, which asks the server where looking a name up would not. */
static int look_into_epoch(const char *output, uint32_t epoch, struct epoch_contents *contents,
                           struct error *error)
{
    struct vfs_names names = {0};
    bool failed =
        vfs_list(path_of(EPOCH_DIRECTORY_FORMAT, output, epoch).text, &names, error) && !has_gone();
    *contents = (struct epoch_contents){0};
    for (size_t i = 0; i < names.list.count; i++) {
        contents->has_staging |= !strcmp(names.list.items[i], STAGING);
        contents->has_fenced |= !strcmp(names.list.items[i], FENCED);
    }
    vfs_names_free(&names);
    return failed ? -1 : 0;
}

static int report_takeover(const char *output, struct error *error)
{
    error_set(error, "another master has taken over %s", output);
    errno = EEXIST;
    return -1;
}

int output_confirm_epoch(const char *output, uint32_t epoch, struct error *error)
{
    struct epoch_contents contents;
    if (look_into_epoch(output, epoch, &contents, error))
        return -1;
    return contents.has_staging ? 0 : report_takeover(output, error);
}

bool output_is_fenced_off(const char *output, uint32_t epoch)
{
    struct epoch_contents contents;
    return !look_into_epoch(output, epoch, &contents, &(struct error){0}) && !contents.has_staging;
}

int output_claim_epoch(const char *output, uint32_t epoch, struct error *error)
{
    return vfs_make_directory(path_of(EPOCH_DIRECTORY_FORMAT, output, epoch).text, error);
}

/* ---- Taking a staging directory apart ---- */

struct fencer {
    const char *output;
    uint32_t epoch;
    size_t moved;
    struct error *error;
};

/* For a call that has failed: whether it only met another host at work. Another round follows. */
static bool met_another(void)
{
    return has_gone() || errno == ENOTEMPTY || errno == EEXIST || errno == EBUSY;
}

/* Each thing that could be published moves, whole, into the fencer's own staging directory. If it
 * were deleted, the earlier master could publish half of it, and NFS would leave a name behind for
 * a file that is still open. */
static int vacate(struct fencer *fencer, const char *directory)
{
    struct vfs_names names = {0};
    bool failed = vfs_list(directory, &names, fencer->error) && !met_another();
    for (size_t i = 0; !failed && i < names.list.count; i++) {
        struct path from = path_of("%s/%s", directory, names.list.items[i]);
        struct path to = path_of(
            "%s/left-%zu", in_epoch(fencer->output, fencer->epoch, STAGING).text, fencer->moved++);
        failed = ends_with(from.text, SET_SUFFIX)
                     ? vacate(fencer, from.text)
                     : vfs_rename(from.text, to.text, fencer->error) && !met_another();
    }
    vfs_names_free(&names);
    return failed || (vfs_remove(directory, fencer->error) && !met_another()) ? -1 : 0;
}

/* The rename comes first, as the one step by which the earlier master can tell. */
static int shut_out(struct fencer *fencer, uint32_t earlier)
{
    const char *output = fencer->output;
    struct path fenced = in_epoch(output, earlier, FENCED);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct epoch_contents contents;
        if (look_into_epoch(output, earlier, &contents, fencer->error))
            return -1;
        if (!contents.has_staging && !contents.has_fenced)
            return 0;
        if (round && output_confirm_epoch(output, fencer->epoch, fencer->error))
            return -1;
        if (round >= QUICK_ROUNDS)
            clock_sleep(PAUSE);
        if ((contents.has_staging &&
             vfs_rename(in_epoch(output, earlier, STAGING).text, fenced.text, fencer->error) &&
             !met_another()) ||
            vacate(fencer, fenced.text))
            return -1;
    }
    return error_set(fencer->error,
                     "cannot shut out an earlier run, since %s stays in use; end that run, and "
                     "resume again",
                     fenced.text);
}

/* This epoch's staging is made before the others are listed. So of two masters that fence at once,
 * the later epoch finds the earlier one's staging, or the earlier one sees the later and gives up.
 */
int output_fence(const char *output, uint32_t epoch, struct error *error)
{
    struct fencer fencer = {output, epoch, .error = error};
    epoch_list epochs = {0};
    bool failed = vfs_make_directory(in_epoch(output, epoch, STAGING).text, error) ||
                  list_epochs(output, &epochs, error);
    bool outranked = !failed && epochs.count && epochs.items[epochs.count - 1] > epoch;
    for (size_t i = 0; !failed && i < epochs.count && epochs.items[i] < epoch; i++)
        failed = shut_out(&fencer, epochs.items[i]);
    ARRAY_FREE(&epochs);
    if (failed || !outranked)
        return failed ? -1 : 0;
    vfs_remove_tree(in_epoch(output, epoch, STAGING).text, error);
    return report_takeover(output, error);
}

/* ---- Tidying up ---- */

void output_clear_staging(const char *output, uint32_t epoch)
{
    struct error ignored;
    /* Moved first, so that an attempt which is not dead yet can add nothing. */
    vfs_rename(in_epoch(output, epoch, STAGING).text, in_epoch(output, epoch, FENCED).text,
               &ignored);
    for (; epoch > 0; epoch--)
        vfs_remove_tree(in_epoch(output, epoch, FENCED).text, &ignored);
}

/* A later master writes only after its fence, so what was listed before that is not its own. */
int output_remove_unless_fenced(const char *output, uint32_t epoch, const char *tree,
                                struct error *error)
{
    struct vfs_status status;
    if (vfs_stat(tree, &status, error) || status.kind != VFS_DIRECTORY || status.is_link)
        return vfs_remove(tree, error) && !has_gone() ? -1 : 0;
    struct vfs_names names = {0};
    struct epoch_contents own = {0};
    bool failed = (vfs_list(tree, &names, error) && !has_gone()) ||
                  look_into_epoch(output, epoch, &own, error);
    for (size_t i = 0; !failed && own.has_staging && i < names.list.count; i++)
        failed = output_remove_unless_fenced(
            output, epoch, path_of("%s/%s", tree, names.list.items[i]).text, error);
    vfs_names_free(&names);
    return failed || (own.has_staging && vfs_remove(tree, error) && !met_another()) ? -1 : 0;
}
