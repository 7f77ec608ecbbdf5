// Parses ART's command-line flags and system properties into the options of OptionTable().

#include <algorithm>
#include <vector>

#include "lifeline/error.h"
#include "runtime/heap/options/option_values.h"

namespace lifeline {
namespace {

// The result of matching an argument against one option. `option` is null if it does not match.
struct OptionMatch {
  const OptionInfo* option = nullptr;
  std::string_view value;
};

// Matches "-XX:+Name", "-XX:-Name", "-XX:Name" or "-XX:Name=value".
OptionMatch MatchSwitch(const OptionInfo& option, std::string_view word) {
  constexpr std::string_view kPrefix = "-XX:";
  if (!word.starts_with(kPrefix)) return {};
  word.remove_prefix(kPrefix.size());
  const std::string_view name = option.art_flag.substr(kPrefix.size());
  if (word == name) return {&option, "true"};
  if (word.starts_with('+') && word.substr(1) == name) return {&option, "true"};
  if (word.starts_with('-') && word.substr(1) == name) return {&option, "false"};
  const bool has_value = word.starts_with(name) && word[name.size()] == '=';
  return has_value ? OptionMatch{&option, word.substr(name.size() + 1)} : OptionMatch{};
}

OptionMatch MatchOption(const OptionInfo& option, std::string_view word) {
  if (option.art_flag.empty()) return {};
  if (const size_t equals = word.find('=');
      !word.starts_with("-X") && equals != std::string_view::npos) {
    const bool is_match = TrimWhitespace(word.substr(0, equals)) == option.art_property;
    return is_match && equals != 0 ? OptionMatch{&option, word.substr(equals + 1)} : OptionMatch{};
  }
  if (option.value_name.empty()) return MatchSwitch(option, word);
  if (!word.starts_with(option.art_flag)) return {};
  return {&option, word.substr(option.art_flag.size())};
}

void SetGenerational(Options& options, bool generational) {
  if (options.collector.ends_with("-gen")) options.collector.resize(options.collector.size() - 4);
  if (options.collector != "cc" && options.collector != "cmc") {
    throw UsageError(
        "collector '" + options.collector +
        "' takes no generational option; name CC or CMC before it, as in -Xgc:CMC,generational_gc");
  }
  if (generational) options.collector += "-gen";
}

// Applies a list such as "CMC,generational_gc,postverify". An item that is neither a generational
// nor a verification option is a collector name.
void ApplyXgcList(Options& options, std::string_view list) {
  for (size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = list.find(',', begin);
    const std::string item = NormalizeWord(list.substr(begin, end - begin));
    const bool enabled = !item.starts_with("no");
    const std::string_view name = std::string_view(item).substr(enabled ? 0 : 2);
    if (name == "generational_cc" || name == "generational_gc" || name == "generational_cmc") {
      SetGenerational(options, enabled);
    } else if (name == "preverify" || name == "postverify") {
      options.verify = enabled;
    } else {
      options.collector = item == "concurrent" ? "cms" : item;
    }
  }
}

[[noreturn]] void ThrowUnknownArtOption(std::string_view word) {
  const bool is_flag = word.starts_with('-');
  std::vector<std::string_view> known_spellings;
  for (const OptionInfo& option : OptionTable()) {
    const std::string_view spelling = is_flag ? option.art_flag : option.art_property;
    if (!spelling.empty()) known_spellings.push_back(spelling);
  }
  const std::string_view name = word.substr(0, word.find_first_of("=0123456789"));
  const auto lacks_value = [&](std::string_view spelling) {
    return !word.contains('=') && (spelling == name || spelling == std::string(name) + "=");
  };
  if (std::ranges::any_of(known_spellings, lacks_value)) {
    throw UsageError("'" + std::string(word) + "' needs a value after an equals sign");
  }
  ThrowUnknownName("ART option", name, known_spellings);
}

}  // namespace

const OptionInfo& Options::SetArt(std::string_view word) {
  word = TrimWhitespace(word);
  if (word.starts_with("-D")) word.remove_prefix(2);
  for (const OptionInfo& candidate : OptionTable()) {
    const auto [option, value] = MatchOption(candidate, word);
    if (option == nullptr) continue;
    try {
      option->name == "collector" ? ApplyXgcList(*this, value) : option->set(*this, value);
    } catch (const UsageError& error) {
      throw UsageError(std::string(word) + ": " + error.what());
    }
    return *option;
  }
  ThrowUnknownArtOption(word);
}

}  // namespace lifeline
