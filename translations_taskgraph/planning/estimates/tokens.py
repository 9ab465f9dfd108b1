"""The tokens that a task will send to a server and get back, and their price."""

from msgspec import Struct

from translations_taskgraph.config.outside_models import TEXT
from translations_taskgraph.planning.estimates.data import Text
from translations_taskgraph.planning.estimates.work import Job

_TOKEN_BYTES = 3.5
_FRAME_TOKENS = 10
"""What a chat's template adds to each message. Both are guesses, since each model has its own."""
_DOUBT = 1.5
"""How many times more or fewer tokens a line may well take. A model that reasons takes far more."""


class Tokens(Struct, frozen=True):
    count: int = 0
    usd: float = 0
    low: float = 0
    high: float = 0
    is_priced: bool = True

    @classmethod
    def of(cls, job: Job, text: Text) -> "Tokens":
        """`text` is all that the job's stage reads."""
        if not (job.outside and (server := job.spec.arguments.get("server")) and job.lines):
            return cls()
        prompt, sentence = job.outside["model"]["prompt"], job.line_bytes / _TOKEN_BYTES
        wording = len(prompt.replace(TEXT, "").encode()) / _TOKEN_BYTES + _FRAME_TOKENS
        each = {"input": wording + prompt.count(TEXT) * sentence, "output": sentence + 1}
        price = server["price"] or {}
        usd = job.lines * sum(each[side] * price[side] for side in price) / 1e6
        low, high = usd * text.low / text.lines / _DOUBT, usd * text.high / text.lines * _DOUBT
        return cls(round(job.lines * sum(each.values())), usd, low, high, bool(price))
