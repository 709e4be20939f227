"""Three ways to put requests through the tools, and to disturb them."""
import base64
import collections
import hashlib
import itertools
import json
import os
import random
import signal
import subprocess
import threading
import time
from subprocess import DEVNULL, PIPE

import mix
import procs

WINDOW = 24
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
# What b-ledger append makes of half a receipt. To b-verify it is forged.
UNSIGNED = {"status": "error"}


class Fault(Exception):
    pass


def payload_digest(envelope):
    return hashlib.sha256(envelope["payload"].encode()).digest()


class Pipeline:
    """All the stages. What b-ledger append acknowledges is noted on its way to b-verify."""

    def __init__(self, lane, jobs):
        commands = [["b-canon", *lane.context], ["b-policy"], ["b-admit"], ["b-ledger", "begin"],
                    ["b-domain"], ["b-cell", "-j", str(jobs)], ["b-seal"], ["b-ledger", "append"]]
        self.lane, self.stages, source = lane, [], PIPE
        for command in commands:
            self.stages.append(lane.spawn(command + ["-q"], stdin=source, stdout=PIPE))
            if source != PIPE:
                source.close()
            source = self.stages[-1].stdout
        self.stages.append(lane.spawn(["b-verify", "-q"], stdin=PIPE, stdout=DEVNULL))
        self.receipts, self.unsigned = source, False

    def propose(self, request):
        try:
            os.write(self.stages[0].stdin.fileno(), json.dumps(request.proposal).encode() + b"\n")
        except BrokenPipeError:
            pass

    def receive(self):
        """The next record, or None at the end."""
        line = self.receipts.readline()
        if not line.endswith(b"\n"):
            return None
        try:
            os.write(self.stages[-1].stdin.fileno(), line)
        except BrokenPipeError:
            self.stages[0].stdin.close()
        record = self.lane.acknowledge(line)
        self.unsigned |= record is UNSIGNED
        return record

    def is_open(self):
        return not self.stages[0].stdin.closed

    def family(self):
        return procs.family(stage.pid for stage in self.stages)

    def finish(self):
        self.stages[0].stdin.close()
        while self.receive():
            pass
        self.receipts.close()
        self.stages[-1].stdin.close()
        for stage in self.stages:
            if stage.wait() < 0 and -stage.returncode not in SIGNALS + [signal.SIGPIPE]:
                raise Fault(f"{stage.args[0]} died of signal {-stage.returncode}")
        if self.stages[-1].returncode == 6 and not self.unsigned:
            self.lane.surprises.append("b-verify found a forgery")


class Lane(threading.Thread):
    def __init__(self, name, count, seed, scratch, jobs=1, domain=False):
        super().__init__(name=name, daemon=True)
        self.count, self.jobs, self.domain = count, jobs, domain and name
        self.random = random.Random(f"{seed} {name} kills")
        self.workspace = f"{scratch}/{name}"
        self.context = ["-C", self.workspace] + (["--domain", name] if domain else [])
        self.fresh = self.draw(mix.requests(
            random.Random(f"{seed} {name}"), name, self.workspace, self.domain))
        self.errors = open(f"{scratch}/errors", "a")
        self.done, self.fault = 0, "it ended early"
        self.acknowledged, self.surprises, self.tally = [], [], collections.Counter()
        self.samples = collections.defaultdict(list)
        os.mkdir(self.workspace)
        if domain:
            self.operate("new")

    def run(self):
        try:
            self.work()
            self.fault = None
        except Fault as fault:
            self.fault = str(fault)

    def draw(self, requests):
        end = time.monotonic() + float(os.environ.get("SOAK_SECONDS") or "inf")
        for n in range(self.count):
            if time.monotonic() > end:
                self.count = n
                return
            yield next(requests)

    def spawn(self, command, **streams):
        return subprocess.Popen(command, stderr=self.errors, **streams)

    def operate(self, *verb):
        if self.spawn(["b-domain", *verb, self.domain], stdout=DEVNULL).wait():
            raise Fault(f"b-domain {verb[0]} failed")

    def acknowledge(self, line):
        envelope = json.loads(line)
        if "tlogProof" not in envelope:
            return UNSIGNED
        self.acknowledged.append(payload_digest(envelope))
        return json.loads(base64.b64decode(envelope["payload"]))["predicate"]

    def kill(self, victims):
        time.sleep(self.random.random() / 200)
        number, place, victims = self.random.choice(SIGNALS), self.random.random(), victims()
        victim = victims[int(place * len(victims))] if victims else None
        if victim and procs.send(victim.pid, number):
            self.tally["signals", number.name] += 1
            self.tally["victims", "cell" if victim.in_cell else victim.name] += 1

    def settle(self, request, record, disturbed):
        """Count it. Return whether it ended as it does when left alone."""
        status, run = record["status"], record.get("run", {})
        # On a busy machine any command may run out of time.
        usual = status == request.status or run.get("end") == "timeout"
        if (not usual and (not disturbed or status in ("ok", "forged"))
                or request.status in ("refused", "invalid") and run.get("started")):
            self.surprises.append(
                f"{request.id} ({request.kind}) is {status}: {record.get('reason')}")
        self.done += 1
        self.tally["kinds", request.kind] += 1
        self.tally["statuses", status] += 1
        return usual


