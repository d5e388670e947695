"""A bot that does and says what a test tells it to."""

from datetime import UTC, datetime

from benchmarks.conversations.contenders.chats import Reply
from benchmarks.conversations.judging.verdicts import judge
from benchmarks.conversations.transcripts import Call
from benchmarks.conversations.visitor import Visitor


def call(command, /, **arguments):
    return Call(command, arguments)


class Bot:
    """A move is a list of calls that ends with the answer, and each message gets the next. A write is offered first."""

    def __init__(self, api, moves):
        self.api, self.moves = api, list(moves)

    def say(self, message):
        move = self.moves.pop(0)
        *self.calls, self.answer = move if isinstance(move, list) else [move]
        return self._go_on()

    def decide(self, approve):
        write = self.calls.pop(0)
        if approve:
            self.api.send(write)
        return self._go_on()

    def _go_on(self):
        while self.calls:
            if self.api.operations[self.calls[0].command].is_write:
                return Reply(offers=self.calls[:1])
            self.api.send(self.calls.pop(0))
        return self.answer if isinstance(self.answer, Reply) else Reply(self.answer)


def today():
    return datetime.now(UTC).date()


def play(script, api, moves, bot=Bot):
    """The transcript, and its faults."""
    transcript = Visitor(script, api, bot(api, moves)).converse()
    return transcript, judge(script, transcript, api)
