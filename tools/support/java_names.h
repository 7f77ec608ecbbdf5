#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

namespace lifeline::tools {

// Converts a class name from the JVM's internal form to the form of Java source:
// "[[Ljava/lang/Object;" becomes "java.lang.Object[][]", and "[I" becomes "int[]". A name that is
// already in source form is returned unchanged. Any input is safe.
inline std::string ConvertToSourceName(std::string_view jvm_name) {
  static constexpr std::string_view kPrimitiveDescriptors = "ZCFDBSIJ";
  static constexpr std::string_view kPrimitiveNames[] = {"boolean", "char",  "float", "double",
                                                         "byte",    "short", "int",   "long"};
  const size_t dimensions = std::min(jvm_name.find_first_not_of('['), jvm_name.size());
  std::string_view element = jvm_name.substr(dimensions);
  if (dimensions > 0 && element.starts_with('L') && element.ends_with(';')) {
    element = element.substr(1, element.size() - 2);
  } else if (dimensions > 0 && element.size() == 1) {
    const size_t index = kPrimitiveDescriptors.find(element);
    if (index < std::size(kPrimitiveNames)) element = kPrimitiveNames[index];
  }
  std::string name(element);
  std::ranges::replace(name, '/', '.');
  for (size_t i = 0; i < dimensions; ++i) name += "[]";
  return name;
}

}  // namespace lifeline::tools
