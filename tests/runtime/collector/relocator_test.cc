#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "lifeline/heap_view.h"
#include "runtime/heap/collector/mark_compact/mark_compact.h"
#include "runtime/lifeline/alignment/subgraphs.h"
#include "runtime/lifeline/default/evacuation.h"
#include "runtime/lifeline/default/placement.h"
#include "tests/support/expected_movers.h"
#include "tests/support/modelled_graph.h"

namespace lifeline::test {
namespace {

// Makes valid but random plans, which reach cases that the real planners do not.
class RandomPlanner : public Planner {
 public:
  explicit RandomPlanner(HeapSpaces& spaces)
      : spaces_(spaces), set_(spaces.marks, spaces.reservation.size()) {}

  Traits traits() const override { return {.recycles_pages = true}; }
  bool WillSlide(const Cycle& /*cycle*/) const override { return slides_; }
  void OnCollectionEnd(const CollectionRecord& /*record*/) override {
    slides_ = GetRandomBelow(2) == 0;
  }
  RelocationPlan MakePlan(Cycle& /*cycle*/, const PageLiveness& liveness,
                          const ConcurrentMarker& /*marker*/) override {
    if (slides_) return PlanSlide(liveness);
    return PlanEvacuation(liveness);
  }

 private:
  uint32_t GetRandomBelow(uint32_t bound) { return random_() % bound; }

  std::vector<Extent> SplitAndShuffle(std::span<const Extent> extents) {
    std::vector<Extent> pieces;
    for (Extent rest : extents) {
      while (!rest.empty()) {
        const Offset offset =
            rest.begin + 8 * (1 + GetRandomBelow(GetRandomBelow(4) == 0 ? 8192 : 64));
        pieces.push_back({rest.begin, spaces_.marks.FindBoundaryAfter(std::min(offset, rest.end))});
        rest.begin = pieces.back().end;
      }
    }
    if (!pieces.empty()) {
      std::shuffle(pieces.begin() + GetRandomBelow(pieces.size()), pieces.end(), random_);
    }
    return pieces;
  }

  SlidingPlan PlanSlide(const PageLiveness& liveness) {
    SlidingPlan plan;
    RelocationPlanBuilder plan_builder(spaces_.marks, liveness.page_bytes, plan.moves,
                                       liveness.extent.begin);
    for (const Extent piece : SplitAndShuffle({&liveness.extent, 1})) {
      const bool shifts =
          GetRandomBelow(4) == 0 && plan_builder.cursor() - liveness.extent.begin < 4 * kMiB;
      shifts ? plan_builder.ShiftPages(piece) : plan_builder.PackObjects(piece);
    }
    return plan;
  }

  EvacuationPlan PlanEvacuation(const PageLiveness& liveness) {
    EvacuationPlan plan;
    plan.runs_in_pause = GetRandomBelow(4) == 0;
    plan.evacuated_pages = liveness.FindRuns([&](size_t i) {
      return liveness.pages[i].live_bytes != 0 && CanEvacuate(liveness, spaces_.marks, i) &&
             GetRandomBelow(4) == 0;
    });
    std::vector<Extent> objects;
    objects.reserve(plan.evacuated_pages.size());
    for (const Extent run : plan.evacuated_pages) {
      objects.push_back(spaces_.marks.WidenToObjects(run));
    }
    NormalizeExtents(objects);
    PublishHolesOutside(objects, liveness, 32, spaces_);
    set_.Assign(objects);
    plan.stale_slots =
        FindSlotsInto(set_, spaces_.reservation.base(), spaces_.marks, {&liveness.extent, 1});
    plan.moves = PlaceInFreePages(SplitAndShuffle(objects), liveness.live_bytes, spaces_);
    for (const Extent run : FindKeptPages(liveness, objects)) {
      if (GetRandomBelow(2) == 0) continue;
      plan.concurrently_updated_pages.push_back(run);
      std::erase_if(plan.stale_slots, [&](Offset slot) { return run.Contains(slot); });
    }
    return plan;
  }

