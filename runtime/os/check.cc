#include "runtime/os/check.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace lifeline::os {

void FailCheck(const char* condition, std::source_location location) {
  std::array<char, 16> line{};
  std::to_chars(line.begin(), line.end() - 1, location.line());
  for (const std::string_view part :
       std::initializer_list<const char*>{"lifeline: ", location.file_name(), ":", line.data(),
                                          ": DCHECK failed: ", condition, "\n"}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  std::abort();
}

}  // namespace lifeline::os
