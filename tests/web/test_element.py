import json

import jsonschema
import numpy as np
import pytest

from tests.support import ROOT, warning_codes

TICK = [(100, 100), (150, 200), (300, 50)]


def strokes(tab):
    sample = tab.sample
    points = np.column_stack([sample.x, sample.y]).round(1)
    return [list(map(tuple, points[sample.stroke == number].tolist())) for number in range(sample.stroke_count)]


def test_a_fast_pen_gives_every_sample_once_with_pressure_tilt_and_hover(tab):
    tab.evaluate("window.moves = 0; pad.addEventListener('pointermove', () => moves++)")
    steps = np.arange(200)
    x, force = 50.25 + 2 * steps, 0.2 + steps / 400
    tab.send(
        [
            tab.pointer("hover", 5, 5),
            *(
                tab.pointer(
                    "move" if at else "down", x[at], 100.5, step=0.002, force=force[at], tiltX=45, tiltY=45 * (at > 0)
                )
                for at in range(200)
            ),
            tab.pointer("up", x[-1], 100.5, step=0.002),
            tab.pointer("hover", 460, 120, step=0.1),
            tab.pointer("down", 470, 130, step=0.1, force=0.3, tiltY=-30),
            tab.pointer("up", 470, 130),
            tab.pointer("hover", 500, 200),
        ]
    )
    sample = tab.sample
    assert tab.evaluate("return moves") < 150  # So some were coalesced.
    assert (sample.x.tolist(), sample.stroke.tolist()) == ([*x, 460, 470], [0] * 200 + [-1, 1])
    assert sample.t == pytest.approx([*(0.002 * steps), 0.5, 0.6], abs=3e-4)
    assert sample.pressure == pytest.approx([*force, 0, 0.3], abs=1e-4)
    angles = np.degrees([sample.azimuth[[0, 1, -1]], sample.altitude[[0, 1, -1]]])
    assert angles == pytest.approx(np.array([[0, 45, 270], [45, 35.264, 60]]), abs=0.01)
    assert (sample.device, sample.warnings) == ("pen", ())
    jsonschema.validate(
        tab.evaluate("return pad.toJSON()"), json.loads((ROOT / "docs/trajectory.schema.json").read_text())
    )


def test_a_browser_whose_coalesced_list_is_empty_missing_or_sent_twice(tab):
    tab.evaluate(
        """
        const send = (type, clientX, extra) => {
          const event = new PointerEvent(type, { pointerType: "pen", pointerId: 5, buttons: 1, clientX, clientY: 9 });
          pad.shadowRoot.querySelector("#surface").dispatchEvent(Object.assign(event, extra));
        };
        send("pointerdown", 1);
        send("pointermove", 2);
        send("pointermove", 3, { getCoalescedEvents: undefined });
        const batch = [4, 5].map((clientX) => ({ clientX, clientY: 9, pressure: 0, timeStamp: 1e6 + clientX }));
        for (const _ of [1, 2]) send("pointermove", 5, { getCoalescedEvents: () => batch });
        send("pointerup", 5);
        """
    )
    assert tab.sample.x.tolist() == [1, 2, 3, 4, 5]


def test_a_mouse_and_a_finger_get_no_invented_channel(tab):
    tab.send(
        [
            tab.pointer("down", 9, 9, "mouse", button="right", buttons=2),
            tab.pointer("up", 9, 9, "mouse", button="right"),
        ]
    )
    tab.stroke(*TICK, kind="mouse")
    assert (strokes(tab), tab.sample.device) == ([TICK], "mouse")
    assert tab.evaluate("return Object.keys(pad.toJSON())") == ["format", "version", "device", "x", "y", "t", "stroke"]
    tab.evaluate("pad.clear()")
    for action, point in zip(("Start", "Move", "Move"), TICK, strict=True):
        tab.touch(action, a=point)
    tab.touch("End")
    assert (strokes(tab), tab.sample.device, tab.sample.channels) == ([TICK], "finger", ("x", "y", "t", "stroke"))


def test_a_palm_before_during_and_after_the_pen_leaves_no_mark(tab):
    tab.touch("Start", a=(400, 250))
    tab.touch("Move", a=(430, 260))
    tab.stroke(*TICK[:2], lift=False)
    tab.touch("Move", a=(460, 270))
    tab.touch("End")
    tab.send([tab.pointer("move", *TICK[2], force=0.5), tab.pointer("up", *TICK[2])])
    tab.touch("Start", step=5, b=(500, 250))
    tab.touch("End")
    assert (strokes(tab), tab.sample.device, tab.sample.warnings) == ([TICK], "pen", ())
    assert not tab.ink[230:, 380:].any()


def test_a_wide_touch_and_one_that_the_system_takes_back_are_palms(tab):
    tab.touch("Start", radius=80, a=(400, 200))
    tab.touch("End")
    tab.touch("Start", a=(400, 200))
    tab.touch("Cancel")
    assert tab.evaluate("return pad.isEmpty")


