#!/usr/bin/python3 -BS
"""The real QEMU, with someone on the wire who does not use the key.

The file `plan` beside this one is Python. It may change `words`, QEMU's arguments, and may set
`to_guest` or `to_host` to what should be sent in place of a frame.
"""
import os
import subprocess
import sys
import threading

import frames


def flipped(frame):
    at = frames.HEADER.size
    return frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1:]


def at(text, change):
    """Change the frames of a stream that hold this text."""
    return lambda f: change(f) if frames.unpack(f)[0] == frames.DATA and text in f else f


def carry(source, sink, change):
    while frame := frames.read_frame(source):
        sink.write(change(frame))
        sink.flush()


plan = dict(words=sys.argv[1:], to_guest=bytes, to_host=bytes, flipped=flipped, at=at)
with open(os.path.dirname(__file__) + "/plan") as file:
    exec(file.read(), plan)
qemu = subprocess.Popen(["/usr/bin/qemu-system-x86_64", *plan["words"]], stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, pass_fds=range(frames.KERNEL, frames.SCRATCH + 1))
threading.Thread(target=carry, args=(sys.stdin.buffer, qemu.stdin, plan["to_guest"])).start()
carry(qemu.stdout, sys.stdout.buffer, plan["to_host"])
os._exit(qemu.wait())
