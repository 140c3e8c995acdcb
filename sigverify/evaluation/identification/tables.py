"""A report on handwriting as text, for the terminal and the page alike."""

from collections.abc import Iterator

from sigverify.evaluation.identification.running import WritersReport
from sigverify.evaluation.reports.tables import NOTHING, Table, figure_text, number, shares_text


def provenance(report: WritersReport) -> dict[str, str]:
    policy = report.policy
    return {
        "Bundle": f"{report.bundle}; matcher {report.matcher}, slant {report.slant}",
        "Policy": f"{100 * policy.false_accept_rate:g}% false accepts, "
        f"{100 * policy.false_reject_rate:g}% false rejects",
        "Data checksums": ", ".join(f"{name} {checksum}" for name, checksum in report.checksums.items()),
        "Version": f"sigverify {report.version}, seed {report.seed}",
    }


def tables_of(report: WritersReport) -> Iterator[Table]:
    tasks = {f"{corpus}: {task}": own for corpus, each in report.corpora.items() for task, own in each.items()}
    yield Table(
        "Identification, %",
        ["Corpus and task", "Writers", "Probes", "Refused", "Top-1", "Top-5", "Top-10", "mAP", "EER"],
        [
            [
                name,
                *map(str, (own.writers, own.probes, own.refused_probes)),
                figure_text(own.top_1, 1),
                number(own.top_5, 1),
                number(own.top_10, 1),
                figure_text(own.map, 1),
                figure_text(own.eer),
            ]
            for name, own in tasks.items()
        ],
    )
    yield Table(
        "Verifying: accept / review / reject, %",
        ["Corpus and task", "Same writer", "Another writer"],
        [
            [name, shares_text(own.outcomes, "genuine"), shares_text(own.outcomes, "other")]
            for name, own in tasks.items()
        ],
    )
    yield Table(
        "Searching a gallery of half the writers, %",
        ["Corpus and task", "Gallery", "Enrolled, accepted", "Enrolled, taken for another", "Others accepted"],
        [
            [
                name,
                str(rates.gallery),
                *map(number, (rates.enrolled_accepted, rates.enrolled_mistaken, rates.others_accepted)),
            ]
            if (rates := own.open_set)
            else [name, *[NOTHING] * 4]
            for name, own in tasks.items()
        ],
        "Each half is enrolled in turn. With leave one out, each sitting's first sample is enrolled.",
    )
    for variants in dict.fromkeys(tuple(own.variants) for own in tasks.values()):
        yield Table(
            "Each matcher alone, and each way with slant: top-1 / mAP / EER, %",
            ["Corpus and task", *variants],
            [
                [name, *(f"{each.top_1:.1f} / {each.map:.1f} / {each.eer:.1f}" for each in own.variants.values())]
                for name, own in tasks.items()
                if tuple(own.variants) == variants
            ],
        )
