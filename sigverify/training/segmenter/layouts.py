"""Where things stand on made-up cheques, letters, forms, specimen cards and slips."""

import numpy as np

from sigverify.training.segmenter import ornaments, writing
from sigverify.training.segmenter.fonts import Random
from sigverify.training.segmenter.sheet import Sheet, Writing, any_colour, any_pen
from sigverify.training.segmenter.stock import Stock, pick


def _place_to_sign(sheet: Sheet, foot: complex, width: float, height: float, signed: bool) -> None:
    """`foot` is the middle of the line that is signed on. The signature may cross that line and its captions."""
    rng, em = sheet.rng, sheet.rng.uniform(2, 5)
    left = foot - width / 2
    if sheet.maybe(0.6):
        sheet.rule(left, width)
    elif sheet.maybe(0.35):
        sheet.box(left - 1j * height, complex(width, height))
    if sheet.maybe(0.7):
        caption = pick(sheet.typeface.captions[:3], rng) if sheet.maybe(0.6) else int(rng.integers(1, 4))
        centred = sheet.maybe(0.6)
        sheet.text(caption, (foot if centred else left) + 1j * em * rng.uniform(0.6, 1.6), em, width, centred)
    if sheet.maybe(0.3):
        sheet.text(int(rng.integers(2, 5)), left - 1j * height * rng.uniform(0.7, 1.15), em * 1.2, 1.2 * width)
    if sheet.maybe(0.18):
        sheet.text(sheet.typeface.cross, left - rng.uniform(-4, 4) - 0.7j, rng.uniform(3, 6))
    if sheet.maybe(0.4):
        beside = foot + complex(rng.uniform(-0.6, 0.5) * width, rng.uniform(-1.6, 0.4) * height)
        sheet.logo(beside, rng.uniform(4, 12))
        _lines(sheet, beside + 5, int(rng.integers(3)), 2, rng.uniform(1.5, 3), 30)
    if signed:
        room = complex(width * rng.uniform(0.3, 1.2), height * rng.uniform(0.5, 1.6))
        sheet.sign(foot + rng.normal(0, 0.1) * width - 1j * height * rng.uniform(0.1, 0.8), room)
    if sheet.maybe(0.2):
        sheet.stamp(foot + complex(rng.normal(0, 0.3) * width, -rng.uniform(0, 1) * height))


def _field(sheet: Sheet, start: complex, room: float, words: int, filled: bool) -> None:
    """A label, and a line or boxes to write on."""
    rng = sheet.rng
    end = (
        sheet.text(int(rng.integers(1, 3)), start, rng.uniform(2.2, 3.8), room / 3) if sheet.maybe(0.85) else start.real
    )
    room, start = room - (end - start.real), complex(end + 1, start.imag)
    if sheet.maybe(0.8 if words else 0.4):
        sheet.rule(start + 0.4j, room)
    elif sheet.maybe(0.85):
        sheet.box(start - 6.5j, complex(room, 8), columns=int(room / 5) + 1 if sheet.maybe(0.35) else 1)
    if filled:
        sheet.write(start + room * rng.uniform(0.01, 0.2), 0.85 * room, words)


