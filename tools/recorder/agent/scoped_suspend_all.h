#pragma once

#include <jvmti.h>

#include <vector>

#include "tools/recorder/agent/hotspot.h"
#include "tools/recorder/agent/jvmti_support.h"

namespace lifeline::recorder {

struct Roots {
  std::vector<Oop> thread_roots;  // Referenced by threads, their stacks and JNI.
  std::vector<Oop> classes;       // The mirrors of all loaded classes.
  Oop top = nullptr;              // Every object below this is initialized.
};

// Keeps all other Java threads suspended during its lifetime. Throws Error.
class ScopedSuspendAll {
 public:
  ScopedSuspendAll(jvmtiEnv& jvmti, JNIEnv& jni);
  ScopedSuspendAll(const ScopedSuspendAll&) = delete;
  ScopedSuspendAll& operator=(const ScopedSuspendAll&) = delete;
  ~ScopedSuspendAll();

  Roots FindRoots(const HotSpot& vm);

 private:
  bool SuspendRunningThreads();

  jvmtiEnv& jvmti_;
  JNIEnv& jni_;
  LocalFrame frame_;
  std::vector<jthread> suspended_;
};

}  // namespace lifeline::recorder
