// SPDX-License-Identifier: GPL-2.0
/* What happens to each kind of page and VMA, under UFFDIO_MOVE and UFFDIO_MOVEV alike. */
#include <stdatomic.h>
#include <time.h>

#include "helpers.h"

#define PAGE_COUNT 8
#define KSM_RUN "/sys/kernel/mm/ksm/run"

FIXTURE(page) {
	int uffd;
	char *src, *dst;
	bool ksm_started;
	char original_ksm_run[24];
};

FIXTURE_VARIANT(page) {
	bool vectored;
};

FIXTURE_VARIANT_ADD(page, move) { false };
FIXTURE_VARIANT_ADD(page, movev) { true };

FIXTURE_SETUP(page)
{
	self->uffd = open_uffd(0);
	self->src = map_area(TABLE_SPAN);
	self->dst = map_area(TABLE_SPAN);
	register_area(self->uffd, self->dst, TABLE_SPAN);
	write_pattern(self->src, PAGE_COUNT);
}

/* In the parent, so that it also runs after the test has exited or crashed. */
FIXTURE_TEARDOWN_PARENT(page)
{
	if (self->ksm_started)
		EXPECT_TRUE(write_file(KSM_RUN, self->original_ksm_run));
}

static struct move_result move_range(bool vectored, int uffd, struct uffdio_move_range range,
				     uint64_t mode)
{
	struct uffdio_move args = { range.dst, range.src, range.len, mode };
	int error;

	if (vectored)
		return move_vector(uffd, &range, 1, mode);
	error = ioctl(uffd, UFFDIO_MOVE, &args) ? errno : 0;
	return (struct move_result){ error, args.move > 0 ? args.move / PAGE : 0 };
}

#define MOVE(pages, mode) \
	move_range(variant->vectored, self->uffd, make_range(self->dst, self->src, pages), mode)

#define EXPECT_MOVES(pages) do {					\
	const size_t count = (pages);					\
	struct move_result result = MOVE(count, 0);				\
									\
	ASSERT_EQ(0, result.err);						\
	EXPECT_EQ(count, result.moved);					\
	for (size_t i = 0; i < count; i++) {				\
		EXPECT_TRUE(has_pattern(self->dst + i * PAGE, i));		\
		EXPECT_FALSE(is_mapped(self->src + i * PAGE));		\
	}								\
} while (0)

#define EXPECT_FAILS(error) do {					\
	struct move_result result = MOVE(PAGE_COUNT, 0);				\
									\
	EXPECT_EQ((error), result.err);					\
	EXPECT_EQ(0, result.moved);					\
	EXPECT_TRUE(has_pattern(self->src, 0));				\
	EXPECT_FALSE(is_mapped(self->dst + PAGE));				\
} while (0)

TEST_F(page, moves_from_an_unregistered_source)
{
	EXPECT_MOVES(PAGE_COUNT);
	self->dst[100] = 1;
	EXPECT_EQ(0, self->src[100]);
}

TEST_F(page, moves_from_a_registered_source)
{
	register_area(self->uffd, self->src, TABLE_SPAN);
	EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, keeps_its_frame)
{
	uint64_t frame = read_pagemap(self->src) & PM_FRAME;

	if (!frame)
		SKIP(return, "frames are hidden without CAP_SYS_ADMIN");
	EXPECT_MOVES(1);
	EXPECT_EQ(frame, read_pagemap(self->dst) & PM_FRAME);
}

TEST_F(page, zero_page_moves)
{
	self->src += PAGE_COUNT * PAGE;
	ASSERT_EQ(0, __atomic_load_n(self->src, __ATOMIC_RELAXED));
	ASSERT_EQ(0, MOVE(1, 0).err);
	ASSERT_TRUE(is_mapped(self->dst));
	EXPECT_FALSE(is_mapped(self->src));
	self->dst[0] = 1;
	EXPECT_EQ(0, __atomic_load_n(self->src, __ATOMIC_RELAXED));
}

TEST_F(page, lazily_freed_moves)
{
	REQUIRE(!madvise(self->src, PAGE_COUNT * PAGE, MADV_FREE));
	EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, moves_out_of_the_lru_batch_of_another_cpu)
{
	if (!bind_to_cpu(1) || !bind_to_cpu(0))
		SKIP(return, "needs CPUs 0 and 1");
	self->src += PAGE_COUNT * PAGE;
	write_pattern(self->src, 2);
	REQUIRE(!madvise(self->src, 2 * PAGE, MADV_FREE) && bind_to_cpu(1));
	EXPECT_MOVES(2);
}

