#include "tools/inputs/churn/churn.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "tools/inputs/churn/churn_plan.h"
#include "tools/inputs/workloads/random.h"
#include "tools/inputs/workloads/workload.h"

namespace lifeline::tools {
namespace {

using Object = ObjectGraph::Object;
using Descriptor = ObjectGraph::Descriptor;

// One in this many new parts survives and replaces its original.
constexpr uint32_t kSurvivalDivisor = 8;
// When parts are replaced oldest first, the survivors are allocated consecutively at the start of
// each round of this many bytes.
constexpr uint64_t kRoundBytes = kMiB;
constexpr uint32_t kArrayDataOffset = ArrayDataOffset(sizeof(Ref));

struct HeapClasses {
  std::vector<Class> instances;  // Indexed by descriptor.
  ArrayClass references;
  ArrayClass primitives;
};

// Builds one thread's copy of the dump's heap, and then replaces its parts according to a model.
template <typename Mutator>
class ChurnMutator {
 public:
  ChurnMutator(Mutator& mutator, const ChurnPlan& plan, const HeapClasses& classes,
               const ChurnModel& model, WorkerContext& worker)
      : mutator_(mutator),
        plan_(plan),
        graph_(plan.graph),
        classes_(classes),
        model_(model),
        worker_(worker),
        random_(worker.index() + 1),
        scope_(mutator),
        roots_(scope_.Slots(2)) {}

  void Run() {
    BuildStartingHeap();
    std::vector<CopyJob> jobs(model_.interleaved_parts);
    for (CopyJob& job : jobs) job.slots = scope_.Slots(2 * plan_.max_part_depth);
    worker_.BeginMeasuredWork(mutator_);
    while (!worker_.IsDone()) {
      for (CopyJob& job : jobs) job.path.empty() ? StartCopy(job) : ContinueCopy(job);
    }
    worker_.EndMeasuredWork(roots_);
  }

 private:
  // The state of a depth-first copy of one part. The original and the copy of path[i] are in the
  // root slots 2i and 2i + 1.
  struct CopyJob {
    struct PathEntry {
      Object object;
      uint32_t next_slot;
    };
    std::vector<PathEntry> path;
    std::span<Ref> slots;
    const ChurnPlan::Part* replaced_part = nullptr;  // Null if the copy dies immediately.
  };

  Ref AllocateObject(Object object) {
    const Descriptor& descriptor = graph_.GetDescriptor(object);
    const Ref allocated =
        !descriptor.is_array
            ? mutator_.New(classes_.instances[graph_.descriptor_indices[object]]).raw()
        : descriptor.reference_slots > 0
            ? mutator_.NewArray(classes_.references, descriptor.reference_slots).raw()
            : mutator_
                  .NewArray(classes_.primitives,
                            std::max<uint64_t>(descriptor.bytes, 16) - kArrayDataOffset)
                  .raw();
    // If the object has room for a serial number, that lets the checksum distinguish its copies.
    ++serial_number_;
    if (descriptor.bytes >=
            GetSlotOffset(object, descriptor.reference_slots) + sizeof(serial_number_) &&
        (!descriptor.is_array || descriptor.reference_slots == 0)) {
      std::memcpy(mutator_.Address(allocated) + descriptor.bytes - sizeof(serial_number_),
                  &serial_number_, sizeof(serial_number_));
    }
    return allocated;
  }
  uint32_t GetSlotOffset(Object object, uint32_t slot) const {
    return (graph_.GetDescriptor(object).is_array ? kArrayDataOffset : kHeaderBytes) +
           slot * sizeof(Ref);
  }
  Ref LoadSlot(Object object, Ref instance, uint32_t slot) {
    return mutator_.Load(instance, Field<Ref>{GetSlotOffset(object, slot)}).raw();
  }
  void StoreSlot(Object object, Ref instance, uint32_t slot, Ref value) {
    graph_.GetDescriptor(object).is_array
        ? mutator_.StoreElement(instance, slot, value)
        : mutator_.Store(instance, Field<Ref>{GetSlotOffset(object, slot)}, value);
  }
  Ref LoadHolder(const ChurnPlan::Part& part) {
    return mutator_.LoadElement(roots_[1], part.holder_index).raw();
  }

