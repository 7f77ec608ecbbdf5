// The JVMTI agent's entry points and life cycle.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <thread>

#include "lifeline/byte_size.h"
#include "tools/recorder/agent/jvmti_support.h"
#include "tools/recorder/agent/recording.h"

namespace lifeline::recorder {
namespace {

using State = Outcome::State;

constexpr auto kPollInterval = std::chrono::milliseconds(1);
constexpr auto kShutdownTimeout = std::chrono::seconds(5);
constexpr const char* kHooksClass = "java/lang/LifelineHooks";

struct Agent {
  JavaVM* java = nullptr;
  jvmtiEnv* jvmti = nullptr;
  AgentSettings settings;
  int log_fd = -1;
  int outcome_fd = -1;
  std::optional<Rewriter> rewriter;
  std::mutex recording_mutex;
  std::optional<Recording> recording;
  std::mutex outcome_mutex;
  std::atomic<bool> outcome_reported = false;
};

// Never destroyed, because the JVM's threads keep running while the process exits.
Agent& agent = *new Agent;

// Reports `outcome` to the record command, unless an outcome has been reported already.
void ReportOutcome(const Outcome& outcome) {
  const std::scoped_lock lock(agent.outcome_mutex);
  if (!agent.outcome_reported.exchange(true)) WriteOutcome(agent.outcome_fd, outcome);
}

[[noreturn]] void Fail(const std::string& cause) noexcept {
  try {
    ReportOutcome({State::kFailed, cause});
  } catch (const std::exception&) {
    std::fprintf(stderr, "lifeline: %s\n", cause.c_str());
  }
  _exit(1);
}

// Runs `function`, and turns an exception into a failure, because none may unwind into the JVM.
void RunGuarded(auto function) noexcept {
  try {
    function();
  } catch (const std::bad_alloc&) {
    Fail("too little memory to record; record less with --length, or free some");
  } catch (const std::exception& error) {
    Fail(error.what());
  }
}

std::string GetSystemProperty(const char* name) {
  JvmtiArray<char> value(*agent.jvmti);
  agent.jvmti->GetSystemProperty(name, &value.data);
  return value.data == nullptr ? "unknown" : value.data;
}

void EnableEvent(jvmtiEvent event) {
  CheckJvmti(agent.jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr),
             "SetEventNotificationMode");
}

void JNICALL OnClassFileLoad(jvmtiEnv* jvmti, JNIEnv*, jclass, jobject, const char* name, jobject,
                             jint size, const unsigned char* bytes, jint* new_size,
                             unsigned char** new_bytes) {
  // Another agent may retransform the hooks, which would then call themselves.
  if (agent.outcome_reported || (name != nullptr && std::string_view(name) == kHooksClass)) return;
  RunGuarded([&] {
    const std::string rewritten =
        agent.rewriter->Rewrite({reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)});
    if (rewritten.empty()) return;
    *new_size = static_cast<jint>(rewritten.size());
    CheckJvmti(jvmti->Allocate(*new_size, new_bytes), "Allocate");
    rewritten.copy(reinterpret_cast<char*>(*new_bytes), rewritten.size());
  });
}

void InstallHooks(JNIEnv& jni) {
  // Without this frame, the local references to the classes would be roots of the starting heap.
  const LocalFrame frame(jni);
  const std::string file = agent.rewriter->ReceiveHooks();
  const jclass hooks =
      jni.DefineClass(kHooksClass, nullptr, reinterpret_cast<const jbyte*>(file.data()),
                      static_cast<jsize>(file.size()));
  // Looking up a method initializes the class, which must happen before any hook is called.
  if (hooks == nullptr ||
      jni.GetStaticMethodID(hooks, "read", "(Ljava/lang/Object;)V") == nullptr) {
    jni.ExceptionDescribe();
    throw Error("the JVM refused the recorder's hooks; use OpenJDK 17");
  }
  EnableEvent(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
  JvmtiArray<jclass> loaded(*agent.jvmti);
  CheckJvmti(agent.jvmti->GetLoadedClasses(&loaded.size, &loaded.data), "GetLoadedClasses");
  std::vector<jclass> classes;
  for (const jclass klass : loaded.items()) {
    jboolean modifiable = JNI_FALSE;
    CheckJvmti(agent.jvmti->IsModifiableClass(klass, &modifiable), "IsModifiableClass");
    // A class whose initializer threw (in a -javaagent) would make RetransformClasses fail.
    jint status = 0;
    CheckJvmti(agent.jvmti->GetClassStatus(klass, &status), "GetClassStatus");
    if (modifiable == JNI_TRUE && (status & JVMTI_CLASS_STATUS_ERROR) == 0 &&
        jni.IsSameObject(klass, hooks) == JNI_FALSE) {
      classes.push_back(klass);
    }
  }
  CheckJvmti(agent.jvmti->RetransformClasses(static_cast<jint>(classes.size()), classes.data()),
             "RetransformClasses");
}

// Takes snapshots until the recording ends. Returns true if it ended by reaching --length.
bool RunSnapshotLoop(JNIEnv& jni) {
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const std::scoped_lock lock(agent.recording_mutex);
    if (agent.outcome_reported) return false;
    if (!agent.recording->IsSnapshotDue()) continue;
    // If the record command has died, nothing will compile the log, and the program would only fill
    // the memory and the disk.
    if (access(agent.settings.GetProcPath(agent.settings.log).c_str(), F_OK) != 0 &&
        errno == ENOENT) {
      _exit(1);
    }
    agent.recording->TakeSnapshot(jni);
    if (agent.recording->HasReachedLength()) {
      ReportOutcome({State::kLengthReached, agent.recording->EncodeClasses()});
      return true;
    }
  }
}

