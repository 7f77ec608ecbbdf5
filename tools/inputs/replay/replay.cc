#include "tools/inputs/replay/replay.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "tools/formats/trace/reader.h"
#include "tools/harness/graph_digest.h"
#include "tools/inputs/replay/class_map.h"

namespace lifeline::replay {
namespace {

using trace::Op;

// Replays a trace's events on one thread. The trace's slots are that thread's only roots. The error
// messages are constants, so that the measured loop keeps no values in registers for them.
template <typename Mutator>
class Replayer {
 public:
  Replayer(Mutator& mutator, const ClassMap& classes, const trace::Reader& reader,
           tools::WorkerContext& worker)
      : mutator_(mutator),
        classes_(classes),
        reader_(reader),
        worker_(worker),
        scope_(mutator),
        slots_(scope_.Slots(reader.header().slot_count)) {}

  std::span<const Ref> roots() const { return slots_; }

  // The block is passed by value so that the pointers to its columns stay in registers.
  void ReplayBlock(const trace::Block block) {
    for (size_t i = 0; i < block.size; ++i) {
      mutator_.Poll();
      ReplayEvent(block[i]);
    }
  }

 private:
  [[gnu::always_inline]] void ReplayEvent(const trace::Event event) {
    Ref& slot_a = slots_[event.a];
    const uint32_t operand = event.operand;
    switch (event.op) {
      case Op::kNewObject:
        return NewObject(slot_a, classes_.GetByIndex(event.b));
      case Op::kNewArray:
        return NewArray(slot_a, classes_.GetByIndex(event.b), operand);
      case Op::kNewString:
      case Op::kNewWideString:
        return NewString(slot_a, operand, event.op == Op::kNewString);
      case Op::kLoadField:
        slot_a = mutator_.Load(slots_[event.b], GetTargetField(event)).raw();
        return;
      case Op::kLoadElement:
        slot_a = mutator_.LoadElement(GetTargetReferenceArray(event), operand).raw();
        return;
      case Op::kStoreField:
        return mutator_.Store(slots_[event.b], GetTargetField(event), slot_a);
      case Op::kStoreElement:
        return mutator_.StoreElement(GetTargetReferenceArray(event), operand, slot_a);
      case Op::kRead:
        return ReadByte(GetTargetObject(event), kClassWordOffset);
      case Op::kReadElement:
        return ReadElement(event);
      case Op::kClear:
        slot_a = Ref::kNull;
        return;
    }
    std::unreachable();  // The reader has validated the opcode.
  }

  // Each object gets a payload that depends on its position in the trace, so that a lost, stale or
  // misplaced page changes the checksum.
  uint32_t GeneratePayload() { return ++payload_count_ * 0x9e3779b1; }
  void WriteWord(Ref object, uint32_t offset, uint32_t word) {
    *reinterpret_cast<uint32_t*>(mutator_.Address(object) + offset) = word;
  }

  void NewObject(Ref& slot, const ReplayClass& type) {
    slot = mutator_.New({type.word, type.instance_bytes}).raw();
    if (type.payload_offset != 0) WriteWord(slot, type.payload_offset, GeneratePayload());
    worker_.RecordAllocation(type.instance_bytes);
  }

  void NewArray(Ref& slot, const ReplayClass& type, uint32_t length) {
    slot =
        mutator_.NewArray({type.word, type.element_bytes, !type.is_reference_array}, length).raw();
    if (!type.is_reference_array && length > 0) {
      const uint32_t payload = GeneratePayload();
      const uint32_t offset = ArrayDataOffset(type.element_bytes);
      std::memset(mutator_.Address(slot) + offset, static_cast<int>(payload >> 24 | 1),
                  size_t{length} * type.element_bytes);
      WriteWord(slot, offset, payload);
    }
    worker_.RecordAllocation(ArrayBytes(type.element_bytes, length));
  }

  void NewString(Ref& slot, uint32_t length, bool compressed) {
    slot = mutator_.NewBlankString(length, compressed).raw();
    const uint32_t payload = GeneratePayload();
    WriteWord(slot, kLengthOffset + 4, payload);  // ART's field for the cached hash code.
    std::memset(mutator_.Address(slot) + kStringDataOffset, static_cast<int>(payload >> 25 | 1),
                size_t{length} << (compressed ? 0 : 1));
    worker_.RecordAllocation(StringBytes(length, compressed));
  }

