// LoadOnce and StoreOnce are volatile accesses that race by design; spin/cards.pml checks their
// ordering. With --param=tsan-distinguish-volatile=1, the compiler reports volatile accesses to the
// functions below. They are empty, so ThreadSanitizer checks only the non-volatile accesses.

extern "C" {
void __tsan_volatile_read1(void* /*address*/) {}
void __tsan_volatile_read4(void* /*address*/) {}
void __tsan_volatile_read8(void* /*address*/) {}
void __tsan_volatile_write1(void* /*address*/) {}
void __tsan_volatile_write4(void* /*address*/) {}
void __tsan_volatile_write8(void* /*address*/) {}
}
