#pragma once

#include "bpf/probe.h"

namespace lifeline::tools {

void PrintProbeText(const bpf::Probe& probe);
void PrintProbeJson(const bpf::Probe& probe);

}  // namespace lifeline::tools
