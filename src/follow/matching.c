#include "follow/matching.h"

#include "follow/names.h"

/* gzip keeps a file's time, on some file systems only to the second. */
#define TIME_TOLERANCE_NS (2 * SECOND * 1000)

/* ---- Indexes ---- */

struct key {
    faro_bytes name;
    uint64_t number;
    size_t item;
};

struct index {
    ARRAY(struct key) keys;
    bool failed;
};

static int compare_keys(const struct key *a, const struct key *b)
{
    return a->number != b->number ? (a->number < b->number ? -1 : 1)
                                  : bytes_compare(a->name, b->name);
}

static int order_keys(const void *left, const void *right)
{
    const struct key *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->item > b->item) - (a->item < b->item);
}

static void index_add(struct index *index, faro_bytes name, uint64_t number, size_t item)
{
    index->failed |= !ARRAY_PUSH(&index->keys, (struct key){name, number, item});
}

static void index_sort(struct index *index)
{
    if (index->keys.count)
        qsort(index->keys.items, index->keys.count, sizeof(struct key), order_keys);
}

/* The items of one key, in their order. */
struct found {
    const struct key *keys;
    size_t count;
};

static struct found index_find(const struct index *index, faro_bytes name, uint64_t number)
{
    struct key wanted = {name, .number = number};
    size_t low = 0, count = 0;
    for (size_t high = index->keys.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_keys(&index->keys.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low + count < index->keys.count &&
           !compare_keys(&index->keys.items[low + count], &wanted))
        count++;
    return (struct found){count ? &index->keys.items[low] : NULL, count};
}

/* An entry goes by several names, none with a codec's extension. */
enum { BY_PATH, BY_FIRST_PATH, BY_UNNUMBERED_PATH, BY_BASE_NAME };

struct matcher {
    const struct listing_to_match *listing;
    struct match *matches;
    struct fate *fates;
    bool *is_repeated; /* for each file */
    struct index inodes, file_names, entry_names;
    struct error *error;
};

static struct match *match_of(const struct matcher *matcher, const struct sighting *file)
{
    return &matcher->matches[file - matcher->listing->files];
}

static struct fate *fate_of(const struct matcher *matcher, const struct ledger_entry *entry)
{
    return &matcher->fates[entry - matcher->listing->entries];
}

static bool is_free(const struct matcher *matcher, const struct sighting *file)
{
    return !match_of(matcher, file)->role && !matcher->is_repeated[file - matcher->listing->files];
}

static bool is_orphan(const struct matcher *matcher, const struct ledger_entry *entry)
{
    return consumed_of(entry) && !fate_of(matcher, entry)->file;
}

/* From the latest entry of a key to the earliest. */
static struct ledger_entry *next_entry(const struct matcher *matcher, struct found *found)
{
    return found->count ? &matcher->listing->entries[found->keys[--found->count].item] : NULL;
}

static const struct sighting *next_file(const struct matcher *matcher, struct found *found)
{
    return found->count ? &matcher->listing->files[found->keys[--found->count].item] : NULL;
}

static int compare(const struct matcher *matcher, const struct sighting *file,
                   const struct ledger_entry *entry, struct likeness *likeness)
{
    const struct listing_to_match *listing = matcher->listing;
    return listing->compare(listing->context, file, entry, likeness, matcher->error);
}

static void join(const struct matcher *matcher, const struct sighting *file,
                 struct ledger_entry *entry, enum remark remark)
{
    *match_of(matcher, file) = (struct match){ROLE_CONTINUES, remark, entry, .other = entry};
    fate_of(matcher, entry)->file = file;
}

/* ---- By inode ---- */

static int merit_of_name(const struct sighting *file)
{
    return 2 * file->is_input + !file->is_link;
}

/* A file counts once, whatever links and patterns lead to it. */
static void mark_repeated_names(struct matcher *matcher)
{
    const struct sighting *files = matcher->listing->files;
    const struct key *keys = matcher->inodes.keys.items;
    for (size_t i = 1; i < matcher->inodes.keys.count; i++) {
        for (size_t j = i; j-- > 0 && keys[j].number == keys[i].number;) {
            size_t earlier = keys[j].item, later = keys[i].item;
            if (matcher->is_repeated[earlier] || files[earlier].device != files[later].device)
                continue;
            bool is_better = merit_of_name(&files[later]) > merit_of_name(&files[earlier]);
            matcher->is_repeated[is_better ? earlier : later] = true;
            break;
        }
    }
}

static bool knows_births(const struct file_facts *a, const struct file_facts *b)
{
    return a->born_ns && b->born_ns;
}

/* A rename keeps a file's time, so without births, that is all which tells a reused inode. */
static bool may_be_same_file(const struct sighting *file, const struct ledger_entry *entry)
{
    const struct file_facts *now = &file->facts, *then = &entry->facts;
    if (!file->is_input && !strcmp(file->path, entry->first_path))
        return false;
    return knows_births(now, then) ? now->born_ns == then->born_ns
                                   : !strcmp(file->path, entry->path) || now->size != then->size ||
                                         now->modified_ns == then->modified_ns;
}

static const struct sighting *find_by_inode(const struct matcher *matcher,
                                            const struct ledger_entry *entry)
{
    struct found found = index_find(&matcher->inodes, FARO_EMPTY, entry->facts.inode);
    const struct sighting *best = NULL;
    for (const struct sighting *file; (file = next_file(matcher, &found));)
        if (is_free(matcher, file) && may_be_same_file(file, entry) &&
            (!best || !strcmp(file->path, entry->path)))
            best = file;
    return best;
}

/* Whether rotation would give the file such a name, and in which way. */
static bool is_rotated_name(const char *path, const char *earlier, bool *has_insertion)
{
    struct earlier_names names;
    for (earlier_names_begin(&names, path); earlier_names_next(&names);) {
        *has_insertion = names.had_insertion;
        if (bytes_equal(names.name, plain_name(earlier)))
            return true;
    }
    return false;
}

static bool is_surely_same(const struct sighting *file, const struct ledger_entry *entry)
{
    bool ignored;
    return !strcmp(file->path, entry->path) || knows_births(&file->facts, &entry->facts) ||
           have_same_content(&file->facts, &entry->facts) ||
           is_rotated_name(file->path, entry->first_path, &ignored);
}

static int match_by_inode(const struct matcher *matcher, struct ledger_entry *entry)
{
    const struct sighting *file = find_by_inode(matcher, entry);
    if (!file)
        return 0;
    struct likeness likeness = {.has_all = !entry->gone_at &&
                                           have_same_content(&file->facts, &entry->facts) &&
                                           file->facts.changed_ns == entry->facts.changed_ns};
    if (!likeness.has_all && compare(matcher, file, entry, &likeness))
        return -1;
    if (likeness.has_all)
        join(matcher, file, entry, is_surely_same(file, entry) ? NO_REMARK : SEEMS_RENAMED);
    else
        fate_of(matcher, entry)->is_truncated = true;
    return 0;
}

/* ---- By a rotated name ---- */

/* 1 if the file has got its role, 0 if not, or -1. */
static int try_as_copy(const struct matcher *matcher, const struct sighting *file,
                       struct ledger_entry *entry)
{
    bool is_truncated = entry->was_truncated || fate_of(matcher, entry)->is_truncated;
    bool is_older = file->facts.modified_ns + TIME_TOLERANCE_NS < entry->facts.modified_ns;
    struct likeness likeness;
    if (!is_orphan(matcher, entry) || !strcmp(file->path, entry->path) ||
        (is_older && !is_truncated))
        return 0;
    if (compare(matcher, file, entry, &likeness))
        return -1;
    if (likeness.has_all && !is_older)
        join(matcher, file, entry,
             is_truncated || file->is_compressed ? IS_ROTATED_COPY : SEEMS_COPIED);
    else if (likeness.is_part && is_truncated)
        *match_of(matcher, file) = (struct match){ROLE_IS_COUNTED, IS_ROTATED_COPY, .other = entry};
    return match_of(matcher, file)->role != ROLE_NONE;
}

static int try_entries_named(const struct matcher *matcher, const struct sighting *file,
                             faro_bytes name, uint64_t kind)
{
    struct found found = index_find(&matcher->entry_names, name, kind);
    int status = 0;
    for (struct ledger_entry *entry; !status && (entry = next_entry(matcher, &found));)
        status = try_as_copy(matcher, file, entry);
    return status;
}

/* data.2 is no copy of a data.1 that has gone, though data.2.gz may be. */
static int match_by_rotated_name(const struct matcher *matcher, const struct sighting *file)
{
    struct earlier_names names;
    uint64_t last_kind = file->is_compressed ? BY_UNNUMBERED_PATH : BY_FIRST_PATH;
    int status = try_entries_named(matcher, file, plain_name(file->path), BY_PATH);
    for (earlier_names_begin(&names, file->path); !status && earlier_names_next(&names);)
        for (uint64_t kind = BY_PATH; !status && kind <= last_kind; kind++)
            status = try_entries_named(matcher, file, names.name, kind);
    return MIN(status, 0);
}

/* ---- By path ---- */

static int match_by_path(const struct matcher *matcher, const struct sighting *file)
{
    struct found found = index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *entry; (entry = next_entry(matcher, &found));) {
        struct likeness likeness;
        if (!is_orphan(matcher, entry) || entry->is_superseded ||
            strcmp(file->path, entry->path) != 0 || !(file->is_input || entry->watch.is_outside))
            continue;
        if (compare(matcher, file, entry, &likeness))
            return -1;
        if (likeness.has_all) {
            join(matcher, file, entry, likeness.is_hollow ? NO_REMARK : EXTENDS_REPLACED);
            break;
        }
    }
    return 0;
}

