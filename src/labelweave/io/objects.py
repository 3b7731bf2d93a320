"""Fitted objects as plain JSON and arrays, and back. Nothing in a file can choose code to run."""

import pkgutil
from collections.abc import Callable
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from scipy import sparse

import labelweave
from labelweave.runtime.arrays import Array
from labelweave.runtime.errors import InputError

_NEVER_SAVED = ("__main__", "cli", "review", "report", "distributed", "io", "remote", "runtime")
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {"csr_array", "csc_array", "coo_array", "csr_matrix", "csc_matrix", "coo_matrix"}
_GENERATORS = {"MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"}


@cache
def _modules(package: str) -> frozenset[str]:
    """The modules of a package, found on disk without importing them."""
    folder = Path(labelweave.__file__).parent.joinpath(*package.split(".")[1:])
    return frozenset(f"{package}.{module.name}" for module in pkgutil.iter_modules([str(folder)]))


def own_class(name: str) -> type | None:
    """The class "module:Name", if it is defined in a module of labelweave that holds models."""
    module, _, title = name.partition(":")
    parts = module.split(".")
    if parts[0] != "labelweave" or len(parts) < 2 or parts[1] in _NEVER_SAVED:
        return None
    if not all(".".join(parts[: end + 1]) in _modules(".".join(parts[:end])) for end in range(1, len(parts))):
        return None
    found = vars(import_module(module)).get(title)
    return found if isinstance(found, type) and found.__module__ == module else None


class Packer:
    """Flatten objects into ``nodes`` and ``arrays``. An object met twice is stored once."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.arrays: list[Array] = []
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each object too, so that its id is not reused

    def pack(self, value: Any, where: str) -> Any:
        """A JSON scalar, or a list that holds the position of the value's node."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) not in self._seen:
            position = len(self.nodes)
            self._seen[id(value)] = position, value
            self.nodes.append(None)
            self.nodes[position] = self._node(value, where)
        return [self._seen[id(value)][0]]

    def _node(self, value: Any, where: str) -> list[Any]:
        kind = type(value)

        def each(items: Any) -> list[Any]:
            return [self.pack(item, where) for item in items]

        if own_class(name := f"{kind.__module__}:{kind.__qualname__}") is kind:
            if isinstance(value, Enum):
                return ["enum", name, value.name]
            if isinstance(value, tuple):
                return ["record", name, each(value)]
            state: Any = object.__getstate__(value) or {}
            state = {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state
            return ["object", name, {key: self.pack(item, f"{where}.{key}") for key, item in state.items()}]
        if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
            return ["objects", list(value.shape), each(value.ravel())]
        if isinstance(value, np.ndarray | np.generic) and not np.ma.isMaskedArray(value):
            self.arrays.append(np.asarray(value))
            return ["array" if isinstance(value, np.ndarray) else "scalar", len(self.arrays) - 1]
        if sparse.issparse(value):
            rows = value.tocsr()
            name = kind.__name__ if kind.__name__ in _SPARSE else "csr_array"
            return ["sparse", name, list(map(int, rows.shape)), each([rows.data, rows.indices, rows.indptr])]
        if isinstance(value, dict):
            return ["dict", each(value), [self.pack(item, f"{where}[{key!r}]") for key, item in value.items()]]
        if kind in _SEQUENCES.values():
            return [kind.__name__, each(value)]
        if isinstance(value, slice | range):
            return [kind.__name__, each([value.start, value.stop, value.step])]
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number)):
            return ["dtype" if isinstance(value, np.dtype) else "type", np.dtype(value).str]
        if isinstance(value, np.random.Generator):
            return ["generator", self.pack(value.bit_generator.state, where)]
        if isinstance(value, np.random.RandomState):
            return ["random_state", self.pack(value.get_state(legacy=False), where)]
        if isinstance(value, PurePath):
            return ["path", str(value)]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        raise InputError(
            f"Cannot save {where}, which is a {kind.__module__}.{kind.__qualname__}. Only labelweave's own "
            "objects, arrays and plain values can be saved without pickle."
        )


class Unpacker:
    """Rebuild what a :class:`Packer` flattened. No constructor of a saved class is called."""

    def __init__(self, nodes: list[Any], array: Callable[[int], Array]) -> None:
        self._nodes, self._array = nodes, array
        self._built: dict[int, Any] = {}

    def unpack(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        if value[0] not in self._built:
            self._built[value[0]] = self._build(value[0])
        return self._built[value[0]]

    def _build(self, position: int) -> Any:
        def each(items: list[Any]) -> list[Any]:
            return list(map(self.unpack, items))

        built: Any
        match self._nodes[position]:
            case ["object", name, state]:  # noted before it is filled, because its parts may point back to it
                built = self._built[position] = object.__new__(self._class(name))
                for key, item in state.items():
                    if key.startswith("__") or isinstance(getattr(type(built), key, None), property):
                        raise ValueError(f"{key} is not a stored attribute")
                    object.__setattr__(built, key, self.unpack(item))
                return built
            case ["dict", keys, values]:
                built = self._built[position] = {}
                built.update(zip(each(keys), each(values), strict=True))
                return built
            case ["list", items]:
                built = self._built[position] = []
                built.extend(each(items))
                return built
            case ["tuple" | "set" | "frozenset" as kind, items]:
                return _SEQUENCES[kind](each(items))
            case ["record", name, items]:
                return tuple.__new__(self._class(name), each(items))
            case ["enum", name, member]:
                return self._class(name).__members__[member]
            case ["objects", shape, items]:
                return np.fromiter(each(items), object, len(items)).reshape(shape)
            case ["array", number]:
                return self._array(number)
            case ["scalar", number]:
                return self._array(number)[()]
            case ["sparse", name, shape, parts] if name in _SPARSE:
                data, indices, starts = each(parts)
                built = sparse.csr_array((data, indices, starts), tuple(shape))
                built.check_format()
                built.indices, built.indptr = indices, starts  # SciPy may have narrowed their types
                return built if name == "csr_array" else getattr(sparse, name)(built)
            case ["slice" | "range" as kind, bounds]:
                return (slice if kind == "slice" else range)(*each(bounds))
            case ["dtype" | "type" as kind, code]:
                return np.dtype(code) if kind == "dtype" else np.dtype(code).type
            case ["generator" | "random_state" as kind, state] if self.unpack(state)["bit_generator"] in _GENERATORS:
                bits = getattr(np.random, self.unpack(state)["bit_generator"])()
                if kind == "generator":
                    bits.state = self.unpack(state)
                    return np.random.Generator(bits)
                built = np.random.RandomState(bits)
                built.set_state(self.unpack(state))
                return built
            case ["path", text]:
                return Path(text)
            case ["bytes", digits]:
                return bytes.fromhex(digits)
        raise ValueError("it holds an unknown kind of value")

    @staticmethod
    def _class(name: str) -> Any:
        if (found := own_class(name)) is None:
            raise ValueError(f"{name} is not a model class of this version of labelweave")
        return found
