/*
 * Approval: b-token passes a request on as approved at most once, and never after a no.
 * It follows settle(), book_admits(), book_settle() and accept_clock(). That the approved record
 * then runs at most once is permit.pml's business.
 */
#include "promise.pml"

hidden byte one_approval, no_is_final;

#define MADE 0
#define EXPIRES 1
#define END_OF_TIME 2

mtype = { unused, yes, no };
mtype = { idle, opening, admitting, settling, syncing, approving, refusing };

/* approvers/roll.json. It is replaced by a rename, so a crash leaves one version or the other. */
typedef Roll {
	mtype used = unused;
	byte mark; /* the latest time that was seen */
	byte floor;
}
Roll roll, disk;

byte clock;

typedef Token {
	mtype at = idle;
	mtype then = idle; /* where it goes on after a save */
	Roll book;
}
Token tokens[2];

/* For the assertions alone. */
byte approvals;
bool said_no;

#define T tokens[me]
#define NOW (clock > T.book.mark -> clock : T.book.mark)

#ifdef NO_LOCK
#define UNLOCKED true
#else
#define UNLOCKED (tokens[1 - me].at == idle)
#endif
#ifdef NO_MARK
#define SET_BACK false
#define EXPIRED (clock > EXPIRES)
#else
#define SET_BACK (clock < T.book.mark)
#define EXPIRED (NOW > EXPIRES)
#endif
#ifdef NO_FLOOR
#define TOO_OLD false
#else
#define TOO_OLD (MADE < T.book.floor)
#endif

inline copy(to, from)
{
	to.used = from.used; to.mark = from.mark; to.floor = from.floor
}

inline leave(i)
{
	tokens[i].at = idle; tokens[i].then = idle;
	tokens[i].book.used = unused; tokens[i].book.mark = 0; tokens[i].book.floor = 0
}

/* book_save(), as far as its rename. It forgets what has expired. */
inline save(next)
{
	T.book.mark = NOW;
	T.book.used = (T.book.mark > EXPIRES -> unused : T.book.used);
	copy(roll, T.book);
	T.at = syncing;
	T.then = next
}

/* Each resumes the same request, again and again, with answers that were signed afresh. */
active [2] proctype token()
{
	byte me = _pid;

	do
	:: d_step { T.at == idle && UNLOCKED -> copy(T.book, roll); T.at = opening }
	:: d_step { T.at == opening && clock > T.book.mark -> save(admitting) }
	:: d_step { T.at == opening && clock <= T.book.mark -> T.at = admitting }
	:: d_step {
		T.at == admitting ->
		if
		:: T.book.used != unused || SET_BACK || TOO_OLD || EXPIRED -> leave(me)
		:: else -> T.at = settling
		fi
	}
	/* The answers at hand make a yes, or hold a no. */
	:: d_step {
		T.at == settling ->
#ifndef NO_USE
		T.book.used = yes;
#endif
		save(approving)
	}
	:: d_step {
		T.at == settling ->
#ifndef NO_VETO
		T.book.used = no;
#endif
		save(refusing)
	}
	:: d_step {
		T.at == syncing ->
#ifndef NO_SYNC
		copy(disk, roll);
#endif
		if
		:: T.then == idle -> leave(me)
		:: else -> T.at = T.then; T.then = idle
		fi
	}
	:: d_step {
		T.at == approving ->
		approvals++;
		PROMISE(one_approval, approvals == 1);
		PROMISE(no_is_final, !said_no);
		leave(me)
	}
	:: d_step { T.at == refusing -> said_no = true; leave(me) }

	/* b-token status --accept-clock */
	:: d_step {
		T.at == opening && clock > MADE ->
		T.book.mark = clock; T.book.floor = clock;
		save(idle)
	}

	/* It is killed. */
	:: d_step { T.at != idle -> leave(me) }
	od
}

active proctype world()
{
	do
	:: d_step { clock < END_OF_TIME -> clock++ }
	:: d_step { clock > 0 -> clock-- }
	/* The kernel writes back when it likes. Then the power fails. */
	:: d_step { copy(disk, roll) }
	:: d_step { leave(0); leave(1); copy(roll, disk) }
	od
}
