/* Matching a tool's arguments. Nothing is known of how its server reads them. */
#include <fnmatch.h>
#include <strings.h>

#include "cmd/b-policy/decide.h"
#include "cmd/b-policy/parser.h"
#include "common/authority/traversal.h"
#include "common/base/path.h"

static bool
read_globs(struct parser *p, const yaml_node_t *node, struct json *globs)
{
	bool is_list = node->type == YAML_SEQUENCE_NODE;

	if (is_list && node_count(node) == 0)
		return document_fail(
		    &p->doc, node, "arguments", "it is empty, and would match nothing");
	for (size_t i = 0; i < (is_list ? node_count(node) : 1); i++) {
		const char *glob =
		    text_of(p, is_list ? node_item(&p->doc, node, i) : node, "arguments");

		if (!glob)
			return false;
		json_push_text(globs, glob);
	}
	return true;
}

bool
read_arguments(struct parser *p, const yaml_node_t *node, struct rule *rule)
{
	if (node->type != YAML_MAPPING_NODE || node_count(node) == 0)
		return document_fail(&p->doc, node, "arguments",
		    "expected names and globs, such as {path: \"/srv/docs/*\"}");
	rule->arguments = json_new(p->arena, JSON_OBJECT);
	for (size_t i = 0; i < node_count(node); i++) {
		const yaml_node_t *key = node_key(&p->doc, node, i);
		const char *name = text_of(p, key, "arguments");

		if (name && json_get(rule->arguments, name))
			return document_fail(
			    &p->doc, key, "arguments", "\"%.60s\" is given twice; keep one", name);
		if (!name ||
		    !read_globs(p, node_item(&p->doc, node, i),
		        json_set_new(rule->arguments, name, JSON_ARRAY)))
			return false;
	}
	return true;
}

struct tally {
	const struct json *globs;
	bool bars;
	size_t seen, matched;
};

/* Folding the case alone would narrow a negated set: [!a-z] would miss X. */
static bool
may_match(const char *glob, const char *text)
{
	return fnmatch(glob, text, 0) != FNM_NOMATCH ||
	    fnmatch(glob, text, FNM_CASEFOLD) != FNM_NOMATCH;
}

/* A glob with a slash is for paths or URLs, and one that climbs could lead anywhere. */
static bool
text_matches(const struct tally *t, const char *glob, const char *text)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (strchr(glob, '/') && path_traverses(str(text)))
		return t->bars;
	if (!t->bars)
		return fnmatch(glob, text, 0) == 0;

	const char *clean = path_clean(&arena, text);
	return may_match(glob, text) || (clean && may_match(glob, clean));
}

static bool
value_matches(const struct tally *t, const struct json *value)
{
	AUTO_BUF struct buf text = { 0 };

	if (value->type == JSON_OBJECT || (value->type == JSON_STRING && !json_to_text(value)))
		return t->bars;
	if (value->type != JSON_STRING)
		json_write(&text, value);
	for (size_t i = 0; i < t->globs->n; i++)
		if (text_matches(t, json_to_text(json_item(t->globs, i)),
		        text.n ? buf_cstr(&text) : value->string.p))
			return true;
	return false;
}

/* Go's JSON reader takes a key in any case, and with U+017F for s or U+212A for k. */
static bool
key_starts(struct str key, const char *name, const char **rest)
{
	for (; key.n && *name; name++) {
		if (((*name | 0x20) == 's' && str_skip(&key, "\u017f")) ||
		    ((*name | 0x20) == 'k' && str_skip(&key, "\u212a")))
			continue;
		if (strncasecmp(key.p, name, 1) != 0)
			return false;
		key = str_from(key, 1);
	}
	*rest = *name ? name + 1 : NULL;
	return !key.n && (!*name || *name == '.');
}

/* Every value that the dotted name leads to, through lists too. With no name, this is one. */
static void
count(struct tally *t, const struct json *value, const char *name)
{
	size_t before = t->seen;
	const char *rest;

	if (value->type != JSON_ARRAY && !name) {
		t->seen++;
		t->matched += value_matches(t, value);
		return;
	}
	for (size_t i = 0; i < json_count(value); i++) {
		struct str key = value->members[i].key;

		if (value->type == JSON_ARRAY)
			count(t, json_item(value, i), name);
		else if (!key_starts(key, name, &rest))
			continue;
		else if (t->bars || (strncmp(key.p, name, key.n) == 0 && !strchr(key.p, '.')))
			count(t, json_item(value, i), rest);
		else /* a server that minds the case, or the nesting, would use its default */
			t->seen++;
	}
	t->seen += t->seen == before; /* what is absent matches nothing */
}

const char *
wrong_argument(const struct rule *rule, const struct question *q)
{
	const struct json *given = json_get(q->request, "arguments");

	for (size_t i = 0; i < json_count(rule->arguments); i++) {
		struct tally t = { json_item(rule->arguments, i), rule_bars(rule), 0, 0 };
		const char *name = rule->arguments->members[i].key.p;

		if (given)
			count(&t, given, name);
		if (t.matched == 0 || (!t.bars && t.matched < t.seen))
			return name;
	}
	return NULL;
}
