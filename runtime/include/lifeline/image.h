#pragma once

// Boot images: objects that are built and saved once, and then mapped by many processes.

#include <string>

#include "lifeline/heap.h"

namespace lifeline {

// Saves `root` and every object reachable from it to `path`. Other threads are suspended while the
// objects are copied. Identity hashes are saved, and locks are not. The file is created atomically.
// Throws Error.
void SaveImage(MutatorBase& mutator, Handle root, const std::string& path);

struct MappedImage {
  Ref root;  // It is never moved or freed, so it needs no handle.
  // False if the objects had to be relocated, which made their pages private to this heap. That
  // happens if the classes were defined in another order, or if this is not the heap's first image.
  bool shared;
};

// Maps the image at `path`. Call it after defining the image's classes, and before the first
// allocation. Writes to the objects never change the file. Throws Error, and leaves the heap
// unchanged, if the file is damaged, too large, of a later version, or was saved with other
// classes.
MappedImage MapImage(Heap& heap, const std::string& path);

}  // namespace lifeline
