#include "store/namenode/placement.h"

#define BALANCE_TOLERANCE 0.05

void site_map_survey(struct site_map *map)
{
    map->open_sites = map->open_hosts = map->open_racks = 0;
    for (const struct site *site = map->sites; site < map->sites + map->count; site++) {
        bool new_host = site->is_open, new_rack = site->is_open;
        for (const struct site *other = site; other-- > map->sites && (new_host || new_rack);) {
            new_host &= !other->is_open || other->host != site->host;
            new_rack &= !other->is_open || other->rack != site->rack;
        }
        map->open_sites += site->is_open;
        map->open_hosts += new_host;
        map->open_racks += new_rack;
    }
}

static double fill_with(const struct site *site, uint64_t more)
{
    return (double)(site->used + more) / (double)MAX(site->capacity, 1);
}

static bool contains(const int *sites, size_t count, int site)
{
    for (size_t i = 0; i < count; i++)
        if (sites[i] == site)
            return true;
    return false;
}

struct company {
    size_t on_host, in_rack;
};

static struct company company_of(const struct site_map *map, const int *others, size_t count,
                                 int site, int ignored)
{
    struct company company = {0};
    for (size_t i = 0; i < count; i++) {
        if (others[i] == ignored)
            continue;
        company.on_host += map->sites[others[i]].host == map->sites[site].host;
        company.in_rack += map->sites[others[i]].rack == map->sites[site].rack;
    }
    return company;
}

static bool can_take(const struct site_map *map, const struct holding *holding, int site)
{
    return map->sites[site].is_open && map->sites[site].room >= holding->size &&
           !contains(holding->held, holding->held_count, site) &&
           !contains(holding->barred, holding->barred_count, site);
}

/* Lower is better, and the first difference decides. */
struct cost {
    double parts[4];
};

static bool is_cheaper(struct cost a, struct cost b)
{
    for (size_t i = 0; i < COUNT_OF(a.parts); i++)
        if (a.parts[i] != b.parts[i])
            return a.parts[i] < b.parts[i];
    return false;
}

static struct cost cost_of_adding(const struct site_map *map, const struct holding *holding, int at)
{
    const struct site *site = &map->sites[at];
    size_t count = holding->held_count;
    double fill = fill_with(site, holding->size);
    if (!count)
        return (struct cost){
            {site->node != holding->writer_node, site->host != holding->writer_host, fill}};
    struct company company = company_of(map, holding->held, count, at, NO_SITE);
    if (count == 1 && holding->replication > 2)
        return (struct cost){{(double)company.on_host, !company.in_rack, fill}};
    return (struct cost){
        {company.in_rack == count, (double)company.on_host, (double)company.in_rack, fill}};
}

int placement_next(const struct site_map *map, const struct holding *holding)
{
    int best = NO_SITE;
    struct cost least = {0};
    for (int site = 0; site < (int)map->count; site++) {
        if (!can_take(map, holding, site))
            continue;
        struct cost cost = cost_of_adding(map, holding, site);
        if (best == NO_SITE || is_cheaper(cost, least)) {
            best = site;
            least = cost;
        }
    }
    return best;
}

struct spread {
    size_t racks, hosts;
};

static struct spread spread_of(const struct site_map *map, const struct holding *holding)
{
    struct spread spread = {0};
    for (size_t i = 0; i < holding->held_count; i++) {
        struct company company = company_of(map, holding->held, i, holding->held[i], NO_SITE);
        spread.racks += !company.in_rack;
        spread.hosts += !company.on_host;
    }
    return spread;
}

/* Lower is better: lying in one rack counts first, then sharing hosts. */
static struct cost cost_after(const struct site_map *map, const struct holding *holding,
                              struct spread spread, struct placement_step step)
{
    const int *held = holding->held;
    if (step.drop != NO_SITE) {
        struct company left = company_of(map, held, holding->held_count, step.drop, step.drop);
        spread.racks -= !left.in_rack;
        spread.hosts -= !left.on_host;
    }
    if (step.add != NO_SITE) {
        struct company met = company_of(map, held, holding->held_count, step.add, step.drop);
        spread.racks += !met.in_rack;
        spread.hosts += !met.on_host;
    }
    return (struct cost){{spread.racks < 2, -(double)spread.hosts}};
}