  void BuildStartingHeap() {
    HandleScope scope(mutator_);
    const Handle all_objects = scope.Hold(mutator_.NewArray(classes_.references, graph_.size()));
    const auto get_object = [&](Object object) {
      return mutator_.LoadElement(all_objects, object).raw();
    };
    for (Object object = 0; object < graph_.size(); ++object) {
      const Ref allocated = AllocateObject(object);
      mutator_.StoreElement(all_objects, object, allocated);
    }
    for (Object object = 0; object < graph_.size(); ++object) {
      uint32_t slot = 0;
      for (const Object target : graph_.GetEdges(object))
        StoreSlot(object, get_object(object), slot++, get_object(target));
      mutator_.Poll();
    }
    roots_[0] = get_object(graph_.roots[0]);
    roots_[1] = mutator_.NewArray(classes_.references, plan_.holders.size()).raw();
    for (uint32_t i = 0; i < plan_.holders.size(); ++i) {
      mutator_.StoreElement(roots_[1], i, get_object(plan_.holders[i]));
    }
  }

  void StartCopy(CopyJob& job) {
    const bool survives = model_.oldest_first
                              ? allocated_bytes_ % kRoundBytes < kRoundBytes / kSurvivalDivisor
                              : random_.NextBelow(kSurvivalDivisor) == 0;
    const size_t index = survives && model_.oldest_first ? next_oldest_part_++ % plan_.parts.size()
                                                         : random_.NextBelow(plan_.parts.size());
    const ChurnPlan::Part& part = plan_.parts[index];
    job.replaced_part = survives ? &part : nullptr;
    PushObject(job, part.root,
               LoadSlot(plan_.holders[part.holder_index], LoadHolder(part), part.slot));
  }

  void PushObject(CopyJob& job, Object object, Ref old_object) {
    const size_t level = 2 * job.path.size();
    job.path.push_back({object, 0});
    job.slots[level] = old_object;
    job.slots[level + 1] = AllocateObject(object);
    allocated_bytes_ += graph_.GetDescriptor(object).bytes;
    worker_.RecordAllocation(graph_.GetDescriptor(object).bytes);
  }

  // Continues the copy until it has allocated one more object or the part is complete.
  void ContinueCopy(CopyJob& job) {
    while (!job.path.empty()) {
      auto& [object, slot] = job.path.back();
      const std::span<Ref> old_and_new = job.slots.subspan(2 * (job.path.size() - 1), 2);
      for (const std::span<const Object> edges = graph_.GetEdges(object); slot < edges.size();
           ++slot) {
        const Ref value = LoadSlot(object, old_and_new[0], slot);
        if (plan_.is_owned[edges[slot]]) return PushObject(job, edges[slot], value);
        StoreSlot(object, old_and_new[1], slot, value);
      }
      job.path.pop_back();
      LinkFinishedObject(job, old_and_new[1]);
      std::ranges::fill(old_and_new, Ref::kNull);
    }
  }

  // Stores a finished object in its owner. The root of a surviving part goes in the part's holder.
  void LinkFinishedObject(CopyJob& job, Ref finished) {
    if (!job.path.empty()) {
      auto& [owner, slot] = job.path.back();
      StoreSlot(owner, job.slots[2 * job.path.size() - 1], slot++, finished);
    } else if (const ChurnPlan::Part* part = job.replaced_part) {
      StoreSlot(plan_.holders[part->holder_index], LoadHolder(*part), part->slot, finished);
    }
  }

