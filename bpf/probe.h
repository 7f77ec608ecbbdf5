#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bpf/counters.h"
#include "bpf/flush_counts.h"

struct bpf_link;
struct probe_bpf;

namespace lifeline::bpf {

// Loads the BPF programs, and keeps them attached for its lifetime. Failures throw Error.
class Probe {
 public:
  // `btf_path` is the BTF file of a kernel that has no built-in BTF, and is otherwise empty.
  explicit Probe(const std::string& btf_path);

  // Nothing is counted before Watch or after Stop.
  void Watch(int pidfd);
  void Stop();

  const Counters& counters() const;
  // Returns the number of events, in any process, that the kernel skipped because their BPF program
  // was already running.
  uint64_t Skipped() const;
  FlushSource flush_source() const { return flush_source_; }

 private:
  void AttachPrograms();
  void StoreLink(bpf_link* link, const char* attach_point);

  std::unique_ptr<probe_bpf, void (*)(probe_bpf*)> programs_;
  std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links_;
  FlushSource flush_source_ = FlushSource::kNone;
};

}  // namespace lifeline::bpf