  HeapSpaces& spaces_;
  ObjectSet set_;
  std::minstd_rand random_;
  bool slides_ = true;
};

TEST(Relocator, ExecutesRandomPlansConcurrentlyWithAMutator) {
  for (const std::string& mover : GetExpectedMovers()) {
    SCOPED_TRACE(mover);
    Heap heap(MakeSmallHeapOptions("cmc", mover));
    HeapCore& core = GetNativeHeap(heap);
    core.collector.Replace(
        std::make_unique<MarkCompact>(core.context, std::make_unique<RandomPlanner>(core.spaces)));
    Mutator<> mutator(heap);
    ModelledGraph graph(heap, mutator, 1);
    while (heap.statistics().relocation_count < 60) {
      core.scheduler.TryStartCollection({});
      graph.Mutate(3000);
      ASSERT_NO_FATAL_FAILURE(graph.ExpectIntact());
    }
  }
}

TEST(Relocator, PreservesTheGraphUnderEachAblationOfTheDefaultCollector) {
  const std::map<std::string, std::string> ablations = {
      {"sampled-cuts", "on"},      {"subgraph-order", "on"}, {"keep-addresses", "off"},
      {"promote-in-place", "off"}, {"reuse-holes", "off"},   {"skip-clean-pages", "off"},
      {"batch-moves", "off"},      {"recycle-pages", "off"},
  };
  for (const auto& [name, value] : ablations) {
    SCOPED_TRACE(name);
    Options options = MakeSmallHeapOptions("lifeline");
    options.heap_limit = 4 * kMiB;
    options.waste_budget = 0;
    options.Set(name, value);
    Heap heap(options);
    Mutator<> mutator(heap);
    ModelledGraph graph(heap, mutator, 2);
    while (heap.statistics().relocation_count < 8) graph.Mutate(10000);
    graph.ExpectIntact();
  }
}

// Returns the physical address of each reachable word, in an order that does not depend on
// addresses.
std::vector<uint64_t> GetPhysicalWordAddresses(Mutator<>& mutator) {
  const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  std::map<uint64_t, uint64_t> frames;
  std::vector<uint64_t> words;
  mutator.Inspect([&](const HeapView& view) {
    view.ForEachReachable([&](Ref object) {
      const auto begin = reinterpret_cast<uint64_t>(view.Bytes(object).data());
      for (uint64_t offset = begin, end = begin + view.Bytes(object).size(); offset < end;
           offset += 8) {
        const auto [entry, is_new] = frames.try_emplace(offset / PageSize());
        if (is_new && pread(pagemap, &entry->second, 8, entry->first * 8) != 8) entry->second = 0;
        words.push_back((entry->second & GetMaskBelow(55)) * PageSize() + offset % PageSize());
      }
    });
  });
  close(pagemap);
  return words;
}

TEST(BytesCopied, AgreesWithTheFramesThatObjectsLieIn) {
  for (const char* collector : {"cmc", "cmc-remap", "cmc-gen", "lifeline-paper", "lifeline"}) {
    for (const std::string& mover : GetExpectedMovers()) {
      SCOPED_TRACE(std::string(collector) + " " + mover);
      Options options = MakeSmallHeapOptions(collector, mover);
      options.deterministic = true;
      options.waste_budget = 0;
      Heap heap(options);
      Mutator<> mutator(heap);
      ModelledGraph graph(heap, mutator, 3);
      int mismatch_count = 0;
      for (int round = 0; round < 5; ++round) {
        graph.Mutate(round == 0 ? 20000 : 300);
        const std::vector<uint64_t> before = GetPhysicalWordAddresses(mutator);
        if (before.front() < PageSize()) GTEST_SKIP() << "frames are hidden without CAP_SYS_ADMIN";
        const uint64_t counted_before = heap.statistics().bytes_copied;
        RunBackgroundCollection(mutator, CollectionKind::kFull);
        const std::vector<uint64_t> after = GetPhysicalWordAddresses(mutator);
        ASSERT_EQ(before.size(), after.size());
        uint64_t observed_bytes = 0;
        for (size_t i = 0; i < before.size(); ++i) observed_bytes += before[i] != after[i] ? 8 : 0;
        mismatch_count += observed_bytes != heap.statistics().bytes_copied - counted_before ? 1 : 0;
      }
      EXPECT_GT(heap.statistics().bytes_copied, 0U);
      // The kernel may occasionally migrate a page, which changes its frame.
      EXPECT_LE(mismatch_count, 1);
    }
  }
}

TEST(VerifyDeathTest, DetectsAnInteriorPointer) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto corrupt_heap = [] {
    Heap heap(MakeSmallHeapOptions("lifeline"));
    Mutator<> mutator(heap);
    HandleScope scope(mutator);
    const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
    const Handle array = scope.Hold(mutator.NewArray(type, 8));
    // Write an interior pointer into an old object without the write barrier, so that the young
    // collection does not trace it.
    RunBackgroundCollection(mutator);
    const Offset inside = ToOffset(array.raw()) + 24;
    std::memcpy(mutator.Address(array.raw()) + ArrayDataOffset(4), &inside, sizeof inside);
    RunBackgroundCollection(mutator);
  };
  EXPECT_EXIT(corrupt_heap(), testing::ExitedWithCode(1),
              "corrupt.*offset 12 of the Object.*no class");
}

// The source array is unreachable, so a collection during the string's allocation frees it.
TEST(NewString, AcceptsTextThatIsStoredInTheHeap) {
  constexpr size_t kLength = 9000;
  Options options = MakeSmallHeapOptions("ss");
  options.collect_every = 4 * kKiB;
  Heap heap(options);
  const ArrayClass bytes = heap.DefineArrayClass("byte[]", FieldType::kByte);
  Mutator<> mutator(heap);
  for (int i = 0; i < 20; ++i) {
    const std::span<char> text = mutator.Elements<char>(mutator.NewArray(bytes, kLength));
    std::ranges::fill(text, 'a');
    const Ref string = mutator.NewString(std::string_view(text.data(), text.size())).raw();
    ASSERT_TRUE(mutator.ReadString(string) == std::u16string(kLength, u'a'));
  }
}

}  // namespace
}  // namespace lifeline::test
