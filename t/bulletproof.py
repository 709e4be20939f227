"""A second verifier of range proofs, from the published construction and bulkhead-range(5).

usage: bulletproof.py verify <LINES    "holds" or "fails" for each proof or proved receipt
       bulletproof.py spoil HOW <LINE  altered copies of a proof: flips, scalars, top-bits,
                                       identities or opposites

libsodium does the group's arithmetic. Nothing is shared with common/range.
"""
import base64
import ctypes
import hashlib
import json
import sys

ORDER = 2**252 + 27742317777372353535851937790883648493
IDENTITY = bytes(32)
RATE = 166
sodium = ctypes.CDLL("libsodium.so")


def group(name, *arguments):
    out = ctypes.create_string_buffer(32)
    getattr(sodium, name)(out, *arguments)
    return out.raw


def encode(n, size=32):
    return n.to_bytes(size, "little")


def decode(raw):
    return int.from_bytes(raw, "little")


def combine(terms):
    total = IDENTITY
    for factor, point in terms:
        product = group("crypto_scalarmult_ristretto255", encode(factor % ORDER), point)
        total = group("crypto_core_ristretto255_add", total, product)
    return total


def mapped(uniform):
    return group("crypto_core_ristretto255_from_hash", uniform)


def chain(letter):
    stream = hashlib.shake_256(b"GeneratorsChain" + letter + bytes(4)).digest(64 * 64)
    return [mapped(stream[at:at + 64]) for at in range(0, len(stream), 64)]


B = group("crypto_scalarmult_ristretto255_base", encode(1))
C = mapped(hashlib.sha3_512(B).digest())
G, H = chain(b"G"), chain(b"H")


