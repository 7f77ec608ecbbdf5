#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "tools/inputs/workloads/random.h"
#include "tools/inputs/workloads/workload_runtime.h"

namespace lifeline::workloads {

// Reference field indices. A Conversation refers to an array of Messages, and a Message refers to
// its text and to the previous Message.
inline constexpr uint32_t kMessagesField = 0;
inline constexpr uint32_t kTextField = 0;
inline constexpr uint32_t kPreviousField = 1;

inline constexpr uint32_t kMessageCount = 128;  // In each conversation.

// Any kMessageCount consecutive indices give each length from 16 to 143 exactly once, so all
// conversations have the same size.
constexpr uint32_t GetTextLength(uint32_t message_index) {
  return 16 + message_index * 37 % kMessageCount;
}

inline constexpr uint64_t kEmptyConversationBytes =
    GetInstanceBytes(ClassId::kConversation) + ArrayBytes(sizeof(Ref), kMessageCount);
inline constexpr uint64_t kConversationBytes = [] {
  uint64_t bytes = kEmptyConversationBytes + kMessageCount * GetInstanceBytes(ClassId::kMessage);
  for (uint32_t i = 0; i < kMessageCount; ++i) bytes += StringBytes(GetTextLength(i), true);
  return bytes;
}();

// Allocates conversations. Each message's text is decoded from a packet, a byte array
// `packet_size_factor` times as long as the text, which becomes garbage immediately.
template <typename Runtime>
class ConversationBuilder {
 public:
  ConversationBuilder(Runtime& runtime, uint32_t packet_size_factor)
      : runtime_(runtime),
        packet_size_factor_(packet_size_factor),
        spill_slot_(runtime.AllocateFrame(1)[0]) {}

  // Builds a new conversation in each of the root slots `in_progress`. It appends one message to
  // each conversation in turn, so their objects are interleaved in memory. It calls
  // `on_allocation(bytes)` only at safepoints.
  template <typename OnAllocation>
  void BuildInterleaved(std::span<Ref> in_progress, Random& random, OnAllocation on_allocation) {
    for (Ref& conversation : in_progress) {
      conversation = runtime_.template New<ClassId::kConversation>();
      const Ref messages = runtime_.template NewArray<Ref>(kMessageCount);
      runtime_.Store(conversation, kMessagesField, messages);
      on_allocation(kEmptyConversationBytes);
    }
    for (uint32_t index = 0; index < kMessageCount; ++index) {
      for (uint32_t i = 0; i < in_progress.size(); ++i) {
        on_allocation(
            AppendMessage(in_progress[i], index, GetTextLength(index + 5 * i), random.Next()));
      }
    }
  }

 private:
  // Returns the number of bytes that it allocated.
  uint64_t AppendMessage(const Ref& conversation, uint32_t index, uint32_t length,
                         uint64_t random_value) {
    spill_slot_ = runtime_.template NewArray<char>(packet_size_factor_ * length);
    std::memset(runtime_.template GetElements<char>(spill_slot_),
                'a' + static_cast<int>(random_value % 26), length);
    const Ref text = runtime_.NewString(length);
    std::memcpy(runtime_.GetCharacters(text), runtime_.template GetElements<char>(spill_slot_),
                length);
    spill_slot_ = text;

    const Ref message = runtime_.template New<ClassId::kMessage>();
    const Ref messages = runtime_.Load(conversation, kMessagesField);
    runtime_.template GetLongField<ClassId::kMessage>(message) = static_cast<int64_t>(random_value);
    runtime_.Store(message, kTextField, std::exchange(spill_slot_, Ref::kNull));
    if (index > 0)
      runtime_.Store(message, kPreviousField, runtime_.LoadElement(messages, index - 1));
    runtime_.StoreElement(messages, index, message);
    ++runtime_.template GetLongField<ClassId::kConversation>(conversation);
    return ArrayBytes(1, packet_size_factor_ * length) + StringBytes(length, true) +
           GetInstanceBytes(ClassId::kMessage);
  }

  Runtime& runtime_;
  uint32_t packet_size_factor_;
  Ref& spill_slot_;
};

}  // namespace lifeline::workloads
