"""Runs the Snakefile in this process, for `foldwise run`; or joins in where plain `snakemake` does."""

import atexit
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import yaml

from foldwise.cli import outcomes, terminal
from foldwise.config.compose.expansion import expand
from foldwise.errors import InputError, RunError, redact, unknown
from foldwise.store import installation
from foldwise.store.layout import Out
from foldwise.workflow.chain import Chain
from foldwise.workflow.session import Session

_running: list[Chain] = []


def import_snakemake() -> Any:
    import snakemake.cli

    return snakemake.cli


def find_profile(name: str) -> Path:
    """A folder of the user's, or one that ships with foldwise."""
    shipped = {path.name: path for path in installation.PROFILES.iterdir()}
    if Path(name).exists():
        return Path(name).absolute()
    personal = Path(os.environ.get("XDG_CONFIG_HOME", "~/.config")).expanduser() / "snakemake" / name
    if personal.is_dir():
        return personal
    if (short := name.removeprefix("profiles/")) not in shipped:
        raise unknown("profile", name, shipped)
    return shipped[short]


def snakemake(
    session: Session,
    cores: int,
    profile: Path | None = None,
    extra: Sequence[str] = (),
    verbose: bool = False,
) -> bool:
    """Returns False where `extra` made Snakemake only show something, as its own --dry-run does."""
    session.prepare_to_run()
    if not session.chain.targets():
        return True
    profiles = [installation.PROFILES / "default", *([profile] if profile else [])]
    words = [
        *(
            "--snakefile",
            str(installation.SNAKEFILE),
            "--directory",
            str(session.out.root),
            "--config",
            "out=.",
        ),
        *(word for path in profiles for word in ("--profile", str(path))),
        *("--workflow-profile", "none", "--local-cores", str(cores)),
        *(() if is_queued(profile) else ("--cores", str(cores))),
        *extra,
    ]
    cli, folder = import_snakemake(), Path.cwd()
    # Snakemake writes the command line to its logs.
    sys.argv = [redact(word) for word in sys.argv]
    _running.append(session.chain)
    log = session.out.logs / "snakemake.log"
    try:
        with nullcontext() if verbose else _output_to(log):
            parser, arguments = cli.parse_args(words)
            succeeded = cli.args_to_api(arguments, parser)
    except SystemExit:
        said = "" if verbose else "".join(log.read_text(encoding="utf-8").splitlines()[-1:])
        needs = " Slurm needs the extra: uv sync --extra slurm." if "invalid choice: 'slurm'" in said else ""
        raise InputError(f"Snakemake refused its arguments. {said}{needs}") from None
    finally:
        _running.pop()
        os.chdir(folder)
    if session.interrupted:
        raise KeyboardInterrupt
    if session.chain.started.is_set():
        return True
    if not verbose:
        print(log.read_text(encoding="utf-8"), file=sys.stdout if succeeded else sys.stderr)
    return not succeeded


def chain_for(config: dict[str, Any], is_main_process: bool) -> Chain:
    """The Snakefile's way in."""
    if _running:
        return _running[-1]
    out = Out(Path(str(config.get("out", "results"))).absolute())
    if not is_main_process:
        chain = Chain.for_job(out)
        _at_exit(chain.close)
        return chain
    try:
        return _plain_snakemake(out, config)
    except (InputError, RunError) as error:
        terminal.say(f"error: {error}")
        os._exit(2 if isinstance(error, InputError) else 1)


def _plain_snakemake(out: Out, config: dict[str, Any]) -> Chain:
    for key in config.keys() - {"overrides", "out", "conf", "command"}:
        raise InputError(
            f'--config takes overrides, out, conf and command. Try --config overrides="{key}=...".'
        )
    if (command := config.get("command", "run")) not in ("run", "study"):
        raise unknown("command", command, ("run", "study"))
    # Snakemake strips a quote from either end of a value, so the command line itself is the better source.
    typed = [word.removeprefix("overrides=") for word in sys.argv if word.startswith("overrides=")]
    try:
        words = shlex.split(typed[-1] if typed else str(config.get("overrides") or ""))
    except ValueError as error:
        raise InputError(f"Cannot split overrides into words: {error}.") from None
    sys.argv = [redact(word) for word in sys.argv]
    requests = expand("study" if command == "study" else "experiment", words, config.get("conf"))
    session, stack, folder = (
        Session(out, requests, shlex.join(["snakemake", *sys.argv[1:]])),
        ExitStack(),
        Path.cwd(),
    )
    stack.enter_context(session.opened(terminal.say))
    session.prepare_to_run()

    def conclude() -> None:
        with stack, suppress(RunError):
            os.chdir(folder)
            dry_run = session.chain.targets() and not session.chain.started.is_set()
            if not dry_run and not session.interrupted:
                outcomes.show(session.outcomes(), session.campaign_folder, session.tracker.failure, out.root)

    _at_exit(conclude)
    return session.chain


def _at_exit(action: Any) -> None:
    # Handlers run last in, first out, and multiprocessing's own would wait for the workers for ever.
    import multiprocessing.util  # noqa: F401

    atexit.register(action)


def is_queued(profile: Path | None) -> bool:
    if profile is None:
        return False
    configs = sorted(profile.glob("config*.yaml")) if profile.is_dir() else [profile]
    return any(
        (yaml.safe_load(path.read_bytes()) or {}).get("executor", "local") != "local" for path in configs
    )


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    log.parent.mkdir(exist_ok=True)
    saved = os.dup(1), os.dup(2)
    try:
        with log.open("wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        yield
    finally:
        for stream, descriptor, original in zip((sys.stdout, sys.stderr), (1, 2), saved, strict=True):
            with suppress(OSError):
                stream.flush()
            os.dup2(original, descriptor)
            os.close(original)
