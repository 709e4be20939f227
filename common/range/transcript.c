#include "common/range/transcript.h"

#include <nettle/sha3.h>

enum {
	RATE = 166,
	/* STROBE's operations */
	META_DATA = 0x12,
	DATA = 0x02,
	DRAW = 0x07
};

static void
permute(struct transcript *t)
{
	struct sha3_state lanes = { { 0 } };

	for (size_t i = 0; i < sizeof(t->state); i++)
		lanes.a[i / 8] |= (uint64_t)t->state[i] << i % 8 * 8;
	sha3_permute(&lanes);
	for (size_t i = 0; i < sizeof(t->state); i++)
		t->state[i] = (unsigned char)(lanes.a[i / 8] >> i % 8 * 8);
}

static void
end_block(struct transcript *t)
{
	t->state[t->at] ^= t->began;
	t->state[t->at + 1] ^= 0x04;
	t->state[RATE + 1] ^= 0x80;
	permute(t);
	t->at = t->began = 0;
}

static void
absorb(struct transcript *t, struct str data)
{
	for (size_t i = 0; i < data.n; i++) {
		t->state[t->at++] ^= (unsigned char)data.p[i];
		if (t->at == RATE)
			end_block(t);
	}
}

static void
begin(struct transcript *t, unsigned char operation)
{
	unsigned char header[] = { t->began, operation };

	t->began = t->at + 1;
	absorb(t, bytes(header, sizeof(header)));
	if (operation == DRAW && t->at)
		end_block(t);
}

static struct str
little_endian(unsigned char *out, size_t size, uint64_t n)
{
	for (size_t i = 0; i < size; i++)
		out[i] = (unsigned char)(n >> 8 * i);
	return bytes(out, size);
}

static void
announce(struct transcript *t, const char *label, size_t size, unsigned char operation)
{
	unsigned char length[4];

	begin(t, META_DATA);
	absorb(t, str(label));
	absorb(t, little_endian(length, sizeof(length), size));
	begin(t, operation);
}

void
transcript_start(struct transcript *t, struct str label)
{
	*t = (struct transcript){ .state = "\x01\xa8\x01\x00\x01\x60STROBEv1.0.2" };
	permute(t);
	begin(t, META_DATA);
	absorb(t, str("Merlin v1.0"));
	transcript_add(t, "dom-sep", label);
}

void
transcript_add(struct transcript *t, const char *label, struct str message)
{
	announce(t, label, message.n, DATA);
	absorb(t, message);
}

void
transcript_add_number(struct transcript *t, const char *label, uint64_t n)
{
	unsigned char text[8];

	transcript_add(t, label, little_endian(text, sizeof(text), n));
}

void
transcript_draw(struct transcript *t, const char *label, unsigned char *out, size_t size)
{
	announce(t, label, size, DRAW);
	for (size_t i = 0; i < size; i++) {
		out[i] = t->state[t->at];
		t->state[t->at++] = 0;
		if (t->at == RATE)
			end_block(t);
	}
}

struct scalar
transcript_challenge(struct transcript *t, const char *label)
{
	unsigned char uniform[2 * ELEMENT_SIZE];

	transcript_draw(t, label, uniform, sizeof(uniform));
	return scalar_reduce(uniform);
}
