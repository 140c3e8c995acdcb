"""The teller's console and the customer's page, against a real server."""

import os
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

import sigverify as sv
from sigverify.formats.images import as_png
from tests.offline.pages import letter, saved
from tests.service.bank import genuine, served

TABLET = {"viewport": {"width": 1024, "height": 768}}
AWKWARD = "<img src=x onerror=alert(1)> & '; --"
NAMELESS = """return [...document.querySelectorAll("input, select, button, a, img, canvas, progress")]
  .filter((each) => !(each.labels?.[0]?.textContent || each.ariaLabel || each.alt || each.textContent).trim?.())
  .map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    with served(tmp_path_factory.mktemp("pages") / "bank") as running:
        yield running


class Screen:
    def __init__(self, tab):
        self.tab, self.page, self.run = tab, tab.page, tab.run
        self.fetched, self.complaints = [], []
        self.page.on("request", lambda request: self.fetched.append(request.url))
        self.page.on(
            "console",
            lambda message: re.match("Failed to load|Canvas2D", message.text) or self.complaints.append(message.text),
        )
        self.run(self.page.reload())

    def sees(self, text):
        self.run(expect(self.page.get_by_text(text).first).to_be_visible(timeout=20_000))
        assert self.tab.evaluate(NAMELESS) == self.complaints == []
        assert self.tab.evaluate("return document.documentElement.scrollWidth <= innerWidth")

    def press(self, name, role="button", **fields):
        for label, value in fields.items():
            self.run(self.page.get_by_label(re.compile(f"^{label.replace('_', ' ')}")).fill(value))
        self.run(self.page.get_by_role(role, name=name, exact=True).first.click())

    def picture(self, name):
        """Set SIGVERIFY_PICTURES to a folder to make the docs' pictures again."""
        if folder := os.environ.get("SIGVERIFY_PICTURES"):
            self.tab.settle()
            self.run(self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True))


@pytest.fixture
def console(visit, bank):
    def signed_in(person):
        screen = Screen(visit(str(bank.http.base_url), **TABLET))
        screen.press("Sign in", Key=person.key)
        screen.sees("Sign out")
        return screen

    return signed_in


@pytest.fixture
def hand_over(visit):
    """The teller starts a capture, and a browser with no key opens its link."""

    def consented(teller, action):
        teller.press(action)
        address = teller.run(teller.page.get_by_role("link", name="Open it here instead").get_attribute("href"))
        tablet = Screen(visit(address, **TABLET))
        tablet.sees("biometric personal data")
        assert "#" not in tablet.page.url
        tablet.press("I agree")
        tablet.sees("Sign in the box")
        return tablet

    return consented


def sign(tablet, sample, then):
    tablet.tab.sign(sample)
    tablet.press("Done")
    tablet.sees(then)


def test_a_customers_life_with_real_signatures(bank, console, hand_over, svc):
    teller, supervisor = console(bank.teller), console(bank.supervisor)
    teller.press("Add", Customer_number="c17", Name=AWKWARD)
    teller.sees(f"{AWKWARD} (c17)")
    tablet = hand_over(teller, "Enrol")
    for number, (writer, attempt) in enumerate(((2, 1), (2, 2), (9, 1), (2, 3)), 2):
        sign(tablet, sv.read(svc(writer, attempt)), f"Signature {number} of 5")
    sign(tablet, sv.read(svc(2, 4)), "One was a little different")
    sign(tablet, sv.read(svc(2, 5)), "Please hand the tablet back")
    teller.sees("In use")

    def verify(attempt, outcome):
        tablet = hand_over(teller, "Verify a signature")
        sign(tablet, sv.read(svc(2, attempt)), "Please hand the tablet back")
        assert tablet.run(tablet.page.locator("main").inner_text()).split("\n\n") == [
            "Thank you",
            "Please hand the tablet back.",
        ]
        teller.sees(outcome)
        teller.sees("Reference 5")
        teller.press("c17", "link")

    verify(6, "Accepted")
    verify(24, "Waiting for review")
    supervisor.press("Queue", "link")
    supervisor.press("c17", "link")
    supervisor.press("Reject", Why=AWKWARD)
    supervisor.sees("Rejected in review")
    supervisor.sees(f"first supervisor: {AWKWARD}")
    verify(33, "Rejected")
    verify(6, "copy")
    teller.sees("A supervisor must clear the lock")
    assert teller.run(teller.page.get_by_role("button", name=re.compile("Verify|Clear|Erase")).count()) == 0

    supervisor.press("c17", "link")
    supervisor.press("Clear the lock")
    supervisor.sees("The lock is cleared")
    supervisor.press("Erase", Type_the="c18")
    supervisor.sees("nothing was erased")
    supervisor.press("Erase", Type_the="c17")
    supervisor.sees("Erased. The audit log knows")
    teller.press("Customers", "link")
    teller.press("Find", Number_or_name="c17")
    teller.sees("Nobody matches")

    auditor = console(bank.auditor)
    auditor.press("Audit log", "link")
    auditor.press("Check the chain")
    for text in ("entries are sound", "review settled", "erased"):
        auditor.sees(text)
    fetched = [url for screen in (teller, supervisor, auditor, tablet) for url in screen.fetched]
    assert {url.startswith((str(bank.http.base_url), "data:")) for url in fetched} == {True}


