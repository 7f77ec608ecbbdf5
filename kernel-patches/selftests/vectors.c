// SPDX-License-Identifier: GPL-2.0
/* What only UFFDIO_MOVEV has: flush counts, bad vectors, exact progress and unsharing. */
#include <poll.h>

#include "tracing.h"

#define AREA_SIZE		(5 * TABLE_SPAN)
#define RANGE_COUNT	256

FIXTURE(vector) {
	int uffd;
	char *src, *dst;
	/* Initially, every other page. */
	struct uffdio_move_range ranges[UFFDIO_MOVEV_MAX_RANGES + 1];
};

FIXTURE_SETUP(vector)
{
	self->uffd = open_uffd(0);
	self->src = map_area(AREA_SIZE);
	self->dst = map_area(AREA_SIZE);
	ASSERT_TRUE(register_area(self->uffd, self->dst, AREA_SIZE) >> _UFFDIO_MOVEV & 1);
	for (size_t i = 0; i <= UFFDIO_MOVEV_MAX_RANGES; i++)
		self->ranges[i] = make_range(self->dst + 2 * i * PAGE, self->src + 2 * i * PAGE, 1);
	write_pattern(self->src, 2 * RANGE_COUNT);
}

FIXTURE_TEARDOWN_PARENT(vector)
{
	remove_trace_instance();
}

/* Whether exactly the first @moved pages of the vector are at their destinations. */
static bool is_prefix_moved(FIXTURE_DATA(vector) *self, size_t nr, size_t moved)
{
	size_t position = 0;

	for (struct uffdio_move_range *r = self->ranges; r < self->ranges + nr; r++) {
		for (size_t offset = 0; offset < r->len; offset += PAGE, position++) {
			char *dst = (char *)r->dst + offset, *src = (char *)r->src + offset;
			size_t index = (src - self->src) / PAGE;

			if (has_pattern(dst, index) != (position < moved) ||
			    (position < moved && is_mapped(src)))
				return false;
		}
	}
	return true;
}

/* Without tracefs, this checks the pages and then reports a skip. */
#define EXPECT_FLUSHES(nr_ranges, pages, flushes) do {				\
	const bool traced = start_tracing(MOVEV_EVENT);				\
	const size_t nr = (nr_ranges), count = (pages);				\
										\
	ASSERT_EQ(0, move_vector(self->uffd, self->ranges, nr, 0).err);		\
	ASSERT_TRUE(is_prefix_moved(self, nr, count));				\
	if (!traced)								\
		SKIP(return, TRACING_UNAVAILABLE);				\
	EXPECT_EQ(1, scan_trace("uffd_movev:").line_count);			\
	EXPECT_EQ(count, scan_trace("pages=").sum);				\
	EXPECT_EQ((flushes), scan_trace("flushes=").sum);			\
} while (0)

TEST_F(vector, scattered_pages_take_one_call_and_one_flush)
{
	EXPECT_FLUSHES(RANGE_COUNT, RANGE_COUNT, 1);
	EXPECT_TRUE(has_pattern(self->src + PAGE, 1));
	EXPECT_FALSE(is_mapped(self->dst + PAGE));
}

TEST_F(vector, order_within_a_table_does_not_matter)
{
	for (size_t i = 0; i < RANGE_COUNT; i++)
		self->ranges[i] = make_range(self->dst + (i * 37 % RANGE_COUNT) * PAGE,
					   self->src + (i * 101 % RANGE_COUNT) * 2 * PAGE, 1);
	EXPECT_FLUSHES(RANGE_COUNT, RANGE_COUNT, 1);
}

TEST_F(vector, one_table_may_be_source_and_destination)
{
	for (size_t i = 0; i < RANGE_COUNT; i++) {
		REQUIRE(!madvise(self->src + (2 * i + 1) * PAGE, PAGE, MADV_DONTNEED));
		self->ranges[i].dst = self->ranges[i].src + PAGE;
	}
	register_area(self->uffd, self->src, AREA_SIZE);
	EXPECT_FLUSHES(RANGE_COUNT, RANGE_COUNT, 1);
}

TEST_F(vector, each_pair_of_tables_takes_a_flush)
{
	write_pattern(self->src, TABLE_PAGES + 8);
	/* The destination changes tables after 4 pages, and the source after a table's worth. */
	self->ranges[0] = make_range(self->dst + TABLE_SPAN - 4 * PAGE, self->src, TABLE_PAGES + 2);
	EXPECT_FLUSHES(1, TABLE_PAGES + 2, 3);
}

TEST_F(vector, swapped_pages_cost_no_extra_flush)
{
	for (size_t i = 0; i < RANGE_COUNT; i += 16)
		if (!swap_out((char *)self->ranges[i].src))
			SKIP(return, "no swap");
	EXPECT_FLUSHES(RANGE_COUNT, RANGE_COUNT, 1);
}

TEST_F(vector, ranges_may_lie_in_different_vmas)
{
	REQUIRE(!madvise(self->src + 8 * PAGE, 8 * PAGE, MADV_DONTFORK));
	EXPECT_FLUSHES(RANGE_COUNT, RANGE_COUNT, 3);
}

