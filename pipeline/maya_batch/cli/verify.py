"""`maya-batch verify`: check a corpus against its receipts."""

from typing import Any

import click

from maya_batch.cli.options import options
from maya_batch.errors import MayaBatchError
from maya_batch.wording import counted, printable


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--replay",
    "replays",
    type=click.IntRange(min=1),
    metavar="N",
    help="Also make N shards again and compare the audio. The flags below are for that.",
)
@options("model", "codec", "speaker_encoder", "trust_remote_code")
def command(folder: str, replays: int | None, **flags: Any) -> None:
    """Reread every shard against its receipt, and name what is missing or damaged."""
    from tqdm import tqdm

    from maya_batch.corpus.reader import open_corpus
    from maya_batch.corpus.verify import verify

    corpus = open_corpus(folder)
    shards = len(corpus.state.plan.shards)
    with tqdm(total=shards, unit="shard", disable=None, leave=False) as bar:
        problems = list(verify(corpus, bar.update))
    for problem in problems:
        click.echo(printable(problem))
    if problems:
        raise MayaBatchError(
            f"{counted(len(problems), 'problem')} in {folder}. To make a shard again, delete its "
            "damaged file and run the job with --redo-missing."
        )
    unmade = len(corpus.unfinished())
    click.echo(
        f"{counted(shards - unmade, 'shard')} whole." + f" {unmade:,} not yet made." * (unmade > 0)
    )
    if replays:
        from maya_batch.running.replay import replay

        replayed = differing = 0
        for shard in replay(corpus, replays, {k: v for k, v in flags.items() if v is not None}):
            click.echo(shard)
            replayed += 1
            differing += bool(shard.different)
        if replayed < min(replays, shards - unmade):
            click.echo("The other shards have had rows redone or removed, and cannot be replayed.")
        if differing:
            raise MayaBatchError(f"{counted(differing, 'shard')} did not repeat on this machine.")
