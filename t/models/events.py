"""usage: events.py LOG

Print the events of permit.pml that are in the log of strace -f -y. Each b-cell that starts is a
runner, and takes the lowest free number. All other calls are passed over.

    spend    it, or a process of its own, makes a nonce's name in spent/DAY
    sync     that folder's fsync returns
    inspect  it has read the status, the mounts and a namespace of one process in /proc
    release  it starts the last message that the workload had waited for
    exec     the workload, which is cat, is executed
    ok, refused, unsealed, failed
             it writes a record with that status
    cancel, kill
             it gets SIGTERM, or dies of SIGKILL

A word that is written to a file named "world" is an event too.
"""
import collections
import re
import sys

Call = collections.namedtuple("Call", "pid start end text")
DAY = r"/spent/\d{4}-\d\d-\d\d"
CHANNEL = r"\d+<(?:socket|pipe):\[(\d+)\]>"
PAIR = rf"socketpair\(.*\[{CHANNEL}, {CHANNEL}\]"
EXEC = r'execve\("[^"]*/cat"'


def read_calls(log):
    """In the order of their ends. Times are line numbers."""
    unfinished = {}
    for n, line in enumerate(log):
        pid, text = line.rstrip("\n").split(None, 1)
        start = n
        if text.endswith("<unfinished ...>"):
            unfinished[pid] = n, text.removesuffix(" <unfinished ...>")
            continue
        if resumed := re.match(r"<\.\.\. \w+ resumed>(.*)", text):
            start, head = unfinished.pop(pid)
            text = head + resumed[1]
        yield Call(pid, start, n, text)


def matching(calls, pattern):
    return [(call, found) for call in calls if (found := re.match(pattern, call.text))]


def families(calls):
    """For each runner, its calls and those of its descendants."""
    parents = {found[1]: call.pid
               for call, found in matching(calls, r"(?:clone3?|v?fork)\(.* = (\d+)$")}
    # A fork in a cell returns the cell's own number for the child, so that is known by its socket.
    makers = {end: call.pid for call, found in matching(calls, PAIR) for end in found.groups()}
    for call, found in matching(calls, rf"\w+\({CHANNEL}"):
        if makers.get(found[1], call.pid) != call.pid:
            parents.setdefault(call.pid, makers[found[1]])
    runners = {call.pid: [] for call, _ in matching(calls, r'execve\("[^"]*/b-cell".* = 0')}
    for call in calls:
        pid = call.pid
        while pid not in runners and pid in parents:
            pid = parents[pid]
        runners.get(pid, []).append(call)
    return runners


def inspection(calls):
    seen = collections.defaultdict(set)
    for call in calls:
        for pid, part in re.findall(r'/proc/(\d+)(?:/|>, ")(status|mountinfo|ns)\b', call.text):
            seen[pid].add(part)
            if len(seen[pid]) == 3:
                return [(call.end, "inspect")]
    return []


def release(calls, execution):
    """A message to another cell, or one that came too late to be the cause, is not it."""
    waits = matching((c for c in calls if c.pid == execution.pid and c.end < execution.start),
                     rf"(?:read|recvfrom|recvmsg)\({CHANNEL}.* = [1-9]")
    if not waits:
        return []
    wait, channel = waits[-1]
    peers = {found[2]: found[1] for _, found in matching(calls, PAIR)}
    peers.update({one: other for other, one in peers.items()})
    sends = [call.start for call, found in matching(calls, rf"(?:write|sendto|sendmsg)\({CHANNEL}")
             if found[1] == peers.get(channel[1], channel[1]) and call.start < wait.end]
    return [(max(sends), "release")] if sends else []


def runner_events(pid, calls):
    own = [call for call in calls if call.pid == pid]
    for name, among, pattern in [
            ("start", own, r'execve\("[^"]*/b-cell".* = 0'),
            ("spend", calls, rf'(?:link|mknod)at\(.*{DAY}>, "[0-9a-f]{{32}}", [^"]* = 0'),
            ("sync", calls, rf"f(?:data)?sync\(\d+<[^>]*{DAY}>\) += 0"),
            ("cancel", own, r"--- SIGTERM"),
            ("kill", own, r"\+\+\+ killed by SIGKILL")]:
        yield from ((call.end, name) for call, _ in matching(among, pattern))
    yield from inspection(calls)
    for call, _ in matching(calls, EXEC):
        yield from release(calls, call)
        yield call.start, "exec"
    for call, found in matching(own, r'write\(1<.*\\"status\\":\\"(\w+)\\",\\"v\\"'):
        yield call.end, found[1]


def main(path):
    with open(path, errors="replace") as log:
        calls = list(read_calls(log))
    events = [(call.end, found[1])
              for call, found in matching(calls, r'write\(\d+<[^>]*/world>, "(\w+)')]
    busy_until = {}
    for pid, own in families(calls).items():
        mine = sorted(runner_events(pid, own))
        number = next(n for n in range(len(calls)) if busy_until.get(n, -1) < mine[0][0])
        busy_until[number] = mine[-1][0]
        events += [(time, f"{number}.{name}") for time, name in mine]
    # No run goes uncounted. One that is no runner's fits no path.
    claimed = {time for time, _ in events}
    events += [(c.start, "exec") for c, _ in matching(calls, EXEC) if c.start not in claimed]
    print(*(name for _, name in sorted(events)))


main(sys.argv[1])
