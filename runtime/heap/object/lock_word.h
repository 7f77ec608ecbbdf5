#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "runtime/os/check.h"

namespace lifeline {

// The second word of a native object's header, in ART's format:
//
//   | state: 2 bits | new bit | gray bit | payload: 28 bits |
//
// The payload is a thin lock, the index of a monitor or an identity hash, as the state says.
class LockWord {
 public:
  enum class State : uint8_t { kThin, kFat, kHash, kForwarded };

  static constexpr uint32_t kPayloadMask = kGrayBit - 1;

  static std::atomic_ref<uint32_t> GetAtomic(std::byte* object) {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(object + kLockWordOffset));
  }

  // Maps `random` to an identity hash, which is never 0.
  static uint32_t MakeHash(uint32_t random) { return random % kPayloadMask + 1; }

  // A forwarding address needs 29 bits, and so overwrites the gray bit and the new bit too.
  static LockWord MakeForwarded(uint32_t copy) {
    DCHECK(copy % kObjectAlignment == 0);
    return LockWord(static_cast<uint32_t>(State::kForwarded) << kStateShift |
                    copy / kObjectAlignment);
  }

  explicit LockWord(uint32_t bits) : bits_(bits) {}

  uint32_t bits() const { return bits_; }
  State state() const { return static_cast<State>(bits_ >> kStateShift); }
  uint32_t payload() const { return bits_ & kPayloadMask; }
  bool IsGray() const { return (bits_ & kGrayBit) != 0; }
  bool IsUnlocked() const { return state() == State::kThin && payload() == 0; }
  bool IsForwarded() const { return state() == State::kForwarded; }
  uint32_t forwarding_address() const {
    DCHECK(IsForwarded());
    return bits_ * kObjectAlignment;
  }

  // Returns this word with another state and payload. The gray bit and the new bit are kept.
  LockWord WithState(State state, uint32_t payload) const {
    DCHECK(payload <= kPayloadMask);
    return LockWord(static_cast<uint32_t>(state) << kStateShift | (bits_ & kCollectorBits) |
                    payload);
  }

 private:
  static constexpr uint32_t kStateShift = 30;
  static constexpr uint32_t kCollectorBits = kGrayBit | kNewBit;

  uint32_t bits_;
};

}  // namespace lifeline
