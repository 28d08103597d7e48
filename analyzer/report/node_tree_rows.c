/* Turns a tree into rows: adds up, chooses what is displayed, sorts and writes. */
#include <stdlib.h>

#include "analyzer/report/node_tree.h"

enum { MOST_INDENTED_DEPTH = 40 };

/* What is worked out for a branch. The links are between displayed branches, and 0 where there is none. */
typedef struct {
    Figures total;
    bool is_counted; /* A node at or below it is. */
    bool is_started; /* It matches --start_name_regexes, or is below one that does. */
    bool is_open;    /* Its children may be displayed. */
    bool is_shown;
    uint32_t level; /* From the start, with hidden branches. */
    uint32_t depth, parent, first_child, next_sibling;
} Row;

typedef struct {
    const NodeTree *tree;
    const NodeOptions *options;
    Row *rows;
    ARRAY(uint32_t) shown; /* Without the root. */
    Buffer name;
} Layout;

/* Valid until the next call. */
static const char *text_of(Layout *layout, size_t indent, Bytes bytes) {
    layout->name.size = 0;
    buffer_printf(&layout->name, "%*s", (int)indent, "");
    buffer_append(&layout->name, bytes.data, bytes.size);
    return buffer_text(&layout->name);
}

static void add_up(Layout *layout) {
    for (size_t i = layout->tree->branches.count; i-- > 1;) {
        const Branch *branch = &layout->tree->branches.items[i];
        Row *row = &layout->rows[i], *parent = &layout->rows[branch->parent];
        figures_add(&row->total, &branch->self);
        figures_add(&parent->total, &row->total);
        row->is_counted |= branch->has_nodes;
        parent->is_counted |= row->is_counted;
    }
}

/* Among nodes, tfprof holds counts against a row's own figure, so that the rows left are the nodes that have them. */
static bool reaches_minimums(const Layout *layout, const Branch *branch, const Row *row) {
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        const Figures *figures = i >= MEASURE_PARAMS && layout->tree->kind != TREE_CODE ? &branch->self : &row->total;
        if (figures->of[i] < layout->options->least.of[i])
            return false;
    }
    return true;
}

static bool choose(Layout *layout, Error *err) {
    const NodeOptions *options = layout->options;
    Row *rows = layout->rows;
    rows[TREE_ROOT].is_open = rows[TREE_ROOT].is_shown = true;
    for (uint32_t i = 1; i < layout->tree->branches.count; i++) {
        const Branch *branch = &layout->tree->branches.items[i];
        Row *row = &rows[i], *above = &rows[branch->parent];
        row->level = above->is_started ? above->level + 1 : 1;
        if (!row->is_counted || !above->is_open || row->level > options->max_depth)
            continue;
        const char *name = text_of(layout, 0, branch->name);
        row->is_started = above->is_started || patterns_match(&options->start, name, true);
        row->is_open = !row->is_started || !patterns_match(&options->trim, name, false);
        row->is_shown = row->is_started && (row->is_open || layout->tree->kind != TREE_CODE) &&
                        reaches_minimums(layout, branch, row) && node_options_show(options, name);
        row->parent = above->is_shown ? branch->parent : above->parent;
        row->depth = rows[row->parent].depth + 1;
        if (row->is_shown && !array_push(&layout->shown, i, err))
            return false;
    }
    return true;
}

static void add_up_displayed(Layout *layout) {
    for (size_t i = 0; i < layout->tree->branches.count; i++)
        layout->rows[i].total = layout->tree->branches.items[i].self;
    for (size_t i = layout->shown.count; i-- > 0;) {
        const Row *row = &layout->rows[layout->shown.items[i]];
        figures_add(&layout->rows[row->parent].total, &row->total);
    }
}

static int compare_names(const void *left, const void *right, void *context) {
    const Branch *branches = ((const Layout *)context)->tree->branches.items;
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    Bytes a = branches[i].name, b = branches[j].name;
    int order = memcmp(a.data, b.data, min_size(a.size, b.size));
    return order ? order : a.size != b.size ? (a.size < b.size ? -1 : 1) : i < j ? -1 : i > j;
}

/* A row comes before those under it. */
static int compare_sizes(const void *left, const void *right, void *context) {
    const Layout *layout = context;
    const Row *a = &layout->rows[*(const uint32_t *)left], *b = &layout->rows[*(const uint32_t *)right];
    int64_t difference = b->total.of[layout->options->order] - a->total.of[layout->options->order];
    difference = difference ? difference : (int64_t)a->depth - b->depth;
    return difference ? (difference < 0 ? -1 : 1) : compare_names(left, right, context);
}

