#include "tools/harness/graph_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "lifeline/heap.h"
#include "lifeline/heap_view.h"
#include "runtime/os/mapping.h"

namespace lifeline::tools {
namespace {

// A set of objects, as a bitmap with one bit for each aligned offset in the heap's 4 GiB address
// range. Only the pages of the bitmap that are written take memory.
class ObjectBitmap {
 public:
  bool Contains(Ref object) const { return (GetWord(object) & GetMask(object)) != 0; }
  void Insert(Ref object) { GetWord(object) |= GetMask(object); }
  void Prefetch(Ref object) const { __builtin_prefetch(&GetWord(object)); }

  // Prepares GetRank for the members up to and including `max_member`, and returns their count.
  uint32_t BuildRankIndex(Ref max_member) {
    word_ranks_.assign(GetBitIndex(max_member) / 64 + 2, 0);
    for (size_t i = 1; i < word_ranks_.size(); ++i) {
      word_ranks_[i] = word_ranks_[i - 1] + std::popcount(words_[i - 1]);
    }
    return word_ranks_.back();
  }
  // Returns the number of members whose address is lower than that of `member`.
  uint32_t GetRank(Ref member) const {
    return word_ranks_[GetBitIndex(member) / 64] +
           std::popcount(GetWord(member) & (GetMask(member) - 1));
  }

 private:
  static constexpr size_t kWordCount = (1UZ << 32) / kObjectAlignment / 64;

  static size_t GetBitIndex(Ref object) { return static_cast<uint32_t>(object) / kObjectAlignment; }
  static uint64_t GetMask(Ref object) { return uint64_t{1} << (GetBitIndex(object) % 64); }
  uint64_t& GetWord(Ref object) const { return words_[GetBitIndex(object) / 64]; }

  os::LazyArray<uint64_t> words_{kWordCount, "the bitmap of a graph traversal"};
  std::vector<uint32_t> word_ranks_;  // The number of members in all earlier words.
};

// Traverses the graph depth first, in an order that depends only on its structure. For each root
// and each reference, it calls `on_first_visit` if the target has not been visited, and
// `on_revisit` if it has or if it is null.
template <typename OnFirstVisit, typename OnRevisit>
void TraverseGraph(const MutatorBase& mutator, const HeapView& view, std::span<const Ref> roots,
                   OnFirstVisit on_first_visit, OnRevisit on_revisit) {
  // Only the top entries of the stack are prefetched, because they are visited next. The other
  // elements of a long array are prefetched as they approach the top.
  constexpr size_t kPrefetchDistance = 8;
  ObjectBitmap visited;
  visited.Insert(Ref::kNull);
  std::vector<Ref> stack(roots.begin(), roots.end());
  const auto prefetch = [&](Ref object) {
    __builtin_prefetch(mutator.Address(object));
    visited.Prefetch(object);
  };
  while (!stack.empty()) {
    const Ref object = stack.back();
    stack.pop_back();
    if (stack.size() >= kPrefetchDistance) prefetch(stack[stack.size() - kPrefetchDistance]);
    if (visited.Contains(object)) {
      on_revisit(object);
      continue;
    }
    visited.Insert(object);
    const size_t old_size = stack.size();
    view.ForEachReference(object, [&](uint32_t, Ref target) { stack.push_back(target); });
    for (size_t i = stack.size(); i > old_size && i + kPrefetchDistance > stack.size();) {
      prefetch(stack[--i]);
    }
    on_first_visit(object);
  }
}

// Computes one XXH3 hash of many small inputs, which it batches in a buffer.
class BufferedHasher {
 public:
  BufferedHasher() { XXH3_64bits_reset(&state_); }

  // Returns the buffered copy of `bytes`, which the caller may modify until the next call.
  std::byte* AddBuffered(std::span<const std::byte> bytes) {
    if (buffered_bytes_ + bytes.size() > buffer_.size()) {
      FlushBuffer();
      buffer_.resize(std::max(buffer_.size(), bytes.size()));
    }
    std::byte* const copy =
        buffer_.data() + std::exchange(buffered_bytes_, buffered_bytes_ + bytes.size());
    std::memcpy(copy, bytes.data(), bytes.size());
    return copy;
  }
  void AddUnbuffered(std::span<const std::byte> bytes) {
    FlushBuffer();
    XXH3_64bits_update(&state_, bytes.data(), bytes.size());
  }
  void AddInteger(uint32_t value) { AddBuffered(std::as_bytes(std::span(&value, 1))); }
  uint64_t ComputeHash() {
    FlushBuffer();
    return XXH3_64bits_digest(&state_);
  }

