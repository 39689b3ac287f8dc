"""Frames that the product's own code would not seal."""

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from towline.vessel.protocol import frames
from towline.vessel.protocol.names import name_bytes


def sealed(packed, kind, enrolment):
    key, nonce = enrolment["key"], bytes(frames.NONCE_BYTES)
    header = frames.Frame.of(frames.seal(kind(database="any"), enrolment["vesselId"], key), kind).header
    return header + nonce + ChaCha20Poly1305(name_bytes(key)).encrypt(nonce, packed, header)
