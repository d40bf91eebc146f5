"""Probes a table for questions once, and remembers what was found."""

from contextlib import suppress

from foldwise.config.plan import Invocation
from foldwise.config.request import Request
from foldwise.config.settings import ALL
from foldwise.data import sources
from foldwise.data.dataset import Dataset
from foldwise.evaluation.questions import asking
from foldwise.evaluation.questions.question import Doubts
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest
from foldwise.store.layout import Out


class Prober:
    """For the experiments of one command that share a table. The first one's development rows serve all."""

    def __init__(self, out: Out, invocation: Invocation) -> None:
        self._out, self._invocation = out, invocation
        self.found: dict[str, Doubts] = {}

    def doubts(self, request: Request, development: Dataset, features: tuple[str, ...]) -> Doubts:
        settings = request.settings
        if not request.asks or ALL in settings.data.trust or development.task == "multilabel":
            return Doubts(questions=[], findings=[])
        key = digest(features, request.splits_chosen, settings.sample.size)
        if key not in self.found:
            content = [self._invocation.data_files.get(str(path)) for path in sources.files(settings)]
            code = fingerprints.versions(), fingerprints.of_files(fingerprints.deciding_code())
            inputs = content, settings.data.model_dump(exclude={"path"}), development.task, development.rows
            path = self._out.questions(digest(key, inputs, code))
            with suppress(OSError, ValueError):
                self.found[key] = Doubts.model_validate_json(path.read_bytes())
            if key not in self.found:
                self.found[key] = asking.doubts(request, development, features)
                files.write_text(path, self.found[key].model_dump_json())
        return self.found[key]
