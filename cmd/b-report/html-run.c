/* One result's section of the page. */
#include <inttypes.h>

#include "cmd/b-report/html.h"
#include "common/egress/calls.h"
#include "common/record/cell.h"

const char *
tone_of(enum status status)
{
	if (status == STATUS_OK)
		return "good";
	return status == STATUS_FAILED || status == STATUS_FORGED ? "bad" : "warn";
}

void
put_badge(struct buf *out, enum status status)
{
	markup(out, "<span class=\"badge %s\">%s</span>", tone_of(status),
	    status == STATUS_OK ? "passed" : status_name(status));
}

static void
put_facts(struct buf *out, const struct result *r, const char *title, bool evidence)
{
	bool any = false;

	for (const struct fact *f = r->facts; f < r->facts + r->fact_count; f++) {
		if (f->evidence != evidence)
			continue;
		if (!any)
			markup(out, "<div><h4>%s</h4><dl>\n", title);
		markup(out, "<dt>%s</dt><dd>%s</dd>\n", f->label, f->text);
		any = true;
	}
	buf_puts(out, any ? "</dl></div>\n" : "");
}

static void
put_wall(struct buf *out, const char *name, const char *state)
{
	const char *tone = streq(state, "observed") ? "good"
	    : streq(state, "reported")              ? "good hollow"
	    : state                                 ? "bad"
	                                            : "warn hollow";

	markup(out, "<li class=\"%s\"><bdi>%s</bdi> <small>%s</small></li>\n", tone, name,
	    state ? state : "not stated");
}

static void
put_egress(struct buf *out, struct arena *arena, const struct json *egress)
{
	const struct json *hosts = json_get(egress, "hosts"),
	                  *refusals = json_get(egress, "refusals");

	if (!egress_in_words(arena, egress))
		return;
	markup(
	    out, "<p class=\"note\">Through the broker: %s.</p>\n", egress_in_words(arena, egress));
	for (size_t i = 0; i < json_count(hosts); i++)
		markup(out, "<p class=\"note\">Reached <bdi>%s</bdi>.</p>\n",
		    shown_or(arena, json_item(hosts, i), "host", "?"));
	for (size_t i = 0; i < json_count(refusals); i++)
		if (json_to_text(json_item(refusals, i)))
			markup(out, "<p class=\"note\"><bdi>%s</bdi></p>\n",
			    json_to_text(json_item(refusals, i)));
}

static void
put_wall_list(struct buf *out, struct arena *arena, const char *title, const struct json *walls)
{
	markup(out, "<h4>%s</h4><ul class=\"walls\">\n", title);
	for (size_t i = 0; i < WALL_COUNT; i++)
		put_wall(out, wall_names[i], shown_or(arena, walls, wall_names[i], NULL));
	buf_puts(out, "</ul>");
}

static void
put_walls(struct buf *out, const struct result *r)
{
	const struct json *run = json_get(r->record, "run"),
	                  *walls = json_at(run, "isolation.walls");

	if (!walls)
		return;
	put_wall_list(out, r->arena,
	    json_get(run, "vm") ? "Walls in the guest, by its own word" : "Walls", walls);
	markup(out,
	    "<p class=\"note\">Network: <bdi>%s</bdi>. Seccomp profile: <bdi>%s</bdi>.</p>\n",
	    shown_or(r->arena, run, "egress.mode", "not stated"),
	    shown_or(r->arena, run, "isolation.seccomp.profile", "not stated"));
	put_egress(out, r->arena, json_get(run, "egress"));
}

static void
put_qemu_walls(struct buf *out, const struct result *r)
{
	const struct json *vm = json_at(r->record, "run.vm");

	if (!vm)
		return;
	put_wall_list(
	    out, r->arena, "Walls round QEMU, on the host", json_at(vm, "qemu.isolation.walls"));
	markup(out, "<p class=\"note\">Seccomp profile: <bdi>%s</bdi>.</p>\n",
	    shown_or(r->arena, vm, "qemu.isolation.seccomp.profile", "not stated"));
}

void
put_run(struct buf *out, const struct result *r)
{
	const char *seal = json_text_at(r->record, "verified.seal");

	markup(out,
	    "<section class=\"card run %s\" id=\"run-%" PRId64 "\"><header><b>%" PRId64 "</b> ",
	    tone_of(r->status), r->number, r->number);
	markup(out, "<h3>%s</h3> ", r->name);
	if (streq(seal, "broken"))
		buf_puts(out, "<span class=\"badge warn\">seal broken</span> ");
	put_badge(out, r->status);
	buf_puts(out, "</header>\n");
	if (r->reason)
		markup(out, "<p class=\"reason\">%s</p>\n", r->reason);
	buf_puts(out, "<div class=\"facts\">\n");
	put_facts(out, r, "What ran", false);
	put_facts(out, r, r->record ? "Evidence" : "The line", true);
	buf_puts(out, "</div>\n");
	put_walls(out, r);
	put_qemu_walls(out, r);
	put_files(out, r);
	buf_puts(out, "</section>\n");
}
