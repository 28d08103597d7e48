#include "tests/unit/random_xspace.h"

#include "analyzer/base/wire.h"
#include "tests/unit/support.h"

enum { NAMES = 12, MOST_PARTS = 16 };

/* The stats that the tests look for come first. */
static const char *const stat_names[] = {
    "group_id",
    "step_name",
    "tf_op",
    "_p",
    "_pt",
    "_c",
    "_ct",
    "_r",
    "_a",
    "correlation_id",
    "hlo_op",
    "program_id",
    "step_num",
    "kernel_details",
    "device_offset_ps",
    "device_duration_ps",
    "symbol_id",
    "flow",
    "device_id",
    "shape",
    "a/b:Mul",
    "jit(f)/add:",
};

static XSpaceStyle style;
static uint64_t id_stride; /* Ids are multiples of it, which makes them one, two or many bytes long. */

static bool rarely(void) { return style.unusual && !random_below(12); }

static void put_varint(Buffer *out, uint64_t value, bool may_pad) {
    bool pad = may_pad && value < (uint64_t)1 << 56 && rarely();
    for (; value >= 0x80; value >>= 7)
        buffer_putc(out, (char)(value | 0x80));
    buffer_putc(out, (char)(value | (pad ? 0x80 : 0)));
    if (pad)
        buffer_putc(out, 0);
}

static void put_number(Buffer *out, uint64_t field, uint64_t value) {
    put_varint(out, WIRE_TAG(field, WIRE_VARINT), true);
    put_varint(out, value, true);
}

static void put_bytes(Buffer *out, uint64_t field, const void *data, size_t size) {
    put_varint(out, WIRE_TAG(field, WIRE_BYTES), true);
    put_varint(out, size, size < 1 << 21);
    buffer_append(out, data, size);
}

static void put_text(Buffer *out, uint64_t field, const char *text) { put_bytes(out, field, text, strlen(text)); }

static void put_unknown(Buffer *out) {
    WireType type = (WireType[]){WIRE_VARINT, WIRE_BYTES, WIRE_FIXED64, WIRE_FIXED32}[random_below(4)];
    put_varint(out, WIRE_TAG(12 + random_below(3000), type), false);
    buffer_append(out, "\x03unknown", type == WIRE_VARINT ? 1 : type == WIRE_FIXED64 ? 8 : 4);
}

/* A message whose parts go out in order, or sometimes not. Frees them. */
static void put_message(Buffer *out, uint64_t field, Buffer *parts, size_t count) {
    Buffer body = {0};
    for (size_t i = 0; i < count; i++) {
        size_t pick = rarely() ? i + random_below(count - i) : i;
        Buffer part = parts[pick];
        parts[pick] = parts[i];
        if (rarely())
            put_unknown(&body);
        buffer_append(&body, part.data, part.size);
        buffer_free(&part);
    }
    put_bytes(out, field, body.data, body.size);
    buffer_free(&body);
}

static void put_stat(Buffer *out, uint64_t field, uint64_t name) {
    static char filler[200000];
    Buffer parts[2] = {0};
    put_number(&parts[0], 1, name * id_stride);
    switch (random_below(7)) {
    case 0:
        put_varint(&parts[1], WIRE_TAG(2, WIRE_FIXED64), false);
        buffer_append(&parts[1], &(double){(double)random_size(40) / 3}, 8);
        break;
    case 1:
        put_text(&parts[1], 5, stat_names[random_below(COUNT_OF(stat_names))]);
        break;
    case 2:
        memset(filler, 'x', 300);
        put_bytes(&parts[1], 5 + random_below(2), filler, (size_t)random_size(8));
        break;
    case 3:
        if (rarely() && !random_below(200))
            put_bytes(&parts[1], 6, filler, sizeof filler);
        else
            put_number(&parts[1], 7, random_below(COUNT_OF(stat_names) + 1) * id_stride);
        break;
    default:
        put_number(&parts[1], 3 + random_below(2), random_below(8) ? (uint64_t)random_size(9) : random_bits());
    }
    put_message(out, field, parts, COUNT_OF(parts));
}

