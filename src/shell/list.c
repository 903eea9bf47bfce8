/* -ls, -stat, -test and -find: what is there. */
#include "format/files/glob.h"
#include "shell/display.h"
#include "shell/items.h"

#include <fnmatch.h>
#include <inttypes.h>

/* ---- ls ---- */

/* Columns only ever widen, from one directory to the next. */
struct listing {
    int owner_width, group_width, size_width;
    bool by_time, by_size, reversed, uses_access_time, for_humans;
};

static int64_t time_of(const struct listing *listing, const struct item *item)
{
    return listing->uses_access_time ? item->status.accessed_ns : item->status.modified_ns;
}

static int compare_items(const void *left, const void *right, void *state)
{
    const struct item *a = left, *b = right;
    const struct listing *listing = state;
    int order = strcmp(a->shown, b->shown);
    if (!listing->by_time && !listing->by_size)
        return listing->reversed ? -order : order;
    int64_t first = listing->by_time ? time_of(listing, a) : (int64_t)a->status.size;
    int64_t second = listing->by_time ? time_of(listing, b) : (int64_t)b->status.size;
    return first == second ? order : (first < second) != listing->reversed ? 1 : -1;
}

static void widen_columns(struct listing *listing, struct item *item)
{
    struct vfs_status *status = &item->status;
    vfs_name_owners(status);
    listing->owner_width = MAX(listing->owner_width, (int)strlen(status->owner));
    listing->group_width = MAX(listing->group_width, (int)strlen(status->group));
    listing->size_width =
        MAX(listing->size_width, (int)strlen(display_size(status->size, false).text));
}

static void print_line(struct call *call, const struct item *item)
{
    const struct listing *listing = call->state;
    const struct vfs_status *status = &item->status;
    if (!has_flag(call, "C"))
        fprintf(call->out, "%c%s %3s %-*s %-*s %*s %s ", is_directory(item) ? 'd' : '-',
                display_mode(status->mode).text,
                is_directory(item) ? "-" : display_size(status->replication, false).text,
                listing->owner_width, status->owner, listing->group_width, status->group,
                listing->size_width, display_size(status->size, listing->for_humans).text,
                display_minute(time_of(listing, item)).text);
    bool hides_controls = has_flag(call, "q");
    for (const char *at = item->shown; *at; at++)
        fputc(hides_controls && ((unsigned char)*at < ' ' || *at == 0x7f) ? '?' : *at, call->out);
    fputc('\n', call->out);
}

static void list_directory(struct call *call, const struct item *directory)
{
    struct items children;
    list_children(call, directory, &children);
    struct item *items = children.list.items;
    size_t count = children.list.count;
    if (count)
        qsort_r(items, count, sizeof *items, compare_items, call->state);
    if (count && !has_flag(call, "R") && !has_flag(call, "C"))
        fprintf(call->out, "Found %zu items\n", count);
    for (size_t i = 0; i < count; i++)
        widen_columns(call->state, &items[i]);
    for (size_t i = 0; i < count && !ferror(call->out); i++) {
        print_line(call, &items[i]);
        if (has_flag(call, "R") && is_to_be_entered(&items[i]))
            list_directory(call, &items[i]);
    }
    items_free(&children);
}

static void list_operand(struct call *call, struct item *item)
{
    if (is_directory(item) && !has_flag(call, "d")) {
        list_directory(call, item);
    } else {
        widen_columns(call->state, item);
        print_line(call, item);
    }
}

void shell_ls(struct call *call)
{
    struct listing listing = {
        .size_width = 10,
        .by_time = has_flag(call, "t"),
        .by_size = has_flag(call, "S"),
        .reversed = has_flag(call, "r"),
        .uses_access_time = has_flag(call, "u"),
        .for_humans = has_flag(call, "h"),
    };
    call->state = &listing;
    visit_operands(call, MUST_EXIST, list_operand);
}

/* ---- stat ---- */

static void print_field(FILE *out, char letter, struct item *item)
{
    struct vfs_status *status = &item->status;
    switch (letter) {
    case 'a':
        fprintf(out, "%" PRIo32, status->mode & 01777);
        break;
    case 'A':
        fputs(display_mode(status->mode).text, out);
        break;
    case 'b':
        fprintf(out, "%" PRIu64, status->size);
        break;
    case 'F':
        fputs(is_directory(item)         ? "directory"
              : status->kind == VFS_FILE ? "regular file"
              : status->is_link          ? "symlink"
                                         : "special file",
              out);
        break;
    case 'g':
    case 'u':
        vfs_name_owners(status);
        fputs(letter == 'g' ? status->group : status->owner, out);
        break;
    case 'n':
        fputs(basename(item->path), out);
        break;
    case 'o':
        fprintf(out, "%" PRIu64, status->block_size);
        break;
    case 'r':
        fprintf(out, "%" PRIu32, status->replication);
        break;
    case 'x':
    case 'y':
        fputs(display_second(letter == 'x' ? status->accessed_ns : status->modified_ns).text, out);
        break;
    case 'X':
    case 'Y':
        fprintf(out, "%" PRId64,
                (letter == 'X' ? status->accessed_ns : status->modified_ns) / 1000000);
        break;
    default:
        fputc(letter, out);
    }
}

