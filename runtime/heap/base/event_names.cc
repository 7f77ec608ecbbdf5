#include <array>
#include <cstddef>
#include <string_view>

#include "lifeline/listener.h"

namespace lifeline {

std::string_view NameOf(Cause cause) {
  constexpr std::array kNames = {"Background", "Alloc", "Explicit", "NativeAlloc",
                                 "CollectorTransition"};
  return kNames[static_cast<size_t>(cause)];
}

std::string_view NameOf(Phase phase) {
  constexpr std::array kNames = {"Mark", "Remark", "References", "Sweep",
                                 "Plan", "Flip",   "Relocate"};
  return kNames[static_cast<size_t>(phase)];
}

}  // namespace lifeline
