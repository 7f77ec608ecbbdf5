#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace lifeline::test {

// Builds HPROF dumps for tests. It follows the format's specification and shares no code with the
// reader.
class DumpBuilder {
 public:
  enum Type : uint8_t { kObject = 2, kBoolean = 4, kChar = 5, kByte = 8, kInt = 10, kLong = 11 };
  using Fields = std::vector<std::pair<std::string, Type>>;

  explicit DumpBuilder(int id_size) : id_size_(id_size) {}

  static std::string EncodeNumber(uint64_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
  }
  // 8-byte ids are scrambled over all 64 bits, so they are not in ascending order.
  std::string EncodeId(uint64_t id) const {
    return EncodeNumber(id_size_ == 8 ? id * 0x9e3779b97f4a7c15 : id, id_size_);
  }

  void AddClass(uint64_t id, const std::string& name, uint64_t super, const Fields& fields = {},
                uint64_t static_reference = 0) {
    const std::string name_id = AddString(name);
    records_ +=
        EncodeRecord(0x02, EncodeNumber(id, 4) + EncodeId(id) + EncodeNumber(0, 4) + name_id);
    heap_ += EncodeObjectHeader(0x20, id) + EncodeId(super) + std::string(5 * id_size_ + 4, '\0') +
             EncodeNumber(0, 2) + EncodeNumber(1, 2) + AddString("instance") +
             EncodeNumber(kObject, 1) + EncodeId(static_reference) + EncodeNumber(fields.size(), 2);
    for (const auto& [field, type] : fields) heap_ += AddString(field) + EncodeNumber(type, 1);
  }
  void AddInstance(uint64_t id, uint64_t type, const std::string& fields) {
    heap_ +=
        EncodeObjectHeader(0x21, id) + EncodeId(type) + EncodeNumber(fields.size(), 4) + fields;
  }
  void AddObjectArray(uint64_t id, uint64_t type, const std::vector<uint64_t>& elements) {
    heap_ += EncodeObjectHeader(0x22, id) + EncodeNumber(elements.size(), 4) + EncodeId(type);
    for (const uint64_t element : elements) heap_ += EncodeId(element);
  }
  void AddByteArray(uint64_t id, uint32_t length) {
    heap_ += EncodeObjectHeader(0x23, id) + EncodeNumber(length, 4) + EncodeNumber(kByte, 1) +
             std::string(length, 'x');
  }
  void AddRoot(uint8_t tag, uint64_t id, int extra_bytes = 0) {
    heap_ += EncodeNumber(tag, 1) + EncodeId(id) + std::string(extra_bytes, '\0');
  }
  void BeginHeap(const std::string& name) {
    heap_ += EncodeNumber(0xfe, 1) + EncodeNumber(name[0], 4) + AddString(name);
  }
  void EndSegment() { records_ += EncodeRecord(0x1c, std::exchange(heap_, "")); }

  std::string Finish() {
    EndSegment();
    return std::string("JAVA PROFILE 1.0.") + (id_size_ == 4 ? '3' : '2') + '\0' +
           EncodeNumber(id_size_, 4) + EncodeNumber(0, 8) + records_ + EncodeRecord(0x2c, "");
  }

 private:
  static std::string EncodeRecord(uint8_t tag, const std::string& body) {
    return EncodeNumber(tag, 1) + EncodeNumber(0, 4) + EncodeNumber(body.size(), 4) + body;
  }
  std::string EncodeObjectHeader(uint8_t tag, uint64_t id) const {
    return EncodeNumber(tag, 1) + EncodeId(id) + EncodeNumber(0, 4);
  }
  std::string AddString(const std::string& text) {
    records_ += EncodeRecord(0x01, EncodeId(++string_count_) + text);
    return EncodeId(string_count_);
  }

  int id_size_;
  uint64_t string_count_ = 0;
  std::string records_;
  std::string heap_;
};

// Returns a dump in which a root array references two nodes. Each owns a 100-byte array, and both
// reference a third node. A fourth node is only weakly reachable. As in ART's dumps, some classes
// appear after their instances.
inline std::string BuildSmallDump(int id_size) {
  DumpBuilder dump(id_size);
  dump.AddClass(1, "java/lang/Object", 0);
  dump.AddClass(3, "[Lapp/Node;", 1);
  dump.AddClass(4, "java/lang/ref/Reference", 1, {{"referent", DumpBuilder::kObject}}, 30);
  dump.AddRoot(0x03, 10, 8);
  dump.BeginHeap("zygote");
  dump.AddObjectArray(10, 3, {11, 0, 12, 999});
  dump.EndSegment();
  dump.BeginHeap("app");
  const auto node = [&](uint64_t id, uint64_t next, uint64_t data) {
    dump.AddInstance(id, 2,
                     dump.EncodeId(next) + DumpBuilder::EncodeNumber(7, 8) + dump.EncodeId(data));
  };
  node(12, 13, 22);
  node(11, 13, 21);
  node(13, 0, 0);
  node(14, 13, 0);
  dump.AddByteArray(21, 100);
  dump.AddByteArray(22, 100);
  dump.AddInstance(30, 4, dump.EncodeId(14));
  dump.AddClass(2, "app/Node", 1,
                {{"next", DumpBuilder::kObject},
                 {"key", DumpBuilder::kLong},
                 {"data", DumpBuilder::kObject}});
  return dump.Finish();
}

}  // namespace lifeline::test
