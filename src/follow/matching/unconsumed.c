/* Whether a file of which nothing is consumed is new, or a copy, a replacement or a missed
 * rotation. */
#include "follow/matching/matcher.h"
#include "follow/matching/names.h"

/* ---- Files of the input ---- */

/* The original may have been truncated since it was matched, and then the copy is all that is left
 * of it. 1 if it is a copy, 0 if not, or -1. */
static int try_original(const struct matcher *matcher, const struct sighting *file,
                        const struct sighting *original)
{
    const struct listing_to_match *listing = matcher->listing;
    const struct match *of_original = match_of(matcher, original);
    struct likeness likeness = {.has_all = true};
    if (!original->is_input && !of_original->role)
        return 0;
    int is_copy = listing->is_copy(listing->context, file, original, matcher->error);
    if (is_copy > 0) {
        match_of(matcher, file)->role = ROLE_WAITS_AS_COPY;
        match_of(matcher, file)->original = original->path;
    }
    if (is_copy || of_original->role != ROLE_CONTINUES)
        return is_copy;
    if (compare_to_entry(matcher, original, of_original->entry, &likeness))
        return -1;
    return likeness.has_all ? 0 : error_set(matcher->error, "%s has changed", original->path);
}

/* A copy that rotation is making, or a compressed one, must not count beside its original. */
static int find_original(const struct matcher *matcher, const struct sighting *file)
{
    struct found found = name_index_find(&matcher->file_names, plain_name(file->path), 0);
    struct earlier_names names;
    const struct sighting *other;
    int status = 0;
    while (!status && (other = next_file(matcher, &found)))
        if (match_of(matcher, other)->role == ROLE_CONTINUES ||
            (file->is_compressed && !other->is_compressed))
            status = try_original(matcher, file, other);
    for (earlier_names_begin(&names, file->path); !status && earlier_names_next(&names);)
        for (found = name_index_find(&matcher->file_names, names.name, 0);
             !status && (other = next_file(matcher, &found));)
            status = try_original(matcher, file, other);
    return status;
}

int64_t time_of_last_change(const struct file_facts *facts, int64_t now)
{
    return MIN(now, (facts->changed_ns ? facts->changed_ns : facts->modified_ns) / 1000);
}

/* A file that is being written again may yet come to have the consumed bytes. */
static bool is_in_doubt(const struct matcher *matcher, const struct sighting *file,
                        const struct ledger_entry *earlier, struct likeness likeness)
{
    const struct ledger_entry *own = match_of(matcher, file)->entry;
    int64_t now = matcher->listing->now;
    int64_t changed_at =
        own && own->watch.changed_at && have_same_content(&own->facts, &file->facts)
            ? own->watch.changed_at
            : now;
    return !earlier->gone_at || now - earlier->gone_at < TIME_OF_DOUBT ||
           (likeness.is_part && now - changed_at < TIME_OF_DOUBT);
}

static int judge_replacement(const struct matcher *matcher, const struct sighting *file,
                             struct ledger_entry *earlier)
{
    struct match *match = match_of(matcher, file);
    bool has_its_path = !strcmp(file->path, earlier->path);
    struct likeness likeness;
    if (compare_to_entry(matcher, file, earlier, &likeness))
        return -1;
    bool conflicts =
        earlier->consumed.is_whole && has_its_path ? !earlier->was_absent : likeness.shares_some;
    /* A missed generation is not the earlier file written again, and is not judged twice. */
    bool is_unlike = !likeness.has_all && !likeness.is_part;
    if (likeness.is_hollow ||
        (!conflicts && (!has_its_path || (!file->is_input && !match->entry && is_unlike))))
        return 0;
    match->other = earlier;
    match->remark = REPLACES;
    match->role = is_in_doubt(matcher, file, earlier, likeness) ? ROLE_WAITS_IN_DOUBT
                  : conflicts                                   ? ROLE_CONFLICTS
                                                                : ROLE_IS_NEW;
    return 0;
}

