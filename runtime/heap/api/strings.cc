#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <locale>
#include <string>
#include <string_view>

#include "lifeline/class_layout.h"
#include "lifeline/error.h"
#include "lifeline/fast_path.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/thread/api_access.h"

namespace lifeline {

namespace {

template <typename Char>
bool IsAscii(std::basic_string_view<Char> text) {
  // The loop has no early exit, so that the compiler vectorizes it.
  std::make_unsigned_t<Char> bits = 0;
  for (const Char c : text) bits |= c;
  return bits < 0x80;
}

template <typename StoredChar, typename Char>
Unrooted AllocateString(MutatorBase& mutator, std::basic_string_view<Char> text) {
  // If `text` is in the heap, it could move during the allocation, so it is copied first.
  std::basic_string<Char> copy;
  const auto source = reinterpret_cast<uintptr_t>(text.data());
  const HeapReservation& reservation = GetNativeHeap(mutator).spaces.reservation;
  if (source - reinterpret_cast<uintptr_t>(reservation.base()) < reservation.size()) {
    text = copy.assign(text);
  }
  const size_t length = std::min<size_t>(text.size(), UINT32_MAX);
  const Ref string = mutator.NewBlankString(length, sizeof(StoredChar) == 1).raw();
  std::copy_n(text.begin(), length,
              reinterpret_cast<StoredChar*>(mutator.Address(string) + kStringDataOffset));
  return Unrooted(string);
}

}  // namespace

Unrooted MutatorBase::NewBlankString(uint32_t length, bool compressed) {
  const uint64_t bytes = length > INT32_MAX ? UINT64_MAX : StringBytes(length, compressed);
  const uint32_t word = heap_->host.classes().string_class_word();
  const Offset string = bytes < kLargeObjectBytes ? Allocate<Barrier::kAny>(word, bytes)
                                                  : AllocateSlow(word, bytes, Placement::kLarge);
  return PublishObject(string, word, length << 1 | (compressed ? 0 : 1));
}

Unrooted MutatorBase::NewString(std::u16string_view text) {
  return IsAscii(text) ? AllocateString<char>(*this, text) : AllocateString<char16_t>(*this, text);
}

Unrooted MutatorBase::NewString(std::string_view utf8) {
  if (IsAscii(utf8)) return AllocateString<char>(*this, utf8);
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  std::u16string text(utf8.size(), u'\0');
  const auto* const source = reinterpret_cast<const char8_t*>(utf8.data());
  const char8_t* source_next = nullptr;
  char16_t* text_end = text.data();
  std::mbstate_t state{};
  if (std::use_facet<Converter>(std::locale::classic())
          .in(state, source, source + utf8.size(), source_next, text.data(),
              text.data() + text.size(), text_end) != Converter::ok) {
    throw UsageError("the text is not UTF-8 at byte " + std::to_string(source_next - source) +
                     "; convert it, or pass UTF-16");
  }
  return AllocateString<char16_t>(*this, std::u16string_view(text.data(), text_end));
}

std::u16string MutatorBase::ReadString(Ref string) const {
  const uint32_t count = *At<uint32_t>(string, kLengthOffset);
  if ((count & 1) != 0) return {At<char16_t>(string, kStringDataOffset), count >> 1};
  const uint8_t* const bytes = At<uint8_t>(string, kStringDataOffset);
  return {bytes, bytes + (count >> 1)};
}

}  // namespace lifeline
