#include "tools/recorder/raw_log.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "lifeline/error.h"
#include "tools/support/file_io.h"

namespace lifeline::recorder {
namespace {

using tools::ReadAll;
using tools::WriteAll;

struct EpochSizes {
  uint64_t steps;
  uint64_t roots;
  uint64_t live_bytes;
};

}  // namespace

void WriteEpoch(int fd, const Epoch& epoch) {
  const EpochSizes sizes{epoch.steps.size(), epoch.roots.size(), epoch.live_bytes};
  if (!WriteAll(fd, &sizes, sizeof sizes) ||
      !WriteAll(fd, epoch.steps.data(), sizes.steps * sizeof(Step)) ||
      !WriteAll(fd, epoch.roots.data(), sizes.roots * sizeof(ObjectId))) {
    throw Error(std::string("cannot write the raw log beside the trace: ") + std::strerror(errno) +
                "; choose an output directory with more free space, or a smaller --length");
  }
}

bool ReadEpoch(int fd, Epoch& epoch) {
  EpochSizes sizes{};
  if (ReadAll(fd, &sizes, sizeof sizes)) {
    epoch.steps.resize(sizes.steps);
    epoch.roots.resize(sizes.roots);
    epoch.live_bytes = sizes.live_bytes;
    if (ReadAll(fd, epoch.steps.data(), sizes.steps * sizeof(Step)) &&
        ReadAll(fd, epoch.roots.data(), sizes.roots * sizeof(ObjectId))) {
      return true;
    }
  } else if (errno == 0) {
    return false;
  }
  throw Error(std::string("cannot read the raw log back: ") + std::strerror(errno));
}

void WriteOutcome(int fd, const Outcome& outcome) {
  // The state byte is written last, so if the JVM dies midway, the previous state remains.
  const bool written = ftruncate(fd, 1) == 0 && lseek(fd, 1, SEEK_SET) == 1 &&
                       WriteAll(fd, outcome.text.data(), outcome.text.size()) &&
                       pwrite(fd, &outcome.state, 1, 0) == 1;
  if (!written)
    throw Error(std::string("cannot write the outcome for the record command: ") +
                std::strerror(errno));
}

Outcome ReadOutcome(int fd) {
  Outcome outcome;
  const off_t size = lseek(fd, 0, SEEK_END);
  if (size <= 0) return outcome;
  outcome.text.resize(size - 1);
  if (lseek(fd, 0, SEEK_SET) != 0 || !ReadAll(fd, &outcome.state, 1) ||
      !ReadAll(fd, outcome.text.data(), outcome.text.size())) {
    throw Error(std::string("cannot read the agent's outcome: ") + std::strerror(errno));
  }
  return outcome;
}

}  // namespace lifeline::recorder
