

#include "lifeline/heap_view.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/heap_verifier.h"
#include "runtime/heap/core/native_heap.h"

namespace lifeline {

std::vector<const ClassInfo*> HeapView::Classes() const {
  return heap_.host.classes().ListClasses();
}

const std::byte* HeapView::Address(Ref object) const {
  return heap_.spaces.base() + ToOffset(object);
}

std::vector<Ref> HeapView::Roots() const { return ListRoots(heap_.context); }

const ClassInfo& HeapView::ClassOf(Ref object) const {
  return heap_.host.CreateInspector().GetClass(object);
}

std::span<const std::byte> HeapView::Bytes(Ref object) const {
  return {Address(object), heap_.host.CreateInspector().ComputeSize(ClassOf(object), object)};
}

uint32_t HeapView::Length(Ref object) const {
  const uint32_t length = heap_.host.CreateInspector().ReadWord(object, kLengthOffset);
  return ClassOf(object).kind == ClassKind::kString ? length / 2 : length;
}

void HeapView::ForEachReachable(const std::function<void(Ref)>& visit) const {
  ForEachVerifiedObject(heap_.context, visit);
}

}  // namespace lifeline
