import csv
import json
import re

import numpy as np
import pytest

from sigverify.formats.images import as_png
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.scanning import printed_and_scanned, scanned
from tests.offline.pages import as_pdf, letter
from tests.support import assert_error, command

MANIFEST = """Cheques of 2 January
Amount;Template;Sample;Page;Box;Score;Note;Note
12,50;t;one.pdf;;;A;=1+1;<b>bold</b>
30;t;two.pdf;1.0;210, 2235, 840, 345;B
40;t;two.pdf;1;1410 2535 840 345;C
50;t;two.pdf;;;D
60;t;one.pdf;1;;E
70;t;pasted.png;;;F
80;t;one.pdf;first;;G
90;t;two.pdf;1;1,2;H
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, on_paper, paper_template):
    folder, impostor = tmp_path_factory.mktemp("batch"), scanned(SyntheticWriter(9).genuine(0))
    (folder / "one.pdf").write_bytes(as_pdf(letter(), letter((on_paper(6), (150, 1500)))))
    (folder / "two.pdf").write_bytes(as_pdf(letter((on_paper(7), (150, 1500)), (impostor, (950, 1700)))))
    (folder / "pasted.png").write_bytes(as_png(on_paper(6)))
    (folder / "t").write_bytes(paper_template.to_bytes())
    (folder / "day.csv").write_text(MANIFEST)
    done = command("verify", "--batch", "day.csv", "-o", "out.csv", "--html", "queue.html", cwd=folder)
    assert done.returncode == 2
    return folder


def test_rows_name_pages_and_boxes_and_keep_their_other_columns(folder):
    rows = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))
    assert [row["error"] or row["reasons"].split()[0] for row in rows] == [
        *("match", "match", "mismatch", "several_signatures"),
        *("no_signature", "replay", "no_page", "bad_box"),
    ]
    kept = {name: rows[0][name] for name in list(rows[0])[13:]}
    assert kept == {"Amount": "12,50", "manifest_Score": "A", "Note": "'=1+1", "Note (8)": "<b>bold</b>"}
    assert (rows[0]["page"], int(rows[0]["box"].split(",")[0])) == ("2", pytest.approx(245, abs=30))
    assert [row["manifest_Score"] for row in rows] == list("ABCDEFGH")
    assert [row["copy_of_line"] for row in rows] == ["", "", "", "", "", "3", "", ""]


def test_a_pasted_signature_is_flagged_across_templates(folder, verifier, on_paper):
    (folder / "other account").write_bytes(verifier.enroll(map(on_paper, (8, 9, 10))).to_bytes())
    smaller = printed_and_scanned(on_paper(6), np.random.default_rng(1))
    (folder / "order.pdf").write_bytes(as_pdf(letter((smaller, (700, 1600)))))
    (folder / "fresh.png").write_bytes(as_png(on_paper(7)))
    (folder / "accounts.csv").write_text("template,sample\nt,one.pdf\nother account,fresh.png\nother account,order.pdf")
    done = command("verify", "--batch", "accounts.csv", "--json", "--html", "accounts.html", cwd=folder)
    outcomes = [(row["reasons"][0]["code"], row.get("copy_of_line")) for row in json.loads(done.stdout)["results"]]
    assert outcomes == [("match", None), ("match", None), ("replay", 2)]
    assert "on line 2" in (folder / "accounts.html").read_text()


def test_the_queue_puts_the_most_suspect_first_and_keeps_text_as_text(folder):
    page = (folder / "queue.html").read_text()
    assert re.findall(r"<dt>Score</dt><dd>([A-H])<", page) == list("FCDEGH")
    assert (page.count('alt="The ink that was compared"'), page.count("<tr><td>")) == (2, 2)
    assert ("&lt;b&gt;bold" in page, "<b>" in page) == (True, False)


def test_json_holds_the_place_and_the_columns_and_the_queue_replaces_no_other_file(folder):
    (folder / "short.csv").write_text("template,sample,Branch\nt,pasted.png,North\n")
    (result,) = json.loads(command("verify", "--batch", "short.csv", "--json", cwd=folder).stdout)["results"]
    assert (result["page"], list(result["box"]), result["columns"]) == (
        1,
        ["x", "y", "width", "height"],
        {"Branch": "North"},
    )
    assert_error(command("verify", "--batch", "short.csv", "--html", "one.pdf", cwd=folder), "would_overwrite")
    assert_error(command("verify", "--batch", "short.csv", "--html", "x", "-o", "x", cwd=folder), "bad_options")
