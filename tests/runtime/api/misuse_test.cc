// Misuse that the API must reject, mostly at compile time. Each rejected expression is paired with
// an accepted one that differs only in the misuse, so that a typing error cannot make the check
// pass.

#include <gtest/gtest.h>

#include <type_traits>

#include "lifeline/error.h"
#include "lifeline/heap.h"

namespace lifeline {
namespace {

// `auto object = mutator.New(type);` makes `object` an lvalue, which could outlive a safepoint.
// Only the result of the call itself, an rvalue Unrooted, may be an operand.
using NamedUnrooted = Unrooted&;

// Defines the concept `name`, which holds if `expression` compiles when `value()` returns a T, and
// asserts that it holds for temporaries and roots but not for a named Unrooted.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a concept.
#define LIFELINE_ASSERT_REJECTS_NAMED(name, expression)                                           \
  template <typename T>                                                                           \
  concept name = requires(Mutator<>& mutator, HandleScope& scope, Handle handle, Field<Ref> link, \
                          Field<int> number, T (&value)()) { expression; };                       \
  static_assert(name<Unrooted> && name<Handle&> && name<Global&>);                                \
  static_assert(!name<NamedUnrooted> && !name<const Unrooted&>)
// NOLINTEND(bugprone-macro-parentheses)

LIFELINE_ASSERT_REJECTS_NAMED(CanHold, scope.Hold(value()));
// Handle::Set and Global::Set reject an operand by making this call in their bodies.
LIFELINE_ASSERT_REJECTS_NAMED(CanSet, RefOf(value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanMakeGlobal, mutator.NewGlobal(value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanPin, Pin(mutator, value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanStoreValue, mutator.Store(handle, link, value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanStoreInto, mutator.Store(value(), link, handle));
LIFELINE_ASSERT_REJECTS_NAMED(CanStoreAsElement, mutator.StoreElement(handle, 0, value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanStoreElementInto, mutator.StoreElement(value(), 0, handle));
LIFELINE_ASSERT_REJECTS_NAMED(CanLoadReference, mutator.Load(value(), link));
LIFELINE_ASSERT_REJECTS_NAMED(CanLoadNumber, mutator.Load(value(), number));
LIFELINE_ASSERT_REJECTS_NAMED(CanLoadElement, mutator.LoadElement(value(), 0));
LIFELINE_ASSERT_REJECTS_NAMED(CanGetLength, mutator.Length(value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanGetElements, mutator.template Elements<int>(value()));
LIFELINE_ASSERT_REJECTS_NAMED(CanGetRaw, value().raw());

static_assert(!std::is_copy_constructible_v<Unrooted> && !std::is_move_constructible_v<Unrooted>);
static_assert(!std::is_convertible_v<Unrooted, Ref> && !std::is_convertible_v<Handle, Ref>);

template <typename Object, typename FieldValue, typename Value>
concept CanStore = requires(Mutator<>& mutator, Object (&object)(), Value (&value)()) {
  mutator.Store(object(), Field<FieldValue>{}, value());
};

// Evaluating either operand could move the object of the other.
static_assert(CanStore<Handle, Ref, Unrooted> && !CanStore<Unrooted, Ref, Unrooted>);
static_assert(CanStore<Handle, int, int> && !CanStore<Unrooted, int, int>);
// Fields are typed, so a reference cannot bypass the write barrier as a number.
static_assert(CanStore<Handle, int, int> && !CanStore<Handle, int, Ref> &&
              !CanStore<Handle, int, Handle>);
static_assert(CanStore<Handle, Ref, Ref> && !CanStore<Handle, Ref, int>);

TEST(Misuse, AnOuterScopeCannotCreateHandlesWhileAnInnerScopeIsOpen) {
  Heap heap({.heap_limit = kMiB});
  Mutator<> mutator(heap);
  HandleScope outer(mutator);
  {
    const HandleScope inner(mutator);
    EXPECT_THROW(outer.Hold(nullptr), UsageError);
    EXPECT_THROW(outer.Slots(1), UsageError);
  }
  EXPECT_NO_THROW(outer.Hold(nullptr));
}

TEST(Misuse, AGlobalWithoutASlotCannotBeSet) { EXPECT_THROW(Global().Set(nullptr), UsageError); }

}  // namespace
}  // namespace lifeline
