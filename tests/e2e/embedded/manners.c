/* Scenes on how Faro treats the program around it. */
#include "program.h"

#include <dirent.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static int count_descriptors(void)
{
    int count = 0;
    DIR *all = opendir("/proc/self/fd");
    while (all && readdir(all))
        count++;
    if (all)
        closedir(all);
    return count;
}

static void describe_process(void)
{
    struct rlimit files;
    struct rusage children;
    sigset_t blocked;
    MPI_Errhandler handler;
    mode_t mask = umask(0);
    umask(mask);
    getrlimit(RLIMIT_NOFILE, &files);
    getrusage(RUSAGE_CHILDREN, &children);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    fprintf(out, "threads %ld, children %d %ld, umask %o, files %ld, errors fatal %d, signals",
            own_status("Threads"), waitpid(-1, NULL, WNOHANG), children.ru_minflt, mask,
            (long)files.rlim_cur, handler == MPI_ERRORS_ARE_FATAL);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        fprintf(out, " %lx/%d", (unsigned long)action.sa_handler, sigismember(&blocked, number));
    }
    fprintf(out, "\n");
}

static int describe_in_callback(faro_task *task)
{
    (void)task;
    describe_process();
    return 0;
}

FARO_JOB(watched, .key_type = FARO_LONG, .value_type = FARO_LONG, .reduce = faro_sum,
         .reduce_setup = describe_in_callback);

/* The program awaits any message at all meanwhile, and must get its own. */
SCENE(guest)
{
    (void)driver;
    int received = 0, sent = 4711;
    struct rlimit files;
    MPI_Request request;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){500, files.rlim_max});
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    describe_process();
    faro_task *guest = faro_open(MPI_COMM_WORLD);
    faro_set_option(guest, "--memory", "32M");
    faro_set_option(guest, "--reducers", "4");
    faro_save(guest, "watched", emit_numbers(guest, rank, ranks), "totals");
    faro_close(guest);
    describe_process();
    MPI_Send(&sent, 1, MPI_INT, (rank + 1) % ranks, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    fprintf(out, "%d\n", received);
}

static int halve(faro_task *task, faro_bytes key, faro_bytes value)
{
    return faro_emit_double(task, key, faro_as_double(value) * faro_param_double(task, "by", 0));
}

FARO_JOB(halve, .map = halve, .value_type = FARO_DOUBLE);

SCENE(locale)
{
    setlocale(LC_ALL, "");
    faro_set_param(driver, "by", "0.5");
    if (rank == 0)
        faro_emit_double(driver, faro_text("x"), 2.5e-300);
    faro_save(driver, "halve", faro_emitted(driver), "halves");
    fprintf(out, "%.1f\n", 1.5);
}

/* ---- Several drivers ---- */

SCENE(halves)
{
    (void)driver;
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    faro_task *own = faro_open(half);
    MPI_Comm_free(&half);
    for (int round = 0; round < 5 + 10 * (rank % 2); round++)
        faro_release(faro_run(own, "group", emit_numbers(own, rank / 2, ranks / 2)));
    print_records(
        faro_run(own, rank % 2 ? "group" : "total", emit_numbers(own, rank / 2, ranks / 2)));
    faro_close(own);
}

/* Each key is summed on its rank alone, and then over all. */
SCENE(nested)
{
    faro_task *alone = faro_open(MPI_COMM_SELF);
    faro_values *sums =
        faro_data_records(faro_run(alone, "total", emit_numbers(alone, rank, ranks)));
    for (int64_t sum; faro_next_long(sums, &sum);)
        faro_emit_long(driver, faro_value_key(sums), sum);
    faro_data *totals = faro_run(driver, "total", faro_emitted(driver));
    faro_close(alone);
    print_records(totals);
}

struct thread {
    pthread_t id;
    MPI_Comm comm;
    int number;
};

static void *run_in_thread(void *argument)
{
    const struct thread *thread = argument;
    faro_task *driver = faro_open(thread->comm);
    faro_set_option(driver, "--output-format", "hdf5");
    faro_set_option(driver, "--sync", "off");
    for (int round = 0; round < 10; round++) {
        char directory[32];
        snprintf(directory, sizeof directory, "totals-%d-%d", thread->number, round);
        faro_data *totals = faro_run(driver, "total", emit_numbers(driver, rank, ranks));
        faro_save(driver, NULL, totals, directory);
        if (thread->number == 0 && round == 9)
            print_records(totals);
        /* It must fail no other thread's driver. */
        if (thread->number == 2 && round == 5)
            faro_as_long(faro_text("text"));
    }
    faro_error(driver);
    if ((faro_close(driver) != 0) != (thread->number == 2))
        abort();
    return NULL;
}

SCENE(threads)
{
    (void)driver;
    struct thread threads[3];
    for (int i = 0; i < 3; i++) {
        threads[i].number = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &threads[i].comm);
    }
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i].id, NULL, run_in_thread, &threads[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i].id, NULL);
}

/* ---- Memory over time ---- */

static void print_footprint(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    fprintf(out, "%zu %ld %ld %d\n", (size_t)(heap.uordblks + heap.hblkhd) / 1024,
            own_status("VmRSS"), own_status("VmSize"), count_descriptors());
}

SCENE(reopening)
{
    (void)driver;
    for (int round = 1; round <= 1100; round++) {
        faro_task *opened = faro_open(MPI_COMM_WORLD);
        faro_set_option(opened, "--shuffle", round % 2 ? "pull" : "alltoall");
        faro_data *totals = faro_run(opened, "total", emit_numbers(opened, rank, ranks));
        faro_data_records(totals);
        faro_run(opened, round % 3 ? "sort" : "picky", totals);
        faro_emit(opened, faro_text("left"), faro_text("over"));
        if ((faro_error(opened) != NULL) != (round % 3 == 0))
            abort();
        faro_close(opened);
        if (round == 100 || round == 1100)
            print_footprint();
    }
}

SCENE(stepping)
{
    for (int step = 1; step <= 1100; step++) {
        faro_data *totals = faro_run(driver, "total", emit_numbers(driver, rank, ranks));
        faro_values *records = faro_data_records(totals);
        for (int64_t sum; faro_next_long(records, &sum);)
            continue;
        faro_release(totals);
        if (step == 100 || step == 1100)
            print_footprint();
    }
}
