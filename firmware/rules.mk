# The token's firmware; see bulkhead-firmware(7). Included by the Makefile, and needs no configure.

ARM = arm-none-eabi-
ARM_FLAGS = -std=c11 -I. -mcpu=cortex-m0plus -mthumb -ffreestanding $(WARNINGS) -Werror
FIRMWARE_SOURCES = $(filter-out firmware/mkuf2.c,$(wildcard firmware/*.c))
FIRMWARE_HEADERS = $(wildcard firmware/*.h) common/wire/wire.h

.PHONY: firmware
firmware: build/firmware/bulkhead-token.uf2

build/firmware/bulkhead-token.elf: firmware/boot.S $(FIRMWARE_SOURCES) common/wire/wire.c \
	$(FIRMWARE_HEADERS) firmware/token.ld firmware/rules.mk
	@command -v $(ARM)gcc >/dev/null || \
		{ echo 'make: no $(ARM)gcc; run: apt-get install gcc-arm-none-eabi' >&2; exit 1; }
	@mkdir -p $(@D)
	$(ARM)gcc $(ARM_FLAGS) -Os -g -Wstack-usage=512 -nostdlib -T firmware/token.ld \
		-Wl,--fatal-warnings -o $@ $(filter %.S %.c,$^) -lgcc

build/firmware/%.bin: build/firmware/%.elf
	$(ARM)objcopy -O binary $< $@

build/firmware/%.uf2: build/firmware/%.bin build/firmware/mkuf2
	build/firmware/mkuf2 <$< >$@

build/firmware/mkuf2: firmware/mkuf2.c common/wire/wire.c common/wire/wire.h
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -I. $(WARNINGS) -Werror -o $@ $(filter %.c,$^)
