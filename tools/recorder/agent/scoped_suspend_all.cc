#include "tools/recorder/agent/scoped_suspend_all.h"

#include <algorithm>

namespace lifeline::recorder {
namespace {

constexpr jlong kRootTag = 1;

// In HotSpot, a JNI local reference points to a cell that contains the object's address.
Oop GetObjectAddress(jobject local) { return ReadValue<Oop>(local); }

struct RootSearch {
  const HotSpot& vm;
  Roots& roots;
};

// HotSpot reports the thread and JNI roots first, and then its internal roots. After those it
// traverses the whole heap, including garbage, so this callback aborts at the first internal root.
jint JNICALL TagRoot(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo*, jlong, jlong,
                     jlong, jlong* tag, jlong*, jint, void* data) {
  // This runs at a safepoint, where no thread, not even a compiler thread, allocates, starts or
  // exits.
  if (const auto& [vm, roots] = *static_cast<RootSearch*>(data); roots.top == nullptr) {
    roots.top = vm.top();
    roots.thread_roots = vm.GetPendingResults();
  }
  if (kind == JVMTI_HEAP_REFERENCE_SYSTEM_CLASS || kind == JVMTI_HEAP_REFERENCE_OTHER) {
    return JVMTI_VISIT_ABORT;
  }
  *tag = kRootTag;
  return 0;
}

}  // namespace

ScopedSuspendAll::ScopedSuspendAll(jvmtiEnv& jvmti, JNIEnv& jni)
    : jvmti_(jvmti), jni_(jni), frame_(jni) {
  // Repeat, because a thread may start another one just before it is suspended.
  while (SuspendRunningThreads()) {
  }
}

ScopedSuspendAll::~ScopedSuspendAll() {
  for (const jthread thread : suspended_) jvmti_.ResumeThread(thread);
}

bool ScopedSuspendAll::SuspendRunningThreads() {
  jthread self = nullptr;
  CheckJvmti(jvmti_.GetCurrentThread(&self), "GetCurrentThread");
  JvmtiArray<jthread> threads(jvmti_);
  CheckJvmti(jvmti_.GetAllThreads(&threads.size, &threads.data), "GetAllThreads");
  const size_t previous_count = suspended_.size();
  for (const jthread thread : threads.items()) {
    // SuspendThread fails for a thread that has exited or is already suspended.
    if (jni_.IsSameObject(thread, self) == JNI_FALSE &&
        jvmti_.SuspendThread(thread) == JVMTI_ERROR_NONE) {
      suspended_.push_back(thread);
    }
  }
  return suspended_.size() > previous_count;
}

Roots ScopedSuspendAll::FindRoots(const HotSpot& vm) {
  jvmtiHeapCallbacks callbacks{};
  callbacks.heap_reference_callback = TagRoot;
  Roots roots;
  RootSearch search{vm, roots};
  CheckJvmti(jvmti_.FollowReferences(0, nullptr, nullptr, &callbacks, &search), "FollowReferences");

  JvmtiArray<jobject> thread_roots(jvmti_);
  CheckJvmti(
      jvmti_.GetObjectsWithTags(1, &kRootTag, &thread_roots.size, &thread_roots.data, nullptr),
      "GetObjectsWithTags");
  for (const jobject object : thread_roots.items()) {
    roots.thread_roots.push_back(GetObjectAddress(object));
    CheckJvmti(jvmti_.SetTag(object, 0), "SetTag");
  }
  std::ranges::sort(roots.thread_roots);
  roots.thread_roots.erase(std::ranges::unique(roots.thread_roots).begin(),
                           roots.thread_roots.end());
  JvmtiArray<jclass> classes(jvmti_);
  CheckJvmti(jvmti_.GetLoadedClasses(&classes.size, &classes.data), "GetLoadedClasses");
  for (const jclass klass : classes.items()) roots.classes.push_back(GetObjectAddress(klass));
  return roots;
}

}  // namespace lifeline::recorder
