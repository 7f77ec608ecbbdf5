#include <bit>
#include <chrono>
#include <cstring>
#include <ostream>
#include <span>
#include <unordered_map>

#include "lifeline/diagnostics.h"
#include "lifeline/error.h"
#include "lifeline/heap_view.h"
#include "lifeline/mutator.h"
#include "runtime/diagnostics/hprof_format.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

using hprof::Item;
using hprof::Record;
using hprof::Type;

constexpr uint32_t kIdBytes = sizeof(Ref);
constexpr uint32_t kStackTraceSerial =
    1;  // The serial number of the only stack trace, which is empty.

template <typename T>
void CopyByteSwapped(char* out, const void* values, size_t count = 1) {
  for (size_t i = 0; i < count; ++i, out += sizeof(T)) {
    T value{};
    std::memcpy(&value, static_cast<const char*>(values) + i * sizeof(T), sizeof(T));
    value = std::byteswap(value);
    std::memcpy(out, &value, sizeof(T));
  }
}

// A byte string that appends big-endian numbers. U1 to U8 are the HPROF specification's types.
struct BigEndianBuffer : std::string {
  BigEndianBuffer& U1(auto value) { return AppendNumber(static_cast<uint8_t>(value)); }
  BigEndianBuffer& U2(auto value) { return AppendNumber(static_cast<uint16_t>(value)); }
  BigEndianBuffer& U4(auto value) { return AppendNumber(static_cast<uint32_t>(value)); }
  BigEndianBuffer& U8(auto value) { return AppendNumber(static_cast<uint64_t>(value)); }
  // Appends `count` values of `size` bytes each from the little-endian heap.
  BigEndianBuffer& AppendValues(const std::byte* values, size_t count, uint32_t size) {
    char* const out = Extend(count * size);
    if (size == 1) CopyByteSwapped<uint8_t>(out, values, count);
    if (size == 2) CopyByteSwapped<uint16_t>(out, values, count);
    if (size == 4) CopyByteSwapped<uint32_t>(out, values, count);
    if (size == 8) CopyByteSwapped<uint64_t>(out, values, count);
    return *this;
  }

 private:
  template <typename T>
  BigEndianBuffer& AppendNumber(T value) {
    CopyByteSwapped<T>(Extend(sizeof value), &value);
    return *this;
  }
  char* Extend(size_t bytes) {
    const size_t old_size = size();
    resize_and_overwrite(old_size + bytes, [=](char*, size_t) { return old_size + bytes; });
    return data() + old_size;
  }
};

// Returns the fields that `type` declares, without the inherited ones.
std::span<const FieldInfo> GetDeclaredFields(const ClassInfo& type) {
  return std::span(type.fields).subspan(type.super != nullptr ? type.super->fields.size() : 0);
}

class DumpWriter {
 public:
  DumpWriter(const HeapView& view, std::ostream& out) : view_(view), out_(out) {}