/* By the entries that last had its path, with any codec's extension or none. */
static int judge_by_predecessors(const struct matcher *matcher, const struct sighting *file)
{
    struct match *match = match_of(matcher, file);
    struct found found = name_index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *entry; !match->other && (entry = next_entry(matcher, &found));) {
        struct likeness likeness = {0};
        if (!consumed_of(entry) || entry->is_superseded)
            continue;
        if (is_orphan(matcher, entry) ? judge_replacement(matcher, file, entry)
                                      : !strcmp(file->path, entry->path) &&
                                            compare_to_entry(matcher, file, entry, &likeness))
            return -1;
        if (likeness.has_all && !likeness.is_hollow)
            *match = (struct match){ROLE_IS_NEW, REPEATS_START, match->entry, .other = entry};
    }
    return 0;
}

static int judge_as_input(const struct matcher *matcher, const struct sighting *file)
{
    match_of(matcher, file)->role = file->is_draft ? ROLE_WAITS_AS_DRAFT : ROLE_IS_NEW;
    if (file->is_draft || !file->facts.size)
        return 0;
    int is_copy = find_original(matcher, file);
    return is_copy ? MIN(is_copy, 0) : judge_by_predecessors(matcher, file);
}

/* ---- Files that had an input's name only between two listings ---- */

bool is_fresh(const struct sighting *file, const struct match *match)
{
    return file->is_input && !file->is_compressed && !file->is_draft &&
           match->role != ROLE_CONTINUES &&
           (!match->entry || !have_same_content(&match->entry->facts, &file->facts));
}

/* What speaks for a file outside the input having been rotated from a certain name. */
struct descent {
    const char *path; /* that name, if it is an input's */
    uint32_t argument;
    struct found generations;     /* the entries that have begun with it */
    const struct sighting *fresh; /* that has it now */
    bool is_stirred;              /* something has just happened there that left no fingerprint */
    bool rotates;                 /* to names like the file's */
    bool has_older, has_newer;    /* generations than the file, as they were last seen */
};

static struct descent trace_descent(const struct matcher *matcher, const struct sighting *file,
                                    const struct earlier_names *names)
{
    struct descent descent = {
        .generations = name_index_find(&matcher->entry_names, names->name, BY_FIRST_PATH)};
    struct found found = descent.generations;
    for (const struct ledger_entry *entry; (entry = next_entry(matcher, &found));) {
        const struct sighting *now = fate_of(matcher, entry)->file;
        bool is_older = entry->facts.modified_ns < file->facts.modified_ns, has_insertion;
        descent.path = entry->first_path;
        descent.argument = entry->argument;
        descent.is_stirred |= !now && !entry->gone_at && !consumed_of(entry);
        descent.rotates |= now && is_rotated_name(now->path, entry->first_path, &has_insertion) &&
                           has_insertion == names->had_insertion;
        descent.has_older |= is_older;
        descent.has_newer |= !is_older;
    }
    found = name_index_find(&matcher->file_names, names->name, 0);
    for (const struct sighting *now; (now = next_file(matcher, &found));) {
        if (!is_fresh(now, match_of(matcher, now)))
            continue;
        descent.path = now->path;
        descent.argument = now->argument;
        descent.fresh = now;
        descent.is_stirred = true;
    }
    return descent;
}

/* Before a first rotation has been seen, run-2.csv may well be nothing to run.csv. */
static enum remark weigh_descent(const struct descent *descent, const struct sighting *file,
                                 bool has_insertion)
{
    const struct sighting *fresh = descent->fresh;
    bool has_refilled = fresh && fresh->facts.size;
    if (descent->rotates && descent->has_older)
        return WAS_MISSED;
    if (!descent->is_stirred || descent->has_newer)
        return NO_REMARK;
    if (!descent->has_older)
        return has_insertion && has_refilled ? NO_REMARK : MAY_BE_MISSED;
    return has_insertion || (has_refilled && fresh->facts.modified_ns < file->facts.modified_ns)
               ? MAY_BE_MISSED
               : WAS_MISSED;
}