@pytest.mark.parametrize("resting_lands_first", [True, False])
def test_a_second_finger_is_ignored(tab, resting_lands_first):
    resting = {"b": (500, 250)}
    tab.touch("Start", **(resting if resting_lands_first else {"a": TICK[0]}))
    tab.touch("Start", a=TICK[0], **resting)
    tab.touch("Move", a=TICK[1], b=(502, 250))
    tab.touch("Move", a=TICK[2], b=(560, 250))
    tab.touch("End")
    assert strokes(tab) == [TICK]


def test_a_cancelled_stroke_is_kept_closed_and_flagged(tab):
    tab.touch("Start", a=TICK[0])
    tab.touch("Move", a=TICK[1])
    tab.touch("Cancel")
    tab.touch("Start", a=TICK[2])
    tab.touch("End")
    assert (strokes(tab), warning_codes(tab.sample)) == ([TICK[:2], TICK[2:]], ["stroke_interrupted"])


def test_a_stroke_goes_on_past_the_edge(tab):
    tab.stroke((550, 100), (700, 120), (560, 140))
    assert (strokes(tab), tab.sample.warnings) == ([[(550, 100), (700, 120), (560, 140)]], ())


def test_resizing_keeps_the_ink_its_shape_and_one_unit(tab):
    tab.stroke(*TICK)
    # Half as wide, so the surface is drawn at half size, 75 px down.
    tab.evaluate("pad.style.width = '300px'")
    assert (tab.ink.shape, tab.ink[125, 50] > 0, tab.ink[100, 100]) == ((300, 300), True, 0)
    tab.stroke((50, 125), (150, 100))
    assert strokes(tab) == [TICK, [(100, 100), (300, 50)]]


def test_turning_the_screen_mid_stroke_draws_no_jump(visit, form_address):
    tab = visit(form_address, viewport={"width": 600, "height": 400})
    tab.evaluate("pad.style.width = '100vw'")
    tab.stroke(*TICK[:2], lift=False)
    tab.run(tab.page.set_viewport_size({"width": 400, "height": 600}))
    tab.settle()
    tab.send([tab.pointer("move", 30, 280, force=0.5), tab.pointer("up", 30, 280)])
    assert (strokes(tab), warning_codes(tab.sample)) == ([TICK[:2]], ["stroke_interrupted"])


def test_an_element_that_css_has_turned_and_scaled(tab):
    tab.evaluate(
        "Object.assign(pad.style, { transformOrigin: '0 0', transform: 'translateX(150px) rotate(90deg) scale(.5)' })"
    )
    tab.stroke(*((150 - y / 2, x / 2) for x, y in TICK))
    assert strokes(tab) == [TICK]


def test_ink_is_smooth_and_at_the_screens_density(visit, form_address):
    tab = visit(form_address, device_scale_factor=2)
    tab.stroke((100, 100), (200, 100), (200, 200))
    tab.stroke((400, 50))
    ink = tab.ink
    # The corner is rounded off, through the middle of its quadratic curve.
    assert (ink.shape, ink[200, 400], ink[225, 375], ink[398, 400], ink[100, 800]) == ((600, 1200), 0, 255, 255, 255)
    assert ((ink > 0) & (ink < 255)).any()


def test_undo_and_clear(tab):
    tab.evaluate("pad.removeAttribute('no-controls'); window.changes = 0; document.onchange = () => changes++")
    tab.settle()
    tab.stroke(*TICK)
    tab.send([tab.pointer("hover", 350, 60)])
    tab.stroke((400, 100), (500, 100))
    tab.click("Undo")
    assert (len(tab.sample), tab.ink[100, 100] > 0, tab.ink[100, 450]) == (3, True, 0)
    tab.click("Clear")
    assert (tab.evaluate("return [pad.value, pad.toJSON(), changes]"), tab.ink.any()) == (["", None, 4], False)


def test_in_a_form(tab):
    state = "return [pad.form.reportValidity(), new FormData(pad.form).get('signed')]"
    assert tab.evaluate(state) == [False, ""]
    tab.stroke(*TICK)
    valid, sent = tab.evaluate(state)
    assert (valid, json.loads(sent)["x"]) == (True, [100, 150, 300])
    tab.evaluate("pad.parentElement.disabled = true")
    tab.stroke((9, 9), (50, 50))
    assert (tab.evaluate(state), strokes(tab)) == ([True, None], [TICK])
    tab.evaluate("pad.parentElement.disabled = false; pad.form.reset()")
    assert tab.evaluate(state) == [False, ""]


def test_moving_it_in_the_page_keeps_the_signature(tab):
    tab.stroke(*TICK)
    tab.evaluate("pad.remove(); document.body.prepend(pad)")
    tab.stroke((400, 100), (500, 100))
    assert (len(strokes(tab)), tab.ink[100, 100] > 0) == (2, True)
