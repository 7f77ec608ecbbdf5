#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/object_layout.h"
#include "runtime/os/fork.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The classes of a heap of the native binding. They are never unloaded. Thread-safe.
class ClassTable {
 public:
  explicit ClassTable(const HeapReservation& reservation);

  Class DefineClass(const ClassSpec& spec);
  ArrayClass DefineArrayClass(const std::string& name, FieldType element);
  uint32_t string_class_word() const { return reservation_.class_layouts().begin; }

  // Returns null if no class has `class_word`.
  const ClassInfo* FindClass(uint32_t class_word) const {
    const bool is_layout_offset =
        reservation_.class_layouts().Contains(class_word) && class_word % sizeof(ObjectLayout) == 0;
    return is_layout_offset ? reservation_.At<ObjectLayout>(class_word)->info : nullptr;
  }
  // Throws UsageError if no class has `class_word`.
  const ClassInfo& GetClass(uint32_t class_word) const {
    const ClassInfo* const info = FindClass(class_word);
    if (info == nullptr) ThrowUndefinedClass(class_word);
    return *info;
  }
  // Returns the classes in the order of their definition.
  std::vector<const ClassInfo*> ListClasses() EXCLUDES(mutex_);

 private:
  [[noreturn]] static void ThrowUndefinedClass(uint32_t class_word);
  // Returns the new class word.
  uint32_t AddClass(ClassInfo info, const ObjectLayout& layout) EXCLUDES(mutex_);

  const HeapReservation& reservation_;
  os::ForkSafeMutex mutex_;
  // A deque, because layouts and users keep pointers to its elements.
  std::deque<ClassInfo> classes_ GUARDED_BY(mutex_);
};

}  // namespace lifeline
