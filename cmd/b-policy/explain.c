/* What `check` and `explain` print for people. */
#include "cmd/b-policy/policy.h"
#include "common/base/text.h"

static void
show(struct buf *out, const char *before, const char *text, const char *after)
{
	buf_puts(out, before);
	text_escape(out, str(text));
	buf_puts(out, after);
}

/* How many words a command needs to match: all but a last "**". */
static size_t
fixed_words(const struct rule *rule)
{
	return rule->exec_count - streq(rule->exec[rule->exec_count - 1], "**");
}

/* The earlier rule that takes every command that this one would, if that is plain to see. */
static const struct rule *
shadow_of(const struct policy *p, const struct rule *rule)
{
	for (const struct rule *r = p->rules; r < rule; r++) {
		size_t fixed = fixed_words(r), i = 1;
		bool open = fixed < r->exec_count;

		if ((r->path && !streq(r->path, rule->path)) || fixed_words(rule) < fixed ||
		    (!open && rule->exec_count != fixed))
			continue;
		while (i < fixed && streq(r->exec[i], rule->exec[i]))
			i++;
		if (i >= fixed)
			return r;
	}
	return NULL;
}

static void
warn_about(struct buf *out, const struct policy *p, const struct rule *rule)
{
	const struct rule *shadow = shadow_of(p, rule);

	if (!shadow && (!rule->path || *rule->path == '/'))
		return;
	show(out, "", p->file, "");
	buf_printf(out, ":%zu: ", rule->line);
	show(out, "warning: rule \"", rule->name, "\" ");
	if (shadow)
		show(out, "never decides, since \"", shadow->name, "\" comes first\n");
	else
		show(out, "names ", rule->path, ", which is not on the cell's PATH here\n");
}

void
policy_describe(struct buf *out, const struct policy *p)
{
	for (size_t i = 0; i < p->count; i++)
		warn_about(out, p, &p->rules[i]);
	show(out, "", p->file ? p->file : "built-in policy", ": ");
	buf_printf(out, "ok: %zu rule%s, default %s, sha256 %s\n", p->count,
	    plural((int64_t)p->count), verdict_names[p->rules[p->count].verdict],
	    digest_hex(p->digest).s);
}

static void
explain_rule(struct buf *out, const struct rule *rule, const struct command *c)
{
	int64_t at = rule_mismatch(rule, c);
	size_t i = (size_t)at;

	show(out, "rule \"", rule->name, "\"");
	buf_printf(out, " (line %zu): ", rule->line);
	if (at < 0) {
		buf_puts(out, "matches\n");
	} else if (at == 0) {
		show(out, "no: it is for ", rule->path, "\n");
	} else if (i == c->count) {
		show(out, "no: it wants a further argument, \"", rule->exec[i], "\"\n");
	} else if (i == rule->exec_count) {
		show(out, "no: \"", c->argv[i], "\" is an argument too many\n");
	} else {
		show(out, "no: \"", c->argv[i], "\" does not match ");
		show(out, "\"", rule->exec[i], "\"\n");
	}
}

static void
explain_section(struct buf *out, const char *name, const struct json *section)
{
	for (size_t i = 0; i < section->n; i++) {
		const struct json *value = json_item(section, i);
		AUTO_BUF struct buf text = { 0 };

		if (streq(
		        section->members[i].key.p, "env")) { /* names only: values may be secrets */
			for (size_t v = 0; v < value->n; v++)
				buf_printf(&text, "%s%s", v ? " " : "", value->members[v].key.p);
		} else if (value->type != JSON_ARRAY || value->n) {
			json_write(&text, value);
		}
		if (text.n) {
			buf_printf(out, "  %s.%s: ", name, section->members[i].key.p);
			show(out, "", buf_cstr(&text), "\n");
		}
	}
}

void
policy_explain(struct buf *out, const struct policy *p, const struct command *c)
{
	const struct rule *decider = decide(p, c);

	show(out, "executable: ", c->path, *c->path == '/' ? "\n" : " (not on the cell's PATH)\n");
	for (const struct rule *rule = p->rules; rule <= decider && rule->name; rule++)
		explain_rule(out, rule, c);
	buf_printf(out, "verdict: %s", verdict_names[decider->verdict]);
	if (decider->name)
		show(out, ", by rule \"", decider->name, "\"\n");
	else
		buf_puts(out, ", by default\n");
	if (decider->reason)
		show(out, "reason: ", decider->reason, "\n");
	for (size_t i = 0; i < json_count(decider->grant); i++)
		explain_section(
		    out, decider->grant->members[i].key.p, json_item(decider->grant, i));
}
