/* Models ConcurrentCompactor in runtime/heap/relocation/concurrent_compactor.cc, over any number of
   relocations. Claim is TryClaimPage, HandleFault is HandleFault, and Flush is FlushBatch. OpenJob's
   stores are relaxed, so they become visible in any order and at any time until the pause ends.
   `has_waiting_mutator_` is only a hint, so the collector may flush at any time. Properties: each
   page is built once, from sources that still exist; no mutator reads zeros for a live page; no
   handler, however late, reads a job that has been destroyed; no thread blocks indefinitely.

   Faults: WEAK_RESUME RACY_CLAIM IDLE_BEFORE_MAPPED NO_WAIT_FOR_CLAIM */

#define THREADS 2
#define PAGES 2
#define PENDING 1
#define CLAIMED 2

mtype = { missing, zeros, built };

byte word[PAGES];
bool unpublished[PAGES];
mtype page[PAGES] = built;
bool has_sources[PAGES];
bool registered, has_job, paused;
byte running;

#include "futex.pml"

inline TryClaimPage(p) {
  seen = word[p];
  if
#ifdef RACY_CLAIM
  :: seen & PENDING -> word[p] = seen ^ (PENDING | CLAIMED); won = true
#else
  :: d_step { (seen & PENDING) && word[p] == seen -> word[p] = seen ^ (PENDING | CLAIMED); won = true }
#endif
  :: else -> won = false
  fi;
  seen = 0
}

inline BuildPage(p) { d_step { assert(has_job && has_sources[p]); has_sources[p] = false } }
inline MapPage(p) { d_step { assert(registered && page[p] == missing); page[p] = built } }

inline HandleFault(p) {
  TryClaimPage(p);
  if
  :: won ->
     /* A fault on a whole page takes its neighbours too, if it can. */
     if :: TryClaimPage(1 - p) :: won = false fi;
     BuildPage(p);
#ifdef IDLE_BEFORE_MAPPED
     ClearAndWake(p, 255);
#endif
     MapPage(p);
     if :: won -> BuildPage(1 - p); MapPage(1 - p); ClearAndWake((1 - p), 255) :: else fi;
     ClearAndWake(p, 255)
  :: else ->
     if
     :: word[p] != 0 -> WaitUntil(p, 255, 0)
     :: else -> d_step { if :: registered && page[p] == missing -> page[p] = zeros :: else fi }
     fi
  fi;
  won = false
}

active [THREADS] proctype Mutator() {
  byte seen, at;
  bool won;
  do
  :: d_step { !paused -> running++ }
     if :: at = 0 :: at = 1 fi;
     do
     :: page[at] == missing && registered -> HandleFault(at)
     :: d_step { page[at] != missing || !registered -> assert(page[at] == built) }; break
     od;
     atomic { running--; at = 0 }
  :: break
  od
}

inline FlushBatch() {
  for (i : 0 .. PAGES - 1) { if :: batch[i] -> MapPage(i) :: else fi }
  for (i : 0 .. PAGES - 1) { if :: batch[i] -> ClearAndWake(i, 255); batch[i] = false :: else fi }
}

active proctype Collector() {
  byte seen, i, next;
  bool won, batch[PAGES];
  do
  :: paused = true;
     running == 0;
     d_step {
       has_job = true;
       registered = true;
       for (i : 0 .. PAGES - 1) { page[i] = missing; has_sources[i] = true; unpublished[i] = true }
     }
#ifndef WEAK_RESUME
     /* Resuming a thread is a release. */
     !unpublished[0] && !unpublished[1];
#endif
     paused = false;
     /* A thread sees its own stores. */
     !unpublished[0] && !unpublished[1];
     for (next : 0 .. PAGES - 1) {
       TryClaimPage(next);
       if
       :: won -> BuildPage(next); batch[next] = true
#ifdef NO_WAIT_FOR_CLAIM
       :: else
#else
       :: else -> WaitUntil(next, 255, 0)
#endif
       fi;
       /* Its sources may be recycled now. */
       has_sources[next] = false;
       if :: FlushBatch() :: skip fi
     }
     FlushBatch();
     registered = false;
     has_job = false
  :: break
  od
}

active proctype Memory() {
end:
  do
  :: d_step { unpublished[0] -> word[0] = PENDING; unpublished[0] = false }
  :: d_step { unpublished[1] -> word[1] = PENDING; unpublished[1] = false }
  od
}
