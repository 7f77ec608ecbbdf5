/* Models pauses and handshakes in runtime/heap/thread/attached_thread.cc and thread_list.cc, whose
   accesses are all sequentially consistent. Properties: no mutator runs in a pause; a handshake's
   action runs once for each thread, and never concurrently with that thread; no thread blocks
   indefinitely.

   Faults: BLIND_ENTER BLIND_LEAVE NO_WAKE */

#define THREADS 2
#define NATIVE 1
#define SUSPEND 2
#define HANDSHAKE 4

byte word[THREADS] = NATIVE;
bool in_heap[THREADS];
byte actions[THREADS];
bool paused;

#include "futex.pml"

inline EnterNative() {
  in_heap[_pid] = false;
  do
  :: if
     :: word[_pid] & HANDSHAKE -> actions[_pid]++; ClearAndWake(_pid, HANDSHAKE)
     :: else
     fi;
#ifdef BLIND_ENTER
     seen = word[_pid];
#else
     seen = word[_pid] & ~HANDSHAKE;
#endif
     if
     :: d_step { word[_pid] == seen -> word[_pid] = seen & ~SLEEPER | NATIVE }; break
     :: d_step { word[_pid] != seen -> seen = 0 }
     fi
  od;
#ifndef NO_WAKE
  WakeWaiters(_pid)
#endif
}

inline LeaveNative() {
#ifdef BLIND_LEAVE
  WaitUntil(_pid, 255, NATIVE);
  word[_pid] = word[_pid] & ~NATIVE;
#else
  do
  :: d_step { word[_pid] == NATIVE -> word[_pid] = 0 }; break
  :: word[_pid] != NATIVE -> WaitUntil(_pid, 255, NATIVE)
  od;
#endif
  atomic { in_heap[_pid] = true; assert(!paused) }
}

/* A poll is these two calls in a row. */
active [THREADS] proctype Mutator() {
  byte seen;
  do
  :: LeaveNative(); EnterNative()
  :: break
  od
}

active proctype Collector() {
  byte seen, i;
  do
  :: for (i : 0 .. THREADS - 1) { word[i] = word[i] | SUSPEND }
     for (i : 0 .. THREADS - 1) { WaitUntil(i, NATIVE, NATIVE) }
     atomic { paused = true; assert(!in_heap[0] && !in_heap[1]) }
     paused = false;
     for (i : 0 .. THREADS - 1) { ClearAndWake(i, SUSPEND) }
  :: for (i : 0 .. THREADS - 1) {
       d_step { seen = word[i]; word[i] = seen | HANDSHAKE }
       if
       :: seen & NATIVE ->
          d_step { assert(!in_heap[i]); actions[i]++ }
          ClearAndWake(i, HANDSHAKE)
       :: else -> seen = 0
       fi
     }
     for (i : 0 .. THREADS - 1) { WaitUntil(i, HANDSHAKE, 0) }
     atomic { assert(actions[0] == 1 && actions[1] == 1); actions[0] = 0; actions[1] = 0 }
  :: break
  od
}
