"""How a value is read from JSON, written to it, and rewritten without losing what a newer version added.

Reading checks every known key, so damage is never half believed. `format` says which value has which form.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
Json = Any
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)  # what reading can raise
_NO_DEFAULT = object()


class Form(Generic[T]):
    def read(self, stored: Json) -> T:
        raise NotImplementedError

    def write(self, value: T) -> Json:
        return value

    def keep_unknown(self, new: Json, old: Json) -> Json:
        """Add to a freshly written value the keys of its earlier version that this form does not know."""
        return new


class Scalar(Form[T]):
    def __init__(self, *types: type) -> None:
        self._types = types

    def read(self, stored: Json) -> T:
        if type(stored) not in self._types:
            raise TypeError(stored)
        value: T = stored
        return value


class Mapped(Form[T]):
    """A value that is stored as something else, such as an enum member as its word."""

    def __init__(self, read: Callable[[Json], T], write: Callable[[T], Json]) -> None:
        self._read = read
        self._write = write

    def read(self, stored: Json) -> T:
        return self._read(stored)

    def write(self, value: T) -> Json:
        return self._write(value)


class Key(NamedTuple):
    name: str
    form: Form[Any]
    field: str = ""  # the dataclass's field, if it has another name than the key


class Fields(Form[T]):
    """A dataclass as a JSON object. A field at its default is left out, unless `always` has its key.

    `identity` tells two versions of one thing from two things, of which neither takes the other's keys.
    """

    def __init__(
        self,
        kind: type[T],
        *keys: Key,
        identity: Callable[[Json], object] = lambda stored: None,
        always: Collection[str] = (),
        other_keys: Iterable[str] = (),
    ) -> None:
        self.kind = kind
        self.identity = identity
        self._keys = {key.name: (key.field or key.name, key.form) for key in keys}
        self.known = {*self._keys, *other_keys}  # the others are a subclass's to read and write
        self._defaults = {name: value for name, value in vars(kind).items() if name not in always}

    def read(self, stored: Json) -> T:
        return self.kind(**self.values_in(stored))

    def values_in(self, stored: Json) -> dict[str, Any]:
        values = {}
        for name, value in stored.items():
            if name in self._keys:
                field, form = self._keys[name]
                values[field] = form.read(value)
        return values

    def write(self, value: T) -> Json:
        stored = {}
        for name, (field, form) in self._keys.items():
            member = getattr(value, field)
            if member != self._defaults.get(field, _NO_DEFAULT):
                stored[name] = form.write(member)
        return stored

    def keep_unknown(self, new: Json, old: Json) -> Json:
        if self.identity(new) != self.identity(old):
            return new
        merged = dict(new)
        for name, value in old.items():
            if name not in self.known:
                merged.setdefault(name, value)
            elif name in new and name in self._keys:
                _, form = self._keys[name]
                merged[name] = form.keep_unknown(new[name], value)
        return merged


class ListOf(Form[Any]):
    """A JSON array, which is read into a tuple unless another collection is given."""

    def __init__(self, member: Form[Any], collection: Callable[[Iterable[Any]], Any] = tuple) -> None:
        self._member = member
        self._collection = collection

    def read(self, stored: Json) -> Any:
        return self._collection(map(self._member.read, stored))

    def write(self, value: Any) -> Json:
        return [self._member.write(each) for each in value]

    def keep_unknown(self, new: Json, old: Json) -> Json:
        member = self._member
        if not isinstance(member, Fields):
            return new
        earlier = {member.identity(each): each for each in old}
        return [member.keep_unknown(each, earlier.get(member.identity(each), each)) for each in new]


class ByName(Form[dict[str, T]]):
    """A JSON object whose keys are data, such as paths."""

    def __init__(self, member: Form[T]) -> None:
        self._member = member

    def read(self, stored: Json) -> dict[str, T]:
        return {name: self._member.read(each) for name, each in stored.items()}

    def write(self, value: dict[str, T]) -> Json:
        return {name: self._member.write(each) for name, each in value.items()}

    def keep_unknown(self, new: Json, old: Json) -> Json:
        return {name: self._member.keep_unknown(each, old.get(name, each)) for name, each in new.items()}


class Listed(ByName[T]):
    """The same as an array of objects, each with its `name`, so that every key is the format's own."""

    def read(self, stored: Json) -> dict[str, T]:
        return super().read(_by_name(stored))

    def write(self, value: dict[str, T]) -> Json:
        return [{"name": name, **each} for name, each in super().write(value).items()]

    def keep_unknown(self, new: Json, old: Json) -> Json:
        return list(super().keep_unknown(_by_name(new), _by_name(old)).values())


def _by_name(stored: Json) -> Json:
    return {TEXT.read(each["name"]): each for each in stored}


INTEGER = Scalar[int](int)
NUMBER = Scalar[float](int, float)
TEXT = Scalar[str](str)
FLAG = Scalar[bool](bool)
