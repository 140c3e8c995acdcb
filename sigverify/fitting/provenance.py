"""Which writers a bundle has seen."""

import itertools
from collections.abc import Container, Iterable

from sigverify.fitting.writers import ALIAS_PREFIX, Corpus
from sigverify.models.schema import TrainingCorpus


def described(corpora: Iterable[Corpus], used: Container[str]) -> list[TrainingCorpus]:
    """For a manifest: the writers whose keys are in `used`."""
    return [
        TrainingCorpus(name=each.name, source=each.source, terms=each.terms, checksum=each.checksum, writers=writers)
        for each in corpora
        if (writers := [writer.alias or writer.id for writer in each.writers if writer.key in used])
    ]


def merged(*lists: Iterable[TrainingCorpus]) -> list[TrainingCorpus]:
    found: dict[tuple[str, str, str], TrainingCorpus] = {}
    for corpus in itertools.chain(*lists):
        first = found.get(key := (corpus.name, corpus.checksum, corpus.terms), corpus)
        found[key] = first.model_copy(update={"writers": list(dict.fromkeys(first.writers + corpus.writers))})
    return list(found.values())


def writers_seen_in(data: Iterable[TrainingCorpus], corpora: Iterable[Corpus]) -> dict[str, int]:
    """For each corpus, how many of its writers are in `data`, going by their names."""
    seen = {
        writer if writer.startswith(ALIAS_PREFIX) else f"{each.name}/{writer}"
        for each in data
        for writer in each.writers
    }
    counts = {corpus.name: sum((writer.alias or writer.key) in seen for writer in corpus.writers) for corpus in corpora}
    return {name: count for name, count in counts.items() if count}
