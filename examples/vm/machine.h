#pragma once

#include <lifeline/heap.h>

#include <deque>
#include <future>
#include <mutex>
#include <unordered_map>

#include "program.h"

namespace vm {

// The state that a program's threads share: the heap's definitions of its classes, and the thread
// list.
class Machine {
 public:
  Machine(lifeline::Heap& heap, const Program& program);

  // Runs main, and waits for every thread. An error in any of them ends the process.
  void Run();

  // Starts a thread that applies the closure, and returns its number.
  int64_t Spawn(lifeline::Global closure);
  // Returns the result of `thread`. This blocks, so an attached thread calls it in a NativeRegion.
  int64_t Join(int64_t thread);

  // Returns the class with the class word `word`, or null for arrays and strings.
  const Class* ClassOf(uint32_t word) const;
  const Class* SuperOf(const Class& type) const {
    return type.super ? &program.classes[*type.super] : nullptr;
  }

  lifeline::Heap& heap;
  const Program& program;
  const lifeline::ArrayClass refs;
  const lifeline::ArrayClass ints;
  std::vector<lifeline::Class> classes;  // Indexed like Program::classes.
  std::vector<uint32_t> offsets;         // Indexed like Program::fields.

 private:
  std::unordered_map<uint32_t, const Class*> by_word_;
  std::mutex mutex_;
  std::deque<std::shared_future<int64_t>> threads_;
};

// Attaches the calling thread and applies `closure`, or calls main if `closure` is null.
int64_t Interpret(Machine& machine, lifeline::Global closure);

}  // namespace vm
