// The immune spaces: the zygote and boot images.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "lifeline/image.h"
#include "lifeline/locks.h"
#include "runtime/heap/image/image_format.h"
#include "tests/support/command.h"
#include "tests/support/modelled_graph.h"
#include "tests/support/process.h"

namespace lifeline::test {
namespace {

// A heap with data like that which a runtime preloads: a table of entries, each with a name and a
// field `cache` for an object that is allocated later. `reorder_classes` changes the class words.
class PreloadedHeap {
 public:
  explicit PreloadedHeap(const Options& options, bool reorder_classes = false) : heap(options) {
    if (reorder_classes) heap.DefineClass({"Earlier"});
    entry_ = heap.DefineClass({"Entry", {{"name"}, {"cache"}, {"id", FieldType::kInt}}});
    entries_ = heap.DefineArrayClass("Entry[]", FieldType::kReference);
    name_ = heap.FindField<Ref>(entry_, "name");
    cache_ = heap.FindField<Ref>(entry_, "cache");
    id_ = heap.FindField<uint32_t>(entry_, "id");
  }

  void BuildTable(uint32_t count) {
    table.Set(mutator.NewArray(entries_, count));
    for (uint32_t i = 0; i < count; ++i) {
      std::ignore = mutator.NewString("garbage between the entries");
      const Ref entry = (i == 1 ? mutator.NewNonMoving(entry_) : mutator.New(entry_)).raw();
      mutator.Store(entry, id_, i);
      mutator.StoreElement(table, i, entry);
      const Ref name = mutator.NewString(MakeEntryName(i)).raw();
      mutator.Store(mutator.LoadElement(table, i), name_, name);
    }
  }

  // Runs `round_count` collections while a few entries hold the only references to young objects.
  void MutateAndCollect(int round_count) {
    ModelledGraph graph(heap, mutator, round_count);
    for (int round = 0; round < round_count; ++round) {
      graph.Mutate(200);
      const Ref young_string = mutator.NewString(MakeEntryName(round + 1000)).raw();
      mutator.Store(mutator.LoadElement(table, round * 7), cache_, young_string);
      round % 3 == 2 ? mutator.Collect() : RunBackgroundCollection(mutator);
    }
    graph.ExpectIntact();
    for (int round = 0; round < round_count; ++round) {
      EXPECT_EQ(ReadEntryString(round * 7, cache_), MakeEntryName(round + 1000));
    }
    ExpectIntact();
  }

  void ExpectIntact() {
    for (uint32_t i = 0; i < mutator.Length(table); ++i) {
      ASSERT_EQ(mutator.Load(mutator.LoadElement(table, i), id_), i);
      ASSERT_EQ(ReadEntryString(i, name_), MakeEntryName(i));
    }
  }

  uint64_t ReadImmuneSmapsBytes(const std::string& smaps_key) const {
    const os::Bytes pages =
        GetNativeHeap(heap).spaces.reservation.GetBytes(GetNativeHeap(heap).spaces.immune.range());
    // smaps reports whole mappings, and a distinct flag splits the range off into one of its own.
    madvise(pages.data(), pages.size(), MADV_DONTDUMP);
    return ReadSmapsBytes(smaps_key, pages.data(), pages.size());
  }

  Heap heap;
  Mutator<> mutator{heap};
  HandleScope scope{mutator};
  Handle table = scope.Hold(nullptr);

 private:
  // The name of entry 2 is a large object.
  static std::u16string MakeEntryName(uint32_t i) {
    return std::u16string(i == 2 ? 20000 : 8, u'a' + i);
  }
  std::u16string ReadEntryString(uint32_t i, Field<Ref> field) {
    return mutator.ReadString(mutator.Load(mutator.LoadElement(table, i), field).raw());
  }