static void print_status(struct call *call, struct item *item)
{
    for (const char *at = *(const char **)call->state; *at; at++) {
        if (*at != '%')
            fputc(*at, call->out);
        else if (at[1])
            print_field(call->out, *++at, item);
    }
    fputc('\n', call->out);
}

void shell_stat(struct call *call)
{
    const char *format = strchr(call->operands[0], '%') ? shift_operand(call) : "%y";
    call->state = &format;
    if (call->operand_count)
        visit_operands(call, MUST_EXIST, print_status);
    else
        misuse(call, "Not enough arguments: expected 1 but got 0");
}

/* ---- test ---- */

static void test_item(struct call *call, struct item *item)
{
    char test = call->arguments.given.items[0].option->name[1];
    bool holds = item->exists && (test == 'd'   ? is_directory(item)
                                  : test == 'f' ? item->status.kind == VFS_FILE
                                  : test == 's' ? item->status.size > 0
                                  : test == 'z' ? item->status.size == 0
                                                : true);
    call->failures += !holds;
}

void shell_test(struct call *call)
{
    if (call->arguments.given.count == 1)
        visit_operands(call, MAY_BE_MISSING, test_item);
    else
        misuse(call, call->arguments.given.count ? "Only one test flag is allowed"
                                                 : "No test flag given");
}

/* ---- find ---- */

/* A test of the name if it has patterns, and otherwise the printing of the path. */
struct term {
    struct vfs_names patterns;
    int match_flags;
    char ending;
};

struct expression {
    ARRAY(struct term) terms;
};

static bool apply_term(struct call *call, const struct term *term, const struct item *item)
{
    if (!term->patterns.list.count)
        return fprintf(call->out, "%s%c", item->shown, term->ending) >= 0;
    for (size_t i = 0; i < term->patterns.list.count; i++)
        if (!fnmatch(term->patterns.list.items[i], basename(item->path), term->match_flags))
            return true;
    return false;
}

static void find_below(struct call *call, struct item *item)
{
    const struct expression *expression = call->state;
    for (size_t i = 0; i < expression->terms.count; i++)
        if (!apply_term(call, &expression->terms.items[i], item))
            break;
    if (is_to_be_entered(item))
        visit_children(call, item, find_below);
}

static int parse_expression(struct call *call, char *const *words, struct expression *expression)
{
    bool prints = false;
    for (const char *word; (word = *words); words++) {
        if (!strcmp(word, "-a") || !strcmp(word, "-and"))
            continue;
        if (!ARRAY_PUSH(&expression->terms, (struct term){.ending = '\n'}))
            return fail_for_memory(call);
        struct term *term = &expression->terms.items[expression->terms.count - 1];
        struct error error;
        if (!strcmp(word, "-print") || !strcmp(word, "-print0")) {
            term->ending = strcmp(word, "-print") ? '\0' : '\n';
            prints = true;
        } else if (strcmp(word, "-name") != 0 && strcmp(word, "-iname") != 0) {
            return fail(call, "Unexpected argument: %s", word);
        } else if (!*++words) {
            return misuse(call, "%s needs a pattern", word);
        } else if (glob_choices(*words, &term->patterns, &error)) {
            return fail_with(call, &error);
        }
        term->match_flags = strcmp(word, "-iname") ? 0 : FNM_CASEFOLD;
    }
    if (!prints && !ARRAY_PUSH(&expression->terms, (struct term){.ending = '\n'}))
        return fail_for_memory(call);
    return 0;
}

void shell_find(struct call *call)
{
    struct expression expression = {0};
    call->state = &expression;
    call->operand_count = 0;
    while (call->operands[call->operand_count] && *call->operands[call->operand_count] != '-')
        call->operand_count++;
    if (!parse_expression(call, call->operands + call->operand_count, &expression))
        visit_operands(call, MUST_EXIST, find_below);
    for (size_t i = 0; i < expression.terms.count; i++)
        vfs_names_free(&expression.terms.items[i].patterns);
    ARRAY_FREE(&expression.terms);
}
