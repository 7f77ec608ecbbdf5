#include "tests/stress/model.h"

#include <unistd.h>

#include <thread>

#include "tests/support/expected_movers.h"

namespace lifeline::stress {
namespace {

// A round normally takes milliseconds.
constexpr unsigned kRoundTimeoutSeconds = 300;

std::string FormatLabel(const Options& options, uint64_t seed) {
  return options.collector + " with " + options.mover + ", seed " + std::to_string(seed);
}

}  // namespace

std::vector<CollectorMoverPair> ListCollectorMoverPairs() {
  std::vector<CollectorMoverPair> pairs;
  for (const std::string& mover : test::GetExpectedMovers()) {
    for (const CollectorInfo& info : Collectors()) pairs.push_back({std::string(info.name), mover});
  }
  return pairs;
}

Options MakeRandomOptions(const CollectorMoverPair& pair, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto one_in = [&](int denominator) { return random() % denominator == 0; };
  Options options{.collector = pair.collector, .mover = pair.mover};
  options.heap_limit = (256 * PageSize()) << random() % 3;
  options.adaptive_sizing = false;
  options.deterministic = one_in(10);
  options.verify = one_in(8);
  options.collect_every = one_in(4) ? 0 : options.heap_limit >> (3 + random() % 10);
  options.sampling_period = 1 + random() % 20;
  options.waste_budget = one_in(2) ? 0 : options.waste_budget;
  options.sampled_cuts = one_in(4);
  options.subgraph_order = one_in(2);
  for (bool* const feature :
       {&options.pack_small_subgraphs, &options.keep_addresses, &options.promote_in_place,
        &options.reuse_holes, &options.skip_clean_pages, &options.batch_moves,
        &options.recycle_pages}) {
    *feature ^= one_in(5);
  }
  return options;
}

Model::Model(const Options& options, uint64_t seed, int thread_count)
    : shadowed_(options, FormatLabel(options, seed)), random_(seed) {
  for (int i = 0; i < thread_count; ++i) programs_.emplace_back(shadowed_, random_());
}

Model::~Model() { alarm(0); }

void Model::RunRound() {
  alarm(kRoundTimeoutSeconds);
  const uint64_t bytes = heap().options().heap_limit / 4 / programs_.size();
  {
    std::vector<std::jthread> threads;
    threads.reserve(programs_.size());
    for (RandomProgram& program : programs_)
      threads.emplace_back([&] { program.Run(bytes, true); });
  }
  VerifyGraph();
}

void Model::VerifyGraph() {
  Mutator<> mutator(heap());
  bool exact = random_() % 16 == 0;
  // Keep the live bytes below a sixth of the limit: a semi-space collector can use only half of it,
  // and the next round allocates up to a quarter.
  while (shadowed_.VerifyGraph(mutator, std::exchange(exact, false)) >
         heap().options().heap_limit / 6) {
    for (size_t i = 0; i < ShadowedHeap::kGlobalCount; ++i) {
      if (random_() % 4 != 0) continue;
      shadowed_.globals[i].Set(nullptr);
      shadowed_.shadow_globals[i] = nullptr;
    }
  }
  const NativeRegion native(mutator);
  std::list<ShadowObject> new_shadows;
  std::vector<ShadowObject*> weak_referents;
  for (RandomProgram& program : programs_) {
    new_shadows.splice(new_shadows.end(), program.TakeNewShadows());
    weak_referents.insert(weak_referents.end(), program.weak_referents().begin(),
                          program.weak_referents().end());
  }
  shadowed_.SweepShadows(std::move(new_shadows), std::move(weak_referents));
}

void Model::Finish() {
  alarm(kRoundTimeoutSeconds);
  VerifyGraph();
  for (RandomProgram& program : programs_) program.DropWeakGlobals();
  Mutator<> mutator(heap());
  shadowed_.CheckNoLeaks(mutator);
}

}  // namespace lifeline::stress
