"""The table of commands. A command's module is imported only when that command is used."""

import inspect
import pkgutil
from typing import Any, NamedTuple

import click

from denograph.api.cli.parameter_names import translate_parameters
from denograph.errors import DenographError
from denograph.version import VERSION


class CommandEntry(NamedTuple):
    """A command's location as `module:function` in this package, and its one-line summary."""

    location: str
    summary: str


class LazyGroup(click.Group):
    """A group that lists its commands without importing them."""

    def __init__(
        self, name: str, entries: dict[str, CommandEntry | LazyGroup], **options: Any
    ) -> None:
        super().__init__(name, **options)
        self._entries = entries

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.help or "").partition("\n")[0]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._entries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = self._entries.get(cmd_name)
        if not isinstance(entry, CommandEntry):
            return entry
        if cmd_name not in self.commands:
            command = pkgutil.resolve_name(f"denograph.api.cli.{entry.location}")
            # The function's docstring holds only the details that follow the summary.
            command.help = f"{entry.summary}\n\n{inspect.cleandoc(command.help or '')}".strip()
            self.add_command(command, cmd_name)
        return self.commands[cmd_name]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            # Click suggests similar names only among the commands that are loaded.
            raise click.NoSuchCommand(args[0], possibilities=self._entries, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, self._entries[name].summary) for name in sorted(self._entries)]
            )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DenographError as error:
            if command := self.get_command(ctx, ctx.invoked_subcommand or ""):
                error.args = (translate_parameters(str(error), command),)
            raise


_neo4j = LazyGroup(
    "neo4j",
    {
        "push": CommandEntry("transfer:push_graph", "Copy a graph into Neo4j."),
        "pull": CommandEntry("transfer:pull_graph", "Copy a graph from Neo4j into a directory."),
        "list": CommandEntry("transfer:list_graphs", "List the graphs in a database."),
        "drop": CommandEntry("transfer:drop_graph", "Remove one graph, and no other data."),
    },
    help="""Copy graphs to and from Neo4j.

    ADDRESS has the form neo4j://localhost:7687, and defaults to NEO4J_URI. The credentials and the
    database come from NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.
    """,
)
_train = LazyGroup(
    "train",
    {
        "captioner": CommandEntry("caption:train_captioner", "Train Show and Tell, or ReCAP."),
        "concepts": CommandEntry("generate:train_concepts", "Fine-tune a generator on CommonGen."),
        "recognizer": CommandEntry("recognize:train_recognizer", "Train a situation recognizer."),
    },
    help="Train a model. Rerun the same command to resume.",
)
_report = LazyGroup(
    "report",
    {
        "captioner": CommandEntry("caption:report_captioner", "Score captioners on test photos."),
        "recognizer": CommandEntry("recognize:report_recognizer", "Score situation recognizers."),
    },
    help="Score a model and its baselines on held-out data.",
)
_COMMANDS: dict[str, CommandEntry | LazyGroup] = {
    "build": CommandEntry("build:build_graph", "Build a graph from caption files."),
    "add": CommandEntry("build:add_captions", "Add caption files to a graph."),
    "load": CommandEntry("build:load_dataset", "Download a public corpus, and build its graph."),
    "upgrade": CommandEntry("build:upgrade_graph", "Reparse a graph with the installed reader."),
    "check": CommandEntry("build:check_graph", "Verify a graph's checksums and invariants."),
    "demo": CommandEntry("build:run_demo", "Build and query the model-written sample corpus."),
    "reduce": CommandEntry("graph:reduce_text", "Show a sentence's reductions as a tree."),
    "entails": CommandEntry(
        "graph:check_entailment", "Test whether a caption reduces to a phrase."
    ),
    "show": CommandEntry("graph:show_phrase", "Show a phrase's parents, children and captions."),
    "npmi": CommandEntry("graph:show_association", "Compute two phrases' nPMI and probabilities."),
    "estimate": CommandEntry("graph:estimate_probability", "Estimate P(A | GIVEN), with backoff."),
    "related": CommandEntry("graph:rank_related", "Rank the phrases related to a phrase."),
    "info": CommandEntry("graph:show_info", "Show a graph's size, sources and settings."),
    "select": CommandEntry("audit:select_images", "Select images by phrases and attributes."),
    "compare": CommandEntry("audit:compare_images", "Rank the phrases that distinguish two sets."),
    "export": CommandEntry("transfer:export_graph", "Export the graph, or a neighbourhood."),
    "sts": CommandEntry("similarity:score_similarity", "Score two sentences' similarity, 0 to 5."),
    "nli": CommandEntry("similarity:predict_entailment", "Predict entailment or contradiction."),
    "items": CommandEntry("similarity:generate_items", "Generate approximate entailment items."),
    "evaluate": CommandEntry("evaluate:evaluate_heads", "Score the heads on a benchmark."),
    "index": CommandEntry("search:index_graph", "Embed and index a graph's captions and photos."),
    "search": CommandEntry("search:search_index", "Search captions or photos by text or photo."),
    "generate": CommandEntry("generate:generate_sentences", "Generate a sentence from concepts."),
    "caption": CommandEntry("caption:caption_photos", "Caption photos, or directories of photos."),
    "recognize": CommandEntry("recognize:recognize_photos", "Predict verbs, roles and boxes."),
    "situations": CommandEntry("recognize:derive_dataset", "Derive a data set in SWiG's format."),
    "metrics": CommandEntry("metrics:score_sentences", "Score sentences against references."),
    "smatch": CommandEntry("metrics:score_amr_graphs", "Score AMR graphs against references."),
    "serve": CommandEntry("serve:serve_graph", "Serve the explorer and the HTTP API."),
    "fetch": CommandEntry("fetch:fetch_models", "Download the models that `serve` would use."),
    "neo4j": _neo4j,
    "train": _train,
    "report": _report,
}

app = click.version_option(VERSION, message="%(version)s")(
    LazyGroup(
        "denograph",
        _COMMANDS,
        context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
        help="""Build and query visual denotation graphs. Start with `denograph demo`.

        GRAPH is a graph directory, a Neo4j address, or flickr30k once that is loaded. PHRASE is any
        wording, or a phrase key.
        """,
    )
)
