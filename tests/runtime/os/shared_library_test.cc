// The shared library as a plug-in, which is how an Android app loads native code. This program
// reaches the library only through dlsym.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <string>
#include <thread>

#include "lifeline/lifeline.h"
#include "tests/support/command.h"

namespace lifeline::test {
namespace {

// Calls the C function `name` of `library`.
#define CALL(library, name, ...) \
  reinterpret_cast<decltype(&name)>(dlsym(library, #name))(__VA_ARGS__)

// Bionic refuses to dlopen a library that uses the initial-exec or the local-exec TLS model.
TEST(SharedLibrary, UsesOnlyDynamicThreadLocalStorage) {
  const CommandResult elf =
      RunCommand({"readelf", "--wide", "--dynamic", "--relocs", LIFELINE_SHARED_LIBRARY});
  ASSERT_EQ(elf.status, 0) << elf.err;
  EXPECT_TRUE(elf.out.contains("_DTPMOD") || elf.out.contains("_TLSDESC"));
  for (const char* marker : {"STATIC_TLS", "_TPOFF", "_TPREL"}) {
    EXPECT_FALSE(elf.out.contains(marker)) << marker;
  }
}

// Allocates a string among garbage, and checks that a compaction moves it and keeps its text.
void ExpectStringSurvivesCompaction(void* library) {
  const std::array<const char*, 3> options = {"collector=cmc", "heap-limit=16M", nullptr};
  lifeline_heap* const heap = CALL(library, lifeline_heap_create, options.data());
  ASSERT_NE(heap, nullptr) << CALL(library, lifeline_last_message);
  lifeline_mutator* const mutator = CALL(library, lifeline_attach, heap);
  for (int i = 0; i < 10'000; ++i) CALL(library, lifeline_new_string, mutator, "garbage", 7);
  const lifeline_ref original = CALL(library, lifeline_new_string, mutator, "live", 4);
  lifeline_global* const global = CALL(library, lifeline_global_create, mutator, original);

  EXPECT_EQ(CALL(library, lifeline_collect, mutator), LIFELINE_OK);
  const lifeline_ref moved = CALL(library, lifeline_global_get, global);
  EXPECT_NE(moved, original);
  std::array<uint16_t, 4> text{};
  size_t length = 0;
  CALL(library, lifeline_read_string, mutator, moved, text.data(), text.size(), &length);
  EXPECT_EQ(std::string(text.begin(), text.end()), "live");
  // The owner of a lock and the last status are thread-local variables.
  EXPECT_EQ(CALL(library, lifeline_monitor_enter, mutator, moved), LIFELINE_OK);
  EXPECT_EQ(CALL(library, lifeline_monitor_exit, mutator, moved), LIFELINE_OK);
  EXPECT_EQ(CALL(library, lifeline_last_status), LIFELINE_OK);
  CALL(library, lifeline_monitor_exit, mutator, moved);
  EXPECT_NE(CALL(library, lifeline_last_status), LIFELINE_OK);

  CALL(library, lifeline_global_destroy, global);
  CALL(library, lifeline_detach, mutator);
  CALL(library, lifeline_heap_destroy, heap);
}

TEST(SharedLibrary, CollectsAfterDlopenOnThreadsThatExistedBefore) {
  ASSERT_EQ(dlopen(LIFELINE_SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD), nullptr);
  void* library = nullptr;
  std::latch loaded(1);
  std::jthread earlier_thread([&] {
    loaded.wait();
    if (library != nullptr) ExpectStringSurvivesCompaction(library);
  });
  library = dlopen(LIFELINE_SHARED_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  loaded.count_down();
  earlier_thread.join();
  ASSERT_NE(library, nullptr) << dlerror();
  ExpectStringSurvivesCompaction(library);
  EXPECT_EQ(dlclose(library), 0);
}

}  // namespace
}  // namespace lifeline::test
