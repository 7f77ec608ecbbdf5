#pragma once

#include <boost/intrusive/set_hook.hpp>
#include <cstdint>
#include <functional>
#include <utility>

#include "runtime/heap/core/scheduler.h"

namespace lifeline {

// A piece of work for the collector thread. It is in the Scheduler's queue at most once, and must
// outlive the Scheduler.
class Task : public boost::intrusive::set_base_hook<> {
 public:
  explicit Task(std::function<void()> body) : body_(std::move(body)) {}

  bool operator<(const Task& other) const { return due_ns_ < other.due_ns_; }

 private:
  friend class Scheduler;

  std::function<void()> body_;
  uint64_t due_ns_ = 0;
};

}  // namespace lifeline
