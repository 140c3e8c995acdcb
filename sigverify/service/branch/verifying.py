"""One attempt: a sample against every template that holds, of one subject or several."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any, Literal, NamedTuple

from pydantic import Field
from sqlalchemy import Row

from sigverify.core.result import Decision, Reason, Result, Thresholds
from sigverify.core.scan import Scan
from sigverify.core.trajectory import Trajectory
from sigverify.service.branch import memory, policies, strikes, templates
from sigverify.service.branch.attempts import AttemptRecord, AttemptView, sample_place
from sigverify.service.branch.bundles import verifier_in_use
from sigverify.service.branch.fields import DocumentHash, Name, Rates, Reference, Request
from sigverify.service.branch.records import Subject, stored_form, subjects_named
from sigverify.service.branch.samples import WithSample
from sigverify.service.errors import BadRequest, Conflict, Locked
from sigverify.service.storage.tables import attempts
from sigverify.service.work import Work, moment, new_id
from sigverify.verifier import Verifier

MAX_SUBJECTS = 10
_WORST_FIRST = (Decision.REJECT, Decision.REVIEW, Decision.ACCEPT)
_TOO_MANY = Reason("too_many_compared", "With so many templates compared, the bundle cannot vouch for an accept.")
_IMAGE = Reason("image_needs_review", "Under this policy, a person must look at a signature that came as an image.")
_ADD = attempts.insert()


class Question(Request):
    policy: Reference = policies.DEFAULT
    label: Name | None = Field(default=None, description="Only the templates of this label. Otherwise all that hold.")
    as_of: date | None = Field(default=None, description="Use the templates that held on this day.")
    document_hash: DocumentHash | None = Field(default=None, description="Of what was signed, in hex.")


class Verification(Question, WithSample):
    pass


class JointVerification(Verification):
    subjects: list[Reference] = Field(min_length=1, max_length=MAX_SUBJECTS)


class _Compared(NamedTuple):
    subject: Subject
    template: Row[Any]
    result: Result

    @property
    def is_replay(self) -> bool:
        return self.result.reasons[0].code == "replay"

    @property
    def rank(self) -> tuple[bool, int, float]:
        """A replay outranks all else, so that no other template can let it through."""
        return self.is_replay, _WORST_FIRST.index(self.result.decision), self.result.score


class _Matched(NamedTuple):
    best: _Compared
    sketch: bytes
    stored: bytes


def candidates(work: Work, subjects: list[Subject], question: Question) -> list[tuple[Subject, Row[Any]]]:
    """One holder's lock does not shut the others out of a joint account."""
    if question.as_of and question.as_of > work.today:
        raise BadRequest("future_date", "as_of lies in the future.")
    if all(subject.row.locked for subject in subjects):
        raise Locked("locked", "Too many attempts have failed. A supervisor must clear the lock.")
    found = [
        (subject, row)
        for subject in subjects
        if not subject.row.locked
        for row in templates.valid_on(work, subject, question.as_of or work.today)
        if question.label is None or row.label.casefold() == question.label.casefold()
    ]
    if not found:
        raise Conflict("not_enrolled", "No template holds for that day and label.")
    return found


def _at_most_review(result: Result, why: Reason) -> Result:
    decision = Decision.REVIEW if result.decision is Decision.ACCEPT else result.decision
    return replace(
        result,
        decision=decision,
        thresholds=Thresholds(None, result.thresholds.reject),
        reasons=(*result.reasons, why),
    )


def _match(
    verifier: Verifier,
    pairs: list[tuple[Subject, Row[Any]]],
    memories: list[memory.Memory],
    sample: Trajectory | Scan,
    rates: Rates,
) -> _Matched:
    """Each template is another chance for a forger, so they share the policy's rate."""
    policy = rates.policy
    shared = policy.model_copy(update={"false_accept_rate": policy.false_accept_rate / len(pairs)})
    vouched = verifier.supports(shared)
    sketches = {each.subject.id: each.sketches() for each in memories}
    # What a locked holder has used is used up too, though their templates take no part.
    not_compared = sketches.keys() - {subject.id for subject, _ in pairs}
    of_others = [sketch for holder in not_compared for sketch in sketches[holder]]
    compared = []
    for subject, row in pairs:
        seen = sketches[subject.id] + of_others
        result = verifier.verify(subject.open_template(row), sample, shared if vouched else policy, seen=seen)
        result = result if vouched else _at_most_review(result, _TOO_MANY)
        if isinstance(sample, Scan) and "image" not in rates.accept_conditions:
            result = _at_most_review(result, _IMAGE)
        compared.append(_Compared(subject, row, result))
    return _Matched(max(compared, key=lambda each: each.rank), verifier.sketch(sample), stored_form(sample))


def attempt(
    work: Work, subjects: list[Subject], decode: Callable[[], Trajectory | Scan], question: Question
) -> AttemptView:
    """The sample is kept under the subject whom it is most like, and remembered under all of them."""
    pairs, policy, attempt_id = candidates(work, subjects, question), policies.named(work, question.policy), new_id()
    verifier, memories = verifier_in_use(work), [memory.recall(work, subject) for subject in subjects]
    inputs = (
        verifier.id,
        policy.model_dump_json(),
        *(row.sealed_template for _, row in pairs),
        *((each.subject.id, each.last_number) for each in memories),
    )
    best, sketch, stored = work.unlocked(inputs, lambda: _match(verifier, pairs, memories, decode(), policy))
    # `best` is from an earlier transaction, and so is its subject.
    keeper = next(subject for subject in subjects if subject.id == best.subject.id)
    template, result = best.template, best.result
    for each in memories:
        if not (best.is_replay and each.subject is keeper):
            memory.remember(work, each, [sketch])
    record = AttemptRecord(
        **result.to_dict(),
        operator=work.actor.operator,
        branch=work.actor.branch,
        policy=question.policy,
        false_accept_rate=policy.false_accept_rate,
        compared=len(pairs),
        template=template.id,
        as_of=question.as_of,
        document_hash=question.document_hash and question.document_hash.lower(),
    )
    review: Literal["pending"] | None = "pending" if result.decision is Decision.REVIEW else None
    sealed = keeper.key.seal(stored, sample_place(attempt_id))
    row = {"id": attempt_id, "subject": keeper.id, "created": work.now, "review": review, "sealed_sample": sealed}
    work.db.execute(_ADD, row | {"record": record.model_dump_json()})
    facts = record.model_dump(mode="json", exclude={"operator", "branch"}) | {
        "reasons": [each.code for each in result.reasons]
    }
    for subject in dict(pairs):
        work.log("verified", subject.id, attempt=attempt_id, nearest=keeper.id, **facts)
        if result.decision is not Decision.ACCEPT:
            strikes.add(work, subject, attempt_id, unsettled=review is not None)
    if result.decision is Decision.ACCEPT:
        strikes.forgive_rejects(work, keeper)
    return AttemptView(
        **dict(record),
        id=attempt_id,
        subject=keeper.reference,
        created=moment(work.now),
        review=review,
        sample_kept=True,
    )


def verify(work: Work, references: list[str], request: Verification) -> AttemptView:
    return attempt(work, subjects_named(work, references), lambda: request.signature(work.service.decoders), request)
