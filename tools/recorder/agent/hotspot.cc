#include "tools/recorder/agent/hotspot.h"

#include <dlfcn.h>

#include <span>
#include <string>

#include "lifeline/error.h"

namespace lifeline::recorder {
namespace {

[[noreturn]] void ThrowMissingExport(const std::string& name) {
  throw Error("this JVM does not export " + name +
              "; use OpenJDK 17 (apt install openjdk-17-jre-headless)");
}

template <typename T = uint64_t>
T ReadExportedSymbol(const std::string& name) {
  const void* const address = dlsym(RTLD_DEFAULT, name.c_str());
  if (address == nullptr) ThrowMissingExport(name);
  return ReadValue<T>(address);
}

// Returns `column` from the row of gHotSpotVM<table>s that describes `type`, or its `field` if that
// is not empty.
template <typename T>
T ReadTableColumn(const std::string& table, std::string_view type, std::string_view field,
                  const std::string& column) {
  const std::string entry = "gHotSpotVM" + table + "Entry";
  const size_t stride = ReadExportedSymbol(entry + "ArrayStride");
  const size_t type_name = ReadExportedSymbol(entry + "TypeNameOffset");
  const size_t field_name = field.empty() ? 0 : ReadExportedSymbol(entry + "FieldNameOffset");
  for (const auto* row = ReadExportedSymbol<const std::byte*>("gHotSpotVM" + table + "s");
       ReadValue<const char*>(row, type_name) != nullptr; row += stride) {
    if (ReadValue<const char*>(row, type_name) == type &&
        (field.empty() || ReadValue<const char*>(row, field_name) == field)) {
      return ReadValue<T>(row, ReadExportedSymbol(entry + column + "Offset"));
    }
  }
  ThrowMissingExport(std::string(type) + "::" + std::string(field));
}

size_t GetFieldOffset(std::string_view type, std::string_view field) {
  return ReadTableColumn<uint64_t>("Struct", type, field, "Offset");
}

template <typename T>
T ReadStaticField(std::string_view type, std::string_view field) {
  return ReadValue<T>(ReadTableColumn<const void*>("Struct", type, field, "Address"));
}

// An entry of InstanceKlass::_fields, as oops/fieldInfo.hpp lays it out.
struct FieldInfo {
  uint16_t access_flags;
  uint16_t name_index;
  uint16_t signature_index;
  uint16_t initial_value_index;
  uint32_t tagged_offset;
};
constexpr int kFieldTagBits = 2;
constexpr uint16_t kStaticFlag = 0x0008;

}  // namespace

HotSpot::HotSpot()
    : oop_base_(ReadStaticField<uintptr_t>("CompressedOops", "_narrow_oop._base")),
      klass_base_(ReadStaticField<uintptr_t>("CompressedKlassPointers", "_narrow_klass._base")),
      oop_shift_(ReadStaticField<int>("CompressedOops", "_narrow_oop._shift")),
      klass_shift_(ReadStaticField<int>("CompressedKlassPointers", "_narrow_klass._shift")),
      mirror_klass_offset_(ReadStaticField<int>("java_lang_Class", "_klass_offset")),
      mirror_words_offset_(ReadStaticField<int>("java_lang_Class", "_oop_size_offset")),
      name_offset_(GetFieldOffset("Klass", "_name")),
      super_offset_(GetFieldOffset("Klass", "_super")),
      mirror_offset_(GetFieldOffset("Klass", "_java_mirror")),
      layout_helper_offset_(GetFieldOffset("Klass", "_layout_helper")),
      fields_offset_(GetFieldOffset("InstanceKlass", "_fields")),
      field_count_offset_(GetFieldOffset("InstanceKlass", "_java_fields_count")),
      field_data_offset_(GetFieldOffset("Array<u2>", "_data")),
      pool_offset_(GetFieldOffset("InstanceKlass", "_constants")),
      pool_entries_offset_(ReadTableColumn<uint64_t>("Type", "ConstantPool", "", "Size")),
      pool_cache_offset_(GetFieldOffset("ConstantPool", "_cache")),
      resolved_references_offset_(GetFieldOffset("ConstantPoolCache", "_resolved_references")),
      symbol_length_offset_(GetFieldOffset("Symbol", "_length")),
      symbol_body_offset_(GetFieldOffset("Symbol", "_body")),
      thread_list_address_(ReadTableColumn<const void*>("Struct", "ThreadsSMRSupport",
                                                        "_java_thread_list", "Address")),
      thread_count_offset_(GetFieldOffset("ThreadsList", "_length")),
      threads_offset_(GetFieldOffset("ThreadsList", "_threads")),
      pending_result_offsets_{GetFieldOffset("JavaThread", "_vm_result"),
                              GetFieldOffset("JavaThread", "_exception_oop"),
                              GetFieldOffset("ThreadShadow", "_pending_exception")} {
  const auto* const heap = ReadStaticField<const std::byte*>("Universe", "_collectedHeap");
  const std::byte* const reserved = heap + GetFieldOffset("CollectedHeap", "_reserved");
  bottom_ = ReadValue<Oop>(reserved, GetFieldOffset("MemRegion", "_start"));
  capacity_ = ReadValue<size_t>(reserved, GetFieldOffset("MemRegion", "_word_size")) * 8;
  const auto* const space =
      ReadValue<const std::byte*>(heap, GetFieldOffset("EpsilonHeap", "_space"));
  top_ = reinterpret_cast<const Oop*>(space + GetFieldOffset("ContiguousSpace", "_top"));
}

Klass HotSpot::GetMirroredInstanceKlass(Oop mirror) const {
  const auto* const klass = ReadValue<Klass>(mirror, mirror_klass_offset_);
  return klass != nullptr && ReadValue<int32_t>(klass, layout_helper_offset_) > 0 ? klass : nullptr;
}

Oop HotSpot::GetSuperclassMirror(Oop mirror) const {
  const Klass klass = GetMirroredInstanceKlass(mirror);
  const Klass superclass = klass == nullptr ? nullptr : GetSuperclass(klass);
  return superclass == nullptr ? nullptr : *ReadValue<const Oop*>(superclass, mirror_offset_);
}

Oop HotSpot::GetResolvedReferences(Klass klass) const {
  const auto* const cache =
      ReadValue<const void*>(ReadValue<const void*>(klass, pool_offset_), pool_cache_offset_);
  const auto* const handle =
      cache == nullptr ? nullptr : ReadValue<const Oop*>(cache, resolved_references_offset_);
  return handle == nullptr ? nullptr : *handle;
}

std::vector<Oop> HotSpot::GetPendingResults() const {
  const auto* const list = ReadValue<const void*>(thread_list_address_);
  std::vector<Oop> objects;
  for (const void* const thread : std::span(ReadValue<const void* const*>(list, threads_offset_),
                                            ReadValue<uint32_t>(list, thread_count_offset_))) {
    for (const size_t offset : pending_result_offsets_) {
      if (const Oop object = ReadValue<Oop>(thread, offset)) objects.push_back(object);
    }
  }
  return objects;
}

std::vector<HotSpot::Field> HotSpot::GetFields(Klass klass) const {
  const auto* const pool = ReadValue<const void*>(klass, pool_offset_);
  const auto get_symbol = [&](uint16_t index) {
    return ReadSymbol(ReadValue<const void*>(pool, pool_entries_offset_ + index * sizeof(void*)));
  };
  std::vector<Field> fields;
  for (size_t i = 0; i < ReadValue<uint16_t>(klass, field_count_offset_); ++i) {
    const auto info = ReadValue<FieldInfo>(ReadValue<const void*>(klass, fields_offset_),
                                           field_data_offset_ + i * sizeof(FieldInfo));
    fields.push_back({get_symbol(info.name_index), get_symbol(info.signature_index)[0],
                      (info.access_flags & kStaticFlag) != 0, info.tagged_offset >> kFieldTagBits});
  }
  return fields;
}

std::string_view HotSpot::ReadSymbol(const void* symbol) const {
  return {static_cast<const char*>(symbol) + symbol_body_offset_,
          ReadValue<uint16_t>(symbol, symbol_length_offset_)};
}

}  // namespace lifeline::recorder
