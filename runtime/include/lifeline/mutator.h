#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lifeline/classes.h"
#include "lifeline/fast_path.h"
#include "lifeline/ref.h"

namespace lifeline {

class AttachedThread;
class Heap;
class HeapView;
class NativeHeap;

enum class Placement : uint8_t {
  kMoving,
  kLarge,      // The large object space, or the moving space if that fails.
  kNonMoving,  // The object keeps its address for life.
};

// A thread's attachment to a heap: the part of Mutator that does not depend on the barrier. An
// attached thread must reach safepoints frequently, and may block only inside a NativeRegion.
class MutatorBase {
 public:
  MutatorBase(const MutatorBase&) = delete;
  MutatorBase& operator=(const MutatorBase&) = delete;

  // A safepoint, for loops that do not allocate.
  void Poll() {
    // The load is relaxed, because the slow path synchronizes.
    if (state_.status.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      PollSlow();
    }
  }

  // Runs a full collection that compacts as much as the collector can, and waits until it ends.
  void Collect();
  // Calls `visit` while every other thread is suspended and no collection is in progress.
  void Inspect(const std::function<void(const HeapView&)>& visit);

  Global NewGlobal(Operand auto&& value) { return CreateGlobal(RefOf(ForwardOperand(value))); }

  template <typename T>
    requires std::is_arithmetic_v<T>
  T Load(Operand auto&& object, Field<T> field) const {
    return *At<T>(RefOf(ForwardOperand(object)), field.offset);
  }
  // `object` may not be Unrooted, because evaluating `value` could move it.
  template <Operand Object, typename T>
    requires(std::is_arithmetic_v<T> && !std::is_same_v<Object, Unrooted>)
  void Store(Object&& object, Field<T> field, std::type_identity_t<T> value) {
    *At<T>(RefOf(ForwardOperand(object)), field.offset) = value;
  }

  uint32_t ClassWord(Operand auto&& object) const {
    return *At<uint32_t>(RefOf(ForwardOperand(object)), kClassWordOffset);
  }
  uint32_t Length(Operand auto&& array) const {
    return *At<uint32_t>(RefOf(ForwardOperand(array)), kLengthOffset);
  }
  // Returns a primitive array's elements, which are valid until the next safepoint. To pass them to
  // a system call, use a Pin.
  template <typename T>
    requires std::is_arithmetic_v<T>
  std::span<T> Elements(Operand auto&& array) const {
    const Ref ref = RefOf(ForwardOperand(array));
    return {At<T>(ref, ArrayDataOffset(sizeof(T))), Length(ref)};
  }

  // A string uses one byte per character if all its characters are ASCII, and otherwise two.
  Unrooted NewString(std::u16string_view text);
  Unrooted NewString(std::string_view utf8);
  // Allocates a string of `length` null characters, which the caller overwrites through Address.
  Unrooted NewBlankString(uint32_t length, bool compressed);
  std::u16string ReadString(Ref string) const;

  Unrooted NewNonMoving(Class type);
  Unrooted NewNonMovingArray(ArrayClass type, uint64_t length);

  // Returns the object's address, which is valid until the next safepoint.
  std::byte* Address(Ref object) const { return At<std::byte>(object, 0); }

  MutatorState& state() { return state_; }
  Barrier barrier() const { return state_.barrier; }

  // The slow paths, which compiled code also calls. AllocateSlow returns the offset of zeroed
  // memory, whose header must be written before the next safepoint. It throws OutOfMemoryError.
  uint32_t AllocateSlow(uint32_t class_word, uint64_t bytes, Placement placement);
  void PollSlow();
  void SampleStore(Ref object, uint32_t offset);
  Ref ReadBarrierSlow(Ref loaded);

  // Between these calls the thread must not access the heap, and pauses do not wait for it.
  void EnterNative();
  void LeaveNative();

 protected:
  MutatorBase(Heap& heap, Barrier compiled_barrier);
  ~MutatorBase();

