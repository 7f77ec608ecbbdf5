#include <lifeline/heap.h>

#include <iostream>

#include "assembler.h"
#include "machine.h"

int main(int argc, char** argv) {
  try {
    if (argc < 2 || argv[argc - 1][0] == '-') {
      throw lifeline::UsageError("usage: vm [--collector=NAME] [-Xmx64m] [OPTION]... PROGRAM");
    }
    lifeline::Options options;
    for (int i = 1; i < argc - 1; ++i) options.Set(argv[i]);
    const vm::Program program = vm::Assemble(argv[argc - 1]);
    lifeline::Heap heap(options);
    vm::Machine(heap, program).Run();

    heap.WaitUntilIdle();
    const lifeline::Statistics totals = heap.statistics();
    std::cerr << totals.gc_count << " collections copied "
              << lifeline::FormatByteSize(totals.bytes_copied) << '\n';
  } catch (const std::exception& error) {
    std::cerr << "vm: " << error.what() << '\n';
    return dynamic_cast<const lifeline::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
