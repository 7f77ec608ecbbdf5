#pragma once

#include <jvmti.h>

#include <new>
#include <span>
#include <string>

#include "lifeline/error.h"

namespace lifeline::recorder {

inline void CheckJvmti(jvmtiError error, const char* call) {
  if (error == JVMTI_ERROR_NONE) return;
  throw Error(std::string("the JVM failed the call ") + call + " with JVMTI error " +
              std::to_string(error) + "; record without other agents or a debugger");
}

// Owns an array that a JVMTI function allocates for its caller.
template <typename T>
struct JvmtiArray {
  explicit JvmtiArray(jvmtiEnv& owner) : jvmti(owner) {}
  JvmtiArray(const JvmtiArray&) = delete;
  JvmtiArray& operator=(const JvmtiArray&) = delete;
  ~JvmtiArray() { jvmti.Deallocate(reinterpret_cast<unsigned char*>(data)); }

  std::span<T> items() const { return {data, static_cast<size_t>(size)}; }

  jvmtiEnv& jvmti;
  jint size = 0;
  T* data = nullptr;
};

// Frees the JNI local references that are created during its lifetime. JVMTI calls create thousands
// of them.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv& jni) : jni_(jni) {
    if (jni_.PushLocalFrame(0) != JNI_OK) throw std::bad_alloc();
    // HotSpot grows frames on demand, but -Xcheck:jni prints a warning on stdout when the requested
    // capacity is exceeded.
    jni_.EnsureLocalCapacity(kMaxLocalCapacity);
  }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() { jni_.PopLocalFrame(nullptr); }

 private:
  static constexpr jint kMaxLocalCapacity = 65536;

  JNIEnv& jni_;
};

}  // namespace lifeline::recorder
