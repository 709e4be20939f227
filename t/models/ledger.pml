/*
 * Ledger and witness: no acknowledged entry is lost, an honest ledger never signs two histories,
 * and the witness cosigns no fork, whatever the ledger does. It follows ledger_open(),
 * ledger_add(), ledger_recover(), anchor_sign(), and advance() in b-witness.
 *
 * Entry n is bit n, and entries are written in that order. So a history is a set of bits, which
 * stands for its tree's root too, and a consistency proof exists only for a true prefix.
 */
#include "promise.pml"

hidden byte nothing_lost, one_history, no_fork_cosigned;

#define ENTRIES 3
#define EXTENDS(new, old) \
	(((new) & ((old) >= 4 -> 7 : ((old) >= 2 -> 3 : (old)))) == (old))

mtype = { idle, naming, opened, recovering, locked, written, synced, signing };
mtype = { listening, committing, answering, down };

byte file, disk; /* entries.jsonl, as it is read and as it would survive */
bool named;      /* its name, and its folder's, would survive */
byte indexed;    /* what the last finished writer left */
byte next = 1;

typedef Writer {
	mtype at = idle;
	byte view;  /* the history that its index holds */
	byte entry; /* the one that it adds, if it is no anchor */
}
Writer writers[2];

byte offered; /* bit h: history h has been signed, so anyone may send it to the witness, any time */

mtype server = listening;
byte held, held_on_disk, request;

/* For the assertions alone. */
byte acknowledged, last_signed, last_cosigned;
bool rewritten;

#define W writers[me]

#ifdef NO_LOCK
#define UNLOCKED true
#else
#define UNLOCKED (writers[1 - me].at == idle || writers[1 - me].at == naming || \
	writers[1 - me].at == opened)
#endif

inline leave(i)
{
	writers[i].at = idle; writers[i].view = 0; writers[i].entry = 0
}

/* What a killed writer left may be unsynced. */
inline sync_found()
{
#ifdef NO_RECOVERY_SYNC
	skip
#else
	disk = file
#endif
}

/* Each is b-ledger append or b-ledger anchor, again and again. */
active [2] proctype writer()
{
	byte me = _pid;

	do
	:: d_step { W.at == idle -> W.at = (file == 0 -> naming : opened) }
	:: d_step {
		W.at == naming ->
#ifndef NO_NAME_SYNC
		named = true;
#endif
		W.at = opened
	}
	:: d_step { W.at == opened && UNLOCKED -> W.view = file; W.at = recovering }
	:: d_step {
		W.at == recovering ->
		if
		:: W.view != indexed -> sync_found(); indexed = W.view
		:: else
		fi;
		W.at = locked
	}

	/* write_durably() */
	:: d_step {
		W.at == locked && next < 1 << ENTRIES ->
		W.entry = next; next = 2 * next;
		file = W.view | W.entry;
		W.at = written
	}
	:: d_step {
		W.at == written ->
#ifndef NO_SYNC
		disk = file;
#endif
		W.at = synced
	}
	:: d_step { W.at == written -> file = W.view; leave(me) } /* the sync fails */
	:: d_step {
		W.at == synced ->
		named = (named || W.view == 0);
		W.view = W.view | W.entry; indexed = W.view;
		W.at = signing
	}

	/* anchor_sign() */
	:: d_step { W.at == locked && W.view != 0 -> sync_found(); W.at = signing }

	:: d_step {
		W.at == signing ->
		PROMISE(one_history, rewritten || EXTENDS(W.view, last_signed));
		last_signed = (rewritten -> 0 : W.view);
		offered = offered | 1 << W.view;
		acknowledged = (rewritten -> 0 : acknowledged | W.entry);
		leave(me)
	}

	/* It is killed. */
	:: d_step { W.at != idle -> leave(me) }
	od
}

inline consider(history)
{
	server == listening && (offered & 1 << history) ->
	if
#ifndef NO_PROOF
	:: !EXTENDS(history, held)
#endif
	/* A replay is answered with no new commit. */
	:: history == held -> request = history; server = answering
	:: else -> request = history; held = history; server = committing
	fi
}

active proctype witness()
{
	do
	:: d_step { consider(1) } :: d_step { consider(2) } :: d_step { consider(3) }
	:: d_step { consider(4) } :: d_step { consider(5) } :: d_step { consider(6) }
	:: d_step { consider(7) }
	:: d_step {
		server == committing ->
#ifndef NO_COMMIT_SYNC
		held_on_disk = held;
#endif
		server = answering
	}
	:: d_step {
		server == answering ->
		PROMISE(no_fork_cosigned, EXTENDS(request, last_cosigned));
		last_cosigned = request; request = 0;
		server = listening
	}

	/* It is killed, or its power fails; and memory_open() follows. */
	:: d_step { server != down -> request = 0; server = down }
	:: d_step { request = 0; held = held_on_disk; server = down }
	:: d_step {
		server == down ->
#ifndef NO_START_SYNC
		held_on_disk = held;
#endif
		server = listening
	}
	od
}

active proctype world()
{
	do
	:: d_step { PROMISE(nothing_lost, (file & acknowledged) == acknowledged) }
	/* The kernel writes back when it likes. Then the power fails. */
	:: disk = file
	:: named = true
	:: d_step { leave(0); leave(1); disk = (named -> disk : 0); file = disk; indexed = 0 }
	/* The operator cuts the last entry, or restores an old copy, and covers that up. */
	:: d_step {
		file != 0 && writers[0].at == idle && writers[1].at == idle ->
		file = (file >= 4 -> file - 4 : (file >= 2 -> file - 2 : 0));
		disk = file; indexed = file; named = true;
		rewritten = true; acknowledged = 0; last_signed = 0
	}
	od
}
