#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/heap.h"
#include "lifeline/image.h"
#include "lifeline/options.h"
#include "lifeline/ref.h"
#include "lifeline/round_up.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/heap_sizer.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/core/stopped_heap.h"
#include "runtime/heap/image/image_format.h"
#include "runtime/heap/image/zygote.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/class_table.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/object/native_object_inspector.h"
#include "runtime/heap/object/object_layout.h"
#include "runtime/heap/space/heap_spaces.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/mapped_file.h"
#include "runtime/os/printable.h"

namespace lifeline {
namespace {

constexpr std::string_view kSaveAgainRemedy = "; save the image again";
constexpr size_t kMaxQuotedNameBytes = 200;

// Validates every part of an image file, because the collectors and the program rely on whatever it
// maps.
class ImageReader {
 public:
  // Validates the whole file without changing the heap. Throws Error if it cannot be mapped.
  ImageReader(HeapSpaces& spaces, ClassTable& classes, const HeapSizer& sizer,
              const std::string& path)
      : spaces_(spaces), classes_(classes), sizer_(sizer), path_(path), file_(path) {
    ReadHeader();
    if (const uint64_t checksum = image::ComputeChecksum(file_.bytes());
        header_.checksum != checksum) {
      ThrowDamaged("its checksum is wrong: the header has " + std::to_string(header_.checksum) +
                   ", and the contents give " + std::to_string(checksum));
    }
    MatchClasses();
    CheckObjects();
  }

  Extent ComputePageRange() const {
    const Offset base = spaces_.moving.range().begin;
    return {base, base + RoundUp(header_.object_bytes, spaces_.page_bytes())};
  }

  // Maps the objects to ComputePageRange(), and marks them. The heap must be stopped.
  MappedImage Map() {
    if (!spaces_.moving.used_range().empty()) {
      throw UsageError("cannot map " + path_ + ": map images before the first allocation");
    }
    CheckHeapCapacity();
    const Extent pages = ComputePageRange();
    const Offset base = pages.begin;
    file_.MapOver(spaces_.reservation.GetBytes(pages), header_.objects_offset());
    const bool shared = base == header_.base && has_same_class_words_;
    ForEachObject([&](uint32_t object_offset, const ObjectLayout& layout, uint32_t bytes) {
      spaces_.marks.MarkObject(base + object_offset, bytes);
      if (!shared) RelocateObject(base, object_offset, layout, bytes);
    });
    spaces_.pool.ResetPageStates(pages, pages);
    return {Ref{base}, shared};
  }

 private:
  [[noreturn]] void ThrowCannotMap(const std::string& cause) const {
    throw Error("cannot map " + path_ + ": " + cause);
  }
  [[noreturn]] void ThrowDamaged(const std::string& problem) const {
    ThrowCannotMap("it is damaged: " + problem + std::string(kSaveAgainRemedy));
  }
  template <typename T>
  T Read(uint64_t offset) const {
    T value;
    std::memcpy(&value, file_.bytes().data() + offset, sizeof value);
    return value;
  }

  void ReadHeader() {
    const uint64_t size = file_.bytes().size();
    if (size >= sizeof header_) header_ = Read<image::Header>(0);
    if (size < sizeof header_ || header_.magic != image::kMagic) {
      ThrowCannotMap("it is not a LifeLine heap image; name a file that SaveImage wrote");
    }
    if (header_.version != image::kVersion) {
      ThrowCannotMap("it is of version " + std::to_string(header_.version) +
                     ", and this release reads " + std::to_string(image::kVersion) +
                     "; use a later release, or save the image again");
    }
    if (size != header_.file_bytes()) {
      ThrowDamaged("it has " + std::to_string(size) + " bytes, and its header says " +
                   std::to_string(header_.file_bytes()));
    }
    CheckHeaderField("reserved", header_.reserved, 0, 0);
    CheckHeaderField("object_bytes", header_.object_bytes, kObjectAlignment, UINT32_MAX,
                     kObjectAlignment);
    CheckHeaderField("base", header_.base, kObjectAlignment, UINT32_MAX - header_.object_bytes,
                     kObjectAlignment);
    CheckHeaderField("class_count", header_.class_count, 0,
                     spaces_.reservation.class_layouts().size() / sizeof(ObjectLayout));
    CheckHeaderField("name_bytes", header_.name_bytes, 0, kGiB);
    CheckHeapCapacity();
  }

