#include "lifeline/heap.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lifeline/class_layout.h"
#include "lifeline/classes.h"
#include "lifeline/error.h"
#include "lifeline/fast_path.h"
#include "lifeline/listener.h"
#include "lifeline/options.h"
#include "lifeline/statistics.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/image/zygote.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/os/mapping.h"
#include "runtime/os/mover_probe.h"
#include "runtime/os/mutex.h"
#include "runtime/os/page_mover.h"

namespace lifeline {
namespace {

MoverChoice DescribeMover(const os::PageMover& mover) {
  return {std::string(os::NameOf(mover.kind())), mover.reason()};
}

}  // namespace

MoverChoice ProbeMover() { return DescribeMover(os::PageMover(std::nullopt)); }

size_t PageSize() { return os::GetPageSize(); }

// runtime/lifeline/create_heap.cc defines the constructor, which needs every collector.
Heap::~Heap() = default;

Class Heap::DefineClass(const ClassSpec& spec) {
  return native_heap_->host.classes().DefineClass(spec);
}

ArrayClass Heap::DefineArrayClass(const std::string& name, FieldType element) {
  return native_heap_->host.classes().DefineArrayClass(name, element);
}

const ClassInfo& Heap::Describe(uint32_t class_word) const {
  return native_heap_->host.classes().GetClass(class_word);
}

uint32_t Heap::FindFieldOffset(Class type, std::string_view name,
                               bool (*is_compatible)(FieldType)) const {
  const ClassInfo& info = Describe(type.word);
  // The search runs backwards, because a subclass's field hides an inherited one of the same name.
  for (auto field = info.fields.rbegin(); field != info.fields.rend(); ++field) {
    if (field->name != name) continue;
    if (is_compatible(field->type)) return field->offset;
    throw UsageError("field " + info.name + "." + field->name +
                     " was declared with another type; request the type in its FieldSpec");
  }
  throw UsageError("class " + info.name + " has no field '" + std::string(name) + "'");
}

Statistics Heap::statistics() const {
  const os::MutexLock lock(native_heap_->baseline_mutex);
  return native_heap_->counters.TakeSnapshot() - native_heap_->baseline;
}

void Heap::ResetStatistics() {
  const os::MutexLock lock(native_heap_->baseline_mutex);
  native_heap_->baseline = native_heap_->counters.TakeSnapshot();
}

void Heap::WaitUntilIdle() {
  const ScopedBlocking blocking;
  native_heap_->scheduler.WaitUntilIdle();
}

HeapUsage Heap::usage() const {
  return {native_heap_->spaces.pool.used_bytes(), native_heap_->sizer.target(),
          native_heap_->sizer.limit(), native_heap_->spaces.immune.range().size(),
          native_heap_->trigger_policy.native_bytes()};
}

void Heap::RequestCollection() {
  native_heap_->trigger_policy.RequestFullCollection(Cause::kBackground);
}

void Heap::RegisterNativeAllocation(uint64_t bytes) {
  native_heap_->trigger_policy.AddNativeBytes(bytes);
}

void Heap::RegisterNativeFree(uint64_t bytes) {
  native_heap_->trigger_policy.RemoveNativeBytes(bytes);
}

void Heap::SetProcessState(ProcessState state) {
  native_heap_->footprint_policy.SetForeground(state == ProcessState::kForeground);
}

void Heap::ClearGrowthLimit() { native_heap_->footprint_policy.ClearGrowthLimit(); }

void Heap::Trim() { native_heap_->footprint_policy.CompactAndTrim(); }

void Heap::MakeZygote() { lifeline::MakeZygote(*native_heap_); }

void Heap::StartZygoteChild() { native_heap_->footprint_policy.StartZygoteChild(); }

void Heap::AddListener(Listener& listener) { native_heap_->listeners.Add(listener); }

void Heap::RemoveListener(Listener& listener) { native_heap_->listeners.Remove(listener); }

const Options& Heap::options() const { return native_heap_->options; }

Barrier Heap::barrier() const { return native_heap_->collector.barrier(); }

MoverChoice Heap::mover() const { return DescribeMover(native_heap_->mover); }

}  // namespace lifeline
