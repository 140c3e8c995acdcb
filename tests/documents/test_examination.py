import dataclasses
import hashlib
import re

import pytest

import sigverify as sv
from sigverify.documents.examination import score_in_words
from tests.offline.pages import as_pdf, letter
from tests.support import assert_error, command


def pictures_on(page):
    return re.findall(r'<img [^>]*src="data:image/[^>]*alt="(\w+ \w+)', page)


def test_a_page_shows_the_document_the_ink_and_every_reference(tmp_path, verifier, paper_template, on_paper):
    (path := tmp_path / "<i>.pdf").write_bytes(as_pdf(letter(), letter((on_paper(6), (150, 1500)))))
    (tmp_path / "t").write_bytes(paper_template.to_bytes())
    command("verify", "t", path, "--report", "why.html", cwd=tmp_path, check=True)
    page, result = (tmp_path / "why.html").read_text(), verifier.verify(paper_template, sv.read(path, page=2))
    assert pictures_on(page) == ["The page", "The ink", *["Reference r1"] * 5, "The signature"]
    facts = [f"is {result.score:.2f}.", f"From {result.thresholds.accept:.2f}", f"Under {result.thresholds.reject:.2f}"]
    facts += [
        verifier.id,
        sv.__version__,
        hashlib.sha256(path.read_bytes()).hexdigest(),
        "page 2, box",
        "&lt;i&gt;.pdf",
    ]
    assert [fact for fact in facts if fact not in page] == []
    assert_error(command("verify", "t", path, "--report", "t", cwd=tmp_path), "would_overwrite")


def test_a_visit_by_pen_and_handwriting_have_pages_too(tmp_path, template, writer, hand_template, hand):
    for name, sample in {"1": writer.genuine(5), "2": writer.genuine(6), "word": hand.word(40)}.items():
        sv.write(sample, tmp_path / f"{name}.json")
    (tmp_path / "pen").write_bytes(template.to_bytes())
    (tmp_path / "hand").write_bytes(hand_template.to_bytes())
    command("verify", "pen", "1.json", "2.json", "--report", "why.html", cwd=tmp_path, check=True)
    assert pictures_on((tmp_path / "why.html").read_text()) == [
        *["The ink"] * 2,
        *["Reference r1"] * 5,
        "The signature",
    ]
    assert command("verify", "hand", "word.json", "--report", "why.html", cwd=tmp_path).returncode != 2
    assert pictures_on((tmp_path / "why.html").read_text()) == ["The ink", *["Reference r1"] * 20]


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (0.2, "It supports neither."),
        (0.7, "about 5 times as likely from the enrolled person as from a skilled forger. That is weak support."),
        (-2.3, "about 200 times as likely from a skilled forger as from the enrolled person. That is moderately"),
        (400, "over 1,000 times as likely from the enrolled person"),
    ],
)
def test_the_score_in_words(verifier, template, writer, score, words):
    result = verifier.verify(template, writer.genuine(5))
    assert words in score_in_words(dataclasses.replace(result, score=score), "signature")


def test_a_copys_score_is_not_put_as_a_likelihood(verifier, template, writer):
    assert "says nothing about who" in score_in_words(verifier.verify(template, writer.genuine(0)), "signature")
