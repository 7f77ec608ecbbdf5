#pragma once

// The behaviour that every collector must have with every mover. The suite uses only the public
// API, and its heaps are small enough for it to run under emulation.

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "lifeline/heap.h"

namespace lifeline {

// Calls `body(mutator, index)` on `thread_count` new threads that are attached to `heap`, and joins
// them. A caller that is attached itself must be in a NativeRegion.
inline void RunOnAttachedThreads(Heap& heap, int thread_count,
                                 const std::function<void(Mutator<>&, int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      Mutator<> mutator(heap);
      EXPECT_NO_THROW(body(mutator, index));
    });
  }
}

// The parameter is the name of a collector and the name of a mover.
class Conformance : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 public:
  static constexpr uint64_t kHeapLimit = 8 * kMiB;

  Unrooted NewNode(Mutator<>& mutator, int64_t id) const {
    const Ref object = mutator.New(node).raw();
    mutator.Store(object, value, id);
    return Unrooted(object);
  }

  // Allocates a byte array in which every byte depends on `seed` and on its index.
  Unrooted NewPatternArray(Mutator<>& mutator, size_t length, uint32_t seed) const {
    const Ref array = mutator.NewArray(bytes, length).raw();
    FillPattern(mutator.Elements<uint8_t>(array), seed);
    return Unrooted(array);
  }
  static void FillPattern(std::span<uint8_t> data, uint32_t seed) {
    for (size_t i = 0; i < data.size(); ++i) data[i] = ComputePatternByte(i, seed);
  }
  static bool HasPattern(std::span<const uint8_t> data, size_t length, uint32_t seed) {
    size_t i = 0;
    while (i < data.size() && data[i] == ComputePatternByte(i, seed)) ++i;
    return i == length && data.size() == length;
  }

  // Allocates about `total_bytes` of unreachable arrays. Their contents are non-zero, so that a
  // test detects memory that is reused without being cleared.
  void AllocateGarbage(Mutator<>& mutator, uint64_t total_bytes) const {
    for (uint64_t allocated = 0, length = 4; allocated < total_bytes; allocated += length + 12) {
      length = length * 5 % 1021;
      const std::span<uint8_t> data = mutator.Elements<uint8_t>(mutator.NewArray(bytes, length));
      std::memset(data.data(), 0xa5, data.size());
    }
  }
  // Allocates enough to trigger collections of whatever kind the collector chooses, and then runs
  // an explicit full collection.
  void RunAutomaticAndExplicitCollections(Mutator<>& mutator) const {
    AllocateGarbage(mutator, 2 * kHeapLimit);
    mutator.Collect();
  }

  std::optional<Heap> heap;
  Class node;
  Field<Ref> left;
  Field<Ref> right;
  Field<Ref> payload;
  Field<int64_t> value;
  ArrayClass bytes;
  ArrayClass references;

 protected:
  void SetUp() override {
    const auto& [collector, mover] = GetParam();
    heap.emplace(Options{.collector = collector,
                         .mover = mover,
                         .heap_limit = kHeapLimit,
                         .adaptive_sizing = false,
                         .verify = true});
    node = heap->DefineClass(
        {"Node", {{"left"}, {"right"}, {"payload"}, {"value", FieldType::kLong}}});
    left = heap->FindField<Ref>(node, "left");
    right = heap->FindField<Ref>(node, "right");
    payload = heap->FindField<Ref>(node, "payload");
    value = heap->FindField<int64_t>(node, "value");
    bytes = heap->DefineArrayClass("byte[]", FieldType::kByte);
    references = heap->DefineArrayClass("Object[]", FieldType::kReference);
  }

 private:
  static uint8_t ComputePatternByte(size_t index, uint32_t seed) {
    return static_cast<uint8_t>(seed + index * 7 + index / 251);
  }
};

}  // namespace lifeline
