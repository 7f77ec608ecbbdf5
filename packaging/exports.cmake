# Writes the linker script OUTPUT, which exports what the headers in HEADERS declare and hides the
# rest. It relies on clang-format, which starts only namespace-level declarations in column 0.
file(GLOB headers ${HEADERS}/*.h)
set(names)
foreach(header ${headers})
  file(READ ${header} text)
  string(REPLACE "[[nodiscard]] " "" text "${text}")
  string(REGEX MATCHALL "\n(class|struct) [A-Z][A-Za-z0-9]* " types "${text}")
  string(REGEX MATCHALL "\n[a-zA-Z][^(=;\n]* [A-Z][A-Za-z0-9]*\\(" functions "${text}")
  foreach(declaration IN LISTS types functions)
    string(REGEX MATCH "([A-Za-z0-9]+).$" ignored "${declaration}")
    list(APPEND names ${CMAKE_MATCH_1})
  endforeach()
endforeach()
list(REMOVE_DUPLICATES names)

# Mangled, because a name's length then keeps Heap from matching HeapSpaces.
set(patterns "  _ZN8lifeline6detail*;\n")
foreach(name ${names})
  string(LENGTH ${name} length)
  set(mangled 8lifeline${length}${name})
  string(APPEND patterns "  _ZN${mangled}*; _ZNK${mangled}*; _ZT?N${mangled}E;\n")
endforeach()
file(WRITE ${OUTPUT} "{\nglobal:\n  lifeline_*;\n${patterns}local:\n  *;\n};\n")
