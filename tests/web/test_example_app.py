import subprocess
import sys
import urllib.error
import urllib.request

import pytest

import sigverify as sv
from examples.web_app.accounts import Accounts, Refused
from tests.support import ROOT


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    command = [sys.executable, ROOT / "examples" / "web_app" / "server.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path_factory.mktemp("app")) as server:
        try:
            yield next(line.split()[1] for line in server.stdout if line.startswith("Open"))
        finally:
            server.kill()


def submit(tab, sample, button):
    tab.sign(sample)
    tab.click(button)
    status = tab.page.get_by_role("status").filter(has_not_text="Checking")
    return tab.run(status.inner_text())


def test_real_signatures_enrol_then_a_genuine_is_accepted_and_forgeries_are_not(visit, address, svc):
    tab = visit(address)
    tab.run(tab.page.get_by_label("Name").fill("<b>writer</b> 2'; --"))
    assert "Nobody of that name" in submit(tab, sv.read(svc(2, 1)), "Verify")
    # The third is an impostor's, so it is asked for again.
    for writer, attempt in ((2, 1), (2, 2), (9, 1), (2, 3)):
        assert "taken" in submit(tab, sv.read(svc(writer, attempt)), "Enrol")
    assert "Sample 3 does not look like the others" in submit(tab, sv.read(svc(2, 4)), "Enrol: 5 of 5")
    assert "Enrolled" in submit(tab, sv.read(svc(2, 5)), "Enrol: 5 of 5")

    assert submit(tab, sv.read(svc(2, 6)), "Verify") == "Accepted."
    assert submit(tab, sv.read(svc(2, 21)), "Verify") == "Rejected."
    assert submit(tab, sv.read(svc(2, 6)), "Verify") == "Rejected."  # A replay.
    answer = submit(tab, sv.read(svc(2, 30)), "Verify")
    if answer == "Please sign once more.":
        answer = submit(tab, sv.read(svc(2, 31)), "Verify")
    assert answer.startswith(("Rejected", "Not sure"))
    assert "Too many attempts" in submit(tab, sv.read(svc(2, 7)), "Verify")


def test_a_near_miss_asks_for_a_second_signature(visit, address, writer):
    tab = visit(address)
    tab.run(tab.page.get_by_label("Name").fill("hesitant"))
    statuses = [submit(tab, sample, "Enrol") for sample in writer.genuines(5)]
    assert "Enrolled" in statuses[-1]
    hesitant = writer.genuine(5).replace(t=2.5 * writer.genuine(5).t)
    assert submit(tab, hesitant, "Verify") == "Please sign once more."
    assert submit(tab, writer.genuine(6), "Verify") == "Accepted."
    assert submit(tab, hesitant, "Verify") == "Rejected."  # It was remembered too.


def test_a_visit_counts_once_and_only_its_visitor_can_add_to_it(writer):
    accounts = Accounts()
    accounts.enroll("a", map(sv.dumps, writer.genuines(5)))
    hesitant = (sv.dumps(sample.replace(t=2.7 * sample.t)) for sample in map(writer.genuine, range(5, 10)))
    visit = accounts.verify("a", next(hesitant))["visit"]
    assert accounts.verify("a", next(hesitant), visit)["next_step"] == "manual_review"
    accounts.verify("a", next(hesitant))
    visit = accounts.verify("a", next(hesitant), "another visitor")["visit"]  # The third visit.
    with pytest.raises(Refused, match="Too many"):
        accounts.verify("a", sv.dumps(writer.genuine(10)))
    assert accounts.verify("a", sv.dumps(writer.genuine(10)), visit)["decision"] == "accept"


@pytest.mark.parametrize(
    ("path", "body", "media_type", "status"),
    [
        ("sigverify/../server.py", None, "", 404),
        ("verify", b"{", "application/json", 422),
        ("verify", b"[]", "application/json", 422),
        ("enroll", b'{"name": "a", "signatures": ["server.py"]}', "application/json", 422),
        ("enroll", b'{"name": "a", "signatures": []}', "text/plain", 422),
    ],
)
def test_bad_requests_get_an_error(address, path, body, media_type, status):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as caught:
        direct.open(urllib.request.Request(address + path, body, {"Content-Type": media_type}))
    assert (caught.value.code, b'"error"' in caught.value.read()) == (status, True)
