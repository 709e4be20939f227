"""The processes of the soak's pid namespace."""
import collections
import os

Process = collections.namedtuple("Process", "pid parent name in_cell zombie memory")


def read(pid):
    with open(f"/proc/{pid}/status") as file:
        s = dict(line.split(":", 1) for line in file)
    return Process(pid, int(s["PPid"]), s["Name"].strip(), len(s["NSpid"].split()) > 1,
                   s["State"].split()[0] == "Z", int(s.get("RssAnon", "0").split()[0]))


def everyone():
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            found.append(read(int(name)))
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


def family(pids):
    """Those processes and their descendants."""
    living, pids = everyone(), set(pids)
    while more := {p.pid for p in living if p.parent in pids} - pids:
        pids |= more
    return [p for p in living if p.pid in pids]


def descriptors(pid):
    """A stage that holds a key is closed to its user but for the size of its table."""
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))
    except PermissionError:
        with open(f"/proc/{pid}/status") as file:
            return next(int(line.split()[1]) for line in file if line.startswith("FDSize"))


def send(pid, signal):
    try:
        os.kill(pid, signal)
        return True
    except ProcessLookupError:
        return False
