"""How many of Tobacco800's marked signatures `locate` finds. Half of the documents guided its design."""

import csv
import io
import re
import time
import zipfile
import zlib
from collections import Counter, defaultdict

from common import data_folder, overlap, print_table
from PIL import Image

import sigverify as sv
from sigverify.documents.probes import probe_in
from sigverify.formats import read_each

with zipfile.ZipFile(data_folder(__doc__) / "tobacco800-sample.zip") as archive:
    marked, counts, choices = defaultdict(list), defaultdict(Counter), Counter()
    for row in csv.DictReader(io.StringIO(archive.read("tobacco800/boxes.csv").decode())):
        document = re.split("[_.-]", row["original_name"])[0]
        half = "Held out" if zlib.crc32(document.encode()) % 2 else "Tuned on"
        boxes = marked[half, row["file"]]  # A page with no signature counts too.
        if row["x"]:
            boxes.append(sv.Box(*(int(row[name]) for name in sv.Box._fields)))
    for (half, name), boxes in marked.items():
        data, start = archive.read(f"tobacco800/{name}"), time.perf_counter()
        page = sv.read(data)
        located = [signature.box for signature in sv.locate(page)]
        # A fax's pixels were made square, and the marks are in the file's own.
        across, down = (
            new / old for new, old in zip(page.pixels.shape[::-1], Image.open(io.BytesIO(data)).size, strict=True)
        )
        boxes = [sv.Box(x * across, y * down, width * across, height * down) for x, y, width, height in boxes]
        hits = sum(any(overlap(box, candidate) >= 0.5 for candidate in located) for box in boxes)
        counts[half].update(
            pages=1, marked=len(boxes), hits=hits, boxes=len(located), seconds=time.perf_counter() - start
        )
        try:
            chosen = probe_in(read_each(data), "signature").place.box
            choice = "a marked one" if any(overlap(chosen, box) > 0.1 for box in boxes) else "something else"
        except sv.QualityError as error:
            choice = error.code
        choices[min(len(boxes), 2), choice] += 1

rows = [
    [
        half,
        totals["pages"],
        totals["marked"],
        totals["hits"],
        100 * totals["hits"] / totals["marked"],
        totals["boxes"] / totals["pages"],
        totals["seconds"] / totals["pages"],
    ]
    for half, totals in counts.items()
]
print_table("At an overlap of 0.5", ["", "Pages", "Marked", "Found", "%", "Boxes a page", "Seconds a page"], rows)
print_table(
    "What verify takes, given no box",
    ["Marked (2 or more)", "Choice", "Pages"],
    [[*key, count] for key, count in sorted(choices.items())],
)
