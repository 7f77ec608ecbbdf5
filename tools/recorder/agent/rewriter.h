#pragma once

#include <deque>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

namespace lifeline::recorder {

struct FieldName {
  std::string_view owner;
  std::string_view field;
};

// The client of Rewriter.java, which inserts the hooks into class files. That runs in a helper JVM,
// so that its copy of ASM cannot conflict with the program's and its allocations are not recorded.
// Thread-safe. Throws Error.
class Rewriter {
 public:
  // Starts the helper JVM, which exits when this process closes the socket.
  Rewriter(const std::filesystem::path& java, const std::filesystem::path& jar);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  ~Rewriter();

  // Returns the class file of LifelineHooks. Call this once, before Rewrite().
  std::string ReceiveHooks() { return ReceiveMessage(); }
  // Returns the class file with hooks, or an empty string if the class must stay unchanged.
  std::string Rewrite(std::string_view class_file);
  // Returns the field that rewritten code identifies to the hooks as `number`.
  FieldName GetFieldName(uint32_t number) const;

 private:
  std::string ReceiveMessage();

  int socket_ = -1;
  mutable std::mutex mutex_;
  std::deque<std::string> names_;  // Two entries per field number: the owner and the field.
};

}  // namespace lifeline::recorder
