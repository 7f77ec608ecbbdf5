#pragma once

// Debug assertions. LIFELINE_DCHECKS turns them on: debug builds and the tests' copy of the library
// define it. Without it a condition is compiled but not evaluated.

#include <source_location>

namespace lifeline::os {

#ifdef LIFELINE_DCHECKS
constexpr bool kDchecksEnabled = true;
#else
constexpr bool kDchecksEnabled = false;
#endif

// Prints `condition` and its location, and aborts. Async-signal-safe.
[[noreturn]] void FailCheck(const char* condition,
                            std::source_location location = std::source_location::current());

}  // namespace lifeline::os

#define DCHECK(...)                                                         \
  (!::lifeline::os::kDchecksEnabled || (__VA_ARGS__) ? static_cast<void>(0) \
                                                     : ::lifeline::os::FailCheck(#__VA_ARGS__))