  Class entry_;
  ArrayClass entries_;
  Field<Ref> name_;
  Field<Ref> cache_;
  Field<uint32_t> id_;
};

Options MakeUnverifiedOptions(std::string_view collector) {
  Options options = MakeSmallHeapOptions(std::string(collector));
  options.verify = false;
  return options;
}

TEST(Zygote, TenChildrenShareItsPagesAfterTenCollectionsEach) {
  for (const CollectorInfo& collector : Collectors()) {
    SCOPED_TRACE(collector.name);
    PreloadedHeap zygote(MakeUnverifiedOptions(collector.name));
    zygote.BuildTable(20000);
    zygote.heap.MakeZygote();
    const uint64_t bytes = zygote.heap.usage().immune_bytes;
    ASSERT_GT(bytes, 20000 * 48);
    ASSERT_LT(bytes, 20000 * 64);
    std::vector<pid_t> children(10);
    for (pid_t& child : children) {
      child = StartChild([&] {
        zygote.heap.StartZygoteChild();
        zygote.heap.ResetStatistics();
        zygote.MutateAndCollect(10);
        EXPECT_GE(zygote.heap.statistics().gc_count, 10);
        const double shared_fraction = 1.0 * zygote.ReadImmuneSmapsBytes("Shared_Dirty") / bytes;
        if (&child == children.data())
          std::printf("%s: %.3f\n", std::string(collector.name).c_str(), shared_fraction);
        EXPECT_GE(shared_fraction, 0.9);
      });
    }
    for (const pid_t child : children) EXPECT_EQ(WaitForExitStatus(child), 0);
    zygote.ExpectIntact();
  }
}

TEST(Zygote, CanBeMadeAgainWhileOtherThreadsRun) {
  for (const CollectorInfo& collector : Collectors()) {
    SCOPED_TRACE(collector.name);
    PreloadedHeap zygote(MakeSmallHeapOptions(std::string(collector.name)));
    zygote.BuildTable(1000);
    std::atomic<bool> done = false;
    std::thread other([&] {
      Mutator<> mutator(zygote.heap);
      ModelledGraph graph(zygote.heap, mutator, 1);
      for (int i = 0; i < 200 && !done; ++i) graph.Mutate(100);
      graph.ExpectIntact();
    });
    for (int i = 0; i < 2; ++i) {
      zygote.heap.MakeZygote();
      zygote.MutateAndCollect(3);
    }
    done = true;
    const NativeRegion native(zygote.mutator);
    other.join();
  }
}

TEST(Zygote, IsRejectedWhileAnObjectIsPinned) {
  PreloadedHeap zygote(MakeSmallHeapOptions("lifeline"));
  zygote.BuildTable(100);
  const Pin pin(zygote.mutator, zygote.table);
  EXPECT_THROW(zygote.heap.MakeZygote(), UsageError);
  zygote.MutateAndCollect(3);
}

class Image : public ::testing::Test {
 protected:
  Image() {
    PreloadedHeap builder(MakeSmallHeapOptions("lifeline"));
    builder.BuildTable(5000);
    hash_ = IdentityHash(builder.mutator, builder.table);
    const Synchronized locked(builder.mutator, builder.table);
    SaveImage(builder.mutator, builder.table, path_);
    file_ = ReadFile(path_);
  }

  // Maps a file that contains `bytes`. Returns the error message, or an empty string on success.
  std::string TryMapImage(const std::string& bytes) {
    WriteFile(path_, bytes);
    PreloadedHeap loader(MakeSmallHeapOptions("lifeline"));
    try {
      loader.table.Set(MapImage(loader.heap, path_).root);
      loader.mutator.Collect();
      return "";
    } catch (const Error& error) {
      EXPECT_EQ(loader.heap.usage().used_bytes, 0);
      return error.what();
    }
  }
  void ExpectRejected(const std::string& bytes, const std::string& cause) {
    const std::string message = TryMapImage(bytes);
    EXPECT_TRUE(message.contains(cause)) << message;
  }
  // Returns the image with `word` written at `offset`, and with a recomputed checksum.
  std::string PatchWord(size_t offset, uint32_t word) const {
    std::string bytes = file_;
    std::memcpy(&bytes[offset], &word, sizeof word);
    const uint64_t checksum = image::ComputeChecksum(std::as_bytes(std::span(bytes)));
    std::memcpy(&bytes[offsetof(image::Header, checksum)], &checksum, sizeof checksum);
    return bytes;
  }

