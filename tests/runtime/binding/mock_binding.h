#pragma once

// A second binding, which differs from the native one in these ways, as HotSpot does:
//
// - An object starts with a 64-bit mark word, and its class word and length follow.
// - Layouts are in a side table, and the heap's base is 0.
// - Cards cover 512 bytes, a dirty one is 0, and there is no new bit.
// - Weak references are slots in objects, and are processed in the remark pause.
// - The mutator bumps its own copy of the TLAB, and has its own safepoint protocol.
// - The body of a pause runs on another thread than the collector's.

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lifeline/round_up.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/os/daemon_thread.h"

namespace lifeline {
namespace mock {

// The header: | 1: 32 bits | identity hash | class word | length |. Then come `length` reference
// slots and, except in an array, a 32-bit id. The one slot of a reference object is its referent.
inline constexpr uint32_t kHashOffset = 4;
inline constexpr uint32_t kClassOffset = 8;
inline constexpr uint32_t kSlotCountOffset = 12;
inline constexpr uint32_t kSlotsOffset = 16;

enum ClassWord : uint32_t { kPair = 1, kArray, kWeakReference, kSoftReference };

struct Layout {
  bool is_array;
  uint32_t slot_count;
};

// As in a JVM, there is one heap at a time, and so this state is global.
struct ReferenceState {
  std::atomic<bool> clears_soft_references = false;
  std::mutex mutex;
  std::vector<Offset> discovered;
};
inline ReferenceState reference_state;

struct ObjectModel {
  using Layout = mock::Layout;

  static constexpr uint32_t kMinObjectBytes = 16;
  static constexpr uint32_t kMaxListedSlots = 2;
  static constexpr uint32_t kNewBit = 0;
  static constexpr uint32_t kCardShift = 9;
  static constexpr Card kCleanCard{0xff};
  static constexpr Card kDirtyCard{0};

  static uint32_t LoadClassWord(const std::byte* object) { return LoadWord(object, kClassOffset); }
  static const Layout& GetLayout(const std::byte* /*base*/, uint32_t class_word) {
    static constexpr Layout kLayouts[] = {{}, {false, 2}, {true, 0}, {false, 1}, {false, 1}};
    return kLayouts[class_word];
  }
  static uint32_t GetSize(const Layout& layout, const std::byte* object) {
    if (!layout.is_array) return RoundUp(kSlotsOffset + 4 * layout.slot_count + 4, 8);
    return RoundUp(kSlotsOffset + 4 * LoadWord(object, kSlotCountOffset), 8);
  }
  static bool IsGap(const std::byte* address) { return LoadWord(address, 0) == 0; }

  static uint32_t ForEachSlot(const Layout& layout, const std::byte* object, auto&& visit) {
    const uint32_t bytes = GetSize(layout, object);
    ForEachSlotInRange(layout, 0, bytes, visit);
    return bytes;
  }
  static void ForEachSlotInRange(const Layout& layout, uint32_t begin, uint32_t end, auto&& visit) {
    if (!layout.is_array) end = std::min(end, kSlotsOffset + 4 * layout.slot_count);
    for (uint32_t offset = std::max(begin, kSlotsOffset); offset < end; offset += 4) visit(offset);
  }
  static bool HasListedSlots(const Layout& layout) { return layout.slot_count == 2; }
  static uint32_t ListSlots(const Layout& /*layout*/, Offset object, Offset* slots) {
    slots[0] = object + kSlotsOffset;
    slots[1] = object + kSlotsOffset + 4;
    return 2;
  }
  static bool MustScanWholeObject(const Layout& layout, bool is_header_on_cards) {
    return !layout.is_array && is_header_on_cards;
  }

  static bool IsWeakSlot(const std::byte* base, Offset holder, uint32_t /*offset*/) {
    const uint32_t class_word = LoadClassWord(base + holder);
    return class_word == kWeakReference ||
           (class_word == kSoftReference && reference_state.clears_soft_references);
  }
  static void DiscoverReference(Offset holder) {
    const std::lock_guard lock(reference_state.mutex);
    reference_state.discovered.push_back(holder);
  }

