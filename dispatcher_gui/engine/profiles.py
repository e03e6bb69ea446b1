"""Turns settings.toml and the profiles' files into things that can run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from dispatcher_gui.engine.neighbours.competitors import Competitors
from dispatcher_gui.engine.neighbours.loops import find_loops
from dispatcher_gui.engine.neighbours.own_output import feeds_itself, is_cleared_out
from dispatcher_gui.model import plugins
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain, printable
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.masked_fields import FieldPath, fields_used
from dispatcher_gui.model.password_masks import PasswordMasks
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.profiles import OutputSettings, ProfileSettings, TargetSettings
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.model.toml_texts import private_in_broken, secret_files
from dispatcher_gui.model.validation import InvalidError, Problem, Where, read_text, read_toml, validate
from dispatcher_gui.sources.contract import Source
from dispatcher_gui.steps.contract import BaseStep, StepContext
from dispatcher_gui.steps.pipeline import ConfiguredStep, Pipeline
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import FileTarget, Target

TABLE_KEYS = "source", "steps", "targets"
"""The keys of a profile's file that hold tables, and aren't part of `ProfileSettings`."""


@dataclass(frozen=True)
class ConfiguredTarget:
    """One of a profile's targets."""

    route: Route
    target: Target[Any]
    """This instance only plans. Sending is done by instances that are opened from the route."""


@dataclass(frozen=True)
class Profile:
    """A valid profile, with its source, steps and targets."""

    key: str
    """Its file's stem, which the ledger knows it by."""
    settings: ProfileSettings
    source_type: str
    source: Source[Any]
    """This instance only describes the source. To read from it, use `open_source`."""
    pipeline: Pipeline
    targets: tuple[ConfiguredTarget, ...]
    data: Mapping[str, Any]
    """The contents of its TOML file."""

    @property
    def name(self) -> str:
        return self.settings.name or self.key

    @cached_property
    def pattern(self) -> NamePattern:
        return NamePattern(self.settings.pattern or self.source.default_pattern)

    @property
    def poll(self) -> float | None:
        return (
            (self.settings.poll or self.source.default_poll)
            if self.source.polls and not self.settings.cron
            else None
        )

    @cached_property
    def steps(self) -> list[BaseStep[Any]]:
        """These only describe. The conversion processes open their own from `pipeline`."""
        context = self.source.context
        positions = range(len(self.pipeline.steps))
        return [self.pipeline.open(position, context.settings.rules, context.spool) for position in positions]

    @cached_property
    def own_paths(self) -> tuple[Path, ...]:
        secrets = map(self.source.context.home.path, secret_files(dict(self.data)))
        of_steps = (path for step in self.steps for path in step.private_files)
        return *getattr(self.source, "own_folders", ()), *secrets, *of_steps

    @cached_property
    def output_settings(self) -> list[OutputSettings]:
        """Those of the targets that deliver a document."""
        return [settings for settings in self.target_settings if isinstance(settings, OutputSettings)]

    @property
    def target_settings(self) -> list[TargetSettings]:
        return [entry.target.settings for entry in self.targets]

    @cached_property
    def only_files_originals(self) -> bool:
        """Whether it has no steps, and each target writes the original as it is to a folder."""
        is_converted = any(settings.convert or settings.template for settings in self.target_settings)
        is_finished = any(settings.finishing_keys for settings in self.output_settings)
        are_folders = all(isinstance(entry.target, FileTarget) for entry in self.targets)
        return are_folders and not (self.pipeline.steps or is_converted or is_finished)

    @property
    def masked_fields(self) -> frozenset[FieldPath]:
        """The fields that its targets make passwords of."""
        return self.pipeline.masked_fields

    def open_source(self, context: Context) -> Source[Any]:
        source = type(self.source)(self.source.settings, context)
        source.has_targets = bool(self.targets)
        return source


