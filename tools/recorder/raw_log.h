#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The data that the agent in the JVM passes to the record command for compilation. Both are from
// the same build and the files are unlinked, so unlike a trace, the raw log has no version and no
// checksum.
namespace lifeline::recorder {

// Ids are small and dense, because a snapshot frees the ids of dead objects for reuse. 0 is null,
// and the other ids below kFirstProgramId are reserved for the compiler's root tables.
using ObjectId = uint32_t;
inline constexpr ObjectId kFirstProgramId = 512;
inline constexpr ObjectId kObjectIdLimit = 1 << 29;
// The class of the root tables. The agent puts it first in the class table.
inline constexpr uint16_t kTableClass = 0;

// Unscoped, because the arm64 GCC 12 cannot initialize a scoped bit-field from a braced list.
enum StepKind : uint32_t {
  kNew,      // `object` is allocated, with class `value` and length `index`.
  kNewWide,  // Like kNew, for a string with two bytes per character.
  kStore,    // The program stored `value` in reference `index` of `object`.
  // A snapshot found `value` in reference `index` of `object`. The compiler emits a store only if
  // the log has a different value there.
  kRepair,
  kRead,       // The program read `object`: element `index`, if it is an array.
  kClassRoot,  // `object` is a loaded class, which stays live from here on.
};

struct Step {
  StepKind kind : 3;
  ObjectId object : 29;
  uint32_t value;
  uint32_t index;
};

// The steps between two snapshots. The first epoch builds the starting heap.
struct Epoch {
  std::vector<Step> steps;
  std::vector<ObjectId> roots;  // The stack and JNI roots at the snapshot.
  uint64_t live_bytes = 0;      // In ART's object sizes.
};

// Both functions throw Error. ReadEpoch returns false at the end of the log.
void WriteEpoch(int fd, const Epoch& epoch);
bool ReadEpoch(int fd, Epoch& epoch);

// The result of a recording. It is stored in a memfd, separately from the epochs, so that the agent
// can report a full disk.
struct Outcome {
  enum class State : char {
    kNeverLoaded = 0,
    kRecording,
    kFailed,         // `text` is the error message.
    kProgramEnded,   // `text` is an encoded trace header with the classes.
    kLengthReached,  // `text` is as for kProgramEnded.
  };

  State state = State::kNeverLoaded;
  std::string text = {};
};

void WriteOutcome(int fd, const Outcome& outcome);
Outcome ReadOutcome(int fd);

}  // namespace lifeline::recorder