void JNICALL RunSnapshotThread(jvmtiEnv*, JNIEnv* jni, void*) {
  RunGuarded([&] {
    if (!RunSnapshotLoop(*jni)) return;
    // The program cannot continue, because nothing frees memory. SIGTERM lets its shutdown hooks
    // run. stderr is discarded, because the errors that other threads print when the hooks close
    // their resources would only confuse the user.
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    kill(getpid(), SIGTERM);
    std::this_thread::sleep_for(kShutdownTimeout);
    _exit(0);
  });
}

void StartSnapshotThread(JNIEnv& jni) {
  const jclass klass = jni.FindClass("java/lang/Thread");
  const jmethodID constructor =
      klass == nullptr ? nullptr : jni.GetMethodID(klass, "<init>", "(Ljava/lang/String;)V");
  const jstring name = constructor == nullptr ? nullptr : jni.NewStringUTF("LifeLine recorder");
  const jthread thread = name == nullptr ? nullptr : jni.NewObject(klass, constructor, name);
  if (jni.ExceptionCheck() == JNI_TRUE) throw std::bad_alloc();
  CheckJvmti(
      agent.jvmti->RunAgentThread(thread, RunSnapshotThread, nullptr, JVMTI_THREAD_MAX_PRIORITY),
      "RunAgentThread");
}

void JNICALL OnVmInit(jvmtiEnv* jvmti, JNIEnv* jni, jthread) {
  RunGuarded([&] {
    const std::scoped_lock lock(agent.recording_mutex);
    agent.recording.emplace(agent.settings, agent.log_fd, *jvmti, *jni, *agent.rewriter);
    InstallHooks(*jni);
    StartSnapshotThread(*jni);
    agent.recording->TakeSnapshot(*jni);
  });
}

// The launcher reports a missing class or a broken jar by calling System.exit.
bool DidLauncherFail() {
  jvmtiFrameInfo bottom{};
  jint frames = 0;
  jclass klass = nullptr;
  JvmtiArray<char> name(*agent.jvmti);
  return agent.jvmti->GetStackTrace(nullptr, -1, 1, &bottom, &frames) == JVMTI_ERROR_NONE &&
         frames == 1 &&
         agent.jvmti->GetMethodDeclaringClass(bottom.method, &klass) == JVMTI_ERROR_NONE &&
         agent.jvmti->GetClassSignature(klass, &name.data, nullptr) == JVMTI_ERROR_NONE &&
         std::string_view(name.data) == "Lsun/launcher/LauncherHelper;";
}

void JNICALL OnVmDeath(jvmtiEnv*, JNIEnv* jni) {
  RunGuarded([&] {
    const std::scoped_lock lock(agent.recording_mutex);
    if (agent.outcome_reported || !agent.recording) return;
    // These failures do not change the JVM's exit status, because this JVM may be a launch script's
    // `java -version`.
    if (DidLauncherFail()) {
      return ReportOutcome(
          {State::kFailed, "Java could not start the program; see its message above"});
    }
    if (!agent.recording->started()) {
      return ReportOutcome({State::kFailed, "the program ended before it had allocated the " +
                                                FormatByteSize(agent.settings.skip) +
                                                " of --skip; lower --skip"});
    }
    agent.recording->TakeSnapshot(*jni);
    ReportOutcome({State::kProgramEnded, agent.recording->EncodeClasses()});
  });
}