@dataclass(frozen=True)
class Profiles:
    """All the profiles of a home, by key."""

    good: dict[str, Profile]
    broken: dict[str, str]
    """What is wrong with each of the others."""
    kept_by_broken: tuple[Path, ...] = ()
    former_names: Mapping[str, str] = field(default_factory=dict)
    """From each stem or name that a profile has had, in lower case, to its key."""

    def find(self, name: str) -> str:
        """The key of the profile with this stem or name, good or broken."""
        names = {profile.name: key for key, profile in self.good.items()}
        names |= {key: key for key in (*self.good, *self.broken)}
        key = names.get(name) or {text.casefold(): key for text, key in names.items()}.get(name.casefold())
        if key is None:
            choices = (
                f"The profiles are: {', '.join(sorted({*names.values()}))}." if names else "There are none."
            )
            raise SetupError(f'There is no profile "{name}".{plugins.nearest(name, [*names])} {choices}')
        return key

    def find_receiver(self, name: str) -> str:
        """As `find`, for a hand-over, which follows a profile that was renamed until another takes the name."""
        try:
            return self.find(name)
        except SetupError:
            key = self.former_names.get(name.casefold(), "")
            if key in self.good or key in self.broken:
                return key
            raise

    def require(self, name: str) -> Profile:
        key = self.find(name)
        if key not in self.good:
            raise SetupError(self.broken[key])
        return self.good[key]

    @cached_property
    def competitors(self) -> Competitors:
        return Competitors(self.good.values())

    def loops(self) -> dict[str, str]:
        """Why each of the good ones that are in a loop can't run."""
        return find_loops(self.good, self.find)

    def masked_fields(self, key: str) -> frozenset[FieldPath]:
        """A hand-over takes a packet's fields along, so those of the profiles before and after this one count too."""
        if not any(profile.masked_fields for profile in self.good.values()):
            return frozenset()
        pairs = list(self._hand_overs())
        linked = {key}
        while more := {each for pair in pairs if pair & linked for each in pair} - linked:
            linked |= more
        return frozenset(path for each in linked & {*self.good} for path in self.good[each].masked_fields)

    @cached_property
    def password_masks(self) -> dict[str, PasswordMasks]:
        """Of the profiles whose packets have passwords."""
        return {
            key: PasswordMasks.of_targets(paths, profile.target_settings)
            for key, profile in self.good.items()
            if (paths := self.masked_fields(key))
        }

    def _hand_overs(self) -> Iterator[set[str]]:
        for key, profile in self.good.items():
            for entry in profile.targets:
                if entry.route.type == "profile":
                    with suppress(SetupError):
                        yield {key, self.find_receiver(entry.target.address)}

    def name_of(self, key: str) -> str:
        return self.good[key].name if key in self.good else key

    @property
    def watched(self) -> tuple[Path, ...]:
        """The profiles' private paths: the folders of their originals, and their secrets, keys and lists."""
        return *(path for profile in self.good.values() for path in profile.own_paths), *self.kept_by_broken


def load_settings(home: Home) -> Settings:
    return parse_settings(read_toml(home.settings) if home.settings.exists() else {})


def parse_settings(data: Mapping[str, Any]) -> Settings:
    problems: list[Problem] = []
    settings = validate(Settings, data, problems)
    for source, outputs in settings.conversions.items() if settings else ():
        for data_type in source, *outputs:
            _check_data_type(data_type, ("conversions", source), problems)
    if settings is None or problems:
        raise InvalidError("settings.toml", problems)
    return settings


def profile_files(home: Home) -> dict[str, Path]:
    paths = sorted(home.profiles.glob("*.[tT][oO][mM][lL]"))
    return {printable(path.stem): path for path in paths if not path.name.startswith((".", "~"))}


def load_profiles(context: Context) -> Profiles:
    good, broken = {}, {}
    for key, path in profile_files(context.home).items():
        try:
            good[key] = parse_profile(key, read_toml(path), context)
        except SetupError as error:
            broken[key] = str(error)
    broken |= Profiles(good, broken).loops()
    good = {key: profile for key, profile in good.items() if key not in broken}
    return Profiles(good, broken, kept_by(broken, context.home))


