#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace lifeline::os {

// Returns `text` with each ASCII control character replaced by '?', so that a name read from a file
// cannot send escape sequences to the terminal.
inline std::string MakePrintable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return result;
}

}  // namespace lifeline::os