void JNICALL OnResourceExhausted(jvmtiEnv*, JNIEnv*, jint flags, const void*, const char*) {
  if ((flags & JVMTI_RESOURCE_EXHAUSTED_JAVA_HEAP) == 0 || !agent.recording) return;
  RunGuarded([] {
    const HotSpot& vm = agent.recording->vm();
    throw Error("too little memory to record: nothing is freed while recording, and after " +
                FormatByteSize(vm.top() - vm.bottom()) +
                " the next object did not fit; stop sooner with --length, or free some memory");
  });
}

int OpenCommandFile(const CommandFile& file) {
  const std::string path = agent.settings.GetProcPath(file);
  // In another pid namespace, or after the command has exited, the path may name a file of an
  // unrelated process.
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !file.IsSameFile(status)) {
    throw Error(path +
                " is not the record command's file; run Java in the command's pid namespace");
  }
  const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0) {
    throw Error("cannot open " + path + ": " + std::strerror(errno) +
                "; run Java as the record command's user, and in its pid namespace");
  }
  return fd;
}

// Removes the recorder's options from the environment, so that JVMs which the program starts are
// not recorded.
void RestoreEnvironment() {
  const char* const value = std::getenv(kOptionsVariable);
  std::string options = value == nullptr ? "" : value;
  options.resize(std::min(options.size(), options.rfind(kFirstOption)));
  if (options.empty()) {
    unsetenv(kOptionsVariable);
  } else {
    options.pop_back();  // The space before the recorder's options.
    setenv(kOptionsVariable, options.c_str(), 1);
  }
}

void LoadAgent(const char* options) {
  if (options == nullptr || !agent.settings.Parse(options)) {
    throw Error("the agent's options are missing or malformed; load it with `lifeline record`");
  }
  RestoreEnvironment();
  agent.outcome_fd = OpenCommandFile(agent.settings.outcome);
  agent.log_fd = OpenCommandFile(agent.settings.log);
  // A launch script may run several JVMs. The last one is recorded, unless an earlier one is still
  // running or has reached --length.
  if (flock(agent.log_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  if (ReadOutcome(agent.outcome_fd).state == State::kLengthReached) return;
  if (ftruncate(agent.log_fd, 0) != 0) {
    throw Error(std::string("cannot truncate the raw log: ") + std::strerror(errno));
  }
  WriteOutcome(agent.outcome_fd, {State::kRecording});

  if (agent.java->GetEnv(reinterpret_cast<void**>(&agent.jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw Error("this JVM has no JVMTI; use OpenJDK 17");
  }
  if (const std::string version = GetSystemProperty("java.vm.specification.version");
      version != "17") {
    throw Error("recording needs OpenJDK 17, but " + GetSystemProperty("java.home") + " is Java " +
                version + "; apt install openjdk-17-jre-headless, and name its bin/java");
  }
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(LoadAgent), &library);
  agent.rewriter.emplace(GetSystemProperty("java.home") + "/bin/java",
                         std::filesystem::path(library.dli_fname).replace_filename(kRewriterFile));

  jvmtiCapabilities capabilities{};
  capabilities.can_tag_objects = 1;
  capabilities.can_suspend = 1;
  capabilities.can_retransform_classes = 1;
  capabilities.can_generate_resource_exhaustion_heap_events = 1;
  CheckJvmti(agent.jvmti->AddCapabilities(&capabilities), "AddCapabilities");
  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = OnVmInit;
  callbacks.VMDeath = OnVmDeath;
  callbacks.ClassFileLoadHook = OnClassFileLoad;
  callbacks.ResourceExhausted = OnResourceExhausted;
  CheckJvmti(agent.jvmti->SetEventCallbacks(&callbacks, sizeof callbacks), "SetEventCallbacks");
  EnableEvent(JVMTI_EVENT_VM_INIT);
  EnableEvent(JVMTI_EVENT_VM_DEATH);
  EnableEvent(JVMTI_EVENT_RESOURCE_EXHAUSTED);
}

}  // namespace

extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* java, char* options, void*) {
  agent.java = java;
  RunGuarded([&] { LoadAgent(options); });
  return JNI_OK;
}

// Implements LifelineHooks.getConstant.
extern "C" JNIEXPORT jlong JNICALL Java_java_lang_LifelineHooks_getConstant(JNIEnv*, jclass,
                                                                            jint index) {
  const Recording& recording = *agent.recording;
  const jlong constants[] = {reinterpret_cast<jlong>(recording.log().cursor_address()),
                             reinterpret_cast<jlong>(recording.log().records_address()),
                             AccessLog::kCapacity,
                             reinterpret_cast<jlong>(recording.vm().top_address())};
  return constants[index];
}

}  // namespace lifeline::recorder
