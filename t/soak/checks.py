"""What must hold after the soak. Each check returns its figures, or raises Fault."""
import collections
import fnmatch
import json
import os
import re
import statistics
import subprocess
import time

import mix
import procs
from lanes import Fault, payload_digest

# What a stage may gain from its peak in the first half of its life to its median in the last
# quarter.
SLACK = {"descriptors": 3, "processes": 6, "KiB": 512}
MONTH = 31 * 24 * 3600
# The files that outlast a store of size 0. Each pattern is for one level.
LASTING = """keys/signing.pem keys/stamp.key ledger/entries.jsonl ledger/checkpoint
    ledger/checkpoint.next ledger/origin ledger/hashes ledger/attempts ledger/marks spent/*/*
    domains/*/domain.json domains/*/history.jsonl store/bound store/held store/tally
    store/digests/*""".split()
FOLDERS = """keys ledger spent spent/* domains domains/* domains/*/inbox tmp store store/blobs
    store/layers store/trees store/seen store/leases store/digests""".split()


def tool(*command):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise Fault(f"{' '.join(command)} exits with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def mount_table():
    with open("/proc/self/mountinfo") as file:
        return set(file)


def statuses(lanes):
    if surprises := [surprise for lane in lanes for surprise in lane.surprises]:
        raise Fault(f"{len(surprises)} that no kill explains: " + "; ".join(surprises[:8]))
    return "each is its kind's, or a kill explains it"


def processes():
    for _ in range(60):
        if not (left := [p.name for p in procs.everyone() if p.pid not in (1, os.getpid())]):
            return "none left"
        time.sleep(0.03)
    raise Fault("left behind: " + " ".join(sorted(left)))


def mounts(before):
    if changed := mount_table() ^ before:
        raise Fault("changed: " + " ".join(sorted(line.split()[4] for line in changed)))
    return "none left"


def growth(lanes, unit):
    figures = []
    for lane in lanes:
        for (name, measured), values in lane.samples.items():
            if measured != unit:
                continue
            quarter = max(len(values) // 4, 1)
            early = max(values[:2 * quarter])
            late = statistics.median_low(values[-quarter:])
            if late > early + SLACK[unit]:
                raise Fault(f"{name} grew from {early} to {late} {unit}")
            figures.append((late - early, late, name, early))
    _, late, name, early = max(figures)
    return f"the worst is {name}, from {early} to {late} {unit}"


def walk(top):
    """What a killed cell left may be closed to us, and is then not entered."""
    for folder, folders, files in os.walk(top):
        for name in folders + files:
            yield os.path.join(folder, name)


def size(*tops):
    blocks = {(s := os.lstat(path)).st_ino: s.st_blocks for top in tops for path in walk(top)}
    return 512 * sum(blocks.values())


def let_a_month_pass(state):
    """Leftovers, values and unspent permits are kept for a time, which is not waited for."""
    for folder in ("tmp", "keys", "store/blobs", "store/trees", "store/leases"):
        for entry in os.scandir(f"{state}/{folder}"):
            then = entry.stat(follow_symlinks=False).st_mtime - MONTH
            if folder == "store/leases":
                with open(entry, "r+") as file:
                    text = re.sub(r'"expires":"\d{4}', '"expires":"2000', file.read())
                    file.seek(0)
                    file.write(text)
            os.utime(entry, (then, then), follow_symlinks=False)


def matches(path, patterns):
    return any(p.count("/") == path.count("/") and fnmatch.fnmatch(path, p) for p in patterns)


def disk(state):
    store = [f"{state}/store/blobs", f"{state}/store/layers"]
    before, leftovers = size(*store), len(os.listdir(state + "/tmp"))
    let_a_month_pass(state)
    tool("b-admit", "gc")
    if (held := size(*store)) > mix.STORE_BOUND:
        raise Fault(f"the store holds {held} bytes, over its bound of {mix.STORE_BOUND}")
    tool("b-admit", "gc", "--size", "0", "--grace", "0")
    strays = [name for path in walk(state) if not matches(
        name := os.path.relpath(path, state), FOLDERS if os.path.isdir(path) else LASTING)]
    if strays:
        raise Fault(f"{len(strays)} left behind: " + " ".join(sorted(strays)[:8]))
    return (f"gc took {leftovers} leftovers, and the store from {before >> 10} to {held >> 10} KiB;"
            f" at size 0 there remain the ledger ({size(state + '/ledger') >> 10} KiB), spent marks"
            f" ({size(state + '/spent') >> 10}) and domains ({size(state + '/domains') >> 10})")


def receipts(state, lanes):
    with open(state + "/ledger/entries.jsonl", "rb") as file:
        entries = (json.loads(line) for line in file if line.endswith(b"\n"))
        logged = collections.Counter(
            payload_digest(entry["receipt"]) for entry in entries if "receipt" in entry)
    acknowledged = collections.Counter(digest for lane in lanes for digest in lane.acknowledged)
    if lost := acknowledged - logged:
        raise Fault(f"{lost.total()} acknowledged, and not in the ledger")
    return f"all {acknowledged.total()} acknowledged are among the {logged.total()} logged"


def ledger():
    return " ".join(tool("b-ledger", "verify", "--text").split())