def _lines(sheet: Sheet, start: complex, count: int, words: int, em: float, room: float) -> complex:
    """Returns where the next line would start."""
    spacing, typeface = em * sheet.rng.uniform(1.1, 1.7), sheet.typeface
    for _ in range(count):
        sheet.text(typeface.line(int(sheet.rng.integers(words // 2, words) + 1), sheet.rng), start, em, room)
        start += 1j * spacing
    return start


def _background(sheet: Sheet, chance: float) -> None:
    rng = sheet.rng
    if sheet.maybe(chance):
        sheet.pattern(0, sheet.size)
    if sheet.maybe(chance / 3):
        sheet.block(1j * sheet.anywhere().imag - 10j, complex(sheet.size.real, 40), any_colour(rng, 0.3 * rng.random()))
    if sheet.maybe(chance / 2):
        ornament = pick(sheet.stock.rosettes if sheet.maybe(0.7) else sheet.stock.logos, rng)
        sheet.picture(ornament, sheet.anywhere(), rng.uniform(20, 60), any_colour(rng, rng.uniform(0.15, 0.8)))
    for _ in range(rng.choice([0, 0, 0, 0, 0, 1, 2])):
        sheet.picture(pick(sheet.stock.dirt, rng), sheet.anywhere(), rng.uniform(4, 22), np.zeros(3))


def cheque(stock: Stock, rng: Random) -> Sheet:
    width = rng.uniform(150, 205)
    height = width / rng.uniform(2, 2.5)
    sheet = Sheet(stock, complex(width, height), rng)

    def at(across: float, down: float) -> complex:
        return complex((across + rng.normal(0, 0.015)) * width, (down + rng.normal(0, 0.012)) * height)

    _background(sheet, 0.75)
    if sheet.maybe(0.25):
        colour = any_colour(rng, rng.uniform(0.4, 1))
        sheet.picture(pick(stock.rosettes, rng), at(*rng.uniform(0.4, 0.8, 2)), rng.uniform(20, 50), colour)
    if sheet.maybe(0.45):
        inset = rng.uniform(1, 4) * (1 + 1j)
        sheet.box(inset, sheet.size - 2 * inset)
    sheet.logo(at(0.07, 0.12), rng.uniform(7, 15))
    sheet.text(int(rng.integers(1, 4)), at(0.12, 0.1), rng.uniform(3, 7), 0.45 * width)
    _lines(sheet, at(0.12, 0.15), int(rng.integers(3)), 6, rng.uniform(1.6, 2.6), 0.4 * width)
    filled, payee, step = sheet.maybe(0.88), rng.uniform(0.27, 0.42), rng.uniform(0.1, 0.14)
    _field(sheet, at(rng.uniform(0.58, 0.72), payee * rng.uniform(0.35, 0.62)), 0.26 * width, 0, filled)
    _field(sheet, at(0.05, payee), 0.65 * width, int(rng.integers(1, 5)), filled)
    amount_row = rng.integers(3 if payee < 0.33 else 2)
    _field(sheet, at(0.74, payee + amount_row * step), 0.22 * width, 0, filled)
    _field(sheet, at(0.05, payee + step), (0.65 if amount_row == 1 else 0.85) * width, int(rng.integers(3, 8)), filled)
    if amount_row == 2 or sheet.maybe(0.2):
        _field(sheet, at(0.05, payee + 2 * step), 0.6 * width, int(rng.integers(1, 4)), filled and sheet.maybe(0.6))
    across = rng.uniform(0.68, 0.85) if sheet.maybe(0.88) else rng.uniform(0.18, 0.5)
    other_side = 0.05 if across > 0.6 else 0.68
    if sheet.maybe(0.6):
        _lines(sheet, at(other_side + 0.08, 0.66), 2, 4, rng.uniform(2, 7), 0.35 * width)
        sheet.logo(at(other_side + 0.03, 0.67), rng.uniform(6, 14))
    if sheet.maybe(0.6):
        _field(sheet, at(other_side, 0.82), 0.33 * width, int(rng.integers(3)), filled and sheet.maybe(0.6))
    foot, signed = at(across, rng.uniform(0.72, 0.86)), sheet.maybe(0.75)
    _place_to_sign(sheet, foot, rng.uniform(0.2, 0.38) * width, rng.uniform(0.14, 0.24) * height, signed)
    if signed and across > 0.78 and sheet.maybe(0.15):
        sheet.sign(foot - 0.31 * width - 5j, complex(0.19 * width, 0.2 * height))
    if sheet.maybe(0.25):
        size = complex(rng.uniform(3, 7), rng.uniform(0.3, 0.7) * height)
        sheet.barcode(at(rng.choice([0.01, 0.95]), rng.uniform(0.1, 0.3)), size)
    digits = np.hstack([pick(pick(stock.typefaces, rng).numbers[3:], rng)] * 4)
    sheet.text(digits, at(rng.uniform(0.05, 0.25), 0.94), rng.uniform(3.5, 5), 0.65 * width)
    if filled and sheet.maybe(0.15):  # Two lines across the corner cross a cheque.
        lines = [np.linspace(reach * 1j, 1.3 * reach, 30) / 6 for reach in rng.uniform(12, 20) + np.array([0, 5])]
        crossing = [6 * line for line in writing.bent(lines, rng, 0.3)]
        sheet.writings.append(Writing(crossing, sheet.pen, False))
    return sheet


def _office_marks(sheet: Sheet) -> None:
    """What a page gathers after it is signed: notes in another hand, stamps, a number up the margin."""
    rng = sheet.rng
    sheet.hand, sheet.pen = pick(sheet.stock.hands, rng), any_pen(rng)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        start = complex(sheet.anywhere().real - 20, rng.choice([rng.uniform(8, 45), sheet.anywhere().imag]))
        turn, room = rng.normal(-0.15, 0.25), rng.uniform(30, 110)
        signatures = [writing.bounds(written.strokes) for written in sheet.writings if written.is_signature]
        if all(abs(corner + size / 2 - start - room / 2) > 45 for corner, size in signatures):
            for line in range(rng.integers(1, 5)):
                sheet.write(start + 8j * line, room, int(rng.integers(int(room / 18) + 1)), turn)
    if sheet.maybe(0.12):  # A stroke through the page, or a ring round a number.
        ring = np.exp(1j * np.linspace(0, 7, 30)) if sheet.maybe(0.5) else np.linspace(-8, 8, 30) * (1 - 1j)
        centre, marked = sheet.anywhere(), writing.bent([ring], rng, 1)[0]
        sheet.writings.append(Writing([centre + rng.uniform(4, 9) * marked], sheet.pen, False))
    if sheet.maybe(0.35):
        sheet.stamp(sheet.anywhere())
    if sheet.maybe(0.4):
        number = ornaments.turned(pick(pick(sheet.stock.typefaces, rng).numbers, rng), 90)
        sheet.picture(number, complex(sheet.size.real - 10, sheet.anywhere().imag), rng.uniform(5, 10), sheet.colour)


def letter(stock: Stock, rng: Random) -> Sheet:
    sheet = Sheet(stock, 210 + 290j, rng)
    _background(sheet, 0.06)
    em, margin = rng.uniform(2.8, 4.8), rng.uniform(15, 45)
    if sheet.maybe(0.7):
        sheet.logo(complex(rng.uniform(20, 190), 20), rng.uniform(10, 30))
        sheet.text(pick(stock.typefaces, rng).line(3, rng), complex(rng.uniform(20, 90), 32), rng.uniform(5, 13), 110)
    place = _lines(sheet, complex(margin, rng.uniform(30, 65)), int(rng.integers(5)), 4, em, 90)
    for _ in range(rng.integers(1, 6)):
        if place.imag < 185:
            place = _lines(sheet, place + 5j, int(rng.integers(1, 7)), 28, em, 210 - 2 * margin)
    left = margin if sheet.maybe(0.5) else rng.uniform(95, 135)
    place = complex(left, place.imag + rng.uniform(3, 12))
    for _ in range(rng.choice([1, 1, 1, 1, 2])):
        gap = rng.uniform(11, 24)
        if sheet.maybe(0.75):
            sheet.text(pick(sheet.typeface.captions[3:], rng) if sheet.maybe(0.6) else 2, place, em)
        if sheet.maybe(0.82):
            room = complex(rng.uniform(25, 85), gap * rng.uniform(0.6, 1.5))
            sheet.sign(place + complex(room.real / 2 + rng.normal(-3, 6), gap * rng.uniform(0.3, 0.6)), room)
        if sheet.maybe(0.25):
            sheet.rule(place + 1j * (gap - em), rng.uniform(50, 80))
        place = _lines(sheet, place + 1j * gap, int(rng.choice([0, 1, 1, 2, 2, 3])), 4, em, 80) + 12j
    _lines(sheet, complex(margin, place.imag), int(rng.integers(5)), int(rng.choice([3, 20])), em, 150)
    _office_marks(sheet)
    return sheet


def note(stock: Stock, rng: Random) -> Sheet:
    """A letter that is all handwritten."""
    sheet = Sheet(stock, complex(rng.uniform(140, 210), rng.uniform(70, 200)), rng)
    spacing, room, ruled = rng.uniform(8, 14), sheet.size.real - 25, sheet.maybe(0.3)
    rows = np.arange(15, sheet.size.imag - 38, spacing)
    for row in rows:
        if ruled:
            sheet.rule(1j * row, sheet.size.real)
        share = 1 if sheet.maybe(0.75) else rng.uniform(0.2, 0.9)
        sheet.write(12 + 1j * row, share * room, int(share * room / 24) + 1)
    if sheet.maybe(0.65):
        centre = complex(rng.uniform(0.25, 0.8) * sheet.size.real, rows[-1] + rng.uniform(18, 28))
        sheet.sign(centre, complex(rng.uniform(35, 70), rng.uniform(12, 24)))
    return sheet


def form(stock: Stock, rng: Random) -> Sheet:
    sheet = Sheet(stock, complex(rng.uniform(150, 210), rng.uniform(130, 290)), rng)
    _background(sheet, 0.15)
    room, filled = sheet.size.real - 30, sheet.maybe(0.85)
    sheet.logo(22 + 14j, 14)
    sheet.text(3, 40 + 17j, rng.uniform(4, 8), room - 30)
    place, last = 15 + 32j, sheet.size.imag - rng.uniform(45, 70)
    while place.imag < last:
        kind = rng.random()
        if kind < 0.65:
            columns = int(rng.integers(1, 4))
            for column in range(columns):
                words = int(rng.integers(5 - columns))
                _field(sheet, place + column * room / columns, room / columns - 4, words, filled and sheet.maybe(0.85))
            place += 1j * rng.uniform(9, 15)
        elif kind < 0.85:
            place = _lines(sheet, place, int(rng.integers(1, 5)), 34, rng.uniform(2.2, 3.6), room) + 7j
        else:
            rows, columns = int(rng.integers(2, 5)), int(rng.integers(2, 7))
            sheet.box(place - 4j, complex(room, 6 * rows), columns, rows)
            for column in range(columns):
                _lines(sheet, place + column * room / columns + 1, rows, 2, 3, room / columns - 2)
            place += 1j * (6 * rows + 8)
    place += 1j * rng.uniform(10, 20)
    first, second = rng.permutation([0.25, 0.75]) * room
    _place_to_sign(sheet, place + first, 0.42 * room, rng.uniform(11, 20), sheet.maybe(0.78))
    if sheet.maybe(0.7):
        _field(sheet, place + second - 0.2 * room, 0.4 * room, int(rng.choice([0, 0, 0, 2])), filled)
    else:
        _place_to_sign(sheet, place + second, 0.4 * room, 15, sheet.maybe(0.7))
    if sheet.maybe(0.3):
        _office_marks(sheet)
    return sheet


def card(stock: Stock, rng: Random) -> Sheet:
    """One person's specimens, in boxes or on bare paper."""
    rows, columns = pick([(2, 1), (3, 1), (3, 1), (3, 1), (4, 1), (5, 1), (1, 3), (2, 2), (3, 2)], rng)
    cell, bare = complex(rng.uniform(55, 100), rng.uniform(17, 34)), rng.random() < 0.45
    corner = complex(rng.uniform(3, 15), rng.uniform(2, 10) if bare else rng.uniform(32, 45))
    grid = complex(columns * cell.real, rows * cell.imag)
    sheet = Sheet(stock, corner + grid + complex(corner.real, rng.uniform(3, 10) if bare else 25), rng)
    boxed = not bare and sheet.maybe(0.6)
    if not bare:
        _background(sheet, 0.15)
        sheet.text(3, corner.real + 9j, rng.uniform(3.5, 6), grid.real)
        _field(sheet, corner.real + 19j, grid.real, 2, sheet.maybe(0.8))
        _field(sheet, corner.real + 28j, grid.real, 0, sheet.maybe(0.8))
        _place_to_sign(sheet, sheet.size - 32 - 7j, 45, 12, sheet.maybe(0.4))
    if boxed:
        sheet.box(corner, grid, columns, rows)
    strokes = writing.signature(stock.hands, stock.autographs, rng)
    room = complex(cell.real * rng.uniform(0.5, 0.8 if columns == 1 else 0.68), cell.imag * rng.uniform(0.55, 0.95))
    for row, column in np.ndindex(rows, columns):
        start = corner + complex(column * cell.real, row * cell.imag)
        if not bare:
            sheet.text(1, start + 1 + 3.5j, 2.6, 20)
        if not (bare or boxed):
            sheet.rule(start + 4 + 0.8j * cell.imag, cell.real - 8)
        if sheet.maybe(0.92):
            centre = start + cell / 2 + complex(rng.normal(0, 0.04) * cell.real, rng.normal(0, 0.04) * cell.imag)
            sheet.sign(centre, room * rng.uniform(0.9, 1.05), writing.bent(strokes, rng, 0.6))
    return sheet


def slip(stock: Stock, rng: Random) -> Sheet:
    """A signature alone, or a part of a form that holds little else."""
    sheet = Sheet(stock, complex(rng.uniform(70, 110), rng.uniform(32, 55)), rng)
    kind, (width, height) = rng.random(), (sheet.size.real, sheet.size.imag)
    _background(sheet, 0.35)
    if kind < 0.45:
        sheet.sign(sheet.size / 2, complex(width * rng.uniform(0.3, 0.9), height * rng.uniform(0.4, 0.85)))
        if sheet.maybe(0.25):
            sheet.stamp(sheet.size / 4 + sheet.anywhere() / 2)
        if sheet.maybe(0.15):  # What is left of a box after cropping.
            sheet.rule(1j * rng.choice([rng.uniform(0, 2), height - rng.uniform(0, 2)]), width * rng.uniform(0.3, 1))
        return sheet
    _place_to_sign(
        sheet, complex(width / 2, 0.72 * height), rng.uniform(0.6, 1) * width, 0.5 * height, sheet.maybe(0.82)
    )
    for row in (0.16, 0.93):
        if sheet.maybe(0.4):
            sheet.text(int(rng.integers(1, 6)), complex(4, row * height), rng.uniform(3, 8), width - 8)
    return sheet


def obstacle(stock: Stock, rng: Random) -> Sheet:
    """A signature across the print that looks most like writing: rings, loops, a cross and a line."""
    sheet = Sheet(stock, complex(rng.uniform(65, 100), rng.uniform(30, 45)), rng)
    kind, centre = rng.random(), sheet.size / 2
    corner, size = sheet.sign(centre, complex(0.85 * sheet.size.real, 0.7 * sheet.size.imag))
    on_it = centre + complex(rng.uniform(-0.5, 0.5) * size.real, rng.normal(0, 4))
    if kind < 0.5:
        sheet.stamp(on_it)
    elif kind < 0.7:
        sheet.picture(pick(stock.rosettes, rng), on_it, rng.uniform(18, 45), any_colour(rng, rng.uniform(0.4, 1)))
    else:
        start = corner + complex(-rng.uniform(3, 12), size.imag * rng.uniform(0.6, 1.05))
        sheet.rule(start, size.real + rng.uniform(5, 25))
        sheet.text(sheet.typeface.cross if sheet.maybe(0.6) else 1, start - 0.6j, rng.uniform(3, 7))
        sheet.text(pick(sheet.typeface.captions, rng), start + complex(rng.uniform(0, 30), 4), rng.uniform(3, 6))
    if sheet.maybe(0.12):
        sheet.writings.clear()
    return sheet