  static void ClearNewBit(std::byte* /*object*/) {}
  static uint32_t FindIdentityHash(std::byte* object) { return LoadWord(object, kHashOffset); }
  static void TryAssignIdentityHash(std::byte* object, auto&& next_random) {
    if (FindIdentityHash(object) != 0) return;
    StoreOnce(reinterpret_cast<uint32_t*>(object + kHashOffset), next_random() | 1);
  }
};

// With a base of 0, a reference is an address.
inline uint32_t& GetWord(Ref object, uint32_t offset) {
  return *reinterpret_cast<uint32_t*>(uintptr_t{ToOffset(object)} + offset);
}

struct Inspector {
  static uint64_t FindSize(Ref object) {
    const uint32_t class_word = GetWord(object, kClassOffset);
    if (class_word < kPair || class_word > kSoftReference) return 0;
    const uint64_t id_bytes = class_word == kArray ? 0 : 4;
    return RoundUp(kSlotsOffset + 4 * uint64_t{GetWord(object, kSlotCountOffset)} + id_bytes, 8);
  }
  static std::string GetClassName(Ref object) {
    return "class " + std::to_string(GetWord(object, kClassOffset));
  }
  static void ForEachReference(Ref object, auto&& visit) {
    const uint32_t end = kSlotsOffset + 4 * GetWord(object, kSlotCountOffset);
    for (uint32_t offset = kSlotsOffset; offset < end; offset += 4) {
      visit(offset, Ref{GetWord(object, offset)});
    }
  }
};

// It has one mutator, which holds a mutex while it runs and yields it at safepoints.
class Host {
 public:
  explicit Host(const HostEnvironment& environment);
  ~Host();

  void RunInPause(const std::function<void()>& body);
  bool IsInPause() const { return is_in_pause_; }
  void ForEachSuspendedThread(const ThreadVisitor& visit);
  void RunHandshake(const ThreadVisitor& action);
  static uint32_t CountRunningThreads() { return 0; }
  Thread* FindCurrentThread() const;
  void RunBlocked(Thread* thread, const std::function<void()>& body);
  void PollSafepoint(Thread& thread);
  static void OnTlabRetired(Thread& /*thread*/) { tlab = {}; }

  void CopyThreadRoots(Thread& /*thread*/, std::vector<Ref>& copies) {
    copies.insert(copies.end(), roots.begin(), roots.end());
  }
  static void CopyGlobalRoots(std::vector<Ref>& /*copies*/) {}
  void VisitRoots(RootAccess /*access*/, const RootVisitor& visit) { visit(roots); }

  static void PrecleanReferences(WeakProcessingVisitor& /*visitor*/) {}
  void ProcessReferencesInPause(WeakProcessingVisitor& visitor);
  static void ProcessReferencesConcurrently(WeakProcessingVisitor& /*visitor*/) {}
  void UpdateWeakRootsInPause(const ForwardingFunction& forward);
  static void UpdateWeakRootsConcurrently(const ForwardingFunction& /*forward*/) {}
  static void RunClearingSoftReferences(Thread& thread, const std::function<void()>& body);

  static void TrimInPause() {}
  static Inspector CreateInspector() { return {}; }

  // The rest is for the mutator, which is the thread that constructs the Host.
  Thread& thread() const { return *thread_; }

  static inline Tlab tlab;
  std::vector<Ref> roots;
  Ref weak_root = Ref::kNull;

 private:
  void RunAtSafepoint(const std::function<void()>& body);

  MutatorState state_;
  const std::unique_ptr<Thread> thread_;
  const pthread_t mutator_id_ = pthread_self();
  std::mutex running_mutex_;
  std::atomic<int> request_count_ = 0;
  std::atomic<bool> is_in_pause_ = false;
};

class HeapMapping {
 public:
  explicit HeapMapping(const AddressLayout& layout);
  HeapMapping(const HeapMapping&) = delete;
  HeapMapping& operator=(const HeapMapping&) = delete;
  ~HeapMapping();

  static std::byte* base() { return nullptr; }

 private:
  os::Bytes bytes_;
};

}  // namespace mock

struct Binding {
  using ObjectModel = mock::ObjectModel;
  using Host = mock::Host;
  using HeapMapping = mock::HeapMapping;
  using CollectorThread = os::DaemonThread;
};

}  // namespace lifeline
