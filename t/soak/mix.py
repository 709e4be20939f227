"""The requests, and how each ends if nothing disturbs it."""
import collections
import itertools
import os

STORE_BOUND = 16 << 20
POLICY = {
    "version": 1,
    "default": "allow",
    "rules": [{"name": "barred", "exec": ["rm", "**"], "verdict": "deny"},
              {"name": "asked", "exec": ["mv", "**"], "verdict": "escalate"},
              {"name": "boxed", "exec": ["env"], "verdict": "sandbox"}],
    "cell": {"timeout": "500ms"},
    "admit": {"store_size": f"{STORE_BOUND >> 20}MiB"},
}
FOLDERS = 64  # more than are in flight, so none changes during its admission

Request = collections.namedtuple("Request", "id kind status proposal")


def sh(script):
    return {"argv": ["sh", "-c", script]}


# Its share, its status and its proposal, in which @ stands for the request's id.
KINDS = {
    "allowed": (40, "ok", {"argv": ["true"]}),
    "sandboxed": (6, "ok", {"argv": ["env"]}),
    "input": (10, "ok", {"argv": ["cat"], "stdin": "@"}),
    "outputs": (16, "ok", sh("mkdir -p a/b; echo @ >a/b/c; echo @ >/tmp/t; rm data; echo @ >&2")),
    "closed folder": (2, "ok", sh("mkdir -p /tmp/a/b; chmod 0 /tmp/a")),
    "daemon": (6, "ok", sh("setsid sleep 9999 >/dev/null 2>&1 &")),
    "new snapshot": (10, "ok", {"argv": ["cat", "data"]}),
    "failing": (12, "failed", sh("echo @ >half; exit 3")),
    "crashing": (4, "failed", sh("kill -KILL $$")),
    "not found": (4, "failed", {"argv": ["no-such-command"]}),
    "timing out": (1, "failed", {"argv": ["sleep", "9999"]}),
    "read": (8, "ok", {"op": "read", "resource": "data"}),
    "write": (8, "ok", {"op": "write", "resource": "new/file", "content": "@"}),
    "inspect": (4, "ok", {"op": "inspect", "resource": "data"}),
    "checksum": (4, "ok", {"op": "checksum", "resource": "data"}),
    "denied": (24, "refused", {"argv": ["rm", "@"]}),
    "unapproved": (8, "refused", {"argv": ["mv", "@", "x"]}),
    "invalid": (16, "invalid", {"argv": ["true"], "verdict": "allow"}),
    "message": (6, "ok", {"op": "message", "content": "@"}),
}


def fill(value, name):
    if isinstance(value, list):
        return [fill(item, name) for item in value]
    return value.replace("@", name)


def write_data(folder, text):
    os.makedirs(folder, exist_ok=True)
    with open(folder + "/data", "w") as file:
        file.write(text)


def requests(random, lane, workspace, domain):
    """No end of them. Each kind comes once at the start, so a short soak has them all."""
    # The guard would soon freeze a domain that kept asking for what is denied.
    kinds = [k for k in KINDS if k not in (("denied", "invalid") if domain else ("message",))]
    shares = [KINDS[kind][0] for kind in kinds]
    drawn = (random.choices(kinds, shares)[0] for _ in itertools.count())
    folders = itertools.cycle(range(FOLDERS))
    write_data(workspace + "/same", lane)
    for n, kind in enumerate(itertools.chain(random.sample(kinds, len(kinds)), drawn)):
        name = f"{lane}-{n}"
        _, status, form = KINDS[kind]
        proposal = {"id": name, **{key: fill(value, name) for key, value in form.items()}}
        if kind == "message":
            proposal["resource"] = domain
        elif kind == "new snapshot":
            proposal["dir"] = str(next(folders))
            write_data(f"{workspace}/{proposal['dir']}", name * 500)
        else:
            proposal["dir"] = "same"
        yield Request(name, kind, status, proposal)
