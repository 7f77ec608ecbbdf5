#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <thread>
#include <vector>

#include "lifeline/heap.h"
#include "tests/support/seccomp.h"

namespace lifeline {
namespace {

// Makes madvise(MADV_POPULATE_WRITE) fail with EINVAL on this thread, as it does before Linux 5.14.
// Returns whether the seccomp filter was installed.
bool FailPopulateOnThisThread() {
  return test::InstallSeccompFilter({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_POPULATE_WRITE, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

// A fault handler that evacuates a never-written array would itself fault if a page were absent.
TEST(PagePool, MakesUnwrittenPagesResidentWhereTheKernelCannotPopulate) {
  Heap heap;
  const ArrayClass type = heap.DefineArrayClass("Object[]", FieldType::kReference);
  std::vector<unsigned char> resident(4);
  bool filter_installed = false;
  std::thread([&] {
    filter_installed = FailPopulateOnThisThread();
    Mutator<> mutator(heap);
    const std::byte* const array = mutator.Address(mutator.NewArray(type, 2 * PageSize()).raw());
    const uintptr_t page = RoundUp(reinterpret_cast<uintptr_t>(array) + 1, PageSize());
    mincore(reinterpret_cast<void*>(page), resident.size() * PageSize(), resident.data());
  }).join();
  if (!filter_installed) GTEST_SKIP() << "seccomp filters are unavailable";
  EXPECT_EQ(std::ranges::count(resident, 1), resident.size());
}

}  // namespace
}  // namespace lifeline
