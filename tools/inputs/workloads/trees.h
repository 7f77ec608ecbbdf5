#pragma once

// The two classic benchmarks that build complete binary trees.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "lifeline/error.h"
#include "tools/inputs/workloads/workload_classes.h"

namespace lifeline::workloads {

// Returns the number of nodes in a complete binary tree whose leaves are at `depth`.
constexpr uint64_t CountTreeNodes(int depth) { return (uint64_t{2} << depth) - 1; }

// Returns log2(scale), rounded, because a complete tree's size can only change by a power of two.
inline int GetScaleExponent(double scale) {
  return static_cast<int>(std::lround(std::log2(scale)));
}

// Builds and traverses complete binary trees. Every method clears the root slots that it used
// before it returns, so that no dead tree stays reachable.
template <typename Runtime, typename Worker, ClassId kNodeClass>
class TreeBuilder {
 public:
  using Ref = typename Runtime::Ref;

  TreeBuilder(Runtime& runtime, Worker& worker, int max_depth)
      : runtime_(runtime),
        worker_(worker),
        frame_(runtime.AllocateFrame(2 * max_depth + 2).data()) {}

  // Allocates children before their parent.
  Ref BuildBottomUp(int depth) { return BuildBottomUp<true>(depth, frame_); }

  // Allocates parents before their children.
  Ref BuildTopDown(int depth) {
    worker_.RecordAllocation(GetInstanceBytes(kNodeClass));
    frame_[0] = NewNode();
    AddDescendants<true>(depth, frame_);
    return std::exchange(frame_[0], Ref{});
  }

  void VerifyNodeCount(Ref tree, int depth) {
    if (CountNodes(tree, depth, frame_) != CountTreeNodes(depth)) {
      throw Error("the heap is corrupt: a complete binary tree has the wrong number of nodes");
    }
  }

 private:
  // Allocation is reported and safepoint polls are made only in the upper levels of a tree, and
  // never inside a subtree of this depth or less.
  static constexpr int kSubtreeDepth = 10;

  [[gnu::always_inline]] Ref NewNode() { return runtime_.template New<kNodeClass>(); }

  template <bool kIsUpperLevel>
  Ref BuildBottomUp(int depth, Ref* frame) {
    if constexpr (kIsUpperLevel) {
      const bool is_subtree = depth <= kSubtreeDepth;
      worker_.RecordAllocation(GetInstanceBytes(kNodeClass) *
                               (is_subtree ? CountTreeNodes(depth) : 1));
      if (is_subtree) return BuildBottomUp<false>(depth, frame);
    }
    frame[0] = depth == 1 ? NewNode() : BuildBottomUp<kIsUpperLevel>(depth - 1, frame + 2);
    frame[1] = depth == 1 ? NewNode() : BuildBottomUp<kIsUpperLevel>(depth - 1, frame + 2);
    const Ref node = NewNode();
    runtime_.Store(node, kLeft, frame[0]);
    runtime_.Store(node, kRight, frame[1]);
    frame[0] = frame[1] = Ref{};
    return node;
  }

  // Allocates `depth` levels of descendants below the node in frame[0].
  template <bool kIsUpperLevel>
  void AddDescendants(int depth, Ref* frame) {
    if constexpr (kIsUpperLevel) {
      const bool is_subtree = depth <= kSubtreeDepth;
      worker_.RecordAllocation(GetInstanceBytes(kNodeClass) *
                               (is_subtree ? CountTreeNodes(depth) - 1 : 2));
      if (is_subtree) return AddDescendants<false>(depth, frame);
    }
    const Ref left = NewNode();
    runtime_.Store(frame[0], kLeft, left);
    const Ref right = NewNode();
    runtime_.Store(frame[0], kRight, right);
    if (depth == 1) return;
    frame[1] = runtime_.Load(frame[0], kLeft);
    AddDescendants<kIsUpperLevel>(depth - 1, frame + 1);
    frame[1] = runtime_.Load(frame[0], kRight);
    AddDescendants<kIsUpperLevel>(depth - 1, frame + 1);
    frame[1] = Ref{};
  }

