// How a heap behaves when its process forks, starts threads, makes system calls or reaches a limit.

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <latch>
#include <list>
#include <thread>

#include "lifeline/heap_view.h"
#include "tests/runtime/os/host_program.h"
#include "tests/support/command.h"
#include "tests/support/expected_movers.h"

namespace lifeline::test {
namespace {

using Process = WithUserfaultfd;

// A sanitizer reserves terabytes of address space, and replaces mlockall with a no-op.
bool IsSanitized() { return ReadSmapsBytes("Size") > 1024 * kGiB; }

size_t CountEntries(const char* directory, std::string_view target = "") {
  return std::ranges::count_if(
      std::filesystem::directory_iterator(directory), [&](const auto& entry) {
        std::error_code ignored_error;
        return std::filesystem::read_symlink(entry, ignored_error).string().ends_with(target);
      });
}

void MutateUntil(Heap& heap, uint32_t seed, const std::function<bool()>& done) {
  Mutator<> mutator(heap);
  ModelledGraph graph(heap, mutator, seed);
  do {
    graph.Mutate(100);
  } while (!done());
  graph.ExpectIntact();
}

TEST_F(Process, NeedsNoPrivilege) {
  const int status = RunInChild([&] {
    constexpr uid_t kNobody = 65534;
    std::ignore = setuid(kNobody);
    HostProgram host;
    EXPECT_EQ(host.heap.mover().name, GetBestExpectedMover());
    host.CompactAndVerify();
  });
  EXPECT_EQ(status, 0);
}

TEST(Fork, InACompactionWaitsAndGivesTheChildAWorkingHeap) {
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    HostProgram host(options);
    pid_t child = 0;
    host.RunDuringCompaction([&] {
      const std::jthread releaser([&] {
        while ((host.mutator.state().status & AttachedThread::kNative) == 0) sched_yield();
        HostProgram::ResumeCollector();
      });
      child = StartChild([&] {
        EXPECT_EQ(CountEntries("/proc/self/task"), 1);
        EXPECT_EQ(CountEntries("/proc/self/fd", "[userfaultfd]"), 0);
        host.graph.ExpectIntact();
        host.heap.ResetStatistics();
        host.CompactAndVerify();
        EXPECT_EQ(host.heap.statistics().faults > 0, IsMoverExpected("copy"));
      });
    });
    host.graph.Mutate(777);
    host.CompactAndVerify();
    EXPECT_EQ(WaitForExitStatus(child), 0);
    host.CompactAndVerify();
  }
}

TEST(Fork, WhileOtherThreadsAllocate) {
  for (const CollectorInfo& collector : Collectors()) {
    HostProgram host(MakeSmallHeapOptions(std::string(collector.name)));
    std::atomic<int> forks = 0;
    std::list<std::jthread> threads;
    for (uint32_t seed = 2; seed < 5; ++seed) {
      threads.emplace_back(MutateUntil, std::ref(host.heap), seed,
                           [&, rounds = 0]() mutable { return forks == 2 || ++rounds == 40; });
    }
    for (; forks < 2; ++forks) {
      host.heap.RequestCollection();
      const pid_t child = StartChild([&] {
        host.graph.Mutate(300);
        RunBackgroundCollection(host.mutator);
        host.mutator.Collect();
        host.graph.ExpectIntact();
      });
      const NativeRegion native(host.mutator);
      EXPECT_EQ(WaitForExitStatus(child), 0) << collector.name;
    }
    const NativeRegion native(host.mutator);
    threads.clear();
  }
}

TEST(Fork, InsideInspectLetsAChildDumpTheHeap) {
  HostProgram host;
  host.mutator.Inspect([](const HeapView& view) {
    EXPECT_EQ(RunInChild([&] { view.ForEachReachable([](Ref /*object*/) {}); }), 0);
  });
  host.CompactAndVerify();
}

TEST(Fork, InsideAListenerReturnsInTheChild) {
  struct ForkingListener : Listener {
    void OnCollection(const CollectionRecord& /*record*/) override {
      exit_status = RunInChild([] {});
    }
    std::atomic<int> exit_status = -1;
  } listener;
  HostProgram host;
  host.heap.AddListener(listener);
  host.mutator.Collect();
  EXPECT_EQ(listener.exit_status, 0);
}

TEST_F(Process, SystemDoesNotWaitForACompaction) {
  HostProgram host;
  host.RunDuringCompaction([&] {
    EXPECT_EQ(std::system("exit 0"), 0);  // NOLINT(bugprone-command-processor)
    host.graph.ExpectIntact();
  });
}

TEST_F(Process, AChildThatSkipsTheForkHandlersCrashesRatherThanReadZeros) {
  HostProgram host;
  HandleScope scope(host.mutator);
  const Handle text = scope.Hold(host.mutator.NewString("text"));
  host.RunDuringCompaction([&] {
    const pid_t child = _Fork();
    if (child == 0) {
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_CORE, &no_core);
      std::signal(SIGSEGV, SIG_DFL);
      _exit(host.mutator.ClassWord(text) == 0 ? 0 : 1);
    }
    EXPECT_EQ(WaitForExitStatus(child), 128 + SIGSEGV);
  });
}

