#pragma once

#include "runtime/os/output_file.h"

namespace lifeline::tools {

using os::OutputFile;

}  // namespace lifeline::tools
