/* What a follower decides: which file continues which entry, and where whole records end. */
#include "support.h"

#include "base/clock.h"
#include "follow/matching/matching.h"
#include "follow/matching/names.h"
#include "follow/watcher.h"
#include "format/formats.h"

#include <stdio.h>

#define MOST 8
#define NOW (1000 * SECOND)

static struct error error;

/* ---- Matching, with contents as strings ---- */

struct file {
    const char *path, *content;
    uint64_t inode;
    int64_t modified, born;
    bool is_outside;
    int64_t gone_for; /* of an entry */
    const char *first_path;
};

struct scene {
    const struct file *consumed, *listed;
    struct ledger_entry entries[MOST];
    struct sighting files[MOST];
    size_t comparisons;
};

static struct file_facts facts_of_file(const struct file *file)
{
    return (struct file_facts){file->inode, strlen(file->content), file->born,
                               file->modified * SECOND * 1000, .changed_ns = 1};
}

static int compare_strings(void *context, const struct sighting *file,
                           const struct ledger_entry *entry, struct likeness *likeness,
                           struct error *unused)
{
    (void)unused;
    struct scene *scene = context;
    const char *now = scene->listed[file - scene->files].content;
    const char *then = scene->consumed[entry - scene->entries].content;
    scene->comparisons++;
    *likeness =
        (struct likeness){.has_all = starts_with(now, then),
                          .is_part = *now && strlen(now) < strlen(then) && starts_with(then, now),
                          .shares_some = common_start(faro_text(now), faro_text(then)) >= 2};
    return 0;
}

static int is_copied_string(void *context, const struct sighting *copy,
                            const struct sighting *original, struct error *unused)
{
    (void)unused;
    struct scene *scene = context;
    return starts_with(scene->listed[original - scene->files].content,
                       scene->listed[copy - scene->files].content);
}

/* Both lists end with {0}. The answer has a word for each listed file: its role, the index of the
 * entry that it continues, and a mark if the user is told. Returns the number of comparisons. */
static size_t check_matches(const struct file *consumed, const struct file *listed,
                            const char *expected)
{
    static const char *const roles[] = {"-",    "from",  "new",   "counted",
                                        "copy", "draft", "doubt", "conflict"};
    struct scene scene = {consumed, .listed = listed};
    struct listing_to_match listing = {.files = scene.files,
                                       .entries = scene.entries,
                                       .now = NOW,
                                       .compare = compare_strings,
                                       .is_copy = is_copied_string,
                                       .context = &scene};
    for (const struct file *file = consumed; file->path; file++)
        scene.entries[listing.entry_count++] = (struct ledger_entry){
            .path = (char *)file->path,
            .first_path = (char *)(file->first_path ? file->first_path : file->path),
            .facts = facts_of_file(file),
            .consumed.print.size = strlen(file->content),
            .gone_at = file->gone_for ? NOW - file->gone_for : 0};
    for (const struct file *file = listed; file->path; file++)
        scene.files[listing.file_count++] =
            (struct sighting){(char *)file->path, !file->is_outside, ends_with(file->path, ".gz"),
                              .facts = facts_of_file(file)};
    struct match matches[MOST] = {0};
    struct fate fates[MOST] = {0};
    struct buffer found = {0};
    assert_succeeds(match_files(&listing, matches, fates, &error));
    for (size_t i = 0; i < listing.file_count; i++) {
        buffer_printf(&found, "%s%s", i ? " " : "", roles[matches[i].role]);
        if (matches[i].role == ROLE_CONTINUES)
            buffer_printf(&found, "%td", matches[i].entry - scene.entries);
        buffer_printf(&found, "%s", matches[i].remark ? "!" : "");
    }
    assert_string_equal(buffer_text(&found), expected);
    buffer_free(&found);
    return scene.comparisons;
}

#define FILES(...) ((const struct file[]){__VA_ARGS__, {0}})
#define LOG                                                                                        \
    {                                                                                              \
        "/d/app.log", "abc", .inode = 1, .modified = 10                                            \
    }
#define LOST_LOG                                                                                   \
    {                                                                                              \
        "/d/app.log", "abc", .inode = 1, .modified = 10, .gone_for = 2 * SECOND                    \
    }

static void files_that_have_not_changed_are_not_read(void **state)
{
    (void)state;
    assert_int_equal(
        check_matches(FILES(LOG), FILES(LOG, {"/d/b", "abc", .inode = 2}), "from0 new"), 0);
    assert_int_equal(check_matches(FILES(LOG), FILES({"/d/app.log", "abcd", .inode = 1}), "from0"),
                     1);
}

