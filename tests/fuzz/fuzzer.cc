#include "tests/fuzz/fuzzer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "lifeline/error.h"

namespace {

void ParseInput(std::string_view input) {
  static const int kDescriptor = memfd_create("input", 0);
  static const std::string kPath = "/proc/self/fd/" + std::to_string(kDescriptor);
  const std::string bytes = lifeline::fuzz::MakeFileContents(input);
  if (ftruncate(kDescriptor, 0) != 0 || pwrite(kDescriptor, bytes.data(), bytes.size(), 0) < 0)
    std::abort();
  lifeline::fuzz::ParseFile(kPath);
}

}  // namespace

// Writes the seeds to the corpus directory, which is the last argument. If that argument is an
// option or a file, such as a failing input to reproduce, nothing is written.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::filesystem::path corpus_directory = (*argv)[*argc - 1];
  if (std::filesystem::is_regular_file(corpus_directory) ||
      corpus_directory.string().starts_with('-'))
    return 0;
  std::filesystem::create_directories(corpus_directory);
  int seed_count = 0;
  for (const std::string& seed : lifeline::fuzz::MakeSeeds()) {
    // This throws if the reader rejects the seed, in which case few of its mutations would get
    // past the same check.
    ParseInput(seed);
    std::ofstream(corpus_directory / ("seed" + std::to_string(++seed_count)), std::ios::binary)
        << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    ParseInput({reinterpret_cast<const char*>(data), size});
  } catch (const lifeline::Error&) {
    return 0;
  }
  return 0;
}