/* Whether the replicas lie in as many racks and hosts as the rules ask. */
static bool placement_is_spread(const struct site_map *map, const struct holding *holding)
{
    struct spread spread = spread_of(map, holding);
    return spread.racks >= MIN(MIN(holding->held_count, map->open_racks), 2) &&
           spread.hosts >= MIN(holding->held_count, map->open_hosts);
}

/* The replica that is best done without, once `added` is there. */
static int choose_drop(const struct site_map *map, const struct holding *holding, int added,
                       struct cost *least)
{
    struct spread spread = spread_of(map, holding);
    int best = NO_SITE;
    for (size_t i = 0; i < holding->held_count; i++) {
        int site = holding->held[i];
        struct cost cost = cost_after(map, holding, spread, (struct placement_step){added, site});
        cost.parts[2] = -fill_with(&map->sites[site], 0);
        if (best == NO_SITE || is_cheaper(cost, *least)) {
            best = site;
            *least = cost;
        }
    }
    least->parts[2] = 0;
    return best;
}

static const struct placement_step stay = {NO_SITE, NO_SITE};

struct placement_step placement_repair(const struct site_map *map, const struct holding *holding)
{
    struct cost after;
    if (holding->held_count < placement_goal(map, holding->replication))
        return (struct placement_step){placement_next(map, holding), NO_SITE};
    if (holding->held_count > holding->replication)
        return (struct placement_step){NO_SITE, choose_drop(map, holding, NO_SITE, &after)};
    struct placement_step step = stay;
    if (placement_is_spread(map, holding) || (step.add = placement_next(map, holding)) == NO_SITE)
        return stay;
    step.drop = choose_drop(map, holding, step.add, &after);
    return is_cheaper(after, cost_after(map, holding, spread_of(map, holding), stay)) ? step : stay;
}

double placement_mean_fill(const struct site_map *map)
{
    struct site all = {0};
    for (const struct site *site = map->sites; site < map->sites + map->count; site++) {
        all.used += site->is_open ? site->used : 0;
        all.capacity += site->is_open ? site->capacity : 0;
    }
    return fill_with(&all, 0);
}

struct placement_step placement_balance(const struct site_map *map, const struct holding *holding,
                                        double mean_fill)
{
    struct spread spread = spread_of(map, holding);
    struct cost now = cost_after(map, holding, spread, stay);
    struct placement_step best = stay;
    double best_gain = 0;
    for (int site = 0; site < (int)map->count; site++) {
        if (!can_take(map, holding, site))
            continue;
        bool is_low = fill_with(&map->sites[site], 0) < mean_fill * (1 - BALANCE_TOLERANCE);
        for (size_t i = 0; i < holding->held_count; i++) {
            struct placement_step step = {site, holding->held[i]};
            double from = fill_with(&map->sites[step.drop], 0);
            double gain = from - fill_with(&map->sites[site], holding->size);
            if (gain > best_gain && (is_low || from > mean_fill * (1 + BALANCE_TOLERANCE)) &&
                !is_cheaper(now, cost_after(map, holding, spread, step))) {
                best = step;
                best_gain = gain;
            }
        }
    }
    return best;
}

void placement_choose_journal_nodes(const struct site_map *map, bool *keeps)
{
    int chosen[JOURNAL_NODES];
    size_t count = 0;
    for (; count < MIN(JOURNAL_NODES, map->open_sites); count++) {
        struct cost least = {0};
        chosen[count] = NO_SITE;
        for (int site = 0; site < (int)map->count; site++) {
            if (!map->sites[site].is_open || contains(chosen, count, site))
                continue;
            struct company company = company_of(map, chosen, count, site, NO_SITE);
            struct cost cost = {{(double)company.in_rack, (double)company.on_host, !keeps[site]}};
            if (chosen[count] == NO_SITE || is_cheaper(cost, least)) {
                chosen[count] = site;
                least = cost;
            }
        }
    }
    for (int site = 0; site < (int)map->count; site++)
        keeps[site] = contains(chosen, count, site);
}
