#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace lifeline::recorder {

// An object's address. Epsilon never moves or frees objects, so the address identifies the object.
using Oop = const std::byte*;
// HotSpot's metadata for a class, outside the heap. Classes are never unloaded under Epsilon.
using Klass = const struct OpaqueKlass*;

template <typename T>
T ReadValue(const void* base, size_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(base) + offset, sizeof value);  // NOLINT
  return value;
}

// Reads the heap and class metadata of OpenJDK 17 directly, using the offsets that HotSpot exports
// for debuggers in gHotSpotVMStructs. It assumes the flags in jvm.options.
class HotSpot {
 public:
  static constexpr size_t kArrayDataOffset = 16;
  static constexpr size_t kMinObjectBytes = 16;

  struct Field {
    std::string_view name;
    char type;  // The first letter of its descriptor.
    bool is_static;
    uint32_t offset;  // In an instance or, for a static field, in the class's mirror.
  };

  // Call this after the heap has been created. Throws Error if the JVM lacks a required structure.
  HotSpot();

  Oop bottom() const { return bottom_; }
  size_t capacity() const { return capacity_; }
  const Oop* top_address() const { return top_; }
  // TLABs are disabled, so the heap below this address contains every object ever allocated, in
  // allocation order.
  Oop top() const { return __atomic_load_n(top_, __ATOMIC_ACQUIRE); }

  Oop DecodeOop(uint32_t narrow) const {
    return narrow == 0 ? nullptr
                       : reinterpret_cast<Oop>(oop_base_ + (uint64_t{narrow} << oop_shift_));
  }
  Oop ReadReference(Oop object, size_t offset) const {
    return DecodeOop(ReadValue<uint32_t>(object, offset));
  }
  Klass GetKlass(Oop object) const {
    const uint64_t narrow = ReadValue<uint32_t>(object, kKlassOffset);
    return reinterpret_cast<Klass>(klass_base_ + (narrow << klass_shift_));
  }
  static uint32_t GetArrayLength(Oop array) { return ReadValue<uint32_t>(array, kLengthOffset); }

  // A mirror is the java.lang.Class object of a class. It contains the class's static fields.
  size_t GetMirrorSize(Oop mirror) const {
    return ReadValue<uint32_t>(mirror, mirror_words_offset_) * 8UZ;
  }
  // Returns null for the mirror of an array class or a primitive type.
  Klass GetMirroredInstanceKlass(Oop mirror) const;
  // Returns the mirror of the superclass, or null.
  Oop GetSuperclassMirror(Oop mirror) const;
  // Returns the array of strings and call sites that the class's code has resolved, or null.
  Oop GetResolvedReferences(Klass klass) const;

  // Returns the new objects and exceptions that the JVM's runtime is about to return to threads
  // that have stopped. JVMTI reports neither as roots. Call this at a safepoint.
  std::vector<Oop> GetPendingResults() const;

  std::string_view GetClassName(Klass klass) const {
    return ReadSymbol(ReadValue<const void*>(klass, name_offset_));
  }
  Klass GetSuperclass(Klass klass) const { return ReadValue<Klass>(klass, super_offset_); }
  size_t GetInstanceSize(Klass klass) const {
    return ReadValue<int32_t>(klass, layout_helper_offset_) & ~7;
  }
  std::vector<Field> GetFields(Klass klass) const;

 private:
  static constexpr size_t kKlassOffset = 8;
  static constexpr size_t kLengthOffset = 12;

  std::string_view ReadSymbol(const void* symbol) const;

  Oop bottom_;
  size_t capacity_;
  const Oop* top_;
  uintptr_t oop_base_, klass_base_;
  int oop_shift_, klass_shift_;
  // Offsets of fields of HotSpot's structures.
  size_t mirror_klass_offset_, mirror_words_offset_;
  size_t name_offset_, super_offset_, mirror_offset_, layout_helper_offset_, fields_offset_,
      field_count_offset_, field_data_offset_;
  size_t pool_offset_, pool_entries_offset_, pool_cache_offset_, resolved_references_offset_;
  size_t symbol_length_offset_, symbol_body_offset_;
  const void* thread_list_address_;  // The address of the pointer to the current ThreadsList.
  size_t thread_count_offset_, threads_offset_;
  std::array<size_t, 3> pending_result_offsets_;
};

}  // namespace lifeline::recorder