TEST_F(vector, length_is_bounded)
{
	write_pattern(self->src, 2 * UFFDIO_MOVEV_MAX_RANGES + 1);
	EXPECT_EQ(EINVAL, move_vector(self->uffd, self->ranges, 0, 0).err);
	EXPECT_EQ(EINVAL,
		  move_vector(self->uffd, self->ranges, UFFDIO_MOVEV_MAX_RANGES + 1, 0).err);
	EXPECT_EQ(EINVAL, move_vector(self->uffd, self->ranges, (1ULL << 32) + 1, 0).err);
	EXPECT_EQ(0, move_vector(self->uffd, self->ranges, UFFDIO_MOVEV_MAX_RANGES, 0).err);
	EXPECT_TRUE(is_prefix_moved(self, UFFDIO_MOVEV_MAX_RANGES + 1, UFFDIO_MOVEV_MAX_RANGES));
}

TEST_F(vector, one_bad_range_moves_nothing)
{
	uint64_t dst = (uintptr_t)self->dst, src = (uintptr_t)self->src, far = 64 * PAGE;
	const struct uffdio_move_range bad[] = {
		{ dst + far + 1, src + far, PAGE },		/* unaligned */
		{ dst + far, src + far + 1, PAGE },
		{ dst + far, src + far, PAGE + 1 },
		{ dst + far, src + far, 0 },			/* empty */
		{ dst + far, src + far, -PAGE },		/* wraps */
		{ -PAGE, src + far, PAGE },			/* a kernel address */
		{ dst + far, -PAGE, PAGE },
		{ dst + PAGE, src + far, 2 * PAGE },		/* a destination twice */
		{ dst + far, src + PAGE, 2 * PAGE },		/* a source twice */
		{ dst + far, dst + 2 * PAGE, PAGE },		/* chained */
		{ src + 2 * PAGE, src + far, PAGE },
		{ dst + far, dst + far, PAGE },			/* onto itself */
		{ dst + far, dst + far + PAGE, 2 * PAGE },
	};

	register_area(self->uffd, self->src, AREA_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct move_result result;

		self->ranges[2] = bad[i];
		result = move_vector(self->uffd, self->ranges, 3, 0);
		EXPECT_EQ(EINVAL, result.err) TH_LOG("range %zu", i);
		EXPECT_EQ(0, result.moved + result.copied);
		ASSERT_TRUE(is_prefix_moved(self, 2, 0));
	}
}

TEST_F(vector, unknown_modes_are_invalid)
{
	for (int bit = 3; bit < 64; bit++)
		EXPECT_EQ(EINVAL, move_vector(self->uffd, self->ranges, 1, 1ULL << bit).err);
}

TEST_F(vector, inaccessible_arguments_move_nothing)
{
	struct uffdio_movev *args = (struct uffdio_movev *)map_area(PAGE);

	EXPECT_EQ(EFAULT, move_vector(self->uffd, NULL, 1, 0).err);
	*args = (struct uffdio_movev){ (uintptr_t)self->ranges, 1 };
	REQUIRE(!mprotect(args, PAGE, PROT_READ));
	EXPECT_EQ(-1, ioctl(self->uffd, UFFDIO_MOVEV, args));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_TRUE(is_prefix_moved(self, 1, 0));
}

/* Each error occurs in the middle of a batch, and the next call resumes after it. */
TEST_F(vector, progress_is_exact_for_every_error)
{
	struct uffdio_zeropage zero = { .range = { self->ranges[20].dst, PAGE } };
	const int errors[] = { ENOENT, EEXIST, EBUSY, EINVAL, ENOENT };
	size_t next = 0;

	REQUIRE(!madvise((char *)self->ranges[10].src, PAGE, MADV_DONTNEED));
	REQUIRE(!ioctl(self->uffd, UFFDIO_ZEROPAGE, &zero));
	if (pin_page((char *)self->ranges[30].src) < 0)
		SKIP(return, "io_uring is unavailable");
	REQUIRE(!mprotect((char *)self->ranges[40].src, PAGE, PROT_READ));
	REQUIRE(!munmap((char *)self->ranges[50].src, PAGE));

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		size_t failing_index = 10 * (i + 1);
		struct move_result result =
			move_vector(self->uffd, self->ranges + next, 60 - next, 0);

		EXPECT_EQ(errors[i], result.err);
		ASSERT_EQ(failing_index - next, result.moved);
		for (size_t j = next; j < 60; j++)
			EXPECT_EQ(j < failing_index,
				  has_pattern((char *)self->ranges[j].dst, 2 * j));
		next = failing_index + 1;
	}
}

