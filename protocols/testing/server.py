"""A prepaid card on loopback, one JSON message on each line. It prints its port; `--bug` plants a fault."""

import json
import socketserver
import sys
from typing import Any


class Card(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def say(self, label: str, **values: Any) -> None:
        self.wfile.write(json.dumps({"label": label, "values": values}).encode() + b"\n")

    def handle(self) -> None:
        balance = 0
        for message in map(json.loads, self.rfile):
            price = message["values"].get("price", 0)
            if message["label"] == "load":
                balance = message["values"]["amount"]
            elif message["label"] == "close":
                return self.say("closed")
            elif price > balance or (price == balance and "--bug" in sys.argv):
                self.say("declined")
            else:
                balance -= price
                self.say("paid", left=balance)


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Card) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
