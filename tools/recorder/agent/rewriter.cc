#include "tools/recorder/agent/rewriter.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "lifeline/error.h"
#include "tools/support/file_io.h"
#include "tools/support/subprocess.h"

namespace lifeline::recorder {
namespace {

[[noreturn]] void ThrowHelperExited() {
  throw Error("the JVM that rewrites classes has exited; it may have had too little memory");
}

}  // namespace

Rewriter::Rewriter(const std::filesystem::path& java, const std::filesystem::path& jar) {
  int socket_fds[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds) != 0) {
    throw Error(std::string("cannot create a socket: ") + std::strerror(errno));
  }
  socket_ = socket_fds[0];
  // The helper JVM is detached so that it survives a Ctrl-C, after which shutdown hooks still load
  // classes. It runs in the jar's directory so that no character of the jar's path is interpreted
  // as class path syntax. JVM options in the environment are meant for the recorded program only.
  const tools::SubprocessOptions options = {.detached = true,
                                            .stdin_fd = socket_fds[1],
                                            .stdout_fd = socket_fds[1],
                                            .working_directory = jar.parent_path(),
                                            .inherit_environment = false,
                                            .environment = {{"LC_ALL", "C.UTF-8"}}};
  const std::vector<std::string> command = {java,
                                            "-XX:+UseSerialGC",
                                            "-XX:TieredStopAtLevel=1",
                                            "-Xmx256m",
                                            "-XX:CompressedClassSpaceSize=32m",
                                            "-XX:-UsePerfData",
                                            "-Xlog:disable",
                                            "-XX:+DisplayVMOutputToStderr",
                                            "-jar",
                                            jar.filename()};
  try {
    const tools::Subprocess helper_jvm(command, options);
  } catch (const Error& error) {
    for (const int fd : socket_fds) close(fd);
    throw Error(std::string("cannot start the JVM that rewrites classes: ") + error.what());
  }
  close(socket_fds[1]);
}

Rewriter::~Rewriter() { close(socket_); }

std::string Rewriter::Rewrite(std::string_view class_file) {
  const uint32_t size = htonl(class_file.size());
  std::string request(reinterpret_cast<const char*>(&size), sizeof size);
  request += class_file;
  const std::scoped_lock lock(mutex_);
  if (!tools::WriteAll(socket_, request.data(), request.size())) ThrowHelperExited();
  std::string rewritten = ReceiveMessage();
  const std::string names = ReceiveMessage();
  // Each name is in the format of DataOutput.writeUTF, whose encoding HotSpot uses too.
  for (size_t offset = 0; offset < names.size(); offset += 2 + names_.back().size()) {
    const size_t length =
        static_cast<uint8_t>(names[offset]) << 8 | static_cast<uint8_t>(names[offset + 1]);
    names_.push_back(names.substr(offset + 2, length));
  }
  return rewritten;
}

FieldName Rewriter::GetFieldName(uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  const size_t owner_index = 2UZ * number;
  return owner_index < names_.size() ? FieldName{names_[owner_index], names_[owner_index + 1]}
                                     : FieldName{};
}

std::string Rewriter::ReceiveMessage() {
  uint32_t size = 0;
  if (!tools::ReadAll(socket_, &size, sizeof size)) ThrowHelperExited();
  std::string bytes(ntohl(size), 0);
  if (!tools::ReadAll(socket_, bytes.data(), bytes.size())) ThrowHelperExited();
  return bytes;
}

}  // namespace lifeline::recorder
