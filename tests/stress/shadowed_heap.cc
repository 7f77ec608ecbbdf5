#include "tests/stress/shadowed_heap.h"

#include <cstdio>
#include <cstdlib>

#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/api_access.h"

namespace lifeline::stress {
namespace {

class LiveBytesListener : public Listener {
 public:
  void OnCollection(const CollectionRecord& record) override { bytes = record.live_bytes; }
  uint64_t bytes = 0;
};

Field<Ref> GetEdgeField(uint32_t edge) {
  return {static_cast<uint32_t>(kHeaderBytes + edge * sizeof(Ref))};
}

}  // namespace

ShadowedHeap::ShadowedHeap(const Options& options, std::string label)
    : heap(options), label_(std::move(label)) {
  // The last class has more reference fields than fit in the bitmap of an ObjectLayout.
  for (const uint32_t count : {0, 1, 2, 3, 6, 70}) {
    ClassSpec spec{"Node" + std::to_string(count), {{"id", FieldType::kLong}}};
    for (uint32_t i = 0; i < count; ++i) spec.fields.push_back({"edge" + std::to_string(i)});
    const Class type = heap.DefineClass(spec);
    instance_classes.push_back({type, count, heap.FindField<uint64_t>(type, "id")});
  }
  const Class type = heap.DefineClass(
      {"Entry", {{"id", FieldType::kLong}, {"enqueued", FieldType::kInt}}, references.type()});
  reference_class = {type, 0, heap.FindField<uint64_t>(type, "id")};
  times_enqueued = heap.FindField<uint32_t>(type, "enqueued");
  array_class = heap.DefineArrayClass("Object[]", FieldType::kReference);
  bytes_class = heap.DefineArrayClass("byte[]", FieldType::kByte);
  Mutator<> mutator(heap);
  for (Global& global : globals) global = mutator.NewGlobal(nullptr);
}

void ShadowedHeap::Require(bool condition, std::string_view expectation) const {
  if (condition) return;
  std::fprintf(stderr, "mismatch: %s: expected %s\n", label_.c_str(),
               std::string(expectation).c_str());
  std::abort();
}

std::string ShadowedHeap::MakeText(const ShadowObject& shadow) {
  return std::to_string(shadow.id) + std::string(shadow.length, 'x');
}

uint64_t ShadowedHeap::LoadId(Mutator<>& mutator, Ref instance) const {
  const uint32_t word = mutator.ClassWord(instance);
  for (const InstanceClass& instance_class : instance_classes) {
    if (instance_class.type.word == word) return mutator.Load(instance, instance_class.id);
  }
  Require(word == reference_class.type.word, "the class word of an instance class");
  return mutator.Load(instance, reference_class.id);
}

void ShadowedHeap::CheckContents(std::span<const uint8_t> data, const ShadowObject& shadow) const {
  size_t i = 0;
  while (i < data.size() && data[i] == ComputePatternByte(shadow.id, i)) ++i;
  Require(i == data.size(), "a byte array to contain the bytes that were written");
}

void ShadowedHeap::CheckIdentity(Mutator<>& mutator, Ref object, const ShadowObject* shadow) const {
  Require((object == Ref::kNull) == (shadow == nullptr), "null only where null was stored");
  if (shadow == nullptr) return;
  Require(!shadow->reported_freed,
          "no access to an object whose cleaner has run or whose weak global was cleared");
  Require(mutator.ClassWord(object) == shadow->class_word,
          "an object's class word to match its shadow");
  if (shadow->kind == ObjectKind::kString) {
    const std::u16string text = mutator.ReadString(object);
    return Require(std::string(text.begin(), text.end()) == MakeText(*shadow),
                   "a string's text to match its shadow");
  }
  if (shadow->kind == ObjectKind::kArray || shadow->kind == ObjectKind::kBytes) {
    Require(mutator.Length(object) == shadow->length, "an array's length to match its shadow");
  }
  if (shadow->kind == ObjectKind::kBytes) {
    return CheckContents(mutator.Elements<uint8_t>(object).first(4), *shadow);
  }
  if (shadow->kind == ObjectKind::kArray) object = mutator.LoadElement(object, 0).raw();
  Require(object != Ref::kNull && LoadId(mutator, object) == shadow->id,
          "an object's id to match its shadow");
}

void ShadowedHeap::CheckReachable(Mutator<>& mutator, Ref object,
                                  const ShadowObject* shadow) const {
  CheckIdentity(mutator, object, shadow);
  Require(shadow == nullptr || !shadow->reported_unreachable,
          "no strong path to an object that was finalized or whose reference was cleared");
}

Ref ShadowedHeap::GetReferent(Mutator<>& mutator, Ref reference, ShadowObject& shadow) const {
  const Ref referent = references.Get(mutator, reference).raw();
  if (shadow.strength == Strength::kPhantom) {
    Require(referent == Ref::kNull, "null from a phantom reference");
  } else if (referent != Ref::kNull) {
    CheckReachable(mutator, referent, shadow.referent);
  } else if (shadow.referent != nullptr && !shadow.cleared) {
    shadow.referent->reported_unreachable = true;
  }
  return referent;
}

Ref ShadowedHeap::LoadEdge(Mutator<>& mutator, Ref object, const ShadowObject& shadow,
                           uint32_t edge) {
  if (shadow.kind == ObjectKind::kArray) return mutator.LoadElement(object, edge + 1).raw();
  return mutator.Load(object, GetEdgeField(edge)).raw();
}

void ShadowedHeap::StoreEdge(Mutator<>& mutator, Ref object, const ShadowObject& shadow,
                             uint32_t edge, Ref to) {
  if (shadow.kind == ObjectKind::kArray) return mutator.StoreElement(object, edge + 1, to);
  mutator.Store(object, GetEdgeField(edge), to);
}

uint64_t ShadowedHeap::VerifyGraph(Mutator<>& mutator, bool exact) {
  if (exact) {
    // An object whose finalizer is pending is a root, so collect again after the finalizers.
    mutator.Collect();
    daemon.RunFinalization(mutator);
    mutator.Collect();
  }
  HandleScope scope(mutator);
  std::vector<ShadowObject*> reached;
  ++visit_epoch_;
  const auto visit_object = [&](Ref object, ShadowObject* shadow) {
    if (shadow != nullptr && shadow->visit_epoch == visit_epoch_) {
      return Require(*shadow->slot == object,
                     "all references to an object to hold the same address");
    }
    CheckReachable(mutator, object, shadow);
    if (shadow == nullptr) return;
    shadow->visit_epoch = visit_epoch_;
    *(shadow->slot = scope.Slots(1).data()) = object;
    reached.push_back(shadow);
  };
  for (size_t i = 0; i < kGlobalCount; ++i) visit_object(globals[i].raw(), shadow_globals[i]);
  uint64_t bytes = 0;
  for (size_t next = 0; next < reached.size(); ++next) {
    mutator.Poll();
    ShadowObject& shadow = *reached[next];
    bytes += shadow.bytes;
    for (uint32_t edge = 0; edge < shadow.edges.size(); ++edge) {
      visit_object(LoadEdge(mutator, *shadow.slot, shadow, edge), shadow.edges[edge]);
    }
    if (shadow.kind == ObjectKind::kBytes)
      CheckContents(mutator.Elements<uint8_t>(*shadow.slot), shadow);
    if (shadow.kind != ObjectKind::kReference || shadow.strength != Strength::kSoft) continue;
    const Ref referent = GetReferent(mutator, *shadow.slot, shadow);
    if (referent != Ref::kNull) visit_object(referent, shadow.referent);
  }
  for (ShadowObject* const shadow : reached) {
    if (shadow->kind != ObjectKind::kReference) continue;
    if (GetReferent(mutator, *shadow->slot, *shadow) != Ref::kNull) {
      Require(!exact || shadow->referent->visit_epoch == visit_epoch_,
              "a weak reference to an unreachable object to be cleared");
    } else if (ShadowObject* const referent = std::exchange(shadow->referent, nullptr)) {
      Require(referent->visit_epoch != visit_epoch_ || !referent->reported_unreachable,
              "no reference to a reachable object to be cleared");
    }
  }
  return bytes;
}

void ShadowedHeap::SweepShadows(std::list<ShadowObject> new_shadows,
                                std::vector<ShadowObject*> extra_roots) {
  shadows_.splice(shadows_.end(), new_shadows);
  std::vector<ShadowObject*> pending = std::move(extra_roots);
  pending.insert(pending.end(), shadow_globals.begin(), shadow_globals.end());
  for (ShadowObject& shadow : shadows_) {
    if (shadow.pending_callbacks != 0) pending.push_back(&shadow);
  }
  ++visit_epoch_;
  while (!pending.empty()) {
    ShadowObject* const shadow = pending.back();
    pending.pop_back();
    if (shadow == nullptr || std::exchange(shadow->visit_epoch, visit_epoch_) == visit_epoch_)
      continue;
    pending.insert(pending.end(), shadow->edges.begin(), shadow->edges.end());
    pending.push_back(shadow->referent);
  }
  shadows_.remove_if(
      [this](const ShadowObject& shadow) { return shadow.visit_epoch != visit_epoch_; });
}

void ShadowedHeap::CheckNoLeaks(Mutator<>& mutator) {
  for (const Global& global : globals) global.Set(nullptr);
  shadow_globals = {};
  LiveBytesListener listener;
  heap.AddListener(listener);
  // The first collection releases the callbacks that are already due, the second the finalizers,
  // and the third the cleaners. The fourth measures what is still live.
  for (int i = 0; i < 4; ++i) {
    mutator.Collect();
    daemon.RunFinalization(mutator);
    while (queue.Take(mutator)) {
    }
  }
  heap.RemoveListener(listener);
  for (const ShadowObject& shadow : shadows_)
    Require(shadow.pending_callbacks == 0, "each finalizer and cleaner to run exactly once");
  Require(listener.bytes == 0, "0 live bytes after all roots were cleared");
  Require(GetNativeHeap(heap).spaces.pool.used_bytes() == 0,
          "no page in use after all roots were cleared");
  Require(GetNativeHeap(heap).host.weak_table().size() == 0,
          "an empty weak table after all roots were cleared");
}

}  // namespace lifeline::stress
