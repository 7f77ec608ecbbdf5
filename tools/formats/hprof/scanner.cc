#include "tools/formats/hprof/scanner.h"

#include <fmt/core.h>

#include <algorithm>

namespace lifeline::tools::hprof {
namespace {

class Scanner {
 public:
  Scanner(BinaryReader& reader, Visitor& visitor) : reader_(reader), visitor_(visitor) {}

  std::string ReadHeader() {
    constexpr std::string_view kRemedy =
        "make one with `am dumpheap` or `jcmd PID GC.heap_dump`, or a trace with `lifeline record`";
    if (!reader_.ConsumePrefix(kMagic)) reader_.Fail("this is not an HPROF heap dump", kRemedy);
    const char minor = static_cast<char>(reader_.ReadU8());
    if (minor < '1' || minor > '3' || reader_.ReadU8() != 0) {
      reader_.Fail("the HPROF version is not 1.0.1, 1.0.2 or 1.0.3", kRemedy);
    }
    reader_.StartRecord();
    reader_.set_id_size(reader_.ReadU32());
    if (reader_.id_size() != 4 && reader_.id_size() != 8) {
      reader_.FailCorrupt(
          fmt::format("the id size is {} bytes, expected 4 or 8", reader_.id_size()));
    }
    reader_.Skip(8);  // The dump's timestamp.
    return std::string("1.0.") + minor;
  }

  void ReadRecords() {
    for (reader_.StartRecord(); reader_.HasBytes(1); reader_.StartRecord()) {
      const auto tag = static_cast<Record>(reader_.ReadU8());
      reader_.Skip(4);  // The record's timestamp.
      const uint32_t length = reader_.ReadU32();
      record_end_ = reader_.offset() + length;
      ReadRecord(tag);
      CheckRecordHasBytes(0);
      reader_.Skip(record_end_ - reader_.offset());
    }
    if (!dump_complete_) reader_.FailTruncated();
  }

 private:
  void ReadRecord(Record tag) {
    switch (tag) {
      case Record::kString:
        return ReadString();
      case Record::kLoadClass: {
        reader_.Skip(4);
        const uint64_t class_id = ReadIdAndSkipSerial();
        return visitor_.OnClassName(class_id, reader_.ReadId());
      }
      case Record::kHeapDump:
      case Record::kHeapDumpSegment:
        if (dump_complete_)
          reader_.Fail("a second heap dump starts here", "keep one dump in a file");
        while (reader_.offset() < record_end_) ReadItem();
        dump_complete_ = tag == Record::kHeapDump;
        return;
      case Record::kHeapDumpEnd:
        dump_complete_ = true;
        return;
      default:
        return;
    }
  }

  void ReadString() {
    const uint64_t id = reader_.ReadId();
    CheckRecordHasBytes(0);
    const size_t size = std::min<uint64_t>(record_end_ - reader_.offset(), kMaxNameBytes);
    visitor_.OnString(id, {reinterpret_cast<const char*>(reader_.ReadBytes(size)), size});
  }

  void ReadItem() {
    reader_.StartRecord();
    const uint8_t tag = reader_.ReadU8();
    switch (static_cast<Item>(tag)) {
      case Item::kInstance:
        return ReadInstance();
      case Item::kObjectArray:
        return ReadObjectArray();
      case Item::kPrimitiveArray:
        return ReadPrimitiveArray(/*has_data=*/true);
      case Item::kPrimitiveArrayNoData:
        return ReadPrimitiveArray(/*has_data=*/false);
      case Item::kClass:
        return ReadClass();
      case Item::kHeapInfo:
        reader_.Skip(4);
        return visitor_.OnHeap(reader_.ReadId());
      case Item::kUnreachable:
        return reader_.Skip(reader_.id_size());
      case Item::kRootUnknown:
        return ReadRoot("unknown", 0);
      case Item::kRootJniGlobal:
        return ReadRoot("JNI global", reader_.id_size());
      case Item::kRootJniLocal:
        return ReadRoot("JNI local", 8);
      case Item::kRootJavaFrame:
        return ReadRoot("Java frame", 8);
      case Item::kRootNativeStack:
        return ReadRoot("native stack", 4);
      case Item::kRootStickyClass:
        return ReadRoot("sticky class", 0);
      case Item::kRootThreadBlock:
        return ReadRoot("thread block", 4);
      case Item::kRootMonitorUsed:
        return ReadRoot("monitor", 0);
      case Item::kRootThreadObject:
        return ReadRoot("thread", 8);
      case Item::kRootInternedString:
        return ReadRoot("interned string", 0);
      case Item::kRootFinalizing:
        return ReadRoot("finalizing", 0);
      case Item::kRootDebugger:
        return ReadRoot("debugger", 0);
      case Item::kRootReferenceCleanup:
        return ReadRoot("reference cleanup", 0);
      case Item::kRootVmInternal:
        return ReadRoot("VM internal", 0);
      case Item::kRootJniMonitor:
        return ReadRoot("JNI monitor", 8);
    }
    reader_.FailCorrupt(fmt::format("unknown heap record {:#04x}", tag));
  }