TEST_F(page, swapped_out_moves)
{
	if (!swap_out(self->src + PAGE))
		SKIP(return, "no swap");
	EXPECT_MOVES(PAGE_COUNT);
}

/* Reclaim finds a page by its anon_vma and index. */
TEST_F(page, can_be_reclaimed_at_its_new_address)
{
	if (!swap_out(self->src + PAGE))
		SKIP(return, "no swap");
	EXPECT_MOVES(1);
	REQUIRE(!munmap(self->src, TABLE_SPAN));
	EXPECT_TRUE(swap_out(self->dst));
	EXPECT_TRUE(has_pattern(self->dst, 0));
}

TEST_F(page, dontfork_moves_after_a_fork)
{
	REQUIRE(!madvise(self->src, TABLE_SPAN, MADV_DONTFORK));
	kill_child(fork_idle_child());
	EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, unregistered_destination_is_invalid)
{
	self->dst = map_area(TABLE_SPAN);
	EXPECT_FAILS(EINVAL);
}

TEST_F(page, destination_of_another_userfaultfd_is_invalid)
{
	self->uffd = open_uffd(0);
	EXPECT_FAILS(EINVAL);
}

TEST_F(page, range_across_two_vmas_is_invalid)
{
	REQUIRE(!madvise(self->src + 2 * PAGE, PAGE, MADV_DONTFORK));
	EXPECT_FAILS(EINVAL);
}

TEST_F(page, different_protections_are_invalid)
{
	REQUIRE(!mprotect(self->dst, TABLE_SPAN, PROT_READ));
	EXPECT_FAILS(EINVAL);
}

TEST_F(page, both_sides_must_be_locked_or_neither)
{
	if (mlock(self->src, PAGE_COUNT * PAGE))
		SKIP(return, "RLIMIT_MEMLOCK is too low for the source");
	EXPECT_FAILS(EINVAL);
	if (mlock2(self->dst, PAGE_COUNT * PAGE, MLOCK_ONFAULT))
		SKIP(return, "RLIMIT_MEMLOCK is too low for the destination");
	EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, shared_mapping_is_invalid)
{
	map_at(self->src, TABLE_SPAN, MAP_SHARED);
	write_pattern(self->src, PAGE_COUNT);
	EXPECT_FAILS(EINVAL);
}

TEST_F(page, present_destination_is_kept)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)self->dst, PAGE } };

	REQUIRE(!ioctl(self->uffd, UFFDIO_ZEROPAGE, &zero));
	EXPECT_FAILS(EEXIST);
	EXPECT_EQ(0, self->dst[0]);
}

TEST_F(page, hole_is_missing_unless_allowed)
{
	REQUIRE(!madvise(self->src, PAGE, MADV_DONTNEED));
	EXPECT_EQ(ENOENT, MOVE(PAGE_COUNT, 0).err);
	EXPECT_EQ(PAGE_COUNT, MOVE(PAGE_COUNT, UFFDIO_MOVE_MODE_ALLOW_SRC_HOLES).moved);
	EXPECT_FALSE(is_mapped(self->dst));
	EXPECT_TRUE(has_pattern(self->dst + PAGE, 1));
}

TEST_F(page, missing_page_table_is_a_hole)
{
	self->src = map_area(TABLE_SPAN);
	EXPECT_EQ(ENOENT, MOVE(PAGE_COUNT, 0).err);
	EXPECT_EQ(PAGE_COUNT, MOVE(PAGE_COUNT, UFFDIO_MOVE_MODE_ALLOW_SRC_HOLES).moved);
}

TEST_F(page, shared_with_a_child_is_busy_until_written)
{
	pid_t child = fork_idle_child();

	EXPECT_FAILS(EBUSY);
	write_pattern(self->src, PAGE_COUNT);
	EXPECT_MOVES(PAGE_COUNT);
	kill_child(child);
}

TEST_F(page, shared_in_swap_is_busy)
{
	pid_t child;

	if (!swap_out(self->src))
		SKIP(return, "no swap");
	child = fork_idle_child();
	EXPECT_FAILS(EBUSY);
	kill_child(child);
}

