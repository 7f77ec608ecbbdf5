#pragma once

// The C API, for C99 and for any language that can call C. Each function wraps the C++ function of
// the same name, whose header documents it. No exception propagates: a function that fails returns
// NULL, a null reference or a status other than LIFELINE_OK, and lifeline_last_message returns the
// cause.

#include "lifeline/c_fast_path.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum lifeline_status {
  LIFELINE_OK,
  LIFELINE_ERROR,
  LIFELINE_USAGE_ERROR,
  LIFELINE_OUT_OF_MEMORY,  // The heap remains usable.
} lifeline_status;

// Return the status and message of the last call that failed on this thread. The message is valid
// until the next failure on this thread.
lifeline_status lifeline_last_status(void);
const char* lifeline_last_message(void);

// Heaps. Any thread may call these functions, whether or not it is attached.

typedef struct lifeline_heap lifeline_heap;

// `options` is NULL, or a NULL-terminated array: {"collector=cmc", "-Xmx64m", NULL}.
lifeline_heap* lifeline_heap_create(const char* const* options);
// Detach every mutator and destroy every global first.
void lifeline_heap_destroy(lifeline_heap* heap);
lifeline_barrier lifeline_heap_barrier(const lifeline_heap* heap);

typedef enum lifeline_type {
  LIFELINE_REFERENCE,
  LIFELINE_LONG,
  LIFELINE_DOUBLE,
  LIFELINE_INT,
  LIFELINE_FLOAT,
  LIFELINE_CHAR,
  LIFELINE_SHORT,
  LIFELINE_BOOLEAN,
  LIFELINE_BYTE,
} lifeline_type;

typedef struct lifeline_field {
  const char* name;
  lifeline_type type;
  uint32_t offset;  // Filled in by lifeline_define_class.
} lifeline_field;

// `super` may be NULL.
lifeline_status lifeline_define_class(lifeline_heap* heap, const char* name,
                                      const lifeline_class* super, lifeline_field* fields,
                                      size_t field_count, lifeline_class* result);
lifeline_status lifeline_define_array_class(lifeline_heap* heap, const char* name,
                                            lifeline_type element, lifeline_array_class* result);

// Both return NULL if `index` is out of range.
const char* lifeline_collector_name(size_t index);
const char* lifeline_counter_name(size_t index);
// Stores the value of the counter `name`, such as "gc_count" or "bytes_copied", in `result`.
lifeline_status lifeline_counter(const lifeline_heap* heap, const char* name, uint64_t* result);

typedef struct lifeline_usage {
  uint64_t used_bytes;
  uint64_t target_bytes;
  uint64_t limit_bytes;
  uint64_t immune_bytes;
  uint64_t native_bytes;
} lifeline_usage;

lifeline_usage lifeline_heap_usage(const lifeline_heap* heap);

// These functions may block, so they are safepoints for an attached thread.
lifeline_status lifeline_wait_until_idle(lifeline_heap* heap);
lifeline_status lifeline_request_collection(lifeline_heap* heap);
lifeline_status lifeline_register_native_allocation(lifeline_heap* heap, uint64_t bytes);
lifeline_status lifeline_register_native_free(lifeline_heap* heap, uint64_t bytes);
lifeline_status lifeline_set_background(lifeline_heap* heap, int background);
lifeline_status lifeline_clear_growth_limit(lifeline_heap* heap);
lifeline_status lifeline_trim(lifeline_heap* heap);
lifeline_status lifeline_make_zygote(lifeline_heap* heap);
lifeline_status lifeline_start_zygote_child(lifeline_heap* heap);

typedef struct lifeline_collection {
  const char* cause;
  const char* collector;
  uint64_t start_ns;
  uint64_t duration_ns;
  uint64_t paused_ns;
  uint64_t live_bytes;
  uint64_t used_bytes;
  uint64_t bytes_copied;
} lifeline_collection;

// Runs on the collector's thread and must not use the heap. `collection` is valid during the call.
typedef void lifeline_listener_callback(const lifeline_collection* collection, void* context);
// Registers `listener` until the heap is destroyed.
lifeline_status lifeline_add_listener(lifeline_heap* heap, lifeline_listener_callback* listener,
                                      void* context);

// Mutators. A mutator may be used only by the thread that attached it.

lifeline_mutator* lifeline_attach(lifeline_heap* heap);
void lifeline_detach(lifeline_mutator* mutator);

// Between these two calls the thread may block. It must not access a root slot or an unpinned
// object.
void lifeline_enter_native(lifeline_mutator* mutator);
void lifeline_leave_native(lifeline_mutator* mutator);
lifeline_status lifeline_collect(lifeline_mutator* mutator);

lifeline_ref lifeline_new_non_moving(lifeline_mutator* mutator, lifeline_class type);
lifeline_ref lifeline_new_non_moving_array(lifeline_mutator* mutator, lifeline_array_class type,
                                           uint64_t length);
