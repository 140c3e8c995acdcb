"""The server side of a login with signature_pad: sealed templates in SQLite, and a limit on failed visits.

The signatures are synthetic.
"""

import json
import os
import sqlite3

import sigverify as sv
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import as_web_capture

MAX_FAILURES = 3
KEY = os.urandom(32)  # In production, keep this in a secret store, apart from the database.

verifier = sv.Verifier()
database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE customers (id TEXT PRIMARY KEY, template BLOB, failures INTEGER DEFAULT 0)")


def enroll(customer, request_bodies):
    template = verifier.enroll(sv.loads(body) for body in request_bodies)
    with database:
        database.execute(
            "INSERT INTO customers (id, template) VALUES (?, ?)",
            (customer, template.to_bytes(key=KEY, context=customer)),
        )


def log_in(customer, request_body, session):
    """`session` is one visitor's, and stays on the server. Let it expire within minutes."""
    with database:
        # One transaction from read to write, or two requests at once could both use one signature.
        database.execute("BEGIN IMMEDIATE")
        blob, failures = database.execute(
            "SELECT template, failures FROM customers WHERE id = ?", (customer,)
        ).fetchone()
        near_miss = session.get(customer, [])
        if failures >= MAX_FAILURES and not near_miss:
            return "locked"
        template = sv.Template.from_bytes(blob, key=KEY, context=customer)
        try:
            signatures = [*near_miss, sv.loads(request_body)]
            result = verifier.verify(template, signatures)
        except (sv.FormatError, sv.QualityError):
            return "unusable"
        session[customer] = signatures if result.next_step == "sign_again" else []
        if result.decision == "accept":
            blob, failures = verifier.update(template, signatures).template.to_bytes(key=KEY, context=customer), 0
        elif not near_miss:
            failures += 1  # Once for the visit, and at its start, so that walking away does not help.
        database.execute("UPDATE customers SET template = ?, failures = ? WHERE id = ?", (blob, failures, customer))
    # Only this. A score or a reason would teach a forger what to change.
    return "sign_again" if result.next_step == "sign_again" else result.decision


def as_posted(sample):
    """What `JSON.stringify(signaturePad.toData())` would send."""
    web, strokes = as_web_capture(sample), {}
    for x, y, t, stroke in zip(web.x, web.y, web.t, web.stroke, strict=True):
        strokes.setdefault(stroke, []).append({"x": x, "y": y, "time": round(1000 * t), "pressure": 0.5})
    return json.dumps([{"penColor": "black", "points": points} for points in strokes.values()])


first, second = SyntheticWriter(seed=4), SyntheticWriter(seed=5)
enroll("customer-17", map(as_posted, first.genuines(5)))
enroll("customer-18", map(as_posted, second.genuines(5)))
honest_session, forgers_session = {}, {}
print("customer-17:", log_in("customer-17", "[]", honest_session))
for number in range(5, 7):
    print("customer-17:", answer := log_in("customer-17", as_posted(first.genuine(number)), honest_session))
    if answer != "sign_again":
        break
for number in range(2 * MAX_FAILURES + 1):
    print("customer-18:", answer := log_in("customer-18", as_posted(second.forgery(number)), forgers_session))
    if answer == "locked":
        break
