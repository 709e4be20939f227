/*
 * Permit and release: a command runs at most once, with a live permit, between checked walls.
 * It follows runner_work(), permit_spend(), build() in b-cell, and cell_init().
 */
#include "promise.pml"

hidden byte walls_up, unexpired, unfrozen, one_run;

#ifdef TRACE
#include "trace.pml"
#else
#define ON(who, event, guard) (guard)
#define TRACING false
#endif

mtype = { absent, cached, synced };
mtype = { idle, checking, filing, marking, naming, linking, preparing, rechecking, releasing,
	watching, dead };
mtype = { none, building, gave_up, walled, open, running };

/* The state directory: spent/DAY, spent/DAY/NONCE, and spent/DAY/mark, which marks are links to. */
mtype day = absent, spent = absent;
bool pattern;

bool expired, frozen, new_epoch;
bool hobbled; /* the kernel fails to raise a wall, and may say that it did */

typedef Runner {
	mtype at = idle;
	mtype cell = none;
	bool durable, inspected, signalled;
	/* For the assertions alone. */
	bool late;  /* the permit had expired when it was checked */
	bool stale; /* the domain had been frozen by the time that the cell was ready */
}
Runner runners[2];
byte runs;

#define R runners[me]
#define PREPARING (R.at == preparing)
#define EXECUTING (R.at == rechecking || R.at == watching)
#define LACKING (R.cell == gave_up || R.cell == open)
#define WAITING (R.cell == walled || R.cell == open)

#ifdef NO_EPOCH
#define STANDS (!frozen)
#else
#define STANDS (!frozen && !new_epoch)
#endif
#ifdef NO_EXPIRY
#define LIVE STANDS
#else
#define LIVE (STANDS && !expired)
#endif
#ifdef NO_RECHECK
#define STILL_STANDS true
#else
#define STILL_STANDS STANDS
#endif
#ifdef NO_INSPECTION
#define PASSES true
#else
#define PASSES (R.cell == walled)
#endif
#ifdef NO_WAIT
#define RELEASED true
#else
#define RELEASED (R.at == watching || R.at == dead)
#endif

inline forget(i)
{
	runners[i].at = idle; runners[i].cell = none;
	runners[i].durable = false; runners[i].inspected = false; runners[i].signalled = false;
	runners[i].late = false; runners[i].stale = false
}

#define SEEN(event, guard) ON(Prunner->me, event, guard)

/* Each is given the same record, again and again. */
active [2] proctype runner()
{
	byte me = _pid;

	do
	/* b-cell starts a cell before it has a record. */
	:: d_step { SEEN(start, R.at == idle) -> R.at = checking; R.cell = building }

	/* permit_spend() */
	:: d_step { R.at == checking && LIVE -> R.late = expired; R.at = filing }
	:: d_step { SEEN(refused, R.at == checking && !LIVE) -> forget(me) }
	/* Whoever makes the folder syncs its name too, but may be slow or dead. */
	:: d_step { R.at == filing -> day = (day == absent -> cached : day); R.at = marking }
#ifdef NO_SPEND
	:: d_step { R.at == marking && spent != absent -> R.at = preparing }
#else
	:: d_step { SEEN(refused, R.at == marking && spent != absent) -> forget(me) }
#endif
	:: d_step {
		SEEN(spend, R.at == marking && spent == absent) ->
		spent = cached;
		R.at = (pattern -> preparing : naming)
	}
	:: d_step {
		R.at == naming ->
#ifndef NO_DAY_SYNC
		day = synced;
#endif
		R.at = linking
	}
	:: d_step { R.at == linking -> pattern = true; R.at = preparing }

	/* The code syncs before it inspects, but nothing rests on that. */
	:: d_step {
		SEEN(sync, PREPARING && !R.durable) ->
#ifndef NO_SYNC
		spent = synced;
#endif
		R.durable = true
	}
	:: d_step { SEEN(inspect, PREPARING && WAITING && !R.inspected) -> R.inspected = true }
	:: d_step { SEEN(unsealed, PREPARING && LACKING) -> forget(me) }
	:: d_step {
		PREPARING && R.durable && R.inspected && PASSES ->
		R.stale = new_epoch;
		R.at = rechecking
	}

	/* execute(), and keep_watch() */
	:: d_step { R.at == rechecking && !R.signalled && STILL_STANDS -> R.at = releasing }
	:: d_step { SEEN(release, R.at == releasing) -> R.at = watching }
	:: d_step { SEEN(refused, EXECUTING && !STANDS) -> forget(me) }
	:: d_step { SEEN(failed, EXECUTING && R.signalled) -> forget(me) }
	:: d_step { SEEN(ok, R.at == watching && R.cell == running) -> forget(me) }

	/* Its cell. */
	:: d_step { R.cell == building -> R.cell = (hobbled -> open : walled) }
	:: d_step { R.cell == building && hobbled -> R.cell = gave_up }
	:: d_step {
		SEEN(exec, WAITING && RELEASED) ->
		runs++;
		PROMISE(walls_up, R.cell == walled);
		PROMISE(unexpired, !R.late);
		PROMISE(unfrozen, !R.stale);
		PROMISE(one_run, runs == 1);
		R.cell = running
	}

	/* A signal only makes it give up, so the search lets a kill stand for that. */
	:: d_step { SEEN(cancel, TRACING && R.at != idle) -> R.signalled = true }
	/* A cell that has been released may outlive its runner for a moment. */
	:: d_step { SEEN(kill, R.at == watching) -> R.at = dead }
	:: d_step { SEEN(kill, R.at != watching && R.at != idle) -> forget(me) }
	:: d_step { R.at == dead -> forget(me) }
	od
}

active proctype world()
{
	do
	/* The kernel writes back what it likes, when it likes. Then the power fails. */
	:: d_step { !TRACING && day == cached -> day = synced }
	:: d_step { !TRACING && spent == cached -> spent = synced }
	:: atomic {
		!TRACING ->
		forget(0); forget(1);
		day = (day == synced -> synced : absent);
		spent = (day == synced && spent == synced -> synced : absent);
		if
		:: pattern = false
		:: day == synced
		fi
	}
	:: d_step { ON(-1, expire, !expired) -> expired = true }
	:: d_step { ON(-1, freeze, !frozen) -> frozen = true; new_epoch = true }
	:: d_step { ON(-1, thaw, frozen) -> frozen = false }
	:: d_step { ON(-1, hobble, !hobbled) -> hobbled = true }
	od
}
