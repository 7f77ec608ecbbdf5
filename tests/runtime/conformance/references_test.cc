// References, finalizers, locks and identity hashes.

#include "lifeline/references.h"

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <set>
#include <vector>

#include "lifeline/finalizers.h"
#include "lifeline/locks.h"
#include "tests/runtime/conformance/conformance.h"

namespace lifeline {
namespace {

using namespace std::chrono_literals;

TEST_P(Conformance, WeakReferencesFollowLiveReferentsAndAreEnqueuedForDeadOnes) {
  constexpr uint32_t kCount = 600;
  const References weak(*heap);
  const Class entry = heap->DefineClass({"Entry", {{"key", FieldType::kInt}}, weak.type()});
  const auto key = heap->FindField<uint32_t>(entry, "key");
  ReferenceQueue queue;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const std::span<Ref> strong = scope.Slots(kCount);
  const std::span<Ref> entries = scope.Slots(kCount);
  std::vector<WeakGlobal> globals;
  for (uint32_t i = 0; i < kCount; ++i) {
    strong[i] = (i % 100 == 0 ? NewPatternArray(mutator, 20'000, i) : NewNode(mutator, i)).raw();
    entries[i] = weak.New(mutator, Strength::kWeak, strong[i], &queue, entry).raw();
    mutator.Store(entries[i], key, i);
    globals.emplace_back(mutator, strong[i]);
    AllocateGarbage(mutator, 100);
  }
  for (uint32_t i = 0; i < kCount; ++i) {
    if (i % 4 == 2) entries[i] = Ref::kNull;
    if (i % 4 == 3) weak.Clear(mutator, entries[i]);
    if (i % 3 != 0) strong[i] = Ref::kNull;
  }
  RunAutomaticAndExplicitCollections(mutator);

  std::multiset<uint32_t> expected;
  for (uint32_t i = 0; i < kCount; ++i) {
    const Ref global = globals[i].Get(mutator).raw();
    EXPECT_EQ(global, strong[i]);
    if (i % 4 == 2) continue;
    const Ref referent = weak.Get(mutator, entries[i]).raw();
    EXPECT_EQ(referent, i % 4 == 3 ? Ref::kNull : strong[i]);
    if (i % 4 < 2 && i % 3 != 0) expected.insert(i);
  }
  std::multiset<uint32_t> enqueued;
  for (Ref taken; (taken = queue.Take(mutator).raw()) != Ref::kNull;) {
    enqueued.insert(mutator.Load(taken, key));
  }
  EXPECT_EQ(enqueued, expected);
  EXPECT_THROW((void)weak.New(mutator, Strength::kWeak, strong[0], nullptr, node), UsageError);
  EXPECT_THROW((void)weak.Get(mutator, nullptr), UsageError);
  EXPECT_THROW(weak.Clear(mutator, strong[0]), UsageError);
}

TEST_P(Conformance, SoftReferencesAreClearedOnlyBeforeRunningOutOfMemory) {
  const References soft(*heap);
  ReferenceQueue queue;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const Handle strong_referent = scope.Hold(NewNode(mutator, 1));
  const Handle soft_to_strong = scope.Hold(soft.New(mutator, Strength::kSoft, strong_referent));
  const Handle cache = scope.Hold(soft.New(mutator, Strength::kSoft, NewNode(mutator, 2), &queue));
  const Handle weak = scope.Hold(soft.New(mutator, Strength::kWeak, soft.Get(mutator, cache)));
  RunAutomaticAndExplicitCollections(mutator);
  EXPECT_EQ(mutator.Load(soft.Get(mutator, cache), value), 2);
  EXPECT_EQ(mutator.Load(soft.Get(mutator, weak), value), 2);

  for (uint64_t held = 0; held < 2 * kHeapLimit; held += 64 * kKiB) {
    scope.Hold(soft.New(mutator, Strength::kSoft, mutator.NewArray(bytes, 64 * kKiB)));
  }
  EXPECT_FALSE(soft.Get(mutator, cache));
  EXPECT_FALSE(soft.Get(mutator, weak));
  const Ref enqueued = queue.Take(mutator).raw();
  EXPECT_EQ(enqueued, cache.raw());

  // A soft reference that survived the collection that cleared the others is still soft.
  strong_referent.Set(nullptr);
  mutator.Collect();
  EXPECT_EQ(mutator.Load(soft.Get(mutator, soft_to_strong), value), 1);
}

TEST_P(Conformance, FinalizationComesAfterWeakAndBeforePhantomReferences) {
  const References types(*heap);
  ReferenceQueue queue;
  Global resurrected;
  int finalized = 0;
  int cleaned = 0;
  FinalizerDaemon daemon(*heap);
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const Handle object = scope.Hold(NewNode(mutator, 7));
  mutator.Store(object, payload, NewPatternArray(mutator, 20'000, 7));
  const Handle weak = scope.Hold(types.New(mutator, Strength::kWeak, object));
  const Handle phantom = scope.Hold(types.New(mutator, Strength::kPhantom, object, &queue));
  const WeakGlobal global(mutator, object);
  daemon.RegisterFinalizer(mutator, object, [&](Mutator<>& thread_mutator, Handle finalizable) {
    ++finalized;
    daemon.RunFinalization(thread_mutator);
    thread_mutator.Collect();
    resurrected = thread_mutator.NewGlobal(finalizable);
  });
  daemon.RegisterCleaner(mutator, object, [&] { ++cleaned; });
  const Cleanable cleaned_early = daemon.RegisterCleaner(mutator, object, [&] { cleaned += 10; });
  cleaned_early.Clean();
  cleaned_early.Clean();
  EXPECT_FALSE(types.Get(mutator, phantom));

  object.Set(nullptr);
  RunAutomaticAndExplicitCollections(mutator);
  daemon.RunFinalization(mutator);
  ASSERT_EQ(finalized, 1);
  EXPECT_TRUE(HasPattern(mutator.Elements<uint8_t>(mutator.Load(resurrected, payload)), 20'000, 7));
  EXPECT_FALSE(types.Get(mutator, weak));
  EXPECT_EQ(mutator.Load(global.Get(mutator), value), 7);
  EXPECT_FALSE(queue.Take(mutator, 1ms));
  EXPECT_EQ(cleaned, 10);

  resurrected = {};
  mutator.Collect();
  daemon.RunFinalization(mutator);
  EXPECT_EQ(finalized, 1);
  EXPECT_EQ(cleaned, 11);
  EXPECT_FALSE(global.Get(mutator));
  const Ref enqueued = queue.Take(mutator, std::chrono::nanoseconds::max()).raw();
  EXPECT_EQ(enqueued, phantom.raw());
}

TEST_P(Conformance, FinalizersRunInTheChildOfAForkToo) {
  int finalized = 0;
  FinalizerDaemon daemon(*heap);
  Mutator<> mutator(*heap);
  daemon.RegisterFinalizer(mutator, NewNode(mutator, 0), [&](Mutator<>&, Handle) { ++finalized; });
  const pid_t child = fork();
  mutator.Collect();
  daemon.RunFinalization(mutator);
  daemon.Stop();
  if (child == 0) _exit(finalized == 1 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(finalized, 1);
}

TEST_P(Conformance, TheWatchdogNamesAFinalizerThatTimesOut) {
  std::promise<std::string> report;
  const std::shared_future<std::string> reported = report.get_future();
  std::string uncaught;
  FinalizerDaemon daemon(*heap, {.timeout = 1ms,
                                 .on_timeout = [&](const auto& text) { report.set_value(text); },
                                 .on_exception = [&](const auto& text) { uncaught = text; }});
  daemon.Stop();
  Mutator<> mutator(*heap);
  daemon.RegisterFinalizer(mutator, NewNode(mutator, 0), [&](Mutator<>& thread_mutator, Handle) {
    const NativeRegion native(thread_mutator);
    reported.wait();
    throw Error("planted failure");
  });
  mutator.Collect();
  daemon.Start();
  daemon.RunFinalization(mutator);
  EXPECT_EQ(reported.get(), "Node.finalize() timed out after 1 ms");
  EXPECT_EQ(uncaught, "uncaught exception in Node.finalize(): planted failure");
}

TEST_P(Conformance, LocksAndHashesSurviveMoves) {
  // This exceeds the recursion count of a thin lock.
  constexpr int kInflatingDepth = 5000;
  Mutator<> mutator(*heap);
  HandleScope scope(mutator);
  const auto new_sparse_node = [&] {
    AllocateGarbage(mutator, 10'000);
    return scope.Hold(NewNode(mutator, 0));
  };
  const Handle thin_locked = new_sparse_node(), recursively_locked = new_sparse_node(),
               hashed = new_sparse_node(), hashed_first = new_sparse_node(),
               locked_first = new_sparse_node();
  MonitorEnter(mutator, thin_locked);
  for (int i = 0; i < kInflatingDepth; ++i) MonitorEnter(mutator, recursively_locked);
  const std::vector hashes = {IdentityHash(mutator, hashed), IdentityHash(mutator, hashed_first)};
  MonitorEnter(mutator, hashed_first);
  MonitorEnter(mutator, locked_first);
  MonitorEnter(mutator, locked_first);
  const uint32_t locked_first_hash = IdentityHash(mutator, locked_first);
  RunAutomaticAndExplicitCollections(mutator);

  EXPECT_EQ(hashes,
            std::vector({IdentityHash(mutator, hashed), IdentityHash(mutator, hashed_first)}));
  EXPECT_EQ(IdentityHash(mutator, locked_first), locked_first_hash);
  EXPECT_NE(hashes[0], hashes[1]);
  for (const auto& [object, depth] : {std::pair(thin_locked, 1),
                                      {recursively_locked, kInflatingDepth},
                                      {hashed_first, 1},
                                      {locked_first, 2},
                                      {hashed, 0}}) {
    const Global shared = mutator.NewGlobal(object);
    if (depth != 0) {
      const NativeRegion native(mutator);
      RunOnAttachedThreads(*heap, 1, [&](Mutator<>& other, int) {
        HandleScope other_scope(other);
        EXPECT_FALSE(MonitorTryEnter(other, other_scope.Hold(shared)));
        EXPECT_THROW(MonitorExit(other, other_scope.Hold(shared)), IllegalMonitorStateError);
      });
    }
    for (int i = 0; i < depth; ++i) MonitorExit(mutator, object);
    EXPECT_FALSE(HoldsLock(mutator, object));
    EXPECT_THROW(MonitorNotify(mutator, object), IllegalMonitorStateError);
  }
  const Synchronized held(mutator, thin_locked);
  EXPECT_FALSE(MonitorWait(mutator, thin_locked, 1us));
  EXPECT_TRUE(HoldsLock(mutator, thin_locked));
}

TEST_P(Conformance, ThreadsTakeTurnsThroughWaitAndNotify) {
  constexpr int kThreadCount = 3;
  constexpr int kRoundCount = 10;
  Mutator<> mutator(*heap);
  AllocateGarbage(mutator, 10'000);
  const Global turn = mutator.NewGlobal(NewNode(mutator, 0));
  {
    const NativeRegion native(mutator);
    RunOnAttachedThreads(*heap, kThreadCount, [&](Mutator<>& thread_mutator, int index) {
      HandleScope scope(thread_mutator);
      const Handle object = scope.Hold(turn);
      for (int round = 0; round < kRoundCount; ++round) {
        const Synchronized outer(thread_mutator, object);
        const Synchronized inner(thread_mutator, object);
        while (thread_mutator.Load(object, value) % kThreadCount != index)
          EXPECT_TRUE(MonitorWait(thread_mutator, object));
        const int64_t before = thread_mutator.Load(object, value);
        // The other threads are waiting or contending for the lock, and must not block the
        // collection.
        if (round == index) thread_mutator.Collect();
        thread_mutator.Store(object, value, before + 1);
        MonitorNotifyAll(thread_mutator, object);
      }
    });
  }
  EXPECT_EQ(mutator.Load(turn, value), kThreadCount * kRoundCount);
}

}  // namespace
}  // namespace lifeline
