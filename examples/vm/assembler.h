#pragma once

#include <string>

#include "program.h"

namespace vm {

// Assembles the program at `path`, whose language README.md describes. Throws lifeline::Error with
// the number of the offending line.
Program Assemble(const std::string& path);

}  // namespace vm
