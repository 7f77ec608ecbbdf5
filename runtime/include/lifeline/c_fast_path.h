#pragma once

// The inline part of the C API. Include lifeline.h instead of this file. These functions implement
// Mutator<> in C, on the same MutatorState. The library also exports each of them, for languages
// that cannot include a C header.

#include <stddef.h>
#include <stdint.h>

#ifndef LIFELINE_INLINE
#define LIFELINE_INLINE static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

// An object's offset in its heap, or 0 for null. A reference is stale after the next safepoint,
// unless it is stored in a root slot.
typedef uint32_t lifeline_ref;

typedef struct lifeline_class {
  uint32_t word;
  uint32_t bytes;
} lifeline_class;

typedef struct lifeline_array_class {
  uint32_t word;
  uint16_t element_bytes;
  uint16_t primitive;
} lifeline_array_class;

typedef enum lifeline_barrier {
  LIFELINE_BARRIER_CARD,
  LIFELINE_BARRIER_SAMPLING,
  LIFELINE_BARRIER_BAKER,
  LIFELINE_BARRIER_RUNS,
  LIFELINE_BARRIER_OLD_CARD,
} lifeline_barrier;

enum {
  LIFELINE_LOCK_WORD_OFFSET = 4,
  LIFELINE_LENGTH_OFFSET = 8,
  LIFELINE_CARD_SHIFT = 10,
  LIFELINE_CARD_DIRTY = 0x70,
  LIFELINE_GRAY_BIT = 1 << 28,
  LIFELINE_LARGEST_RUN_OBJECT = 128,
  LIFELINE_LARGE_OBJECT_BYTES = 12 * 1024,
};

typedef struct lifeline_tlab {
  uint32_t top;
  uint32_t end;
} lifeline_tlab;

// The leading members of an attached thread's state. Only lifeline_attach creates one.
typedef struct lifeline_mutator {
  char* base;
  uint8_t* cards;
  lifeline_tlab tlab;
  uint32_t status;
  int32_t stores_to_sample;
  lifeline_ref* handles_top;
  lifeline_ref* handles_end;
  lifeline_tlab runs[LIFELINE_LARGEST_RUN_OBJECT / 8];
  uint8_t barrier;  // A lifeline_barrier.
  // Nonzero only with LIFELINE_BARRIER_OLD_CARD, so it can be used unconditionally.
  uint32_t new_bit;
} lifeline_mutator;

// The slow paths, which compiled code also calls. Each completes its fast path's operation.
lifeline_ref lifeline_new_slow(lifeline_mutator* mutator, uint32_t class_word, uint32_t bytes);
lifeline_ref lifeline_new_array_slow(lifeline_mutator* mutator, lifeline_array_class type,
                                     uint64_t length);
lifeline_ref lifeline_load_slow(lifeline_mutator* mutator, lifeline_ref loaded);
void lifeline_store_slow(lifeline_mutator* mutator, lifeline_ref object, uint32_t offset);
void lifeline_poll_slow(lifeline_mutator* mutator);
lifeline_ref* lifeline_push_slots_slow(lifeline_mutator* mutator, size_t count);

// Returns the address of a primitive field, which is valid until the next safepoint.
LIFELINE_INLINE void* lifeline_address(const lifeline_mutator* mutator, lifeline_ref object,
                                       uint32_t offset) {
  return mutator->base + object + offset;
}

static inline volatile uint32_t* lifeline_private_word(const lifeline_mutator* mutator,
                                                       lifeline_ref object, uint32_t offset) {
  return (volatile uint32_t*)lifeline_address(mutator, object, offset);
}

static inline uint32_t lifeline_private_data_offset(uint32_t element_bytes) {
  return element_bytes == 8 ? 16 : 12;
}

// Returns the buffer from which an object of `bytes` is allocated.
static inline lifeline_tlab* lifeline_private_tlab(lifeline_mutator* mutator, uint32_t bytes) {
  if (__builtin_expect(mutator->barrier != LIFELINE_BARRIER_RUNS, 1)) return &mutator->tlab;
  return bytes <= LIFELINE_LARGEST_RUN_OBJECT ? &mutator->runs[bytes / 8 - 1] : &mutator->tlab;
}

static inline lifeline_ref lifeline_private_publish(lifeline_mutator* mutator, lifeline_ref object,
                                                    uint32_t class_word) {
  *lifeline_private_word(mutator, object, LIFELINE_LOCK_WORD_OFFSET) = mutator->new_bit;
  *lifeline_private_word(mutator, object, 0) = class_word;
#if defined(__aarch64__)
  __asm__ volatile("dmb ishst");
#elif !defined(__x86_64__)
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
  return object;
}

static inline void lifeline_private_store(lifeline_mutator* mutator, lifeline_ref object,
                                          uint32_t offset, lifeline_ref value,
                                          uint32_t card_offset) {
  *lifeline_private_word(mutator, object, offset) = value;
  if (*lifeline_private_word(mutator, object, LIFELINE_LOCK_WORD_OFFSET) & mutator->new_bit) return;
  *(volatile uint8_t*)&mutator->cards[card_offset >> LIFELINE_CARD_SHIFT] = LIFELINE_CARD_DIRTY;
  if (mutator->barrier != LIFELINE_BARRIER_SAMPLING) return;
  if (__builtin_expect(--mutator->stores_to_sample == 0, 0)) {
    lifeline_store_slow(mutator, object, offset);
  }
}