def kept_by(broken: Collection[str], home: Home) -> tuple[Path, ...]:
    """The private paths of broken profiles, since a typing mistake must not open them to task packets."""
    written: list[str] = []
    for key, path in profile_files(home).items() if broken else ():
        if key in broken:
            with suppress(SetupError):
                written += private_in_broken(read_text(path))
    return tuple(map(home.path, written))


def parse_profile(key: str, data: Mapping[str, Any], context: Context) -> Profile:
    """Raises `InvalidError` with every problem, each with the key that it belongs to."""
    try:
        return _profile(key, data, context)
    except InvalidError:
        raise
    except Exception as error:  # whatever a connector makes of odd settings, the other profiles must run
        raise InvalidError(f"{key}.toml", [Problem((), f"it can't be used ({explain(error)}).")]) from error


def _profile(key: str, data: Mapping[str, Any], context: Context) -> Profile:
    problems: list[Problem] = []
    own = {name: value for name, value in data.items() if name not in TABLE_KEYS}
    settings = validate(ProfileSettings, own, problems, other_keys=TABLE_KEYS)
    source = _connector("sources", data.get("source"), ("source",), context, problems)
    step_context = StepContext(context.home, context.settings.rules, context.spool)
    step_tables, target_tables = _tables(data, "steps", problems), _tables(data, "targets", problems)
    steps = [
        _connector("steps", table, ("steps", n), step_context, problems)
        for n, table in enumerate(step_tables)
    ]
    targets = [
        _connector("targets", table, ("targets", n), context, problems)
        for n, table in enumerate(target_tables)
    ]
    if settings and source and not problems:
        types = [table["type"].lower() for table in target_tables]
        named = _named(list(zip(types, targets, strict=True)), problems)
        written_steps = [
            ConfiguredStep(type(step), step.settings, n, table["type"].lower())
            for n, (table, step) in enumerate(zip(step_tables, steps, strict=True), 1)
        ]
        options = targets[0].settings.options if targets else Options()
        all_steps = (*_shorthand_steps(settings), *written_steps)
        passwords = frozenset(
            path for target in targets for path in fields_used(getattr(target.settings, "protect", ""))
        )
        pipeline = Pipeline(settings.name or key, context.home, all_steps, options, passwords)
        profile = Profile(key, settings, data["source"]["type"].lower(), source, pipeline, named, data)
        source.has_targets = bool(named)
        problems += _contradictions(profile)
        if not problems:
            return profile
    raise InvalidError(f"{key}.toml", problems)


def _tables(data: Mapping[str, Any], key: str, problems: list[Problem]) -> list[Any]:
    tables = data.get(key, [])
    if isinstance(tables, list):
        return tables
    noun = key.removesuffix("s")
    problems.append(Problem((key,), f"each {noun} is a table headed [[{key}]], with two brackets."))
    return []


def _shorthand_steps(settings: ProfileSettings) -> Iterator[ConfiguredStep]:
    """`unpack` and `split_by` are the short way to write those two steps first."""
    if settings.unpack:
        kind = plugins.load("steps", "unpack")
        yield ConfiguredStep(kind, kind.settings_model())
    if settings.split_by:
        kind = plugins.load("steps", "split")
        yield ConfiguredStep(kind, kind.settings_model(by=settings.split_by))


