#include <lifeline/heap.h>

#include <iostream>

using lifeline::FieldType;

int main() {
  lifeline::Heap heap({.heap_limit = 8 * lifeline::kMiB});
  const lifeline::Class node =
      heap.DefineClass({"Node", {{"next", FieldType::kReference}, {"value", FieldType::kInt}}});
  const auto next = heap.FindField<lifeline::Ref>(node, "next");
  const auto value = heap.FindField<int>(node, "value");

  lifeline::Mutator mutator(heap);  // Attaches this thread.
  lifeline::HandleScope scope(mutator);
  const lifeline::Handle list = scope.Hold(nullptr);  // A root: it follows its object.
  for (int i = 1; i <= 1'000'000; ++i) {
    lifeline::HandleScope step(mutator);
    const lifeline::Handle item = step.Hold(mutator.New(node));  // This may move any object.
    mutator.Store(item, value, i);
    if (i % 1000 != 0) continue;  // Most nodes become garbage.
    mutator.Store(item, next, list);
    list.Set(item);
  }
  mutator.Collect();

  int sum = 0;
  for (; list; list.Set(mutator.Load(list, next))) sum += mutator.Load(list, value);
  std::cout << "Hello: the sum is " << sum << " after " << heap.statistics().gc_count
            << " collections\n";
}
