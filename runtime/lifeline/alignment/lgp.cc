#include "runtime/lifeline/alignment/lgp.h"

#include <atomic>
#include <bit>

#include "runtime/heap/object/binding.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

constexpr uint32_t kLaterLayerDivisor = 4;

uint64_t MixHashBits(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
  return value ^ value >> 32;
}

}  // namespace

Lgp::Lgp(const Options& options, uint32_t first_layer_bytes)
    : layer_count_(options.bloom_layers),
      period_(options.sampling_period),
      first_layer_words_(first_layer_bytes / sizeof(uint64_t)),
      words_(first_layer_words_ + (layer_count_ - 1) * (first_layer_words_ / kLaterLayerDivisor),
             "LGP's filters") {
  DCHECK(std::has_single_bit(first_layer_bytes));
}

// A field's three bits share a word, so that a layer costs one cache miss.
Lgp::Probe Lgp::ComputeProbe(uint32_t layer, uint32_t key, uint32_t offset) const {
  const uint64_t hash = MixHashBits((uint64_t{key} << 32 | offset) + (uint64_t{layer} << 60));
  const uint32_t words = layer == 0 ? first_layer_words_ : first_layer_words_ / kLaterLayerDivisor;
  const uint32_t begin = layer == 0 ? 0 : first_layer_words_ + (layer - 1) * words;
  const auto bit = [hash](int shift) { return uint64_t{1} << (hash >> shift) % 64; };
  return {&words_[begin + (hash & (words - 1))], bit(40) | bit(46) | bit(52)};
}

uint32_t Lgp::GetKey(std::byte* object) { return ObjectModel::FindIdentityHash(object); }

void Lgp::Sample(Thread& thread, std::byte* object, uint32_t offset) {
  ObjectModel::TryAssignIdentityHash(object, [&] { return thread.NextRandom(); });
  const uint32_t key = GetKey(object);
  // The lock word of a locked object cannot hold a hash, and a sample does not justify inflation.
  if (key == 0) return;
  for (uint32_t layer = 0; layer < layer_count_; ++layer) {
    const Probe probe = ComputeProbe(layer, key, offset);
    const std::atomic_ref word(*probe.word);
    // Relaxed order, here and in IsMutable: the filters publish no data, and a lost update only
    // drops a sample.
    const uint64_t before = word.load(std::memory_order_relaxed);
    if ((before & probe.bits) == probe.bits) continue;
    word.store(before | probe.bits, std::memory_order_relaxed);
    return;
  }
}

int32_t Lgp::DrawSamplingPeriod(Thread& thread) const {
  return static_cast<int32_t>(1 + (uint64_t{thread.NextRandom()} * (2 * period_ - 1) >> 32));
}

bool Lgp::IsMutable(uint32_t key, uint32_t offset) const {
  const Probe probe = ComputeProbe(layer_count_ - 1, key, offset);
  return (std::atomic_ref(*probe.word).load(std::memory_order_relaxed) & probe.bits) == probe.bits;
}

void Lgp::Release() { os::ReleasePages(words_.bytes()); }

}  // namespace lifeline