static void a_renamed_file_goes_before_one_with_its_path_and_start(void **state)
{
    (void)state;
    check_matches(FILES(LOG),
                  FILES({"/d/app.log", "abcx", .inode = 2},
                        {"/d/app.log.1", "abcd", .inode = 1, .is_outside = true}),
                  "new! from0");
    check_matches(FILES(LOG), FILES({"/d/app.log", "abcx", .inode = 2}), "from0!");
}

static void a_reused_inode_is_told_by_its_birth_or_its_time(void **state)
{
    (void)state;
    const struct file *born = FILES({"/d/a", "abc", .inode = 1, .born = 5});
    check_matches(born, FILES({"/d/b", "abcd", .inode = 1, .born = 6}), "new");
    check_matches(born, FILES({"/d/b", "abcd", .inode = 1, .born = 5}), "from0");
    check_matches(FILES(LOG), FILES({"/d/b", "abc", .inode = 1, .modified = 11}), "new");
    check_matches(FILES(LOG), FILES({"/d/b", "abc", .inode = 1, .modified = 10}), "from0");
    check_matches(FILES(LOG), FILES({"/d/b", "abcd", .inode = 1, .modified = 11}), "from0!");
    check_matches(FILES(LOG), FILES({"/d/b", "wxyz", .inode = 1, .modified = 10}), "new");
}

static void a_copy_waits_until_its_original_is_gone(void **state)
{
    (void)state;
    const struct file copy = {"/d/app.log.1", "abc", .inode = 2, .modified = 11};
    const struct file early = {"/d/app.log.1", "ab", .inode = 2, .modified = 5};
    const struct file emptied = {"/d/app.log", "", .inode = 1, .modified = 12};
    check_matches(FILES(LOG), FILES(LOG, copy), "from0 copy");
    check_matches(FILES(LOG), FILES(emptied, copy), "new from0!");
    check_matches(FILES(LOG), FILES(emptied, early), "new counted!");
    check_matches(FILES(LOG), FILES(early), "new");
    check_matches(FILES(LOG), FILES(LOG, {"/d/app.log.1", "abx", .inode = 2}), "from0 new");
}

static void only_a_compressed_file_succeeds_a_numbered_one(void **state)
{
    (void)state;
    const struct file *numbered = FILES({"/d/data.1", "abc", .inode = 1});
    check_matches(numbered, FILES({"/d/data.2", "abc", .inode = 2}), "new");
    check_matches(numbered, FILES({"/d/data.2.gz", "abc", .inode = 2}), "from0!");
    check_matches(FILES(LOG), FILES({"/d/app.log.5.gz", "abc", .inode = 2, .modified = 1}), "new");
}

static void a_replacement_is_judged_after_a_time_of_doubt(void **state)
{
    (void)state;
    check_matches(FILES(LOG), FILES({"/d/app.log", "xyz", .inode = 1}), "doubt!");
    check_matches(FILES(LOST_LOG), FILES({"/d/app.log", "xyz", .inode = 1}), "new!");
    check_matches(FILES(LOST_LOG), FILES({"/d/app.log", "abX", .inode = 2}), "conflict!");
    check_matches(FILES(LOST_LOG), FILES({"/d/app.log", "ab", .inode = 1}), "doubt!");
    check_matches(FILES(LOST_LOG), FILES({"/d/app.log", "abcd", .inode = 1}), "from0");
}

static void neighbours_count_only_as_missed_generations(void **state)
{
    (void)state;
    const struct file later = {"/d/app.log.1", "x", .inode = 2, .modified = 11, .is_outside = true};
    check_matches(FILES(LOG), FILES(LOG, later), "from0 -");
    check_matches(FILES(LOG),
                  FILES(later,
                        {"/d/app.log.2", "abc", .inode = 1, .modified = 10, .is_outside = true},
                        {"/d/app.log.3", "old", .inode = 3, .modified = 9, .is_outside = true},
                        {"/d/app-2.log", "y", .inode = 4, .modified = 11, .is_outside = true}),
                  "new! from0 - -");
}

static void check_earlier_names(const char *path, const char *expected)
{
    struct earlier_names names;
    struct buffer found = {0};
    for (earlier_names_begin(&names, path); earlier_names_next(&names);)
        buffer_printf(&found, "%.*s ", (int)names.name.size, names.name.data);
    assert_string_equal(buffer_text(&found), expected);
    buffer_free(&found);
}

