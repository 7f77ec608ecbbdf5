#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <memory>

#include "c_trees.h"
#include "tests/support/command.h"

namespace {

using OwnedHeap = std::unique_ptr<lifeline_heap, void (*)(lifeline_heap*)>;

OwnedHeap CreateHeap(const std::string& option) {
  const std::array<const char*, 4> options = {"-Xmx2m", "--verify", option.c_str()};
  return {lifeline_heap_create(options.data()), lifeline_heap_destroy};
}

void ExpectFailure(lifeline_status status, const std::string& text) {
  EXPECT_EQ(lifeline_last_status(), status);
  EXPECT_NE(std::strstr(lifeline_last_message(), text.c_str()), nullptr) << lifeline_last_message();
}

class CApi : public testing::Test {
 protected:
  ~CApi() override { lifeline_detach(self); }

  lifeline_array_class DefineArrayClass(lifeline_type element) {
    lifeline_array_class type{};
    EXPECT_EQ(lifeline_define_array_class(heap.get(), "array", element, &type), LIFELINE_OK);
    return type;
  }
  std::u16string ReadString(lifeline_ref string) {
    std::array<uint16_t, 16> text{};
    size_t length = 0;
    EXPECT_EQ(lifeline_read_string(self, string, text.data(), text.size(), &length), LIFELINE_OK);
    return {text.begin(), text.begin() + length};
  }