TEST_F(page, moves_after_a_child_has_exited)
{
	kill_child(fork_idle_child());
	/* Without PageAnonExclusive, nothing records the fork. */
	if (!is_kernel_before(5, 19)) {
		EXPECT_FAILS(EBUSY);
		REQUIRE(!madvise(self->src, PAGE_COUNT * PAGE, MADV_POPULATE_WRITE));
	}
	EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, pinned_is_busy_until_unpinned)
{
	int ring = pin_page(self->src);

	if (ring < 0)
		SKIP(return, "io_uring is unavailable");
	EXPECT_FAILS(EBUSY);
	REQUIRE(!syscall(__NR_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0));
	EXPECT_MOVES(PAGE_COUNT);
}

/* The page is mapped once, but the child's pipe must never see a later write. */
TEST_F(page, pinned_by_a_child_is_busy)
{
	struct iovec buffer = { self->src, PAGE };
	int pipe_fds[2];
	size_t seen;
	pid_t child;

	REQUIRE(!pipe(pipe_fds));
	child = fork();
	if (!child)
		_exit(vmsplice(pipe_fds[1], &buffer, 1, 0) != PAGE);
	ASSERT_EQ(0, wait_for_child(child));

	/* Without PageAnonExclusive only the reference count shows it, so attempts run out. */
	EXPECT_FAILS(variant->vectored && is_kernel_before(5, 19) ? EAGAIN : EBUSY);
	*(size_t *)self->src = 42;
	ASSERT_EQ(sizeof(seen), read(pipe_fds[0], &seen, sizeof(seen)));
	EXPECT_EQ(1, seen);
}

/* Callers of UFFDIO_MOVE retry EAGAIN without limit, so they must not get it here. */
TEST_F(page, referenced_by_a_pipe)
{
	struct iovec buffer = { self->src, PAGE };
	int pipe_fds[2];

	REQUIRE(!pipe(pipe_fds) && vmsplice(pipe_fds[1], &buffer, 1, 0) == (ssize_t)PAGE);
	if (is_backport())
		EXPECT_FAILS(variant->vectored ? EAGAIN : EBUSY);
	else
		EXPECT_MOVES(PAGE_COUNT);
}

TEST_F(page, merged_by_ksm_is_busy)
{
	time_t deadline;

	memcpy(self->src + PAGE, self->src, PAGE);
	if (access(KSM_RUN, R_OK | W_OK) || !(read_pagemap(self->src) & PM_FRAME))
		SKIP(return, "needs KSM and root");
	snprintf(self->original_ksm_run, sizeof(self->original_ksm_run), "%ld",
		 scan_file(KSM_RUN, "").sum);
	self->ksm_started = true;
	REQUIRE(!madvise(self->src, TABLE_SPAN, MADV_MERGEABLE) && write_file(KSM_RUN, "1"));
	/* The harness's own timeout would kill the teardown too, so end well before it. */
	deadline = time(NULL) + TEST_TIMEOUT_DEFAULT / 4;
	while ((read_pagemap(self->src) ^ read_pagemap(self->src + PAGE)) & PM_FRAME) {
		if (time(NULL) > deadline)
			SKIP(return, "ksmd did not reach the page in time");
		usleep(10000);
	}
	EXPECT_FAILS(EBUSY);
}

/* Starts at a tail page: a split leaves the lock and the reference with one page only. */
TEST_F(page, part_of_a_huge_page)
{
	if (!map_huge_page(self->src))
		SKIP(return, "huge pages are unavailable");
	self->src += 20 * PAGE;
	write_pattern(self->src, PAGE_COUNT);
	if (is_backport())
		EXPECT_FAILS(EBUSY);
	else
		EXPECT_MOVES(PAGE_COUNT - 1);
	EXPECT_TRUE(has_pattern(self->src + (PAGE_COUNT - 1) * PAGE, PAGE_COUNT - 1));
}

/* The UFFDIO_MOVE of some kernels, such as android16-6.12.30, retries the split without limit. */
static bool plain_move_hangs_on_a_pinned_huge_page(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child) {
		char *src = map_area(TABLE_SPAN), *dst = map_area(PAGE);
		int uffd = open_uffd(0);

		register_area(uffd, dst, PAGE);
		if (map_huge_page(src) && pin_page(src + 100 * PAGE) >= 0) {
			signal(SIGALRM, SIG_DFL);
			alarm(5);
			move_range(false, uffd, make_range(dst, src, 1), 0);
		}
		_exit(0);
	}
	return WTERMSIG(wait_for_child(child)) == SIGALRM;
}

