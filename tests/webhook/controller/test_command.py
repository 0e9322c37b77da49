import pytest

from tests.support.command import podfit


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--interval=0", "give 100ms to 60s"),
        ("--interval=5m", "give 100ms to 60s"),
        ("--interval=120", "give a duration with a unit"),
        ("--node-selector=pool in (a)", "or like pool=batch"),
        ('--node-selector={"matchExpressions":[{"key":"a","operator":"in"}]}', "an operator is In"),
        ("--remove", "cannot use the kubeconfig"),
    ],
)
def test_bad_usage_gets_a_message_that_names_the_cause(flag, cause):
    done = podfit("head-room", flag)

    assert done.exit_code == 2
    assert cause in done.stderr
