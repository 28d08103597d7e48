/* Arrays that spill, sorting, text and the parallel loop. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/map.h"
#include "analyzer/base/parallel.h"
#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "tests/unit/support.h"

typedef struct {
    int64_t key;
    size_t position;
} Item;

static bool item_before(const Item *a, const Item *b) { return a->key < b->key; }
DEFINE_SORT(sort_items, Item, item_before)

static void check_sort(size_t count, int64_t disorder) {
    ARRAY(Item) items = {0};
    Error err;
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) {
        Item item = {(int64_t)(i % (count / 3 + 1)) + (int64_t)random_below((uint64_t)disorder), i};
        assert_ok(array_push(&items, item, &err));
        checksum += hash_mix((uint64_t)item.key, i);
    }
    assert_ok(sort_items(items.items, items.count, &err));
    for (size_t i = 0; i < items.count; i++) {
        const Item *item = &items.items[i];
        assert_true(!i || item[-1].key < item->key ||
                    (item[-1].key == item->key && item[-1].position < item->position));
        checksum -= hash_mix((uint64_t)item->key, item->position);
    }
    assert_int_equal(checksum, 0);
    array_free(&items);
}

static void sorting_is_stable_at_every_length(void **state) {
    (void)state;
    for (size_t count = 0; count < 200; count++)
        check_sort(count, 1 + random_size(10));
}

static size_t count_spill_files(void) {
    char line[1024];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps))
        count += text_contains(line, "contrail-spill-");
    fclose(maps);
    return count;
}

static void an_array_past_the_memory_limit_moves_to_disk_intact(void **state) {
    enum { COUNT = 3000000 };
    ARRAY(uint64_t) numbers = {0};
    Error err;
    (void)state;
    array_set_memory_limit(8 << 20);
    for (uint64_t i = 0; i < COUNT; i++)
        assert_ok(array_push(&numbers, i * 3, &err));
    assert_int_equal(count_spill_files(), 1);
    check_sort(500000, 1000);
    for (uint64_t i = 0; i < numbers.count; i++)
        assert_true(numbers.items[i] == i * 3);
    array_free(&numbers);
    assert_int_equal(count_spill_files(), 0);
    array_set_memory_limit(1 << 30);
}

static void numbers_are_written_as_printf_writes_them(void **state) {
    (void)state;
    for (int i = 0; i < 200000; i++) {
        uint64_t whole = i < 20 ? UINT64_MAX - (uint64_t)i : random_below(UINT64_MAX) >> random_below(64);
        /* Thousandths put many values next to a half. */
        double real = i % 3 ? (double)random_below(100000) / 1000 : (double)(int64_t)whole / 1e9;
        int decimals = i % 4;
        char expected[96];
        Buffer out = {0};
        snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64 "%.*f", whole, (int64_t)whole, decimals, real);
        buffer_uint(&out, whole);
        buffer_int(&out, (int64_t)whole);
        buffer_fixed(&out, real, decimals);
        assert_string_equal(buffer_text(&out), expected);
        buffer_free(&out);
    }
}

static void a_search_from_any_guess_finds_the_first(void **state) {
    (void)state;
    for (size_t count = 0; count < 40; count++) {
        for (size_t first = 0; first <= count; first++) {
            for (size_t guess = 0; guess <= count; guess++) {
                size_t at = guess;
                bool strayed = false;
                FIND_NEAR(at, count, (strayed |= at >= count, at >= first));
                assert_int_equal(at, first);
                assert_false(strayed);
            }
        }
    }
}

static void decimals_are_exact_and_short(void **state) {
    static const struct {
        int64_t value;
        int decimals;
        const char *text;
    } cases[] = {{0, 6, "0"},         {1, 6, "0.000001"}, {1500000, 6, "1.5"},
                 {-2000000, 6, "-2"}, {120, 0, "120"},    {INT64_MIN, 18, "-9.223372036854775808"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer out = {0};
        buffer_decimal(&out, cases[i].value, cases[i].decimals);
        assert_string_equal(buffer_text(&out), cases[i].text);
        buffer_free(&out);
    }
}

static void json_strings_escape_markup_controls_and_bad_bytes(void **state) {
    Buffer out = {0};
    (void)state;
    buffer_json_string(&out, "a\"\\<\n\xc2\x9b\xc3\xa9\xff");
    assert_string_equal(buffer_text(&out), "\"a\\\"\\\\\\u003c\\u000a\\u009b\xc3\xa9\\ufffd\"");
    buffer_free(&out);
}

static void overlong_forms_and_surrogates_are_not_utf8(void **state) {
    Arena arena = {0};
    (void)state;
    assert_true(text_is_clean(text_bytes("\xf0\x9f\x98\x80 \xe6\x97\xa5")));
    assert_false(text_is_clean(text_bytes("\xc0\xaf")));
    assert_false(text_is_clean(text_bytes("\xed\xa0\x80")));
    assert_false(text_is_clean(text_bytes("\xf4\x90\x80\x80")));
    assert_string_equal(text_clean_copy(&arena, (Bytes){(const uint8_t *)"a\0\xe6", 3}), "a\xef\xbf\xbd\xef\xbf\xbd");
    arena_free(&arena);
}

static bool fail_from_ten(void *context, size_t task, int worker, Error *err) {
    (void)worker;
    atomic_fetch_add((atomic_size_t *)context, 1);
    return task < 10 || error_set(err, ERROR_IO, "task %zu", task);
}

static void a_loop_stops_at_a_failure_and_reports_the_first(void **state) {
    atomic_size_t started = 0;
    Error err;
    (void)state;
    parallel_set_threads(4);
    assert_false(parallel_for(100000, fail_from_ten, &started, &err));
    assert_string_equal(err.message, "task 10");
    assert_in_range(started, 11, 14);
}

static void a_map_keeps_its_other_keys_through_removals(void **state) {
    uint32_t expected[200];
    Map map = {0};
    Error err;
    (void)state;
    memset(expected, 0xff, sizeof expected);
    for (uint32_t turn = 0; turn < 5000; turn++) {
        uint64_t key = random_below(COUNT_OF(expected));
        bool removing = random_below(2);
        if (removing)
            assert_int_equal(map_remove(&map, key), expected[key] != MAP_MISSING);
        else
            assert_ok(map_put(&map, key, turn, &err));
        expected[key] = removing ? MAP_MISSING : turn;
        size_t count = 0;
        for (key = 0; key < COUNT_OF(expected); key++) {
            assert_int_equal(map_get(&map, key), expected[key]);
            count += expected[key] != MAP_MISSING;
        }
        assert_int_equal(map.count, count);
    }
    map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_printf_writes_them),
        cmocka_unit_test(a_search_from_any_guess_finds_the_first),
        cmocka_unit_test(sorting_is_stable_at_every_length),
        cmocka_unit_test(an_array_past_the_memory_limit_moves_to_disk_intact),
        cmocka_unit_test(a_map_keeps_its_other_keys_through_removals),
        cmocka_unit_test(decimals_are_exact_and_short),
        cmocka_unit_test(json_strings_escape_markup_controls_and_bad_bytes),
        cmocka_unit_test(overlong_forms_and_surrogates_are_not_utf8),
        cmocka_unit_test(a_loop_stops_at_a_failure_and_reports_the_first),
    };
    random_start();
    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
