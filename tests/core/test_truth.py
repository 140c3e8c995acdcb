"""Nothing that holds a decision may pass for a yes in an `if`."""

import pytest

import sigverify as sv


@pytest.fixture(scope="module")
def holders(verifier, template, writer):
    (gallery := sv.Gallery(verifier)).add("ada", template)
    probes = writer.genuine(5), writer.forgery(0)
    results = [verifier.verify(template, probe) for probe in probes]
    updates = [verifier.update(template, probe) for probe in probes]
    return [*results, *updates, *(gallery.identify(probe)[0] for probe in probes), *sv.Decision]


def test_each_refuses_and_says_what_to_write(holders):
    for holder in holders:
        with pytest.raises(TypeError, match=r'if \w+\.(decision == "accept"|admitted):'):
            bool(holder)


def test_no_public_class_with_a_decision_is_left_out(holders):
    def holds_a_decision(kind):
        return {"decision", "admitted"} & {*dir(kind), *getattr(kind, "__annotations__", ())}

    public = [kind for name in sv.__all__ if isinstance(kind := getattr(sv, name), type)]
    assert {sv.Decision, *filter(holds_a_decision, public)} == set(map(type, holders))