  // cmc slides every object, so a reference that is not in a root becomes stale.
  OwnedHeap heap = CreateHeap("collector=cmc");
  lifeline_mutator* self = lifeline_attach(heap.get());
};

TEST(CHeap, RunsBinaryTreesUnderEveryCollector) {
  for (size_t i = 0; const char* const name = lifeline_collector_name(i); ++i) {
    const OwnedHeap heap = CreateHeap(std::string("collector=") + name);
    EXPECT_EQ(RunTreesInC(heap.get(), 12), 674'478) << name;
    uint64_t gc_count = 0;
    EXPECT_EQ(lifeline_counter(heap.get(), "gc_count", &gc_count), LIFELINE_OK);
    EXPECT_GT(gc_count, 0) << name;
  }
}

TEST(CHeap, ReportsOutOfMemoryAndRecovers) {
  const OwnedHeap heap = CreateHeap("collector=lifeline");
  EXPECT_EQ(RunTreesInC(heap.get(), 20), 0);
  ExpectFailure(LIFELINE_OUT_OF_MEMORY, "Failed to allocate a 16 byte allocation");
  EXPECT_EQ(RunTreesInC(heap.get(), 4), 590);
}

TEST(CHeap, NamesABadOption) {
  EXPECT_EQ(CreateHeap("colector=cmc"), nullptr);
  ExpectFailure(LIFELINE_USAGE_ERROR, "'collector'");
  EXPECT_EQ(CreateHeap("heap-limit=lots"), nullptr);
  ExpectFailure(LIFELINE_USAGE_ERROR, "lots");
}

TEST(CHeap, NotifiesAListenerOfEachCollection) {
  std::vector<std::string> causes;
  const OwnedHeap heap = CreateHeap("collector=cmc");
  const auto listener = [](const lifeline_collection* collection, void* context) {
    EXPECT_GT(collection->paused_ns, 0);
    static_cast<decltype(causes)*>(context)->emplace_back(collection->cause);
  };
  ASSERT_EQ(lifeline_add_listener(heap.get(), listener, &causes), LIFELINE_OK);
  lifeline_mutator* const self = lifeline_attach(heap.get());
  EXPECT_EQ(lifeline_collect(self), LIFELINE_OK);
  lifeline_detach(self);
  lifeline_wait_until_idle(heap.get());
  EXPECT_EQ(causes, std::vector<std::string>{"Explicit"});
}

TEST_F(CApi, TurnsEachExceptionIntoAStatus) {
  uint64_t count = 0;
  EXPECT_EQ(lifeline_counter(heap.get(), "gc_cuont", &count), LIFELINE_USAGE_ERROR);
  ExpectFailure(LIFELINE_USAGE_ERROR, lifeline_counter_name(0));
  EXPECT_EQ(lifeline_new_array(self, DefineArrayClass(LIFELINE_LONG), UINT64_MAX), 0);
  ExpectFailure(LIFELINE_OUT_OF_MEMORY, "Failed to allocate");
  EXPECT_EQ(lifeline_new_string(self, "a\xff", 2), 0);
  ExpectFailure(LIFELINE_USAGE_ERROR, "not UTF-8");
  EXPECT_EQ(lifeline_push_slots(self, 1 << 30), nullptr);
  ExpectFailure(LIFELINE_ERROR, "handles");
  lifeline_class undefined_class = {12345, 16};
  EXPECT_EQ(lifeline_define_class(heap.get(), "A", &undefined_class, nullptr, 0, &undefined_class),
            LIFELINE_USAGE_ERROR);
  EXPECT_EQ(lifeline_define_class(heap.get(), nullptr, nullptr, nullptr, 0, &undefined_class),
            LIFELINE_USAGE_ERROR);
}

TEST_F(CApi, LaysASubclassOutAfterItsSuperclass) {
  lifeline_field inherited = {"a", LIFELINE_LONG, 0};
  lifeline_field declared[] = {{"b", LIFELINE_BYTE, 0}, {"c", LIFELINE_REFERENCE, 0}};
  lifeline_class super{};
  lifeline_class type{};
  ASSERT_EQ(lifeline_define_class(heap.get(), "A", nullptr, &inherited, 1, &super), LIFELINE_OK);
  ASSERT_EQ(lifeline_define_class(heap.get(), "B", &super, declared, 2, &type), LIFELINE_OK);
  EXPECT_EQ((std::array{inherited.offset, declared[1].offset, declared[0].offset, type.bytes}),
            (std::array<uint32_t, 4>{8, 16, 20, 24}));
}

TEST_F(CApi, KeepsArraysOfEverySizeIntact) {
  const lifeline_array_class shorts = DefineArrayClass(LIFELINE_SHORT);
  const lifeline_array_class longs = DefineArrayClass(LIFELINE_LONG);
  constexpr std::array<uint32_t, 8> kLengths = {0, 1, 2, 3, 1533, 1534, 6138, 20'000};
  lifeline_ref* const slots = lifeline_push_slots(self, 2 * kLengths.size());
  for (size_t i = 0; i < 2 * kLengths.size(); ++i) {
    const lifeline_array_class type = i % 2 == 0 ? shorts : longs;
    lifeline_new_array(self, type, 5);
    slots[i] = lifeline_new_array(self, type, kLengths[i / 2]);
    std::memset(lifeline_elements(self, slots[i], type), 'x', kLengths[i / 2] * type.element_bytes);
  }
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  for (size_t i = 0; i < 2 * kLengths.size(); ++i) {
    const lifeline_array_class type = i % 2 == 0 ? shorts : longs;
    const size_t bytes = kLengths[i / 2] * type.element_bytes;
    EXPECT_EQ(lifeline_length(self, slots[i]), kLengths[i / 2]);
    EXPECT_EQ(std::string(static_cast<char*>(lifeline_elements(self, slots[i], type)), bytes),
              std::string(bytes, 'x'));
  }
  lifeline_pop_slots(self, slots);
  EXPECT_EQ(*lifeline_push_slots(self, 1), 0);
}

TEST_F(CApi, AGlobalFollowsItsObject) {
  lifeline_new_string(self, "garbage", 7);
  const lifeline_ref before = lifeline_new_string(self, "né", 3);
  lifeline_global* const global = lifeline_global_create(self, before);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_NE(lifeline_global_get(global), before);
  EXPECT_EQ(ReadString(lifeline_global_get(global)), u"né");
  const uint16_t snowman = 0x2603;
  lifeline_global_set(global, lifeline_new_string_utf16(self, &snowman, 1));
  EXPECT_EQ(ReadString(lifeline_global_get(global)), u"☃");
  lifeline_global_destroy(global);
}

TEST_F(CApi, PinnedAndNonMovingObjectsKeepTheirAddresses) {
  const lifeline_array_class bytes = DefineArrayClass(LIFELINE_BYTE);
  lifeline_new_array(self, bytes, 100);
  lifeline_ref* const slots = lifeline_push_slots(self, 2);
  const lifeline_ref pinned = slots[0] = lifeline_new_array(self, bytes, 100);
  const lifeline_ref non_moving = slots[1] = lifeline_new_non_moving_array(self, bytes, 100);
  lifeline_pin* const pin = lifeline_pin_create(self, slots[0]);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_EQ(slots[0], pinned);
  lifeline_pin_destroy(pin);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_NE(slots[0], pinned);
  EXPECT_EQ(slots[1], non_moving);
}

TEST_F(CApi, ForwardsThePolicyCallsToTheHeap) {
  EXPECT_EQ(lifeline_register_native_allocation(heap.get(), 300), LIFELINE_OK);
  EXPECT_EQ(lifeline_register_native_free(heap.get(), 100), LIFELINE_OK);
  EXPECT_EQ(lifeline_heap_usage(heap.get()).native_bytes, 200);
  EXPECT_EQ(lifeline_heap_usage(heap.get()).limit_bytes, 2 << 20);

  lifeline_ref* const kept = lifeline_push_slots(self, 1);
  *kept = lifeline_new_string(self, "kept", 4);
  lifeline_new_array(self, DefineArrayClass(LIFELINE_BYTE), 500'000);
  EXPECT_GT(lifeline_heap_usage(heap.get()).used_bytes, 500'000);
  EXPECT_EQ(lifeline_trim(heap.get()), LIFELINE_OK);
  EXPECT_LT(lifeline_heap_usage(heap.get()).used_bytes, 500'000);
  EXPECT_EQ(lifeline_make_zygote(heap.get()), LIFELINE_OK);
  EXPECT_GT(lifeline_heap_usage(heap.get()).immune_bytes, 0);
  EXPECT_EQ(ReadString(*kept), u"kept");
}

TEST_F(CApi, LocksAndHashesFollowTheirObject) {
  lifeline_new_string(self, "garbage", 7);
  lifeline_ref* const object = lifeline_push_slots(self, 1);
  *object = lifeline_new_string(self, "lock", 4);
  const uint32_t hash = lifeline_identity_hash(self, *object);
  EXPECT_NE(hash, 0);
  EXPECT_EQ(lifeline_monitor_enter(self, *object), LIFELINE_OK);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  int notified = 1;
  EXPECT_EQ(lifeline_monitor_wait(self, *object, 1, &notified), LIFELINE_OK);
  EXPECT_EQ(notified, 0);
  EXPECT_EQ(lifeline_monitor_exit(self, *object), LIFELINE_OK);
  EXPECT_EQ(lifeline_identity_hash(self, *object), hash);
  EXPECT_EQ(lifeline_monitor_notify(self, *object), LIFELINE_USAGE_ERROR);
  EXPECT_EQ(lifeline_monitor_enter(self, 0), LIFELINE_USAGE_ERROR);
}

TEST_F(CApi, ClearsWeakReferencesAndEnqueuesThem) {
  lifeline_class type{};
  lifeline_references* const references = lifeline_references_create(heap.get(), &type);
  lifeline_queue* const queue = lifeline_queue_create();
  lifeline_ref* const slots = lifeline_push_slots(self, 2);
  slots[0] = lifeline_new_string(self, "here", 4);
  slots[1] = lifeline_reference_new(self, references, LIFELINE_WEAK, slots[0], queue, nullptr);
  lifeline_weak* const weak = lifeline_weak_create(self, slots[0]);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_EQ(ReadString(lifeline_weak_get(self, weak)), u"here");
  EXPECT_EQ(ReadString(lifeline_reference_get(self, references, slots[1])), u"here");

  slots[0] = 0;
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_EQ(lifeline_weak_get(self, weak), 0);
  EXPECT_EQ(lifeline_reference_get(self, references, slots[1]), 0);
  const lifeline_ref taken = lifeline_queue_take(self, queue, -1);
  EXPECT_EQ(taken, slots[1]);
  lifeline_weak_destroy(weak);
  lifeline_queue_destroy(queue);
  lifeline_references_destroy(references);
}

TEST_F(CApi, RunsFinalizersAndCleaners) {
  lifeline_daemon* const daemon = lifeline_daemon_create(heap.get());
  uint32_t length = 0;
  bool cleaned = false;
  const auto finalizer = [](lifeline_mutator* mutator, lifeline_ref array, void* result) {
    *static_cast<uint32_t*>(result) = lifeline_length(mutator, array);
  };
  const auto cleaner = [](void* result) { *static_cast<bool*>(result) = true; };
  const lifeline_array_class ints = DefineArrayClass(LIFELINE_INT);
  lifeline_register_finalizer(self, daemon, lifeline_new_array(self, ints, 7), finalizer, &length);
  lifeline_register_cleaner(self, daemon, lifeline_new_array(self, ints, 1), cleaner, &cleaned);
  ASSERT_EQ(lifeline_collect(self), LIFELINE_OK);
  EXPECT_EQ(lifeline_run_finalization(self, daemon), LIFELINE_OK);
  EXPECT_EQ(length, 7);
  EXPECT_TRUE(cleaned);
  lifeline_enter_native(self);
  lifeline_daemon_destroy(daemon);
  lifeline_leave_native(self);
}

// The test looks the functions up with dlsym, as a foreign function interface does.
TEST(SharedLibrary, ExportsEveryCFunctionAndNoInternals) {
  const std::string path = LIFELINE_BUILD_DIR "/packaging/liblifeline.so";
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  const std::string headers = LIFELINE_SOURCE_DIR "/runtime/include/lifeline/";
  std::istringstream names(
      lifeline::test::RunCommand({"grep", "-ohP", R"(\blifeline_(?!private|\w+_callback)\w+(?=\())",
                                  headers + "lifeline.h", headers + "c_fast_path.h"})
          .out);
  int count = 0;
  for (std::string name; names >> name; ++count) {
    EXPECT_NE(dlsym(library, name.c_str()), nullptr) << name;
  }
  EXPECT_GT(count, 40);

  const std::string symbols = lifeline::test::RunCommand({"nm", "-DC", "--defined-only", path}).out;
  EXPECT_TRUE(symbols.contains(" lifeline::Heap::DefineClass("));
  for (const char* const internal : {"HeapCore::", "lifeline::os::", "Relocator", " W std::"}) {
    EXPECT_FALSE(symbols.contains(internal)) << internal;
  }
}

}  // namespace
