#pragma once

#include <exception>
#include <ostream>
#include <utility>

#include "tools/support/output_file.h"

namespace lifeline::tools {

// Adapts an OutputFile to std::ostream. A write error does not throw, because streams swallow
// exceptions; it is stored, and Commit() rethrows it.
class OutputStream : private std::streambuf, public std::ostream {
 public:
  explicit OutputStream(std::filesystem::path path) : std::ostream(this), file_(std::move(path)) {}

  void Commit() {
    if (write_error_) std::rethrow_exception(write_error_);
    file_.Write(buffer_);
    file_.Commit();
  }

 private:
  static constexpr size_t kFlushThresholdBytes = 64 << 10;

  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    try {
      if (buffer_.append(bytes, count).size() >= kFlushThresholdBytes)
        file_.Write(std::exchange(buffer_, {}));
      return count;
    } catch (...) {
      write_error_ = std::current_exception();
      return 0;
    }
  }
  int overflow(int character) override {
    const auto byte = static_cast<char>(character);
    return xsputn(&byte, 1) == 1 ? 0 : EOF;
  }

  OutputFile file_;
  std::string buffer_;
  std::exception_ptr write_error_;
};

}  // namespace lifeline::tools