  void CheckHeaderField(const std::string& field, uint64_t value, uint64_t min, uint64_t max,
                        uint64_t alignment = 1) const {
    if (value >= min && value <= max && value % alignment == 0) return;
    std::string range = std::to_string(min);
    if (max != min) range += " to " + std::to_string(max);
    if (alignment != 1) range += " and a multiple of " + std::to_string(alignment);
    ThrowDamaged("invalid image header: " + field + "=" + std::to_string(value) + ", expected " +
                 range);
  }

  void CheckHeapCapacity() const {
    const uint64_t required_bytes =
        spaces_.pool.used_bytes() + header_.object_bytes + kMinHeapLimit;
    if (required_bytes <= sizer_.limit()) return;
    ThrowCannotMap("its " + FormatByteSize(header_.object_bytes) +
                   " of objects do not fit a heap of " + FormatByteSize(sizer_.limit()) +
                   "; raise the heap limit");
  }

  void MatchClasses() {
    // Maps a class name and a layout hash to a class word.
    std::unordered_map<std::string_view, std::unordered_map<uint64_t, uint32_t>> defined;
    for (const ClassInfo* info : classes_.ListClasses()) {
      defined[info->name].emplace(image::HashClassLayout(*info), info->word);
    }
    std::string_view names(reinterpret_cast<const char*>(&file_.bytes()[header_.names_offset()]),
                           header_.name_bytes);
    for (uint64_t i = 0; i < header_.class_count; ++i) {
      const auto entry = Read<image::ClassEntry>(sizeof header_ + i * sizeof(image::ClassEntry));
      if (entry.name_bytes > names.size()) {
        ThrowDamaged("class entry " + std::to_string(i) +
                     " has name_bytes=" + std::to_string(entry.name_bytes) + ", expected at most " +
                     std::to_string(names.size()));
      }
      const std::string_view name = names.substr(0, entry.name_bytes);
      names.remove_prefix(name.size());
      const auto candidates = defined.find(name);
      if (candidates == defined.end()) {
        ThrowCannotMap("this heap has no class '" +
                       os::MakePrintable(name.substr(0, kMaxQuotedNameBytes)) +
                       "'; define it before mapping");
      }
      if (!candidates->second.contains(entry.layout_hash)) {
        ThrowCannotMap("class '" + os::MakePrintable(name.substr(0, kMaxQuotedNameBytes)) +
                       "' had other fields when it was saved" + std::string(kSaveAgainRemedy));
      }
      // If several classes have this name and layout, the one with the saved class word is
      // preferred.
      const ClassInfo* const same_word_class = classes_.FindClass(entry.word);
      const bool is_same_class = same_word_class && same_word_class->name == name &&
                                 image::HashClassLayout(*same_word_class) == entry.layout_hash;
      has_same_class_words_ &= is_same_class;
      if (!spaces_.reservation.class_layouts().Contains(entry.word) ||
          entry.word % sizeof(ObjectLayout) != 0) {
        ThrowDamaged("class entry " + std::to_string(i) + " has the invalid class word " +
                     std::to_string(entry.word));
      }
      class_layouts_.resize(std::max(class_layouts_.size(), entry.word / sizeof(ObjectLayout) + 1));
      class_layouts_[entry.word / sizeof(ObjectLayout)] = &ObjectModel::GetLayout(
          spaces_.reservation.base(),
          is_same_class ? entry.word : candidates->second[entry.layout_hash]);
    }
  }

  const std::byte* objects() const { return file_.bytes().data() + header_.objects_offset(); }

  // Returns the object's size, which must not exceed the bytes that remain in the image.
  [[gnu::always_inline]] uint32_t ComputeCheckedSize(uint32_t object_offset,
                                                     const ObjectLayout& layout) const {
    const uint32_t remaining_bytes = header_.object_bytes - object_offset;
    const NativeObjectInspector inspector(classes_, objects());
    // The length of an array or a string can be read only if the fixed part is in the image.
    const bool has_length = layout.length_offset != 0;
    const uint64_t bytes = has_length && layout.bytes <= remaining_bytes
                               ? inspector.ComputeSize(*layout.info, Ref{object_offset})
                               : layout.bytes;
    if (bytes > remaining_bytes) {
      ThrowInvalidObject(object_offset, "has ", bytes,
                         " bytes, and extends past the end of the image");
    }
    return bytes;
  }

