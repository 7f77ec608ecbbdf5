#include "tools/recorder/agent/class_catalog.h"

#include <algorithm>
#include <string>

#include "lifeline/error.h"
#include "tools/support/java_names.h"

namespace lifeline::recorder {
namespace {

using trace::ClassKind;

// `descriptor` is the first letter of a JVM field descriptor.
FieldType GetFieldType(char descriptor) {
  using enum FieldType;
  constexpr FieldType kTypes[] = {kLong, kDouble, kInt, kFloat, kChar, kShort, kBoolean, kByte};
  const size_t index = std::string_view("JDIFCSZB").find(descriptor);
  return index == std::string_view::npos ? kReference : kTypes[index];
}

// Returns the name in source form, without the address that HotSpot appends to a hidden class.
std::string GetTraceClassName(std::string_view jvm_name) {
  std::string name = tools::ConvertToSourceName(jvm_name);
  if (const size_t address = name.rfind("+0x"); address != std::string::npos) {
    name.erase(address, name.find('[', address) - address);
  }
  return name;
}

// Epsilon does not process references, so these lists of pending cleanups would grow forever.
bool IsCleanupList(std::string_view klass, std::string_view field) {
  return (klass == "java/lang/ref/Finalizer" || klass == "jdk/internal/ref/Cleaner" ||
          klass == "jdk/internal/ref/PhantomCleanable") &&
         (field == "next" || field == "prev");
}

}  // namespace

std::optional<uint32_t> ClassInfo::FindReferenceIndex(std::string_view owner,
                                                      std::string_view field) const {
  // Bytecode may name a static field through a subclass, so `owner` is not matched for statics, and
  // the instance fields of java.lang.Class are not searched.
  const bool is_static = is_mirror && owner != "java/lang/Class";
  if (is_static && jvm_name == "java/lang/Class") return std::nullopt;
  const ClassInfo* info = this;
  while (!is_static && info != nullptr && info->jvm_name != owner) info = info->superclass;
  for (; info != nullptr; info = is_static ? nullptr : info->superclass) {
    const auto found = std::ranges::find(info->own_references, field);
    if (found != info->own_references.end()) {
      return info->offsets.size() - (info->own_references.end() - found);
    }
  }
  return std::nullopt;
}

ClassCatalog::ClassCatalog(const HotSpot& vm) : vm_(vm) {
  RegisterClass({}, {.name = trace::kRootTableName, .kind = ClassKind::kArray});
}

ObjectDescription ClassCatalog::Describe(Oop object) {
  const ClassInfo& info = GetClassInfo(vm_.GetKlass(object));
  if (info.layout.kind == ClassKind::kArray) return {&info, HotSpot::GetArrayLength(object)};
  if (info.is_mirror) return {GetMirrorClassInfo(object, info)};
  // A string that is still being constructed has no characters.
  const Oop characters =
      info.layout.kind == ClassKind::kString ? GetCharacterArray(object) : nullptr;
  if (characters == nullptr) return {&info};
  const bool wide = ReadValue<bool>(object, string_coder_offset_);
  return {&info, HotSpot::GetArrayLength(characters) / (wide ? 2 : 1), wide};
}

size_t ClassCatalog::ComputeHotSpotSize(Oop object, const ObjectDescription& description) const {
  const ClassInfo& info = *description.klass;
  if (info.layout.kind == ClassKind::kArray) {
    return RoundUp(
        HotSpot::kArrayDataOffset + size_t{description.length} * SizeOf(info.layout.element), 8);
  }
  return info.is_mirror ? vm_.GetMirrorSize(object) : info.hotspot_bytes;
}

const ClassInfo& ClassCatalog::GetClassInfo(Klass klass) {
  auto& [cached_klass, info] =
      klass_cache_[reinterpret_cast<uintptr_t>(klass) / 256 % klass_cache_.size()];
  if (cached_klass != klass) {
    const auto cached = by_klass_.find(klass);
    info = cached != by_klass_.end() ? cached->second : by_klass_[klass] = &AddClass(klass);
    cached_klass = klass;
  }
  return *info;
}

// As in ART, static fields are part of the class object, so each such object needs a class of its
// own in the trace.
const ClassInfo* ClassCatalog::GetMirrorClassInfo(Oop mirror, const ClassInfo& plain_mirror) {
  const Klass klass = vm_.GetMirroredInstanceKlass(mirror);
  if (klass == nullptr) return &plain_mirror;
  const ClassInfo*& cached = by_mirrored_klass_[klass];
  if (cached != nullptr) return cached;
  ClassInfo info = plain_mirror;
  info.jvm_name = vm_.GetClassName(klass);
  info.superclass = &plain_mirror;
  info.own_references.clear();
  trace::Class entry{.name = "java.lang.Class<" + GetTraceClassName(info.jvm_name) + ">",
                     .superclass = plain_mirror.index};
  AddFields(klass, true, info, entry);
  cached = entry.fields.empty() ? &plain_mirror : &RegisterClass(std::move(info), std::move(entry));
  return cached;
}

const ClassInfo& ClassCatalog::AddClass(Klass klass) {
  ClassInfo info;
  const std::string_view name = info.jvm_name = vm_.GetClassName(klass);
  trace::Class entry{.name = GetTraceClassName(name)};
  if (name[0] == '[') {
    entry.kind = ClassKind::kArray;
    entry.element = GetFieldType(name[1]);
    return RegisterClass(std::move(info), std::move(entry));
  }
  info.hotspot_bytes = vm_.GetInstanceSize(klass);
  if (name == "java/lang/String") {
    entry.kind = ClassKind::kString;
    for (const HotSpot::Field& field : vm_.GetFields(klass)) {
      if (field.name == "value") string_value_offset_ = field.offset;
      if (field.name == "coder") string_coder_offset_ = field.offset;
    }
    return RegisterClass(std::move(info), std::move(entry));
  }
  if (const Klass superclass = vm_.GetSuperclass(klass)) {
    info.superclass = &GetClassInfo(superclass);
    info.offsets = info.superclass->offsets;
    entry.superclass = info.superclass->index;
  }
  AddFields(klass, false, info, entry);
  if (name == "java/lang/Class") {
    info.is_mirror = true;
    entry.fields.push_back({"<constants>"});
    info.own_references.emplace_back("<constants>");
    info.offsets.push_back(ClassInfo::kConstants);
  } else if (name == "java/lang/ref/WeakReference" || name == "java/lang/ref/PhantomReference" ||
             name == "java/lang/ref/FinalReference") {
    info.offsets[*info.FindReferenceIndex(name, "referent")] = ClassInfo::kOmitted;
  }
  return RegisterClass(std::move(info), std::move(entry));
}

void ClassCatalog::AddFields(Klass klass, bool statics, ClassInfo& info,
                             trace::Class& entry) const {
  for (const HotSpot::Field& field : vm_.GetFields(klass)) {
    if (field.is_static != statics) continue;
    entry.fields.push_back({std::string(field.name), GetFieldType(field.type)});
    if (entry.fields.back().type != FieldType::kReference) continue;
    info.own_references.push_back(field.name);
    info.offsets.push_back(IsCleanupList(info.jvm_name, field.name) ? ClassInfo::kOmitted
                                                                    : field.offset);
  }
}

const ClassInfo& ClassCatalog::RegisterClass(ClassInfo info, trace::Class entry) {
  if (classes_.size() == trace::kMaxClasses) {
    throw Error(
        "the program uses more than 65,535 classes, the limit of a trace; record less with "
        "--length");
  }
  info.index = classes_.size();
  info.layout = layouts_.emplace_back(trace::ComputeLayout(entry, layouts_));
  classes_.push_back(std::move(entry));
  return infos_.emplace_back(std::move(info));
}

}  // namespace lifeline::recorder
