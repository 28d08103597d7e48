/* The tool op_profile: the devices' time as a tree, once with idle time and once without.
 * From the root down: programs, the scopes of an op's origin, categories, sets of duplicates, ops, and what is
 * inside those. `group_by` chooses whether the first two levels exist. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/stats/roofline.h"
#include "http/plugin/device_ops.h"
#include "http/plugin/kernel_metadata.h"
#include "http/plugin/tools.h"

/* MOST_SCOPES bounds the recursion. */
enum { MOST_CHILDREN = 100, MOST_SCOPES = 96 };

typedef struct {
    const char *parameter, *key, *root_name;
    bool has_programs, has_scopes;
} Grouping;

static const Grouping groupings[] = {
    {"program", "byProgram", "by_program", true, false},
    {"category", "byCategory", "by_category", false, false},
    {"provenance", "byProvenance", "by_provenance", true, true},
};

typedef enum { NODE_ROOT, NODE_PROGRAM, NODE_SCOPE, NODE_CATEGORY, NODE_DUPLICATES, NODE_OP } NodeKind;

typedef struct Branch Branch;
struct Branch {
    NodeKind kind;
    const char *name;
    const DeviceOp *op; /* Of a NODE_OP. */
    double time_ps, normalized_ps, occurrences;
    OpWork work;
    uint32_t id;
    size_t child_count;
    Branch *last_child, *previous;
};

typedef struct {
    const Grouping *grouping;
    DeviceOps *all;
    Reply *reply;
    Arena arena;
    ARRAY(Branch *) nodes;
    Map groups; /* From a hash of the parent, the kind and the key. */
    Branch root;
} Tree;

/* ---- Building ---- */

static Branch *add_child(Tree *tree, Branch *parent, NodeKind kind, const char *name, Error *err) {
    Branch *node = name ? arena_new(&tree->arena, Branch, 1) : NULL;
    if (!node) {
        (void)error_memory(err);
        return NULL;
    }
    *node = (Branch){.kind = kind, .name = name, .id = (uint32_t)tree->nodes.count + 1, .previous = parent->last_child};
    parent->last_child = node;
    parent->child_count++;
    return array_push(&tree->nodes, node, err) ? node : NULL;
}

/* The child that is named `key`, made if it is new. */
static Branch *find_group(Tree *tree, Branch *parent, NodeKind kind, Bytes key, Error *err) {
    uint64_t hash = hash_mix(hash_mix(hash_bytes(key.data, key.size), parent->id), kind);
    uint32_t known = map_get(&tree->groups, hash);
    if (known < tree->nodes.count)
        return tree->nodes.items[known];
    Branch *node = add_child(tree, parent, kind, arena_copy_n(&tree->arena, key.data, key.size), err);
    return node && map_put(&tree->groups, hash, node->id - 1, err) ? node : NULL;
}

static bool holds_ops(const DeviceOp *op) { return op->sums.total_ps > op->sums.self_ps; }

static bool has_sparse_ops(const DeviceOp *op) {
    const DeviceOp *inner = op->inner;
    while (inner && !inner->is_sparse)
        inner = inner->next;
    return inner != NULL;
}

/* Above the categories, a loop or a call counts only with its self time. */
static void count_op(Branch *node, const DeviceOp *op) {
    bool in_full = node->kind >= NODE_CATEGORY;
    node->time_ps += in_full ? op->sums.total_ps : op->sums.self_ps;
    node->normalized_ps += op->normalized_ps;
    node->occurrences += in_full ? op->sums.occurrences : 0;
    if (in_full || !holds_ops(op))
        op_work_add(&node->work, &op->sums.work, op->has_breakdown);
}

static Branch *enter_group(Tree *tree, Branch *parent, NodeKind kind, Bytes key, const DeviceOp *op, Error *err) {
    Branch *node = parent ? find_group(tree, parent, kind, key, err) : NULL;
    if (node)
        count_op(node, op);
    return node;
}

/* An origin is "scope/scope/name:type". */
static Branch *enter_scopes(Tree *tree, Branch *node, const DeviceOp *op, Error *err) {
    const char *rest = op->origin + strspn(op->origin, "/");
    for (int depth = 1; node && *rest; depth++) {
        const char *scope = rest;
        size_t size = depth < MOST_SCOPES ? strcspn(scope, "/") : strlen(scope);
        rest += size + strspn(scope + size, "/");
        const char *colon = *rest ? NULL : strchr(scope, ':');
        Bytes key = {(const uint8_t *)scope, colon ? (size_t)(colon - scope) : size};
        node = enter_group(tree, node, NODE_SCOPE, key, op, err);
    }
    return node;
}

static bool add_leaf(Tree *tree, Branch *parent, const DeviceOp *op, Error *err) {
    Branch *leaf = parent ? add_child(tree, parent, NODE_OP, op->name, err) : NULL;
    if (!leaf)
        return false;
    leaf->op = op;
    count_op(leaf, op);
    return true;
}