  // It builds the message itself, so that the loops which call it stay small enough to inline.
  [[noreturn, gnu::noinline]] void ThrowInvalidObject(uint32_t object_offset, const char* prefix,
                                                      uint64_t value,
                                                      const char* suffix = "") const {
    const std::string problem = prefix + std::to_string(value) + suffix;
    ThrowDamaged("the object at offset " +
                 std::to_string(header_.objects_offset() + object_offset) + " " + problem);
  }

  // Calls `visit(object_offset, layout, bytes)`.
  template <typename Visit>
  void ForEachObject(Visit visit) const {
    for (uint32_t object_offset = 0; object_offset < header_.object_bytes;) {
      const uint32_t word = LoadWord(objects(), object_offset + kClassWordOffset);
      const bool is_in_table =
          word % sizeof(ObjectLayout) == 0 && word / sizeof(ObjectLayout) < class_layouts_.size();
      const ObjectLayout* const layout =
          is_in_table ? class_layouts_[word / sizeof(ObjectLayout)] : nullptr;
      if (layout == nullptr) {
        ThrowInvalidObject(object_offset, "has the invalid class word ", word);
      }
      const uint32_t bytes = ComputeCheckedSize(object_offset, *layout);
      visit(object_offset, *layout, bytes);
      object_offset += bytes;
    }
  }

  void CheckObjects() const {
    std::vector<bool> is_object_start(header_.object_bytes / kObjectAlignment);
    ForEachObject([&](uint32_t object_offset, const ObjectLayout& /*layout*/, uint32_t /*bytes*/) {
      is_object_start[object_offset / kObjectAlignment] = true;
      const LockWord lock(LoadWord(objects(), object_offset + kLockWordOffset));
      const LockWord hashed = LockWord(0).WithState(LockWord::State::kHash, lock.payload());
      if (lock.bits() != (lock.payload() == 0 ? 0 : hashed.bits())) {
        ThrowInvalidObject(object_offset, "is locked: its lock word is ", lock.bits());
      }
    });
    ForEachObject([&](uint32_t object_offset, const ObjectLayout& layout, uint32_t bytes) {
      ObjectModel::ForEachSlotInRange(layout, 0, bytes, [&](uint32_t offset) {
        const uint32_t reference = LoadWord(objects(), object_offset + offset);
        const uint32_t target = reference - header_.base;
        if (reference != 0 && (target >= header_.object_bytes || target % kObjectAlignment != 0 ||
                               !is_object_start[target / kObjectAlignment])) {
          ThrowInvalidObject(object_offset, "has the reference ", reference,
                             ", which points to no object");
        }
      });
    });
  }

  void RelocateObject(Offset base, uint32_t object_offset, const ObjectLayout& layout,
                      uint32_t bytes) const {
    *spaces_.reservation.At<uint32_t>(base + object_offset + kClassWordOffset) = layout.info->word;
    ObjectModel::ForEachSlotInRange(layout, 0, bytes, [&](uint32_t offset) {
      Offset& reference = *spaces_.reservation.At<Offset>(base + object_offset + offset);
      if (reference != 0) reference += base - header_.base;
    });
  }

  HeapSpaces& spaces_;
  ClassTable& classes_;
  const HeapSizer& sizer_;
  const std::string& path_;
  const os::MappedFile file_;
  image::Header header_;
  // Indexed by the saved class word, divided by sizeof(ObjectLayout).
  std::vector<const ObjectLayout*> class_layouts_;
  bool has_same_class_words_ = true;
};

}  // namespace

MappedImage MapImage(Heap& heap, const std::string& path) {
  const ScopedBlocking blocking;
  NativeHeap& native_heap = GetNativeHeap(heap);
  HeapSizer& sizer = native_heap.sizer;
  ImageReader reader(native_heap.spaces, native_heap.host.classes(), sizer, path);
  const StoppedHeap stopped(native_heap);
  const MappedImage mapped = reader.Map();
  const Extent pages = reader.ComputePageRange();
  GrowImmuneSpace(native_heap, pages.end, /*is_self_contained=*/true);
  sizer.SetTarget(sizer.target() + pages.size(), native_heap.spaces.pool.used_bytes());
  return mapped;
}

}  // namespace lifeline
