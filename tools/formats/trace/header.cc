#include "tools/formats/trace/header.h"

#include <string>

#include "lifeline/error.h"
#include "tools/formats/trace/event.h"

namespace lifeline::trace {
namespace {

// The recorder's agent compiles this file too, and does not use fmt.
[[noreturn]] void ThrowLimitExceeded(const std::string& item_name, size_t count, size_t limit) {
  throw Error("too many " + item_name + ": " + std::to_string(count) + ", but the limit is " +
              std::to_string(limit));
}

class Encoder {
 public:
  template <typename T>
  void CodeValue(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void CodeString(std::string_view text) {
    text = text.substr(0, UINT16_MAX);
    CodeValue(static_cast<uint16_t>(text.size()));
    bytes_ += text;
  }
  template <typename T>
  void CodeCount(const std::vector<T>& items) {
    if (items.size() > UINT16_MAX)
      ThrowLimitExceeded("classes or fields", items.size(), UINT16_MAX);
    CodeValue(static_cast<uint16_t>(items.size()));
  }

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : remaining_(bytes) {}

  template <typename T>
  void CodeValue(T& value) {
    ConsumeBytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  void CodeString(std::string& text) {
    uint16_t size = 0;
    CodeValue(size);
    text = ConsumeBytes(size);
  }
  template <typename T>
  void CodeCount(std::vector<T>& items) {
    uint16_t count = 0;
    CodeValue(count);
    item_count_ += count;
    constexpr size_t kMaxItems = kMaxClasses + kMaxTotalFields;
    if (item_count_ > kMaxItems) ThrowLimitExceeded("fields and classes", item_count_, kMaxItems);
    items.resize(count);
  }

  bool at_end() const { return remaining_.empty(); }

 private:
  std::string_view ConsumeBytes(size_t size) {
    if (size > remaining_.size()) {
      throw Error("its header needs " + std::to_string(size) + " more bytes, but has " +
                  std::to_string(remaining_.size()));
    }
    const std::string_view consumed = remaining_.substr(0, size);
    remaining_.remove_prefix(size);
    return consumed;
  }

  std::string_view remaining_;
  size_t item_count_ = 0;
};

// Defines the serialized form of the header. `coder` is an Encoder or a Decoder.
void CodeHeader(auto& coder, auto& header) {
  coder.CodeValue(header.peak_live_bytes);
  coder.CodeValue(header.starting_bytes);
  coder.CodeValue(header.allocated_bytes);
  coder.CodeValue(header.event_count);
  coder.CodeValue(header.snapshot_count);
  coder.CodeValue(header.slot_count);
  coder.CodeCount(header.classes);
  for (auto& klass : header.classes) {
    coder.CodeString(klass.name);
    coder.CodeValue(klass.kind);
    coder.CodeValue(klass.element);
    coder.CodeValue(klass.superclass);
    coder.CodeCount(klass.fields);
    for (auto& field : klass.fields) {
      coder.CodeString(field.name);
      coder.CodeValue(field.type);
    }
  }
}

void CheckClass(const Class& klass, std::span<const Class> preceding) {
  const auto fail = [&](const std::string& problem) {
    throw Error("class " + std::to_string(preceding.size()) + " " + problem);
  };
  bool is_valid = klass.kind <= ClassKind::kString && klass.element <= FieldType::kByte;
  for (const Field& field : klass.fields) is_valid &= field.type <= FieldType::kByte;
  if (!is_valid) fail("has an unknown kind, element type or field type");
  const bool inherits = klass.superclass != kNoSuperclass;
  if (klass.kind != ClassKind::kInstance && (inherits || !klass.fields.empty())) {
    fail("is an array or string class, but has fields or a superclass");
  }
  if (inherits && (klass.superclass >= preceding.size() ||
                   preceding[klass.superclass].kind != ClassKind::kInstance)) {
    fail("has superclass " + std::to_string(klass.superclass) +
         ", which is not an earlier instance class");
  }
}

void CheckClasses(std::span<const Class> classes) {
  struct Inherited {
    size_t fields = 0;
    size_t classes = 0;
  };
  std::vector<Inherited> inheritable;
  size_t total_fields = 0;
  for (const Class& klass : classes) {
    CheckClass(klass, classes.first(inheritable.size()));
    const Inherited inherited =
        klass.superclass == kNoSuperclass ? Inherited{} : inheritable[klass.superclass];
    if (inherited.classes > kMaxSuperclasses) {
      ThrowLimitExceeded("superclasses of one class", inherited.classes, kMaxSuperclasses);
    }
    inheritable.push_back({inherited.fields + klass.fields.size(), inherited.classes + 1});
    total_fields += inheritable.back().fields;
    if (inheritable.back().fields > kMaxFieldsPerClass) {
      ThrowLimitExceeded("fields in one class", inheritable.back().fields, kMaxFieldsPerClass);
    }
    if (total_fields > kMaxTotalFields) {
      ThrowLimitExceeded("fields in all classes", total_fields, kMaxTotalFields);
    }
  }
}

}  // namespace

std::string EncodeHeader(const Header& header) {
  Encoder encoder;
  CodeHeader(encoder, header);
  return std::move(encoder.bytes());
}

Header DecodeHeader(std::string_view bytes) {
  Decoder decoder(bytes);
  Header header;
  CodeHeader(decoder, header);
  if (!decoder.at_end()) throw Error("its header has trailing bytes after the class table");
  if (header.slot_count == 0 || header.slot_count > kMaxSlots) {
    throw Error("its slot count is " + std::to_string(header.slot_count) + ", expected 1 to " +
                std::to_string(kMaxSlots));
  }
  CheckClasses(header.classes);
  return header;
}

TypeLayout ComputeLayout(const Class& klass, std::span<const TypeLayout> preceding) {
  TypeLayout layout =
      klass.superclass == kNoSuperclass ? TypeLayout{} : preceding[klass.superclass];
  layout.kind = klass.kind;
  layout.element = klass.element;
  std::vector<FieldType> types;
  for (const Field& field : klass.fields) {
    types.push_back(field.type);
    if (field.type == FieldType::kReference) ++layout.reference_fields;
  }
  layout.fields_end = LayOutFields(types, layout.fields_end).end;
  return layout;
}

std::vector<TypeLayout> ComputeLayouts(std::span<const Class> classes) {
  std::vector<TypeLayout> layouts;
  for (const Class& klass : classes) layouts.push_back(ComputeLayout(klass, layouts));
  return layouts;
}

}  // namespace lifeline::trace
