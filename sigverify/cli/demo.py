from pathlib import Path
from typing import Annotated

import typer

from sigverify.cli import options
from sigverify.cli.output import say, say_json, say_result
from sigverify.cli.verify import save_plot
from sigverify.core.errors import SigverifyError
from sigverify.core.files import write_atomically
from sigverify.core.result import Decision, NextStep
from sigverify.formats import dumps
from sigverify.synthesis import SyntheticWriter
from sigverify.synthesis.effects import transformed

_REFERENCES = 5


def demo(
    save: Annotated[
        Path | None, typer.Option(help="Write the signatures and their plots into this new folder.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another number gives another made-up person.")] = 4,
    policy_json: options.PolicyJson = None,
    bundle: options.BundleName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Enrol a synthetic person, then check a genuine signature, a copy of it, a forgery and a stranger's."""
    if save is not None and save.exists() and any(save.iterdir()):
        raise SigverifyError("would_overwrite", f"{save}: The folder is not empty. Choose a new one.")
    policy, verifier, writer = options.policy_from(policy_json), options.load_verifier(bundle), SyntheticWriter(seed)
    references, genuine = writer.genuines(_REFERENCES), writer.genuine(_REFERENCES)
    copy = transformed(genuine, scale=1.3, degrees=6)
    probes = {
        "genuine": ("The same person signs again", genuine),
        "replay": ("Someone sends that signature again, enlarged and turned", copy),
        "forgery": ("A forger imitates it", writer.forgery(0)),
        "stranger": ("A stranger signs their own name", SyntheticWriter(seed + 1).genuine(0)),
    }
    second_signatures = {"genuine": writer.genuine(_REFERENCES + 1), "forgery": writer.forgery(1)}
    template = verifier.enroll(references)
    if save is not None:
        save.mkdir(parents=True, exist_ok=True)
        files = {f"reference{number}": sample for number, sample in enumerate(references, 1)}
        files |= {f"{name}2": sample for name, sample in second_signatures.items()}
        for name, sample in (files | {name: sample for name, (_, sample) in probes.items()}).items():
            write_atomically(save / f"{name}.json", dumps(sample).encode())
    strength, results, signed_twice = template.strength, {}, set()
    for name, (_, sample) in probes.items():
        signatures = [sample]
        result = verifier.verify(template, signatures, policy)
        if result.next_step is NextStep.SIGN_AGAIN and name in second_signatures:
            signatures.append(second_signatures[name])
            result = verifier.verify(template, signatures, policy)
            signed_twice.add(name)
        results[name] = result
        if save is not None:
            save_plot(save / f"{name}.png", verifier.differences(template, sample), result)
        if result.decision is Decision.ACCEPT:
            template = verifier.update(template, signatures, policy=policy).template
    if as_json:
        records = {name: result.to_dict() for name, result in results.items()}
        say_json({"synthetic": True, "strength": strength, "results": records})
        return
    say(f"Enrolled {_REFERENCES} synthetic signatures of a made-up person. Strength {strength:.2f} of 1.")
    for name, result in results.items():
        say()
        say(probes[name][0] + (", and is asked for a second signature:" if name in signed_twice else ":"))
        say_result(result, "  ")
    say()
    if save is None:
        say("Add --save FOLDER to keep the signatures and see plots.")
    else:
        say(f"The signatures and plots are in {save}.")
