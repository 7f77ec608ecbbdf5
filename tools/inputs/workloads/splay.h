#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "tools/inputs/workloads/random.h"
#include "tools/inputs/workloads/trees.h"
#include "tools/inputs/workloads/workload_classes.h"

namespace lifeline::workloads {

inline constexpr int kSplayPayloadDepth = 5;
inline constexpr std::array<int32_t, 10> kSplayNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
inline constexpr auto kSplayText = std::to_array("String for key 0123456789abcdef in leaf node");
inline constexpr uint32_t kSplayTextLength = kSplayText.size() - 1;
// The size of one node together with its payload tree.
inline constexpr uint64_t kSplayEntryBytes =
    GetInstanceBytes(ClassId::kSplayNode) +
    CountTreeNodes(kSplayPayloadDepth) * GetInstanceBytes(ClassId::kPair) +
    ((ArrayBytes(4, kSplayNumbers.size()) + ArrayBytes(1, kSplayTextLength)) << kSplayPayloadDepth);

template <typename Runtime>
class SplayTree {
 public:
  using Ref = typename Runtime::Ref;

  SplayTree(Runtime& runtime, uint64_t seed)
      : runtime_(runtime),
        frame_(runtime.AllocateFrame(kFirstPayloadSlot + 2 * (kSplayPayloadDepth + 1))),
        random_(seed) {
    frame_[kDummySlot] = runtime_.template New<ClassId::kSplayNode>();
  }

  std::span<Ref> roots() const { return frame_.first(1); }

  // Inserts a node with a new random key, and makes it the root.
  void Insert() {
    const auto key = static_cast<int64_t>(random_.Next());
    for (int i = 0; i < 16; ++i)
      text_[kKeyOffsetInText + i] = static_cast<char>('a' + (key >> 4 * i & 15));
    frame_[kFirstPayloadSlot] = BuildPayload(kSplayPayloadDepth, &frame_[kFirstPayloadSlot]);
    const Ref node = runtime_.template New<ClassId::kSplayNode>();
    GetKey(node) = key;
    runtime_.Store(node, kPayloadField, std::exchange(frame_[kFirstPayloadSlot], Ref{}));
    if (frame_[kRootSlot] != Ref{}) {
      const Ref root = SplayToRoot(frame_[kRootSlot], key);
      const uint32_t outer_side = key > GetKey(root) ? kRight : kLeft;
      runtime_.Store(node, GetOppositeSide(outer_side), root);
      runtime_.Store(node, outer_side, runtime_.Load(root, outer_side));
      runtime_.Store(root, outer_side, Ref{});
    }
    frame_[kRootSlot] = node;
  }

  // Removes the node with the greatest key less than the root's, or the root if there is none.
  void RemovePredecessor() {
    int64_t key = GetKey(frame_[kRootSlot]);
    for (Ref node = runtime_.Load(frame_[kRootSlot], kLeft); node != Ref{};) {
      key = GetKey(node);
      node = runtime_.Load(node, kRight);
    }
    const Ref removed = SplayToRoot(frame_[kRootSlot], key);
    const Ref left = runtime_.Load(removed, kLeft);
    const Ref right = runtime_.Load(removed, kRight);
    frame_[kRootSlot] = left == Ref{} ? right : SplayToRoot(left, key);
    if (left != Ref{}) runtime_.Store(frame_[kRootSlot], kRight, right);
  }

 private:
  static constexpr uint32_t kPayloadField = 2;
  static constexpr int kKeyOffsetInText = 15;
  enum : uint8_t { kRootSlot, kDummySlot, kFirstPayloadSlot };

  static constexpr uint32_t GetOppositeSide(uint32_t side) { return 1 - side; }
  int64_t& GetKey(Ref node) { return runtime_.template GetLongField<ClassId::kSplayNode>(node); }

  template <typename T>
  Ref NewArrayCopy(const T* values, uint32_t length) {
    const Ref array = runtime_.template NewArray<T>(length);
    std::memcpy(runtime_.template GetElements<T>(array), values, length * sizeof(T));
    return array;
  }

