"""Typed settings, and the TOML files that hold them. configs/default.toml explains each one."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from dacombo.core.devices import check_device_name
from dacombo.core.errors import DacomboError, check_choice
from dacombo.core.files import user_path

CHOICES = {
    "head": ("logistic", "mlp", "dann"),
    "solver": ("auto", "lbfgs", "adam"),
    "quantifier": ("joint", "em", "bbse"),
    "tokenizer": ("builtin", "mecab"),
    "weighting": ("presence", "tfidf"),
    "doc2vec_trainer": ("torch", "gensim"),
    "encoder_precision": ("auto", "float32"),
}
_RANGES = {
    "ngrams": (1, 5),
    "doc2vec_dim": (1, 1024),
    "svd_dim": (1, 1024),
    "hidden_units": (1, 256),
    "penalty": (1e-6, 1e6),
    "epochs": (1, 10_000),
    "batch_size": (2, 1_000_000),
    "learning_rate": (1e-8, 100),
    "dropout": (0, 0.99),
    "domain_weight": (0, 1000),
    "folds": (2, 20),
    "rounds": (0, 20),
    "encoder_tokens": (32, 8192),
    "random_state": (0, 2**32 - 1),
}
LOOP_SETTINGS = ("epochs", "batch_size", "learning_rate", "dropout")  # which only Adam has
# What a config file may say of the data, beside the settings.
DATA_KEYS = ("corpus", "language", "pair", "unlabelled")


@dataclass(eq=False, repr=False)
class Settings:
    head: str | Callable[[int, int], Any] = "logistic"
    views: Sequence[Any] = ("bow", "doc2vec", "svd")
    tokenizer: str = "builtin"
    ngrams: int = 3
    stems: bool = True
    weighting: str = "presence"
    doc2vec_trainer: str = "torch"
    doc2vec_dim: int = 100
    svd_dim: int = 50
    naive_bayes: bool = True
    scale_blocks: bool = True
    hidden_units: int = 16
    penalty: float = 0.08
    folds: int = 4
    starter: bool = True
    adapt: bool = True
    quantifier: str | Callable[[Any], Any] = "joint"
    rounds: int = 3
    target_prior: Sequence[float] | Mapping[Any, float] | None = None
    encoder: str | None = None
    encoder_prompt: str | None = None
    encoder_tokens: int = 256
    encoder_precision: str = "auto"
    distill: bool = False
    device: str = "auto"
    random_state: int = 0
    solver: str = "auto"
    epochs: int = 10
    batch_size: int = 256
    learning_rate: float | None = None
    dropout: float = 0.0
    domain_weight: float = 0.1

    def validated(self) -> "Settings":
        """A checked copy that holds plain Python values only."""
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        return Settings(**{name: _plain(name, value) for name, value in values.items()})._coherent()

    def _coherent(self) -> "Settings":
        if not self.views and (self.distill or not self.encoder):
            raise DacomboError(f"views is empty; choose from {', '.join(Settings().views)}")
        if self.distill and not (self.encoder and self.adapt):
            raise DacomboError("distill needs an encoder as its teacher, and adapt turned on")
        if self.target_prior is not None and not self.adapt:
            raise DacomboError("target_prior is applied by adaptation, but adapt is turned off")
        if self.solver == "lbfgs" and _needs_loop(self.head):
            raise DacomboError(f"lbfgs cannot train the head {head_name(self)}; choose solver adam")
        changed = (name for name in vars(self) if getattr(self, name) != getattr(Settings, name))
        check_effect(self, changed)
        return self


def takes_concatenation(head: object) -> bool:
    """Whether it is a user's subclass of `dacombo.nn.Head`, or a `functools.partial` of one."""
    return getattr(_unwrapped(head), "takes_concatenation", False)


def _needs_loop(head: object) -> bool:
    return head == "dann" or takes_concatenation(head)


def _unwrapped(head: object) -> Any:
    return head.func if isinstance(head, partial) else head


def head_name(settings: Settings) -> str:
    head = _unwrapped(settings.head)
    return head if isinstance(head, str) else getattr(head, "__name__", "its class")


def solver_of(settings: Settings) -> str:
    """The one that "auto" stands for."""
    if settings.solver != "auto":
        return settings.solver
    return "adam" if _needs_loop(settings.head) else "lbfgs"


def check_effect(settings: Settings, given: Iterable[str]) -> None:
    """Refuse any of the settings so named that this solver and head would ignore."""
    for name in given:
        if name in LOOP_SETTINGS and solver_of(settings) != "adam":
            raise DacomboError(
                f"{name} has no effect on the head {head_name(settings)} under the lbfgs solver; "
                "choose solver adam, or leave it out"
            )
        if name == "domain_weight" and settings.head != "dann":
            raise DacomboError(f"{name} has no effect on the head {head_name(settings)}, only dann")


