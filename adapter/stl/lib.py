"""The base classes, encodings and qualifiers that specifications name as `stl.lib`."""

from __future__ import annotations

import base64
import itertools
import json
import random
from typing import Any


class Event:
    """`Fire` and `Wait` take a context and the event's arguments, and fail by returning `False`."""


class Encoding:
    def SerializeToString(self, values: Any, message_type: Any) -> Any:
        raise NotImplementedError

    def ParseFromString(self, encoded: Any, message_type: Any) -> Any:
        raise NotImplementedError


class JsonEncoding(Encoding):
    def SerializeToString(self, values: Any, message_type: Any) -> Any:
        return json.dumps(values)

    def ParseFromString(self, encoded: Any, message_type: Any) -> Any:
        return json.loads(encoded)


def _plain(value: Any) -> Any:
    if hasattr(value, "ListFields"):
        # Proto3 leaves a field with the default value out of the list, though it has that value.
        implied = [field for field in value.DESCRIPTOR.fields if not getattr(field, "has_presence", True)]
        present = [field for field, _ in value.ListFields()]
        return {field.name: _plain(getattr(value, field.name)) for field in implied + present}
    if hasattr(value, "items"):
        return {key: _plain(entry) for key, entry in value.items()}
    return value if isinstance(value, (str, bytes, int, float)) else [_plain(element) for element in value]


class ProtobufEncoding(Encoding):
    def SerializeToString(self, values: Any, message_type: Any) -> Any:
        return message_type.external(**values).SerializeToString()

    def ParseFromString(self, encoded: Any, message_type: Any) -> Any:
        return _plain(message_type.external.FromString(encoded))


class ProtobufBase64Encoding(ProtobufEncoding):
    def SerializeToString(self, values: Any, message_type: Any) -> Any:
        return base64.b64encode(super().SerializeToString(values, message_type))

    def ParseFromString(self, encoded: Any, message_type: Any) -> Any:
        return super().ParseFromString(base64.b64decode(encoded), message_type)


class Qualifier:
    """`Generate(*arguments)` gives a value, and `Validate(value, *arguments)` judges one."""


class AnyOf(Qualifier):
    def Generate(self, *options: Any) -> Any:
        return random.choice(options)

    def Validate(self, value: Any, *options: Any) -> bool:
        return value in options


class RandomBool(Qualifier):
    def Generate(self, *_: Any) -> bool:
        return random.random() < 0.5

    def Validate(self, value: Any, *_: Any) -> bool:
        return isinstance(value, bool)


class RandomString(Qualifier):
    def Generate(self, *_: Any) -> str:
        return f"random-{random.randrange(1_000_000)}"

    def Validate(self, value: Any, *_: Any) -> bool:
        return isinstance(value, str)


class DifferentFrom(Qualifier):
    def Generate(self, *others: Any) -> str:
        texts = (f"random-{number}" for number in itertools.count(random.randrange(1_000_000)))
        return next(text for text in texts if text not in others)

    def Validate(self, value: Any, *others: Any) -> bool:
        return value not in others


class UniqueInt(Qualifier):
    def __init__(self) -> None:
        self.used_values: set[Any] = set()

    def _numbered(self, number: int) -> Any:
        return number

    def _claim(self, value: Any) -> bool:
        is_new = type(value) is type(self._numbered(0)) and value not in self.used_values
        if is_new:
            self.used_values.add(value)
        return is_new

    def Generate(self, *_: Any) -> Any:
        return next(filter(self._claim, map(self._numbered, itertools.count(len(self.used_values)))))

    def Validate(self, value: Any, *_: Any) -> bool:
        return self._claim(value)


class UniqueString(UniqueInt):
    def _numbered(self, number: int) -> Any:
        return f"unique-{number}"
