/* The file threads, which run the production file actions on real files. The linker sends their
 * calls of the file system through here. So a call can fail, be a rank's last, or stall while all
 * else goes on, rival masters too; and each change of the output is seen as it is made. */
#include "parts.h"
#include "vfs/vfs.h"
#include "wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LOG_CHECK_PERCENT 3

void disk_create(struct sim *sim)
{
    const char *parent = access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm";
    snprintf(sim->directory, sizeof sim->directory, "%s/faro-sim-XXXXXX", parent);
    must(mkdtemp(sim->directory));
}

void disk_destroy(struct sim *sim)
{
    must(!vfs_remove_tree(sim->directory, &(struct error){0}));
}

bool digest_write(const char *path, uint64_t digest)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    must(fd < 0 || (write(fd, &digest, sizeof digest) == sizeof digest && !close(fd)));
    return fd >= 0;
}

uint64_t digest_read(const char *path)
{
    uint64_t digest = 0;
    int fd = open(path, O_RDONLY);
    must(fd < 0 || (read(fd, &digest, sizeof digest) == sizeof digest && !close(fd)));
    return digest;
}

static struct error part_path(const struct sim_job *job, uint32_t part)
{
    struct error path;
    error_set(&path, "%s/part-%c-%05u", job->output,
              job->model->steps[OUTPUT_STEP].reducers ? 'r' : 'm', part);
    return path;
}

uint64_t read_part(const struct sim_job *job, uint32_t part)
{
    return digest_read(part_path(job, part).message);
}

void remove_first_part(struct sim_job *job)
{
    job->lacks_removed_part |= !unlink(part_path(job, 0).message);
}

void make_earlier_output(const struct sim_job *job)
{
    struct error path;
    error_set(&path, "%s/" LOG_DIRECTORY, job->destination);
    must(!vfs_make_directories(path.message, &(struct error){0}));
    error_set(&path, "%s/" SUCCESS_MARK, job->destination);
    must(digest_write(path.message, 0));
}

/* ---- Calls of the file system ---- */

struct caller {
    struct rank *rank; /* NULL unless a file action is calling */
    struct sim_job *job;
    const struct file_action *action;
};

/* The functions that the linker puts in between get no context. */
static struct caller current;

struct call {
    struct caller caller;
    bool has_effect, fails;
};

static void suffer(struct call *call, struct rank *rank, const struct mishap *mishap)
{
    struct sim *sim = rank->sim;
    if (mishap->type == MISHAP_STALL || mishap->type == MISHAP_FREEZE) {
        trace(rank, "its file thread stalls for %s", format_duration(mishap->duration).text);
        if (mishap->type == MISHAP_FREEZE)
            rank_pause(rank, mishap->duration);
        run_until(sim, sim->now + mishap->duration);
        call->has_effect = rank->state != RANK_CRASHED;
    } else if (mishap->type == MISHAP_CRASH_IN_CALL) {
        rank_crash(rank);
    } else {
        trace(rank, "a call of the file system fails");
        sim->had_file_failure = call->fails = true;
        call->has_effect = mishap->type == MISHAP_FAILURE_AFTER_EFFECT;
    }
}

static struct call begin_call(void)
{
    struct rank *rank = current.rank;
    struct call call = {current, .has_effect = !rank || rank->state != RANK_CRASHED};
    current.rank = NULL;
    struct mishap *mishap = rank && call.has_effect ? rank->file_mishap : NULL;
    if (mishap && !mishap->file_calls--) {
        rank->file_mishap = NULL;
        suffer(&call, rank, mishap);
    }
    call.fails |= rank && rank->state == RANK_CRASHED;
    return call;
}

static int end_call(struct call call, int status, struct error *error)
{
    current = call.caller;
    if (!call.fails)
        return status;
    if (error)
        error_set(error, "the disk has failed");
    errno = EIO;
    return -1;
}

static const char *name_in_output(const struct sim_job *job, const char *path)
{
    size_t size = strlen(job->output);
    return starts_with(path, job->output) && path[size] == '/' && !strchr(path + size + 1, '/')
               ? path + size + 1
               : NULL;
}

static void see_rename(struct caller caller, const char *from, const char *to, bool succeeded)
{
    struct sim_job *job = caller.job;
    struct sim *sim = caller.rank->sim;
    const char *name =
        name_in_output(job, to) ? name_in_output(job, to) : name_in_output(job, from);
    uint32_t epoch = caller.action->epoch;
    if (succeeded && !strcmp(from, job->destination))
        require(sim, job->has_success_mark && !is_delivered(job), "a good output is moved away");
    if (name && !succeeded && epoch < job->fenced_below)
        remark(caller.rank, "is refused a rename after a later fence");
    if (!name || !succeeded)
        return;
    trace(caller.rank, "epoch %u changes %s", epoch, name);
    require(sim, epoch >= job->fenced_below, "epoch %u changes %s after epoch %u has fenced", epoch,
            name, job->fenced_below);
    require(sim, !job->has_success_mark, "%s is changed after _SUCCESS", name);
    job->has_success_mark |= !strcmp(name, "_SUCCESS");
}

WRAPPER(int, vfs_rename, const char *from, const char *to, struct error *error)
{
    struct call call = begin_call();
    int status = call.has_effect ? __real_vfs_rename(from, to, error) : -1, cause = errno;
    if (call.caller.rank && call.has_effect)
        see_rename(call.caller, from, to, !status);
    errno = cause;
    return end_call(call, status, error);
}

