#include "net/topology.h"

#include "base/system/descriptor.h"
#include "base/units.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_SIZE (16 * MIB)
#define SEPARATORS " \t,;"

struct rack_line {
    const char *who, *rack;
};

struct rack_table {
    struct buffer text;
    ARRAY(struct rack_line) lines;
};

static int parse_line(struct rack_table *table, char *line, struct error *error)
{
    line[strcspn(line, "#")] = '\0';
    const char *who = strtok_r(line, SEPARATORS, &line);
    const char *rack = who ? strtok_r(NULL, SEPARATORS, &line) : NULL;
    if (!who)
        return 0;
    if (!rack || strtok_r(NULL, SEPARATORS, &line))
        return error_permanent(error, "expected a host and its rack, such as 'node7 /rack2'");
    if (strlen(rack) > RACK_NAME_SIZE - 2)
        return error_permanent(error, "a rack's name may have %d bytes", RACK_NAME_SIZE - 2);
    return ARRAY_PUSH(&table->lines, (struct rack_line){who, rack}) ? 0 : error_no_memory(error);
}

static int read_table(struct rack_table *table, const char *path, struct error *error)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), result = 0;
    if (fd >= 0 && !fstat(fd, &status) &&
        (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_FILE_SIZE))
        result = error_permanent(error, "the topology %s is not a file of at most %s", path,
                                 format_size(MAX_FILE_SIZE).text);
    else if (fd < 0 || read_to_end(fd, &table->text))
        result = error_system(error, "cannot read the topology %s", path);
    if (fd >= 0)
        close(fd);
    if (!result && strlen(buffer_text(&table->text)) != table->text.size)
        return error_permanent(error, "the topology %s is not UTF-8 text", path);
    char *next = table->text.data;
    if (next && starts_with(next, BYTE_ORDER_MARK))
        next += strlen(BYTE_ORDER_MARK);
    for (size_t number = 1; !result && next && *next; number++) {
        char *line = next, *end = line + strcspn(line, "\r\n");
        next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (parse_line(table, line, error))
            result = error_prefix(error, "%s, line %zu", path, number);
    }
    return result;
}

static void free_table(struct rack_table *table)
{
    buffer_free(&table->text);
    ARRAY_FREE(&table->lines);
}

int topology_check(struct topology_options options, struct error *error)
{
    struct rack_table table = {0};
    if (options.file && options.racks)
        return error_permanent(error, "--racks and --topology contradict each other");
    int status = options.file ? read_table(&table, options.file, error) : 0;
    free_table(&table);
    return status;
}

static bool names_host(const char *pattern, const struct peer *peer)
{
    const char *full_name = peer->system_host;
    char short_name[sizeof peer->system_host];
    snprintf(short_name, sizeof short_name, "%.*s", (int)strcspn(full_name, "."), full_name);
    return !fnmatch(pattern, full_name, FNM_CASEFOLD) ||
           !fnmatch(pattern, short_name, FNM_CASEFOLD) ||
           !fnmatch(pattern, peer->host, FNM_CASEFOLD);
}

/* The first line that fits counts. */
static bool look_up(const struct rack_table *table, const struct peer *peer, int rank,
                    struct rank_site *site)
{
    for (size_t i = 0; i < table->lines.count; i++) {
        struct rack_line line = table->lines.items[i];
        uint64_t number;
        bool names_rank = parse_count(line.who, &number);
        if (names_rank ? number != (uint64_t)rank : !names_host(line.who, peer))
            continue;
        site->rack_is = names_rank ? RACK_PRETENDED : RACK_OF_HOST;
        snprintf(site->rack_name, sizeof site->rack_name, "/%s", line.rack + (*line.rack == '/'));
        return true;
    }
    return false;
}

/* "top.switch2.node4" is in the rack "/top/switch2". */
static void take_slurm_address(const struct peer *peer, struct rank_site *site)
{
    const char *node = strrchr(peer->slurm_address, '.');
    if (!node)
        return;
    site->rack_is = RACK_OF_HOST;
    snprintf(site->rack_name, sizeof site->rack_name, "/%.*s", (int)(node - peer->slurm_address),
             peer->slurm_address);
    for (char *dot = site->rack_name; (dot = strchr(dot, '.'));)
        *dot = '/';
}

static void number_site(const struct world *world, struct rank_site *sites, int rank)
{
    struct rank_site *site = &sites[rank];
    site->host = site->rack = rank;
    /* Going backwards finds a neighbour soon, since launchers fill one host after another. */
    for (int other = rank - 1; other >= 0 && (site->host == rank || site->rack == rank); other--) {
        if (world->peers[other].machine == world->peers[rank].machine)
            site->host = sites[other].host;
        if (site->rack == rank && !strcmp(sites[other].rack_name, site->rack_name))
            site->rack = sites[other].rack;
    }
    site->node = site->rack_is == RACK_PRETENDED ? rank : site->host;
}

struct rank_site *topology_find(const struct world *world, struct topology_options options,
                                struct error *error)
{
    struct rack_table table = {0};
    struct rank_site *sites = calloc((size_t)world->size, sizeof *sites);
    int status = !sites         ? error_no_memory(error)
                 : options.file ? read_table(&table, options.file, error)
                                : 0;
    for (int rank = 0; !status && rank < world->size; rank++) {
        const struct peer *peer = &world->peers[rank];
        struct rank_site *site = &sites[rank];
        *site = (struct rank_site){.rack_name = DEFAULT_RACK};
        if (options.racks) {
            site->rack_is = RACK_PRETENDED;
            snprintf(site->rack_name, sizeof site->rack_name, "/rack%" PRIu64,
                     (uint64_t)rank % options.racks);
        } else if (!options.file) {
            take_slurm_address(peer, site);
        } else if (!look_up(&table, peer, rank, site)) {
            status = error_permanent(error,
                                     "the topology %s has no rack for rank %d on %s; add a line "
                                     "for it, or end with '* " DEFAULT_RACK "'",
                                     options.file, rank, peer->host);
        }
        number_site(world, sites, rank);
    }
    free_table(&table);
    if (!status)
        return sites;
    free(sites);
    return NULL;
}