def test_replaying_attesting_and_approving_with_synthetic_signatures(bank, console, hand_over, writer):
    bank.enrol("10457", name="Synthetic customer")
    teller, supervisor = console(bank.teller), console(bank.supervisor)
    teller.press("Find", Number_or_name="synthetic")
    teller.press("10457", "link")
    tablet = hand_over(teller, "Enrol")
    teller.sees("The customer has given 0 of 5")
    teller.picture("service-link")
    sign(tablet, writer.genuine(6), "Signature 2 of 5")
    tablet.tab.sign(writer.genuine(7), 800, 260)
    tablet.picture("service-tablet")
    assert tablet.run(tablet.page.get_by_role("button", name="Done").bounding_box())["height"] >= 60
    teller.press("Cancel")
    teller.sees("The link is cancelled")
    tablet.press("Done")
    tablet.sees("This link no longer works")

    attempt = bank.verify(genuine(8), "10457", device="finger")
    teller.run(teller.page.goto(f"{bank.http.base_url}/#attempt/{attempt['id']}"))
    teller.sees("This signature")
    teller.picture("service-review")
    inked = """await new Promise(requestAnimationFrame); const canvas = document.querySelector("canvas");
      const pixels = () => canvas.getContext("2d").getImageData(0, 0, 720, 360).data;
      const ink = () => pixels().filter((value, at) => at % 4 == 3 && value).length;
      const whole = ink();
      [...document.querySelectorAll("button")].find((each) => each.textContent.startsWith("Replay")).click();
      const begun = ink();
      while (ink() < whole) await new Promise(requestAnimationFrame);
      return [whole > 1000, begun < whole / 10]"""
    assert teller.tab.evaluate(inked) == [True, True]
    teller.press("Attest this signature", How_else="Passport")
    teller.sees("A supervisor must now approve it")
    supervisor.press("Queue", "link")
    supervisor.run(supervisor.page.locator("a[href^='#approval']").click())
    supervisor.press("Approve", Why="Passport checked.")
    supervisor.sees("The sample is now a reference")


def test_declining_records_nothing_and_a_wrong_key_gets_nowhere(bank, visit):
    bank.enrol("c3")
    made, _ = bank.link("verify", "c3")
    tablet = Screen(visit(made["url"], viewport={"width": 360, "height": 640}))
    tablet.press("No, thank you")
    tablet.sees("Nothing was recorded")
    assert bank.teller.get(f"links/{made['id']}")["state"] == "new"
    stranger = Screen(visit(f"{bank.http.base_url}/#subject/c3", **TABLET))
    stranger.press("Sign in", Key="svk_wrong")
    stranger.sees("Give a key that is not revoked")


def test_uploading_specimens_and_choosing_a_signature_on_a_page(bank, console, on_paper, tmp_path):
    def choose(label, *files):
        paths = [tmp_path / f"{label}{number}.png" for number in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        teller.run(teller.page.get_by_label(label).set_input_files(paths))

    teller = console(bank.teller)
    teller.press("Add", Customer_number="c4")
    choose("Specimen images", *(as_png(on_paper(attempt)) for attempt in range(3)))
    teller.press("Enrol the images")
    teller.sees("Enrolled.")
    choose("Image to verify", saved(letter((on_paper(6), (150, 1500)), (on_paper(7), (950, 1700))), "PNG"))
    teller.press("Verify the image")
    teller.sees("2 places could be the signature")
    teller.picture("service-upload")
    teller.press("Verify signature 2")
    teller.sees("a person must look at a signature that came as an image")
    teller.sees("Reference 3, an image")
    assert teller.tab.evaluate("return [...document.images].map((each) => each.naturalWidth > 100)") == [True] * 4