/* Keeps the `top` largest rows, the root among them, which therefore still form a tree. */
static void link_rows(Layout *layout, size_t top) {
    if (!layout->shown.count)
        return;
    qsort_r(layout->shown.items, layout->shown.count, sizeof(uint32_t), compare_sizes, layout);
    layout->shown.count = top ? min_size(layout->shown.count, top - 1) : layout->shown.count;
    if (layout->options->by_name)
        qsort_r(layout->shown.items, layout->shown.count, sizeof(uint32_t), compare_names, layout);
    for (size_t i = layout->shown.count; i-- > 0;) {
        Row *row = &layout->rows[layout->shown.items[i]], *parent = &layout->rows[row->parent];
        row->next_sibling = parent->first_child;
        parent->first_child = layout->shown.items[i];
    }
}

void node_tree_add_columns(Table *table) {
    table_add_columns(table, (const char *const[]){"depth", "name", "parent", "label", "type", "share_pct", NULL});
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        table_add_columns(table,
                          (const char *const[]){measure_names[i].self_column, measure_names[i].total_column, NULL});
    table_add_columns(table, (const char *const[]){"device", "shape", "input_shapes", "mean_of_steps", NULL});
}

static void put_row(Layout *layout, uint32_t index, const NodeList *list, bool indents, Table *table) {
    const Row *row = &layout->rows[index];
    const Branch *branch = &layout->tree->branches.items[index], *parent = &layout->tree->branches.items[row->parent];
    Measure order = layout->options->order;
    size_t skipped = layout->tree->kind == TREE_SCOPE && row->parent != TREE_ROOT ? parent->name.size + 1 : 0;
    Bytes label = {branch->name.data + skipped, branch->name.size - skipped};
    table_put(table, cell_integer(row->depth));
    table_put(table, cell_text(text_of(layout, 0, branch->name)));
    table_put(table, cell_text(index == TREE_ROOT ? NULL : text_of(layout, 0, parent->name)));
    table_put(table, cell_text(text_of(layout, indents ? 2 * min_size(row->depth, MOST_INDENTED_DEPTH) : 0, label)));
    table_put(table, cell_text(branch->type));
    table_put(table, node_list_share_cell(row->total.of[order], layout->rows[TREE_ROOT].total.of[order]));
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        table_put(table, node_list_cell(list, &branch->self, i));
        table_put(table, node_list_cell(list, &row->total, i));
    }
    table_put(table, cell_text(branch->device));
    table_put(table, cell_text(branch->shape));
    table_put(table, cell_text(branch->input_shapes));
    table_put(table, node_list_step_cell(list));
}

/* In the order of a depth-first walk; TREE_ROOT after the last. */
static uint32_t next_row(const Row *rows, uint32_t index) {
    if (rows[index].first_child)
        return rows[index].first_child;
    while (index != TREE_ROOT && !rows[index].next_sibling)
        index = rows[index].parent;
    return rows[index].next_sibling;
}

static void put_rows(Layout *layout, const ViewRequest *request, const NodeList *list, Report *report) {
    size_t count = layout->shown.count;
    if (layout->options->displayed_only)
        add_up_displayed(layout);
    link_rows(layout, view_top(request));
    uint32_t index = TREE_ROOT;
    do
        put_row(layout, index, list, request->is_for_people, &report->table);
    while ((index = next_row(layout->rows, index)) != TREE_ROOT);
    node_list_choose_columns(layout->options, &layout->rows[TREE_ROOT].total, (const char *const[]){"share_pct", NULL},
                             "label", &report->table);
    view_note_left_out(count - layout->shown.count, report);
    if (!count && layout->options->max_depth)
        text_list_add(&report->warnings, "%s", no_row_passes);
}

bool node_tree_write(const NodeTree *tree, const ViewRequest *request, const NodeList *list, Report *report,
                     Error *err) {
    Layout layout = {.tree = tree, .options = request->options, .rows = calloc(tree->branches.count, sizeof(Row))};
    if (!layout.rows)
        return error_memory(err);
    add_up(&layout);
    bool ok = choose(&layout, err);
    if (ok && layout.rows[TREE_ROOT].is_counted)
        put_rows(&layout, request, list, report);
    ok = ok && (!layout.name.failed || error_memory(err));
    free(layout.rows);
    array_free(&layout.shown);
    buffer_free(&layout.name);
    return ok;
}