static bool add_op(Tree *tree, const DeviceOp *op, Error *err) {
    Branch *node = &tree->root;
    count_op(node, op);
    if (tree->grouping->has_programs) {
        node = enter_group(tree, node, NODE_PROGRAM, text_bytes(op->program_id), op, err);
        if (!node)
            return false;
        node->name = *op->program ? op->program : "main";
    }
    if (holds_ops(op) && !has_sparse_ops(op))
        return true;
    if (tree->grouping->has_scopes)
        node = enter_scopes(tree, node, op, err);
    const char *original = *op->deduplicated_name ? op->deduplicated_name : op->name;
    node = enter_group(tree, node, NODE_CATEGORY, text_bytes(op->category), op, err);
    node = enter_group(tree, node, NODE_DUPLICATES, text_bytes(original), op, err);
    return add_leaf(tree, node, op, err);
}

/* ---- Writing ---- */

static void write_number(Buffer *out, const char *before, double value) {
    buffer_puts(out, before);
    buffer_double(out, isfinite(value) ? value : 0);
}

static void write_text(Buffer *out, const char *before, const char *text) {
    buffer_puts(out, before);
    buffer_json_string(out, text);
}

/* The page divides `flops` by the node's share of the time, to get its use of the peak. The steps are XProf's, down to
 * bytes that are worked back from their rate, because they decide the last bit. */
static void write_metrics(Buffer *out, const Tree *tree, const Branch *node) {
    const DevicePeaks *peaks = &tree->all->peaks;
    double time_ns = node->time_ps / 1e3, way_gib[WAY_COUNT];
    for (int way = 0; way < WAY_COUNT; way++)
        way_gib[way] = ratio(node->work.way_bytes[way], time_ns) / GB_PER_GIB;
    const double gib_per_s[] = {[MEMORY_HBM] = way_gib[WAY_HBM_READ] + way_gib[WAY_HBM_WRITE],
                                [MEMORY_SRAM_READ] = way_gib[WAY_CHIP_READ],
                                [MEMORY_SRAM_WRITE] = way_gib[WAY_CHIP_WRITE]};
    double speedup = node->normalized_ps > 0 ? node->time_ps / node->normalized_ps : 1;
    double use = ratio(ratio(node->work.flops, time_ns) * speedup, peaks->gflop_per_s);
    double share = ratio(node->time_ps, tree->root.time_ps);
    write_number(out, ",\"metrics\":{\"flops\":", fmin(use, 1) * share);
    write_number(out, ",\"uncappedFlops\":", use * share);
    for (size_t i = 0; i < COUNT_OF(gib_per_s); i++)
        write_number(out, i ? "," : ",\"bandwidthUtils\":[",
                     fmin(ratio(gib_per_s[i], peaks->gb_per_s[i] / GB_PER_GIB), 1));
    for (size_t i = 0; i < COUNT_OF(gib_per_s); i++)
        write_number(out, i ? "," : "],\"rawBytesAccessedArray\":[", gib_per_s[i] * GB_PER_GIB * time_ns);
    write_number(out, "],\"rawTime\":", node->time_ps);
    write_number(out, ",\"normalizedTimePs\":", node->normalized_ps);
    write_number(out, ",\"rawFlops\":", node->work.model_flops);
    write_number(out, ",\"bf16Flops\":", node->work.flops);
    write_number(out, ",\"occurrences\":", node->occurrences);
    write_number(out, ",\"avgTimePs\":", ratio(node->time_ps, node->occurrences));
    buffer_putc(out, '}');
}

static bool is_fusion(const DeviceOp *op) { return text_ends(op->category, " fusion"); }

static bool write_instruction(Buffer *out, Tree *tree, const DeviceOp *op, bool is_for_set, Error *err) {
    const char *colon = strrchr(op->source, ':');
    const char *file = arena_copy_n(&tree->arena, op->source, colon ? (size_t)(colon - op->source) : 0);
    if (!file)
        return error_memory(err);
    write_text(out, ",\"xla\":{\"op\":\"\",\"expression\":", op->expression);
    /* Fusions that are alike may come from anywhere. */
    bool is_mixed = is_for_set && is_fusion(op);
    write_text(out, ",\"provenance\":", is_mixed ? "" : op->origin);
    write_text(out, ",\"category\":", op->category);
    buffer_puts(out, is_for_set && !is_mixed ? ",\"layout\":{\"dimensions\":[]}" : "");
    write_text(out, ",\"computationPrimitiveSize\":0,\"fingerprint\":\"0\",\"programId\":", op->program_id);
    write_text(out, ",\"sourceInfo\":{\"fileName\":", file);
    double no_line = tree->all->gathered.device_type == DEVICE_GPU && !text_equal(op->category, "IDLE") ? -1 : 0;
    write_number(out, ",\"lineNumber\":", colon ? (double)strtol(colon + 1, NULL, 10) : no_line);
    write_text(out, ",\"stackFrame\":", op->stack);
    buffer_puts(out, "},\"xprofKernelMetadata\":");
    kernel_metadata_write(out, &tree->all->gathered.db, op->expression);
    buffer_putc(out, '}');
    return true;
}