  void ReadRoot(std::string_view kind, uint32_t extra_bytes) {
    visitor_.OnRoot(reader_.ReadId(), kind);
    reader_.Skip(extra_bytes);
  }

  void ReadInstance() {
    const uint64_t id = ReadIdAndSkipSerial();
    const uint64_t class_id = reader_.ReadId();
    const uint32_t size = reader_.ReadU32();
    CheckRecordHasBytes(size);
    reader_.CheckLimit(size, kMaxInstanceBytes, "bytes of fields in one object");
    visitor_.OnInstance(id, class_id, {reader_.ReadBytes(size), size});
  }

  void ReadObjectArray() {
    const uint64_t id = ReadIdAndSkipSerial();
    const uint32_t length = reader_.ReadU32();
    const uint64_t class_id = reader_.ReadId();
    uint64_t remaining_bytes = uint64_t{length} * reader_.id_size();
    CheckRecordHasBytes(remaining_bytes);
    visitor_.OnObjectArray(id, class_id, length);
    while (remaining_bytes > 0) {
      const size_t size = std::min<uint64_t>(remaining_bytes, BinaryReader::kMaxReadBytes);
      visitor_.OnElements({reader_.ReadBytes(size), size});
      remaining_bytes -= size;
    }
  }

  void ReadPrimitiveArray(bool has_data) {
    const uint64_t id = ReadIdAndSkipSerial();
    const uint32_t length = reader_.ReadU32();
    const Type type = ReadType();
    if (type == Type::kObject) reader_.FailCorrupt("a primitive array holds references");
    const uint64_t size = has_data ? uint64_t{length} * SizeOf(type, 0) : 0;
    CheckRecordHasBytes(size);
    visitor_.OnPrimitiveArray(id, type, length);
    reader_.Skip(size);
  }

  void ReadClass() {
    ClassRecord record;
    record.id = ReadIdAndSkipSerial();
    record.super_id = reader_.ReadId();
    // The class loader, signers and protection domain are followed by two reserved ids and the VM's
    // instance size.
    for (int i = 0; i < 3; ++i) record.references.push_back(reader_.ReadId());
    reader_.Skip(2 * reader_.id_size() + 4);
    // The constant pool, whose entries are keyed by a 2-byte index, is followed by the static
    // fields, which are keyed by a name id.
    for (const uint32_t key_size : {2U, reader_.id_size()}) {
      for (uint16_t count = reader_.ReadU16(); count > 0; --count) {
        reader_.Skip(key_size);
        if (const Type type = ReadType(); type == Type::kObject) {
          record.references.push_back(reader_.ReadId());
        } else {
          reader_.Skip(SizeOf(type, 0));
        }
      }
    }
    for (uint16_t count = reader_.ReadU16(); count > 0; --count) {
      record.fields.push_back({reader_.ReadId(), ReadType()});
    }
    visitor_.OnClass(record);
  }

  // Reads an id, and skips the stack trace serial number that follows it.
  uint64_t ReadIdAndSkipSerial() {
    return reader_.DecodeId(reader_.ReadBytes(reader_.id_size() + 4));
  }

  Type ReadType() {
    const auto type = static_cast<Type>(reader_.ReadU8());
    if (type != Type::kObject && (type < Type::kBoolean || type > Type::kLong)) {
      reader_.FailCorrupt(fmt::format("unknown type {}", static_cast<int>(type)));
    }
    return type;
  }

  void CheckRecordHasBytes(uint64_t bytes) const {
    if (reader_.offset() + bytes > record_end_)
      reader_.FailCorrupt(
          fmt::format("a record extends beyond its declared end at offset {}", record_end_));
  }

  BinaryReader& reader_;
  Visitor& visitor_;
  uint64_t record_end_ = 0;  // The end offset of the current top-level record.
  bool dump_complete_ = false;
};

}  // namespace

std::string ScanDump(BinaryReader& reader, Visitor& visitor) {
  reader.Rewind();
  Scanner scanner(reader, visitor);
  std::string version = scanner.ReadHeader();
  scanner.ReadRecords();
  return version;
}

}  // namespace lifeline::tools::hprof
