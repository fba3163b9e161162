"""The rest of the product meets a plug-in only through `Guarded`, which turns its every fault into a BlockError."""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from workflows.blocks.base import CODE, BlockType, Columns, Context, Log, Parameters, Ports
from workflows.blocks.registry import Traits
from workflows.errors import BlockError, Refusal, suggest
from workflows.expansion import REFERENCE
from workflows.plugins.libraries import Library, Unfit
from workflows.plugins.printing import printing_to
from workflows.sandbox.source import MESSAGE_CHARACTERS, QUOTED_CHARACTERS
from workflows.values import Value, digest

logger = logging.getLogger(__name__)

FAULTS = (Exception, SystemExit)


class Guarded(BlockType):
    plugin: ClassVar[type[BlockType]]
    library: ClassVar[Library]
    traits: ClassVar[Traits]

    def __init__(self, block: BlockType) -> None:
        super().__init__(block.params)
        self._block = block
        with self._calling("ports"):
            self._ports = block.ports()
        if not (_are_names(self._ports) and self._ports and all(self._ports)):
            raise self._misbehaved("ports", "a list of one or more names")

    @classmethod
    def build(cls, params: Mapping[str, Any]) -> Self:
        with cls._calling("Params", passing=ValidationError):
            parsed = cls.Params.model_validate(params)
            parsed.model_dump_json()  # as the cache and the run's page will
        with cls._calling("__init__"):
            built = cls(cls.plugin(parsed))
        # A secret or excluded field is not in that dump, and must still change the cache key.
        vars(built)["version"] = f"{cls.version} {digest(repr(params).encode())}"
        return built

    @classmethod
    def check_references(cls, written: Mapping[str, Any], filled: Mapping[str, Any]) -> None:
        for name, field in cls.Params.model_fields.items():
            for found in REFERENCE.finditer(str(written.get(name)) if field.json_schema_extra == CODE else ""):
                if not found[1]:  # a date can hold nothing but a date
                    raise BlockError(f"{found[0]} would be pasted into code. Put it in another parameter.", param=name)
        with cls._calling("check_references"):
            cls.plugin.check_references(written, filled)

    def ports(self) -> Sequence[str]:
        return self._ports

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        with self._calling("check"):
            columns = self._block.check(inputs)
        if not all(each is None or _are_names(each) for each in _by_port(columns).values()):
            raise self._misbehaved("check", "a list of column names, or None")
        return columns

    def check_in(self, project: Any) -> None:
        with self._calling("check_in"):
            self._block.check_in(project)

    def check_recording(self, recording: Value) -> None:
        with self._calling("check_recording"):
            self._block.check_recording(recording)

    def prepare(self) -> None:
        with self._calling("prepare"):
            self._block.prepare()

    def run(self, context: Context) -> Any:
        method = "run" if self.pure or context.rehearsal_seed is None else "rehearse"
        with self._calling(method, context.log):
            result = getattr(self._block, method)(context)
        for port in result if isinstance(result, Ports) else ():
            if port not in self._ports:
                remedy = suggest(str(port), self._ports)
                raise BlockError(f"The plug-in “{self.name}” gave a port “{port}” that its `ports` lacks. {remedy}")
        return result

    def interrupt(self) -> None:
        try:
            with self._calling("interrupt"):
                self._block.interrupt()
        except (BlockError, Refusal) as error:  # the engine must still stop the step
            logger.warning("%s", error)

    @classmethod
    @contextmanager
    def _calling(cls, method: str, log: Log | None = None, passing: type[Exception] = BlockError) -> Iterator[None]:
        try:
            with printing_to(log):
                yield
        except (BlockError, passing):
            raise
        except FAULTS as error:
            if log:
                log.write(traceback.format_exc())
            lead = f"The plug-in “{cls.name}” failed in `{method}`."
            raise explain(error, cls.library, lead, with_line=log is not None) from None

    def _misbehaved(self, method: str, wanted: str) -> BlockError:
        return BlockError(f"The plug-in “{self.name}” is faulty: its `{method}` must return {wanted}.")


def guard(library: Library) -> type[Guarded]:
    """Imports the plug-in, and tries all that the palette and the engine will read of it."""
    with printing_to(None):
        plugin, fingerprint = library.load()
        if not (isinstance(plugin, type) and issubclass(plugin, BlockType)):
            raise Unfit("Its entry point must name a subclass of BlockType, as in package.module:Class.")
        params: Any = plugin.Params
        if not (isinstance(params, type) and issubclass(params, Parameters)):
            raise Unfit("Its `Params` must be a subclass of crowdhub.plugins.Parameters.")
        json.dumps(params.model_json_schema(), allow_nan=False)  # as the palette will
    if plugin.run is BlockType.run:
        raise Unfit("Its class has no `run` method. Add one.")
    # So a stored run's steps keep their numbers, whatever becomes of the plug-in.
    if plugin.phases != BlockType.phases:
        raise Unfit("A plug-in is one step. Remove its `phases`, and return Wait to pause.")
    plugin.name = library.name
    traits = Traits(
        title=getattr(plugin, "title", library.name.replace("_", " ").capitalize()),
        pure=plugin.pure,
        cache_by_default=plugin.cache_by_default,
        default_timeout=plugin.default_timeout,
        safe_to_repeat=plugin.pure or plugin.safe_to_repeat,
    )
    members = traits.model_dump() | {
        "__doc__": plugin.summary(),
        "name": library.name,
        "category": "Plug-ins" if _inherits(plugin, "category") else str(plugin.category),
        "version": f"{plugin.version} {fingerprint}",
        "reads_products": bool(plugin.reads_products),
        "needs_administrator": bool(plugin.needs_administrator),
        "Params": params,
        "plugin": plugin,
        "library": library,
        "traits": traits,
    }
    return type(plugin.__name__, (Guarded,), members)


def explain(error: BaseException, library: Library, lead: str, *, with_line: bool = False) -> BlockError:
    """Points at the last line of the plug-in's own code that the error came through."""
    if isinstance(error, Unfit):
        return BlockError(f"{lead} {error}")
    own = set(map(str, library.files()))
    places = [(frame.filename, frame.lineno, frame.line) for frame in traceback.extract_tb(error.__traceback__)]
    said = traceback.format_exception_only(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno, error.text))
        said = said[-1:]
    cause = "".join(said).strip()[:MESSAGE_CHARACTERS].rstrip(".")
    message = f"{lead} {cause.encode(errors='replace').decode()}."
    if isinstance(error, ModuleNotFoundError):
        message += " Install it in CrowdHub's Python environment."
    for file, line, text in reversed(places):
        if file in own:
            source = (text or "").strip()[:QUOTED_CHARACTERS]
            if with_line:
                return BlockError(f"{message} See {Path(file).name}.", line=line, source=source)
            return BlockError(f"{message} See {Path(file).name}, line {line}: {source}")
    return BlockError(message)


def _inherits(plugin: type, member: str) -> bool:
    return next(base for base in plugin.__mro__ if member in vars(base)) is BlockType


def _by_port(columns: Any) -> Mapping[str, Any]:
    return columns if isinstance(columns, Ports) else {"": columns}


def _are_names(names: Any) -> bool:
    return isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