/* The earliest entry comes first, since files that were moved together keep their order. */
static int match_by_base_name(const struct matcher *matcher, const struct sighting *file)
{
    struct found found =
        index_find(&matcher->entry_names, faro_text(strrchr(file->path, '/')), BY_BASE_NAME);
    for (size_t i = 0; file->is_input && i < found.count; i++) {
        struct ledger_entry *entry = &matcher->listing->entries[found.keys[i].item];
        struct likeness likeness = {0};
        if (is_orphan(matcher, entry) && compare(matcher, file, entry, &likeness))
            return -1;
        if (likeness.has_all) {
            join(matcher, file, entry, SEEMS_MOVED);
            break;
        }
    }
    return 0;
}

/* A file's next version may have been consumed while it had a name of its own. */
static int check_renamed(const struct matcher *matcher, const struct ledger_entry *entry)
{
    const struct sighting *file = fate_of(matcher, entry)->file;
    bool ignored;
    if (!file || !strcmp(file->path, entry->path) ||
        is_rotated_name(file->path, entry->first_path, &ignored))
        return 0;
    struct found found = index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *earlier; (earlier = next_entry(matcher, &found));) {
        struct likeness likeness = {0};
        if (is_orphan(matcher, earlier) && !earlier->is_superseded && !earlier->was_absent &&
            compare(matcher, file, earlier, &likeness))
            return -1;
        if (likeness.has_all || likeness.shares_some)
            match_of(matcher, file)->remark = REPEATS_REPLACED;
    }
    return 0;
}

