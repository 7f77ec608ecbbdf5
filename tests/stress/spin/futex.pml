/* Models runtime/os/futex.h for the elements of an array `word`. WaitUntil is os::WaitUntil, and
   WakeWaiters is os::WakeWaiters. A process that uses them declares `seen`. */

#define SLEEPER 128
#define PROCESSES 4

byte asleep_on[PROCESSES]; /* One more than the word's index. */

inline WaitUntil(index, mask, expected) {
  do
  :: seen = word[index];
     if :: (seen & mask) == expected -> seen = 0; break :: else fi;
     if
     :: atomic { word[index] != seen -> seen = 0 }
     :: atomic { word[index] == seen -> seen = seen | SLEEPER; word[index] = seen }
        /* FUTEX_WAIT. Nothing wakes it spuriously, so a lost wake-up is a deadlock. */
        atomic { if :: word[index] == seen -> asleep_on[_pid] = index + 1 :: else fi; seen = 0 }
        asleep_on[_pid] == 0
     fi
  od
}

/* `seen` is the previous value of the word. */
inline WakeWaiters(index) {
  atomic {
    if
    :: seen & SLEEPER ->
       for (seen : 0 .. PROCESSES - 1) {
         if :: asleep_on[seen] == index + 1 -> asleep_on[seen] = 0 :: else fi
       }
    :: else
    fi;
    seen = 0
  }
}

inline ClearAndWake(index, bits) {
  atomic { seen = word[index]; word[index] = seen & ~(bits | SLEEPER) & 255 }
  WakeWaiters(index)
}