  Mutator& mutator_;
  const ChurnPlan& plan_;
  const ObjectGraph& graph_;
  const HeapClasses& classes_;
  const ChurnModel& model_;
  WorkerContext& worker_;
  workloads::Random random_;
  HandleScope scope_;
  // Slot 0 holds the array of the dump's roots, and slot 1 the array of the parts' holders.
  std::span<Ref> roots_;
  uint64_t allocated_bytes_ = 0;
  uint64_t next_oldest_part_ = 0;
  uint32_t serial_number_ = 0;
};

class ChurnInput : public Input {
 public:
  ChurnInput(const ChurnPlan& plan, const ChurnModel& model) : plan_(plan), model_(model) {
    if (plan_.parts.empty()) {
      throw Error(
          "the dump's app heap has no reachable subgraph that a churn model can replace; take the "
          "dump while the app is in use");
    }
    // The peak allows for the largest parts being under construction at once. It uses the most
    // interleaved model, so that every model gets the same heap limit.
    std::vector<ChurnPlan::Part> largest(kChurnModels.back().interleaved_parts);
    std::ranges::partial_sort_copy(plan_.parts, largest, std::greater(), &ChurnPlan::Part::bytes,
                                   &ChurnPlan::Part::bytes);
    peak_live_bytes_ = plan_.bytes + ArrayBytes(sizeof(Ref), plan_.holders.size());
    for (const ChurnPlan::Part& part : largest) peak_live_bytes_ += part.bytes;
  }

  uint64_t peak_live_bytes() const override { return peak_live_bytes_; }
  std::optional<double> replaceable_share() const override {
    return static_cast<double>(plan_.part_bytes) / plan_.bytes;
  }
  AllocationLimits default_limits() const override {
    return {.total_bytes =
                workloads::kLiveSizeMultiplier * std::max(peak_live_bytes_, kRoundBytes)};
  }

  // A collector sees only an object's size and references, so dump classes that agree in both share
  // one class.
  void DefineClasses(Heap& heap) override {
    classes_.references = heap.DefineArrayClass("java.lang.Object[]", FieldType::kReference);
    classes_.primitives = heap.DefineArrayClass("byte[]", FieldType::kByte);
    classes_.instances.resize(plan_.graph.descriptors.size());
    std::map<std::pair<uint64_t, uint32_t>, Class> defined;
    for (const uint32_t index : plan_.graph.descriptor_indices) {
      const Descriptor& descriptor = plan_.graph.descriptors[index];
      if (descriptor.is_array || classes_.instances[index].bytes != 0) continue;
      const auto [entry, is_new] =
          defined.try_emplace({descriptor.bytes, descriptor.reference_slots});
      if (is_new) entry->second = heap.DefineClass(MakeClassSpec(descriptor));
      classes_.instances[index] = entry->second;
    }
  }

  void Run(Heap& heap, WorkerContext& worker) const override {
    heap.Run([&](auto& mutator) { ChurnMutator(mutator, plan_, classes_, model_, worker).Run(); });
  }

 private:
  static ClassSpec MakeClassSpec(const Descriptor& descriptor) {
    ClassSpec spec{
        fmt::format("Bytes{}References{}", descriptor.bytes, descriptor.reference_slots)};
    for (uint32_t i = 0; kHeaderBytes + i * sizeof(Ref) < descriptor.bytes; ++i) {
      spec.fields.push_back({fmt::format("field{}", i), i < descriptor.reference_slots
                                                            ? FieldType::kReference
                                                            : FieldType::kInt});
    }
    return spec;
  }

  const ChurnPlan& plan_;
  ChurnModel model_;
  uint64_t peak_live_bytes_ = 0;
  HeapClasses classes_;
};

}  // namespace

const ChurnModel& FindChurnModel(std::string_view name) {
  const auto* model = std::ranges::find(kChurnModels, name, &ChurnModel::name);
  if (model != kChurnModels.end()) return *model;
  throw UsageError(
      fmt::format("'{}' is not a churn model; choose ordered, random or interleaved", name));
}

std::unique_ptr<Input> MakeChurnInput(const ChurnPlan& plan, const ChurnModel& model) {
  return std::make_unique<ChurnInput>(plan, model);
}

}  // namespace lifeline::tools