def keccak(state):
    """FIPS 202's permutation, which hashlib does not export."""
    def rotate(lane, by):
        return (lane << by % 64 | lane >> -by % 64) & (2**64 - 1)

    a = [decode(state[at:at + 8]) for at in range(0, 200, 8)]
    register = 1
    for _ in range(24):
        parity = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        a = [a[i] ^ parity[(i - 1) % 5] ^ rotate(parity[(i + 1) % 5], 1) for i in range(25)]
        b, x, y = a[:], 1, 0
        for t in range(24):
            b[y + 5 * ((2 * x + 3 * y) % 5)] = rotate(a[x + 5 * y], (t + 1) * (t + 2) // 2)
            x, y = y, (2 * x + 3 * y) % 5
        a = [b[row + x] ^ ~b[row + (x + 1) % 5] & b[row + (x + 2) % 5]
             for row in range(0, 25, 5) for x in range(5)]
        for j in range(7):
            a[0] ^= (register & 1) << (2**j - 1)
            register = register << 1 ^ (register >> 7) * 0x171
    return bytearray(b"".join(encode(lane, 8) for lane in a))


class Transcript:
    def __init__(self, label):
        self.state = keccak(b"\x01\xa8\x01\x00\x01\x60STROBEv1.0.2".ljust(200, b"\0"))
        self.at = self.begin = 0
        self.open(0x12)
        self.absorb(b"Merlin v1.0")
        self.append("dom-sep", label)

    def turn(self):
        self.state[self.at] ^= self.begin
        self.state[self.at + 1] ^= 0x04
        self.state[RATE + 1] ^= 0x80
        self.state = keccak(self.state)
        self.at = self.begin = 0

    def absorb(self, data):
        for byte in data:
            self.state[self.at] ^= byte
            self.at += 1
            if self.at == RATE:
                self.turn()

    def open(self, flag):
        before, self.begin = self.begin, self.at + 1
        self.absorb([before, flag])
        if flag == 0x07 and self.at:
            self.turn()

    def frame(self, label, size, flag):
        self.open(0x12)
        self.absorb(label.encode() + encode(size, 4))
        self.open(flag)

    def append(self, label, message):
        self.frame(label, len(message), 0x02)
        self.absorb(message)

    def challenge(self, label, **messages):
        for name, message in messages.items():
            self.append(name, message)
        self.frame(label, 64, 0x07)
        drawn = decode(self.state[:64])
        self.state[:64], self.at = bytes(64), 64
        return drawn % ORDER


def elements(proof):
    return [proof[at:at + 32] for at in range(0, len(proof), 32)]


def is_scalar(index, count):
    return 4 <= index < 7 or index >= count - 2


def is_sound(element, scalar):
    if scalar:
        return decode(element) < ORDER
    return (element != IDENTITY and element[31] < 0x80
            and sodium.crypto_core_ristretto255_is_valid_point(element))


def bits_hold(t, n, V, proof):
    k, parts = n.bit_length() - 1, elements(proof)
    if len(proof) != 32 * (9 + 2 * k) or not all(
            is_sound(part, is_scalar(i, len(parts))) for i, part in enumerate(parts)):
        return False
    A, S, T1, T2 = parts[:4]
    L, R = parts[7:-2:2], parts[8:-2:2]
    tx, tx_blinding, e_blinding, a, b = map(decode, parts[4:7] + parts[-2:])

    t.append("dom-sep", b"rangeproof v1")
    y = t.challenge("y", n=encode(n, 8), m=encode(1, 8), V=V, A=A, S=S)
    z = t.challenge("z")
    x = t.challenge("x", T_1=T1, T_2=T2)
    w = t.challenge("w", t_x=parts[4], t_x_blinding=parts[5], e_blinding=parts[6])
    t.append("dom-sep", b"ipp v1")
    t.append("n", encode(n, 8))
    u = [t.challenge("u", L=L[j], R=R[j]) for j in range(k)]

    s = [1]
    for each in u:
        s = [before * factor % ORDER for before in s for factor in (pow(each, -1, ORDER), each)]
    delta = (z - z * z) * sum(pow(y, i, ORDER) for i in range(n)) - z**3 * (2**n - 1)
    first = [(z * z, V), (x, T1), (x * x, T2), (delta - tx, B), (-tx_blinding, C)]
    second = [(1, A), (x, S), (w * (tx - a * b), B), (-e_blinding, C)]
    for j in range(k):
        second += [(u[j]**2, L[j]), (pow(u[j], -2, ORDER), R[j])]
    for i in range(n):
        second += [(-z - a * s[i], G[i]),
                   (z + pow(y, -i, ORDER) * (z * z * 2**i - b * s[n - 1 - i]), H[i])]
    return combine(first) == combine(second) == IDENTITY


def of_receipt(envelope):
    payload = base64.b64decode(envelope["payload"])
    return dict(envelope["rangeProof"], label="bulkhead range v1",
                receipt=hashlib.sha256(payload).hexdigest(),
                commitment=json.loads(payload)["predicate"]["range"]["commitment"])


def holds(line):
    def start():
        t = Transcript(line.get("label", "").encode())
        if "receipt" in line:
            t.append("receipt", bytes.fromhex(line["receipt"]))
        return t

    V, proof = bytes.fromhex(line["commitment"]), bytes.fromhex(line["proof"])
    if not is_sound(V, False):
        return False
    if "bits" in line:
        return bits_hold(start(), line["bits"], V, proof)
    low, high, half = int(line.get("min", 0)), int(line["max"]), len(proof) // 2
    n = next(n for n in (8, 16, 32, 64) if high - low < 2**n)
    for side, terms, part in ((b"min", [(1, V), (-low, B)], proof[:half]),
                              (b"max", [(high, B), (-1, V)], proof[half:])):
        t = start()
        t.append("min", encode(low % ORDER))
        t.append("max", encode(high % ORDER))
        t.append("side", side)
        if not bits_hold(t, n, combine(terms), part):
            return False
    return True


def spoiled(how, proof):
    """All but flips are for a proof of bits. The errors of opposites cancel in a plain sum."""
    parts = elements(proof)
    for i, part in enumerate(parts):
        n, scalar = decode(part), is_scalar(i, len(parts))
        for other in {
            "flips": [n ^ 1 << 8 * at + (at + i) % 8 for at in range(32)],
            "scalars": [n + ORDER] * scalar,
            "top-bits": [n + 2**255] * (not scalar),
            "identities": [0] * (not scalar),
            "opposites": [(n + 1) % ORDER, (n - 1) % ORDER] * (i == len(parts) - 1),
        }[how]:
            yield b"".join(parts[:i] + [encode(other)] + parts[i + 1:])


def main():
    for line in map(json.loads, sys.stdin):
        if sys.argv[1] == "verify":
            print("holds" if holds(of_receipt(line) if "payload" in line else line) else "fails")
            continue
        for proof in spoiled(sys.argv[2], bytes.fromhex(line["proof"])):
            print(json.dumps(dict(line, proof=proof.hex())))


main()
