/* node_tree.h: the tree of the views scope, graph and code, and how tfprof's options turn it into rows.
 * A branch comes after its parent, so every pass is a loop, however deep the tree. */
#pragma once

#include "analyzer/report/node_list.h"

enum { TREE_ROOT = 0 };

/* They differ in some options, as they do in tfprof. */
typedef enum { TREE_SCOPE, TREE_GRAPH, TREE_CODE } TreeKind;

typedef struct {
    uint32_t parent;
    Bytes name;                                       /* Borrowed, like the rest. */
    const char *type, *device, *shape, *input_shapes; /* What its nodes agree on, or NULL. */
    bool has_nodes;
    Figures self;
} Branch;

typedef struct {
    TreeKind kind;
    ARRAY(Branch) branches;
    Map by_key;
} NodeTree;

/* Adds the root. Free the tree even after a failure. */
bool node_tree_init(NodeTree *tree, TreeKind kind, Error *err);
/* Finds or adds the child of `parent` that `key` tells from its siblings. */
bool node_tree_branch(NodeTree *tree, uint32_t parent, Bytes key, Bytes name, uint32_t *index, Error *err);
/* Branches with no such node at or below them make no row. */
void node_tree_count(NodeTree *tree, uint32_t branch, const ListedNode *node);
void node_tree_free(NodeTree *tree);

/* The columns of its rows. A view adds them first, so that an empty one has them too. */
void node_tree_add_columns(Table *table);
bool node_tree_write(const NodeTree *tree, const ViewRequest *request, const NodeList *list, Report *report,
                     Error *err);
