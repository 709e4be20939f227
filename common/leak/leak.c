/* Aho and Corasick's automaton, over just the letters and digits of each spelling. */
#include "common/leak/leak.h"

#include <ctype.h>

#include "common/leak/spell.h"

enum {
	PIECE = 128, /* a longer value is known by its pieces */
	PIECES = 8
};

struct node {
	uint32_t next[SYMBOLS], id;
};

static uint32_t
node_new(struct buf *trie)
{
	buf_put(trie, bytes(&(struct node){ .id = 0 }, sizeof(struct node)));
	return (uint32_t)(trie->n / sizeof(struct node) - 1);
}

static struct node *
node_at(const struct buf *nodes, uint32_t number)
{
	return (struct node *)(void *)nodes->p + number;
}

static void
insert(struct buf *trie, struct str spelling, uint32_t id)
{
	uint32_t at = trie->n ? 0 : node_new(trie);

	if (count_symbols(spelling) < LEAK_LEAST)
		return;
	for (size_t i = 0; i < spelling.n; i++) {
		int symbol = symbol_of((unsigned char)spelling.p[i]);

		if (symbol >= 0 && !node_at(trie, at)->next[symbol]) {
			uint32_t made = node_new(trie);

			node_at(trie, at)->next[symbol] = made;
		}
		at = symbol < 0 ? at : node_at(trie, at)->next[symbol];
	}
	node_at(trie, at)->id = id;
}

bool
leaks_add(struct leaks *l, struct str value, uint32_t id)
{
	size_t n = (size_t)min64((int64_t)value.n, PIECE), pieces = (value.n + PIECE - 1) / PIECE;
	AUTO_BUF struct buf text = { 0 };
	bool any = false;

	pieces = (size_t)min64((int64_t)pieces, PIECES);
	for (size_t i = 0; i < pieces; i++) {
		struct str piece = bytes(value.p + (i ? (value.n - n) * i / (pieces - 1) : 0), n);

		if (count_symbols(piece) < LEAK_LEAST)
			continue;
		for (enum spelling how = SPELL_PLAIN; how < SPELLINGS; how++)
			insert(&l->trie, spell(&text, piece, how), id);
		any = true;
		l->ready = false;
	}
	return any;
}

/* Breadth first, so that a node's fallback is finished before the node is. */
void
leaks_prepare(struct leaks *l)
{
	AUTO_BUF struct buf queue = { 0 };
	struct step {
		uint32_t node, fallback;
	} step = { 0, 0 };

	if (l->ready || !l->trie.n)
		return;
	l->states.n = 0;
	buf_put(&l->states, buf_str(&l->trie));
	buf_put(&queue, bytes(&step, sizeof(step)));
	for (size_t done = 0; done < queue.n; done += sizeof(step)) {
		memcpy(&step, queue.p + done, sizeof(step));

		struct node *node = node_at(&l->states, step.node),
		            *fallback = node_at(&l->states, step.fallback);
		node->id = node->id ? node->id : fallback->id;
		for (size_t s = 0; s < SYMBOLS; s++) {
			struct step child = { node->next[s], step.node ? fallback->next[s] : 0 };

			if (child.node)
				buf_put(&queue, bytes(&child, sizeof(child)));
			else
				node->next[s] = child.fallback;
		}
	}
	l->ready = true;
}

void
leaks_free(struct leaks *l)
{
	buf_free(&l->trie);
	buf_free(&l->states);
	l->ready = false;
}

int
leak_unescape(struct leak_cursor *c, unsigned char byte)
{
	if (c->wanted && isxdigit(byte)) {
		c->code = (uint16_t)(c->code << 4 | symbol_of(byte));
		if (--c->wanted)
			return -1;
		byte = c->code < 0x80 ? (unsigned char)c->code : 0;
		c->escape = 0; /* and "%2541" goes round again */
	}

	bool after_backslash = c->escape == '\\' && !c->wanted;
	c->code = 0;
	c->wanted = byte == '%' || (after_backslash && byte == 'x') ? 2
	    : after_backslash && byte == 'u'                        ? 4
	                                                            : 0;
	c->escape = byte == '%' || byte == '\\' || c->wanted ? byte : 0;
	return c->escape || (after_backslash && strchr("nrt", byte)) ? -1 : byte;
}

uint32_t
leaks_scan(const struct leaks *l, struct leak_cursor *cursor, struct str data)
{
	const struct node *states = (const void *)l->states.p;
	struct leak_cursor c = *cursor;
	uint32_t found = 0;

	for (size_t i = 0; l->states.n && !found && i < data.n; i++) {
		unsigned char byte = (unsigned char)data.p[i];
		int symbol = symbol_of(byte), other = symbol;

		if (c.escape || byte == '%' || byte == '\\')
			other = symbol_of((unsigned char)max64(leak_unescape(&c, byte), 0));
		c.plain = symbol < 0 ? c.plain : states[c.plain].next[symbol];
		c.unescaped = other < 0 ? c.unescaped : states[c.unescaped].next[other];
		found = states[c.plain].id ? states[c.plain].id : states[c.unescaped].id;
		found = c.exempt && c.exempt[found] ? 0 : found;
	}
	*cursor = found ? (struct leak_cursor){ .exempt = c.exempt } : c;
	return found;
}

uint32_t
leaks_find(const struct leaks *l, struct str data)
{
	return leaks_scan(l, &(struct leak_cursor){ 0 }, data);
}
