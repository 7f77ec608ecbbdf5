#include "runtime/heap/options/option_values.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>
#include <vector>

#include "lifeline/error.h"
#include "runtime/os/check.h"

namespace lifeline {
namespace {

size_t ComputeEditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution_cost = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution_cost, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string NormalizeWord(std::string_view text) {
  std::string normalized;
  for (const unsigned char c : text) {
    if (std::isspace(c) == 0) normalized += static_cast<char>(std::tolower(c));
  }
  return normalized;
}

std::string_view TrimWhitespace(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

bool ParseSwitch(std::string_view text) {
  const std::string word = NormalizeWord(text);
  if (word == "true" || word == "on" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "off" || word == "no" || word == "0") return false;
  throw UsageError("'" + std::string(text) + "' is not a Boolean value; give true or false");
}

double ParseNumber(std::string_view text) {
  std::string digits = NormalizeWord(text);
  const bool percent = digits.ends_with('%');
  if (percent) digits.pop_back();
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    throw UsageError("'" + std::string(text) + "' is not a number; give one such as 3, 0.9 or 90%");
  }
  return percent ? number / 100 : number;
}

std::string FormatNumber(double number) {
  std::array<char, 512> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
}

void ThrowUnknownName(std::string_view kind, std::string_view name,
                      std::span<const std::string_view> known_names) {
  DCHECK(!known_names.empty());
  std::string message = "there is no " + std::string(kind) + " '" + std::string(name) + "'";
  const std::string normalized_name = NormalizeWord(name.substr(0, 64));
  const auto distance = [&](std::string_view other) {
    return ComputeEditDistance(normalized_name, NormalizeWord(other));
  };
  const std::string_view nearest = std::ranges::min(known_names, {}, distance);
  if (distance(nearest) <= std::max<size_t>(1, nearest.size() / 3)) {
    message.append("; did you mean '").append(nearest).append("'?");
  }
  message += message.ends_with('?') ? " The choices are" : "; choose from";
  for (const std::string_view& choice : known_names) {
    message.append(&choice == known_names.data() ? " " : ", ").append(choice);
  }
  throw UsageError(message);
}

}  // namespace lifeline