  void ReadByte(Ref object, size_t offset) { LoadOnce(mutator_.Address(object) + offset); }

  void ReadElement(const trace::Event& event) {
    const Ref array = GetTargetObject(event);
    const uint32_t element_bytes = GetClass(array).element_bytes;
    if (element_bytes == 0 || event.operand >= mutator_.Length(array)) [[unlikely]] {
      reader_.FailCorrupt("an event reads an array element that its object does not have");
    }
    ReadByte(array, ArrayDataOffset(element_bytes) + size_t{event.operand} * element_bytes);
  }

  const ReplayClass& GetClass(Ref object) const {
    return classes_.GetByClassWord(mutator_.ClassWord(object));
  }

  Ref GetTargetObject(const trace::Event& event) const {
    const Ref object = slots_[event.b];
    if (object == Ref::kNull) [[unlikely]] {
      reader_.FailCorrupt("an event dereferences a slot that is null");
    }
    return object;
  }

  Field<Ref> GetTargetField(const trace::Event& event) const {
    const ReplayClass& type = GetClass(GetTargetObject(event));
    if (event.operand >= type.reference_field_count) [[unlikely]] {
      reader_.FailCorrupt("an event accesses a reference field that its object does not have");
    }
    return classes_.GetReferenceField(type, event.operand);
  }

  Ref GetTargetReferenceArray(const trace::Event& event) const {
    const Ref array = GetTargetObject(event);
    if (!GetClass(array).is_reference_array || event.operand >= mutator_.Length(array))
        [[unlikely]] {
      reader_.FailCorrupt("an event accesses a reference element that its object does not have");
    }
    return array;
  }

  Mutator& mutator_;
  const ClassMap& classes_;
  const trace::Reader& reader_;
  tools::WorkerContext& worker_;
  HandleScope scope_;
  const std::span<Ref> slots_;
  uint32_t payload_count_ = 0;
};

// Reading and decompressing a block takes too long to delay a safepoint, so it happens in a
// NativeRegion.
const trace::Block* ReadNextBlock(MutatorBase& mutator, trace::Reader& reader) {
  const NativeRegion native(mutator);
  return reader.Next();
}

void UpdateLiveBytesError(uint64_t replayed_bytes, uint64_t recorded_bytes,
                          tools::WorkerResult& result) {
  const double difference =
      static_cast<double>(replayed_bytes) - static_cast<double>(recorded_bytes);
  const double error =
      std::abs(difference) / static_cast<double>(std::max<uint64_t>(recorded_bytes, 1));
  result.live_bytes_error = std::max(result.live_bytes_error.value_or(0), error);
}

class TraceInput : public tools::Input {
 public:
  explicit TraceInput(const std::filesystem::path& path)
      : path_(path), header_(trace::Reader(path).header()) {}

  uint64_t peak_live_bytes() const override { return header_.peak_live_bytes; }
  void DefineClasses(Heap& heap) override { classes_ = ClassMap(heap, header_.classes); }

  void Run(Heap& heap, tools::WorkerContext& worker) const override {
    trace::Reader reader(path_);
    if (reader.header() != header_)
      reader.FailCorrupt("its header changed after the file was opened");
    heap.Run([&](auto& mutator) {
      Replayer replayer(mutator, classes_, reader, worker);
      bool is_measuring = false;
      while (!is_measuring || !worker.IsDone()) {
        const trace::Block* const block = ReadNextBlock(mutator, reader);
        if (block == nullptr) break;
        replayer.ReplayBlock(*block);
        if (is_measuring) worker.result().event_count += block->size;
        if (block->mark != trace::Mark::kNone && heap.options().verify) {
          UpdateLiveBytesError(tools::CountReachableBytes(mutator, replayer.roots()),
                               block->live_bytes, worker.result());
        }
        if (block->mark == trace::Mark::kStartingHeap) {
          worker.BeginMeasuredWork(mutator);
          is_measuring = true;
        }
      }
      worker.EndMeasuredWork(replayer.roots());
    });
  }

 private:
  std::filesystem::path path_;
  trace::Header header_;
  ClassMap classes_;
};

}  // namespace

std::unique_ptr<tools::Input> OpenTrace(const std::filesystem::path& path) {
  return std::make_unique<TraceInput>(path);
}

}  // namespace lifeline::replay
