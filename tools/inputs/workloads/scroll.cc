// The workload scroll. A UI thread draws a feed at 120 Hz, and at each swipe two loader threads
// fetch new posts into a ring buffer. Each post has the structure of a conversation.

#include <algorithm>
#include <cmath>
#include <future>

#include "runtime/os/clock.h"
#include "tools/inputs/workloads/conversation_builder.h"
#include "tools/inputs/workloads/workload.h"
#include "tools/support/process.h"

namespace lifeline::workloads {
namespace {

using os::GetMonotonicNs;

constexpr uint64_t kFrameNs = 1'000'000'000 / 120;
constexpr uint32_t kFramesPerSwipe = 48;  // 0.4 s.
constexpr uint32_t kVisiblePosts = 12;
constexpr uint32_t kLoaderCount = 2;
constexpr uint32_t kConcurrentDownloads = 4;  // The posts that one loader builds at once.
constexpr uint32_t kCachedSwipes = 6;
constexpr uint32_t kPacketSizeFactor = 4;
constexpr uint32_t kReadSamplingPeriod = 2;
constexpr uint64_t kDisplayListBytes =
    kVisiblePosts * kMessageCount * GetInstanceBytes(ClassId::kDrawOp);

// Posts are numbered from 0, and post n is stored in element n % capacity() of `ring`.
struct Feed {
  uint32_t capacity() const { return kCachedSwipes * posts_per_swipe; }

  Heap& heap;
  const DefinedClasses& classes;
  uint32_t posts_per_swipe;
  uint64_t seed;
  Global ring;
};

// Builds `post_count` posts, stores them in the ring and returns the bytes allocated. A post's
// contents depend only on its number, so the final graph is the same under every thread schedule.
template <typename Runtime>
uint64_t LoadPosts(Runtime& runtime, const Feed& feed, uint32_t first_post, uint32_t post_count,
                   uint64_t bytes_per_second) {
  const std::span<Ref> in_progress = runtime.AllocateFrame(kConcurrentDownloads);
  ConversationBuilder builder(runtime, kPacketSizeFactor);
  const uint64_t start_ns = GetMonotonicNs();
  uint64_t allocated_bytes = 0;
  for (uint32_t post = first_post; post < first_post + post_count;) {
    Random random(feed.seed << 32 | post);
    builder.BuildInterleaved(in_progress, random,
                             [&](uint64_t bytes) { allocated_bytes += bytes; });
    for (Ref& loaded_post : in_progress) {
      runtime.StoreElement(feed.ring.raw(), post++ % feed.capacity(),
                           std::exchange(loaded_post, Ref::kNull));
    }
    tools::ThrottleAllocation(runtime.mutator(), start_ns, allocated_bytes, bytes_per_second);
  }
  return allocated_bytes;
}

// Runs LoadPosts on a new thread. The UI thread waits for it only in a NativeRegion, even while an
// exception unwinds the stack, because the loader may need a collection to finish.
class LoaderThread {
 public:
  LoaderThread(MutatorBase& ui_mutator, const Feed& feed, uint32_t first_post, uint32_t post_count,
               uint64_t bytes_per_second)
      : ui_mutator_(ui_mutator),
        allocated_bytes_(
            std::async(std::launch::async, [&feed, first_post, post_count, bytes_per_second] {
              return feed.heap.Run([&](auto& mutator) {
                WorkloadRuntime runtime(mutator, feed.classes);
                return LoadPosts(runtime, feed, first_post, post_count, bytes_per_second);
              });
            })) {
    if (feed.heap.options().deterministic) WaitForExit();
  }
  ~LoaderThread() { WaitForExit(); }

  // Returns the bytes that the thread allocated, or rethrows its exception.
  uint64_t Join() {
    WaitForExit();
    return allocated_bytes_.get();
  }

 private:
  void WaitForExit() {
    const NativeRegion native(ui_mutator_);
    if (allocated_bytes_.valid()) allocated_bytes_.wait();
  }

  MutatorBase& ui_mutator_;
  std::future<uint64_t> allocated_bytes_;
};

void RecordReadLatency(tools::FrameRecord& frame, uint64_t latency_ns) {
  const double bin = std::ceil(std::log2(std::max<uint64_t>(latency_ns, 1)) *
                               tools::FrameRecord::kBinsPerDoubling);
  ++frame.read_latency_histogram[std::min(static_cast<size_t>(bin),
                                          frame.read_latency_histogram.size() - 1)];
}

template <typename Runtime>
class FeedRenderer {
 public:
  FeedRenderer(Runtime& runtime, const Feed& feed, tools::WorkerContext& worker)
      : runtime_(runtime), feed_(feed), worker_(worker), root_slots_(runtime.AllocateFrame(2)) {}

  // Draws the frames of one swipe, which scrolls over `posts_per_swipe` posts from `first_post`.
  void DrawSwipe(uint32_t first_post) {
    for (uint32_t i = 0; i < kFramesPerSwipe; ++i) {
      tools::FrameRecord& frame = worker_.result().frames.emplace_back();
      WaitForVsync(frame);
      const uint32_t top_post = first_post + feed_.posts_per_swipe * i / kFramesPerSwipe;
      for (uint32_t post = top_post; post < top_post + kVisiblePosts; ++post) DrawPost(post, frame);
      root_slots_[kMessagesSlot] = root_slots_[kDisplayListSlot] = Ref::kNull;
      frame.duration_ns = GetMonotonicNs() - frame.start_ns;
    }
  }

