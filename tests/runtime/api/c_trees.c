// api_benchmark.cc has the same program in C++.

#include "c_trees.h"

typedef struct BinaryTrees {
  lifeline_mutator* mutator;
  lifeline_class node;
  uint32_t left;
  uint32_t right;
} BinaryTrees;

// Allocates the children before their parent, using two of `slots` as roots for each level. Returns
// 0 if the heap is full.
static lifeline_ref BuildTree(const BinaryTrees* trees, int depth, lifeline_ref* slots) {
  lifeline_mutator* const mutator = trees->mutator;
  slots[0] =
      depth == 1 ? lifeline_new(mutator, trees->node) : BuildTree(trees, depth - 1, slots + 2);
  if (slots[0] == 0) return 0;
  slots[1] =
      depth == 1 ? lifeline_new(mutator, trees->node) : BuildTree(trees, depth - 1, slots + 2);
  if (slots[1] == 0) return 0;
  const lifeline_ref node = lifeline_new(mutator, trees->node);
  if (node == 0) return 0;
  lifeline_store(mutator, node, trees->left, slots[0]);
  lifeline_store(mutator, node, trees->right, slots[1]);
  slots[0] = slots[1] = 0;
  return node;
}

static uint64_t CountNodes(const BinaryTrees* trees, lifeline_ref node) {
  const lifeline_ref left = lifeline_load(trees->mutator, node, trees->left);
  if (left == 0) return 1;
  const uint64_t node_count = 1 + CountNodes(trees, left);
  return node_count + CountNodes(trees, lifeline_load(trees->mutator, node, trees->right));
}

static uint64_t RunTrees(const BinaryTrees* trees, int max_depth, lifeline_ref* slots) {
  lifeline_ref tree = BuildTree(trees, max_depth + 1, slots + 1);
  if (tree == 0) return 0;
  uint64_t node_count = CountNodes(trees, tree);
  slots[0] = BuildTree(trees, max_depth, slots + 1);
  if (slots[0] == 0) return 0;
  for (int depth = 4; depth <= max_depth; depth += 2) {
    for (int i = 1 << (max_depth - depth + 4); i > 0; --i) {
      tree = BuildTree(trees, depth, slots + 1);
      if (tree == 0) return 0;
      node_count += CountNodes(trees, tree);
    }
  }
  return node_count + CountNodes(trees, slots[0]);
}

uint64_t RunTreesInC(lifeline_heap* heap, int depth) {
  lifeline_field fields[] = {{"left", LIFELINE_REFERENCE, 0}, {"right", LIFELINE_REFERENCE, 0}};
  lifeline_class node;
  if (lifeline_define_class(heap, "Node", NULL, fields, 2, &node) != LIFELINE_OK) return 0;
  const BinaryTrees trees = {lifeline_attach(heap), node, fields[0].offset, fields[1].offset};
  if (trees.mutator == NULL) return 0;
  const uint64_t node_count =
      RunTrees(&trees, depth, lifeline_push_slots(trees.mutator, 2 * depth + 3));
  lifeline_detach(trees.mutator);
  return node_count;
}
