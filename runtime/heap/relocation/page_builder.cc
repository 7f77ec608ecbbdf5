

#include "runtime/heap/relocation/page_builder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "lifeline/class_layout.h"
#include "runtime/heap/base/bits.h"
#include "runtime/heap/object/binding.h"
#include "runtime/os/check.h"

namespace lifeline {

// The headers are read in a loop of their own, in which their cache misses overlap.
void PageBuilder::SaveSpanningHeaders(std::span<DestinationPage> destinations) const {
  for (DestinationPage& destination : destinations) {
    const Offset object = marks_.FindObjectSpanning(destination.source);
    destination.spanning_skipped_bytes = object == 0 ? 0 : destination.source - object;
  }
  constexpr size_t kPrefetchDistance = 16;
  const auto get_header = [&](size_t i) {
    return reservation_.At<std::byte>(destinations[i].source -
                                      destinations[i].spanning_skipped_bytes);
  };
  for (size_t i = 0; i < destinations.size(); ++i) {
    if (i + kPrefetchDistance < destinations.size()) {
      __builtin_prefetch(get_header(i + kPrefetchDistance));
    }
    if (destinations[i].spanning_skipped_bytes == 0) continue;
    destinations[i].spanning_class_word = ObjectModel::LoadClassWord(get_header(i));
    destinations[i].spanning_object_bytes = GetObjectSize(reservation_.base(), get_header(i));
  }
}

std::vector<DestinationPage> PageBuilder::DescribeKeptPages(std::span<const Extent> runs) const {
  std::vector<DestinationPage> destinations;
  for (const Extent run : runs) {
    DCHECK((run.begin | run.end) % reservation_.page_bytes() == 0);
    for (Offset page = run.begin; page < run.end; page += reservation_.page_bytes()) {
      destinations.push_back({.page = page, .source = page, .is_whole_page = true});
    }
  }
  SaveSpanningHeaders(destinations);
  return destinations;
}

void PageBuilder::AddDestinations(size_t first_move,
                                  std::vector<DestinationPage>& destinations) const {
  const uint32_t page_bytes = reservation_.page_bytes();
  const size_t first_destination = destinations.size();
  // It never decreases, so that sorting by `sources_end` keeps packed pages in order and
  // contiguous.
  Offset packed_sources_end = 0;
  for (size_t index = first_move; index < moves_.size(); ++index) {
    const Move& move = moves_[index];
    DCHECK(index == 0 || moves_[index - 1].to_end() <= move.to);
    const bool shifts_pages = !move.packs && (move.to - move.from.begin) % page_bytes == 0;
    Offset source = move.from.begin;
    for (Offset to = move.to; to < move.to_end();) {
      const Offset page = reservation_.GetPageStart(to);
      const uint32_t bytes = std::min(page + page_bytes, move.to_end()) - to;
      if (destinations.empty() || destinations.back().page != page) {
        destinations.push_back({.page = page,
                                .source = source,
                                .first_move = static_cast<uint32_t>(index),
                                .is_whole_page = shifts_pages && bytes == page_bytes});
      }
      to += bytes;
      if (to == move.to_end()) {
        source = move.from.end;
      } else {
        source = move.packs ? marks_.SkipLiveBytes(source, bytes) : source + bytes;
      }
      if (move.packs) packed_sources_end = std::max(packed_sources_end, source);
      destinations.back().sources_end =
          std::max(destinations.back().sources_end, move.packs ? packed_sources_end : source);
    }
  }
  SaveSpanningHeaders(std::span(destinations).subspan(first_destination));
}

void PageBuilder::PrefetchSources(const DestinationPage& destination,
                                  const std::byte* source_base) const {
  constexpr uint32_t kCacheLineBytes = 64;
  const uint32_t page_bytes = reservation_.page_bytes();
  const MarkBitmap::Block* const blocks = marks_.blocks();
  const Offset end = destination.is_whole_page ? destination.source + page_bytes
                                               : moves_[destination.first_move].from.end;
  uint32_t word_count = 0;
  for (uint32_t i = MarkBitmap::GetBlockIndex(destination.source);
       i * MarkBitmap::kBlockBytes < end && word_count * MarkBitmap::kWord < page_bytes; ++i) {
    word_count += std::popcount(blocks[i].live);
    // One byte of the bitmap covers one cache line.
    const std::byte* line = source_base + i * MarkBitmap::kBlockBytes;
    for (uint64_t live = blocks[i].live; live != 0; live >>= 8, line += kCacheLineBytes) {
      if ((live & 0xff) != 0) __builtin_prefetch(line);
    }
  }
}

PageBuilder::Segment PageBuilder::MakeSegment(std::byte* contents, Offset to,
                                              uint32_t bytes) const {
  // A young segment needs no cards, since the next collection traces it anyway.
  return {contents, to, bytes, to < old_end_ ? old_end_ : kNoYoungObjects};
}

void PageBuilder::CopyLiveWords(const std::byte* source_base, Offset source, std::byte* buffer,
                                uint32_t bytes) const {
  constexpr uint32_t kWord = MarkBitmap::kWord;
  const MarkBitmap::Block* const blocks = marks_.blocks();
  const auto get_live_bits = [blocks](uint32_t i) { return blocks[i].live; };
  const auto get_dead_bits = [blocks](uint32_t i) { return ~blocks[i].live; };
  for (uint32_t word = source / kWord; bytes != 0;) {
    word = FindBit(word, reservation_.size() / kWord, get_live_bits);
    const uint32_t word_count = FindBit(word, word + bytes / kWord, get_dead_bits) - word;
    std::memcpy(buffer, source_base + word * kWord, word_count * kWord);
    buffer += word_count * kWord;
    bytes -= word_count * kWord;
    word += word_count;
  }
}

// Returns the bytes of the spanning object that lie on this page or after it.
uint32_t PageBuilder::UpdateSpanningObject(const DestinationPage& destination,
                                           const Segment& segment) const {
  if (destination.spanning_class_word == 0) return 0;
  const uint32_t begin = destination.spanning_skipped_bytes;
  const uint32_t end = std::min(destination.spanning_object_bytes, begin + segment.bytes);
  const ObjectModel::Layout& layout =
      ObjectModel::GetLayout(reservation_.base(), destination.spanning_class_word);
  ObjectModel::ForEachSlotInRange(layout, begin, end, [&](uint32_t offset) {
    UpdateSlot(segment.contents + (offset - begin), segment.to + (offset - begin),
               segment.young_begin);
  });
  return destination.spanning_object_bytes - begin;
}

// Updates the object at `position` in the segment. Returns the bytes of it that lie in the segment.
[[gnu::always_inline]] inline uint32_t PageBuilder::UpdateObject(const Segment& segment,
                                                                 uint32_t position) const {
  const uint32_t remaining_bytes = segment.bytes - position;
  // The rest of the header is then on the next page, and so is every reference: see binding.h.
  if (remaining_bytes <= kObjectAlignment) return remaining_bytes;
  std::byte* const object = segment.contents + position;
  const auto update_slot = [&](uint32_t offset) {
    UpdateSlot(object + offset, segment.to + position + offset, segment.young_begin);
  };
  const ObjectModel::Layout& layout = GetObjectLayout(reservation_.base(), object);
  if (ObjectModel::GetSize(layout, object) <= remaining_bytes) {
    return ObjectModel::ForEachSlot(layout, object, update_slot);
  }
  ObjectModel::ForEachSlotInRange(layout, 0, remaining_bytes, update_slot);
  return remaining_bytes;
}

void PageBuilder::UpdateShiftedObjects(const Segment& segment, Offset source) const {
  marks_.ForEachObject({source, source + segment.bytes},
                       [&](Offset object) { UpdateObject(segment, object - source); });
}

void PageBuilder::UpdateReferences(const DestinationPage& destination, std::byte* contents) const {
  DCHECK(destination.is_whole_page);
  const Segment segment = MakeSegment(contents, destination.page, reservation_.page_bytes());
  UpdateSpanningObject(destination, segment);
  UpdateShiftedObjects(segment, destination.source);
}

uint32_t PageBuilder::CopyObjects(const DestinationPage& destination, const std::byte* source_base,
                                  std::byte* buffer) const {
  DCHECK(!destination.is_whole_page);
  const Offset page = destination.page;
  const Offset page_end = page + reservation_.page_bytes();
  uint32_t copied_bytes = 0;
  Offset filled_end = page;
  for (size_t i = destination.first_move; i < moves_.size() && moves_[i].to < page_end; ++i) {
    const Move& move = moves_[i];
    const bool is_first = i == destination.first_move;
    const Offset source = is_first ? destination.source : move.from.begin;
    const Offset to = std::max(move.to, page);
    // The buffer may be a recycled page, whose old contents must not show in the gaps.
    if (to != filled_end) std::memset(buffer + (filled_end - page), 0, to - filled_end);
    filled_end = std::min(move.to_end(), page_end);
    const Segment segment = MakeSegment(buffer + (to - page), to, filled_end - to);

    if (move.bytes == move.from.size()) {
      std::memcpy(segment.contents, source_base + source, segment.bytes);
    } else {
      CopyLiveWords(source_base, source, segment.contents, segment.bytes);
    }
    uint32_t position = is_first ? UpdateSpanningObject(destination, segment) : 0;
    if (move.packs) {
      while (position < segment.bytes) position += UpdateObject(segment, position);
      copied_bytes += segment.bytes;
    } else {
      UpdateShiftedObjects(segment, source);
      copied_bytes += marks_.CountLiveBytes({source, source + segment.bytes});
    }
  }
  std::memset(buffer + (filled_end - page), 0, page_end - filled_end);
  return copied_bytes;
}

}  // namespace lifeline