 private:
  enum : uint8_t { kMessagesSlot, kDisplayListSlot };

  // The frame starts when the thread wakes, before it leaves the NativeRegion. Its duration
  // therefore includes any GC pause that is in progress at that moment.
  void WaitForVsync(tools::FrameRecord& frame) {
    const NativeRegion native(runtime_.mutator());
    if (worker_.bytes_per_second() != tools::kUnlimited)
      tools::SleepUntilNs(RoundUpToVsync(GetMonotonicNs()));
    frame.start_ns = GetMonotonicNs();
  }
  static uint64_t RoundUpToVsync(uint64_t time_ns) { return (time_ns / kFrameNs + 1) * kFrameNs; }

  void DrawPost(uint32_t post, tools::FrameRecord& frame) {
    const Ref conversation = runtime_.LoadElement(feed_.ring.raw(), post % feed_.capacity());
    root_slots_[kMessagesSlot] = runtime_.Load(conversation, kMessagesField);
    for (uint32_t i = 0; i < kMessageCount; ++i) {
      const Ref draw_op = runtime_.template New<ClassId::kDrawOp>();
      const bool is_sampled = i % kReadSamplingPeriod == 0;
      const uint64_t read_start_ns = is_sampled ? GetMonotonicNs() : 0;
      const Ref text =
          runtime_.Load(runtime_.LoadElement(root_slots_[kMessagesSlot], i), kTextField);
      const char glyph = LoadOnce(runtime_.GetCharacters(text));
      if (is_sampled) RecordReadLatency(frame, GetMonotonicNs() - read_start_ns);
      runtime_.template GetLongField<ClassId::kDrawOp>(draw_op) = static_cast<unsigned char>(glyph);
      runtime_.Store(draw_op, kTextField, text);
      runtime_.Store(draw_op, kPreviousField,
                     std::exchange(root_slots_[kDisplayListSlot], draw_op));
    }
  }

  Runtime& runtime_;
  const Feed& feed_;
  tools::WorkerContext& worker_;
  std::span<Ref> root_slots_;
};

class Scroll : public tools::Input {
 public:
  explicit Scroll(double scale)
      : posts_per_swipe_(kLoaderCount * kConcurrentDownloads *
                         std::max(1U, static_cast<uint32_t>(30 * scale))) {}

  uint64_t peak_live_bytes() const override {
    const uint32_t capacity = kCachedSwipes * posts_per_swipe_;
    return (capacity + kLoaderCount * kConcurrentDownloads) * kConversationBytes +
           ArrayBytes(sizeof(Ref), capacity) + kDisplayListBytes;
  }
  // The default run takes about 7 seconds.
  tools::AllocationLimits default_limits() const override {
    return {.total_bytes = 11 * peak_live_bytes()};
  }
  void DefineClasses(Heap& heap) override { classes_ = DefinedClasses::Define(heap); }

  void Run(Heap& heap, tools::WorkerContext& worker) const override {
    heap.Run([&](auto& mutator) {
      WorkloadRuntime runtime(mutator, classes_);
      Feed feed{heap, classes_, posts_per_swipe_, worker.index(), {}};
      feed.ring = mutator.NewGlobal(runtime.template NewArray<Ref>(feed.capacity()));
      LoadPosts(runtime, feed, 0, feed.capacity(), tools::kUnlimited);
      worker.BeginMeasuredWork(mutator);
      RunSwipes(runtime, feed, worker);
      const std::span<Ref> ring = runtime.AllocateFrame(1);
      ring[0] = feed.ring.raw();
      worker.EndMeasuredWork(ring);
    });
  }

 private:
  template <typename Runtime>
  void RunSwipes(Runtime& runtime, const Feed& feed, tools::WorkerContext& worker) const {
    FeedRenderer renderer(runtime, feed, worker);
    Random random(worker.index() + 1);
    const uint32_t posts_per_loader = posts_per_swipe_ / kLoaderCount;
    for (uint32_t end_post = feed.capacity(); !worker.IsDone(); end_post += posts_per_swipe_) {
      LoaderThread first_loader(runtime.mutator(), feed, end_post, posts_per_loader,
                                worker.bytes_per_second());
      LoaderThread second_loader(runtime.mutator(), feed, end_post + posts_per_loader,
                                 posts_per_loader, worker.bytes_per_second());
      // A quarter of the swipes scroll back, but never as far as the posts that are being replaced.
      const uint32_t swipes_back = random.NextBelow(4) == 0 ? 2 + random.NextBelow(2) : 1;
      renderer.DrawSwipe(end_post - swipes_back * posts_per_swipe_ - kVisiblePosts);
      worker.RecordUnthrottledAllocation(first_loader.Join() + second_loader.Join() +
                                         kFramesPerSwipe * kDisplayListBytes);
    }
  }

  uint32_t posts_per_swipe_;
  DefinedClasses classes_{};
};

}  // namespace

std::unique_ptr<tools::Input> MakeScroll(double scale) { return std::make_unique<Scroll>(scale); }

}  // namespace lifeline::workloads