  // Builds a complete binary tree of `depth`, using two root slots of `frame` for each level.
  Ref BuildPayload(int depth, Ref* frame) {
    if (depth == 0) {
      frame[0] = NewArrayCopy(kSplayNumbers.data(), kSplayNumbers.size());
      frame[1] = NewArrayCopy(text_.data(), kSplayTextLength);
    } else {
      frame[0] = BuildPayload(depth - 1, frame + 2);
      frame[1] = BuildPayload(depth - 1, frame + 2);
    }
    const Ref pair = runtime_.template New<ClassId::kPair>();
    runtime_.Store(pair, kLeft, frame[0]);
    runtime_.Store(pair, kRight, frame[1]);
    frame[0] = frame[1] = Ref{};
    return pair;
  }

  // Performs one step of a top-down splay towards `key`, which lies on the side kSide of `current`.
  // `side_tree_tail` is the node most recently linked into the side tree that collects the keys
  // beyond `key`. Returns false if no further step is possible.
  template <uint32_t kSide>
  bool DescendOneStep(Ref& current, Ref& side_tree_tail, int64_t key) {
    Ref child = runtime_.Load(current, kSide);
    if (child == Ref{}) return false;
    if (kSide == kLeft ? key < GetKey(child) : key > GetKey(child)) {
      runtime_.Store(current, kSide, runtime_.Load(child, GetOppositeSide(kSide)));
      runtime_.Store(child, GetOppositeSide(kSide), current);
      current = child;
      child = runtime_.Load(current, kSide);
      if (child == Ref{}) return false;
    }
    runtime_.Store(side_tree_tail, kSide, current);
    side_tree_tail = std::exchange(current, child);
    return true;
  }

  // Splays the tree rooted at `current` around `key` and returns the new root. It contains no
  // safepoint.
  Ref SplayToRoot(Ref current, int64_t key) {
    const Ref dummy = frame_[kDummySlot];
    Ref less = dummy;
    Ref greater = dummy;
    while (key != GetKey(current) &&
           (key < GetKey(current) ? DescendOneStep<kLeft>(current, greater, key)
                                  : DescendOneStep<kRight>(current, less, key))) {
    }
    runtime_.Store(less, kRight, runtime_.Load(current, kLeft));
    runtime_.Store(greater, kLeft, runtime_.Load(current, kRight));
    runtime_.Store(current, kLeft, runtime_.Load(dummy, kRight));
    runtime_.Store(current, kRight, runtime_.Load(dummy, kLeft));
    runtime_.Store(dummy, kLeft, Ref{});
    runtime_.Store(dummy, kRight, Ref{});
    return current;
  }

  Runtime& runtime_;
  std::span<Ref> frame_;
  Random random_;
  std::array<char, kSplayText.size()> text_ = kSplayText;
};

// Octane's Splay benchmark: a splay tree of constant size, whose nodes each carry a small payload
// tree and are replaced at random. Every object survives its first collection, and references in
// old nodes are overwritten constantly.
class Splay {
 public:
  explicit Splay(double scale) : node_count_(static_cast<uint64_t>(8000 * scale)) {}

  uint64_t ComputePeakLiveBytes() const {
    return (node_count_ + 1) * kSplayEntryBytes + GetInstanceBytes(ClassId::kSplayNode);
  }

  template <typename Runtime, typename Worker>
  void Run(Runtime& runtime, Worker& worker) const {
    SplayTree<Runtime> tree(runtime, worker.index() + 1);
    for (uint64_t i = 0; i < node_count_; ++i) tree.Insert();
    worker.BeginMeasuredWork(runtime.mutator());
    while (!worker.IsDone()) {
      tree.Insert();
      tree.RemovePredecessor();
      worker.RecordAllocation(kSplayEntryBytes);
    }
    worker.EndMeasuredWork(tree.roots());
  }

 private:
  uint64_t node_count_;
};

}  // namespace lifeline::workloads
