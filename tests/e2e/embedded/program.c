/* program SCENE [OPTION VALUE]... */
#include "program.h"

int rank, ranks;
FILE *out;

static struct {
    const char *name;
    void (*play)(faro_task *driver);
} scenes[64];
static int scene_count;

void add_scene(const char *name, void (*play)(faro_task *driver))
{
    scenes[scene_count].name = name;
    scenes[scene_count++].play = play;
}

long number(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

faro_data *emit_numbers(faro_task *driver, int of_rank, int of_ranks)
{
    long records = number("RECORDS", 1000), keys = number("KEYS", 100);
    long share = of_ranks > 2 && of_rank ? of_rank - 1 : of_rank;
    long shares = of_ranks - (of_ranks > 2);
    for (long i = records * share / shares; i < records * (share + 1) / shares; i++)
        if (of_ranks < 3 || of_rank != 1)
            faro_emit_long(driver, faro_long(i * 7919 % keys - keys / 2), i);
    return faro_emitted(driver);
}

void print_records(faro_data *data)
{
    faro_values *records = faro_data_records(data);
    for (int64_t value; faro_next_long(records, &value);)
        fprintf(out, "%lld %lld\n", (long long)faro_as_long(faro_value_key(records)),
                (long long)value);
}

long own_status(const char *field)
{
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, field, strlen(field)))
            value = strtol(line + strlen(field) + 1, NULL, 10);
    if (status)
        fclose(status);
    return value;
}

int main(int argc, char **argv)
{
    int threading;
    char name[32];
    MPI_Init_thread(&argc, &argv, number("THREADS", 0) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(name, sizeof name, "out.%d", rank);
    out = fopen(name, "w");

    faro_task *driver = faro_open(MPI_COMM_WORLD);
    for (int i = 2; i + 1 < argc; i += 2)
        faro_set_option(driver, argv[i], argv[i + 1]);
    int scene = 0;
    while (scene < scene_count && strcmp(scenes[scene].name, argv[1]) != 0)
        scene++;
    if (scene == scene_count)
        return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    scenes[scene].play(driver);
    if (!number("CARELESS", 0))
        faro_error(driver);
    if (faro_close(driver))
        fprintf(out, "failed: %s\n", faro_error(NULL));

    fclose(out);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
