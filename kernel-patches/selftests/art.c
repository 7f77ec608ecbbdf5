// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the userfaultfd calls with which the mark-compact collector of ART 16
 * and 17 starts on a device, with its flag for UFFDIO_MOVE on. Every condition
 * under which ART aborts is a failure, because an abort in the zygote keeps a
 * phone from booting. This runs on stock and patched kernels alike.
 */
#include <sys/personality.h>

#include "helpers.h"

/* Android's extension of UFFDIO_ZEROPAGE on 5.10 and 5.15. */
#define ZEROPAGE_MODE_MMAP_TRYLOCK (1ULL << 63)

enum art_decision { ART_COPIES, ART_MOVES, ART_ABORTS };

FIXTURE(art) {
	uint64_t features;
	int uffd;
};

/* The mode bit with which ART asks 6.1 and 6.6 whether they have Android's fixes. */
FIXTURE_VARIANT(art) {
	int mode_bit_on_6_1, mode_bit_on_6_6;
	bool knows_only_6_1_and_6_6;
};

FIXTURE_VARIANT_ADD(art, 16) { 62, 63, true };
FIXTURE_VARIANT_ADD(art, 17) { 61, 61, false };

/* One descriptor reads the features, and a second enables SIGBUS alone. */
FIXTURE_SETUP(art)
{
	struct uffdio_api api = { .api = UFFD_API };
	int uffd = syscall(__NR_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

	ASSERT_LE(0, uffd);
	ASSERT_EQ(0, ioctl(uffd, UFFDIO_API, &api));
	ASSERT_NE(0, api.features & UFFD_FEATURE_SIGBUS);
	if (is_kernel_before(5, 16)) {
		struct uffdio_zeropage unregistered = {
			.range = { (uintptr_t)map_area(PAGE), PAGE },
			.mode = ZEROPAGE_MODE_MMAP_TRYLOCK,
		};

		ASSERT_EQ(-1, ioctl(uffd, UFFDIO_ZEROPAGE, &unregistered));
	}
	close(uffd);
	self->features = api.features;
	self->uffd = open_uffd(UFFD_FEATURE_SIGBUS);
}

FIXTURE_TEARDOWN(art)
{
}

/* Moves a hole onto a registered page with @extra_mode. Returns 0 or errno. */
static int probe_move(int uffd, uint64_t extra_mode)
{
	char *area = map_area(2 * PAGE);
	struct uffdio_range dst = { (uintptr_t)area, PAGE };
	struct uffdio_move args = {
		dst.start, dst.start + PAGE, PAGE, UFFDIO_MOVE_MODE_ALLOW_SRC_HOLES | extra_mode,
	};
	int error;

	register_area(uffd, area, PAGE);
	REQUIRE(!madvise(area, PAGE, MADV_DONTNEED));
	error = ioctl(uffd, UFFDIO_MOVE, &args) ? errno : 0;
	REQUIRE(error || args.move == (int64_t)PAGE);
	REQUIRE(!ioctl(uffd, UFFDIO_UNREGISTER, &dst));
	return error;
}

static enum art_decision predict_decision(FIXTURE_DATA(art) *self,
					  const FIXTURE_VARIANT(art) *variant)
{
	bool is_6_1 = !is_kernel_before(6, 1) && is_kernel_before(6, 2);
	int error;

	if (!(self->features & UFFD_FEATURE_MOVE))
		return ART_COPIES;
	/* A release build requires major version 6, and a debug build 6.1. */
	if (is_kernel_before(6, 1))
		return ART_ABORTS;

	if (is_kernel_before(6, 7)) {
		if (variant->knows_only_6_1_and_6_6 && !is_6_1 && is_kernel_before(6, 6))
			return ART_ABORTS;
		error = probe_move(self->uffd, 1ULL << (is_6_1 ? variant->mode_bit_on_6_1 :
								 variant->mode_bit_on_6_6));
		if (error)
			return error == EINVAL ? ART_COPIES : ART_ABORTS;
	}
	/* An app repeats the probe without the mode bit, to test its seccomp filter. */
	return probe_move(self->uffd, 0) ? ART_COPIES : ART_MOVES;
}

/* ART reads the result field after each error, and expects the negated errno there. */
static void expect_move_result(struct __test_metadata *_metadata, int uffd, char *dst, char *src,
			       int expected_error)
{
	struct uffdio_move args = { (uintptr_t)dst, (uintptr_t)src, PAGE };
	int error = ioctl(uffd, UFFDIO_MOVE, &args) ? errno : 0;

	EXPECT_EQ(expected_error, error);
	EXPECT_EQ(expected_error ? -expected_error : (int64_t)PAGE, args.move);
}

TEST_F(art, starts_and_compacts)
{
	enum art_decision decision = predict_decision(self, variant);
	char *to_space = map_area(3 * PAGE), *from_space = map_area(3 * PAGE);
	struct uffdio_copy copy = { (uintptr_t)to_space, (uintptr_t)from_space + PAGE, PAGE };
	pid_t child;

	ASSERT_NE(ART_ABORTS, decision);
	/* The mode bit identifies Android's own UFFDIO_MOVE, so the backport must reject it. */
	if (is_backport())
		EXPECT_EQ(EINVAL, probe_move(self->uffd, 1ULL << variant->mode_bit_on_6_1));
	TH_LOG("ART maps pages with %s", decision == ART_MOVES ? "UFFDIO_MOVE" : "UFFDIO_COPY");
	TH_LOG("UFFD_FEATURE_MOVE is %s", self->features & UFFD_FEATURE_MOVE ? "set" : "clear");

	write_pattern(to_space, 3);
	ASSERT_EQ((long)from_space,
		  syscall(__NR_mremap, to_space, 3 * PAGE, 3 * PAGE,
			  MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, from_space));
	register_area(self->uffd, to_space, 3 * PAGE);
	if (decision == ART_COPIES) {
		EXPECT_EQ(0, ioctl(self->uffd, UFFDIO_COPY, &copy));
	} else {
		expect_move_result(_metadata, self->uffd, to_space, from_space + PAGE, 0);
		expect_move_result(_metadata, self->uffd, to_space, from_space, EEXIST);
		expect_move_result(_metadata, self->uffd, to_space + PAGE, from_space + PAGE,
				   ENOENT);
		/* A page that an app shares with the zygote must not move. */
		child = fork_idle_child();
		expect_move_result(_metadata, self->uffd, to_space + PAGE, from_space, EBUSY);
		kill_child(child);
	}
	EXPECT_TRUE(has_pattern(to_space, 1));
}

/* Checks the prediction itself: with UNAME26, any kernel reports version 2.6. */
TEST_F(art, would_abort_on_an_old_kernel_with_the_feature_bit)
{
	REQUIRE(personality(UNAME26) != -1);
	self->features |= UFFD_FEATURE_MOVE;
	EXPECT_EQ(ART_ABORTS, predict_decision(self, variant));
}

TEST_HARNESS_MAIN
