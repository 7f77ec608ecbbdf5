// Short seeded runs of the model, and tests that stop a collection at a breakpoint.

#include "tests/stress/model.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>

#include "lifeline/locks.h"
#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/os/sync_point.h"
#include "tests/stress/hooks.h"
#include "tests/stress/test_parameters.h"

namespace lifeline::stress {
namespace {

using ModelTest = testing::TestWithParam<CollectorMoverPair>;
INSTANTIATE_TEST_SUITE_P(Stress, ModelTest, testing::ValuesIn(ListCollectorMoverPairs()),
                         FormatTestName);

void RunAutomaticCollection(Heap& heap) { GetNativeHeap(heap).scheduler.CollectAndWait({}); }

Options MakeFixedOptions(const CollectorMoverPair& pair) {
  return {.collector = pair.collector,
          .mover = pair.mover,
          .heap_limit = 1024 * PageSize(),
          .adaptive_sizing = false,
          .waste_budget = 0};
}

TEST_P(ModelTest, AgreesWithItsShadow) {
  // Each pair has its own seeds, so that the suite covers many combinations of options. The default
  // collector gets more seeds.
  const uint64_t first_seed =
      std::hash<std::string>()(GetParam().collector + GetParam().mover) % 10'000;
  const int heap_count = GetParam().collector == "lifeline" ? 6 : 2;
  for (uint64_t seed = first_seed; seed < first_seed + heap_count; ++seed) {
    std::optional<ScopedRandomDelays> delays;
    if (seed % 2 == 0) delays.emplace(seed);
    Options options = MakeRandomOptions(GetParam(), seed);
    // Shorter periods would take thousands of collections for one round.
    if (options.collect_every != 0) options.collect_every += options.heap_limit / 256;
    Model model(options, seed, 3);
    for (int i = 0; i < 6 && model.heap().statistics().gc_count < 60; ++i) model.RunRound();
    model.Finish();
  }
}

TEST_P(ModelTest, AgreesWhenTheProgramRunsBetweenAllPhases) {
  Model model(MakeFixedOptions(GetParam()), 1, 1);
  model.RunRound();
  for (int i = 0; i < 8; ++i) {
    model.heap().WaitUntilIdle();
    {
      const Breakpoint breakpoint({Phase::kMark, Phase::kRemark, Phase::kReferences, Phase::kSweep,
                                   Phase::kPlan, Phase::kFlip, Phase::kRelocate},
                                  [&] { model.RunShortBurst(); });
      RunAutomaticCollection(model.heap());
      EXPECT_GT(breakpoint.hit_count(), 0);
    }
    model.VerifyGraph();
  }
  model.Finish();
}

TEST_P(ModelTest, AReferentReadJustBeforeAPauseSurvives) {
  Heap heap(MakeFixedOptions(GetParam()));
  const References references(heap);
  const ArrayClass bytes = heap.DefineArrayClass("byte[]", FieldType::kByte);
  Mutator<> mutator(heap);
  const Global weak =
      mutator.NewGlobal(references.New(mutator, Strength::kWeak, mutator.NewArray(bytes, 77)));
  const Global strong = mutator.NewGlobal(nullptr);
  {
    // The referent is read before the first of these phases that the collector has.
    const Breakpoint breakpoint({Phase::kRemark, Phase::kFlip, Phase::kRelocate}, [&] {
      Mutator<> reader(heap);
      if (!strong) strong.Set(references.Get(reader, weak));
    });
    const NativeRegion native(mutator);
    RunAutomaticCollection(heap);
  }
  ASSERT_TRUE(strong);
  EXPECT_EQ(mutator.Length(strong), 77U);
  EXPECT_EQ(references.Get(mutator, weak).raw(), strong.raw());
}

// Checks that write() can read an array that is pinned while a collection is stopped before
// `phase`. Adds the number of times that the collection reached `phase` to `hit_count`.
void PinForASystemCall(const CollectorMoverPair& pair, Phase phase, int& hit_count) {
  constexpr size_t kLength = 10'000;
  Heap heap(MakeFixedOptions(pair));
  const ArrayClass bytes = heap.DefineArrayClass("byte[]", FieldType::kByte);
  Mutator<> mutator(heap);
  (void)mutator.NewArray(bytes, 1000);
  const Global array = mutator.NewGlobal(mutator.NewArray(bytes, kLength));
  std::memset(mutator.Elements<char>(array).data(), 'x', kLength);
  int pipe_fds[2];
  ASSERT_EQ(pipe(pipe_fds), 0);
  const Breakpoint breakpoint({phase}, [&] {
    Mutator<> writer(heap);
    const Pin pin(writer, array);
    const char* const data = pin.Elements<char>().data();
    const NativeRegion native(writer);
    std::string copy(kLength, 0);
    ASSERT_EQ(write(pipe_fds[1], data, kLength), ssize_t{kLength});
    EXPECT_EQ(read(pipe_fds[0], copy.data(), kLength), ssize_t{kLength});
    EXPECT_EQ(copy, std::string(kLength, 'x'));
  });
  mutator.Collect();
  hit_count += breakpoint.hit_count();
  close(pipe_fds[0]);
  close(pipe_fds[1]);
}

TEST_P(ModelTest, ASystemCallReadsWhatWasPinnedInTheMiddleOfACollection) {
  int hit_count = 0;
  // Every collector has at least one of these phases. cms moves nothing here, and so has only a
  // sweep.
  for (const Phase phase : {Phase::kSweep, Phase::kFlip, Phase::kRelocate}) {
    PinForASystemCall(GetParam(), phase, hit_count);
  }
  EXPECT_GT(hit_count, 0);
}

TEST(Inflation, DoesNotUndoAConcurrentMonitorExit) {
  Heap heap(Options{});
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  const Handle object = scope.Hold(mutator.NewString("lock"));
  MonitorEnter(mutator, object);
  static std::function<void()> exit_monitor;
  exit_monitor = [&] { MonitorExit(mutator, object); };
  os::sync_point_hook = [](std::string_view name) {
    if (name != "monitor made") return;
    os::sync_point_hook = nullptr;
    exit_monitor();
  };
  IdentityHash(mutator, object);
  EXPECT_FALSE(HoldsLock(mutator, object));
}

TEST(CollectEvery, CollectsFarMoreOftenThanABufferFills) {
  Heap heap({.deterministic = true, .collect_every = 256});
  const Class type = heap.DefineClass({"Pair", {{"left"}, {"right"}}});
  Mutator<> mutator(heap);
  for (uint32_t bytes = 0; bytes < 16 * kKiB; bytes += type.bytes) (void)mutator.New(type);
  EXPECT_GE(heap.statistics().gc_count, 50U);
  EXPECT_LE(heap.statistics().gc_count, 64U);
}

}  // namespace
}  // namespace lifeline::stress
