#include "runtime/heap/space/hole_list.h"

#include <algorithm>
#include <utility>

#include "runtime/os/check.h"

namespace lifeline {

void HoleList::AddHoles(std::span<const Extent> holes) {
  DCHECK(std::ranges::none_of(holes, &Extent::empty));
  holes_.insert(holes_.end(), holes.begin(), holes.end());
  available_bytes_ += SumBytes(holes);
  min_failed_bytes_ = UINT32_MAX;
}

HoleList::Batch HoleList::AllocateBatch(uint32_t bytes) {
  uint32_t total_bytes = 0;
  size_t end_index = next_index_;
  while (end_index < holes_.size() && total_bytes < bytes) {
    total_bytes += holes_[end_index++].size();
  }
  DCHECK(total_bytes <= available_bytes_);
  available_bytes_ -= total_bytes;
  const size_t begin_index = std::exchange(next_index_, end_index);
  return {std::span(holes_).first(end_index).subspan(begin_index), total_bytes};
}

HoleList::Batch HoleList::AllocateNextFit(uint32_t min_bytes) {
  if (min_bytes >= min_failed_bytes_) return {};
  const auto fits = [min_bytes](Extent hole) { return hole.size() >= min_bytes; };
  const auto first = holes_.begin() + next_index_;
  const auto resume = holes_.begin() + std::max(next_index_, next_fit_index_);
  auto found = std::find_if(resume, holes_.end(), fits);
  if (found == holes_.end()) {
    found = std::find_if(first, resume, fits);
    if (found == resume) {
      min_failed_bytes_ = min_bytes;
      return {};
    }
  }
  next_fit_index_ = found - holes_.begin();
  // The swap keeps the allocated holes a prefix of the list.
  std::iter_swap(first, found);
  return AllocateBatch(first->size());
}

std::span<const Extent> HoleList::BeginEpoch(uint64_t carried_bytes) {
  // This runs in the remark pause, so the number of holes that it visits is bounded.
  constexpr size_t kMaxCarriedHoles = 8192;
  const size_t max_end_index = std::min(holes_.size(), next_index_ + kMaxCarriedHoles);
  uint64_t total_bytes = 0;
  size_t end_index = next_index_;
  while (end_index < max_end_index && total_bytes < carried_bytes) {
    total_bytes += holes_[end_index++].size();
  }
  holes_.resize(end_index);
  holes_.erase(holes_.begin(), holes_.begin() + next_index_);
  available_bytes_ = total_bytes;
  first_black_index_ = next_index_ = next_fit_index_ = 0;
  min_failed_bytes_ = UINT32_MAX;
  withdrawn_in_epoch_ = false;
  return holes_;
}

void HoleList::WithdrawAvailableHoles() {
  DCHECK(!withdrawn_in_epoch_);
  withdrawn_in_epoch_ = true;
  holes_.resize(next_index_);
  available_bytes_ = 0;
  next_fit_index_ = 0;
}

std::span<const Extent> HoleList::TakeBlackHoles() {
  const size_t begin_index = std::exchange(first_black_index_, next_index_);
  return std::span(holes_).first(next_index_).subspan(begin_index);
}

}  // namespace lifeline
