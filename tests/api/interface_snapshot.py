"""A snapshot of the public interfaces, without their wording.

Commands, operation ids and JSON fields take their names from functions, classes and fields, so a
rename can change them by accident. After an intended change, rewrite the snapshot with

    python -m tests.api.interface_snapshot
"""

import inspect
import json
import pkgutil
import tempfile
from pathlib import Path

import click
from click.testing import CliRunner

import denograph
from denograph.api.cli import app
from denograph.api.service import create_app
from tests.api.cli.helpers import walk_commands

SNAPSHOT_PATH = Path(__file__).parents[1] / "data" / "interface_snapshot.json"
WORDING_KEYS = {"description", "summary", "title"}
PUBLIC_NAMES = {
    "denograph": " ".join(denograph.__all__),
    "denograph.similarity": "Entailment TextSimilarity PairFeatures related score",
    "denograph.generators": "Captioner ConceptGenerator SituationRecognizer",
    "denograph.generators.captioning.corpus": "write_corpus",
    "denograph.retrieval": "index Searcher",
    "denograph.metrics": "score smatch document_frequencies",
    "denograph.metrics.situations": "score_situations",
    "denograph.api.service": "create_app",
    "denograph.evaluation.reports": "evaluate",
    "denograph.evaluation.approximate": "approximate_entailment",
}
GRAPH = object()
JSON_COMMANDS = [
    ["reduce", "A poodle runs on a beach."],
    ["entails", "A poodle runs.", "an animal"],
    ["show", GRAPH, "wave"],
    ["show", GRAPH, "a purple dog runs"],
    ["npmi", GRAPH, "dog", "run", "--captions", "1"],
    ["estimate", GRAPH, "a purple dog runs", "beach"],
    ["related", GRAPH, "dog"],
    ["info", GRAPH],
    ["info", GRAPH, "--unknown"],
    ["check", GRAPH],
    ["select", GRAPH, "dog and not beach"],
    ["compare", GRAPH, "dog", "--fdr", "1"],
    ["sts", GRAPH, "A woman slices an onion.", "A lady is cutting an onion."],
    ["nli", GRAPH, "A poodle runs on a beach.", "An animal is running."],
    ["nli", GRAPH, "A dog runs.", "No dog is running."],
    ["nli", GRAPH, "A dog runs.", "A man throws a ball.", "a dog catches a ball", "--describes"],
]


def describe_commands():
    """Map each command to its arguments and options, with their types and defaults."""
    return {
        path: [
            " ".join(parameter.opts if isinstance(parameter, click.Option) else ["argument"])
            + f" {parameter.make_metavar(click.Context(command))} required={parameter.required}"
            + f" default={parameter.to_info_dict()['default']}"
            for parameter in command.params
        ]
        for path, command in walk_commands()
    }


def remove_wording(schema):
    if isinstance(schema, list):
        return list(map(remove_wording, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: remove_wording(value)
        for key, value in schema.items()
        if not (key in WORDING_KEYS and isinstance(value, str))
    }


def describe_openapi(graph):
    """Map each route and each schema to its definition."""
    document = remove_wording(create_app(graph).openapi())
    for operation in (one for path in document["paths"].values() for one in path.values()):
        operation["responses"] = {
            status: response if status == "200" else None
            for status, response in operation["responses"].items()
        }
    definitions = document["paths"] | document["components"]["schemas"]
    return {name: json.dumps(value, sort_keys=True) for name, value in definitions.items()}


def list_field_paths(value, prefix=""):
    """Return the dotted path of every field in a JSON value."""
    if isinstance(value, list):
        return {path for item in value for path in list_field_paths(item, prefix)}
    if isinstance(value, dict):
        return {path for key in value for path in list_field_paths(value[key], f"{prefix}.{key}")}
    return {prefix}


def describe_json_output(graph_directory):
    """Map each of `JSON_COMMANDS` to the fields that it prints with `--json`."""
    descriptions = {}
    for command in JSON_COMMANDS:
        arguments = [str(graph_directory) if word is GRAPH else word for word in command]
        result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
        name = " ".join(word for word in command if word is not GRAPH)
        descriptions[name] = " ".join(sorted(list_field_paths(json.loads(result.stdout))))
    return descriptions


def describe_signatures():
    """Map each public function, and each method of `Graph`, to its parameters."""
    public = {
        f"{module}.{name}": pkgutil.resolve_name(f"{module}:{name}")
        for module, names in PUBLIC_NAMES.items()
        for name in names.split()
    }
    members = inspect.getmembers(denograph.Graph, inspect.isfunction)
    public |= {f"Graph.{name}": method for name, method in members if not name.startswith("_")}
    has_public_constructor = ("denograph.similarity", "denograph.generators", "denograph.retrieval")
    return {
        name: ", ".join(
            str(parameter.replace(annotation=parameter.empty))
            for parameter in inspect.signature(value).parameters.values()
        )
        for name, value in public.items()
        if inspect.isfunction(value) or name.startswith(has_public_constructor)
    }


def take_snapshot(graph_directory):
    return {
        "commands": describe_commands(),
        "json": describe_json_output(graph_directory),
        "openapi": describe_openapi(graph_directory),
        "python": describe_signatures(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        denograph.build(denograph.SAMPLE, directory).close()
        SNAPSHOT_PATH.write_text(json.dumps(take_snapshot(directory), indent=1) + "\n")
