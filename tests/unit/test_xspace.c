/* The in-place XSpace reader against protobuf-c, and on files that are cut or damaged. */
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/args.h"
#include "analyzer/timeline/scan.h"
#include "proto/xplane.pb-c.h"
#include "tests/unit/random_xspace.h"
#include "tests/unit/support.h"

typedef struct {
    const Contrail__XPlane *plane;
    const MemoryTrace *trace;
    Scan *scan;
    ArgReader *args;
} Comparison;

static bool same_text(const char *text, ProtobufCBinaryData data) {
    return strlen(text) == data.len && (!data.len || memcmp(text, data.data, data.len) == 0);
}

static ProtobufCBinaryData stat_name(const Contrail__XPlane *plane, int64_t id) {
    for (size_t i = 0; i < plane->n_stat_metadata; i++)
        if (plane->stat_metadata[i]->key == id)
            return plane->stat_metadata[i]->value->name;
    return (ProtobufCBinaryData){0};
}

static const Contrail__XEventMetadata *metadata_of(const Contrail__XPlane *plane, int64_t id) {
    static const Contrail__XEventMetadata none = CONTRAIL__XEVENT_METADATA__INIT;
    for (size_t i = 0; i < plane->n_event_metadata; i++)
        if (plane->event_metadata[i]->key == id)
            return plane->event_metadata[i]->value;
    return &none;
}

static const Contrail__XStat *find_stat(const Contrail__XPlane *plane, Contrail__XStat **stats, size_t count,
                                        const char *name) {
    for (size_t i = 0; i < count; i++)
        if (same_text(name, stat_name(plane, stats[i]->metadata_id)))
            return stats[i];
    return NULL;
}

static ProtobufCBinaryData text_of(const Contrail__XPlane *plane, const Contrail__XStat *stat) {
    if (stat && stat->value_case == CONTRAIL__XSTAT__VALUE_REF_VALUE)
        return stat_name(plane, (int64_t)stat->ref_value);
    return stat && stat->value_case == CONTRAIL__XSTAT__VALUE_STR_VALUE ? stat->str_value : (ProtobufCBinaryData){0};
}

static void compare_args(const Comparison *with, const Event *event, const Contrail__XEvent *reference) {
    const Contrail__XEventMetadata *metadata = metadata_of(with->plane, reference->metadata_id);
    const ArgList *args;
    Error err;
    assert_ok(arg_reader_read(with->args, event, &args, &err));
    assert_in_range(args->count, reference->n_stats, reference->n_stats + metadata->n_stats);
    for (const Arg *arg = args->items; args->count && arg <= array_last(args); arg++) {
        const Contrail__XStat *stat = find_stat(with->plane, reference->stats, reference->n_stats, arg->key);
        stat = stat ? stat : find_stat(with->plane, metadata->stats, metadata->n_stats, arg->key);
        if (!stat)
            fail_msg("no stat is named %s", arg->key);
        else if (arg->kind == ARG_TEXT)
            assert_true(same_text(arg->text, text_of(with->plane, stat)));
        else if (arg->kind == ARG_BYTES)
            assert_int_equal(arg->bytes.size, stat->bytes_value.len);
        else
            assert_int_equal(arg->natural, stat->uint64_value);
    }
}

/* The step and its name are stats that the fast decoder itself has read. */
static void compare_event(const Comparison *with, const Event *event, const Contrail__XLine *line,
                          const Contrail__XEvent *reference) {
    const EventType *type = &with->trace->builder.trace.types.items[event->type];
    const Contrail__XStat *step = find_stat(with->plane, reference->stats, reference->n_stats, "group_id");
    const Contrail__XStat *label = find_stat(with->plane, reference->stats, reference->n_stats, "step_name");
    assert_int_equal(event->start_ps, line->timestamp_ns * 1000 + reference->offset_ps);
    assert_int_equal(event->dur_ps, reference->duration_ps);
    assert_true(same_text(type->name, metadata_of(with->plane, reference->metadata_id)->name));
    assert_true(same_text(type->step_name, text_of(with->plane, label)));
    bool integer = step && (step->value_case == CONTRAIL__XSTAT__VALUE_INT64_VALUE ||
                            step->value_case == CONTRAIL__XSTAT__VALUE_UINT64_VALUE);
    if (with->trace->builder.grouped && (integer || !step))
        assert_int_equal(event->step_id, integer && step->uint64_value < INT32_MAX ? step->int64_value : NO_STEP);
    compare_args(with, event, reference);
}

static void sort_by_time(Contrail__XEvent **events, size_t count) {
    for (size_t i = 1; i < count; i++) {
        for (size_t at = i; at > 0; at--) {
            Contrail__XEvent *a = events[at - 1], *b = events[at];
            if (a->offset_ps < b->offset_ps || (a->offset_ps == b->offset_ps && a->duration_ps >= b->duration_ps))
                break;
            events[at - 1] = b;
            events[at] = a;
        }
    }
}

static void compare_line(const Comparison *with, uint32_t track, const Contrail__XLine *line) {
    const Trace *trace = &with->trace->builder.trace;
    Error err;
    assert_int_equal(trace->tracks.items[track].id, line->id);
    assert_int_equal(trace->tracks.items[track].count, line->n_events);
    assert_true(same_text(trace->tracks.items[track].name, line->display_name.len ? line->display_name : line->name));
    sort_by_time(line->events, line->n_events);
    scan_start(with->scan, trace, (ScanQuery){.track = track, .window = SPAN_ALL, .with_hidden = true});
    for (size_t i = 0; i < line->n_events; i++) {
        const Event *event;
        assert_ok(scan_next(with->scan, &event, &err));
        compare_event(with, event, line, line->events[i]);
    }
}

