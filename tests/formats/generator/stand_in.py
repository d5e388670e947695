"""One server for the model, the shop's API and its MCP server."""

import json
import math

from tests.support.model_server import ModelServer, says
from tests.tools.mcp.servers import ScriptedServer, list_tool

# Releases and secrets keep the address, so it cannot be any free one. No system hands this port out by itself.
PORT = 28471


class StandIn(ModelServer):
    def __init__(self):
        super().__init__()
        self.origin = f"http://{self.address}"
        self.answer("GET", "/orders/42", {"order": 42, "status": "unterwegs", "items": ["Größe 38 👟", "茶碗"]})
        self.answer("GET", "/orders/404", {"detail": "Nicht gefunden"}, status=404)
        self.answer("GET", "/orders/7", {"order": 7, "history": [f"Schritt {n} erledigt ✓" for n in range(200)]})
        self.answer("POST", "/refunds", {"receipt": "R-77"}, status=201)
        ScriptedServer(self).pages = [[list_tool("count_stock", "Counts the stock.", sku={"type": "string"})]]

    def server_bind(self):
        self.server_address = ("127.0.0.1", PORT)
        super().server_bind()


def as_small_model(answer, command="none", **arguments):
    """Replies to each of the staged strategy's questions by its form."""
    odds = [{"token": "Yes", "logprob": math.log(0.95)}, {"token": "No", "logprob": math.log(0.05)}]
    yes = {"message": {"content": "Yes"}, "finish_reason": "length", "logprobs": {"content": [{"top_logprobs": odds}]}}

    def reply(body):
        if body.get("logprobs"):
            return lambda request, handler: handler.reply({"choices": [yes]})
        if "response_format" not in body:
            return says(answer)
        return says(json.dumps(command if "enum" in body["response_format"]["json_schema"]["schema"] else arguments))

    return reply
