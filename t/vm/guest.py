#!/usr/bin/python3 -BS
"""A guest that has been taken over. It has the key, so whatever it sends is authentic.

An order's last argument is Python, which is run with the names of this file and of frames.py.
Each step of a run first takes those before it that the script has left out, as an honest guest
would, and so does the end of the script.
"""
import json
import os
import struct
import sys
import time

import frames

KEY = frames.tag(frames.boot_key(), b"audit")
sent = 0


def raw(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def frame(kind, value=0, data=b""):
    global sent
    if not isinstance(data, bytes):
        data = os.fsencode(data if isinstance(data, str) else json.dumps(data))
    sent += 1
    return frames.pack(KEY, sent - 1, kind, value, data)


def send(*parts):
    raw(frame(*parts))


def wait_for(wanted, stream=None):
    while True:
        kind, value, data = frames.unpack(frames.read_frame(sys.stdin.buffer) or sys.exit())
        if kind == wanted and stream in (None, value):
            return value, data


def next_order():
    more, text = True, b""
    while more:
        more, part = wait_for(frames.ORDER)
        text += part
    return json.loads(text)


def hang():
    time.sleep(90)


def first(step):
    """True only once in a run."""
    return step not in taken and not taken.append(step)


def ready(said=None):
    if first("ready"):
        send(frames.READY, 0, evidence if said is None else said)
        wait_for(frames.GO)


def out(data, stream=1):
    """As an honest guest sends it, waiting for credit."""
    ready()
    data, credit = os.fsencode(data), 4 * frames.FRAME_MAX
    for at in range(0, len(data), frames.FRAME_MAX):
        while credit < frames.FRAME_MAX:
            credit += struct.unpack("<I", wait_for(frames.CREDIT, stream)[1])[0]
        send(frames.DATA, stream, data[at:at + frames.FRAME_MAX])
        credit -= frames.FRAME_MAX


def call(request, stream=3):
    """Send this to the broker, and return the start of its answer."""
    ready()
    send(frames.OPEN, stream, b"\0")
    send(frames.DATA, stream, request + "\r\n\r\n")
    return wait_for(frames.DATA, stream)[1]


def ended(status=0, said="{}"):
    ready()
    if first("ended"):
        send(frames.ENDED, status, said)


def closed():
    ended()
    if first("closed"):
        raw(frame(frames.END, 1) + frame(frames.END, 2))


def entry(kind, path, size=0, opaque=0, nanoseconds=0):
    closed()
    head = struct.pack("<qqIcb2x", size, 1, nanoseconds, kind.encode(), opaque)
    send(frames.ENTRY, 0, head + os.fsencode(path))


def file(path, content="x", kind="f"):
    entry(kind, path, len(content))
    send(frames.CONTENT, 0, content)


def link(path, target):
    file(path, target, "l")


def done(status=0, reason="", more=bytes):
    closed()
    if first("done"):
        raw(frame(frames.DONE, status, reason) + more())


def attempt(action):
    """Print whether this process, which is where QEMU would be, may do so."""
    try:
        action()
        out("yes ")
    except OSError:
        out("no ")


send(frames.HELLO, int(os.path.exists(os.path.dirname(__file__) + "/newer")) + 1)
while True:
    order, taken = next_order(), []
    with open(os.path.dirname(__file__) + "/isolation") as walls:
        evidence = {"isolation": json.load(walls), "path": order["exe"], "exe": "e" * 64}
    exec(order["argv"][-1], {**vars(frames), **globals()})
    done()