WRAPPER(int, vfs_rename_exclusive, const char *from, const char *to, struct error *error)
{
    struct call call = begin_call();
    struct sim_job *job = call.caller.job;
    int status = call.has_effect ? __real_vfs_rename_exclusive(from, to, error) : -1, cause = errno;
    if (call.caller.rank && !status && !strcmp(from, job->work)) {
        require(call.caller.rank->sim, job->has_success_mark && !is_delivered(job),
                "an unfinished job replaces the output");
        remark(call.caller.rank, "replaces the earlier output");
        memcpy(job->output, job->destination, sizeof job->output);
    }
    errno = cause;
    return end_call(call, status, error);
}

WRAPPER(int, vfs_write, struct vfs_file *file, const void *data, size_t size, struct error *error)
{
    struct call call = begin_call();
    struct rank *rank = call.caller.rank;
    if (call.fails && call.has_effect && random_chance(&rank->sim->random, 70)) {
        size = (size_t)random_between(&rank->sim->random, 0, (int64_t)size);
        remark(rank, "tears a line of the log");
    }
    return end_call(call, call.has_effect ? __real_vfs_write(file, data, size, error) : -1, error);
}

WRAPPER(int, vfs_sync, struct vfs_file *file, struct error *error)
{
    (void)file;
    return end_call(begin_call(), 0, error);
}

WRAPPER(struct vfs_file *, vfs_open, const char *path, enum vfs_mode mode, struct error *error)
{
    struct call call = begin_call();
    struct vfs_file *file = call.has_effect ? __real_vfs_open(path, mode, error) : NULL;
    if (call.fails)
        vfs_close(file, NULL);
    return end_call(call, 0, error) ? NULL : file;
}

WRAPPER(int, vfs_stat, const char *path, struct vfs_status *status, struct error *error)
{
    struct call call = begin_call();
    return end_call(call, __real_vfs_stat(path, status, error), error);
}

WRAPPER(int, vfs_list, const char *path, struct vfs_names *names, struct error *error)
{
    struct call call = begin_call();
    return end_call(call, call.fails ? -1 : __real_vfs_list(path, names, error), error);
}

#define WRAP_CHANGE(name)                                                                          \
    WRAPPER(int, name, const char *path, struct error *error)                                      \
    {                                                                                              \
        struct call call = begin_call();                                                           \
        return end_call(call, call.has_effect ? __real_##name(path, error) : -1, error);           \
    }

WRAP_CHANGE(vfs_make_directory)
WRAP_CHANGE(vfs_make_directories)
WRAP_CHANGE(vfs_remove)
WRAP_CHANGE(vfs_remove_tree)

/* ---- The threads ---- */

static void await_turn(struct rank *rank, int job)
{
    post(rank->sim, random_delay(rank->sim, rank->sim->scenario->file_delay),
         (struct happening){HAPPENING_FILE_TURN, rank->index, .job = job});
}

void file_thread_add(struct rank *rank, struct file_action *action)
{
    struct file_thread *thread = &rank->jobs[action->job - 1].thread;
    referee_see_lines(rank, action);
    must(ARRAY_PUSH(&thread->queue, action)); /* NOLINT(bugprone-sizeof-expression) */
    if (!thread->is_busy)
        await_turn(rank, (int)action->job - 1);
    thread->is_busy = true;
}

static void see_result(struct rank *rank, struct sim_job *job, const struct file_action *action)
{
    static const char *const names[] = {"inspect", "claim",   "fence",   "append",
                                        "prepare", "publish", "discard", "remove",
                                        "check",   "commit",  "close",   "deliver"};
    struct sim *sim = rank->sim;
    if (action->type != FILE_CHECK || action->replays || action->is_fenced_off)
        trace(rank, "job %d, epoch %u: file %s %s %s%s%.*s", (int)action->job, action->epoch,
              names[action->type], buffer_text(&action->path), buffer_text(&action->cause),
              action->lines.size ? "\n" : "", (int)MAX(action->lines.size, 1) - 1,
              buffer_text(&action->lines));
    note_paths(sim, buffer_text(&action->lines));
    if (action->outcome == FILE_EPOCH_TAKEN)
        remark(rank, "finds its epoch taken");
    if (action->type == FILE_REMOVE && strstr(action->path.data, "/step-"))
        remark(rank, "removes an old save");
    if (action->type == FILE_FENCE && action->outcome == FILE_DONE)
        job->fenced_below = MAX(job->fenced_below, action->epoch);
    /* Replaying is dear, so it is done mostly where the log and the parts can differ. */
    if (action->outcome != FILE_DONE || sim->traces ||
        (action->type == FILE_PUBLISH && (action->epoch > 1 || job->model->random_count)) ||
        (action->lines.size && (uint64_t)sim->now % 100 < LOG_CHECK_PERCENT))
        referee_check_log(sim, job);
}

void file_thread_take_turn(struct rank *rank, int job)
{
    struct file_thread *thread = &rank->jobs[job].thread;
    struct file_action *action = thread->queue.items[thread->next++];
    current = (struct caller){rank, &rank->sim->jobs[job], action};
    file_action_run(action, &thread->files);
    current.rank = NULL;
    see_result(rank, &rank->sim->jobs[job], action);
    post(rank->sim, 0, (struct happening){HAPPENING_FILE_DONE, rank->index, .file = action});
    thread->is_busy = thread->next < thread->queue.count;
    if (thread->is_busy)
        await_turn(rank, job);
}