// Both allocation functions are safepoints, and return 0 if the heap is full. Fields and elements
// are zero-initialized.
LIFELINE_INLINE lifeline_ref lifeline_new(lifeline_mutator* mutator, lifeline_class type) {
  lifeline_tlab* const tlab = lifeline_private_tlab(mutator, type.bytes);
  const lifeline_ref object = tlab->top;
  if (__builtin_expect(type.bytes > tlab->end - object, 0)) {
    return lifeline_new_slow(mutator, type.word, type.bytes);
  }
  tlab->top = object + type.bytes;
  return lifeline_private_publish(mutator, object, type.word);
}

LIFELINE_INLINE lifeline_ref lifeline_new_array(lifeline_mutator* mutator,
                                                lifeline_array_class type, uint64_t length) {
  if (length < LIFELINE_LARGE_OBJECT_BYTES) {
    const uint32_t data = lifeline_private_data_offset(type.element_bytes);
    const uint32_t bytes = (data + type.element_bytes * (uint32_t)length + 7) & ~7U;
    lifeline_tlab* const tlab = lifeline_private_tlab(mutator, bytes);
    const lifeline_ref array = tlab->top;
    if (bytes < LIFELINE_LARGE_OBJECT_BYTES && bytes <= tlab->end - array) {
      tlab->top = array + bytes;
      *lifeline_private_word(mutator, array, LIFELINE_LENGTH_OFFSET) = (uint32_t)length;
      return lifeline_private_publish(mutator, array, type.word);
    }
  }
  return lifeline_new_array_slow(mutator, type, length);
}

// Accessors for reference fields and elements. Null checks and bounds checks are the caller's
// responsibility.
LIFELINE_INLINE lifeline_ref lifeline_load(lifeline_mutator* mutator, lifeline_ref object,
                                           uint32_t offset) {
  // Acquire: the collector clears the gray bit after it has updated the holder's fields.
  const int gray =
      mutator->barrier == LIFELINE_BARRIER_BAKER &&
      (__atomic_load_n(lifeline_private_word(mutator, object, LIFELINE_LOCK_WORD_OFFSET),
                       __ATOMIC_ACQUIRE) &
       LIFELINE_GRAY_BIT) != 0;
  const lifeline_ref value = *lifeline_private_word(mutator, object, offset);
  return __builtin_expect(gray, 0) ? lifeline_load_slow(mutator, value) : value;
}

LIFELINE_INLINE void lifeline_store(lifeline_mutator* mutator, lifeline_ref object, uint32_t offset,
                                    lifeline_ref value) {
  lifeline_private_store(mutator, object, offset, value, object);
}

LIFELINE_INLINE lifeline_ref lifeline_load_element(lifeline_mutator* mutator, lifeline_ref array,
                                                   uint32_t index) {
  return lifeline_load(mutator, array, lifeline_private_data_offset(4) + 4 * index);
}

LIFELINE_INLINE void lifeline_store_element(lifeline_mutator* mutator, lifeline_ref array,
                                            uint32_t index, lifeline_ref value) {
  const uint32_t offset = lifeline_private_data_offset(4) + 4 * index;
  lifeline_private_store(mutator, array, offset, value, array + offset);
}

// Returns the address of a primitive array's elements, which is valid until the next safepoint. Pin
// the array before passing the address to a system call.
LIFELINE_INLINE void* lifeline_elements(const lifeline_mutator* mutator, lifeline_ref array,
                                        lifeline_array_class type) {
  return lifeline_address(mutator, array, lifeline_private_data_offset(type.element_bytes));
}

LIFELINE_INLINE uint32_t lifeline_length(const lifeline_mutator* mutator, lifeline_ref array) {
  return *lifeline_private_word(mutator, array, LIFELINE_LENGTH_OFFSET);
}

LIFELINE_INLINE uint32_t lifeline_class_word(const lifeline_mutator* mutator, lifeline_ref object) {
  return *lifeline_private_word(mutator, object, 0);
}

// A safepoint poll, for loops that do not allocate.
LIFELINE_INLINE void lifeline_poll(lifeline_mutator* mutator) {
  // Relaxed: the slow path synchronizes.
  if (__builtin_expect(__atomic_load_n(&mutator->status, __ATOMIC_RELAXED) != 0, 0)) {
    lifeline_poll_slow(mutator);
  }
}

// Pushes `count` contiguous root slots, initialized to null, which the collector updates when their
// objects move. Returns NULL if the thread's slot stack is full.
LIFELINE_INLINE lifeline_ref* lifeline_push_slots(lifeline_mutator* mutator, size_t count) {
  lifeline_ref* const slots = mutator->handles_top;
  if (__builtin_expect(count > (size_t)(mutator->handles_end - slots), 0)) {
    return lifeline_push_slots_slow(mutator, count);
  }
  mutator->handles_top = slots + count;
  for (size_t i = 0; i < count; ++i) slots[i] = 0;
  return slots;
}

// Pops `slots`, a result of lifeline_push_slots, and all slots that were pushed after it.
LIFELINE_INLINE void lifeline_pop_slots(lifeline_mutator* mutator, lifeline_ref* slots) {
  mutator->handles_top = slots;
}

#ifdef __cplusplus
}
#endif
