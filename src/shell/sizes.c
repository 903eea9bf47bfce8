/* -du, -count and -df: how much is there. */
#include "shell/display.h"
#include "shell/items.h"

struct totals {
    uint64_t directories, files, bytes, bytes_with_replicas;
};

static void add_up(struct call *call, const struct item *item, struct totals *totals)
{
    if (!is_to_be_entered(item)) {
        uint64_t size = item->status.kind == VFS_FILE ? item->status.size : 0;
        totals->files++;
        totals->bytes += size;
        totals->bytes_with_replicas += size * item->status.replication;
        return;
    }
    struct items children;
    totals->directories++;
    list_children(call, item, &children);
    for (size_t i = 0; i < children.list.count; i++)
        add_up(call, &children.list.items[i], totals);
    items_free(&children);
}

static void fill_and_print(struct call *call, struct text_table *table, visitor *add_row)
{
    call->state = table;
    visit_operands(call, MUST_EXIST, add_row);
    if (!text_table_print(table, call->out))
        fail_for_memory(call);
}

static void add_usage_row(struct call *call, struct item *item)
{
    if (!item->parent && is_directory(item) && !has_flag(call, "s")) {
        visit_children(call, item, add_usage_row);
        return;
    }
    struct totals totals = {0};
    add_up(call, item, &totals);
    struct short_text size = display_size(totals.bytes, has_flag(call, "h"));
    struct short_text consumed = display_size(totals.bytes_with_replicas, has_flag(call, "h"));
    text_table_add(call->state, (const char *[]){size.text, consumed.text, item->shown});
}

void shell_du(struct call *call)
{
    struct text_table table = {.columns = 3};
    if (has_flag(call, "v"))
        text_table_add(&table, (const char *[]){"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS",
                                                "FULL_PATH_NAME"});
    fill_and_print(call, &table, add_usage_row);
}

static void print_count_line(struct call *call, const char *const quotas[4],
                             const char *const counts[3], const char *path)
{
    if (has_flag(call, "q") || has_flag(call, "u"))
        fprintf(call->out, "%12s %15s %15s %15s ", quotas[0], quotas[1], quotas[2], quotas[3]);
    if (!has_flag(call, "u"))
        fprintf(call->out, "%12s %12s %18s ", counts[0], counts[1], counts[2]);
    fprintf(call->out, "%s\n", path);
}

static void count_item(struct call *call, struct item *item)
{
    struct totals totals = {0};
    bool for_humans = has_flag(call, "h");
    add_up(call, item, &totals);
    struct short_text counts[] = {display_size(totals.directories, for_humans),
                                  display_size(totals.files, for_humans),
                                  display_size(totals.bytes, for_humans)};
    print_count_line(call, (const char *[]){"none", "inf", "none", "inf"},
                     (const char *[]){counts[0].text, counts[1].text, counts[2].text}, item->shown);
}

void shell_count(struct call *call)
{
    if (has_flag(call, "v"))
        print_count_line(call,
                         (const char *[]){"QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"},
                         (const char *[]){"DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"}, "PATHNAME");
    visit_operands(call, MUST_EXIST, count_item);
}

static void add_space_row(struct call *call, struct item *item)
{
    struct vfs_space space;
    struct error error;
    if (vfs_space(item->path, &space, &error)) {
        fail_with(call, &error);
        return;
    }
    bool for_humans = has_flag(call, "h");
    struct short_text cells[] = {display_size(space.capacity, for_humans),
                                 display_size(space.used, for_humans),
                                 display_size(space.available, for_humans),
                                 {""}};
    snprintf(cells[3].text, sizeof cells[3].text, "%.0f%%",
             100 * (double)space.used / (double)MAX(space.capacity, 1));
    const char *name = vfs_scheme_of(item->path) == VFS_LOCAL ? "file:///" : VFS_STORE_PREFIX "/";
    text_table_add(call->state, (const char *[]){name, cells[0].text, cells[1].text, cells[2].text,
                                                 cells[3].text});
}

void shell_df(struct call *call)
{
    static char root[] = "/";
    static char *const only_root[] = {root, NULL};
    if (!call->operand_count) {
        call->operands = only_root;
        call->operand_count = 1;
    }
    struct text_table table = {.columns = 5, .aligns_right = true};
    text_table_add(&table, (const char *[]){"Filesystem", "Size", "Used", "Available", "Use%"});
    fill_and_print(call, &table, add_space_row);
}
