"""Reads a job's open questions as a user does."""

import re
import shlex


def answers_in(message):
    """Returns each question's alternatives by its kind, as the words that a shell makes of them."""
    found = {}
    for kind, body in re.findall(r"(?ms)^\[(\w+)\] (.*?)\n\n", message):
        lines = re.findall(r"(?m)^  (.*?)  \(", body)
        found[kind] = [shlex.split(line) for line in lines]
    return found