  template <typename T>
  T* At(Ref object, size_t offset) const {
    return reinterpret_cast<T*>(state_.base + std::to_underlying(object) + offset);
  }
  // Casts `operand` to an rvalue. The Operand concept has already rejected an lvalue Unrooted.
  template <typename T>
  static T&& ForwardOperand(T& operand) {
    return static_cast<T&&>(operand);
  }
  template <Barrier kBarrier>
  bool UsesBarrier(Barrier expected) const {
    return kBarrier == Barrier::kAny ? barrier() == expected : kBarrier == expected;
  }
  template <Barrier kBarrier>
  [[gnu::always_inline]] uint32_t Allocate(uint32_t class_word, uint32_t bytes) {
    const bool from_run = UsesBarrier<kBarrier>(Barrier::kRuns) && bytes <= kLargestRunObject;
    Tlab& tlab = from_run ? state_.runs[bytes / 8 - 1] : state_.tlab;
    uint32_t offset = tlab.top;
    if (bytes > tlab.end - offset) [[unlikely]] {
      offset = AllocateSlow(class_word, bytes, Placement::kMoving);
    } else {
      tlab.top = offset + bytes;
    }
    // StoreOnce keeps the compiler from delaying this store until after another thread has locked
    // the object.
    if (UsesBarrier<kBarrier>(Barrier::kOldCard)) {
      StoreOnce(At<uint32_t>(Ref{offset}, kLockWordOffset), state_.new_bit);
    }
    return offset;
  }
  Unrooted PublishObject(uint32_t offset, uint32_t class_word) {
    StoreOnce(At<uint32_t>(Ref{offset}, kClassWordOffset), class_word);
    PublicationFence();
    return Unrooted(Ref{offset});
  }
  Unrooted PublishObject(uint32_t offset, uint32_t class_word, uint32_t length) {
    StoreOnce(At<uint32_t>(Ref{offset}, kLengthOffset), length);
    return PublishObject(offset, class_word);
  }
  // The result saturates, so that an excessive `length` causes OutOfMemoryError and not overflow.
  static uint64_t ComputeArrayBytes(ArrayClass type, uint64_t length) {
    return length > UINT32_MAX ? UINT64_MAX : ArrayBytes(type.element_bytes, length);
  }

  MutatorState state_;

 private:
  friend struct detail::Access;

  Global CreateGlobal(Ref value);

  NativeHeap* heap_;
  AttachedThread* thread_;
};

// Attaches the calling thread for this object's lifetime. Mutator<> works with every collector.
// Heap::Run provides a Mutator that is compiled for the heap's own barrier.
template <Barrier kBarrier = Barrier::kAny>
class Mutator : public MutatorBase {
 public:
  explicit Mutator(Heap& heap) : MutatorBase(heap, kBarrier) {}

  // Fields and elements start as zero. Throws OutOfMemoryError.
  [[gnu::always_inline]] Unrooted New(Class type) {
    return PublishObject(Allocate<kBarrier>(type.word, type.bytes), type.word);
  }
  [[gnu::always_inline]] Unrooted NewArray(ArrayClass type, uint64_t length) {
    const uint64_t bytes = ComputeArrayBytes(type, length);
    const uint32_t offset =
        bytes < kLargeObjectBytes
            ? Allocate<kBarrier>(type.word, static_cast<uint32_t>(bytes))
            : AllocateSlow(type.word, bytes,
                           type.primitive ? Placement::kLarge : Placement::kMoving);
    return PublishObject(offset, type.word, static_cast<uint32_t>(length));
  }

  using MutatorBase::Load;
  using MutatorBase::Store;

  [[gnu::always_inline]] Unrooted Load(Operand auto&& object, Field<Ref> field) {
    return Unrooted(LoadSlot(RefOf(ForwardOperand(object)), field.offset));
  }
  // `index` is not checked. The language runtime checks it, and throws its own exception.
  [[gnu::always_inline]] Unrooted LoadElement(Operand auto&& array, uint32_t index) {
    return Unrooted(LoadSlot(RefOf(ForwardOperand(array)), GetElementOffset(index)));
  }

  // At most one operand may be Unrooted, because evaluating the other could move its object.
  template <Operand Object, Operand Value>
    requires(!std::is_same_v<Object, Unrooted> || !std::is_same_v<Value, Unrooted>)
  [[gnu::always_inline]] void Store(Object&& object, Field<Ref> field, Value&& value) {
    StoreSlot(RefOf(ForwardOperand(object)), field.offset, RefOf(ForwardOperand(value)), 0);
  }
  // Dirties the card of the element and not that of the array's header, so that one store never
  // causes a scan of the whole array.
  template <Operand Array, Operand Value>
    requires(!std::is_same_v<Array, Unrooted> || !std::is_same_v<Value, Unrooted>)
  [[gnu::always_inline]] void StoreElement(Array&& array, uint32_t index, Value&& value) {
    StoreSlot(RefOf(ForwardOperand(array)), GetElementOffset(index), RefOf(ForwardOperand(value)),
              GetElementOffset(index));
  }

