"""`kneelab runs` and `kneelab export`."""

import argparse
from pathlib import Path

from kneelab import KneelabError

THREE_DECIMALS = "{:.3f}".format


def _runs(options: argparse.Namespace) -> int:
    from kneelab import results, runs
    from kneelab.runs import records

    first, *others = options.models
    if options.rule and others:
        raise KneelabError("--rule is chosen for one run at a time.")
    if options.rule:
        runs.choose_rule(first, options.rule)
    if others:
        print(results.compare(options.models).to_string(float_format=THREE_DECIMALS))
        for other in others:
            print(f"\n{other} minus {first}, with 95% intervals by patient:")
            print(results.difference(other, first).to_string(float_format=THREE_DECIMALS))
    elif Path(first).is_dir() and not Path(first, records.RECORD).exists():
        print(results.listing(first).to_string(float_format=THREE_DECIMALS, na_rep=""))
    else:
        print(results.rules(first).to_string(float_format=THREE_DECIMALS))
        print(f"{first} decides by the {runs.find(first).rule} rule.")
    print("These scores are on validation images.")
    return 0


def _export(options: argparse.Namespace) -> int:
    from kneelab.models import exporting, loading

    model = exporting.export(options.models, options.file)
    print(
        f"Wrote {options.file}. keras.saving.load_model opens it. It takes grey levels from 0 to "
        f"255, shaped (n, 224, 224, 1), and gives {model.output_shape[-1]} probabilities for each."
    )
    if not loading.Member(model).raw:
        print(f"Each image must go through this first:\n\n{exporting.preprocessing_code()}")
    return 0


def add_to(commands: argparse._SubParsersAction) -> None:
    runs = commands.add_parser(
        "runs",
        help="list or compare your runs",
        description="A folder of runs is listed, one run is scored under each rule, and several "
        "runs or shipped models are compared with the first.",
    )
    runs.add_argument("models", nargs="*", default=["runs"], metavar="DIR_OR_NAME")
    runs.add_argument("--rule", help="have one run decide by median, argmax or prior-adjusted")
    runs.set_defaults(command=_runs)

    export = commands.add_parser("export", help="write a model as one file for plain Keras")
    export.add_argument("models", nargs="+", metavar="MODEL", help="several are averaged")
    export.add_argument("file", type=Path, metavar="FILE.keras")
    export.set_defaults(command=_export)
