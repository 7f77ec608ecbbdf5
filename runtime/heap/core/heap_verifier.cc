

#include "runtime/heap/core/heap_verifier.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <span>
#include <string>

#include "lifeline/class_layout.h"
#include "lifeline/error.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/base/prefetch_queue.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/os/mapping.h"

namespace lifeline {
namespace {

// A traversal that checks each object before it reads its references.
class VerifyingTraversal {
 public:
  VerifyingTraversal(const CollectorContext& context, const std::function<void(Ref)>& visit)
      : reservation_(context.spaces.reservation),
        inspector_(context.host.CreateInspector()),
        visit_(visit),
        used_pages_(context.spaces.pool.CopyUsedPages()),
        page_shift_(std::countr_zero(reservation_.page_bytes())),
        blocks_(reservation_.size() / kObjectAlignment / 64 + 1, "the heap verifier") {}

  [[gnu::flatten]] void TraverseFrom(std::span<const Ref> roots) {
    for (const Ref root : roots) EnqueueEdge({Ref::kNull, 0, root});
    while (!unscanned_.empty() || !edges_.empty()) {
      if (unscanned_.empty()) {
        VisitTarget(edges_.Pop());
        continue;
      }
      const Ref holder = unscanned_.back();
      unscanned_.pop_back();
      inspector_.ForEachReference(
          holder, [&](uint32_t offset, Ref target) { EnqueueEdge({holder, offset, target}); });
    }
  }

 private:
  struct Edge {
    Ref holder;  // Null for a root.
    uint32_t offset;
    Ref target;
  };
  // Two bits for each of 64 heap words: whether a visited object starts there, and covers it.
  struct Block {
    uint64_t starts;
    uint64_t covered;
  };

  [[noreturn, gnu::noinline]] void ThrowInvalidEdge(Edge edge, const char* reason) const {
    const std::string source = edge.holder == Ref::kNull
                                   ? "a root"
                                   : "offset " + std::to_string(edge.offset) + " of the " +
                                         inspector_.GetClassName(edge.holder) + " at " +
                                         std::to_string(ToOffset(edge.holder));
    throw Error(source + " refers to " + std::to_string(ToOffset(edge.target)) + ", which " +
                reason);
  }

  bool IsOnUsedPages(Offset object, uint64_t bytes) const {
    if (object + bytes > reservation_.size()) return false;
    for (Offset page = object >> page_shift_; page <= (object + bytes - 1) >> page_shift_; ++page) {
      if (!used_pages_.Test(page)) return false;
    }
    return true;
  }

  // The edge waits in a queue while its target is prefetched.
  void EnqueueEdge(Edge edge) {
    const Offset target = ToOffset(edge.target);
    if (target == 0) return;
    if (target % kObjectAlignment != 0) ThrowInvalidEdge(edge, "is not aligned");
    if (!IsOnUsedPages(target, ObjectModel::kMinObjectBytes)) {
      ThrowInvalidEdge(edge, "is not on a page in use");
    }
    if (edges_.full()) VisitTarget(edges_.Pop());
    __builtin_prefetch(&blocks_[target / kObjectAlignment / 64]);
    edges_.Push(reservation_.base() + target, edge);
  }

  void VisitTarget(Edge edge) {
    const Offset object = ToOffset(edge.target);
    const uint32_t word = object / kObjectAlignment;
    const uint64_t bit = uint64_t{1} << word % 64;
    if ((blocks_[word / 64].starts & bit) != 0) return;
    blocks_[word / 64].starts |= bit;

    const uint64_t bytes = inspector_.FindSize(edge.target);
    if (bytes == 0) ThrowInvalidEdge(edge, "has no class");
    if (!IsOnUsedPages(object, bytes)) ThrowInvalidEdge(edge, "runs off the pages in use");
    ForEachWord(word, word + bytes / kObjectAlignment, [&](uint32_t index, uint64_t mask) {
      if ((blocks_[index].covered & mask) != 0) ThrowInvalidEdge(edge, "overlaps another object");
      blocks_[index].covered |= mask;
    });
    visit_(edge.target);
    unscanned_.push_back(edge.target);
  }

  const HeapReservation reservation_;
  const decltype(std::declval<Host&>().CreateInspector()) inspector_;
  const std::function<void(Ref)>& visit_;
  const Bitset used_pages_;
  const uint32_t page_shift_;
  const os::LazyArray<Block> blocks_;
  PrefetchQueue<Edge> edges_;
  std::vector<Ref> unscanned_;
};

}  // namespace

std::vector<Ref> ListRoots(const CollectorContext& context) {
  std::vector<Ref> roots;
  context.VisitRoots(RootAccess::kRead, [&](std::span<Ref> slots) {
    std::ranges::remove_copy(slots, std::back_inserter(roots), Ref::kNull);
  });
  return roots;
}

void ForEachVerifiedObject(const CollectorContext& context, const std::function<void(Ref)>& visit) {
  VerifyingTraversal(context, visit).TraverseFrom(ListRoots(context));
}

void VerifyHeapOrExit(const CollectorContext& context, uint64_t collection_number) {
  context.host.RunInPause([&] {
    try {
      ForEachVerifiedObject(context, [](Ref /*object*/) {});
    } catch (const Error& error) {
      std::fprintf(stderr, "lifeline: the heap is corrupt after collection %llu: %s\n",
                   static_cast<unsigned long long>(collection_number), error.what());
      std::_Exit(EXIT_FAILURE);
    }
  });
}

}  // namespace lifeline
