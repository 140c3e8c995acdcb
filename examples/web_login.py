"""The server side of a login with signature_pad: sealed templates in SQLite, and a limit on attempts.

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


def log_in(customer, request_body):
    with database:
        # One transaction from read to write, or two requests at once could both use one signature.
        database.execute("BEGIN IMMEDIATE")
        blob, failures = database.execute(
            "SELECT template, failures FROM customers WHERE id = ?", (customer,)
        ).fetchone()
        if failures >= MAX_FAILURES:
            return "locked"
        template = sv.Template.from_bytes(blob, key=KEY, context=customer)
        try:
            sample = sv.loads(request_body)
            result = verifier.verify(template, sample)
        except (sv.FormatError, sv.QualityError):
            return "sign again"
        if result.decision == "accept":
            blob, failures = verifier.update(template, sample).template.to_bytes(key=KEY, context=customer), 0
        else:
            failures += 1
        database.execute("UPDATE customers SET template = ?, failures = ? WHERE id = ?", (blob, failures, customer))
    return result.decision  # Only this. A score or a reason would teach a forger what to change.


def as_posted(sample):
    """What `JSON.stringify(signaturePad.toData())` would send."""
    web, strokes = as_web_capture(sample), {}
    for x, y, t, stroke in zip(web.x, web.y, web.t, web.stroke, strict=True):
        strokes.setdefault(stroke, []).append({"x": x, "y": y, "time": round(1000 * t), "pressure": 0.5})
    return json.dumps([{"penColor": "black", "points": points} for points in strokes.values()])


first, second = SyntheticWriter(seed=4), SyntheticWriter(seed=5)
enroll("customer-17", map(as_posted, first.genuines(5)))
enroll("customer-18", map(as_posted, second.genuines(5)))
print("customer-17:", log_in("customer-17", "[]"))
print("customer-17:", log_in("customer-17", as_posted(first.genuine(5))))
for attempt in range(MAX_FAILURES + 1):
    print("customer-18:", log_in("customer-18", as_posted(second.forgery(attempt))))
