

#include "runtime/heap/relocation/relocation_engine.h"

#include <algorithm>
#include <utility>

#include "lifeline/ref.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/accounting/slot_iteration.h"
#include "runtime/heap/space/space.h"
#include "runtime/os/check.h"
#include "runtime/os/mover_probe.h"
#include "runtime/os/pages.h"
#include "runtime/os/sync_point.h"

namespace lifeline {

RelocationEngine::RelocationEngine(const CollectorContext& context)
    : context_(context),
      spaces_(context.spaces),
      shadow_(spaces_.reservation.moving().end, "compaction", os::GetPageTableSpan()),
      forwarding_(spaces_.marks, spaces_.reservation.moving()),
      builder_(spaces_, forwarding_),
      compactor_(context, shadow_.data()) {}

void RelocationEngine::BeginRelocation(std::vector<Move> moves, Offset old_end,
                                       bool runs_in_pause) {
  DCHECK(moves_.empty() && destinations_.empty() && !MovesNothing(moves));
  moves_ = std::move(moves);
  old_end_ = old_end;
  IndexMoves(0);
  uses_shadow_ = !runs_in_pause;
  is_concurrent_ = !runs_in_pause && context_.mover.kind() != os::MoverKind::kStw;
}

void RelocationEngine::IndexMoves(size_t first_move) {
  forwarding_.AddMoves(std::span(moves_).subspan(first_move));
  builder_.SetMoves(moves_, old_end_);
  builder_.AddDestinations(first_move, destinations_);
}

bool RelocationEngine::TryBeginFlip() {
  DCHECK(context_.host.IsInPause() && !moves_.empty());
  if (context_.pins.HasAny()) return false;
  if (is_concurrent_) {
    fork_guard_.emplace(GetMovingSpaceBytes());
    os::FaultHandler::Install();
  }
  return true;
}

void RelocationEngine::AppendMoves(std::span<const Move> moves) {
  const size_t first_move = moves_.size();
  moves_.insert(moves_.end(), moves.begin(), moves.end());
  IndexMoves(first_move);
}

ForwardingFunction RelocationEngine::GetForwardingFunction() const {
  return [this](Ref object) { return Ref{forwarding_.Forward(ToOffset(object))}; };
}

void RelocationEngine::UpdateRoots() {
  context_.VisitRoots(RootAccess::kUpdate, [this](std::span<Ref> slots) {
    for (Ref& slot : slots) slot = Ref{forwarding_.Forward(ToOffset(slot))};
  });
  Space& non_moving = spaces_.non_moving.space();
  ForEachMarkedSlot(spaces_.base(), spaces_.marks, non_moving.used_range(),
                    [this](Offset /*holder*/, Offset slot) { builder_.UpdateSlotInPlace(slot); });
  ForEachNewSlot(spaces_.base(), non_moving.TakeBlackExtents(),
                 [this](Offset slot) { builder_.UpdateSlotInPlace(slot); });
  context_.host.UpdateWeakRootsInPause(GetForwardingFunction());
}

bool RelocationEngine::TryRegisterDestinations(std::span<const Extent> destinations) {
  DCHECK(is_concurrent_ && context_.host.IsInPause());
  // It registers the whole space: registering a part would split the VMA, and mremap cannot span
  // two.
  if (context_.mover.RegisterRange(GetMovingSpaceBytes())) {
    // Until now mlockall or a debugger could fault a destination in. That page would raise no
    // fault.
    const auto is_present = [this](Extent run) {
      return os::IsAnyResident(spaces_.reservation.GetBytes(run));
    };
    if (std::ranges::none_of(destinations, is_present)) return true;
    context_.mover.UnregisterRange(GetMovingSpaceBytes());
  }
  FallBackToPause();
  return false;
}

void RelocationEngine::BeginDelivery(const std::byte* source_base, FrameSupplier& frames) {
  DCHECK(context_.host.IsInPause());
  const ConcurrentCompactor::Job job{&builder_, destinations_, source_base, &frames};
  is_concurrent_ ? compactor_.OpenJob(job) : compactor_.DeliverInPause(job);
}

void RelocationEngine::FinishDelivery() {
  DCHECK(!context_.host.IsInPause());
  context_.host.UpdateWeakRootsConcurrently(GetForwardingFunction());
  if (is_concurrent_) {
    compactor_.DeliverConcurrently();
    os::HitSyncPoint("pages drained");
    context_.mover.UnregisterRange(GetMovingSpaceBytes());
  }
  fork_guard_.reset();
}

void RelocationEngine::MoveMarkBits() {
  MarkBitmap& marks = spaces_.marks;
  const auto keeps_marks = [this](const Move& move) {
    return move.IsIdentity() && move.to < old_end_;
  };
  // It lists the objects before it changes a bit, because destinations may overlap sources.
  std::vector<Extent> old_objects;
  for (const Move& move : moves_) {
    if (keeps_marks(move) || move.to >= old_end_) continue;
    marks.ForEachObject(move.from, [&](Offset object) {
      const Offset to = forwarding_.Forward(object);
      old_objects.push_back({to, to + (marks.FindObjectEnd(object) - object)});
    });
  }
  for (const Move& move : moves_) {
    if (!keeps_marks(move)) marks.Clear(move.from);
  }
  for (const Extent object : old_objects) marks.MarkObject(object.begin, object.size());
}

void RelocationEngine::Reset() {
  DCHECK(!fork_guard_.has_value());
  if (uses_shadow_) shadow_.Reset();
  forwarding_.RemoveMoves(moves_);
  destinations_.clear();
  moves_ = std::vector<Move>();
}

void RelocationEngine::Trim() {
  forwarding_.Trim();
  compactor_.Trim();
  destinations_.shrink_to_fit();
}

}  // namespace lifeline