  TemporaryDirectory directory_;
  std::string path_ = directory_ / "boot image";
  std::string file_;
  uint32_t hash_ = 0;
};

TEST_F(Image, IsMappedUnderEveryCollectorAndItsFileIsUnchanged) {
  for (const CollectorInfo& collector : Collectors()) {
    SCOPED_TRACE(collector.name);
    PreloadedHeap loader(MakeSmallHeapOptions(std::string(collector.name)));
    const MappedImage image = MapImage(loader.heap, path_);
    EXPECT_TRUE(image.shared);
    loader.table.Set(image.root);
    EXPECT_EQ(IdentityHash(loader.mutator, loader.table), hash_);
    EXPECT_FALSE(HoldsLock(loader.mutator, loader.table));
    loader.MutateAndCollect(6);
    EXPECT_EQ(loader.table.raw(), image.root);
    EXPECT_LE(loader.ReadImmuneSmapsBytes("Anonymous"), 2 * PageSize());
    loader.heap.MakeZygote();
    loader.MutateAndCollect(3);
  }
  EXPECT_EQ(ReadFile(path_), file_);
}

TEST_F(Image, IsRewrittenForAnotherAddressOrOrderOfClasses) {
  for (const bool reorder_classes : {false, true}) {
    PreloadedHeap loader(MakeSmallHeapOptions("cmc"), reorder_classes);
    EXPECT_EQ(MapImage(loader.heap, path_).shared, !reorder_classes);
    const MappedImage second = MapImage(loader.heap, path_);
    EXPECT_FALSE(second.shared);
    loader.table.Set(second.root);
    loader.MutateAndCollect(3);
    EXPECT_THROW(MapImage(loader.heap, path_), UsageError);
  }
}

TEST_F(Image, OfTheFirstVersionStillOpens) {
  const std::string compressed_path = LIFELINE_SOURCE_DIR "/tests/data/version-1.image.gz";
  WriteFile(path_, RunCommand({"gzip", "-dc", compressed_path}).out);
  PreloadedHeap loader(MakeSmallHeapOptions("lifeline"));
  loader.table.Set(MapImage(loader.heap, path_).root);
  EXPECT_EQ(loader.mutator.Length(loader.table), 100);
  loader.MutateAndCollect(3);
}

TEST_F(Image, IsRejectedByAHeapThatDoesNotMatch) {
  const auto try_map_image = [&](uint64_t limit,
                                 const std::vector<FieldSpec>& fields) -> std::string {
    Heap heap({.heap_limit = limit});
    heap.DefineArrayClass("Entry[]", FieldType::kReference);
    if (!fields.empty()) heap.DefineClass({"Entry", fields});
    try {
      MapImage(heap, path_);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_NE(try_map_image(kGiB, {}).find("no class 'Entry'"), std::string::npos);
  EXPECT_NE(try_map_image(kGiB, {{"name"}, {"cache"}, {"id"}}).find("other fields"),
            std::string::npos);
  EXPECT_NE(try_map_image(kMinHeapLimit, {}).find("raise the heap limit"), std::string::npos);
  Heap heap;
  EXPECT_THROW(MapImage(heap, directory_ / "missing"), Error);
  EXPECT_THROW(MapImage(heap, directory_.path()), Error);
}

TEST_F(Image, IsRejectedWithTheCauseOfItsCorruption) {
  constexpr size_t kRoot = image::kAlignment;
  ExpectRejected("", "not a LifeLine heap image");
  ExpectRejected(file_.substr(0, file_.size() - 1), "its header says");
  ExpectRejected(std::string(file_).replace(kRoot + 100, 1, "?"), "checksum");
  ExpectRejected(PatchWord(offsetof(image::Header, version), 2), "version 2");
  ExpectRejected(PatchWord(offsetof(image::Header, base), UINT32_MAX - 7),
                 "invalid image header: base=4294967288, expected 8 to ");
  ExpectRejected(PatchWord(sizeof(image::Header), UINT32_MAX - 31),
                 "class entry 0 has the invalid class word");
  ExpectRejected(PatchWord(kRoot + kClassWordOffset, 0), "has the invalid class word 0");
  ExpectRejected(PatchWord(kRoot + kLockWordOffset, 1), "is locked");
  ExpectRejected(PatchWord(kRoot + kLengthOffset, 1U << 30), "extends past the end");
  ExpectRejected(PatchWord(kRoot + ArrayDataOffset(4), 8 * kMiB + 8), "points to no object");
}

TEST_F(Image, WithAnyWordChangedIsRejectedOrValid) {
  std::minstd_rand random(1);
  int mapped_count = 0;
  for (int i = 0; i < 80; ++i) {
    const size_t offset = i < 40 ? 4 * i : image::kAlignment + random() % 60000 * 4;
    mapped_count += TryMapImage(PatchWord(offset, random() >> random() % 32)).empty() ? 1 : 0;
  }
  EXPECT_GT(mapped_count, 0);
  EXPECT_LT(mapped_count, 80);
}

TEST_F(Image, IsLeftUnchangedWhenOverwritingItFails) {
  const int status = RunInChild([&] {
    PreloadedHeap builder(MakeSmallHeapOptions("lifeline"));
    builder.BuildTable(5000);
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 100'000;
    setrlimit(RLIMIT_FSIZE, &limit);
    EXPECT_THROW(SaveImage(builder.mutator, builder.table, path_), Error);
  });
  EXPECT_EQ(status, 0);
  EXPECT_EQ(ReadFile(path_), file_);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory_.path()), {}), 1);
}

}  // namespace
}  // namespace lifeline::test
