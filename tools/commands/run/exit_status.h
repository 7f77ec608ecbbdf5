#pragma once

#include <exception>

#include "lifeline/error.h"

namespace lifeline::tools {

// The exit statuses of the `lifeline` command and of the children of `lifeline compare`.
inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsageError = 2;

inline int GetExitStatus(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsageError : kExitFailure;
}

}  // namespace lifeline::tools