TEST_F(vector, unshares_what_a_child_shares)
{
	struct move_result result;
	int pipe_fds[2];
	pid_t child;
	char byte;

	REQUIRE(!pipe(pipe_fds));
	child = fork();
	if (!child) {
		REQUIRE(read(pipe_fds[0], &byte, 1) == 1);
		_exit(!has_pattern(self->src + 4 * PAGE, 4));
	}
	write_pattern(self->src, 3);

	result = move_vector(self->uffd, self->ranges, RANGE_COUNT, UFFDIO_MOVEV_MODE_UNSHARE);
	EXPECT_EQ(0, result.err);
	EXPECT_EQ(RANGE_COUNT - 2, result.copied);
	ASSERT_TRUE(is_prefix_moved(self, RANGE_COUNT, RANGE_COUNT));
	memset(self->dst + 4 * PAGE, 7, PAGE);
	REQUIRE(write(pipe_fds[1], "", 1) == 1);
	EXPECT_EQ(0, wait_for_child(child));
}

TEST_F(vector, unshares_a_page_in_swap)
{
	struct move_result result;
	pid_t child;

	if (!swap_out(self->src))
		SKIP(return, "no swap");
	child = fork_idle_child();
	result = move_vector(self->uffd, self->ranges, 1, UFFDIO_MOVEV_MODE_UNSHARE);
	kill_child(child);
	EXPECT_EQ(0, result.err);
	EXPECT_EQ(1, result.copied);
	EXPECT_TRUE(is_prefix_moved(self, 1, 1));
}

TEST_F(vector, unsharing_stops_at_a_pinned_page)
{
	struct move_result result;
	pid_t child;

	if (pin_page((char *)self->ranges[5].src) < 0)
		SKIP(return, "io_uring is unavailable");
	child = fork_idle_child();
	result = move_vector(self->uffd, self->ranges, RANGE_COUNT, UFFDIO_MOVEV_MODE_UNSHARE);
	kill_child(child);
	EXPECT_EQ(EBUSY, result.err);
	EXPECT_EQ(5, result.moved);
	EXPECT_EQ(5, result.copied);
	EXPECT_TRUE(is_prefix_moved(self, RANGE_COUNT, 5));
}

/* A fault that waited for the handler would deadlock, since the caller is the handler. */
TEST_F(vector, never_waits_for_a_userfault_on_the_source)
{
	struct uffdio_register reg = {
		.range = { (uintptr_t)self->src, AREA_SIZE },
		.mode = UFFDIO_REGISTER_MODE_WP,
	};
	struct uffdio_writeprotect protect = { reg.range, UFFDIO_WRITEPROTECT_MODE_WP };
	struct move_result result;
	bool protected;
	pid_t child;

	/* arm64 has write protection from Linux 6.10. Without it, the page must move. */
	protected = !ioctl(self->uffd, UFFDIO_REGISTER, &reg);
	REQUIRE(!protected || !ioctl(self->uffd, UFFDIO_WRITEPROTECT, &protect));
	child = fork_idle_child();
	result = move_vector(self->uffd, self->ranges, 1, UFFDIO_MOVEV_MODE_UNSHARE);
	kill_child(child);
	EXPECT_EQ(protected ? EBUSY : 0, result.err);
	EXPECT_TRUE(is_prefix_moved(self, 1, !protected));
}

static void *remove_page(void *addr)
{
	madvise(addr, PAGE, MADV_DONTNEED);
	return NULL;
}

TEST_F(vector, fails_until_events_are_read)
{
	int uffd = open_uffd(UFFD_FEATURE_EVENT_REMOVE);
	struct pollfd event = { uffd, POLLIN };
	char *dst = map_area(TABLE_SPAN);
	struct uffd_msg msg;
	pthread_t remover;

	REQUIRE(!fcntl(uffd, F_SETFL, O_NONBLOCK));
	register_area(uffd, dst, TABLE_SPAN);
	self->ranges[0].dst = (uintptr_t)dst;
	REQUIRE(!pthread_create(&remover, NULL, remove_page, dst + PAGE));
	REQUIRE(poll(&event, 1, -1) == 1);

	EXPECT_EQ(EAGAIN, move_vector(uffd, self->ranges, 1, 0).err);
	REQUIRE(read(uffd, &msg, sizeof(msg)) == sizeof(msg) && !pthread_join(remover, NULL));
	EXPECT_EQ(0, move_vector(uffd, self->ranges, 1, 0).err);
}

TEST(long_move_is_killable)
{
	const size_t len = 64ULL << 30;
	struct uffdio_movev *args = (struct uffdio_movev *)map_area(PAGE);
	pid_t child;

	map_at((char *)args, PAGE, MAP_SHARED);
	args->moved = 1;
	child = fork();
	if (!child) {
		struct uffdio_move_range holes =
			make_range(map_area(len), map_area(len), len / PAGE);
		int uffd = open_uffd(0);

		register_area(uffd, (char *)holes.dst, len);
		args->ranges = (uintptr_t)&holes;
		args->nr_ranges = 1;
		args->mode = UFFDIO_MOVEV_MODE_ALLOW_SRC_HOLES;
		_exit(ioctl(uffd, UFFDIO_MOVEV, args));
	}
	/* The ioctl begins by clearing its results. */
	while (__atomic_load_n(&args->moved, __ATOMIC_RELAXED) == 1)
		sched_yield();
	EXPECT_EQ(SIGKILL, WTERMSIG(kill_child(child)));
	EXPECT_LT(args->moved, len);
}

TEST_HARNESS_MAIN
