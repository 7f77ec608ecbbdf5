// The heap traversal behind the option `verify` must detect each kind of corruption.

#include "lifeline/heap_view.h"

#include "tests/support/modelled_graph.h"

namespace lifeline::test {
namespace {

class CorruptHeap : public testing::Test {
 protected:
  // Returns the error that the traversal throws while the only element of `holder_` is `target`, or
  // an empty string if it throws none.
  std::string GetVerifierError(Offset target) {
    std::string message;
    mutator_.StoreElement(holder_, 0, Ref{target});
    mutator_.Inspect([&](const HeapView& view) {
      try {
        view.ForEachReachable([](Ref /*object*/) {});
      } catch (const Error& error) {
        message = error.what();
      }
    });
    mutator_.StoreElement(holder_, 0, nullptr);
    return message;
  }
  // Writes the header of an int[length] into the elements of `numbers_`, and returns its offset.
  Offset ForgeArrayHeader(uint32_t length) {
    const std::span<uint32_t> words = mutator_.Elements<uint32_t>(numbers_);
    words[1] = ints_.word;
    words[3] = length;
    return ToOffset(numbers_.raw()) + 16;
  }
  void ExpectVerifierError(Offset target, const std::string& cause) {
    EXPECT_EQ(GetVerifierError(target),
              "offset 12 of the Object[] at " + std::to_string(ToOffset(holder_.raw())) +
                  " refers to " + std::to_string(target) + ", which " + cause);
  }

  Heap heap_{MakeSmallHeapOptions("lifeline")};
  ArrayClass ints_ = heap_.DefineArrayClass("int[]", FieldType::kInt);
  ArrayClass objects_ = heap_.DefineArrayClass("Object[]", FieldType::kReference);
  Mutator<> mutator_{heap_};
  HandleScope scope_{mutator_};
  Handle numbers_ = scope_.Hold(mutator_.NewArray(ints_, 20));
  Handle holder_ = scope_.Hold(mutator_.NewArray(objects_, 1));
};

TEST_F(CorruptHeap, IsReportedWithTheHolderAndTheCause) {
  const Offset numbers = ToOffset(numbers_.raw());
  EXPECT_EQ(GetVerifierError(numbers), "");
  ExpectVerifierError(numbers + 4, "is not aligned");
  ExpectVerifierError(numbers + 16, "has no class");
  ExpectVerifierError(numbers + kMiB, "is not on a page in use");
  ExpectVerifierError(UINT32_MAX - 7, "is not on a page in use");
  ExpectVerifierError(ForgeArrayHeader(1), "overlaps another object");
  ExpectVerifierError(ForgeArrayHeader(kMiB), "runs off the pages in use");
  ExpectVerifierError(ForgeArrayHeader(UINT32_MAX), "runs off the pages in use");
}

}  // namespace
}  // namespace lifeline::test
