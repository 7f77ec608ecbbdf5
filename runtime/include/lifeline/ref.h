#pragma once

// The types that refer to an object. Objects move only at safepoints: in any allocation, in Poll,
// in Collect and in a native region. A Handle or a Global is a root, which the collector updates
// when its object moves. A Ref is not.

#include <cstdint>

namespace lifeline {

class GlobalRoots;

// A raw reference: the object's offset in its heap's 4 GiB reservation. It is stale after the next
// safepoint, unless it is stored in a root slot. It is meant for interpreters and compilers; other
// code should use Handle.
enum class Ref : uint32_t { kNull = 0 };

// Nothing in this namespace is part of the API.
namespace detail {

struct Access;

// With LIFELINE_CHECK_REFS, which a debug build defines, the use of a stale Ref aborts.
bool EnableRefChecks() noexcept;
void RecordValidRef(Ref ref);
void AbortIfStaleRef(Ref ref);
#ifdef LIFELINE_CHECK_REFS
constexpr bool kChecksRefs = true;
inline const bool kAreRefChecksEnabled = EnableRefChecks();
#else
constexpr bool kChecksRefs = false;
#endif

// Returns `ref`, which is valid until the next safepoint, and tells the stale reference check so.
inline Ref MarkRefValid(Ref ref) {
  if constexpr (kChecksRefs) RecordValidRef(ref);
  return ref;
}

}  // namespace detail

inline Ref RefOf(Ref ref) {
  if constexpr (detail::kChecksRefs) detail::AbortIfStaleRef(ref);
  return ref;
}
inline Ref RefOf(decltype(nullptr)) { return Ref::kNull; }

// The result of an allocation or a load. It can be used only in the expression that produced it.
// Store it in a field, root it, or call raw() and use the Ref before the next safepoint.
class [[nodiscard]] Unrooted {
 public:
  explicit Unrooted(Ref ref) : ref_(ref) {}
  Unrooted(const Unrooted&) = delete;
  Unrooted& operator=(const Unrooted&) = delete;

  Ref raw() && { return detail::MarkRefValid(ref_); }
  explicit operator bool() && { return ref_ != Ref::kNull; }

 private:
  Ref ref_;
};

// A root slot of one thread, valid until its HandleScope ends. Copies share the slot.
class Handle {
 public:
  explicit Handle(Ref& slot) : slot_(&slot) {}

  template <typename Value>
  void Set(Value&& value) const {
    *slot_ = RefOf(static_cast<Value&&>(value));
  }
  Ref raw() const { return detail::MarkRefValid(*slot_); }
  explicit operator bool() const { return *slot_ != Ref::kNull; }

 private:
  Ref* slot_;
};

// A root that any attached thread may read or set. Create one with Mutator::NewGlobal. It may be
// destroyed on any thread, and must not outlive its heap.
class Global {
 public:
  Global() = default;
  Global(Global&& other) noexcept;
  Global& operator=(Global&& other) noexcept;
  ~Global();

  // Set is a release store and raw() an acquire load, so a thread that sees the reference also sees
  // the object's fields.
  template <typename Value>
  void Set(Value&& value) const {
    Ref ref = RefOf(static_cast<Value&&>(value));
    if (slot_ == nullptr) ThrowEmpty();
    __atomic_store(slot_, &ref, __ATOMIC_RELEASE);
  }
  Ref raw() const {
    Ref ref = Ref::kNull;
    if (slot_ != nullptr) __atomic_load(slot_, &ref, __ATOMIC_ACQUIRE);
    return detail::MarkRefValid(ref);
  }
  explicit operator bool() const { return raw() != Ref::kNull; }

 private:
  friend struct detail::Access;

  Global(GlobalRoots& roots, Ref value);
  [[noreturn]] static void ThrowEmpty();

  GlobalRoots* roots_ = nullptr;
  Ref* slot_ = nullptr;
};

inline Ref RefOf(const Handle& handle) { return handle.raw(); }
inline Ref RefOf(const Global& global) { return global.raw(); }
inline Ref RefOf(Unrooted&& value) { return static_cast<Unrooted&&>(value).raw(); }

// An argument that refers to an object: a Handle, a Global, a Ref, nullptr or an rvalue Unrooted.
template <typename T>
concept Operand = requires(T&& value) { RefOf(static_cast<T&&>(value)); };

}  // namespace lifeline
