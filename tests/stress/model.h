#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/stress/random_program.h"

namespace lifeline::stress {

struct CollectorMoverPair {
  std::string collector;
  std::string mover;
};

// Returns every collector with every mover that this machine must have (expected_movers.h).
std::vector<CollectorMoverPair> ListCollectorMoverPairs();
// Returns the options of a small heap. `seed` determines all but the collector and the mover.
Options MakeRandomOptions(const CollectorMoverPair& pair, uint64_t seed);

// Runs random programs on one heap, in rounds. `seed` determines the programs, but not their
// interleaving. A mismatch with the shadow graph aborts, and a round that hangs ends the process
// with SIGALRM.
class Model {
 public:
  Model(const Options& options, uint64_t seed, int thread_count);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Runs each program on its own thread, and then verifies the whole graph.
  void RunRound();
  // Runs a few steps of one program on the calling thread, without waiting for any collection.
  void RunShortBurst() { programs_[0].Run(16 * kKiB, false); }
  // Compares the whole graph with its shadow, and prunes both if they have grown too large.
  void VerifyGraph();
  // Ends the programs, and checks that nothing has leaked.
  void Finish();

  Heap& heap() { return shadowed_.heap; }

 private:
  ShadowedHeap shadowed_;
  std::deque<RandomProgram> programs_;
  std::mt19937_64 random_;
};

}  // namespace lifeline::stress
