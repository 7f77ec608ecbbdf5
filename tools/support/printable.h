#pragma once

#include "runtime/os/printable.h"

namespace lifeline::tools {

using os::MakePrintable;

}  // namespace lifeline::tools
