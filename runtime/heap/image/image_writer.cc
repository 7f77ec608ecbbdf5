#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/image.h"
#include "lifeline/mutator.h"
#include "lifeline/ref.h"
#include "lifeline/round_up.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/core/stopped_heap.h"
#include "runtime/heap/image/image_format.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/class_table.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/object/object_layout.h"
#include "runtime/heap/roots/monitor.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/mapping.h"
#include "runtime/os/output_file.h"

namespace lifeline {
namespace {

// A breadth-first copy of an object graph, taken while the heap is stopped. Its references have the
// values that they will have when the image is mapped at base().
class GraphCopy {
 public:
  GraphCopy(const HeapReservation& reservation, const WeakTable& weak_table, uint64_t heap_limit,
            Ref root)
      : reservation_(reservation),
        weak_table_(weak_table),
        forwarding_(reservation.size() / kObjectAlignment, "saving an image"),
        objects_(heap_limit + image::kAlignment, "saving an image"),
        has_instances_(reservation.class_layouts().end / sizeof(ObjectLayout)) {
    CopyObject(ToOffset(root));
    for (size_t scan = 0; scan < object_bytes_;) scan += CopyReferents(scan);
  }

  Offset base() const { return reservation_.moving().begin; }
  uint32_t object_bytes() const { return object_bytes_; }
  // Includes the padding that follows the objects.
  os::Bytes objects() const {
    return objects_.bytes().first(RoundUp(object_bytes_, image::kAlignment));
  }
  bool HasInstances(const ClassInfo& type) const {
    return has_instances_[type.word / sizeof(ObjectLayout)];
  }

 private:
  std::byte* At(size_t object_offset) { return objects_.data() + object_offset; }
  void WriteWord(size_t object_offset, uint32_t word) {
    std::memcpy(At(object_offset), &word, sizeof word);
  }

  uint32_t ComputeSavedLockWord(const std::byte* object) const {
    const LockWord word(LoadWord(object, kLockWordOffset));
    uint32_t hash = word.state() == LockWord::State::kHash ? word.payload() : 0;
    if (word.state() == LockWord::State::kFat) {
      hash = static_cast<Monitor&>(weak_table_.GetClient(word.payload())).GetOrSetHash(0);
    }
    return hash == 0 ? 0 : LockWord(0).WithState(LockWord::State::kHash, hash).bits();
  }

  Offset CopyObject(Offset object) {
    Offset& copy = forwarding_[object / kObjectAlignment];
    if (object == 0 || copy != 0) return copy;
    const std::byte* const address = reservation_.At<std::byte>(object);
    const uint32_t bytes = GetObjectSize(reservation_.base(), address);
    const uint32_t object_offset = std::exchange(object_bytes_, object_bytes_ + bytes);
    std::memcpy(At(object_offset), address, bytes);
    WriteWord(object_offset + kLockWordOffset, ComputeSavedLockWord(address));
    has_instances_[LoadWord(address, kClassWordOffset) / sizeof(ObjectLayout)] = true;
    return copy = base() + object_offset;
  }

  // Copies the referents of the copy at `object_offset`, updates its slots, and returns its size.
  uint32_t CopyReferents(size_t object_offset) {
    const ObjectLayout& layout = GetObjectLayout(reservation_.base(), At(object_offset));
    const uint32_t bytes = ObjectModel::GetSize(layout, At(object_offset));
    ObjectModel::ForEachSlotInRange(layout, 0, bytes, [&](uint32_t offset) {
      WriteWord(object_offset + offset, CopyObject(LoadWord(At(object_offset), offset)));
    });
    return bytes;
  }

  const HeapReservation& reservation_;
  const WeakTable& weak_table_;
  os::LazyArray<Offset> forwarding_;
  os::Mapping objects_;
  uint32_t object_bytes_ = 0;
  std::vector<bool> has_instances_;
};

template <typename T>
std::string_view AsBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Returns the part of the file that precedes the objects: header, classes, names and padding.
std::string EncodeMetadata(ClassTable& classes, const GraphCopy& graph) {
  image::Header header{.base = graph.base(), .object_bytes = graph.object_bytes()};
  std::string head(sizeof header, '\0');
  std::string names;
  for (const ClassInfo* type : classes.ListClasses()) {
    if (!graph.HasInstances(*type)) continue;
    const auto name_bytes = static_cast<uint32_t>(type->name.size());
    head += AsBytes(image::ClassEntry{type->word, name_bytes, image::HashClassLayout(*type)});
    names += type->name;
    ++header.class_count;
  }
  header.name_bytes = names.size();
  head.append(names).resize(header.objects_offset());
  head.replace(0, sizeof header, AsBytes(header));
  header.checksum = image::ComputeChecksum(std::as_bytes(std::span(head)), graph.objects());
  return head.replace(0, sizeof header, AsBytes(header));
}

GraphCopy CopyGraph(NativeHeap& heap, Handle root) {
  const StoppedHeap stopped(heap);
  return {heap.spaces.reservation, heap.host.weak_table(), heap.options.heap_limit, root.raw()};
}

}  // namespace

void SaveImage(MutatorBase& mutator, Handle root, const std::string& path) {
  if (!root) throw UsageError("SaveImage: root is null; pass the image's root object");
  const ScopedBlocking blocking;
  os::OutputFile file(path);
  const GraphCopy graph = CopyGraph(GetNativeHeap(mutator), root);
  file.Write(EncodeMetadata(GetNativeHeap(mutator).host.classes(), graph));
  file.Write({reinterpret_cast<const char*>(graph.objects().data()), graph.objects().size()});
  file.Commit();
}

}  // namespace lifeline