class Steady(Lane):
    """One pipeline for all its requests. Only its cells are killed, and its stages are measured."""

    def work(self):
        pipeline, kills = Pipeline(self, self.jobs), 0
        while batch := list(itertools.islice(self.fresh, min(WINDOW, self.count // 8 + 1))):
            for request in batch:
                pipeline.propose(request)
            if self.random.random() < 0.3:
                self.kill(lambda: [p for p in pipeline.family() if p.in_cell])
                kills += 1
            for request in batch:
                record = pipeline.receive()
                if not record or record.get("id") not in (request.id, None):
                    raise Fault(f"{request.id} got no receipt, though no stage was killed")
                # Each kill may spoil one request, now or when its cell is needed.
                if not self.settle(request, record, kills > 0):
                    kills = max(kills - 1, 0)
            if self.domain:
                self.operate("inbox", "--take")
            self.measure(pipeline)
        pipeline.finish()

    def measure(self, pipeline):
        """With nothing in flight. A job of b-cell counts towards b-cell."""
        for stage in pipeline.stages:
            if stage.poll() is not None:
                raise Fault(f"{stage.args[0]} ended by itself, with {stage.returncode}")
        family = pipeline.family()
        for stage in pipeline.stages:
            own = [p for p in family
                   if not p.in_cell and not p.zombie and stage.pid in (p.pid, p.parent)]
            name = " ".join(stage.args[:2 if stage.args[0] == "b-ledger" else 1])
            self.samples[name, "descriptors"].append(max(procs.descriptors(p.pid) for p in own))
            self.samples[name, "KiB"].append(max(p.memory for p in own))
        self.samples["the pipeline", "processes"].append(len(family))


class Storm(Lane):
    """Pipelines that are soon killed. The next takes up the requests that have no receipt."""

    def work(self):
        waiting = collections.deque()
        while self.done < self.count:
            self.episode(waiting)
            self.tally["pipelines", "started"] += 1
            self.tally["pipelines", "requests resumed"] += len(waiting)
            if self.domain:
                self.operate("thaw")
                self.operate("inbox", "--take")

    def episode(self, waiting):
        pipeline = Pipeline(self, self.random.choice([1, 2]))
        calm = self.random.randrange(min(60, self.count // 3 + 2))
        for request in waiting:
            pipeline.propose(request)
        for received in itertools.count():
            while pipeline.is_open() and len(waiting) < WINDOW and (new := next(self.fresh, None)):
                waiting.append(new)
                pipeline.propose(new)
            if received == calm:
                self.strike(pipeline)
            if received >= calm or not waiting:
                pipeline.stages[0].stdin.close()
            if not waiting or not (record := pipeline.receive()):
                break
            # Half a line, from a stage that was killed, gets a receipt that is no request's.
            if record.get("id") == waiting[0].id or waiting[0].kind == record["status"]:
                self.settle(waiting.popleft(), record, received >= calm)
            elif received < calm:
                raise Fault(f"{waiting[0].id}, undisturbed, got no receipt")
        pipeline.finish()

    def strike(self, pipeline):
        if self.domain and self.random.random() < 0.2:
            self.operate("freeze")
            self.tally["signals", "freeze"] += 1
        for _ in range(self.random.choice([1, 1, 2, 5])):
            self.kill(pipeline.family)


class Single(Lane):
    """b-run, which is run again if it was killed before it saved a receipt."""

    def work(self):
        for request in self.fresh:
            if request.kind == "invalid":  # flags can't say it
                request = request._replace(kind="denied", status="refused")
                request.proposal["argv"] = ["rm", request.id]
            record = self.attempt(request, self.random.random() < 0.4)
            while not record:
                record = self.attempt(request, False)

    def attempt(self, request, disturbed):
        p, receipt = request.proposal, self.workspace + ".receipt"
        words = ["--", *p["argv"]] if "argv" in p else ["--op", p["op"], p["resource"]]
        if "content" in p:
            words.append(p["content"])
        run = self.spawn(["b-run", "-q", "-o", receipt, "-C", f"{self.workspace}/{p['dir']}",
                          *words], stdin=DEVNULL, stdout=DEVNULL)
        if disturbed:
            self.kill(lambda: procs.family([run.pid]))
        run.wait()
        line = b""
        if os.path.exists(receipt):
            with open(receipt, "rb") as file:
                line = file.read()
            os.remove(receipt)
        record = self.acknowledge(line) if line.endswith(b"\n") else None
        if record:
            self.settle(request, record, disturbed)
        elif not disturbed:
            raise Fault(f"{request.id} ({request.kind}), undisturbed, got no receipt")
        return record
