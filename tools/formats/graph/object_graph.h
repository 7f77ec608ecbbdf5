#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace lifeline::tools {

// The object graph of a heap at one instant, in compressed sparse row form. It takes 8 bytes per
// object and 4 bytes per reference, so the graph of a heap dump is smaller than the dump.
struct ObjectGraph {
  using Object = uint32_t;

  // The attributes shared by all objects with the same class, size and space.
  struct Descriptor {
    uint32_t class_index = 0;  // An index into class_names.
    uint32_t space = 0;        // An index into space_names.
    uint64_t bytes = 0;
    uint32_t reference_slots = 0;  // Includes the slots that hold null.
    bool is_array = false;
    // True for a class object, which holds the static fields and is left out of object counts.
    bool is_class = false;
  };

  // Appends an object. Append its references to `edges` before adding the next object.
  Object AddObject(uint32_t descriptor_index) {
    descriptor_indices.push_back(descriptor_index);
    edge_offsets.push_back(edges.size());
    return size() - 1;
  }

  uint32_t size() const { return descriptor_indices.size(); }
  const Descriptor& GetDescriptor(Object object) const {
    return descriptors[descriptor_indices[object]];
  }
  std::span<const Object> GetEdges(Object object) const {
    const size_t end = object + 1 < size() ? edge_offsets[object + 1] : edges.size();
    return {edges.data() + edge_offsets[object], edges.data() + end};
  }

  std::vector<std::string> class_names;
  std::vector<std::string> space_names = {"app"};
  std::vector<Descriptor> descriptors;
  std::vector<uint32_t> descriptor_indices;  // Per object: its index in `descriptors`.
  std::vector<uint32_t> edge_offsets;        // Per object: the index of its first edge.
  std::vector<Object> edges;                 // The targets of all non-null strong references.
  std::vector<Object> roots;                 // May contain duplicates.
};

}  // namespace lifeline::tools
