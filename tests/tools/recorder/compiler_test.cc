#include "tools/recorder/compiler/compiler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/support/command.h"
#include "tools/formats/trace/interpreter.h"

namespace lifeline::recorder {
namespace {

using trace::Interpreter;

enum : uint16_t { kPair = kTableClass + 1, kArray };

// Objects are numbered from 1 in allocation order, which a replay can reproduce.
struct History {
  std::vector<std::array<uint32_t, 3>> stores;  // Holder, index, value.
  std::vector<std::vector<uint32_t>> live;      // At each mark.
};

// Simulates a program and the agent: it logs the test's operations, and reuses ids as the agent
// does.
class SimulatedProgram {
 public:
  explicit SimulatedProgram(const std::string& path)
      : writer_(path, 1),
        compiler_({{.name = "Roots[]", .kind = trace::ClassKind::kArray},
                   {.name = "Pair", .fields = {{"left"}, {"right"}}},
                   {.name = "Object[]", .kind = trace::ClassKind::kArray}},
                  writer_) {}

  // Allocates an array of `length` references, or a Pair if `length` is 0.
  uint32_t Allocate(uint32_t length = 0) {
    if (free_ids_.empty()) free_ids_.push_back(next_id_++);
    objects_.push_back({free_ids_.back(), std::vector<uint32_t>(length == 0 ? 2 : length)});
    free_ids_.pop_back();
    epoch_.steps.push_back(
        {StepKind::kNew, objects_.back().id, length == 0 ? kPair : kArray, length});
    return objects_.size() - 1;
  }
  void Store(uint32_t holder, uint32_t index, uint32_t value, StepKind kind = StepKind::kStore) {
    if (kind == StepKind::kStore || GetReferences(holder)[index] != value) {
      history.stores.push_back({holder, index, value});
    }
    objects_[holder].references[index] = value;
    epoch_.steps.push_back({kind, objects_[holder].id, objects_[value].id, index});
  }
  void Read(uint32_t object) {
    epoch_.steps.push_back({StepKind::kRead, objects_[object].id, 0, 0});
  }
  void LoadClass(uint32_t object) {
    classes_.push_back(object);
    epoch_.steps.push_back({StepKind::kClassRoot, objects_[object].id, 0, 0});
  }
  const std::vector<uint32_t>& GetReferences(uint32_t object) const {
    return objects_[object].references;
  }

  void TakeSnapshot(std::vector<uint32_t> worklist) {
    for (const uint32_t root : worklist) epoch_.roots.push_back(objects_[root].id);
    worklist.insert(worklist.end(), classes_.begin(), classes_.end());
    std::vector<bool> reached(objects_.size());
    while (!worklist.empty()) {
      const uint32_t object = worklist.back();
      worklist.pop_back();
      if (!reached[object]) std::ranges::copy(GetReferences(object), std::back_inserter(worklist));
      reached[object] = true;
    }
    history.live.emplace_back();
    for (uint32_t object = 1; object < objects_.size(); ++object) {
      if (reached[object]) {
        history.live.back().push_back(object);
      } else if (objects_[object].id != 0) {
        free_ids_.push_back(std::exchange(objects_[object].id, 0));
      }
    }
    compiler_.AddEpoch(std::exchange(epoch_, {}));
  }
  trace::Header Finish() { return compiler_.Finish(); }

  History history;

 private:
  struct Object {
    ObjectId id = 0;
    std::vector<uint32_t> references;
  };

  trace::Writer writer_;
  Compiler compiler_;
  Epoch epoch_;
  std::vector<Object> objects_{1};
  std::vector<uint32_t> classes_;
  std::vector<ObjectId> free_ids_;
  ObjectId next_id_ = kFirstProgramId;
};

class ReplayObserver : public Interpreter::Observer {
 public:
  explicit ReplayObserver(const std::string& path) : heap_(path) { heap_.Run(*this); }

