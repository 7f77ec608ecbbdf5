#pragma once

#include <cstdint>

namespace lifeline {

// Carries out one kind of plan, which a Prepare function of the subclass has received.
class Relocator {
 public:
  // The flip pause. Returns false, with nothing moved, if an object is pinned.
  virtual bool TryFlip() = 0;
  // After a successful flip, while mutators run. Returns the bytes of the black objects that moved.
  virtual uint64_t FinishRelocation() = 0;
  // After a failed flip.
  virtual void AbandonRelocation() = 0;

 protected:
  ~Relocator() = default;
};

}  // namespace lifeline
