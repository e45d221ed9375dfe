"""Tells a running server from whatever answers in its place.

The decoders in `protocol` pass every status through `with_condition`, and `report` passes every
disconnect message through `judge_message`. The judgement is a heuristic, in three steps:

1. `rules` is the table of phrases and programs that we know, and what each kind of signal weighs.
2. `wording` finds the phrases in a text, with the help of `words` and `lexicon`, and decides
   whether they are said about the server.
3. `verdict` adds up the signals of one reply. Unless they are enough, the server is `running`.
"""

from pingstone.conditions.verdict import DECLARABLE, judge_message, with_condition

__all__ = ["DECLARABLE", "judge_message", "with_condition"]
