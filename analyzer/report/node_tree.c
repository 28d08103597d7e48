#include "analyzer/report/node_tree.h"

#include "analyzer/base/text.h"

bool node_tree_init(NodeTree *tree, TreeKind kind, Error *err) {
    Branch root = {.name = text_bytes("(all)")};
    *tree = (NodeTree){.kind = kind};
    return array_push(&tree->branches, root, err);
}

bool node_tree_branch(NodeTree *tree, uint32_t parent, Bytes key, Bytes name, uint32_t *index, Error *err) {
    uint64_t hash = hash_mix(hash_bytes(key.data, key.size), parent);
    *index = map_get(&tree->by_key, hash);
    if (*index != MAP_MISSING)
        return true;
    Branch branch = {.parent = parent, .name = name};
    *index = (uint32_t)tree->branches.count;
    return array_push(&tree->branches, branch, err) && map_put(&tree->by_key, hash, *index, err);
}

static void agree(const char **held, const char *text, bool is_first) {
    *held = is_first || (*held && text && text_equal(*held, text)) ? text : NULL;
}

void node_tree_count(NodeTree *tree, uint32_t branch, const ListedNode *node) {
    Branch *owner = &tree->branches.items[branch];
    agree(&owner->type, node->type, !owner->has_nodes);
    agree(&owner->device, node->device, !owner->has_nodes);
    agree(&owner->shape, node->shape, !owner->has_nodes);
    agree(&owner->input_shapes, node->input_shapes, !owner->has_nodes);
    owner->has_nodes = true;
    figures_add(&owner->self, &node->figures);
}

void node_tree_free(NodeTree *tree) {
    array_free(&tree->branches);
    map_free(&tree->by_key);
}