/* ---- Files of which nothing is consumed ---- */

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
    if (compare(matcher, original, of_original->entry, &likeness))
        return -1;
    return likeness.has_all ? 0 : error_set(matcher->error, "%s has changed", original->path);
}

/* A copy that rotation is making, or a compressed one, must not count beside its original. */
static int find_original(const struct matcher *matcher, const struct sighting *file)
{
    struct found found = index_find(&matcher->file_names, plain_name(file->path), 0);
    struct earlier_names names;
    const struct sighting *other;
    int status = 0;
    while (!status && (other = next_file(matcher, &found)))
        if (match_of(matcher, other)->role == ROLE_CONTINUES ||
            (file->is_compressed && !other->is_compressed))
            status = try_original(matcher, file, other);
    for (earlier_names_begin(&names, file->path); !status && earlier_names_next(&names);)
        for (found = index_find(&matcher->file_names, names.name, 0);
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
    if (compare(matcher, file, earlier, &likeness))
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
    struct found found = index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *entry; !match->other && (entry = next_entry(matcher, &found));) {
        struct likeness likeness = {0};
        if (!consumed_of(entry) || entry->is_superseded)
            continue;
        if (is_orphan(matcher, entry)
                ? judge_replacement(matcher, file, entry)
                : !strcmp(file->path, entry->path) && compare(matcher, file, entry, &likeness))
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
    struct descent descent = {.generations =
                                  index_find(&matcher->entry_names, names->name, BY_FIRST_PATH)};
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
    found = index_find(&matcher->file_names, names->name, 0);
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
    if (consumed_of(generation) && compare(matcher, file, generation, &likeness))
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

static void suspect_emptying(const struct matcher *matcher, const struct sighting *file)
{
    struct match *match = match_of(matcher, file);
    struct found found = index_find(&matcher->entry_names, faro_text(file->path), BY_PATH);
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
        struct found found = index_find(&matcher->file_names, names.name, 0);
        for (const struct sighting *file; (file = next_file(matcher, &found));) {
            struct match *match = match_of(matcher, file);
            if (match->remark == MAY_BE_EMPTIED &&
                copy->facts.modified_ns >= match->other->facts.modified_ns)
                match->remark = NO_REMARK;
        }
    }
}

/* Rotation into another directory leaves nothing but a later time. */
static void find_emptied_files(const struct matcher *matcher)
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

/* ---- All ---- */

static int judge_unconsumed(const struct matcher *matcher, const struct sighting *file)
{
    if (file->is_input || match_of(matcher, file)->entry)
        return judge_as_input(matcher, file);
    return file->facts.size ? judge_outsider(matcher, file) : 0;
}

static void rejoin_unconsumed(const struct matcher *matcher, struct ledger_entry *entry)
{
    const struct sighting *file = find_by_inode(matcher, entry);
    if (!file || match_of(matcher, file)->entry || !is_surely_same(file, entry) ||
        (has_draft_name(entry->path) && strcmp(file->path, entry->path) != 0))
        return;
    match_of(matcher, file)->entry = entry;
    fate_of(matcher, entry)->file = file;
}

/* Most listings have no use for these. */
static int index_names(struct matcher *matcher)
{
    const struct listing_to_match *listing = matcher->listing;
    for (size_t i = 0; i < listing->file_count; i++)
        if (!matcher->is_repeated[i])
            index_add(&matcher->file_names, plain_name(listing->files[i].path), 0, i);
    for (size_t i = 0; i < listing->entry_count; i++) {
        const struct ledger_entry *entry = &listing->entries[i];
        index_add(&matcher->entry_names, plain_name(entry->path), BY_PATH, i);
        index_add(&matcher->entry_names, plain_name(entry->first_path), BY_FIRST_PATH, i);
        if (is_orphan(matcher, entry))
            index_add(&matcher->entry_names, unnumbered_name(entry->first_path), BY_UNNUMBERED_PATH,
                      i);
        if (listing->may_have_moved && is_orphan(matcher, entry) && !entry->gone_at)
            index_add(&matcher->entry_names, faro_text(strrchr(entry->path, '/')), BY_BASE_NAME, i);
    }
    index_sort(&matcher->file_names);
    index_sort(&matcher->entry_names);
    return matcher->file_names.failed || matcher->entry_names.failed
               ? error_no_memory(matcher->error)
               : 0;
}

static int for_free_files(const struct matcher *matcher,
                          int (*step)(const struct matcher *, const struct sighting *))
{
    const struct listing_to_match *listing = matcher->listing;
    for (size_t i = 0; i < listing->file_count; i++)
        if (is_free(matcher, &listing->files[i]) && step(matcher, &listing->files[i]))
            return -1;
    return 0;
}

static void note_taken_path(const struct matcher *matcher, const struct ledger_entry *entry)
{
    struct found found = index_find(&matcher->file_names, plain_name(entry->path), 0);
    for (const struct sighting *file; (file = next_file(matcher, &found));)
        fate_of(matcher, entry)->has_path_taken |=
            consumed_of(entry) ? !strcmp(file->path, entry->path)
                               : file->is_compressed || file->facts.size >= entry->facts.size;
}

static int match_all(struct matcher *matcher)
{
    const struct listing_to_match *listing = matcher->listing;
    struct ledger_entry *entries = listing->entries;
    mark_repeated_names(matcher);
    /* One that is there goes before one that had gone, should both have the inode. */
    for (int has_gone = 0; has_gone <= 1; has_gone++)
        for (size_t i = 0; i < listing->entry_count; i++)
            if (consumed_of(&entries[i]) && !entries[i].gone_at == !has_gone &&
                match_by_inode(matcher, &entries[i]))
                return -1;
    bool has_news = false;
    for (size_t i = 0; i < listing->file_count; i++)
        has_news |= is_free(matcher, &listing->files[i]);
    for (size_t i = 0; i < listing->entry_count; i++)
        has_news |=
            is_orphan(matcher, &entries[i]) && !entries[i].was_absent && !entries[i].is_superseded;
    if (!has_news)
        return 0;
    if (index_names(matcher) || for_free_files(matcher, match_by_rotated_name) ||
        for_free_files(matcher, match_by_path) ||
        (listing->may_have_moved && for_free_files(matcher, match_by_base_name)))
        return -1;
    for (size_t i = 0; i < listing->entry_count; i++) {
        if (!consumed_of(&entries[i]))
            rejoin_unconsumed(matcher, &entries[i]);
        else if (check_renamed(matcher, &entries[i]))
            return -1;
        if (!matcher->fates[i].file)
            note_taken_path(matcher, &entries[i]);
    }
    if (for_free_files(matcher, judge_unconsumed))
        return -1;
    find_emptied_files(matcher);
    return 0;
}

int match_files(const struct listing_to_match *listing, struct match *matches, struct fate *fates,
                struct error *error)
{
    struct matcher matcher = {listing, matches, fates,
                              allocate_zeroed(listing->file_count + 1, error), .error = error};
    for (size_t i = 0; i < listing->file_count; i++)
        index_add(&matcher.inodes, FARO_EMPTY, listing->files[i].facts.inode, i);
    index_sort(&matcher.inodes);
    int status = !matcher.is_repeated || matcher.inodes.failed ? error_no_memory(error)
                                                               : match_all(&matcher);
    free(matcher.is_repeated);
    ARRAY_FREE(&matcher.inodes.keys);
    ARRAY_FREE(&matcher.file_names.keys);
    ARRAY_FREE(&matcher.entry_names.keys);
    return status;
}
