/* SPDX-License-Identifier: GPL-2.0 */
/* Records events in a private tracefs instance, so the system's own tracing is unaffected. */
#ifndef UFFD_MOVE_TRACING_H
#define UFFD_MOVE_TRACING_H

#include <sys/stat.h>

#include "helpers.h"

#define TRACE_INSTANCE		"/sys/kernel/tracing/instances/uffd-move"
#define TRACING_UNAVAILABLE	"needs write access to /sys/kernel/tracing, and its events"
#define MOVEV_EVENT		"userfaultfd:uffd_movev"

static inline void remove_trace_instance(void)
{
	rmdir(TRACE_INSTANCE);
}

/* Empties the trace and records until the next stop_tracing(). */
static inline void restart_tracing(void)
{
	REQUIRE(write_file(TRACE_INSTANCE "/trace", "") &&
		write_file(TRACE_INSTANCE "/tracing_on", "1"));
}

static inline void stop_tracing(void)
{
	REQUIRE(write_file(TRACE_INSTANCE "/tracing_on", "0"));
}

/* Enables @events, which spaces separate, for the calling thread. Returns false if it cannot. */
static inline bool start_tracing(const char *events)
{
	char thread_id[16];
	ssize_t written = 0;
	int fd;

	/* A test that timed out leaves its instance behind. */
	remove_trace_instance();
	if (mkdir(TRACE_INSTANCE, 0700))
		return false;
	snprintf(thread_id, sizeof(thread_id), "%d", gettid());
	REQUIRE(write_file(TRACE_INSTANCE "/trace_clock", "global") &&
		write_file(TRACE_INSTANCE "/set_event_pid", thread_id));

	/* Each write consumes one event name. */
	fd = open(TRACE_INSTANCE "/set_event", O_WRONLY);
	while (*events && (written = write(fd, events, strlen(events))) > 0)
		events += written;
	close(fd);
	restart_tracing();
	return written > 0;
}

static inline struct key_matches scan_trace(const char *key)
{
	stop_tracing();
	return scan_file(TRACE_INSTANCE "/trace", key);
}

#endif /* UFFD_MOVE_TRACING_H */
