"""A name server of the tests' own."""

import dns.message
import dns.rcode
import dns.rrset


def zone(records, ttl=60):
    """`records` maps "name TYPE" to values, to an rcode, or to None for silence."""

    def script(datagram):
        request = dns.message.from_wire(datagram)
        question, reply = request.question[0], dns.message.make_response(request)
        name = question.name.to_text(omit_final_dot=True).lower()
        values = records.get(f"{name} {question.rdtype.name}", records.get(name, ()))
        if values is None:
            return []
        if isinstance(values, str):
            reply.set_rcode(dns.rcode.from_text(values))
        elif values:
            reply.answer.append(
                dns.rrset.from_text(question.name, ttl, "IN", question.rdtype, *values)
            )
        elif not any(key.split()[0] == name for key in records):
            reply.set_rcode(dns.rcode.NXDOMAIN)
        return [reply.to_wire()]

    return script


def servfail(datagram):
    """The script of a resolver that is cut off from the internet."""
    reply = dns.message.make_response(dns.message.from_wire(datagram))
    reply.set_rcode(dns.rcode.SERVFAIL)
    return [reply.to_wire()]


def questions(server):
    asked = (dns.message.from_wire(datagram).question[0] for datagram in server.datagrams)
    return [f"{q.name.to_text(omit_final_dot=True).lower()} {q.rdtype.name}" for q in asked]
