#include "machine.h"

namespace vm {

using lifeline::FieldType;

Machine::Machine(lifeline::Heap& heap, const Program& program)
    : heap(heap),
      program(program),
      refs(heap.DefineArrayClass("refs", FieldType::kReference)),
      ints(heap.DefineArrayClass("ints", FieldType::kLong)),
      offsets(program.fields.size()) {
  for (const Class& type : program.classes) {
    lifeline::ClassSpec spec{type.name};
    if (type.super) spec.super = classes[*type.super];
    for (const uint32_t index : type.fields) {
      const Field& field = program.fields[index];
      spec.fields.push_back({field.name, field.ref ? FieldType::kReference : FieldType::kLong});
    }
    const lifeline::Class defined = classes.emplace_back(heap.DefineClass(spec));
    by_word_[defined.word] = &type;
    for (const uint32_t index : type.fields) {
      const Field& field = program.fields[index];
      offsets[index] = field.ref ? heap.FindField<lifeline::Ref>(defined, field.name).offset
                                 : heap.FindField<int64_t>(defined, field.name).offset;
    }
  }
}

void Machine::Run() {
  Interpret(*this, {});
  // `threads_` can grow during this loop, but only while one of its threads is still running.
  for (int64_t thread = 0;; ++thread) {
    if (const std::lock_guard lock(mutex_); thread == std::ssize(threads_)) return;
    Join(thread);
  }
}

int64_t Machine::Spawn(lifeline::Global closure) {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back(
      std::async(std::launch::async, Interpret, std::ref(*this), std::move(closure)));
  return std::ssize(threads_) - 1;
}

int64_t Machine::Join(int64_t thread) {
  std::unique_lock lock(mutex_);
  if (thread < 0 || thread >= std::ssize(threads_)) {
    throw lifeline::Error("there is no thread " + std::to_string(thread));
  }
  const std::shared_future<int64_t> result = threads_[thread];
  lock.unlock();
  return result.get();
}

const Class* Machine::ClassOf(uint32_t word) const {
  const auto found = by_word_.find(word);
  return found == by_word_.end() ? nullptr : found->second;
}

}  // namespace vm