TEST_F(Process, ReadsAndWritesAnArrayThatIsPinnedInACompaction) {
  HostProgram host;
  HandleScope scope(host.mutator);
  const ArrayClass type = host.heap.DefineArrayClass("buffer[]", FieldType::kByte);
  const Handle from = scope.Hold(host.mutator.NewArray(type, 10000));
  const Handle to = scope.Hold(host.mutator.NewArray(type, 10000));
  std::ranges::fill(host.mutator.Elements<char>(from), 'x');
  const int file = memfd_create("buffer", 0);
  host.RunDuringCompaction([&] {
    const Pin source(host.mutator, from);
    const Pin destination(host.mutator, to);
    const NativeRegion native(host.mutator);
    EXPECT_EQ(write(file, source.Elements<char>().data(), 10000), 10000);
    EXPECT_EQ(pread(file, destination.Elements<char>().data(), 10000, 0), 10000);
  });
  close(file);
  EXPECT_EQ(std::ranges::count(host.mutator.Elements<char>(to), 'x'), 10000);
}

TEST(Heaps, TwoCompactAtOnce) {
  std::list<std::jthread> threads;
  for (Options options : MakeSlidingAndEvacuatingOptions()) {
    options.heap_limit = 4 * kMiB;
    threads.emplace_back([options] {
      Heap heap(options);
      MutateUntil(heap, 1, [&] {
        heap.RequestCollection();
        return heap.statistics().relocation_count >= 5;
      });
    });
  }
}

TEST(Heaps, OneIsDestroyedInACollectionByAThreadThatIsStillAttached) {
  const size_t descriptors = CountEntries("/proc/self/fd");
  for (const CollectorInfo& collector : Collectors()) {
    auto heap = std::make_unique<Heap>(MakeSmallHeapOptions(std::string(collector.name)));
    Mutator<> mutator(*heap);
    ModelledGraph(*heap, mutator, 1).Mutate(2000);
    heap->RequestCollection();
    while (mutator.state().status == 0) sched_yield();
    heap.reset();
  }
  EXPECT_EQ(CountEntries("/proc/self/fd"), descriptors);
}

TEST(Threads, OneThatExitsWithoutDetachingBlocksNoCollection) {
  HostProgram host;
  std::vector<std::unique_ptr<Mutator<>>> undetached;
  for (const bool native : {false, true}) {
    std::jthread([&] {
      Mutator<>& mutator = *undetached.emplace_back(std::make_unique<Mutator<>>(host.heap));
      std::ignore = mutator.NewString("text");
      if (native) mutator.EnterNative();
    }).join();
    host.CompactAndVerify();
  }
}

TEST(Threads, OneThatBlocksInNativeCodeFindsItsObjectsAfterwards) {
  HostProgram host;
  std::latch blocked(1);
  std::latch woken(1);
  const std::jthread thread([&] {
    Mutator<> mutator(host.heap);
    ModelledGraph graph(host.heap, mutator, 2);
    graph.Mutate(1000);
    {
      const NativeRegion native(mutator);
      blocked.count_down();
      woken.wait();
    }
    graph.ExpectIntact();
  });
  blocked.wait();
  host.CompactAndVerify();
  woken.count_down();
}

TEST(Threads, AttachAgainOnlyFromNativeCode) {
  HostProgram host;
  EXPECT_THROW(Mutator<>{host.heap}, UsageError);
  {
    const NativeRegion native(host.mutator);
    Mutator<> callback(host.heap);
    callback.Collect();
  }
  host.CompactAndVerify();
}

