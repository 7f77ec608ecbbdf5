#pragma once

// Operations on bitmaps that are stored in 64-bit words. `get_word(i)` returns word i.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "runtime/os/check.h"

namespace lifeline {

// Returns a mask of the bits below `bit`, which is from 0 to 63.
constexpr uint64_t GetMaskBelow(uint32_t bit) { return (uint64_t{1} << bit) - 1; }

// Calls `visit(i, mask)` for each word i that overlaps the bits [begin, end). `mask` selects the
// overlap.
template <typename Visit>
void ForEachWord(uint32_t begin, uint32_t end, Visit visit) {
  if (begin >= end) return;
  const uint32_t last_index = (end - 1) / 64;
  uint64_t mask = ~GetMaskBelow(begin % 64);
  for (uint32_t i = begin / 64; i <= last_index; ++i, mask = ~uint64_t{0}) {
    visit(i, i == last_index ? mask & (~uint64_t{0} >> (63 - (end - 1) % 64)) : mask);
  }
}

// Returns the index of the first set bit in [begin, end), or `end` if there is none.
template <typename GetWord>
uint32_t FindBit(uint32_t begin, uint32_t end, GetWord get_word) {
  if (begin >= end) return end;
  uint32_t i = begin / 64;
  uint64_t bits = get_word(i) & ~GetMaskBelow(begin % 64);
  while (bits == 0) {
    if (++i * 64 >= end) return end;
    bits = get_word(i);
  }
  return std::min<uint32_t>(i * 64 + std::countr_zero(bits), end);
}

// Calls `visit(run_begin, run_end)` for each maximal run of set bits in [begin, end).
template <typename GetWord, typename Visit>
void ForEachRun(uint32_t begin, uint32_t end, GetWord get_word, Visit visit) {
  for (uint32_t run_begin = FindBit(begin, end, get_word); run_begin < end;) {
    const uint32_t run_end = FindBit(run_begin, end, [&](uint32_t i) { return ~get_word(i); });
    visit(run_begin, run_end);
    run_begin = FindBit(run_end, end, get_word);
  }
}

// A bitmap whose size is fixed at construction. Not thread-safe.
class Bitset {
 public:
  explicit Bitset(size_t bit_count) : words_(bit_count / 64 + 1) {}

  uint64_t word(uint32_t i) const { return words_[i]; }
  bool Test(uint32_t bit) const { return (words_[bit / 64] >> bit % 64 & 1) != 0; }
  uint32_t Count(uint32_t begin, uint32_t end) const {
    DCHECK(end <= words_.size() * 64);
    uint32_t count = 0;
    ForEachWord(begin, end,
                [&](uint32_t i, uint64_t mask) { count += std::popcount(words_[i] & mask); });
    return count;
  }
  void Fill(uint32_t begin, uint32_t end, bool value) {
    DCHECK(end <= words_.size() * 64);
    ForEachWord(begin, end, [&](uint32_t i, uint64_t mask) {
      words_[i] = value ? words_[i] | mask : words_[i] & ~mask;
    });
  }

 private:
  std::vector<uint64_t> words_;
};

}  // namespace lifeline
