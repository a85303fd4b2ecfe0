"""The events of card.stl, as classes in the style of Sprockets."""

import socket
from typing import Any, TextIO

import stl.lib

streams: dict[str, TextIO] = {}


class Connect(stl.lib.Event):
    def Fire(self, context: Any) -> bool:
        connection = socket.create_connection(("127.0.0.1", context.target["port"]), timeout=5)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        streams[context.target.name] = connection.makefile("rw")
        return True


class Line(stl.lib.Event):
    def Fire(self, context: Any, line: Any) -> bool:
        print(line.Encode(), file=streams[context.target.name], flush=True)
        return True

    def Wait(self, context: Any, line: Any) -> bool:
        return bool(line.Match(streams[context.source.name].readline()))
