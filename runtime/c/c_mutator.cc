// The C API's mutators, slow paths, strings, globals and pins.

#include <algorithm>
#include <cstddef>

#include "runtime/c/bridge.h"

struct lifeline_global : lifeline::Global {};

struct lifeline_pin : lifeline::Pin {
  using Pin::Pin;
};

namespace lifeline::c {

// c_fast_path.h reads MutatorState and objects through its own declarations.
static_assert(offsetof(lifeline_mutator, base) == offsetof(MutatorState, base));
static_assert(offsetof(lifeline_mutator, cards) == offsetof(MutatorState, cards));
static_assert(offsetof(lifeline_mutator, tlab) == offsetof(MutatorState, tlab));
static_assert(offsetof(lifeline_mutator, status) == offsetof(MutatorState, status));
static_assert(offsetof(lifeline_mutator, stores_to_sample) ==
              offsetof(MutatorState, stores_to_sample));
static_assert(offsetof(lifeline_mutator, handles_top) == offsetof(MutatorState, handles_top));
static_assert(offsetof(lifeline_mutator, handles_end) == offsetof(MutatorState, handles_end));
static_assert(offsetof(lifeline_mutator, runs) == offsetof(MutatorState, runs));
static_assert(offsetof(lifeline_mutator, barrier) == offsetof(MutatorState, barrier));
static_assert(offsetof(lifeline_mutator, new_bit) == offsetof(MutatorState, new_bit));
static_assert(!std::is_polymorphic_v<Mutator<>>);
static_assert(LIFELINE_BARRIER_SAMPLING == static_cast<int>(Barrier::kSampling));
static_assert(LIFELINE_BARRIER_BAKER == static_cast<int>(Barrier::kBaker));
static_assert(LIFELINE_BARRIER_RUNS == static_cast<int>(Barrier::kRuns));
static_assert(LIFELINE_BARRIER_OLD_CARD == static_cast<int>(Barrier::kOldCard));
static_assert(LIFELINE_BARRIER_OLD_CARD + 1 == static_cast<int>(Barrier::kAny));
static_assert(LIFELINE_LOCK_WORD_OFFSET == kLockWordOffset);
static_assert(LIFELINE_LENGTH_OFFSET == kLengthOffset);
static_assert(LIFELINE_CARD_SHIFT == kCardShift);
static_assert(LIFELINE_CARD_DIRTY == static_cast<int>(Card::kDirty));
static_assert(LIFELINE_GRAY_BIT == kGrayBit);
static_assert(LIFELINE_LARGEST_RUN_OBJECT == kLargestRunObject);
static_assert(LIFELINE_LARGE_OBJECT_BYTES == kLargeObjectBytes);

extern "C" {

lifeline_mutator* lifeline_attach(lifeline_heap* heap) {
  return CatchExceptions(
      [&] { return reinterpret_cast<lifeline_mutator*>(new Mutator<>(heap->heap)); });
}

void lifeline_detach(lifeline_mutator* mutator) { delete reinterpret_cast<Mutator<>*>(mutator); }

lifeline_ref lifeline_new_slow(lifeline_mutator* mutator, uint32_t class_word, uint32_t bytes) {
  return CatchExceptions([&] { return ToC(GetMutator(mutator).New({class_word, bytes})); });
}

lifeline_ref lifeline_new_array_slow(lifeline_mutator* mutator, lifeline_array_class type,
                                     uint64_t length) {
  return CatchExceptions([&] { return ToC(GetMutator(mutator).NewArray(FromC(type), length)); });
}

lifeline_ref lifeline_load_slow(lifeline_mutator* mutator, lifeline_ref loaded) {
  return ToC(GetMutator(mutator).ReadBarrierSlow(FromC(loaded)));
}

void lifeline_store_slow(lifeline_mutator* mutator, lifeline_ref object, uint32_t offset) {
  GetMutator(mutator).SampleStore(FromC(object), offset);
}

void lifeline_poll_slow(lifeline_mutator* mutator) { GetMutator(mutator).PollSlow(); }

lifeline_ref* lifeline_push_slots_slow(lifeline_mutator* mutator, size_t count) {
  // The slot stack is full, so this call always throws. It only records HandleScope's error.
  CatchExceptions([&] { HandleScope(GetMutator(mutator)).Slots(count); });
  return nullptr;
}

void lifeline_enter_native(lifeline_mutator* mutator) { GetMutator(mutator).EnterNative(); }

void lifeline_leave_native(lifeline_mutator* mutator) { GetMutator(mutator).LeaveNative(); }

lifeline_status lifeline_collect(lifeline_mutator* mutator) {
  return CatchExceptions([&] { GetMutator(mutator).Collect(); });
}

lifeline_ref lifeline_new_non_moving(lifeline_mutator* mutator, lifeline_class type) {
  return CatchExceptions([&] { return ToC(GetMutator(mutator).NewNonMoving(FromC(type))); });
}

lifeline_ref lifeline_new_non_moving_array(lifeline_mutator* mutator, lifeline_array_class type,
                                           uint64_t length) {
  return CatchExceptions(
      [&] { return ToC(GetMutator(mutator).NewNonMovingArray(FromC(type), length)); });
}

lifeline_ref lifeline_new_string(lifeline_mutator* mutator, const char* utf8, size_t bytes) {
  return CatchExceptions(
      [&] { return ToC(GetMutator(mutator).NewString(std::string_view(utf8, bytes))); });
}

lifeline_ref lifeline_new_string_utf16(lifeline_mutator* mutator, const uint16_t* text,
                                       size_t length) {
  return CatchExceptions(
      [&] { return ToC(GetMutator(mutator).NewString(std::u16string(text, text + length))); });
}

lifeline_status lifeline_read_string(lifeline_mutator* mutator, lifeline_ref string, uint16_t* text,
                                     size_t capacity, size_t* length) {
  return CatchExceptions([&] {
    const std::u16string utf16 = GetMutator(mutator).ReadString(FromC(string));
    std::copy_n(utf16.begin(), std::min(capacity, utf16.size()), text);
    *length = utf16.size();
  });
}

lifeline_global* lifeline_global_create(lifeline_mutator* mutator, lifeline_ref value) {
  return CatchExceptions(
      [&] { return new lifeline_global{GetMutator(mutator).NewGlobal(FromC(value))}; });
}

lifeline_ref lifeline_global_get(const lifeline_global* global) { return ToC(global->raw()); }

void lifeline_global_set(lifeline_global* global, lifeline_ref value) { global->Set(FromC(value)); }

void lifeline_global_destroy(lifeline_global* global) { delete global; }

lifeline_pin* lifeline_pin_create(lifeline_mutator* mutator, lifeline_ref object) {
  return CatchExceptions([&] { return new lifeline_pin(GetMutator(mutator), FromC(object)); });
}

void lifeline_pin_destroy(lifeline_pin* pin) { delete pin; }

}  // extern "C"
}  // namespace lifeline::c