  uint64_t CountNodes(Ref node, int depth, Ref* frame) {
    if (depth <= kSubtreeDepth) return CountNodesWithoutPolling(node);
    frame[0] = node;
    runtime_.Poll();
    const uint64_t left = CountNodes(runtime_.Load(frame[0], kLeft), depth - 1, frame + 1);
    const uint64_t right = CountNodes(runtime_.Load(frame[0], kRight), depth - 1, frame + 1);
    frame[0] = Ref{};
    return 1 + left + right;
  }

  uint64_t CountNodesWithoutPolling(Ref node) {
    const Ref left = runtime_.Load(node, kLeft);
    if (left == Ref{}) return 1;
    const uint64_t nodes = 1 + CountNodesWithoutPolling(left);
    return nodes + CountNodesWithoutPolling(runtime_.Load(node, kRight));
  }

  Runtime& runtime_;
  Worker& worker_;
  Ref* frame_;
};

// Ellis, Kovac and Boehm's GCBench. It builds short-lived trees of many sizes, both top down and
// bottom up, while one long-lived tree and one array stay reachable.
class GcBench {
 public:
  explicit GcBench(double scale)
      : depth_(16 + GetScaleExponent(scale)),
        array_length_(static_cast<uint64_t>(std::ldexp(500'000, GetScaleExponent(scale)))) {}

  // The peak is GCBench's initial "stretch" tree, which is larger than two trees of the long-lived
  // depth and the array together.
  uint64_t ComputePeakLiveBytes() const {
    return CountTreeNodes(depth_ + 2) * GetInstanceBytes(ClassId::kTreeNode);
  }

  template <typename Runtime, typename Worker>
  void Run(Runtime& runtime, Worker& worker) const {
    const auto long_lived = runtime.AllocateFrame(2);
    TreeBuilder<Runtime, Worker, ClassId::kTreeNode> builder(runtime, worker, depth_ + 2);
    worker.BeginMeasuredWork(runtime.mutator());
    builder.BuildBottomUp(depth_ + 2);
    long_lived[0] = builder.BuildTopDown(depth_);
    long_lived[1] = runtime.template NewArray<double>(array_length_);
    double* const array = runtime.template GetElements<double>(long_lived[1]);
    for (uint64_t i = 0; i < array_length_ / 2; ++i) array[i] = 1.0 / static_cast<double>(i);
    worker.RecordAllocation(ArrayBytes(sizeof(double), array_length_));
    for (int depth = 4; depth <= depth_; depth += 2) {
      const uint64_t tree_count = 2 * CountTreeNodes(depth_ + 2) / CountTreeNodes(depth);
      for (uint64_t i = 0; i < tree_count && !worker.IsDone(); ++i) builder.BuildTopDown(depth);
      for (uint64_t i = 0; i < tree_count && !worker.IsDone(); ++i) builder.BuildBottomUp(depth);
    }
    worker.EndMeasuredWork(long_lived);
  }

 private:
  int depth_;
  uint64_t array_length_;
};

// binary-trees, from the Computer Language Benchmarks Game. Each tree is built, traversed and
// dropped.
class BinaryTrees {
 public:
  explicit BinaryTrees(double scale) : depth_(18 + GetScaleExponent(scale)) {}

  uint64_t ComputePeakLiveBytes() const {
    return CountTreeNodes(depth_ + 1) * GetInstanceBytes(ClassId::kPair);
  }

  template <typename Runtime, typename Worker>
  void Run(Runtime& runtime, Worker& worker) const {
    const auto long_lived = runtime.AllocateFrame(1);
    TreeBuilder<Runtime, Worker, ClassId::kPair> builder(runtime, worker, depth_ + 1);
    worker.BeginMeasuredWork(runtime.mutator());
    builder.VerifyNodeCount(builder.BuildBottomUp(depth_ + 1), depth_ + 1);
    long_lived[0] = builder.BuildBottomUp(depth_);
    for (int depth = 4; depth <= depth_; depth += 2) {
      for (uint64_t i = uint64_t{1} << (depth_ - depth + 4); i > 0 && !worker.IsDone(); --i) {
        builder.VerifyNodeCount(builder.BuildBottomUp(depth), depth);
      }
    }
    builder.VerifyNodeCount(long_lived[0], depth_);
    worker.EndMeasuredWork(long_lived);
  }

 private:
  int depth_;
};

}  // namespace lifeline::workloads