 private:
  void FlushBuffer() {
    XXH3_64bits_update(&state_, buffer_.data(), std::exchange(buffered_bytes_, 0));
  }

  XXH3_state_t state_{};
  std::vector<std::byte> buffer_ = std::vector<std::byte>(16 * kKiB);
  size_t buffered_bytes_ = 0;
};

// Hashes the bytes of `object`, with its header replaced by the hash of its class name and with
// its reference fields zeroed. The elements of a reference array are left out.
void HashObjectContents(const HeapView& view, Ref object, std::span<const std::byte> bytes,
                        BufferedHasher& hasher) {
  const ClassInfo& type = view.ClassOf(object);
  if (type.kind == ClassKind::kArray && type.element == FieldType::kReference) {
    bytes = bytes.first(ArrayDataOffset(sizeof(Ref)));
  }
  const bool is_large_array = type.kind != ClassKind::kInstance && bytes.size() > kKiB;
  std::byte* const copy = hasher.AddBuffered(is_large_array ? bytes.first(kHeaderBytes) : bytes);
  const uint64_t name_hash = XXH3_64bits(type.name.data(), type.name.size());
  static_assert(sizeof name_hash == kHeaderBytes);
  std::memcpy(copy, &name_hash, sizeof name_hash);
  for (const uint32_t offset : type.references) std::memset(copy + offset, 0, sizeof(Ref));
  if (is_large_array) hasher.AddUnbuffered(bytes.subspan(kHeaderBytes));
}

// For each object in `revisits`, hashes its index in `visit_order`.
void HashVisitIndices(const std::deque<Ref>& visit_order, const std::deque<Ref>& revisits,
                      BufferedHasher& hasher) {
  if (revisits.empty()) return;
  ObjectBitmap shared;
  for (const Ref object : revisits) shared.Insert(object);
  std::vector<uint32_t> index_by_rank(shared.BuildRankIndex(std::ranges::max(revisits)));
  for (uint32_t index = 0; const Ref object : visit_order) {
    if (shared.Contains(object)) index_by_rank[shared.GetRank(object)] = index;
    ++index;
  }
  for (const Ref object : revisits) hasher.AddInteger(index_by_rank[shared.GetRank(object)]);
}

}  // namespace

uint64_t ExtendChecksum(uint64_t checksum, uint64_t value) {
  return XXH64(&value, sizeof value, checksum);
}

uint64_t CountReachableBytes(MutatorBase& mutator, std::span<const Ref> roots) {
  uint64_t bytes = 0;
  mutator.Inspect([&](const HeapView& view) {
    TraverseGraph(
        mutator, view, roots, [&](Ref object) { bytes += view.Bytes(object).size(); }, [](Ref) {});
  });
  return bytes;
}

// A reference to an object that has already been visited is hashed twice: as a placeholder during
// the traversal, and afterwards as the target's index in the visit order. Resolving all indices in
// one pass at the end needs only a list, and no hash table from addresses to indices.
GraphDigest ComputeGraphDigest(MutatorBase& mutator, std::span<const Ref> roots) {
  GraphDigest digest;
  BufferedHasher hasher;
  std::deque<Ref> visit_order;
  std::deque<Ref> revisits;
  LocalityModel locality_model(PageSize());
  mutator.Inspect([&](const HeapView& view) {
    const auto on_first_visit = [&](Ref object) {
      const std::span<const std::byte> bytes = view.Bytes(object);
      locality_model.RecordHeaderRead(object);
      digest.reachable_bytes += bytes.size();
      HashObjectContents(view, object, bytes, hasher);
      visit_order.push_back(object);
    };
    const auto on_revisit = [&](Ref object) {
      hasher.AddInteger(object == Ref::kNull ? 0 : 1);
      if (object != Ref::kNull) revisits.push_back(object);
    };
    TraverseGraph(mutator, view, roots, on_first_visit, on_revisit);
  });
  HashVisitIndices(visit_order, revisits, hasher);
  digest.checksum = hasher.ComputeHash();
  digest.locality = locality_model.stats();
  return digest;
}

}  // namespace lifeline::tools
