"""Running the `rolecall` command, and a loopback server that plays every study."""

import random
import sys
from pathlib import Path

from click.testing import CliRunner
from inspect_ai.log import list_eval_logs, read_eval_log

from rolecall.cli import main
from rolecall.studies import Prompt, all_studies
from tests.tas_support import write_finqa, write_spider

ROLECALL = Path(sys.executable).with_name("rolecall")


def rolecall(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def headers(folder):
    return [read_eval_log(info, header_only=True) for info in list_eval_logs(str(folder))]


def small_data(folder):
    write_finqa(folder / "finqa", records=36)
    write_spider(folder / "spider", records=36)
    return folder


def play_any_study(request):
    """As `sim/biased` would, except that every 25th reply can't be read."""
    if request.number % 25 == 0:
        return "Hmm."
    prompt = Prompt(request.system, request.conversation, True, random.Random(request.number))
    return next(filter(None, (study.play(prompt) for study in all_studies())))
