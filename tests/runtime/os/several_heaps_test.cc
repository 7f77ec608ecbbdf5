// Threads that run in two heaps at once. A failure of these tests is a deadlock.

#include <sched.h>

#include <latch>
#include <thread>

#include "lifeline/locks.h"
#include "tests/runtime/os/host_program.h"

namespace lifeline::test {
namespace {

struct HeapAttachment {
  explicit HeapAttachment(Heap& attached_heap) : heap(attached_heap) {}

  Heap& heap;
  Mutator<> mutator{heap};
  ModelledGraph graph{heap, mutator, 1};
};

// Two threads attach to both heaps and then run `body`, with the two heaps in opposite order.
void RunInOppositeHeapOrder(
    const std::function<void(HeapAttachment& first, HeapAttachment& second)>& body) {
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    Heap one(options);
    Heap other(MakeSmallHeapOptions("cc-gen"));
    std::latch attached(2);
    const auto run = [&](Heap& first_heap, Heap& second_heap) {
      HeapAttachment first(first_heap);
      HeapAttachment second(second_heap);
      attached.arrive_and_wait();
      for (int round = 0; round < 3; ++round) {
        body(first, second);
        for (HeapAttachment* const attachment : {&first, &second}) {
          attachment->heap.RequestCollection();
          attachment->graph.Mutate(300);
          attachment->graph.ExpectIntact();
        }
      }
    };
    const std::jthread thread(run, std::ref(one), std::ref(other));
    run(other, one);
  }
}

TEST(TwoHeaps, ThreadsWaitForCollectionsInOppositeOrder) {
  RunInOppositeHeapOrder(
      [](HeapAttachment& first, HeapAttachment& /*second*/) { first.mutator.Collect(); });
  RunInOppositeHeapOrder(
      [](HeapAttachment& first, HeapAttachment& /*second*/) { first.heap.Trim(); });
}

TEST(TwoHeaps, ThreadsInspectOneAndUseTheOther) {
  RunInOppositeHeapOrder([](HeapAttachment& first, HeapAttachment& second) {
    first.mutator.Inspect([&](const HeapView& /*view*/) {
      EXPECT_EQ(second.mutator.state().status & AttachedThread::kNative, 0);
      second.graph.Mutate(100);
      second.mutator.Collect();
    });
  });
}

TEST(TwoHeaps, ThreadsForkInsideAndOutsideInspect) {
  RunInOppositeHeapOrder([](HeapAttachment& first, HeapAttachment& second) {
    const auto child = [&] { second.graph.ExpectIntact(); };
    std::array<pid_t, 2> children = {StartChild(child)};
    first.mutator.Inspect([&](const HeapView& /*view*/) { children[1] = StartChild(child); });
    for (const pid_t started : children) EXPECT_EQ(WaitForExitStatus(started), 0);
  });
}

TEST(TwoHeaps, OneCollectsWhileAThreadWaitsOnAMonitorOfTheOther) {
  HostProgram waiting;
  HostProgram collected;
  HandleScope scope(waiting.mutator);
  const Handle object = scope.Hold(waiting.mutator.NewString("lock"));
  const Global shared = waiting.mutator.NewGlobal(object);
  MonitorEnter(waiting.mutator, object);
  const std::jthread thread([&] {
    Mutator<>(collected.heap).Collect();
    Mutator<> mutator(waiting.heap);
    HandleScope own_scope(mutator);
    const Handle same = own_scope.Hold(shared);
    MonitorEnter(mutator, same);
    MonitorNotify(mutator, same);
    MonitorExit(mutator, same);
  });
  EXPECT_TRUE(MonitorWait(waiting.mutator, object, std::chrono::nanoseconds::max()));
  MonitorExit(waiting.mutator, object);
}

TEST(TwoHeaps, OneCollectsWhileAThreadAllocatesOnlyInTheOther) {
  HostProgram busy;
  HostProgram idle;
  idle.heap.RequestCollection();
  for (; idle.heap.statistics().gc_count == 0; sched_yield()) {
    if (idle.mutator.state().status != 0)
      std::ignore = busy.mutator.NewString(std::string(8 * kKiB, 'x'));
  }
  EXPECT_EQ(busy.heap.statistics().gc_count, 0)
      << "the idle heap collected only after a collection of the busy heap";
  idle.graph.ExpectIntact();
}

}  // namespace
}  // namespace lifeline::test