/* 1 if the file is a backup of that generation, 0 if not, or -1. */
static int is_backup(const struct matcher *matcher, const struct sighting *file,
                     const struct ledger_entry *generation)
{
    const struct listing_to_match *listing = matcher->listing;
    const struct sighting *now = fate_of(matcher, generation)->file;
    struct likeness likeness = {0};
    if (now)
        return listing->is_copy(listing->context, file, now, matcher->error);
    if (consumed_of(generation) && compare_to_entry(matcher, file, generation, &likeness))
        return -1;
    return likeness.has_all || likeness.is_part;
}

static int confirm_missed(const struct matcher *matcher, const struct sighting *file,
                          struct descent *descent, enum remark *remark)
{
    int status = judge_as_input(matcher, file);
    if (status || match_of(matcher, file)->role != ROLE_IS_NEW) {
        *remark = NO_REMARK;
        return status;
    }
    for (const struct ledger_entry *entry;
         !status && (entry = next_entry(matcher, &descent->generations));)
        status = is_backup(matcher, file, entry);
    if (status)
        *remark = descent->is_stirred ? MAY_BE_MISSED : NO_REMARK;
    return MIN(status, 0);
}

static int judge_outsider(const struct matcher *matcher, const struct sighting *file)
{
    struct earlier_names names;
    for (earlier_names_begin(&names, file->path); earlier_names_next(&names);) {
        if (names.lay_above)
            continue;
        struct descent descent = trace_descent(matcher, file, &names);
        enum remark remark = weigh_descent(&descent, file, names.had_insertion);
        if (!remark)
            continue;
        if (remark == WAS_MISSED && confirm_missed(matcher, file, &descent, &remark))
            return -1;
        *match_of(matcher, file) =
            (struct match){.role = remark == WAS_MISSED ? ROLE_IS_NEW : ROLE_NONE,
                           .remark = remark,
                           .original = descent.path,
                           .argument = descent.argument};
        break;
    }
    return 0;
}

int judge_unconsumed(const struct matcher *matcher, const struct sighting *file)
{
    if (file->is_input || match_of(matcher, file)->entry)
        return judge_as_input(matcher, file);
    return file->facts.size ? judge_outsider(matcher, file) : 0;
}

/* ---- Files that were emptied ---- */

static void suspect_emptying(const struct matcher *matcher, const struct sighting *file)
{
    struct match *match = match_of(matcher, file);
    struct found found = name_index_find(&matcher->entry_names, faro_text(file->path), BY_PATH);
    for (struct ledger_entry *entry; (entry = next_entry(matcher, &found));) {
        const struct sighting *now = fate_of(matcher, entry)->file;
        if (!consumed_of(entry) && !entry->gone_at && (!now || now == file)) {
            match->remark = MAY_BE_EMPTIED;
            match->other = entry;
        }
    }
}

static void explain_emptying(const struct matcher *matcher, const struct sighting *copy)
{
    struct earlier_names names;
    for (earlier_names_begin(&names, copy->path); earlier_names_next(&names);) {
        struct found found = name_index_find(&matcher->file_names, names.name, 0);
        for (const struct sighting *file; (file = next_file(matcher, &found));) {
            struct match *match = match_of(matcher, file);
            if (match->remark == MAY_BE_EMPTIED &&
                copy->facts.modified_ns >= match->other->facts.modified_ns)
                match->remark = NO_REMARK;
        }
    }
}

/* Rotation into another directory leaves nothing but a later time. */
void find_emptied_files(const struct matcher *matcher)
{
    const struct listing_to_match *listing = matcher->listing;
    bool has_suspects = false;
    for (size_t i = 0; i < listing->file_count; i++) {
        const struct sighting *file = &listing->files[i];
        if (!file->facts.size && matcher->matches[i].role && is_fresh(file, &matcher->matches[i]))
            suspect_emptying(matcher, file);
        has_suspects |= matcher->matches[i].remark == MAY_BE_EMPTIED;
    }
    for (size_t i = 0; has_suspects && i < listing->file_count; i++)
        explain_emptying(matcher, &listing->files[i]);
}