TEST(Threads, SixtyFourShareTheCores) {
  for (Options options : MakeSlidingAndEvacuatingOptions()) {
    options.heap_limit = 128 * kMiB;
    options.verify = false;
    Heap heap(options);
    std::latch start(64);
    std::list<std::jthread> threads;
    for (uint32_t seed = 1; seed <= 64; ++seed) {
      threads.emplace_back([&, seed] {
        start.arrive_and_wait();
        MutateUntil(heap, seed, [&, rounds = 0]() mutable {
          heap.RequestCollection();
          sched_yield();
          return ++rounds >= 5 && heap.statistics().relocation_count >= 2;
        });
      });
    }
  }
}

TEST(Limits, AnAddressSpaceLimitShrinksTheReservationOrIsReported) {
  if (IsSanitized()) GTEST_SKIP() << "a sanitizer needs the address space";
  const int status = RunInChild([] {
    Options options = MakeSmallHeapOptions("cmc");
    options.heap_limit = 256 * kMiB;
    const rlim_t bytes = ReadSmapsBytes("Size") + 7 * options.heap_limit;
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
    HostProgram(options).CompactAndVerify();
    try {
      const Heap too_big({.heap_limit = 3 * kGiB});
      ADD_FAILURE() << "a heap larger than RLIMIT_AS was created";
    } catch (const Error& error) {
      EXPECT_NE(std::strstr(error.what(), "ulimit -v"), nullptr) << error.what();
    }
  });
  EXPECT_EQ(status, 0);
}

TEST(Limits, TheProcessRunsOutOfMappings) {
  const size_t max_map_count = std::stoull(ReadFile("/proc/sys/vm/max_map_count"));
  if (max_map_count > 100'000 || IsSanitized())
    GTEST_SKIP() << "vm.max_map_count is above 100000, or a sanitizer is in use";
  for (Options options : MakeSlidingAndEvacuatingOptions()) {
    options.verify = false;
    const int status = RunInChild([&] {
      HostProgram host(options);
      host.CompactAndVerify();
      const os::Mapping filler(2 * max_map_count * PageSize(), "the test");
      const auto page = [&](size_t i) { return filler.bytes().subspan(2 * i * PageSize(), 1); };
      size_t count = 0;
      while (os::SetAccessible(page(count), false)) ++count;
      // Each iteration frees two mappings, starting with none available.
      for (int i = 0; i < 6; ++i) {
        host.CompactAndVerify();
        os::SetAccessible(page(--count), true);
      }
    });
    EXPECT_EQ(status, 0) << options.collector;
  }
}

class LockedMemory : public ::testing::Test {
  void SetUp() override {
    const int status = RunInChild([] {
      _exit(mlockall(MCL_FUTURE | MCL_ONFAULT) != 0 ||
            mmap(nullptr, kGiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    });
    if (status != 0 || IsSanitized())
      GTEST_SKIP() << "this test needs CAP_IPC_LOCK, and no sanitizer";
  }
};

TEST_F(LockedMemory, FromTheStartKeepsOnlyWhatIsUsedResident) {
  for (const Options& options : MakeSlidingAndEvacuatingOptions()) {
    const int status = RunInChild([&] {
      mlockall(MCL_FUTURE);
      HostProgram host(options);
      host.CompactAndVerify();
      const HeapReservation& reservation = GetNativeHeap(host.heap).spaces.reservation;
      const uint64_t resident = ReadSmapsBytes("Rss", reservation.base(), reservation.size());
      EXPECT_LT(resident, 4 * kMiB);
      EXPECT_EQ(ReadSmapsBytes("Locked", reservation.base(), reservation.size()), resident);
    });
    EXPECT_EQ(status, 0) << options.collector;
  }
}

// mlockall faults in every page that the compaction has just emptied, as a debugger's gcore does.
TEST_F(LockedMemory, JustBeforeAFlipLosesNothing) {
  for (Options options : MakeSlidingAndEvacuatingOptions()) {
    options.heap_limit = 4 * kMiB;
    const int status = RunInChild([&] {
      HostProgram host(options);
      HostProgram::before_flip = [] {
        mlockall(MCL_CURRENT);
        munlockall();
      };
      host.CompactAndVerify();
      HostProgram::before_flip = [] { mlockall(MCL_CURRENT); };
      host.CompactAndVerify();
    });
    EXPECT_EQ(status, 0) << options.collector;
  }
}

}  // namespace
}  // namespace lifeline::test