TEST_F(page, huge_page_pinned_elsewhere_is_busy)
{
	if (!variant->vectored && !is_backport() && plain_move_hangs_on_a_pinned_huge_page())
		SKIP(return, "the kernel's own UFFDIO_MOVE does not return in this case");
	if (!map_huge_page(self->src) || pin_page(self->src + 100 * PAGE) < 0)
		SKIP(return, "huge pages or io_uring are unavailable");
	EXPECT_FAILS(EBUSY);
}

TEST_F(page, partial_progress_is_counted)
{
	struct move_result result;

	REQUIRE(!madvise(self->src + 3 * PAGE, PAGE, MADV_DONTNEED));
	result = MOVE(PAGE_COUNT, 0);
	EXPECT_EQ(variant->vectored ? ENOENT : EAGAIN, result.err);
	EXPECT_EQ(3, result.moved);
	EXPECT_TRUE(has_pattern(self->dst + 2 * PAGE, 2));
	EXPECT_TRUE(has_pattern(self->src + 4 * PAGE, 4));
}

TEST_F(page, child_cannot_use_the_descriptor)
{
	pid_t child = fork();

	if (!child)
		_exit(MOVE(PAGE_COUNT, 0).err != EINVAL);
	EXPECT_EQ(0, wait_for_child(child));
	EXPECT_FALSE(is_mapped(self->dst));
}

static atomic_int finished_reader_count;

static void *read_word(void *addr)
{
	void *word = *(void *volatile *)addr;

	finished_reader_count++;
	return word;
}

static void wait_until_blocked(pid_t thread)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/wchan", thread);
	do {
		usleep(10000);
	} while (!scan_file(path, "userfault").line_count);
}

TEST_F(page, wakes_a_waiting_thread_unless_dontwake_is_set)
{
	struct uffdio_range first = { (uintptr_t)self->dst, PAGE };
	pthread_t readers[2];
	struct uffd_msg msg;
	void *word;

	close(self->uffd);
	self->uffd = open_uffd(UFFD_FEATURE_THREAD_ID);
	register_area(self->uffd, self->dst, TABLE_SPAN);
	for (int i = 0; i < 2; i++) {
		REQUIRE(!pthread_create(&readers[i], NULL, read_word, self->dst + i * PAGE));
		REQUIRE(read(self->uffd, &msg, sizeof(msg)) == sizeof(msg));
		/* Until it sleeps, it may read its PTE again and need no wake-up. */
		wait_until_blocked(msg.arg.pagefault.feat.ptid);
	}
	ASSERT_EQ(0, MOVE(1, UFFDIO_MOVE_MODE_DONTWAKE).err);
	self->src += PAGE;
	self->dst += PAGE;
	ASSERT_EQ(0, MOVE(1, 0).err);
	ASSERT_EQ(0, pthread_join(readers[1], &word));
	EXPECT_EQ(2, (size_t)word);

	EXPECT_EQ(1, atomic_load(&finished_reader_count));
	REQUIRE(!ioctl(self->uffd, UFFDIO_WAKE, &first));
	EXPECT_EQ(0, pthread_join(readers[0], &word));
}

TEST(plain_move_leaves_its_result_unwritten_on_a_bad_argument)
{
	char *area = map_area(TABLE_SPAN);
	struct uffdio_move args = { (uintptr_t)area, (uintptr_t)area + PAGE + 1, PAGE, 0, 77 };
	int uffd = open_uffd(0);

	EXPECT_EQ(-1, ioctl(uffd, UFFDIO_MOVE, &args));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(77, args.move);
}

TEST(plain_move_slides_a_range_over_itself)
{
	char *area = map_area(TABLE_SPAN);
	int uffd = open_uffd(0);

	write_pattern(area + 2 * PAGE, PAGE_COUNT);
	register_area(uffd, area, TABLE_SPAN);
	ASSERT_EQ(0, move_range(false, uffd, make_range(area, area + 2 * PAGE, PAGE_COUNT), 0).err);
	for (size_t i = 0; i < PAGE_COUNT; i++)
		EXPECT_TRUE(has_pattern(area + i * PAGE, i));
}

TEST_HARNESS_MAIN