 private:
  static uint32_t GetElementOffset(uint32_t index) {
    return ArrayDataOffset(sizeof(Ref)) + index * static_cast<uint32_t>(sizeof(Ref));
  }
  bool UsesBarrier(Barrier expected) const { return MutatorBase::UsesBarrier<kBarrier>(expected); }

  [[gnu::always_inline]] Ref LoadSlot(Ref object, uint32_t offset) {
    // The load is an acquire: the collector clears the gray bit after it has updated the fields.
    const bool gray =
        UsesBarrier(Barrier::kBaker) &&
        (__atomic_load_n(At<uint32_t>(object, kLockWordOffset), __ATOMIC_ACQUIRE) & kGrayBit) != 0;
    const Ref value = LoadOnce(At<Ref>(object, offset));
    return gray ? ReadBarrierSlow(value) : value;
  }

  // The card store needs no fence, because the collector scans a card only after a handshake or in
  // a pause.
  [[gnu::always_inline]] void StoreSlot(Ref object, uint32_t offset, Ref value,
                                        uint32_t card_offset) {
    StoreOnce(At<Ref>(object, offset), value);
    if (UsesBarrier(Barrier::kOldCard) &&
        (LoadOnce(At<uint32_t>(object, kLockWordOffset)) & state_.new_bit) != 0) {
      return;
    }
    const uint32_t card = (std::to_underlying(object) + card_offset) >> kCardShift;
    StoreOnce(state_.cards + card, Card::kDirty);
    if (UsesBarrier(Barrier::kSampling) && --state_.stores_to_sample == 0) [[unlikely]] {
      SampleStore(object, offset);
    }
  }
};

// Allocates root slots, and releases them when the scope ends. A thread can have 4 million. Only
// its innermost scope can create handles; the others throw UsageError.
class HandleScope {
 public:
  explicit HandleScope(MutatorBase& mutator)
      : state_(mutator.state()), saved_top_(state_.handles_top), depth_(++state_.open_scopes) {}
  HandleScope(const HandleScope&) = delete;
  HandleScope& operator=(const HandleScope&) = delete;
  ~HandleScope() {
    state_.handles_top = saved_top_;
    state_.open_scopes = depth_ - 1;
  }

  template <Operand Value>
  Handle Hold(Value&& value) {
    const Ref ref = RefOf(std::forward<Value>(value));
    return Handle(*ReserveSlots(1) = ref);
  }
  // Returns `count` contiguous null slots, for example for an interpreter's registers.
  std::span<Ref> Slots(size_t count) {
    Ref* const slots = ReserveSlots(count);
    std::memset(slots, 0, count * sizeof(Ref));
    return {slots, count};
  }

 private:
  [[noreturn]] static void ThrowHandleLimitExceeded();
  [[noreturn]] static void ThrowNotInnermost();
  Ref* ReserveSlots(size_t count) {
    if (state_.open_scopes != depth_) ThrowNotInnermost();
    Ref* const slots = state_.handles_top;
    if (count > static_cast<size_t>(state_.handles_end - slots)) ThrowHandleLimitExceeded();
    state_.handles_top = slots + count;
    return slots;
  }

  MutatorState& state_;
  Ref* saved_top_;
  uint32_t depth_;
};

// Encloses code that may block or run for a long time. That code must not access handles, or
// objects that are not pinned.
class NativeRegion {
 public:
  explicit NativeRegion(MutatorBase& mutator) : mutator_(mutator) { mutator_.EnterNative(); }
  NativeRegion(const NativeRegion&) = delete;
  NativeRegion& operator=(const NativeRegion&) = delete;
  ~NativeRegion() { mutator_.LeaveNative(); }

 private:
  MutatorBase& mutator_;
};

// Keeps an object alive, mapped and at a fixed address, for native code and system calls. While an
// object of the moving space is pinned, the mark-compact collectors reclaim memory only in place.
class Pin {
 public:
  template <Operand Object>
  Pin(MutatorBase& mutator, Object&& object)
      : mutator_(mutator), object_(mutator.NewGlobal(std::forward<Object>(object))) {
    PinAndFaultIn();
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  // Returns the elements of the pinned object, which must be a primitive array.
  template <typename T>
  std::span<T> Elements() const {
    return mutator_.Elements<T>(object_);
  }

 private:
  void PinAndFaultIn();

  MutatorBase& mutator_;
  Global object_;
};

}  // namespace lifeline
