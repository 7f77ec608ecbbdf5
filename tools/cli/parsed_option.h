#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <string>

#include "lifeline/error.h"

namespace lifeline::tools {

// Adds an option whose text is passed to `parse`. If `parse` throws UsageError, the option's name
// is prepended to the message.
inline CLI::Option* AddParsedOption(CLI::App& command, const std::string& name,
                                    const std::string& help,
                                    const std::function<void(const std::string&)>& parse) {
  const auto parse_or_name_option = [name, parse](const std::string& text) {
    try {
      parse(text);
    } catch (const UsageError& error) {
      throw UsageError(name + ": " + error.what());
    }
  };
  return command.add_option_function<std::string>(name, parse_or_name_option, help);
}

}  // namespace lifeline::tools
