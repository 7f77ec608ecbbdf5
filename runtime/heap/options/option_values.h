#pragma once

// Parsing and formatting of option values. The parsers throw UsageError for malformed text.

#include <span>
#include <string>
#include <string_view>

#include "lifeline/options.h"

namespace lifeline {

// Returns `text` in lower case, with all whitespace removed.
std::string NormalizeWord(std::string_view text);
std::string_view TrimWhitespace(std::string_view text);

// Accepts true, on, yes, 1, false, off, no and 0.
bool ParseSwitch(std::string_view text);
// Accepts a decimal number or a percentage: "0.9" or "90%".
double ParseNumber(std::string_view text);
std::string FormatNumber(double number);

// Throws a UsageError for an unknown `name` of a `kind` such as "option". The message lists
// `known_names`, which must not be empty, and suggests the nearest one if it is similar.
[[noreturn]] void ThrowUnknownName(std::string_view kind, std::string_view name,
                                   std::span<const std::string_view> known_names);

// Throws UsageError if a member that the program assigned directly is outside its accepted range.
void CheckOptions(const Options& options);

}  // namespace lifeline
