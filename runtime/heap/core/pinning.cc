
#include "runtime/heap/core/pinning.h"

#include "runtime/heap/base/extent.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"

namespace lifeline {

void PinObject(const CollectorContext& context, Ref object) {
  const Offset begin = ToOffset(object);
  if (!context.spaces.moving.range().Contains(begin)) return;
  context.pins.Add(begin);
  // A relocation may be in progress, and a system call gets EFAULT from a page that is not yet
  // mapped. Reading each page of the object makes the fault handler map it.
  const HeapReservation& reservation = context.spaces.reservation;
  const Offset end = begin + GetObjectSize(reservation.base(), reservation.base() + begin);
  for (Offset offset = begin; offset < end;
       offset = reservation.GetPageStart(offset) + reservation.page_bytes()) {
    LoadWord(reservation.base(), offset);
  }
}

void UnpinObject(const CollectorContext& context, Ref object) {
  if (context.spaces.moving.range().Contains(ToOffset(object)))
    context.pins.Remove(ToOffset(object));
}

}  // namespace lifeline