static void put_event(Buffer *out, int64_t offset_ps) {
    Buffer parts[MOST_PARTS] = {0};
    size_t count = 3;
    put_number(&parts[0], 1, random_below(NAMES + 1) * id_stride);
    put_number(&parts[1], 2, (uint64_t)offset_ps);
    if (random_below(8))
        put_number(&parts[2], 3, (uint64_t)random_size(random_below(500) ? 16 : 45));
    for (uint64_t name = 0; name < COUNT_OF(stat_names) && count < MOST_PARTS; name++)
        if (!random_below(name < 3 ? 3 : 12))
            put_stat(&parts[count++], 4, name);
    put_message(out, 4, parts, count);
}

static void put_line(Buffer *out) {
    static const char *const names[] = {"python", "XLA Ops", "XLA Modules", "Steps", "Stream #1(Compute)", ""};
    Buffer parts[5] = {0};
    bool sorted = !style.unusual || random_below(3);
    int64_t offset_ps = -random_size(10);
    put_number(&parts[0], 1, random_below(2) ? random_below(5) : random_bits());
    put_text(&parts[1], 2, names[random_below(COUNT_OF(names))]);
    put_number(&parts[2], 3, (uint64_t)random_size(30));
    for (size_t left = random_below(style.most_events + 1); left; left--) {
        offset_ps += 1 + random_size(20);
        put_event(&parts[3], sorted ? offset_ps : offset_ps - random_size(24));
        if (rarely() && !random_below(20))
            put_unknown(&parts[3]);
    }
    if (random_below(2))
        put_text(&parts[4], 11, "shown");
    put_message(out, 3, parts, COUNT_OF(parts));
}

static void put_name(Buffer *out, uint64_t field, uint64_t id, const char *name) {
    Buffer entry[2] = {0}, value[3] = {0};
    put_number(&entry[0], 1, id * id_stride);
    put_number(&value[0], 1, id * id_stride);
    put_text(&value[1], 2, name);
    if (field == 4 && !random_below(3))
        put_stat(&value[2], 5, 2 + random_below(COUNT_OF(stat_names) - 2));
    put_message(&entry[1], 2, value, COUNT_OF(value));
    put_message(out, field, entry, COUNT_OF(entry));
}

static void put_plane(Buffer *out, const char *name) {
    static const char *const event_names[NAMES] = {
        "train",
        "a/b:MatMul",
        "IteratorGetNext",
        "MemcpyH2D",
        "ExecutorState::Process",
        "MemoryAllocation",
        "fusion.1",
        "ncclKernel",
        "ThreadpoolListener::StartRegion",
        "ThreadpoolListener::StopRegion",
        "FunctionRun",
        "\xe6\x97\xa5\xe6\x9c\xac",
    };
    Buffer parts[4] = {0};
    id_stride = (uint64_t[]){1, 1, 100, 1 << 20, (uint64_t)1 << 59}[random_below(5)];
    put_text(&parts[0], 2, name);
    for (size_t left = 1 + random_below(3); left; left--)
        put_line(&parts[1]);
    for (uint64_t id = 0; id < NAMES; id++)
        put_name(&parts[2], 4, id, event_names[id]);
    for (uint64_t id = 0; id < COUNT_OF(stat_names); id++)
        put_name(&parts[3], 5, id, stat_names[id]);
    put_message(out, 1, parts, COUNT_OF(parts));
}

Buffer random_xspace(XSpaceStyle wanted) {
    Buffer out = {0};
    style = wanted;
    put_plane(&out, "/host:CPU");
    put_plane(&out, random_below(2) ? "/device:GPU:0" : "/device:TPU:0");
    if (random_below(2)) /* Without a stat named group_id, it makes the file one that needs grouping. */
        put_text(&out, 1, "\x12\x0e/host:metadata");
    put_text(&out, 4, "host0");
    assert_false(out.failed);
    return out;
}
