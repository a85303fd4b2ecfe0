"""An adapter for card.scr: it passes each message to or from the server."""

import json
import socket
import sys

for request in map(json.loads, sys.stdin):
    reply = {"ok": True}
    if request["type"] in ("start", "reset"):
        connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=5)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream = connection.makefile("rw")
    elif request["type"] == "fire":
        print(json.dumps({"label": request["label"], "values": request["values"]}), file=stream, flush=True)
    elif line := stream.readline():
        reply |= json.loads(line)
    print(json.dumps(reply), flush=True)
