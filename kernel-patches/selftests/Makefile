# SPDX-License-Identifier: GPL-2.0
# make KERNEL=TREE [HEADERS=DIR] [OUTPUT=DIR] [CC=aarch64-linux-gnu-gcc]
# TREE is a patched 6.12 kernel in which "make headers" has been run. The programs are
# static, and run on any kernel with either series.
HEADERS ?= $(KERNEL)/usr/include
OUTPUT ?= .
CFLAGS ?= -O1 -Wall

# Bionic needs its own edited copies of the kernel's headers, so those must be found first.
header_option := $(if $(findstring android,$(shell $(CC) -dumpmachine)),-idirafter,-isystem)

compile = $(if $(KERNEL),,$(error Name a patched kernel tree: make KERNEL=TREE)) \
	$(CC) $(CFLAGS) -D_GNU_SOURCE $(header_option) $(HEADERS) \
	-I $(KERNEL)/tools/testing/selftests -static -pthread -o $@ $<

all: $(addprefix $(OUTPUT)/uffd-move-,art locking pages races vectors) $(OUTPUT)/uffd-count-flushes

$(OUTPUT)/uffd-move-%: %.c helpers.h tracing.h
	$(compile)

$(OUTPUT)/uffd-count-flushes: count_flushes.c helpers.h tracing.h
	$(compile)
