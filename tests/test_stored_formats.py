"""What a release stored must open in every later one. The fixtures are synthetic, and are never rewritten."""

import pytest

import sigverify as sv
from tests.support import FIXTURES, codes

V1 = FIXTURES / "format1"


@pytest.mark.parametrize(
    ("name", "opening"),
    [("plain.template", {}), ("sealed.template", {"key": bytes(range(32)), "context": "customer-17"})],
)
@pytest.mark.parametrize("bundle", ["default", V1 / "bundle"])
def test_format_1(name, opening, bundle):
    *enrolled, admitted, attested, remembered, fresh, forgery = sv.read_all(V1 / "signatures.json")
    template = sv.Template.from_bytes((V1 / name).read_bytes(), **opening)
    assert [each.sample for each in template.references] == [*enrolled, admitted, attested]
    assert [(each.id, each.origin, each.attested_by) for each in template.references[2:]] == [
        ("r1.3", "enrolled", None),
        ("r2", "admitted", None),
        ("r3", "attested", "teller 7"),
    ]
    assert (template.revision, len(template.remembered)) == (4, 3)
    assert [warning.code for warning in template.references[0].rating.warnings] == ["few_references"]

    verifier = sv.Verifier(bundle)
    assert verifier.verify(template, fresh).decision == "accept"
    assert verifier.verify(template, forgery).decision == "reject"
    assert codes(verifier.verify(template, remembered)) == codes(verifier.verify(template, enrolled[0])) == ["replay"]