static void rotated_names_lead_back(void **state)
{
    (void)state;
    check_earlier_names("/v.1/app.log.2.gz", "/v.1/app.log /app.log ");
    check_earlier_names("/app.log-20240501", "/app.log ");
    check_earlier_names("/app-2024-05.log", "/app.log /app-2024.log ");
    check_earlier_names("/app.log.old", "/app.log ");
    check_earlier_names("/app.log.bak", "");
    check_earlier_names("/run-1b.csv", "");
}

/* ---- Forgetting ---- */

static void say_nothing(struct follower_host *host, bool is_warning, const char *text)
{
    (void)host, (void)is_warning, (void)text;
}

static void add_gone_files(struct file_ledger *ledger, size_t count, int64_t gone_for)
{
    while (count--) {
        struct ledger_entry *entry = file_ledger_add(ledger, "/nowhere/file");
        entry->is_stored = entry->was_absent = true;
        entry->consumed.print.size = 1;
        entry->gone_at = clock_read(CLOCK_REALTIME) - gone_for * SECOND;
    }
}

static void gone_files_are_forgotten_only_while_the_input_is_there(void **state)
{
    (void)state;
    struct settings settings = {0};
    struct watcher watcher = {&(struct follow_request){.settings = &settings},
                              &settings.request.params,
                              .host = &(struct follower_host){.say = say_nothing}};
    assert_true(ARRAY_PUSH(&settings.request.inputs, "in"));
    add_gone_files(&watcher.ledger, 5, 10);
    add_gone_files(&watcher.ledger, 1020, 100);
    add_gone_files(&watcher.ledger, 3, 100000);
    assert_succeeds(survey_input(&watcher, &error));
    assert_int_equal(watcher.ledger.entries.count, 1028);
    write_file("in/new", LITERAL("a\n"));
    assert_succeeds(survey_input(&watcher, &error));
    assert_int_equal(watcher.ledger.entries.count, 5 + 1000 + 1);
    assert_int_equal(watcher.ledger.forgotten.count, 20 + 3);
    file_ledger_free(&watcher.ledger);
    job_request_free(&settings.request);
}

/* ---- Fingerprints ---- */

static struct likeness likeness_of(const struct fingerprint_of_file *print, faro_bytes content)
{
    struct likeness likeness;
    write_file("other", content);
    assert_succeeds(fingerprint_compare(print, "other", &(struct params){0}, &likeness, &error));
    return likeness;
}

static void a_fingerprint_knows_longer_shorter_and_edited_files(void **state)
{
    (void)state;
    struct buffer text = {0};
    append_random(&text, 4 * FULLY_FINGERPRINTED, LITERAL("abcdefg\n"));
    write_file("file", buffer_bytes(&text));
    for (int round = 0; round < 60; round++) {
        struct fingerprint_of_file print;
        size_t size = 2 + random_below((uint64_t)1 << random_below(18));
        assert_succeeds(fingerprint_take(&print, "file", size, &(struct params){0}, &error));
        assert_true(likeness_of(&print, bytes_of(text.data, size + random_below(3))).has_all);
        struct likeness shorter =
            likeness_of(&print, bytes_of(text.data, 1 + random_below(size - 1)));
        assert_true(shorter.is_part && !shorter.has_all);
        size_t place = round % 2 ? size - 1 : random_below(MIN(size, FULLY_FINGERPRINTED));
        text.data[place] ^= 1;
        struct likeness edited = likeness_of(&print, buffer_bytes(&text));
        text.data[place] ^= 1;
        assert_false(edited.has_all || edited.is_part);
        assert_true(edited.shares_some || size < KIB);
    }
    buffer_free(&text);
}

/* ---- Growth ---- */

static void read_range(const struct input_format *format, const struct params *params,
                       uint64_t start, uint64_t end, struct buffer *records)
{
    struct input_range range = {"file", start, end - start};
    struct batch batch;
    struct vfs_pin pin;
    vfs_pin_size(&pin, "file", end);
    struct reader *reader = format->open(&range, params, &error);
    int status = reader ? 1 : -1;
    if (reader)
        reader->makes_row_text = true;
    while (status > 0 && (status = reader->next(reader, &batch, &error)) > 0)
        for (size_t i = 0; i < batch.count; i++)
            buffer_printf(records, "[%.*s]", (int)batch.records[i].value.size,
                          batch.records[i].value.data);
    reader_close(reader);
    vfs_unpin(&pin);
    assert_succeeds(status);
}

