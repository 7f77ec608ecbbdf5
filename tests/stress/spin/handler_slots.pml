/* Models the destruction of a FaultHandler in runtime/os/fault_handler.cc. Successive heaps register
   and unregister in one slot, while the signal handler reads that slot for a fault in another heap,
   or for an unrelated SIGBUS. A heap may reuse the addresses of an earlier one. Property: the
   handler never calls a heap for an address outside it, and so never one that is being destroyed.

   Faults: SECOND_LOOK_AT_BEGIN BEGIN_BEFORE_END */

#define FAULT 3 /* The slot's heaps are at [1, 2) and at [5, 6). */

#define HEAPS 4

byte begin, end_of_range, times_vacated;

active proctype Heaps() {
  byte at;
  do
  :: times_vacated < HEAPS ->
     if :: at = 1 :: at = 5 fi;
#ifdef BEGIN_BEFORE_END
     begin = at;
     end_of_range = at + 1;
#else
     end_of_range = at + 1;
     begin = at;
#endif
     begin = 0;
     times_vacated++
  :: break
  od
}

active proctype Handler() {
  byte first, times;
  times = times_vacated;
  first = begin;
  if
  :: first != 0 && FAULT >= first ->
     if
#ifdef SECOND_LOOK_AT_BEGIN
     :: FAULT < end_of_range -> assert(begin != first)
#else
     :: FAULT < end_of_range -> assert(times_vacated != times)
#endif
     :: else
     fi
  :: else
  fi
}
