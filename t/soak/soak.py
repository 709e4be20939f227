"""usage: soak.py SCRATCH REQUESTS [SEED], from t/soak/run

Five lanes share one state directory, and run until each request has a receipt. The seed fixes the
requests and the draws for the kills, but not what a process is doing when its signal comes.
After $SOAK_SECONDS, if that is set, no new request is made.
"""
import collections
import json
import os
import random
import signal
import sys
import time

import checks
import mix
import procs
from lanes import Fault, Single, Steady, Storm

STALL_SECONDS = 120
PROGRESS_SECONDS = 60


def make_lanes(total, seed, scratch):
    singles = total // 100 + 5
    share = (total - singles) // 4
    return [Steady("steady", share, seed, scratch),
            Steady("steady-domain", share, seed, scratch, jobs=2, domain=True),
            Storm("storm", total - 3 * share - singles, seed, scratch),
            Storm("storm-domain", share, seed, scratch, domain=True),
            Single("single", singles, seed, scratch)]


def watch(lanes):
    """Until all have ended, or one has failed."""
    moved, told = {}, time.monotonic()
    while True:
        now, running = time.monotonic(), [lane for lane in lanes if lane.is_alive()]
        for lane in lanes:
            if lane not in running and lane.fault:
                raise Fault(f"{lane.name}: {lane.fault}")
            if lane not in moved or moved[lane][0] != lane.done:
                moved[lane] = lane.done, now
            if lane in running and now - moved[lane][1] > STALL_SECONDS:
                raise Fault(f"{lane.name} is stuck, among {procs.everyone()}")
        if not running:
            return f"{sum(lane.done for lane in lanes)} have receipts"
        if now - told > PROGRESS_SECONDS:
            told = now
            print("#", ", ".join(f"{lane.name} {lane.done}" for lane in lanes), flush=True)
        running[0].join(0.2)


def report(name, check, *arguments):
    try:
        print(f"ok {name}: {check(*arguments)}", flush=True)
        return True
    except Fault as fault:
        print(f"FAILED {name}: {fault}", flush=True)
        return False


def print_tally(lanes):
    groups = collections.defaultdict(list)
    for (group, name), n in sorted(sum((x.tally for x in lanes), collections.Counter()).items()):
        groups[group].append(f"{name} {n}")
    for group, counts in groups.items():
        print(f"# {group}: {', '.join(counts)}")


def main(scratch, total, seed=None):
    if not total.isdigit() or int(total) < 100:
        sys.exit(f'soak: "{total}" is no number of requests; give 100 or more')
    seed, state = seed or random.randrange(1 << 32), scratch + "/state"
    # A shell's background job ignores SIGINT, and the stages would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.pop("BULKHEAD_KEY", None)
    os.environ.update(BULKHEAD_HOME=state, BULKHEAD_POLICY=scratch + "/policy.yaml")
    with open(os.environ["BULKHEAD_POLICY"], "w") as file:
        json.dump(mix.POLICY, file)
    checks.tool("b-seal", "pubkey")
    print(f"# seed {seed}", flush=True)

    lanes, mounts, start = make_lanes(int(total), seed, scratch), checks.mount_table(), time.time()
    for lane in lanes:
        lane.start()
    if not report("requests", watch, lanes):
        with open(scratch + "/errors", errors="replace") as file:
            sys.exit("the tools' last words:\n" + "".join(file.readlines()[-10:]))
    print(f"# in {time.time() - start:.0f} s")
    print_tally(lanes)
    sys.exit(not all([
        report("statuses", checks.statuses, lanes),
        report("processes", checks.processes),
        report("mounts", checks.mounts, mounts),
        report("children", checks.growth, lanes, "processes"),
        report("descriptors", checks.growth, lanes, "descriptors"),
        report("memory", checks.growth, lanes, "KiB"),
        report("disk", checks.disk, state),
        report("receipts", checks.receipts, state, lanes),
        report("ledger", checks.ledger)]))


main(*sys.argv[1:])
