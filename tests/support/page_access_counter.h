#pragma once

// Measures work as the number of pages that it accesses. Unlike a time, that count does not depend
// on the load of the machine.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace lifeline::test {

// Runs `body`, and returns how many of the pages that lie wholly within `memory` it has accessed.
// `memory` must be writable, and no other thread may use it meanwhile.
inline size_t CountAccessedPages(std::span<const std::byte> memory,
                                 const std::function<void()>& body) {
  static const uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  static uintptr_t begin;
  static uintptr_t end;
  static std::atomic<size_t> page_count;
  const auto address = reinterpret_cast<uintptr_t>(memory.data());
  begin = (address + page_bytes - 1) & -page_bytes;
  end = (address + memory.size()) & -page_bytes;
  page_count = 0;

  // Every page starts inaccessible. The first access to one faults, and the handler unprotects it.
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(info->si_addr) & -page_bytes;
    if (page >= begin && page < end) {
      mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ | PROT_WRITE);
      ++page_count;
    } else {
      // This is a real crash, which the repeated access then reports.
      std::signal(SIGSEGV, SIG_DFL);
    }
  };
  struct sigaction previous_action = {};
  EXPECT_EQ(sigaction(SIGSEGV, &action, &previous_action), 0);
  EXPECT_EQ(mprotect(reinterpret_cast<void*>(begin), end - begin, PROT_NONE), 0);
  body();
  EXPECT_EQ(mprotect(reinterpret_cast<void*>(begin), end - begin, PROT_READ | PROT_WRITE), 0);
  EXPECT_EQ(sigaction(SIGSEGV, &previous_action, nullptr), 0);
  return page_count;
}

}  // namespace lifeline::test
