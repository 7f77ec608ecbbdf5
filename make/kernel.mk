# The arm64 guests. qemu/build installs what they need, and caches them outside the checkout.
.PHONY: qemu test-kernel dist dist-qemu

qemu:
	@JOBS=$(JOBS) qemu/run $(if $(PAGES),--pages $(PAGES))

# The guests are built first, because tests that run concurrently must not both install packages.
test-kernel: all
	@for part in initramfs 'kernel 6.1 4k patched' 'kernel 6.12 4k stock' 'kernel 6.12 4k patched' \
		'kernel 6.12 16k stock' 'kernel 6.12 16k patched' \
		$(if $(filter-out 0,$(FULL)),'kernel 6.1 4k stock'); do \
		JOBS=$(JOBS) qemu/build $$part >/dev/null || exit; done
	@JOBS=$(JOBS) LIFELINE=$(BUILD)/lifeline /usr/bin/python3 tests/kernel/guest_test.py
	@JOBS=$(JOBS) /usr/bin/python3 tests/kernel/device_test.py GuestDeviceTest

dist: dist-qemu

dist-qemu:
	@JOBS=$(JOBS) qemu/pack $(BUILD)/dist
