"""Plays one of the cases in tests/client/cases."""

from tests.support import servers, wire


def scripts(case):
    spec = case["server"]
    match case["protocol"]:
        case "status":
            return {"tcp": lambda peer: _status(peer, spec)}
        case "legacy":
            return {"tcp": servers.old_java(spec["kick"])}
        case "bedrock":
            return {"udp": servers.raknet(spec["pong"])}
    return {"udp": _query(spec)}


def _status(peer, spec):
    handshake = peer.packet()
    if any(handshake[1:].startswith(wire.varint(n)) for n in spec.get("reject_protocol", ())):
        return
    peer.packet()
    if "raw_hex" in spec:
        peer.write(bytes.fromhex(spec["raw_hex"]))
    else:
        document = spec["json"].encode().ljust(spec.get("pad_json_to", 0))
        peer.write(wire.response(document), spec.get("chunk"))
        if spec.get("pong") in (None, "wrong"):
            ping = peer.packet()
            peer.write(
                wire.framed(b"\1" + b"mismatch" if "pong" in spec else ping), spec.get("chunk")
            )
    if "silent" in (spec.get("then"), spec.get("pong")):
        peer.idle()


def _query(spec):
    token, losses = int(spec["token"]), iter(range(spec.get("drop_first", 0)))
    tokens = iter([token + 1] if spec.get("expire_first_token") else [])

    def script(datagram):
        if next(losses, None) is not None:
            return
        if datagram[:3] == b"\xfe\xfd\x09":
            yield datagram[2:7] + b"%d\0" % next(tokens, token)
        elif len(datagram) == 15 and datagram[7:11] == token.to_bytes(4, signed=True):
            yield datagram[2:7] + bytes.fromhex(spec["full_hex"])

    return script
