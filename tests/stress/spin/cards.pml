/* Models the write barrier, Mutator::StoreSlot, against concurrent marking in
   runtime/heap/marking/concurrent_marker.cc. The barrier has no fence, so a reference and its card
   reach memory late and in either order, as on arm64. Only a safepoint drains the store buffer. The
   mutator stores the only reference to an object into an object that has been scanned already.
   Property: marking finds the referent.

   Faults: SCAN_BEFORE_HANDSHAKE WEAK_HANDSHAKE */

bool slot, card;               /* In memory. */
bool slot_buffered, card_buffered;
bool stored, requested, stopped, found;

#define DRAINED (!slot_buffered && !card_buffered)

active proctype Mutator() {
  do
  :: d_step { !stored -> stored = true; slot_buffered = true; card_buffered = true }
#ifdef WEAK_HANDSHAKE
  :: requested -> requested = false
#else
  :: requested && DRAINED -> requested = false
#endif
  :: DRAINED && !requested -> stopped = true; break
  od
}

active proctype Memory() {
end:
  do
  :: d_step { slot_buffered -> slot = true; slot_buffered = false }
  :: d_step { card_buffered -> card = true; card_buffered = false }
  od
}

/* A load and then a store, not an exchange. */
inline AgeCard() {
  aged = card;
  if :: aged -> card = false :: else fi
}
inline RunHandshake() { requested = true; !requested || stopped }
inline ScanCard() { found = found || aged && slot }

active proctype Collector() {
  bool aged;
  do
#ifdef SCAN_BEFORE_HANDSHAKE
  :: AgeCard(); ScanCard(); RunHandshake()
#else
  :: AgeCard(); RunHandshake(); ScanCard()
#endif
  :: break
  od;
  stopped;
  AgeCard();
  ScanCard();
  assert(found == stored)
}