def _plain(name: str, value: Any) -> Any:
    default = getattr(Settings, name)
    if value is None and default is None:
        return None
    if name == "views":
        chosen = list(value) if isinstance(value, list | tuple) else [value]
        own = dict.fromkeys(view for view in chosen if isinstance(view, type))
        # The views' own package checks the names and the classes.
        return (*sorted({str(view) for view in chosen if not isinstance(view, type)}), *own)
    if name in ("head", "quantifier") and callable(value):
        return value
    if name == "target_prior":
        return _class_prior(value)
    if name in _RANGES:
        low, high = _RANGES[name]
        is_whole = isinstance(default, int)
        kind, noun = (Integral, "whole number") if is_whole else (Real, "number")
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            raise DacomboError(f"{_key(name)} must be a {noun} from {low} to {high}, not {value!r}")
        return int(value) if is_whole else float(value)
    if isinstance(default, bool):
        if value not in (True, False):
            raise DacomboError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if name == "device":
        check_device_name(str(value))
    elif name in CHOICES:
        check_choice(name, value, CHOICES[name])
    elif not isinstance(value, str | Path):
        raise DacomboError(f"{name} must be text, not {value!r}")
    elif name == "encoder" and user_path(value).is_dir():
        value = user_path(value).resolve()  # so that it holds in any working folder
    return str(value)


def plain_settings(settings: Settings) -> dict[str, Any]:
    """As JSON can hold them: a user's own classes go by their names."""
    return vars(settings) | {
        "head": head_name(settings),
        # Only training needs a quantifier, so one's own leaves no trace.
        "quantifier": settings.quantifier if isinstance(settings.quantifier, str) else "joint",
        "views": [getattr(view, "name", view) for view in settings.views],
    }


def _class_prior(value: Any) -> list[float] | dict[str, float]:
    try:
        shares = [
            float(share) for share in (value.values() if isinstance(value, Mapping) else value)
        ]
    except (TypeError, ValueError):
        shares = []
    if len(shares) < 2 or min(shares) <= 0 or not math.isclose(sum(shares), 1, abs_tol=0.011):
        raise DacomboError(
            f"target_prior needs a share above 0 for each class, summing to 1, not {value!r}"
        )
    return dict(zip(map(str, value), shares, strict=True)) if isinstance(value, Mapping) else shares


def _key(setting: str) -> str:
    """Files and flags say `seed` where scikit-learn says `random_state`."""
    return "seed" if setting == "random_state" else setting


SETTING_OF_KEY = {_key(field.name): field.name for field in fields(Settings)}


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parent
    # The build copies configs/ into the package; in a checkout it stands beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


@cache
def describe_settings() -> dict[str, str]:
    """Each setting's description, from the one place that has it: configs/default.toml."""
    text = shipped_configs()["default"].read_text(encoding="utf-8")
    lines = re.findall(r"^(?:# )?(\w+) = .*? # (.*)$", text, re.MULTILINE)
    return {SETTING_OF_KEY[key]: description for key, description in lines}


def read_config(name_or_path: str) -> dict[str, Any]:
    import tomllib

    shipped = shipped_configs()
    path = Path(name_or_path)
    if not path.is_file():
        if name_or_path not in shipped:
            raise DacomboError(
                f"no config file {name_or_path}; give a TOML file or one of {', '.join(shipped)}"
            )
        path = shipped[name_or_path]
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DacomboError(f"{path} is not valid UTF-8 TOML: {error}") from error
    for key in values:
        check_choice(f"key in {path}:", key, [*SETTING_OF_KEY, *DATA_KEYS])
    return values


def format_config(settings: Settings, data: Mapping[str, object]) -> str:
    """TOML that `read_config` reads back."""

    def literal(value: Any) -> str:
        if callable(value):
            return _own_head_literal(value)
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{literal(key)} = {item}" for key, item in value.items()) + "}"
        return json.dumps(value, ensure_ascii=False)

    values = {**data, **{key: getattr(settings, name) for key, name in SETTING_OF_KEY.items()}}
    return "".join(f"{key} = {literal(item)}\n" for key, item in values.items() if item is not None)


def _own_head_literal(head: Any) -> str:
    """Its name, and a digest of its file, by which --resume knows that it was edited."""
    import hashlib

    name = json.dumps(f"{head.__module__}:{head.__qualname__}", ensure_ascii=False)
    file = getattr(sys.modules[head.__module__], "__file__", None)
    digest = hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()
    return f"{name}  # its file's sha256 starts with {digest[:16]}"


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # not there where models are only scored

    return Path(os.environ.get("DACOMBO_CACHE") or user_cache_path("dacombo"))


def is_offline() -> bool:
    return os.environ.get("DACOMBO_OFFLINE", "") not in ("", "0")
