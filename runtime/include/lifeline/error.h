#pragma once

#include <stdexcept>

namespace lifeline {

// The base class of the library's exceptions. The message names the cause and, where there is one,
// the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The caller passed an invalid argument, such as an unknown option or a malformed value.
class UsageError : public Error {
 public:
  using Error::Error;
};

// An allocation did not fit under the heap limit. The heap remains usable.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace lifeline