  void OnAllocate(Interpreter::Id id) override {
    numbers_.resize(heap_.objects().size());
    numbers_[id] = heap_.objects()[id].klass == kTableClass ? 0 : ++allocations_;
  }
  void OnStore(Interpreter::Id holder, uint32_t index, Interpreter::Id,
               Interpreter::Id value) override {
    if (numbers_[holder] != 0) history.stores.push_back({numbers_[holder], index, numbers_[value]});
  }
  void OnDeath(Interpreter::Id id) override { numbers_[id] = 0; }
  void OnMark(const trace::Block&) override {
    std::vector<uint32_t>& live = history.live.emplace_back(numbers_);
    std::erase(live, 0);
    std::ranges::sort(live);
  }

  History history;

 private:
  Interpreter heap_;
  std::vector<uint32_t> numbers_;
  uint32_t allocations_ = 0;
};

class CompilerTest : public testing::Test {
 protected:
  // Returns the slot count.
  uint32_t FinishAndCompare() {
    const trace::Header header = program_.Finish();
    const ReplayObserver replay(path_);
    EXPECT_TRUE(replay.history.stores == program_.history.stores);
    EXPECT_TRUE(replay.history.live == program_.history.live);
    return header.slot_count;
  }

  test::TemporaryDirectory directory_;
  std::string path_ = directory_ / "a.trace";
  SimulatedProgram program_{path_};
};

class RandomProgramTest : public CompilerTest, public testing::WithParamInterface<size_t> {};

// The parameter is the number of stack roots. The compiler sees them only at snapshots.
TEST_P(RandomProgramTest, ReplaysTheSameStoresAndKeepsTheSameObjects) {
  std::mt19937 random(GetParam());
  std::vector<uint32_t> stack(GetParam());
  for (uint32_t& local : stack) local = program_.Allocate();
  for (int step = 0; step < 400'000; ++step) {
    if (step % 50'000 == 0) program_.TakeSnapshot(stack);
    uint32_t& local = stack[random() % stack.size()];
    const uint32_t other = stack[random() % stack.size()];
    const uint32_t index = random() % program_.GetReferences(other).size();
    const uint32_t choice = random() % 100;
    if (choice < 15) {
      local = program_.Allocate(choice < 3 ? 1 + random() % 40 : 0);
    } else if (choice < 45) {
      program_.Store(other, index, choice < 18 ? 0 : local);
    } else if (choice < 47) {
      program_.Store(other, index, choice == 45 ? local : program_.GetReferences(other)[index],
                     StepKind::kRepair);
    } else if (choice < 50) {
      program_.Read(local);
    } else if (step % 300 == 0) {
      program_.LoadClass(local);
    } else if (const uint32_t loaded = program_.GetReferences(other)[index]; loaded != 0) {
      local = loaded;
    }
  }
  program_.TakeSnapshot(stack);
  EXPECT_LE(FinishAndCompare(), trace::kMaxSlots);
}

INSTANTIATE_TEST_SUITE_P(Stacks, RandomProgramTest, testing::Values(30, 3000, 40'000));

TEST_F(CompilerTest, KeepsOnlyTheTopOfAStackRootedStructureInASlot) {
  program_.TakeSnapshot({});
  const uint32_t array = program_.Allocate(50'000);
  for (uint32_t i = 0; i < 50'000; ++i) program_.Store(array, i, program_.Allocate());
  for (uint32_t i = 0; i < 10'000; ++i) program_.Allocate();
  for (const uint32_t element : program_.GetReferences(array)) program_.Read(element);
  program_.TakeSnapshot({});
  EXPECT_LT(FinishAndCompare(), 2500);
}

TEST_F(CompilerTest, LoadsTheTailOfALongListWithFewSlots) {
  const uint32_t tail = program_.Allocate();
  uint32_t head = tail;
  for (int i = 0; i < 300'000; ++i) {
    const uint32_t link = program_.Allocate();
    program_.Store(link, 0, std::exchange(head, link));
  }
  program_.TakeSnapshot({head});
  program_.Store(tail, 1, program_.Allocate());
  program_.TakeSnapshot({head});
  EXPECT_LT(FinishAndCompare(), 8);
}

}  // namespace
}  // namespace lifeline::recorder