  void Write() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    out_ << hprof::kMagic << '2' << '\0'
         << BigEndianBuffer().U4(kIdBytes).U8(now / std::chrono::milliseconds(1));
    WriteRecord(Record::kStackTrace, BigEndianBuffer().U4(kStackTraceSerial).U4(0).U4(0));
    WriteClasses();
    for (const Ref root : view_.Roots()) segment_.U1(Item::kRootUnknown).U4(root);
    view_.ForEachReachable([&](Ref object) {
      WriteObject(object);
      if (segment_.size() >= kSegmentBytes) EndSegment();
    });
    EndSegment();
    WriteRecord(Record::kHeapDumpEnd, "");
  }

 private:
  static constexpr size_t kSegmentBytes = 1 << 20;

  struct DumpedClass {
    uint32_t id = 0;
    uint32_t field_bytes = 0;
  };

  void WriteRecord(Record tag, std::string_view body) {
    out_ << BigEndianBuffer().U1(tag).U4(0).U4(body.size()) << body;
  }
  void EndSegment() {
    WriteRecord(Record::kHeapDumpSegment, segment_);
    segment_.clear();
  }
  uint32_t InternName(const std::string& name) {
    const auto [entry, added] = names_.try_emplace(name, names_.size() + 1);
    if (added) WriteRecord(Record::kString, BigEndianBuffer().U4(entry->second).append(name));
    return entry->second;
  }

  // Returns the class id. Class ids are 4 modulo 8, so that none equals an object id.
  uint32_t WriteClass(const std::string& name, uint32_t super_id, uint32_t bytes,
                      std::span<const FieldInfo> fields) {
    if (fields.size() > UINT16_MAX) {
      throw Error("cannot dump the heap: HPROF allows 65535 fields per class, and " + name +
                  " declares " + std::to_string(fields.size()) + "; move some to a superclass");
    }
    const uint32_t id = ++class_count_ * kObjectAlignment + 4;
    WriteRecord(
        Record::kLoadClass,
        BigEndianBuffer().U4(class_count_).U4(id).U4(kStackTraceSerial).U4(InternName(name)));
    segment_.U1(Item::kRootStickyClass).U4(id);
    segment_.U1(Item::kClass).U4(id).U4(kStackTraceSerial).U4(super_id).append(5 * kIdBytes, '\0');
    segment_.U4(bytes).U2(0).U2(0).U2(fields.size());
    for (const FieldInfo& field : fields)
      segment_.U4(InternName(field.name)).U1(hprof::TypeOf(field.type));
    return id;
  }

  // The superclass of `type` must have been written.
  void WriteClass(const ClassInfo& type) {
    DCHECK(type.super == nullptr || classes_.contains(type.super));
    // Strings are written in the JVM's layout, which heap viewers can display as text.
    const FieldInfo string_fields[] = {{"value", FieldType::kReference, 0},
                                       {"count", FieldType::kInt, 0},
                                       {"coder", FieldType::kByte, 0}};
    const uint32_t super_id = type.super != nullptr ? classes_[type.super].id : object_class_id_;
    const uint32_t bytes = RoundUp(type.fields_end, kObjectAlignment);
    DumpedClass& dumped = classes_[&type];
    dumped.id = type.kind == ClassKind::kString
                    ? WriteClass(type.name, super_id, kStringDataOffset, string_fields)
                    : WriteClass(type.name, super_id, bytes, GetDeclaredFields(type));
    for (const FieldInfo& field : type.fields) dumped.field_bytes += SizeOf(field.type);
  }

  // Heap viewers require Java's core classes, and require all classes to precede the objects.
  void WriteClasses() {
    object_class_id_ = WriteClass("java.lang.Object", 0, kHeaderBytes, {});
    WriteClass("java.lang.Class", object_class_id_, kHeaderBytes, {});
    const FieldInfo referent[] = {{"referent", FieldType::kReference, 0}};
    const uint32_t reference =
        WriteClass("java.lang.ref.Reference", object_class_id_, 16, referent);
    for (const std::string strength : {"Soft", "Weak", "Final", "Phantom"}) {
      WriteClass("java.lang.ref." + strength + "Reference", reference, 16, {});
    }
    for (auto type = uint8_t(Type::kBoolean); type <= uint8_t(Type::kLong); ++type) {
      WriteClass(std::string(NameOf(Type{type})) + "[]", object_class_id_, 0, {});
    }
    for (const ClassInfo* type : view_.Classes()) {
      const bool primitive = type->element != FieldType::kReference;
      if (type->kind != ClassKind::kArray || !primitive) WriteClass(*type);
    }
  }

  void WriteObject(Ref object) {
    const ClassInfo& type = view_.ClassOf(object);
    const std::byte* const bytes = view_.Bytes(object).data();
    if (type.kind == ClassKind::kString) return WriteString(object, type, bytes);
    if (type.kind == ClassKind::kArray) return WriteArray(object, type, bytes);
    const DumpedClass& dumped = classes_[&type];
    BeginInstance(object, dumped.id, dumped.field_bytes);
    for (const ClassInfo* owner = &type; owner != nullptr; owner = owner->super) {
      for (const FieldInfo& field : GetDeclaredFields(*owner)) {
        segment_.AppendValues(bytes + field.offset, 1, SizeOf(field.type));
      }
    }
  }

  void BeginInstance(Ref object, uint32_t class_id, uint32_t field_bytes) {
    segment_.U1(Item::kInstance).U4(object).U4(kStackTraceSerial).U4(class_id).U4(field_bytes);
  }

  void WriteArray(Ref object, const ClassInfo& type, const std::byte* bytes) {
    const uint32_t length = view_.Length(object);
    if (type.element == FieldType::kReference) {
      segment_.U1(Item::kObjectArray)
          .U4(object)
          .U4(kStackTraceSerial)
          .U4(length)
          .U4(classes_[&type].id);
    } else {
      segment_.U1(Item::kPrimitiveArray)
          .U4(object)
          .U4(kStackTraceSerial)
          .U4(length)
          .U1(hprof::TypeOf(type.element));
    }
    const uint32_t size = SizeOf(type.element);
    segment_.AppendValues(bytes + ArrayDataOffset(size), length, size);
  }

  // The characters are written as a separate byte array, whose id is an offset inside the string.
  void WriteString(Ref object, const ClassInfo& type, const std::byte* bytes) {
    const uint32_t length = view_.Length(object);
    const uint32_t is_utf16 = static_cast<uint32_t>(bytes[kLengthOffset]) & 1;
    const uint32_t array_id = static_cast<uint32_t>(object) + kLengthOffset;
    BeginInstance(object, classes_[&type].id, kIdBytes + 4 + 1);
    segment_.U4(array_id).U4(length).U1(is_utf16);
    segment_.U1(Item::kPrimitiveArray)
        .U4(array_id)
        .U4(kStackTraceSerial)
        .U4(length << is_utf16)
        .U1(Type::kByte);
    segment_.AppendValues(bytes + kStringDataOffset, length << is_utf16, 1);
  }

  const HeapView& view_;
  std::ostream& out_;
  BigEndianBuffer segment_;  // The segment being built.
  std::unordered_map<std::string, uint32_t> names_;
  std::unordered_map<const ClassInfo*, DumpedClass> classes_;
  uint32_t class_count_ = 0;
  uint32_t object_class_id_ = 0;
};

}  // namespace

void WriteHeapDump(MutatorBase& mutator, std::ostream& out) {
  mutator.Inspect([&](const HeapView& view) { DumpWriter(view, out).Write(); });
}

}  // namespace lifeline