static int longest_first(const void *left, const void *right) {
    const Branch *a = *(const Branch *const *)left, *b = *(const Branch *const *)right;
    if (a->time_ps != b->time_ps)
        return a->time_ps > b->time_ps ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int most_flops_first(const void *left, const void *right) {
    const Branch *a = *(const Branch *const *)left, *b = *(const Branch *const *)right;
    if (a->work.model_flops != b->work.model_flops)
        return a->work.model_flops > b->work.model_flops ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static Branch **sorted_children(Tree *tree, const Branch *node) {
    Branch **children = arena_new(&tree->arena, Branch *, node->child_count + 1);
    size_t count = 0;
    for (Branch *child = node->last_child; children && child; child = child->previous)
        children[count++] = child;
    if (children)
        qsort((void *)children, count, sizeof *children,
              node->op && is_fusion(node->op) ? most_flops_first : longest_first);
    return children;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool write_node(Tree *tree, Branch *node, Error *err) {
    Buffer *out = reply_body(tree->reply);
    /* A group of one op is that op. */
    if (node->child_count == 1 && node->last_child->op)
        node = node->last_child;
    /* Only now, since most ops of a large program are cut off. */
    for (const DeviceOp *inner = node->op ? node->op->inner : NULL; inner; inner = inner->next)
        if (!add_leaf(tree, node, inner, err))
            return false;
    Branch **children = sorted_children(tree, node);
    if (!children)
        return error_memory(err);
    bool is_set = node->kind == NODE_DUPLICATES && children[0];
    const DeviceOp *op = is_set ? children[0]->op : node->op;
    const char *name = is_set ? arena_printf(&tree->arena, "%s and its duplicate(s)", children[0]->name) : node->name;
    if (!name)
        return error_memory(err);
    write_text(out, "{\"name\":", name);
    write_metrics(out, tree, node);
    bool ok = !op || write_instruction(out, tree, op, is_set, err);
    bool is_cut = node->kind >= NODE_CATEGORY && !tree->grouping->has_scopes && node->child_count > MOST_CHILDREN;
    size_t shown = is_cut ? MOST_CHILDREN : node->child_count;
    buffer_printf(out, ",\"numChildren\":%zu,\"children\":[", node->child_count);
    for (size_t i = 0; ok && i < shown && children[i]; i++) {
        buffer_puts(out, i ? "," : "");
        ok = write_node(tree, children[i], err);
    }
    buffer_puts(out, "]}");
    return ok && reply_flush(tree->reply, err);
}

static bool write_tree(DeviceOps *all, const Grouping *grouping, bool with_idle, Reply *reply, Error *err) {
    Tree tree = {.grouping = grouping, .all = all, .reply = reply, .root.name = grouping->root_name};
    bool ok = true;
    /* A TPU's "region" events are parts of an op, and no instructions. */
    for (size_t i = 0; ok && i < all->ops.count; i++)
        ok = text_starts(all->ops.items[i].name, "region") || add_op(&tree, &all->ops.items[i], err);
    DeviceOp idle = {"0", "IDLE", "IDLE", "", "", "", "", .program = "", .deduplicated_name = ""};
    idle.sums.total_ps = idle.sums.self_ps = fmax(all->time.span_ps - all->time.op_ps, 0);
    if (with_idle && all->gathered.device_type != DEVICE_CPU)
        ok = ok && add_leaf(&tree, &tree.root, &idle, err);
    tree.root.time_ps = with_idle ? all->time.span_ps : all->time.op_ps;
    buffer_printf(reply_body(reply), ",\"%s%s\":", grouping->key, with_idle ? "" : "ExcludeIdle");
    ok = ok && write_node(&tree, &tree.root, err);
    arena_free(&tree.arena);
    array_free(&tree.nodes);
    map_free(&tree.groups);
    return ok;
}

static bool write_profile(DeviceOps *all, const Grouping *grouping, Reply *reply, Error *err) {
    Buffer *out = reply_body(reply);
    DeviceType device = all->gathered.device_type;
    write_text(out, "{\"deviceType\":", device == DEVICE_CPU ? "CPU_ONLY" : device_type_name(device));
    write_number(out, ",\"aggDvfsTimeScaleMultiplier\":", all->time_scale);
    if (all->gathered.warnings.size)
        buffer_printf(out, ",\"warnings\":[%s]", buffer_text(&all->gathered.warnings));
    bool ok = write_tree(all, grouping, true, reply, err) && write_tree(all, grouping, false, reply, err);
    buffer_putc(out, '}');
    return ok;
}

bool op_profile_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    const Grouping *grouping = groupings;
    for (size_t i = 0; i < COUNT_OF(groupings); i++)
        if (text_equal(groupings[i].parameter, request_text(request, "group_by")))
            grouping = &groupings[i];
    DeviceOps all;
    bool ok = device_ops_open(&all, request, selection, FOR_OP_PROFILE, reply_progress(reply), err) &&
              write_profile(&all, grouping, reply, err);
    device_ops_close(&all);
    return ok;
}
