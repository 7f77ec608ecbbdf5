#include <sys/resource.h>
#include <unistd.h>

#include <ostream>

#include "lifeline/byte_size.h"
#include "lifeline/diagnostics.h"
#include "runtime/diagnostics/art_format.h"

namespace lifeline {
namespace {

std::string FormatMicroseconds(uint64_t ns) {
  return std::to_string(ns / 1000) + "." + std::to_string(1000 + ns % 1000).substr(1);
}

// Every name in a trace is one of the library's own constants, so none needs escaping.
std::string FormatMember(std::string_view name, uint64_t value) {
  return std::string("\"").append(name).append("\":").append(std::to_string(value));
}

}  // namespace

ChromeTrace::ChromeTrace(std::ostream& out) : out_(out) { out_ << R"({"traceEvents":[)"; }

ChromeTrace::~ChromeTrace() { out_ << "\n]}\n" << std::flush; }

void ChromeTrace::OnCollection(const CollectionRecord& record) {
  if (!thread_name_written_) {
    WriteEvent('M', "thread_name", record.start_ns, R"("args":{"name":"HeapTaskDaemon"})");
    thread_name_written_ = true;
  }
  std::string counts = FormatMember("number", record.number);
  for (const Counter& counter : kCounters) {
    counts += "," + FormatMember(counter.name, record.counts.*counter.member);
  }
  WriteSlice(diagnostics::FormatCollectionTitle(record), record.start_ns, record.duration_ns,
             counts);
  for (const PhaseRecord& phase : record.phases) {
    WriteSlice(diagnostics::FormatPhaseName(phase), phase.start_ns, phase.duration_ns);
  }

  const uint64_t end_ns = record.start_ns + record.duration_ns;
  const uint64_t freed = record.freed_bytes + record.freed_large_bytes;
  // A counter keeps its value until its next event, so the peak is written at the collection's
  // start.
  WriteCounter("Heap size (KB)", record.start_ns, (record.used_bytes + freed) / kKiB);
  WriteCounter("Heap size (KB)", end_ns, record.used_bytes / kKiB);
  // As in ART, these are the collector thread's page faults since it started.
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  WriteCounter("Minflt-GC", end_ns, usage.ru_minflt);
  WriteCounter("Majflt-GC", end_ns, usage.ru_majflt);
}

void ChromeTrace::OnWait(Cause cause, uint64_t start_ns, uint64_t duration_ns) {
  WriteSlice(std::string("GC: Wait For Completion ").append(NameOf(cause)), start_ns, duration_ns);
}

void ChromeTrace::WriteEvent(char type, std::string_view name, uint64_t time_ns,
                             std::string_view members) {
  out_ << (is_first_event_ ? "\n" : ",\n") << R"({"ph":")" << type << R"(","name":")" << name
       << R"(","ts":)" << FormatMicroseconds(time_ns) << "," << FormatMember("pid", getpid()) << ","
       << FormatMember("tid", gettid()) << "," << members << "}";
  is_first_event_ = false;
}

void ChromeTrace::WriteSlice(std::string_view name, uint64_t start_ns, uint64_t duration_ns,
                             std::string_view arguments) {
  WriteEvent('X', name, start_ns,
             R"("cat":"dalvik","dur":)" + FormatMicroseconds(duration_ns) + R"(,"args":{)" +
                 std::string(arguments) + "}");
}

void ChromeTrace::WriteCounter(std::string_view name, uint64_t time_ns, uint64_t value) {
  WriteEvent('C', name, time_ns, R"("args":{)" + FormatMember("value", value) + "}");
}

}  // namespace lifeline