lifeline_ref lifeline_new_string(lifeline_mutator* mutator, const char* utf8, size_t bytes);
lifeline_ref lifeline_new_string_utf16(lifeline_mutator* mutator, const uint16_t* text,
                                       size_t length);
// Copies up to `capacity` UTF-16 code units to `text`, and stores the string's length in `length`.
lifeline_status lifeline_read_string(lifeline_mutator* mutator, lifeline_ref string, uint16_t* text,
                                     size_t capacity, size_t* length);

// A root that any attached thread may read or set, and any thread may destroy.
typedef struct lifeline_global lifeline_global;

lifeline_global* lifeline_global_create(lifeline_mutator* mutator, lifeline_ref value);
lifeline_ref lifeline_global_get(const lifeline_global* global);
void lifeline_global_set(lifeline_global* global, lifeline_ref value);
void lifeline_global_destroy(lifeline_global* global);

// A pin keeps an object alive, at a fixed address, and mapped. Get the address before entering the
// native region.
typedef struct lifeline_pin lifeline_pin;

lifeline_pin* lifeline_pin_create(lifeline_mutator* mutator, lifeline_ref object);
void lifeline_pin_destroy(lifeline_pin* pin);

// Every function below that takes a mutator is a safepoint. A negative timeout is infinite.

// Monitors and identity hashes, with Java's semantics. A hash is never 0.
uint32_t lifeline_identity_hash(lifeline_mutator* mutator, lifeline_ref object);
lifeline_status lifeline_monitor_enter(lifeline_mutator* mutator, lifeline_ref object);
lifeline_status lifeline_monitor_exit(lifeline_mutator* mutator, lifeline_ref object);
// `notified` may be NULL.
lifeline_status lifeline_monitor_wait(lifeline_mutator* mutator, lifeline_ref object,
                                      int64_t timeout_ns, int* notified);
lifeline_status lifeline_monitor_notify(lifeline_mutator* mutator, lifeline_ref object);
lifeline_status lifeline_monitor_notify_all(lifeline_mutator* mutator, lifeline_ref object);

// A global that does not keep its object alive. It is null once the object has been freed.
typedef struct lifeline_weak lifeline_weak;

lifeline_weak* lifeline_weak_create(lifeline_mutator* mutator, lifeline_ref object);
lifeline_ref lifeline_weak_get(lifeline_mutator* mutator, const lifeline_weak* weak);
void lifeline_weak_destroy(lifeline_weak* weak);

// Reference objects, with the semantics of java.lang.ref. Destroy queues before their heap.
typedef enum lifeline_strength { LIFELINE_SOFT, LIFELINE_WEAK, LIFELINE_PHANTOM } lifeline_strength;
typedef struct lifeline_queue lifeline_queue;

lifeline_queue* lifeline_queue_create(void);
// Returns the oldest cleared reference, or null if none is enqueued within `timeout_ns`.
lifeline_ref lifeline_queue_take(lifeline_mutator* mutator, lifeline_queue* queue,
                                 int64_t timeout_ns);
void lifeline_queue_destroy(lifeline_queue* queue);

// Defines the class of reference objects, `type`, which a subclass may extend. Create one per heap,
// and keep it while reference objects are used.
typedef struct lifeline_references lifeline_references;

lifeline_references* lifeline_references_create(lifeline_heap* heap, lifeline_class* type);
void lifeline_references_destroy(lifeline_references* references);
// `queue` and `subclass` may be NULL.
lifeline_ref lifeline_reference_new(lifeline_mutator* mutator,
                                    const lifeline_references* references,
                                    lifeline_strength strength, lifeline_ref referent,
                                    lifeline_queue* queue, const lifeline_class* subclass);
lifeline_ref lifeline_reference_get(lifeline_mutator* mutator,
                                    const lifeline_references* references, lifeline_ref reference);
lifeline_status lifeline_reference_clear(lifeline_mutator* mutator,
                                         const lifeline_references* references,
                                         lifeline_ref reference);

// The thread that runs finalizers and cleaners. A callback that exceeds 10 s aborts the process.
typedef struct lifeline_daemon lifeline_daemon;
typedef void lifeline_finalizer_callback(lifeline_mutator* mutator, lifeline_ref object,
                                         void* context);
typedef void lifeline_cleaner_callback(void* context);

lifeline_daemon* lifeline_daemon_create(lifeline_heap* heap);
// Call it before destroying the heap, on a thread that is detached or in a native region.
void lifeline_daemon_destroy(lifeline_daemon* daemon);
lifeline_status lifeline_register_finalizer(lifeline_mutator* mutator, lifeline_daemon* daemon,
                                            lifeline_ref object,
                                            lifeline_finalizer_callback* finalizer, void* context);
lifeline_status lifeline_register_cleaner(lifeline_mutator* mutator, lifeline_daemon* daemon,
                                          lifeline_ref object, lifeline_cleaner_callback* cleaner,
                                          void* context);
lifeline_status lifeline_run_finalization(lifeline_mutator* mutator, lifeline_daemon* daemon);

#ifdef __cplusplus
}
#endif
