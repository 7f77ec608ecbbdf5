#pragma once

// Chooses a page mover by trying its system calls on a test page.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/os/userfaultfd.h"

namespace lifeline::os {

// Ordered from worst to best.
enum class MoverKind : uint8_t { kStw, kCopy, kMove, kVectored };

std::string_view NameOf(MoverKind kind);
// Returns nullopt for "auto". Throws UsageError for an unknown name.
std::optional<MoverKind> ParseMoverKind(std::string_view name);

struct MoverSelection {
  MoverKind kind;
  std::string reason;  // Why no better mover was selected.
};

// Selects `requested`, or without a request the best mover that is safe on this kernel. Opens
// `uffd` if the mover needs it. For a requested mover it makes only the system calls that this
// mover uses, so a seccomp filter may forbid the others. Throws Error if that mover does not work.
MoverSelection SelectMover(std::optional<MoverKind> requested, Userfaultfd& uffd);

}  // namespace lifeline::os
