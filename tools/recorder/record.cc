#include "tools/recorder/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"
#include "tools/recorder/agent_settings.h"
#include "tools/recorder/compiler/compiler.h"
#include "tools/recorder/memory_budget.h"
#include "tools/recorder/supervisor.h"

namespace lifeline::recorder {
namespace {

namespace fs = std::filesystem;
using State = Outcome::State;

constexpr uint64_t kMinHeapBytes = 32 * kMiB;
constexpr const char* kFlagsFile = "jvm.options";

class FileDescriptor {
 public:
  FileDescriptor(int fd, const std::string& description) : fd_(fd) {
    if (fd < 0) throw Error(fmt::format("cannot create {}: {}", description, std::strerror(errno)));
  }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { close(fd_); }

  int get() const { return fd_; }
  CommandFile GetIdentity() const {
    struct stat file{};
    fstat(fd_, &file);
    return {fd_, file.st_dev, file.st_ino};
  }

 private:
  int fd_;
};

// Creates the raw log in the output directory, because the temporary directory is often in memory.
// The file is unlinked at once, so it disappears however this process ends.
FileDescriptor CreateRawLog(const fs::path& output) {
  std::string name = output.parent_path() / ".lifeline-XXXXXX";
  const int fd = mkostemp(name.data(), O_CLOEXEC);
  if (fd >= 0) unlink(name.c_str());
  return {fd, fmt::format("the raw log beside {}", output.string())};
}

fs::path FindAgentDirectory() {
  const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& candidate :
       {directory / "lib/lifeline", directory.parent_path() / "lib/lifeline"}) {
    if (!fs::exists(candidate / kAgentFile)) continue;
    for (const char* file : {kRewriterFile, "asm.jar", kFlagsFile}) {
      if (fs::exists(candidate / file)) continue;
      throw Error(
          fmt::format("{} is missing; install lifeline again", (candidate / file).string()));
    }
    if (candidate.string().find_first_of("=\"") == std::string::npos) return candidate;
    throw Error(
        fmt::format("a JVM cannot load an agent from {}, which has = or \" in it; move lifeline",
                    candidate.string()));
  }
  throw Error(fmt::format(
      "this lifeline has no recorder ({} is missing); apt install openjdk-17-jdk-headless "
      "libasm-java, then build it again, natively",
      (directory.parent_path() / "lib/lifeline" / kAgentFile).string()));
}

uint64_t ChooseHeapBytes(const RecordRequest& request) {
  const uint64_t max_heap_bytes = ComputeMaxHeapBytes();
  const uint64_t length = request.length.value_or(0);
  if (max_heap_bytes >= kMinHeapBytes && request.skip <= max_heap_bytes &&
      length <= max_heap_bytes - request.skip)
    return max_heap_bytes;
  throw Error(fmt::format(
      "too little memory to record: nothing is freed while recording, and the Java heap can be at "
      "most {}, but it must hold --skip ({}) plus --length ({}) and be at least {}; lower them, "
      "free some memory or raise `ulimit -v`",
      FormatByteSize(max_heap_bytes), FormatByteSize(request.skip),
      request.length ? FormatByteSize(length) : "unset", FormatByteSize(kMinHeapBytes)));
}

std::string BuildJvmOptions(const fs::path& directory, uint64_t heap_bytes,
                            const AgentSettings& settings) {
  const char* const user_options = std::getenv(kOptionsVariable);
  return fmt::format(R"({}{} -Xmx{}m "-XX:VMOptionsFile={}" "-agentpath:{}={}")",
                     user_options == nullptr ? "" : user_options + std::string(" "), kFirstOption,
                     heap_bytes / kMiB, (directory / kFlagsFile).string(),
                     (directory / kAgentFile).string(), settings.Format());
}

std::string DescribeWaitStatus(int status) {
  return WIFSIGNALED(status) ? fmt::format("was terminated by signal {}", WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

void CheckOutcome(const Outcome& outcome, const std::string& program, int status) {
  if (outcome.state == State::kFailed) throw Error(outcome.text);
  if (outcome.state == State::kNeverLoaded) {
    throw Error(fmt::format(
        "{} {} without starting a JVM that could be recorded; give a command that runs a program "
        "on OpenJDK 17, such as `java -jar app.jar`",
        program, DescribeWaitStatus(status)));
  }
  if (outcome.state == State::kRecording) {
    throw Error(fmt::format("{} {} before the recording was complete, so no trace was written; {}",
                            program, DescribeWaitStatus(status),
                            WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL
                                ? "if it had too little memory, record less with --length"
                                : "see its messages above"));
  }
}

trace::Header CompileRawLog(int log_fd, const Outcome& outcome, trace::Writer& writer,
                            const Supervisor& supervisor) {
  Compiler compiler(trace::DecodeHeader(outcome.text).classes, writer);
  const off_t size = lseek(log_fd, 0, SEEK_END);
  lseek(log_fd, 0, SEEK_SET);
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  for (Epoch epoch; ReadEpoch(log_fd, epoch); supervisor.ThrowIfSignalled()) {
    compiler.AddEpoch(epoch);
    if (is_terminal) {
      fmt::print(stderr, "Compiling the trace: {}%\r", 100 * lseek(log_fd, 0, SEEK_CUR) / size);
    }
  }
  return compiler.Finish();
}

}  // namespace

void RecordTrace(const RecordRequest& request) {
  const fs::path directory = FindAgentDirectory();
  const uint64_t heap_bytes = ChooseHeapBytes(request);
  Supervisor supervisor;
  // The writer is created first, so an unwritable path is reported before the program runs.
  trace::Writer writer(request.output, request.zstd_level);
  const FileDescriptor log = CreateRawLog(request.output);
  const FileDescriptor outcome_file(memfd_create("outcome", MFD_CLOEXEC),
                                    "a memfd for the agent's outcome");

  // getpid() would be wrong if /proc belongs to an outer pid namespace.
  const int pid = std::stoi(fs::read_symlink("/proc/self"));
  const AgentSettings settings{request.skip, request.length.value_or(UINT64_MAX), pid,
                               log.GetIdentity(), outcome_file.GetIdentity()};
  const int status = supervisor.Run(request.command, kOptionsVariable,
                                    BuildJvmOptions(directory, heap_bytes, settings));
  const Outcome outcome = ReadOutcome(outcome_file.get());
  CheckOutcome(outcome, request.command[0], status);
  const trace::Header header = CompileRawLog(log.get(), outcome, writer, supervisor);

  fmt::print(stderr, "Wrote {} ({}): {} allocated, {} live at the peak, {} events, {} snapshots.\n",
             request.output.string(), FormatByteSize(fs::file_size(request.output)),
             FormatByteSize(header.allocated_bytes), FormatByteSize(header.peak_live_bytes),
             header.event_count, header.snapshot_count);
  if (outcome.state == State::kProgramEnded && (status != 0 || request.length)) {
    fmt::print(stderr, "The program {}{}.\n", DescribeWaitStatus(status),
               request.length ? " before it had allocated all of --length" : "");
  }
}

}  // namespace lifeline::recorder