def _connector(
    group: plugins.Group, table: Any, where: Where, context: Context | StepContext, problems: list[Problem]
) -> Any:
    if not isinstance(table, dict) or not isinstance(table.get("type"), str):
        problems.append(Problem(where, f"this needs a type: one of {', '.join(connector_types(group))}."))
        return None
    try:
        kind = plugins.load(group, table["type"].lower())
        if not getattr(kind, "for_profiles", True):
            raise SetupError(f'"{table["type"]}" is for Dispatcher\'s own use, and not for profiles.')
    except SetupError as error:
        problems.append(Problem((*where, "type"), str(error)))
        return None
    keys = {name: value for name, value in table.items() if name != "type"}
    settings = validate(kind.settings_model, keys, problems, where)
    if settings is None:
        return None
    for name in "convert", "data_type":
        _check_data_type(getattr(settings, name, ""), (*where, name), problems)
    connector = kind(settings, context)
    problems += [Problem(where, text.removesuffix(".") + ".") for text in connector.problems()]
    return connector


def connector_types(group: plugins.Group) -> list[str]:
    """The types that a profile may use."""
    return [name for name in plugins.names(group) if _is_for_profiles(group, name)]


def _is_for_profiles(group: plugins.Group, name: str) -> bool:
    try:
        return bool(getattr(plugins.load(group, name), "for_profiles", True))
    except SetupError:  # choosing it says what to install
        return True


def _check_data_type(name: str, where: Where, problems: list[Problem]) -> None:
    if name:
        from dispatcher_gui.formats.registry import canonical

        try:
            canonical(name)
        except DispatcherError as error:
            problems.append(Problem(where, str(error)))


def _named(
    targets: Sequence[tuple[str, Target[Any]]], problems: list[Problem]
) -> tuple[ConfiguredTarget, ...]:
    named: dict[str, ConfiguredTarget] = {}
    for position, (kind, target) in enumerate(targets):
        name = usual = target.settings.name or f"{kind} {target.address}".strip()
        if target.settings.name in named:
            problems.append(Problem(("targets", position, "name"), f'another target is called "{name}".'))
        # What tells two such targets apart must survive their being reordered.
        traits = (getattr(target.settings, trait) for trait in ("convert", "template", "filename", "when"))
        if (
            sum(
                1
                for k, other in targets
                if not other.settings.name and f"{k} {other.address}".strip() == usual
            )
            > 1
        ):
            name = usual = " ".join(filter(None, (usual, *traits)))
        while name in named:
            name += "+"
        route = Route(name, kind, msgspec.json.encode(target.route_settings(), order="sorted").decode())
        named[name] = ConfiguredTarget(route, target)
    return tuple(named.values())


def _contradictions(profile: Profile) -> list[Problem]:
    problems = []
    settings = profile.settings
    if settings.poll and settings.cron:
        problems.append(Problem(("poll",), "set either `poll` or `cron`, not both."))
    for key in ("batch", "unpack", "split_by", "steps") if not profile.source.needs_targets else ():
        if profile.data.get(key):
            problems.append(
                Problem(
                    (key,),
                    "this setting is only for ordinary files. A task packet says for itself what is done "
                    "with its files.",
                )
            )
    if profile.targets and not profile.source.needs_targets:
        problems.append(
            Problem(("targets",), "task packets name their own targets, so these would get nothing.")
        )
    if profile.source.polls and profile.poll is None and not settings.cron:
        problems.append(Problem(("poll",), "this source needs `poll` or `cron`, to say when it is checked."))
    if profile.source.needs_targets and not profile.targets and profile.source.polls:
        problems.append(Problem(("targets",), "there must be at least one target."))
    for position, entry in enumerate(profile.targets):
        if is_cleared_out(profile.source, entry.target):
            message = (
                "`archive_days` would delete its files, because they are delivered to the archive folder."
            )
            problems.append(Problem(("targets", position, "path"), message))
        if feeds_itself(
            profile.source, profile.settings.pattern or profile.source.default_pattern, entry.target
        ):
            message = (
                "its files would be delivered to the watched folder, and be taken again for ever. Choose "
                "another folder."
            )
            problems.append(Problem(("targets", position, "path"), message))
    return problems


def open_target(route: Route, context: Context) -> Target[Any]:
    kind = plugins.load("targets", route.type)
    target: Target[Any] = kind(kind.settings_model.model_validate_json(route.settings), context)
    return target
