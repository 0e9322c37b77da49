"""The manual stays true. Its commands that need a cluster are run in e2e/."""

import re

import pytest
import yaml

from policies.running import STATES
from policies.settings import KEYS
from policies.special_cases import table
from tests.support.manual import PAGES, blocks, shell
from tests.support.programs import ROOT
from webhook.files.policy import settings_from

POLICY_PAGE = ROOT / "docs/policy.md"
TRANSCRIPTS = [
    each for page in PAGES for each in blocks(page, "console") if each[0].startswith("podfit")
]


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS, ids=[each[0] for each in TRANSCRIPTS])
def test_the_output_shown_is_the_real_one(command, output):
    assert shell(command).stdout == output


def test_the_table_of_settings_has_every_key_with_its_real_default():
    defaults = dict(
        re.findall(r"^\| `(\w+\.[\w.]+)` \| `(.*?)` \|", POLICY_PAGE.read_text(), re.MULTILINE)
    )

    assert sorted(defaults) == sorted(KEYS)
    assert dict(settings_from(defaults)) == dict(settings_from({}))


def test_the_example_settings_load():
    settings = settings_from(
        yaml.safe_load("".join(text for text, _ in blocks(POLICY_PAGE, "yaml")))
    )

    assert [shape.name for shape in settings.shapes] == ["gpu"]
    assert settings.exempt_labels == {"shop": [{"app": "legacy-db"}]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


EFFECTS = {
    table.WRITE_NOTHING: "writes nothing",
    table.NO_LIMITS & table.ONLY_LOWER_LIMITS: "adds nothing",
    table.ONLY_LOWER_LIMITS: "only lowers its own limits",
    table.ONLY_LOWER_LIMITS & table.KEEP_VALUES: "only lowers its own limits",
    table.KEEP_VALUES: "takes none of its values away",
    table.KEEP_REQUESTS: "takes none of its requests away",
    table.NO_LIMITS: "writes no limits",
    table.NO_REQUESTS: "writes nothing for a container that has no request",
    table.REQUEST_0: "writes request `0`",
    table.NO_RESIZE: "does not resize",
    table.NO_LIVE_RESIZE: "does not resize it once it has a node",
    table.NO_INIT_RESIZE: "does not resize that container",
}


def test_the_tables_of_special_cases_are_the_real_one():
    text = (ROOT / "docs/special-cases.md").read_text()

    shown = re.findall(r"^\| `([a-z-]+)` \| .*? \| (.*?) \|(?: (.*?) \|)?", text, re.MULTILINE)

    assert sorted((name, effect) for name, effect, _ in shown) == sorted(
        (row.name, EFFECTS[row.may]) for row in table.SPECIAL_CASES
    )
    assert {(name, reason) for name, _, reason in shown if reason} <= {
        (row.name, row.reason) for row in table.SPECIAL_CASES
    }


def test_the_rollout_explains_every_state():
    text = (ROOT / "docs/rollout.md").read_text()

    assert tuple(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)) == STATES


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE)

    assert sorted(ROOT / each for each in listed) == sorted(ROOT.glob("docs/*.md"))