/* However the file grows, its batches have the records of the whole. */
static void check_growth(const struct input_format *format, const struct params *params,
                         const struct buffer *content)
{
    struct buffer whole = {0}, batches = {0};
    struct growing_file file = {"file", .params = params};
    write_file("file", buffer_bytes(content));
    read_range(format, params, 0, content->size, &whole);
    while (!file.is_finished) {
        struct growth growth;
        struct vfs_pin pin;
        file.size += 1 + random_below(random_below(4) ? 8 : content->size);
        file.is_finished = file.size >= content->size;
        file.size = MIN(file.size, content->size);
        vfs_pin_size(&pin, "file", file.size);
        assert_succeeds(format->measure(&file, &growth, &error));
        vfs_unpin(&pin);
        assert_false(growth.extends_consumed);
        if (growth.end > file.consumed) {
            read_range(format, params, growth.start, growth.end, &batches);
            file.consumed = growth.end;
        }
    }
    assert_int_equal(file.consumed, content->size);
    assert_string_equal(buffer_text(&batches), buffer_text(&whole));
    buffer_free(&whole);
    buffer_free(&batches);
}

static void check_random_growth(const struct input_format *format, const char *name,
                                const char *value, const char *top, const char *const *pieces)
{
    struct params params = {0};
    size_t count = 0;
    while (pieces[count])
        count++;
    if (name)
        set_param(&params, name, value);
    for (int round = 0; round < 40; round++) {
        struct buffer content = {0};
        buffer_printf(&content, "%s", top);
        for (size_t left = 5 + random_below(round % 8 ? 20 : 3000); left > 0; left--)
            buffer_printf(&content, "%s", pieces[random_below(count)]);
        check_growth(format, &params, &content);
        buffer_free(&content);
    }
    params_free(&params);
}

#define PIECES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void batches_have_each_record_once(void **state)
{
    (void)state;
    const struct input_format *text = &text_input_format;
    check_random_growth(text, NULL, NULL, "",
                        PIECES("a", "\n", "\r", "\r\n", (BYTE_ORDER_MARK "b")));
    check_random_growth(text, PARAM_DELIMITER, "+++", "", PIECES("a", "+", "++", "\n"));
    check_random_growth(text, PARAM_DELIMITER, "<>", "", PIECES("a", "<", ">", "<>"));
    check_random_growth(text, PARAM_RECORD_LINES, "2", "", PIECES("a\nb\n", "c\r\n\r\n", "d\re\r"));
    const char *const *reads = PIECES("@a\nAC\n+\n@I\n", "@b\r\nG\r\n+b\r\n+\r\n", "@c\n\n+\n\n\n");
    check_random_growth(text, NULL, NULL, "", reads);
    check_random_growth(&fastq_input_format, NULL, NULL, "", reads);
    check_random_growth(&fasta_input_format, NULL, NULL, ">a\n",
                        PIECES(">b\n", "AC\n", "G\r\n", "\n"));
    check_random_growth(&csv_input_format, "table.row.maxsize", "64", "n,t\r\n",
                        PIECES("1,a\n", "2,\"x\r\ny\"\r\n", "3,\"\"\"\n\"\n", "\n", "4,\",\"\r"));
    check_random_growth(&csv_input_format, NULL, NULL, "n\n1\n", PIECES("2\n", "3\r\n", "\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_that_have_not_changed_are_not_read),
        cmocka_unit_test(a_renamed_file_goes_before_one_with_its_path_and_start),
        cmocka_unit_test(a_reused_inode_is_told_by_its_birth_or_its_time),
        cmocka_unit_test(a_copy_waits_until_its_original_is_gone),
        cmocka_unit_test(only_a_compressed_file_succeeds_a_numbered_one),
        cmocka_unit_test(a_replacement_is_judged_after_a_time_of_doubt),
        cmocka_unit_test(neighbours_count_only_as_missed_generations),
        cmocka_unit_test(rotated_names_lead_back),
        test_in_temp_directory(gone_files_are_forgotten_only_while_the_input_is_there),
        test_in_temp_directory(a_fingerprint_knows_longer_shorter_and_edited_files),
        test_in_temp_directory(batches_have_each_record_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
