#include "tests/tools/commands/run_lifeline.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace lifeline::test {

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<ParsedReport> RunAndParseReports(const Arguments& arguments) {
  const CommandResult command_result =
      RunCommand(Arguments{kLifeline} + arguments + Arguments{"--json"});
  if (command_result.status != 0) {
    throw std::runtime_error(testing::PrintToString(arguments) + " ended with status " +
                             std::to_string(command_result.status) + ": " + command_result.err);
  }
  const auto output = nlohmann::json::parse(command_result.out);
  std::vector<ParsedReport> results;
  for (const auto& object : output.is_array() ? output : nlohmann::json::array({output})) {
    ParsedReport& result = results.emplace_back();
    for (const auto& [key, value] : object.items()) {
      if (value.is_string()) result.strings[key] = value;
      if (value.is_number()) result.numbers[key] = value;
      if (value.is_array()) result.numbers[key] = static_cast<double>(value.size());
    }
  }
  return results;
}

void ExpectCommandFailure(const Arguments& arguments, int status,
                          const std::string& expected_message) {
  SCOPED_TRACE(testing::PrintToString(arguments));
  const CommandResult command_result = RunCommand(Arguments{kLifeline} + arguments);
  EXPECT_EQ(command_result.status, status);
  EXPECT_TRUE(command_result.err.contains(expected_message)) << command_result.err;
  EXPECT_EQ(command_result.out, "");
}

}  // namespace lifeline::test
