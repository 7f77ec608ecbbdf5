#pragma once

#include <cstddef>

namespace lifeline::tools {

// Both functions transfer exactly `size` bytes, and retry after EINTR and short transfers. On
// failure they return false with errno set; errno is 0 if ReadAll reached the end of the file.
bool WriteAll(int fd, const void* bytes, size_t size);
bool ReadAll(int fd, void* bytes, size_t size);

}  // namespace lifeline::tools
