"""A scripted stand-in for the model under the staged strategy."""

import math

from apps.inference.routing.staged.prompts.calls import write_call
from apps.inference.routing.staged.prompts.questions import QUESTIONS
from tests.support.model_server import says


class SmallModel:
    """Writes the calls and texts that it is given, in order, and answers each short question with `odds`."""

    def __init__(self):
        self.calls, self.texts, self.asked = [], [], []
        self.odds = {
            "call": {"The": 0.9},
            "act": {"question": 0.9},
            "fit": {"yes": 0.9},
            "wanted": {"yes": 0.9},
            "given": {"no": 0.9},
            "change": {"total": 0.9},
        }

    def writes(self, name, /, **arguments):
        self.calls.append(write_call(name, arguments))

    def reply(self, body):
        if not body.get("logprobs"):
            is_call = body.get("grammar", "").startswith("root ::= call")
            return says(self.calls.pop(0) if is_call else self.texts.pop(0))
        system = body["messages"][0]["content"]
        self.asked.append(next((name for name, each in QUESTIONS.items() if each["task"] in system), "call"))
        odds = [{"token": token, "logprob": math.log(share)} for token, share in self.odds[self.asked[-1]].items()]
        choice = {"message": {"content": "x"}, "logprobs": {"content": [{"top_logprobs": odds}]}}
        return lambda request, handler: handler.reply({"choices": [choice | {"finish_reason": "length"}]})
