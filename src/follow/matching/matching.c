#include "follow/matching/matching.h"

#include "follow/matching/matcher.h"
#include "follow/matching/names.h"

/* gzip keeps a file's time, on some file systems only to the second. */
#define TIME_TOLERANCE_NS (2 * SECOND * 1000)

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
    const struct index_key *keys = matcher->inodes.keys.items;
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
    struct found found = name_index_find(&matcher->inodes, FARO_EMPTY, entry->facts.inode);
    const struct sighting *best = NULL;
    for (const struct sighting *file; (file = next_file(matcher, &found));)
        if (is_free(matcher, file) && may_be_same_file(file, entry) &&
            (!best || !strcmp(file->path, entry->path)))
            best = file;
    return best;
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
    if (!likeness.has_all && compare_to_entry(matcher, file, entry, &likeness))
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
    if (compare_to_entry(matcher, file, entry, &likeness))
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
    struct found found = name_index_find(&matcher->entry_names, name, kind);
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
    struct found found = name_index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *entry; (entry = next_entry(matcher, &found));) {
        struct likeness likeness;
        if (!is_orphan(matcher, entry) || entry->is_superseded ||
            strcmp(file->path, entry->path) != 0 || !(file->is_input || entry->watch.is_outside))
            continue;
        if (compare_to_entry(matcher, file, entry, &likeness))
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
        name_index_find(&matcher->entry_names, faro_text(strrchr(file->path, '/')), BY_BASE_NAME);
    for (size_t i = 0; file->is_input && i < found.count; i++) {
        struct ledger_entry *entry = &matcher->listing->entries[found.keys[i].item];
        struct likeness likeness = {0};
        if (is_orphan(matcher, entry) && compare_to_entry(matcher, file, entry, &likeness))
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
    struct found found = name_index_find(&matcher->entry_names, plain_name(file->path), BY_PATH);
    for (struct ledger_entry *earlier; (earlier = next_entry(matcher, &found));) {
        struct likeness likeness = {0};
        if (is_orphan(matcher, earlier) && !earlier->is_superseded && !earlier->was_absent &&
            compare_to_entry(matcher, file, earlier, &likeness))
            return -1;
        if (likeness.has_all || likeness.shares_some)
            match_of(matcher, file)->remark = REPEATS_REPLACED;
    }
    return 0;
}

/* ---- All ---- */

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
            name_index_add(&matcher->file_names, plain_name(listing->files[i].path), 0, i);
    for (size_t i = 0; i < listing->entry_count; i++) {
        const struct ledger_entry *entry = &listing->entries[i];
        name_index_add(&matcher->entry_names, plain_name(entry->path), BY_PATH, i);
        name_index_add(&matcher->entry_names, plain_name(entry->first_path), BY_FIRST_PATH, i);
        if (is_orphan(matcher, entry))
            name_index_add(&matcher->entry_names, unnumbered_name(entry->first_path),
                           BY_UNNUMBERED_PATH, i);
        if (listing->may_have_moved && is_orphan(matcher, entry) && !entry->gone_at)
            name_index_add(&matcher->entry_names, faro_text(strrchr(entry->path, '/')),
                           BY_BASE_NAME, i);
    }
    name_index_sort(&matcher->file_names);
    name_index_sort(&matcher->entry_names);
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
    struct found found = name_index_find(&matcher->file_names, plain_name(entry->path), 0);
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
        name_index_add(&matcher.inodes, FARO_EMPTY, listing->files[i].facts.inode, i);
    name_index_sort(&matcher.inodes);
    int status = !matcher.is_repeated || matcher.inodes.failed ? error_no_memory(error)
                                                               : match_all(&matcher);
    free(matcher.is_repeated);
    ARRAY_FREE(&matcher.inodes.keys);
    ARRAY_FREE(&matcher.file_names.keys);
    ARRAY_FREE(&matcher.entry_names.keys);
    return status;
}
