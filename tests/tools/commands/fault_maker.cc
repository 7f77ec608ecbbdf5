// Usage: fault_maker FAULTS DELAY_US
//
// Causes exactly FAULTS userfaultfd faults on each of two threads, and prints the time per fault.
// The SIGBUS handler maps two pages. If DELAY_US is positive, it first raises a nested signal and
// sleeps for that long.

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

int uffd;
int delay_us;
const size_t kStride = 2 * static_cast<size_t>(getpagesize());
const std::vector<char> kSource(kStride);

void HandleFault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (delay_us > 0) {
    raise(SIGUSR1);
    usleep(delay_us);
  }
  uffdio_copy copy = {reinterpret_cast<uintptr_t>(info->si_addr),
                      reinterpret_cast<uintptr_t>(kSource.data()), kStride, 0, 0};
  if (ioctl(uffd, UFFDIO_COPY, &copy) != 0) std::abort();
}

void TriggerFaults(size_t fault_count) {
  const size_t bytes = fault_count * kStride;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uffdio_register range = {
      {reinterpret_cast<uintptr_t>(pages), bytes}, UFFDIO_REGISTER_MODE_MISSING, 0};
  if (ioctl(uffd, UFFDIO_REGISTER, &range) != 0) std::abort();
  const auto start = std::chrono::steady_clock::now();
  for (size_t offset = 0; offset < bytes; offset += kStride)
    static_cast<volatile char*>(pages)[offset] = 1;
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.0f ns a fault\n", elapsed.count() / fault_count);
  munmap(pages, bytes);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  delay_us = std::stoi(argv[2]);
  uffd = syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
  uffdio_api api = {UFFD_API, UFFD_FEATURE_SIGBUS, 0};
  if (ioctl(uffd, UFFDIO_API, &api) != 0) return 1;
  struct sigaction action = {};
  action.sa_sigaction = HandleFault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
  std::signal(SIGUSR1, [](int) {});
  TriggerFaults(std::stoi(argv[1]));
  std::thread(TriggerFaults, std::stoi(argv[1])).join();
}
