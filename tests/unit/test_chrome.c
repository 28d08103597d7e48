/* The JSON reader: its numbers, and that the way a file is cut into blocks never shows in the result. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/arg_copies.h"
#include "analyzer/ingest/chrome.h"
#include "analyzer/timeline/scan.h"
#include "tests/unit/support.h"

/* Every kind of event and of repair, and things that look like the start of an event without being one. */
static const char document[] =
    "\xef\xbb\xbf{\"deviceProperties\": [{\"name\": \"G\"}, {\"name\": \"H\"}], \"traceEvents\": [\n"
    "{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"say \"hi\", {ok}\", \"pid\": 1, \"tid\": 1, \"ts\": 1.5, "
    "\"dur\": 9,"
    " \"args\": {\"External id\": 4, \"list\": [{\"a\": 1}, {\"ph\": \"X\", \"ts\": 2}], \"path\": \"C:\\dir\\\"}},\n"
    "{\"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"}, {\", \"pid\": 1, \"tid\": 1, \"ts\": 2, \"dur\": 1,"
    " \"args\": {\"correlation\": 7, \"x\": N/A, \"y\": [nan,],}},\n"
    "{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"k\\u00e9\xff\t\", \"pid\": 0, \"tid\": 7, \"ts\": 4, \"dur\": "
    "2e0,"
    " \"args\": {\"correlation\": 7}},\n"
    "{\"ph\": \"B\", \"name\": \"b\", \"pid\": 1, \"tid\": 2, \"ts\": 3, \"args\": {\"in\": 1}},"
    "{\"ph\": \"E\", \"pid\": 1, \"tid\": 2, \"ts\": 5, \"args\": {\"out\": 2}} ,, "
    "{\"ph\" \"X\"}, {\"ph\": \"C\", \"name\": \"c\", \"pid\": 1, \"ts\": 3, \"args\": {\"v\": 2}}"
    "{\"ph\": \"s\", \"id\": \"f\", \"pid\": 1, \"tid\": 1, \"ts\": 2},"
    "{\"ph\": \"f\", \"id\": \"f\", \"pid\": 1, \"tid\": 2, \"ts\": 2}, {},\n"
    "], \"traceName\": \"D:\\t\\\", \"baseTimeNanoseconds\": 1700000000000000000}\n";

static bool print_arg(void *context, Arg arg, Error *err) {
    (void)err;
    buffer_printf(context, " %s=%s%" PRIu64, arg.key, arg.kind == ARG_TEXT ? arg.text : "",
                  arg.kind == ARG_TEXT ? 0 : arg.natural);
    return true;
}

static void print_events(const Trace *trace, Buffer *out) {
    Error err;
    Arena arena = {0};
    Scan *scan = scan_new(&err);
    CopyReader *copies = copy_reader_new(trace->blobs, &err);
    const Event *event = NULL;
    for (uint64_t id = 0; id == 0 || event; id++) {
        assert_ok(scan && copies && scan_find(scan, trace, id, &event, &err));
        if (!event)
            break;
        buffer_printf(out, "%s %" PRId64 " %" PRId64, trace->types.items[event->type].name, event->start_ps,
                      event->dur_ps);
        assert_ok(!event->source_offset || copies_read(copies, event->source_offset, &arena, print_arg, out, &err));
        buffer_putc(out, '\n');
    }
    copy_reader_free(copies);
    scan_free(scan);
    arena_free(&arena);
}

/* Writes out all that was read, or the error. Returns the count of events, or -1. */
static int64_t describe(Bytes text, size_t block_bytes, Buffer *out) {
    MemoryTrace *trace = memory_trace_new();
    TraceBuilder *builder = &trace->builder;
    File file = memory_file(text);
    Error err;
    bool ok =
        chrome_read(&file, block_bytes, builder, (Progress){0}, &err) && analysis_run(builder, &trace->analysis, &err);
    int64_t count = ok ? builder->info.event_count : -1;
    out->size = 0;
    if (ok) {
        print_events(&builder->trace, out);
        buffer_printf(out, "%s %" PRId64 "\n", builder->info.device_name, builder->info.clock_origin_ns);
        for (size_t i = 0; i < builder->issues.count; i++)
            buffer_printf(out, "%" PRId64 " %s\n", builder->issues.items[i].count, builder->issues.items[i].message);
    } else {
        assert_true(err.offset >= 0 && (size_t)err.offset <= text.size);
        buffer_puts(out, err.message);
    }
    file_close(&file);
    memory_trace_free(trace);
    return count;
}

static int64_t check_block_size(Bytes text, size_t block_bytes) {
    Buffer whole = {0}, in_blocks = {0};
    int64_t count = describe(text, text.size + 4, &whole);
    describe(text, block_bytes, &in_blocks);
    if (!text_equal(buffer_text(&in_blocks), buffer_text(&whole))) {
        fprintf(stderr, "%.*s\n-- whole:\n%s-- in blocks:\n%s", (int)text.size, text.data, buffer_text(&whole),
                buffer_text(&in_blocks));
        fail_msg("blocks of %zu bytes give another result", block_bytes);
    }
    buffer_free(&whole);
    buffer_free(&in_blocks);
    return count;
}

static void the_sample_reads_whole(void **state) {
    (void)state;
    Buffer out = {0};
    assert_int_equal(describe(text_bytes(document), 1 << 16, &out), 4);
    const char *text = buffer_text(&out);
    assert_non_null(strstr(
        text, "say \"hi\", {ok} 0 9000000 External id=4 list=[{\"a\":1},{\"ph\":\"X\",\"ts\":2}]0 path=C:\\dir\\0\n"));
    assert_non_null(strstr(text, "k\xc3\xa9\xef\xbf\xbd\t 2500000 2000000 correlation=7\n"));
    assert_non_null(strstr(text, "G 1700000000000001500\n"));
    buffer_free(&out);
}

static void any_block_size_gives_the_same(void **state) {
    (void)state;
    for (size_t size = 4; size < sizeof document; size += 1 + size / 64)
        assert_int_equal(check_block_size(text_bytes(document), size), 4);
}

static void a_cut_at_any_byte_keeps_the_whole_events(void **state) {
    (void)state;
    int64_t before = -1;
    for (size_t size = 4; size < sizeof document; size++) {
        int64_t count = check_block_size((Bytes){(const uint8_t *)document, size}, 16 + random_below(200));
        assert_true(count >= before);
        before = count;
    }
    assert_int_equal(before, 4);
}

static void damage_reads_the_same_in_blocks(void **state) {
    (void)state;
    static const char marks[] = "\"\\{}[],: \0e-9";
    uint8_t text[sizeof document];
    size_t survived = 0;
    for (int round = 0; round < 400; round++) {
        memcpy(text, document, sizeof text);
        for (uint64_t left = 1 + random_below(4); left; left--)
            text[random_below(sizeof text - 1)] = (uint8_t)marks[random_below(sizeof marks - 1)];
        survived += check_block_size((Bytes){text, sizeof text - 1}, 16 + random_below(200)) >= 2;
    }
    assert_in_range(survived, 200, 400); /* Mostly, the damage costs only the events that it hits. */
}

static void assert_scaled(const char *text, int decimals, int64_t high, int64_t low) {
    WideInt value;
    assert_true(decimal_scaled(text_bytes(text), decimals, &value));
    assert_true(value == (WideInt)high * 1000000000000 + low);
}

static void decimals_are_exact(void **state) {
    (void)state;
    assert_scaled("1712195495519695.813", 6, 1712195495, 519695813000);
    assert_scaled("1.712195495519695813e15", 6, 1712195495, 519695813000);
    assert_scaled("0.0000005", 6, 0, 1);
    assert_scaled("0.00000049999", 6, 0, 0);
    assert_scaled("-12.5E-1", 6, 0, -1250000);
    assert_scaled("5e-9", 6, 0, 0);
    assert_scaled("0e9999", 6, 0, 0);
    WideInt value;
    static const char *const refused[] = {"", "-", "nan", "1e", "1e99", "1.2.3", "0x10", "1e99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(decimal_scaled(text_bytes(refused[i]), 6, &value));
    for (int round = 0; round < 10000; round++) {
        char text[64];
        uint64_t number = (uint64_t)random_size(62), read;
        snprintf(text, sizeof text, "%" PRIu64 ".%03d", number / 1000, (int)(number % 1000));
        assert_true(decimal_scaled(text_bytes(text), 3, &value) && value == number);
        assert_int_equal(decimal_integer(text_bytes(text), &read), number % 1000 == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_reads_whole),
        cmocka_unit_test(any_block_size_gives_the_same),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_events),
        cmocka_unit_test(damage_reads_the_same_in_blocks),
        cmocka_unit_test(decimals_are_exact),
    };
    parallel_set_threads(4); /* More than a small machine has, so that blocks overtake each other. */
    random_start();
    return cmocka_run_group_tests_name("chrome", tests, NULL, NULL);
}
