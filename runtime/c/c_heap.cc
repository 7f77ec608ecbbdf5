// The C API's errors, heaps, classes and statistics.

#include <string>
#include <vector>

#include "runtime/c/bridge.h"
#include "runtime/heap/options/option_values.h"

namespace lifeline::c {
namespace {

static_assert(LIFELINE_REFERENCE == static_cast<int>(FieldType::kReference));
static_assert(LIFELINE_BYTE == static_cast<int>(FieldType::kByte));

thread_local lifeline_status last_status = LIFELINE_OK;
thread_local std::string last_message;

lifeline_status SetLastError(lifeline_status status, const char* message) {
  try {
    last_message = message;
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return last_status = status;
}

std::string NameFromC(const char* name, const char* parameter = "name") {
  if (name == nullptr) throw UsageError(std::string(parameter) + " is NULL; pass a string");
  return name;
}

FieldType FieldTypeFromC(lifeline_type type) {
  if (static_cast<unsigned>(type) <= LIFELINE_BYTE) return static_cast<FieldType>(type);
  throw UsageError(std::to_string(type) +
                   " is not a lifeline_type; use an enumerator such as LIFELINE_INT");
}

}  // namespace

lifeline_status RecordFailure() noexcept {
  try {
    throw;
  } catch (const OutOfMemoryError& error) {
    return SetLastError(LIFELINE_OUT_OF_MEMORY, error.what());
  } catch (const UsageError& error) {
    return SetLastError(LIFELINE_USAGE_ERROR, error.what());
  } catch (const std::exception& error) {
    return SetLastError(LIFELINE_ERROR, error.what());
  }
}

void CallbackListener::OnCollection(const CollectionRecord& record) {
  const std::string cause(NameOf(record.cause));
  const std::string collector(record.collector);
  lifeline_collection collection = {.cause = cause.c_str(),
                                    .collector = collector.c_str(),
                                    .start_ns = record.start_ns,
                                    .duration_ns = record.duration_ns,
                                    .paused_ns = 0,
                                    .live_bytes = record.live_bytes,
                                    .used_bytes = record.used_bytes,
                                    .bytes_copied = record.counts.bytes_copied};
  for (const PhaseRecord& phase : record.phases) {
    if (phase.pause) collection.paused_ns += phase.duration_ns;
  }
  callback_(&collection, context_);
}

extern "C" {

lifeline_status lifeline_last_status() { return last_status; }

const char* lifeline_last_message() { return last_message.c_str(); }

lifeline_heap* lifeline_heap_create(const char* const* options) {
  return CatchExceptions([&] {
    Options parsed;
    for (; options != nullptr && *options != nullptr; ++options) parsed.Set(*options);
    return new lifeline_heap(parsed);
  });
}

void lifeline_heap_destroy(lifeline_heap* heap) { delete heap; }

lifeline_barrier lifeline_heap_barrier(const lifeline_heap* heap) {
  return static_cast<lifeline_barrier>(heap->heap.barrier());
}

lifeline_status lifeline_define_class(lifeline_heap* heap, const char* name,
                                      const lifeline_class* super, lifeline_field* fields,
                                      size_t field_count, lifeline_class* result) {
  return CatchExceptions([&] {
    ClassSpec spec{NameFromC(name)};
    if (super != nullptr) spec.super = FromC(*super);
    for (const lifeline_field& field : std::span(fields, field_count)) {
      spec.fields.push_back(
          {NameFromC(field.name, "lifeline_field.name"), FieldTypeFromC(field.type)});
    }
    const Class type = heap->heap.DefineClass(spec);
    const auto declared_fields = std::span(heap->heap.Describe(type.word).fields).last(field_count);
    for (size_t i = 0; i < field_count; ++i) fields[i].offset = declared_fields[i].offset;
    *result = {type.word, type.bytes};
  });
}

lifeline_status lifeline_define_array_class(lifeline_heap* heap, const char* name,
                                            lifeline_type element, lifeline_array_class* result) {
  return CatchExceptions([&] {
    const ArrayClass type = heap->heap.DefineArrayClass(NameFromC(name), FieldTypeFromC(element));
    *result = {type.word, type.element_bytes, type.primitive};
  });
}

// The names in both tables are string literals, so they are null-terminated.
const char* lifeline_collector_name(size_t index) {
  return index < Collectors().size() ? std::data(Collectors()[index].name) : nullptr;
}

const char* lifeline_counter_name(size_t index) {
  return index < kCounters.size() ? std::data(kCounters[index].name) : nullptr;
}

lifeline_status lifeline_counter(const lifeline_heap* heap, const char* name, uint64_t* result) {
  return CatchExceptions([&] {
    const std::string requested_name = NameFromC(name);
    std::vector<std::string_view> names;
    for (const Counter& counter : kCounters) {
      if (counter.name == requested_name) {
        *result = heap->heap.statistics().*counter.member;
        return;
      }
      names.push_back(counter.name);
    }
    ThrowUnknownName("counter", requested_name, names);
  });
}

lifeline_usage lifeline_heap_usage(const lifeline_heap* heap) {
  const HeapUsage usage = heap->heap.usage();
  return {usage.used_bytes, usage.target_bytes, usage.limit_bytes, usage.immune_bytes,
          usage.native_bytes};
}

lifeline_status lifeline_wait_until_idle(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.WaitUntilIdle(); });
}

lifeline_status lifeline_request_collection(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.RequestCollection(); });
}

lifeline_status lifeline_register_native_allocation(lifeline_heap* heap, uint64_t bytes) {
  return CatchExceptions([&] { heap->heap.RegisterNativeAllocation(bytes); });
}

lifeline_status lifeline_register_native_free(lifeline_heap* heap, uint64_t bytes) {
  return CatchExceptions([&] { heap->heap.RegisterNativeFree(bytes); });
}

lifeline_status lifeline_set_background(lifeline_heap* heap, int background) {
  return CatchExceptions([&] {
    heap->heap.SetProcessState(background != 0 ? ProcessState::kBackground
                                               : ProcessState::kForeground);
  });
}

lifeline_status lifeline_clear_growth_limit(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.ClearGrowthLimit(); });
}

lifeline_status lifeline_trim(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.Trim(); });
}

lifeline_status lifeline_make_zygote(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.MakeZygote(); });
}

lifeline_status lifeline_start_zygote_child(lifeline_heap* heap) {
  return CatchExceptions([&] { heap->heap.StartZygoteChild(); });
}

lifeline_status lifeline_add_listener(lifeline_heap* heap, lifeline_listener_callback* listener,
                                      void* context) {
  return CatchExceptions([&] {
    const os::MutexLock lock(heap->listeners_mutex);
    heap->heap.AddListener(heap->listeners.emplace_back(listener, context));
  });
}

}  // extern "C"
}  // namespace lifeline::c