static void compare_with_protobuf_c(XSpaceStyle style) {
    Buffer bytes = random_xspace(style);
    Contrail__XSpace *space = contrail__xspace__unpack(NULL, bytes.size, buffer_bytes(&bytes).data);
    File file = memory_file(buffer_bytes(&bytes)), reopened;
    char path[64];
    uint64_t fingerprint = 0;
    Error err;
    assert_non_null(space);
    MemoryTrace *trace = memory_trace_of_xspace(buffer_bytes(&bytes), &err);
    assert_ok(trace);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file.fd);
    assert_ok(file_open(path, &reopened, &err) && file_fingerprint(&reopened, &fingerprint, &err));
    Comparison with = {NULL, trace, scan_new(&err), arg_reader_open(path, fingerprint, &trace->builder.trace, &err)};
    assert_ok(with.scan && with.args);
    for (uint32_t plane = 0, track = 0; plane < space->n_planes; plane++) {
        with.plane = space->planes[plane];
        for (size_t i = 0; i < with.plane->n_lines; i++)
            compare_line(&with, track++, with.plane->lines[i]);
    }
    arg_reader_close(with.args);
    scan_free(with.scan);
    memory_trace_free(trace);
    file_close(&file);
    file_close(&reopened);
    contrail__xspace__free_unpacked(space, NULL);
    buffer_free(&bytes);
}

static void small_files_read_as_protobuf_c_reads_them(void **state) {
    (void)state;
    for (int round = 0; round < 300; round++)
        compare_with_protobuf_c((XSpaceStyle){.most_events = 30, .unusual = round % 2});
}

static void lines_of_many_blocks_read_as_protobuf_c_reads_them(void **state) {
    (void)state;
    for (int round = 0; round < 8; round++)
        compare_with_protobuf_c((XSpaceStyle){.most_events = 12000, .unusual = round % 2});
}

static int64_t count_issues(const MemoryTrace *trace, IssueKind kind) {
    int64_t count = 0;
    for (size_t i = 0; i < trace->builder.issues.count; i++)
        count += trace->builder.issues.items[i].kind == kind ? trace->builder.issues.items[i].count : 0;
    return count;
}

/* A file cut between two planes is a whole, smaller file, and protobuf-c says which cuts those are. */
static void a_cut_at_any_byte_keeps_the_whole_planes(void **state) {
    (void)state;
    Buffer bytes = random_xspace((XSpaceStyle){.most_events = 8});
    int64_t whole_events = 0;
    for (size_t size = 0; size <= bytes.size; size++) {
        Contrail__XSpace *space = contrail__xspace__unpack(NULL, size, buffer_bytes(&bytes).data);
        Error err;
        MemoryTrace *trace = memory_trace_of_xspace((Bytes){buffer_bytes(&bytes).data, size}, &err);
        whole_events = space ? 0 : whole_events;
        for (size_t plane = 0; space && plane < space->n_planes; plane++)
            for (size_t line = 0; line < space->planes[plane]->n_lines; line++)
                whole_events += (int64_t)space->planes[plane]->lines[line]->n_events;
        if (trace) {
            assert_int_equal(trace->builder.info.event_count, whole_events);
            assert_int_equal(count_issues(trace, ISSUE_CUT_OFF), !space);
        } else {
            assert_int_equal(whole_events, 0);
            assert_int_equal(err.kind, ERROR_TRUNCATED);
            assert_int_equal(err.offset, size);
        }
        memory_trace_free(trace);
        contrail__xspace__free_unpacked(space, NULL);
    }
    assert_true(whole_events > 0);
    buffer_free(&bytes);
}

/* The sanitizers do most of the checking here. */
static void damage_gives_a_trace_or_an_error_with_its_byte(void **state) {
    (void)state;
    size_t refused = 0;
    for (int round = 0; round < 2000; round++) {
        Buffer bytes = random_xspace((XSpaceStyle){.most_events = round % 100 ? 20 : 6000});
        Error err;
        for (int64_t left = 1 + random_size(3); left; left--)
            bytes.data[random_below(bytes.size)] = (char)(random_below(2) ? random_bits() : 0xff);
        MemoryTrace *trace = memory_trace_of_xspace(buffer_bytes(&bytes), &err);
        if (!trace) {
            assert_true(err.kind == ERROR_MALFORMED || err.kind == ERROR_TRUNCATED);
            assert_in_range(err.offset, 0, bytes.size);
            refused++;
        }
        memory_trace_free(trace);
        buffer_free(&bytes);
    }
    assert_in_range(refused, 200, 1900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_files_read_as_protobuf_c_reads_them),
        cmocka_unit_test(lines_of_many_blocks_read_as_protobuf_c_reads_them),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_planes),
        cmocka_unit_test(damage_gives_a_trace_or_an_error_with_its_byte),
    };
    parallel_set_threads(4); /* More than a small machine has, so that blocks overtake each other. */
    random_start();
    return cmocka_run_group_tests_name("xspace", tests, NULL, NULL);
}
