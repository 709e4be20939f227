/*
 * b-cell check: build a cell as for a run, inspect it, and throw it away unreleased. When a wall
 * is missing that a cell can do without, try again without it, to learn about the rest.
 */

#include "cmd/b-cell/local.h"
#include "common/base/cli.h"
#include "common/base/dir.h"
#include "common/base/text.h"

#define TRIAL_ORDER                                                                                \
	"{\"argv\":[\"true\"],\"exe\":\"/bin/true\",\"env\":{},\"mount_point\":\"" CELL_WORKSPACE  \
	"\","                                                                                      \
	"\"cell\":{\"hostname\":\"bulkhead\",\"user\":\"cell\",\"uid\":1000,\"proc\":true,"        \
	"\"waive\":[],"                                                                            \
	"\"processes\":4096,\"descriptors\":1024,\"timeout_ms\":1000}}"

static const enum wall waivable[] = { WALL_NET_NS, WALL_IPC_NS, WALL_UTS_NS, WALL_CGROUP_NS,
	WALL_LIMITS, WALL_LANDLOCK, WALL_SECCOMP, WALL_ENVIRONMENT };

static bool
try(struct local *l, struct cell *c, const struct json *order, struct json *isolation)
{
	cell_dispose(c, &l->runner.store);
	return cell_begin_for(c, &l->runner.store, &l->host, order) && cell_order(c, order) &&
	    cell_await_ready(c) && cell_observe(c, isolation);
}

/* Change the order to do without what has just failed. False if it can't. */
static bool
do_without(const struct cell *c, struct json *order)
{
	struct json *cell = json_get(order, "cell");

	if (strstr(error_text(), "set up /proc") && c->grant.proc) {
		json_set_bool(cell, "proc", false);
		return true;
	}
	for (size_t i = 0; i < LEN(waivable); i++) {
		if (c->missing == waivable[i] && !is_waived(&c->grant, c->missing)) {
			json_push_text(json_get(cell, "waive"), wall_names[c->missing]);
			return true;
		}
	}
	return false;
}

static void
set_wall(struct json *walls, enum wall wall, const char *state, const char *reason)
{
	if (json_get(walls, wall_names[wall]))
		return;

	struct json *entry = json_set_new(walls, wall_names[wall], JSON_OBJECT);
	json_set_text(entry, "state", state ? state : "untried");
	if (reason)
		json_set_text(entry, "reason", reason);
}

static bool
examine(struct local *l, const char *empty_layer, struct json *report)
{
	struct json *order = json_parse(report->arena, str(TRIAL_ORDER)),
	            *isolation = json_new(report->arena, JSON_OBJECT);
	struct json *walls = json_set_new(report, "walls", JSON_OBJECT);
	struct cell c;
	bool ok = true;

	cell_clear(&c);
	json_push_text(json_set_new(order, "layers", JSON_ARRAY), empty_layer);
	for (bool again = true; again && !try(l, &c, order, isolation);) {
		if (c.no_overlay) {
			again = json_remove(order, "layers");
		} else if ((again = ok = error_status() == STATUS_UNSEALED)) {
			set_wall(walls, c.missing, "missing", error_text());
			again = do_without(&c, order);
		}
	}
	json_set_bool(report, "ok", walls->n == 0);
	for (enum wall wall = 0; wall < WALL_COUNT; wall++)
		set_wall(walls, wall,
		    json_to_text(json_get(json_get(isolation, "walls"), wall_names[wall])), NULL);
	json_set(report, "layer", json_get(isolation, "layer"));
	json_set(report, "landlock_abi", json_at(isolation, "landlock.abi"));
	json_set_text(report, "limits", l->controllers ? "cgroup" : "rlimit");
	cell_dispose(&c, &l->runner.store);
	return ok;
}

static void
write_for_people(struct buf *out, const struct json *report)
{
	for (enum wall wall = 0; wall < WALL_COUNT; wall++) {
		const struct json *entry = json_get(json_get(report, "walls"), wall_names[wall]);
		const char *reason = json_text_at(entry, "reason");

		buf_printf(out, "%-14s%s\n", wall_names[wall], json_text_at(entry, "state"));
		if (reason) {
			buf_puts(out, "    ");
			text_escape(out, str(reason));
			buf_putc(out, '\n');
		}
	}
	tee_write(out, json_get(report, "tee"));
	if (json_text_at(report, "layer"))
		buf_printf(out, "The workspace gets %s. Limits are kept by %s.\n",
		    streq(json_text_at(report, "layer"), "copy")
		        ? "a copy, since overlayfs won't mount in the state directory"
		        : "an overlay",
		    streq(json_text_at(report, "limits"), "cgroup")
		        ? "a cgroup"
		        : "rlimits and sampling, since no cgroup v2 is delegated");
	buf_puts(out,
	    json_is_true(json_get(report, "ok")) ? "Every wall stands.\n"
	                                         : "A wall is missing, so nothing will run.\n");
}

int
check_host(struct local *l, bool as_json)
{
	struct json *report = json_new(&l->arena, JSON_OBJECT);
	struct token name = token_new();
	AUTO_CLOSE int layer = layer_new(l->runner.snapshots.layers, name.s);
	AUTO_BUF struct buf out = { 0 };
	bool ok = layer >= 0 && examine(l, name.s, report);

	remove_tree(l->runner.snapshots.layers, name.s);
	if (!ok)
		return cli_failure();
	tee_find(json_set_new(report, "tee", JSON_OBJECT));
	if (as_json) {
		json_write(&out, report);
		buf_putc(&out, '\n');
	} else {
		write_for_people(&out, report);
	}

	int status = cli_print(buf_str(&out));
	return status || json_is_true(json_get(report, "ok")) ? status : STATUS_UNSEALED;
}
