"""Enrolling and checking people: sealed templates in SQLite, and a limit on failed visits."""

import os
import secrets
import sqlite3
import threading
import time
from typing import NamedTuple

import sigverify as sv

MAX_FAILURES = 3
SECONDS_TO_SIGN_AGAIN = 120


class NearMiss(NamedTuple):
    visit: str
    """A secret of the visitor's, so that nobody else can add a signature to theirs."""
    signature: sv.Trajectory
    expires: float


class Refused(Exception):
    """Its text is fit to show to the signer."""


class Accounts:
    """Everything is in memory, so it is gone when the server stops."""

    def __init__(self):
        self._verifier = sv.Verifier()
        self._key = os.urandom(32)  # In production, keep this in a secret store, apart from the database.
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE TABLE people (name TEXT PRIMARY KEY, template BLOB, failures INTEGER)")
        # One request at a time from read to write, or two could both use one signature.
        self._lock = threading.Lock()
        self._near_misses = {}

    def _sealed(self, template, name):
        return template.to_bytes(key=self._key, context=name)

    def enroll(self, name, signatures):
        """A real service identifies the person first: nothing in a signature shows whose it is."""
        template = self._verifier.enroll(sv.loads(signature) for signature in signatures)
        try:
            with self._lock, self._database:
                self._database.execute("INSERT INTO people VALUES (?, ?, 0)", (name, self._sealed(template, name)))
        except sqlite3.IntegrityError:
            raise Refused("That name is enrolled already.") from None
        return {"warnings": [warning.message for warning in template.warnings]}

    def _first_signature(self, name, visit):
        """A list of the near miss that this visit began with. It is empty for a new visit."""
        near_miss = self._near_misses.get(name)
        is_open = near_miss and near_miss.visit == visit and time.monotonic() < near_miss.expires
        return [near_miss.signature] if is_open else []

    def verify(self, name, signature, visit=None):
        sample = sv.loads(signature)
        with self._lock, self._database:
            row = self._database.execute("SELECT template, failures FROM people WHERE name = ?", (name,)).fetchone()
            if row is None:
                raise Refused("Nobody of that name is enrolled.")
            (stored, failures), first = row, self._first_signature(name, visit)
            if failures >= MAX_FAILURES and not first:
                raise Refused("Too many attempts. Ask the staff for help.")
            template, signatures = sv.Template.from_bytes(stored, key=self._key, context=name), [*first, sample]
            result = self._verifier.verify(template, signatures)
            self._near_misses.pop(name, None)
            if result.decision == "accept":
                stored, failures = self._sealed(self._verifier.update(template, signatures).template, name), 0
            elif not first:
                failures += 1  # Once for the visit, and at its start, so that walking away does not help.
            self._database.execute(
                "UPDATE people SET template = ?, failures = ? WHERE name = ?", (stored, failures, name)
            )
            # Only these. A score or a reason would teach a forger what to change.
            answer = {"decision": result.decision, "next_step": result.next_step}
            if result.next_step == "sign_again":
                answer["visit"] = secrets.token_urlsafe()
                self._near_misses[name] = NearMiss(answer["visit"], sample, time.monotonic() + SECONDS_TO_SIGN_AGAIN)
        return answer
