"""What every test runs under. The first test runs the others again, in a shell full of settings."""

import os
import subprocess
import sys

import pytest

from tests.support.shell import read_model_settings

SHELL = {
    "CALLBOARD_MODEL_URL": "http://model.invalid/v1",
    "CALLBOARD_MAX_ROUNDS": "1",
    "CALLBOARD_LOG_FORMAT": "a value that stops Callboard from starting",
    "EMAIL_URL": "smtp://mail.invalid",
}


def test_a_shell_full_of_settings_changes_nothing(request):
    command = [sys.executable, "-m", "pytest", __file__, "-n", "1", "-k", "not full_of", "-p", "no:cacheprovider"]
    environment = os.environ | SHELL | {"IS_SHELL_FULL": "1"}
    run = subprocess.run(command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_settings_are_the_defaults(settings):
    assert (settings.MODEL_URL, settings.MAX_ROUNDS, settings.SENDS_MAIL) == ("", 8, False)


def test_a_child_process_inherits_no_setting():
    inherited = subprocess.check_output([sys.executable, "-c", "import os; print(*os.environ)"], text=True).split()
    assert not SHELL.keys() & inherited


@pytest.mark.skipif("IS_SHELL_FULL" not in os.environ, reason="The first test runs it.")
def test_the_real_model_tests_still_learn_of_the_shells_model():
    assert read_model_settings()["CALLBOARD_MODEL_URL"] == SHELL["CALLBOARD_MODEL_URL"]


def test_every_test_has_a_time_limit(request):
    assert float(request.config.getini("timeout")) > 0
