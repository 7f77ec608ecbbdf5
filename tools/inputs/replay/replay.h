#pragma once

#include <filesystem>
#include <memory>

#include "tools/harness/input.h"

namespace lifeline::replay {

// Reads the trace's header and returns an input that replays it. If the trace is corrupt, either
// this function or Input::Run throws Error.
std::unique_ptr<tools::Input> OpenTrace(const std::filesystem::path& path);

}  // namespace lifeline::replay
