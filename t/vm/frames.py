"""The link between b-vm and its guest, as one that stands in QEMU's place sees it."""
import hashlib
import os
import struct

DATA, END, STOP, CREDIT = range(4)
ORDER, GO, SIGNAL, RESIZE = range(16, 20)
HELLO, READY, OPEN, STOPPED, NO_EXEC, ENDED, ENTRY, CONTENT, HOLE, DONE = range(32, 42)
KERNEL, INITRD, FIRMWARE, ROOT, RUNTIME, WORKSPACE, SCRATCH = range(5, 12)

FRAME_MAX, TAG_SIZE, BLOCK = 65536, 32, 4096
HEADER = struct.Struct("<QIIQ")


def tag(key, text):
    return hashlib.blake2b(text, key=key, digest_size=TAG_SIZE).digest()


def pack(key, number, kind, value, data):
    text = HEADER.pack(number, kind, value, len(data)) + data
    return text + tag(key, text)


def read_frame(file):
    """The next frame as it is on the wire; empty at the end."""
    head = file.read(HEADER.size)
    return head and head + file.read(HEADER.unpack(head)[3] + TAG_SIZE)


def unpack(frame):
    _, kind, value, _ = HEADER.unpack_from(frame)
    return kind, value, frame[HEADER.size:-TAG_SIZE]


def image(disk):
    """As much of an EROFS disk as its superblock says is used."""
    blocks, = struct.unpack("<I", os.pread(disk, 4, 1024 + 36))
    return os.pread(disk, blocks * BLOCK, 0)


def boot_key():
    """The last two blocks of the runtime disk are the key and the seed."""
    return image(RUNTIME)[-2 * BLOCK:][:32]
