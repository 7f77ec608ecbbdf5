#pragma once

// ART's diagnostics, in ART's formats. Register each listener with Heap::AddListener.

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lifeline/listener.h"

namespace lifeline {

class MutatorBase;

// Writes ART's log line for every collection, and for every wait of at least 5 ms.
class GcLog : public Listener {
 public:
  explicit GcLog(std::ostream& out) : out_(out) {}

  void OnCollection(const CollectionRecord& record) override;
  void OnWait(Cause cause, uint64_t start_ns, uint64_t duration_ns) override;

 private:
  std::ostream& out_;
};

// Aggregates collections, in bounded memory, for ART's "Dumping cumulative Gc timings" report.
class GcTimings : public Listener {
 public:
  GcTimings();
  ~GcTimings() override;

  // Returns the report. Thread-safe.
  std::string Dump() const;

  void OnCollection(const CollectionRecord& record) override;
  void OnWait(Cause cause, uint64_t start_ns, uint64_t duration_ns) override;

 private:
  struct Totals;
  std::unique_ptr<Totals> totals_;
};

// While this object exists, SIGQUIT calls `on_signal` on a dedicated thread instead of terminating
// the process. A process can have one catcher at a time: constructing a second throws UsageError.
// The child of a fork ignores the signal until it destroys the inherited catcher.
class SigquitCatcher {
 public:
  explicit SigquitCatcher(std::function<void()> on_signal);
  ~SigquitCatcher();

 private:
  class Catcher;
  std::unique_ptr<Catcher> catcher_;
};

// Writes the Chrome JSON trace format, which Perfetto opens, with ART's slice and counter names.
// The JSON is complete once this object is destroyed.
class ChromeTrace : public Listener {
 public:
  explicit ChromeTrace(std::ostream& out);
  ChromeTrace(const ChromeTrace&) = delete;
  ChromeTrace& operator=(const ChromeTrace&) = delete;
  ~ChromeTrace() override;

  void OnCollection(const CollectionRecord& record) override;
  void OnWait(Cause cause, uint64_t start_ns, uint64_t duration_ns) override;

 private:
  void WriteEvent(char type, std::string_view name, uint64_t time_ns, std::string_view members);
  void WriteSlice(std::string_view name, uint64_t start_ns, uint64_t duration_ns,
                  std::string_view arguments = "");
  void WriteCounter(std::string_view name, uint64_t time_ns, uint64_t value);

  std::ostream& out_;
  bool is_first_event_ = true;
  bool thread_name_written_ = false;
};

// Estimates the bytes and objects allocated per class, from a random sample of the allocated bytes.
class AllocationProfile : public Listener {
 public:
  struct Row {
    std::string class_name;
    uint64_t samples = 0;  // The relative error of the estimates is about 1 / sqrt(samples).
    uint64_t bytes = 0;
    uint64_t objects = 0;
  };

  explicit AllocationProfile(uint32_t interval = 64 * 1024) : interval_(interval) {}

  // Returns one row per class, by decreasing bytes. Thread-safe.
  std::vector<Row> Rows() const;

  uint32_t SamplingInterval() const override { return interval_; }
  void OnAllocation(const ClassInfo& type, uint64_t bytes, uint64_t weight) override;

 private:
  uint32_t interval_;
  mutable std::mutex mutex_;
  std::map<std::string, Row> rows_;
};

// Writes the reachable objects to `out` as an HPROF 1.0.2 dump, with all other threads suspended.
// An object's id is its Ref. The caller must check the state of `out` for a failed write.
void WriteHeapDump(MutatorBase& mutator, std::ostream& out);

}  // namespace lifeline
